"""Reading CSV files and workbooks into tables."""

import csv
import io
import os
import re
import warnings
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from bs4.dammit import UnicodeDammit
from python_calamine import CalamineError

from jaxsurr._errors import DataWarning, InputError
from jaxsurr.data import _layout
from jaxsurr.data._cells import typed

WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
SUMMARY = re.compile(
    r"\s*((grand )?totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|std ?(dev)?|"
    r"summe|gesamt|mittelwert)[.:]?\s*",
    re.IGNORECASE,
)
MOST_SUMMARY_ROWS = 6
HEAD_CHARACTERS = 2**22


class _Sheet(NamedTuple):
    source: str
    layout: _layout.Layout
    cells: pd.DataFrame  # every row below the header
    separator: str = ""
    decimal: str | None = None


def read_table(
    path: str | os.PathLike[str], *, sheet: str | int = 0, decimal: str | None = None
) -> pd.DataFrame:
    """Read a CSV file or a workbook.

    Titles above the header, a units row below it, wholly empty rows and totals at the foot are
    passed over. Messages about the table give its rows as the file numbers them.

    Args:
        path: a workbook, or text separated by commas, semicolons, tabs, bars or spaces.
        sheet: a workbook's sheet, by name or by position from 0.
        decimal: "." or ",", for a file whose numbers do not show which it uses.
    """
    path = Path(path)
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal is '.' or ',', not {decimal!r}.")
    try:
        found = _workbook(path, sheet) if path.suffix.lower() in WORKBOOKS else _text(path, decimal)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, csv.Error, CalamineError) as error:
        raise InputError(f"{path.name}: {str(error).strip().rstrip('.')}.") from error

    first_row, cells = found.layout.first_row, found.cells
    spelled = (values.tolist() for _, values in cells.items() if values.dtype.kind == "O")
    texts = (cell.strip() for cell in chain.from_iterable(spelled) if isinstance(cell, str))
    decimal = decimal or found.decimal or _layout.find_decimal(texts, found.separator)
    if (end := _summary_start(cells)) < len(cells):
        message = f"{found.source}: left out the totals from row {first_row + end + 1} on."
        warnings.warn(message, DataWarning, stacklevel=2)
    cells = pd.DataFrame({key: typed(values, decimal) for key, values in cells[:end].items()})

    filled = cells.notna()
    names = found.layout.names + [""] * (cells.shape[1] - len(found.layout.names))
    table = cells.loc[filled.any(axis=1), filled.any().to_numpy() | np.array(names, dtype=bool)]
    table.columns = [names[position] or f"Unnamed: {position}" for position in table.columns]
    skipped = np.r_[:first_row, first_row + np.flatnonzero(~filled.any(axis=1))]
    table.attrs = {"source": found.source, "skipped_rows": (skipped + 1).tolist()}
    if units := {n: u.strip("[]() ") for n, u in zip(names, found.layout.units, strict=False) if u}:
        table.attrs["units"] = units
    return table.reset_index(drop=True)


def _workbook(path: Path, sheet: str | int) -> _Sheet:
    with path.open("rb") as file, pd.ExcelFile(file, engine="calamine") as book:
        cells = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False)
        name = sheet if isinstance(sheet, str) else book.sheet_names[sheet]
        source = f"{path.name}, sheet {name!r}" if len(book.sheet_names) > 1 else path.name
    head = cells.head(_layout.HEAD_ROWS).to_numpy().tolist()
    layout = _header([[str(cell).strip() for cell in row] for row in head])
    return _Sheet(source, layout, cells.iloc[layout.first_row :].infer_objects())


def _text(path: Path, decimal: str | None) -> _Sheet:
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError("this is neither a workbook nor text in UTF-8, UTF-16 or Windows-1252")
    lines = list(islice(io.StringIO(text[:HEAD_CHARACTERS], newline=""), _layout.HEAD_ROWS))
    separator = _layout.find_separator(lines)
    head = _layout.split(lines, separator)
    layout = _header(head)
    decimal = decimal or _layout.find_decimal(chain(*head[layout.first_row :]), separator)

    # Rows are skipped by the reader that counted them: a quoted title can span lines.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    list(islice(reader, layout.first_row))
    body = text[sum(map(len, lines[: reader.line_num])) :]
    width = len(layout.names)
    cells = pd.read_csv(
        io.BytesIO(body.encode()),
        sep=r"\s+" if separator == " " else separator,
        names=range(max(width, *map(len, head)) + 1),
        dtype=None if decimal and decimal != separator else str,
        decimal=decimal or ".",
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
    )
    # An extra cell, or a missing one between spaces, shifts values into the wrong columns.
    ragged = cells.iloc[:, width:].notna().any(axis=1).to_numpy()
    if separator == " ":
        counts = np.array([len(row) for row in _layout.split(io.StringIO(body, newline=""), " ")])
        ragged = ~np.isin(counts, (0, width))
    if ragged.any():
        row = layout.first_row + 1 + np.argmax(ragged)
        raise InputError(f"row {row} does not have the header's {width} cells")
    return _Sheet(path.name, layout, cells.iloc[:, :width], separator, decimal)


def _header(head: _layout.Rows) -> _layout.Layout:
    if layout := _layout.find_layout(head):
        return layout
    if not any(map(any, head)):
        raise InputError("the table is empty")
    raise InputError(f"there is no row of column names in the first {_layout.HEAD_ROWS} rows")


def _summary_start(cells: pd.DataFrame) -> int:
    """Where rows labelled Total, Mean and the like begin at the foot, or the number of rows."""
    filled = np.flatnonzero((cells.notna() & cells.ne("")).any(axis=1))
    start = len(cells)
    for row in filled[::-1][:MOST_SUMMARY_ROWS]:
        position, label = next(
            (j, c) for j, c in enumerate(cells.iloc[row]) if pd.notna(c) and c != ""
        )
        # A label that is also used higher up is a category, such as a load of "max".
        if not SUMMARY.fullmatch(str(label)) or cells.iloc[:row, position].eq(label).any():
            break
        start = int(row)
    return start
