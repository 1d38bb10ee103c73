"""Writing a table in the format that its file's suffix names."""

import math
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr.data._output import replacing, writing
from jaxsurr.data.tables.formats._cells import plain
from jaxsurr.data.tables.formats._text import write_rows
from jaxsurr.data.units._spellings import is_same_unit
from jaxsurr.data.units._stated import split_unit

# No suffix is for /dev/stdout and the like.
SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": ",", ".dat": ",", "": ","}
PARQUET, WORKBOOK = (".parquet", ".pq"), ".xlsx"
# Excel's limits: rows below the header, columns, characters in a cell, and exact whole numbers.
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS, EXACT_WHOLE = 2**20 - 1, 2**14, 2**15 - 1, 10**15


def check_table_path(path: str | os.PathLike[str] | None, rows: int = 0) -> None:
    """Raise now what writing a table of so many rows would raise after long work."""
    suffix = Path(path or "").suffix.lower()
    if suffix not in (*SEPARATORS, *PARQUET, WORKBOOK):
        raise InputError(f"{path}: a table is written as .csv, .tsv, .xlsx or .parquet.")
    if suffix == WORKBOOK and rows > SHEET_ROWS:
        raise InputError(f"{path}: a workbook holds {SHEET_ROWS:,} rows. Use .csv or .parquet.")


def write_table(table: pd.DataFrame, path: str | os.PathLike[str] | None = None) -> None:
    """Write a table in the format that the suffix names, or as CSV to stdout.

    Numbers keep every digit, text cannot run as a formula, and a unit in `attrs["units"]` follows
    its column's name in brackets.

    Raises:
        InputError: the suffix is unknown, the format cannot hold the table, or writing fails.
    """
    write_runs([table], path)


def write_runs(runs: Iterable[pd.DataFrame], path: str | os.PathLike[str] | None = None) -> None:
    """`write_table` for chunks of rows, which are held in memory one at a time."""
    check_table_path(path)
    named = map(_with_units_in_names, _counted(runs, path))
    suffix = Path(path or "").suffix.lower()
    if path is None or suffix in SEPARATORS:
        with writing(path) as stream:
            for position, table in enumerate(named):
                write_rows(table, stream, header=not position, separator=SEPARATORS[suffix])
        return
    with replacing(path) as staged:
        write = _write_workbook if suffix == WORKBOOK else _write_parquet
        write(named, staged)


def _counted(runs: Iterable[pd.DataFrame], path: Any) -> Iterator[pd.DataFrame]:
    rows = 0
    for table in runs:
        rows += len(table)
        check_table_path(path, rows)
        yield table


def _with_units_in_names(table: pd.DataFrame) -> pd.DataFrame:
    """The table with units in its names, which any program can read."""
    units = table.attrs.get("units", {})
    names = [labelled(name, units.get(name, "")) for name in table.columns]
    return pd.DataFrame(table, copy=False).set_axis(names, axis=1)


def labelled(name: Any, unit: str) -> Any:
    """A column's name with its unit in brackets, unless it has none or says it already."""
    is_needless = not unit or is_same_unit(split_unit(name)[1], unit)
    return name if is_needless else f"{name} [{unit}]"


def _write_parquet(runs: Iterator[pd.DataFrame], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    def column(cells: pd.Series) -> Any:
        try:
            return pa.array(cells.map(plain) if cells.dtype == object else cells, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # a column has one type, and text holds any
            return pa.array(cells.map(lambda cell: str(plain(cell)), na_action="ignore"))

    tables = (
        pa.table([column(cells) for _, cells in run.items()], list(map(str, run.columns)))
        for run in runs
    )
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _write_workbook(runs: Iterator[pd.DataFrame], path: Path) -> None:
    import openpyxl  # type: ignore[import-untyped]

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    try:
        for position, table in enumerate(runs):
            if table.shape[1] > SHEET_COLUMNS:
                raise InputError(f"A workbook holds {SHEET_COLUMNS:,} columns. Use .csv.")
            header = [] if position else [map(str, table.columns)]
            for row in chain(header, table.itertuples(index=False, name=None)):
                sheet.append([_workbook_cell(sheet, plain(value)) for value in row])
    finally:
        book.save(path)  # which alone closes the sheet's own scratch file


def _workbook_cell(sheet: Any, value: Any) -> Any:
    """A cell with its type stated.

    Otherwise openpyxl would take text for a formula, and round the 17th digit.
    """
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell  # type: ignore[import-untyped]

    if isinstance(value, bool):
        return value
    if pd.isna(value) is True:
        return None
    text = ILLEGAL_CHARACTERS_RE.sub(" ", str(value))
    if len(text) > CELL_CHARACTERS:
        raise InputError(f"A workbook's cell holds {CELL_CHARACTERS:,} characters. Use .parquet.")
    if isinstance(value, Integral):
        is_number = abs(int(value)) < EXACT_WHOLE
    else:
        is_number = isinstance(value, Real) and math.isfinite(value)
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "n" if is_number else "s"
    return cell
