"""Reading CSV files and workbooks into tables."""

import csv
import io
import os
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes
from python_calamine import CalamineError

from jaxsurr._errors import InputError
from jaxsurr.data import _layout
from jaxsurr.data._cells import typed

WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}


def read_table(
    path: str | os.PathLike[str], *, sheet: str | int = 0, decimal: str | None = None
) -> pd.DataFrame:
    """Read a CSV file or a workbook.

    Titles above the header, a units row below it and wholly empty rows are passed over. Messages
    about the table give its rows as the file numbers them.

    Args:
        path: a workbook, or text separated by commas, semicolons, tabs, bars or spaces.
        sheet: a workbook's sheet, by name or by position from 0.
        decimal: "." or ",", for a file whose numbers do not show which it uses.
    """
    path = Path(path)
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal is '.' or ',', not {decimal!r}.")
    try:
        if path.suffix.lower() in WORKBOOKS:
            cells, layout, decimal = _workbook_cells(path, sheet, decimal)
        else:
            cells, layout, decimal = _text_cells(path, decimal)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (ValueError, csv.Error, CalamineError) as error:
        raise InputError(f"{path.name}: {str(error).strip().rstrip('.')}.") from error

    cells = pd.DataFrame({position: typed(values, decimal) for position, values in cells.items()})
    filled = cells.notna()
    names = layout.names + [""] * (cells.shape[1] - len(layout.names))
    table = cells.loc[filled.any(axis=1), filled.any().to_numpy() | np.array(names, dtype=bool)]
    table.columns = [names[position] or f"Unnamed: {position}" for position in table.columns]
    skipped = np.r_[: layout.first_row, layout.first_row + np.flatnonzero(~filled.any(axis=1))]
    table.attrs = {"source": path.name, "skipped_rows": (skipped + 1).tolist()}
    return table.reset_index(drop=True)


def _workbook_cells(
    path: Path, sheet: str | int, decimal: str | None
) -> tuple[pd.DataFrame, _layout.Layout, str | None]:
    with path.open("rb") as file:
        cells = pd.read_excel(
            file, sheet, header=None, dtype=object, engine="calamine", na_filter=False
        )
    head = cells.head(_layout.HEAD_ROWS).to_numpy().tolist()
    layout = _header([[str(cell).strip() for cell in row] for row in head])
    as_text = [[cell for cell in row if isinstance(cell, str)] for row in head[layout.first_row :]]
    decimal = decimal or _layout.find_decimal(as_text, separator="")
    return cells.iloc[layout.first_row :].infer_objects(), layout, decimal


def _text_cells(path: Path, decimal: str | None) -> tuple[pd.DataFrame, _layout.Layout, str | None]:
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise InputError("this is neither a workbook nor text in UTF-8, UTF-16 or Windows-1252")
    stream = io.StringIO(str(text), newline=None)
    lines = list(islice(stream, _layout.HEAD_ROWS))
    separator = _layout.find_separator(lines)
    head = _layout.split(lines, separator)
    layout = _header(head)
    decimal = decimal or _layout.find_decimal(head[layout.first_row :], separator)

    # Rows are skipped by the reader that counted them: a quoted title can span lines.
    stream.seek(0)
    list(islice(csv.reader(stream, delimiter=separator, skipinitialspace=True), layout.first_row))
    width = len(layout.names)
    cells = pd.read_csv(
        stream,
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
        counts = np.array([len(row) for row in _layout.split(str(text).splitlines(), " ")])
        ragged = ~np.isin(counts[layout.first_row :], (0, width))
    if ragged.any():
        row = layout.first_row + 1 + np.argmax(ragged)
        raise InputError(f"row {row} does not have the header's {width} cells")
    return cells.iloc[:, :width], layout, decimal


def _header(head: _layout.Rows) -> _layout.Layout:
    if layout := _layout.find_layout(head):
        return layout
    if not any(map(any, head)):
        raise InputError("the table is empty")
    raise InputError(f"there is no row of column names in the first {_layout.HEAD_ROWS} rows")
