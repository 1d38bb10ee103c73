"""From the cells below a header to a table."""

import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxsurr._errors import DataWarning
from jaxsurr.data.tables.formats._cells import parsed_column, unescape_formula
from jaxsurr.data.tables.formats._header import Head, Layout, layout_of
from jaxsurr.data.tables.formats._separators import find_decimal
from jaxsurr.data.tables.formats._titles import check_titles, repeated_headers

SUMMARY = re.compile(
    r"\s*((grand )?totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|std ?(dev)?|"
    r"summe|gesamt|mittelwert)[.:]?\s*",
    re.IGNORECASE,
)
MOST_SUMMARY_ROWS = 8  # as many as `DataFrame.describe` makes
# These also name operating points, such as a load of "max".
EXTREMES = {"min": pd.Series.min, "max": pd.Series.max}
IN_BRACKETS = re.compile(r"\[(.*)\]|\(([^()]*)\)")


class Sheet(NamedTuple):
    """The cells of a text file or a worksheet, before they are parsed as numbers."""

    source: str
    layout: Layout
    cells: pd.DataFrame  # every row below the header, or a run of them
    decimal: str | None
    rows_before: int = 0  # in earlier runs
    is_last: bool = True
    rows_of_nan: Sequence[int] = ()  # that the parser has emptied already


def checked_layout(source: str, head: Head, names: Sequence[str] | None) -> Layout:
    """Find the header, and warn if rows above it might be data."""
    layout = layout_of(head, names)
    if doubt := check_titles(head, layout):
        warnings.warn(f"{source}: {doubt}", DataWarning, stacklevel=6)
    return layout


def decimal_of(cells: pd.DataFrame, separator: str) -> str | None:
    """The decimal mark that the cells of text show, or None."""
    texts = (cell for _, each in cells.items() if each.dtype.kind == "O" for cell in each.tolist())
    return find_decimal((cell.strip() for cell in texts if isinstance(cell, str)), separator)


def sheet_table(sheet: Sheet) -> pd.DataFrame:
    """The sheet as a table, without totals, repeated headers and blank rows.

    The rows that were left out are listed in `attrs["skipped_rows"]`.
    """
    header_rows = sheet.layout.first_row
    cells = sheet.cells
    first_row = header_rows + sheet.rows_before
    if sheet.is_last and (end := _summary_start(cells, sheet.decimal)) < len(cells):
        message = f"{sheet.source}: left out the totals from row {first_row + end + 1} on."
        warnings.warn(message, DataWarning, stacklevel=4)
        cells = cells[:end]
    unparsed = cells
    parsed = {key: parsed_column(values, sheet.decimal) for key, values in cells.items()}
    cells = pd.DataFrame(parsed, copy=False)
    repeats = repeated_headers(cells, sheet.layout, first_row)
    if repeats.any():
        cells = cells.where(pd.Series(~repeats, cells.index), axis=0).infer_objects()

    filled = cells.notna().to_numpy()
    names = list(map(unescape_formula, sheet.layout.names))
    names += [""] * (cells.shape[1] - len(names))
    rows = filled.any(axis=1)
    columns = filled.any(axis=0) | np.array(names, dtype=bool)
    if len(empty := np.flatnonzero(~rows & ~repeats)):
        # A row that says NaN or n/a was recorded, unlike a blank one or a rule of dashes.
        has_words = [any(map(_is_word, row)) for row in unparsed.iloc[empty].to_numpy().tolist()]
        rows[empty] = np.isin(empty, sheet.rows_of_nan) | has_words
    table = cells if rows.all() and columns.all() else cells.loc[rows, columns]
    table.columns = [names[position] or f"Unnamed: {position}" for position in table.columns]
    table.index = pd.RangeIndex(sheet.rows_before, sheet.rows_before + len(table))
    skipped = np.r_[:header_rows, first_row + np.flatnonzero(~rows)]
    table.attrs = {"source": sheet.source, "skipped_rows": (skipped + 1).tolist()}
    if units := {
        n: _without_brackets(u) for n, u in zip(names, sheet.layout.units, strict=False) if u
    }:
        table.attrs["units"] = units
    return table


def _is_word(cell: object) -> bool:
    return isinstance(cell, str) and any(map(str.isalpha, cell))


def _without_brackets(unit: str) -> str:
    found = IN_BRACKETS.fullmatch(unit)
    return (found[1] or found[2] or "").strip() if found else unit


def _summary_start(cells: pd.DataFrame, decimal: str | None) -> int:
    """Where rows labelled Total, Mean and the like begin at the foot, or the number of rows."""
    if all(dtype.kind != "O" for dtype in cells.dtypes):
        return len(cells)
    labels = {}
    is_filled = (cells.notna() & cells.ne("")).to_numpy()
    for row in np.flatnonzero(is_filled.any(axis=1))[::-1][:MOST_SUMMARY_ROWS].tolist():
        position = int(np.argmax(is_filled[row]))
        label = cells.iloc[row, position]
        # A label that is also used higher up is a category, such as a load of "max".
        if not SUMMARY.fullmatch(str(label)) or cells.iloc[:row, position].eq(label).any():
            break
        labels[row] = position, str(label).strip().lower()[:3]
    # Below a sum or a mean there are no more operating points.
    for row in sorted(labels):
        if not _is_operating_point(cells, row, *labels[row], decimal):
            return row
    return len(cells)


def _is_operating_point(
    cells: pd.DataFrame, row: int, position: int, label: str, decimal: str | None
) -> bool:
    """Whether a row called min or max is a named point, and not those extremes."""
    if label not in EXTREMES:
        return False
    columns = [parsed_column(column.iloc[: row + 1], decimal) for _, column in cells.items()]
    if parsed_column(cells.iloc[:row, position], decimal).dtype.kind in "fiu":
        return False
    return any(
        not np.isclose(column.iloc[row], EXTREMES[label](column.iloc[:row]), atol=0)
        for column in columns
        if column.dtype.kind in "fiu" and pd.notna(column.iloc[row])
    )
