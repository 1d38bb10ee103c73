"""`read_table`: a table from any kind of file, and tables from what users pass to calls."""

import csv
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from python_calamine import CalamineError

from jaxsurr._errors import InputError, ToolMissing
from jaxsurr.data._names import listed
from jaxsurr.data.tables._columns import cell_error, numbers, where
from jaxsurr.data.tables.formats._body import sheet_table
from jaxsurr.data.tables.formats._matlab import matlab_table
from jaxsurr.data.tables.formats._mdf import is_mdf, mdf_table
from jaxsurr.data.tables.formats._openfoam import folder_table
from jaxsurr.data.tables.formats._parquet import parquet_tables
from jaxsurr.data.tables.formats._text import text_sheets
from jaxsurr.data.tables.formats._workbook import workbook_sheet
from jaxsurr.data.units._dataframe import with_units
from jaxsurr.data.units._stated import units_of

MOST_TEXT_BYTES = 2**32  # parsing a whole file takes several times its size in memory


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int = 0,
    decimal: str | None = None,
    names: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Read delimited text, a workbook, Parquet, MATLAB or MDF; or a folder of OpenFOAM's forces.

    Titles above the header, a units row below it, wholly empty rows and totals at the foot are
    passed over. Messages about the table give its rows as the file numbers them.

    Args:
        path: a file, whose suffix names its format. Any other suffix is read as text.
        sheet: a workbook's sheet, by name or by position from 0; or a MATLAB variable or an MDF
            channel, in a file that holds tables of several lengths or axes.
        decimal: "." or ",", for a file whose numbers do not show which it uses.
        names: of the columns, for text or a workbook that has no header row.

    Returns:
        The table. Units that the file states are in `attrs["units"]`, by column.

    Raises:
        InputError: if the file cannot be read in exactly one way, or rows would be lost.
    """
    (table,) = read_runs(path, sheet=sheet, decimal=decimal, names=names, in_runs=False)
    return table


def read_runs(
    path: str | os.PathLike[str],
    *,
    sheet: str | int = 0,
    decimal: str | None = None,
    names: Sequence[str] | None = None,
    in_runs: bool = True,
) -> Iterator[pd.DataFrame]:
    """`read_table` in chunks of rows, so that text and Parquet of any length fit in memory."""
    path = Path(path)
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal is '.' or ',', not {decimal!r}.")
    if isinstance(names, str):
        raise InputError(f"names is a list with a name for each column, not {names!r}.")
    names = None if names is None else list(map(str, names))
    if path.is_dir():
        yield folder_table(path, partial(read_table, decimal=decimal, names=names))
        return
    try:
        for table in _tables(path, sheet, decimal, names, in_runs):
            table.attrs = {"source": path.name, "skipped_rows": []} | table.attrs
            yield with_units(table)
    except ToolMissing:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, csv.Error, CalamineError, BadZipFile, ParseError) as error:
        raise InputError(f"{path.name}: {str(error).strip().rstrip('.')}.") from error


def _tables(
    path: Path, sheet: str | int, decimal: str | None, names: list[str] | None, in_runs: bool
) -> Iterator[pd.DataFrame]:
    # INCA calls its recordings .dat, as others call their text.
    suffix = ".mdf" if is_mdf(path) else path.suffix.lower()
    match suffix:
        case ".xlsx" | ".xlsm" | ".xls" | ".xlsb" | ".ods":
            yield sheet_table(workbook_sheet(path, sheet, decimal, names))
        case ".parquet" | ".pq" | ".mat" | ".mf4" | ".mdf" if names is not None:
            raise InputError("this format names its own columns, so leave out names= (--names)")
        case ".parquet" | ".pq":
            yield from parquet_tables(path, in_runs)
        case ".mat":
            yield matlab_table(path, sheet)
        case ".mf4" | ".mdf":
            yield mdf_table(path, sheet)
        case _:
            if not in_runs and path.stat().st_size > MOST_TEXT_BYTES:
                raise InputError("a text file is read whole up to 4 GiB. Split it, or use Parquet")
            yield from map(sheet_table, text_sheets(path, decimal, names, in_runs))


def as_table(table: Any) -> pd.DataFrame:
    """A DataFrame, from one, from a file's path, or from a mapping of columns.

    Raises:
        InputError: the file cannot be read, or the object is not a table.
    """
    if isinstance(table, pd.DataFrame):
        return table
    if isinstance(table, str | os.PathLike):
        return read_table(table)
    units = units_of(table) if isinstance(table, Mapping) else {}
    if units:
        table = {name: getattr(cells, "magnitude", cells) for name, cells in table.items()}
    try:
        frame = pd.DataFrame(table)
    except (ValueError, TypeError) as error:
        raise InputError(f"This {type(table).__name__} is not a table: {error}") from None
    return with_units(frame, units)


def as_plan(plan: Any) -> pd.DataFrame:
    """A table of runs, checked so that no expensive run starts from a typing error.

    Raises:
        InputError: it has no rows, a repeated name, or a cell that is empty, infinite or a mistyped
            number.
    """
    plan = as_table(plan)
    if plan.empty:
        raise InputError(f"{where(plan)}the plan has no runs.")
    if not plan.columns.is_unique:
        repeated = listed(plan.columns[plan.columns.duplicated()].unique())
        raise InputError(f"{where(plan)}the plan has more than one column {repeated}.")
    for name, cells in plan.items():
        if cells.isna().any():
            raise cell_error(plan, cells, cells.isna(), "no value", "Fill it in or delete the run.")
        is_mixed = cells.dtype == object and cells.map(type).isin([int, float]).any()
        is_doubtful = "source" in plan.attrs and cells.dtype.kind == "O"
        if is_mixed or (is_doubtful and cells.astype(str).str.fullmatch(r"[-+]?[\d.,]+").all()):
            numbers(plan, [name])
        elif cells.dtype.kind == "f" and np.isinf(cells).any():
            raise cell_error(plan, cells, np.isinf(cells), "an infinite value", "Correct it.")
    return plan
