"""From the cells below a header to a table."""

import re
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxsurr._errors import DataWarning
from jaxsurr.data import _layout
from jaxsurr.data._cells import typed, unguarded

SUMMARY = re.compile(
    r"\s*((grand )?totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|std ?(dev)?|"
    r"summe|gesamt|mittelwert)[.:]?\s*",
    re.IGNORECASE,
)
MOST_SUMMARY_ROWS = 6


class Sheet(NamedTuple):
    source: str
    layout: _layout.Layout
    cells: pd.DataFrame  # every row below the header, or a run of them
    decimal: str | None
    rows_before: int = 0  # in earlier runs
    is_last: bool = True


def decimal_of(cells: pd.DataFrame, separator: str) -> str | None:
    spelled = (
        cell for _, values in cells.items() if values.dtype.kind == "O" for cell in values.tolist()
    )
    return _layout.find_decimal(
        (cell.strip() for cell in spelled if isinstance(cell, str)), separator
    )


def tabled(sheet: Sheet) -> pd.DataFrame:
    header_rows, cells = sheet.layout.first_row, sheet.cells
    first_row = header_rows + sheet.rows_before
    if sheet.is_last and (end := _summary_start(cells)) < len(cells):
        message = f"{sheet.source}: left out the totals from row {first_row + end + 1} on."
        warnings.warn(message, DataWarning, stacklevel=4)
        cells = cells[:end]
    cells = pd.DataFrame(
        {key: typed(values, sheet.decimal) for key, values in cells.items()}, copy=False
    )

    filled = cells.notna().to_numpy()
    names = list(map(unguarded, sheet.layout.names)) + [""] * (
        cells.shape[1] - len(sheet.layout.names)
    )
    rows, columns = filled.any(axis=1), filled.any(axis=0) | np.array(names, dtype=bool)
    table = cells if rows.all() and columns.all() else cells.loc[rows, columns]
    table.columns = [names[position] or f"Unnamed: {position}" for position in table.columns]
    table.index = pd.RangeIndex(sheet.rows_before, sheet.rows_before + len(table))
    skipped = np.r_[:header_rows, first_row + np.flatnonzero(~rows)]
    table.attrs = {"source": sheet.source, "skipped_rows": (skipped + 1).tolist()}
    if units := {n: u.strip("[]() ") for n, u in zip(names, sheet.layout.units, strict=False) if u}:
        table.attrs["units"] = units
    return table


def _summary_start(cells: pd.DataFrame) -> int:
    """Where rows labelled Total, Mean and the like begin at the foot, or the number of rows."""
    start = len(cells)
    if all(dtype.kind != "O" for dtype in cells.dtypes):
        return start
    for row in np.flatnonzero((cells.notna() & cells.ne("")).any(axis=1))[::-1][:MOST_SUMMARY_ROWS]:
        position, label = next(
            (j, c) for j, c in enumerate(cells.iloc[row]) if pd.notna(c) and c != ""
        )
        # A label that is also used higher up is a category, such as a load of "max".
        if not SUMMARY.fullmatch(str(label)) or cells.iloc[:row, position].eq(label).any():
            break
        start = int(row)
    return start
