"""Titles and further headers are passed over only if no measurement is lost or misplaced."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr._types import Mask
from jaxsurr.data.tables.formats._cells import EMPTY, is_number
from jaxsurr.data.tables.formats._header import Head, Layout, is_comment, shape_of, width_of

# A title may hold a line or two of settings, such as an engine's bore and stroke.
MOST_ROWS_OF_SETTINGS = 2
# A list of labels with a value each is a title, unless it is as long as a table.
MOST_LABELLED_VALUES = 30
ONE_HEADER = "Give the file one header, or split it into a file for each table"


def check_titles(head: Head, layout: Layout) -> str | None:
    """Refuse a table above the header. Returns a warning about rows that might be data, or None."""
    if layout.names_row is None:
        return None
    above = [[] if is_comment(row) else row for row in head.rows[: layout.names_row]]
    number = layout.names_row + 1
    for index, row in enumerate(above):
        if _is_same_header(row, layout) and any(head.has_number[index : layout.names_row]):
            raise InputError(
                f"row {number} is a second header, unlike row {index + 1}. {ONE_HEADER}"
            )

    doubtful = [index for index, row in enumerate(above) if _looks_measured(row)]
    if sum(_starts_with_digit(above[index]) for index in doubtful) > MOST_ROWS_OF_SETTINGS:
        raise InputError(
            f"rows {doubtful[0] + 1} to {doubtful[-1] + 1} hold data, but stand above the header "
            f"in row {number}. {ONE_HEADER}"
        )
    if doubtful := doubtful or _labelled_rows(above):
        rows = ", ".join(str(index + 1) for index in doubtful[:5]) + (
            ", ..." if doubtful[5:] else ""
        )
        return f"passed over the numbers above the header in row {number}: row {rows}."
    if above and _could_be_header(above[-1], head):
        return (
            f"took row {number} for the header and row {number - 1} for a title. If row {number} "
            "is data, empty its cells that should hold numbers."
        )
    return None


def repeated_headers(cells: pd.DataFrame, layout: Layout, first_row: int) -> Mask:
    """Rows that repeat the header or its units, as joined logs do. Another header is refused."""
    repeats = np.zeros(len(cells), bool)
    # A column of numbers that has a name in it holds objects. One of text has its own type.
    mixed = cells.loc[:, [dtype == np.dtype(object) for dtype in cells.dtypes]]
    if mixed.empty or layout.names_row is None:
        return repeats
    for row in np.flatnonzero(mixed.isin([*layout.names, *layout.units]).any(axis=1)):
        texts = ["" if pd.isna(cell) else str(cell) for cell in cells.iloc[row]]
        repeats[row] = _filled_cells(texts) in (
            _filled_cells(layout.names),
            _filled_cells(layout.units),
        )
        if not repeats[row] and _is_same_header(texts, layout):
            raise InputError(
                f"row {first_row + row + 1} is a second header, unlike row "
                f"{layout.names_row + 1}. {ONE_HEADER}"
            )
    return repeats


def _filled_cells(row: Sequence[str]) -> dict[int, str]:
    return {position: cell for position, cell in enumerate(row) if cell.lower() not in EMPTY}


def _is_same_header(row: list[str], layout: Layout) -> bool:
    names = {cell.casefold() for cell in row if cell}
    shared = names & {name.casefold() for name in layout.names}
    return 2 * len(shared) > len(names) and not any(map(is_number, row))


def _starts_with_digit(row: list[str]) -> bool:
    first = next(filter(None, row))
    return is_number(first) or first[0].isdigit()


def _looks_measured(row: list[str]) -> bool:
    """Whether a row looks like data, unlike a label with its value: `Torque,400,Nm`."""
    filled = list(filter(None, row))
    numbers = sum(map(is_number, filled))
    return len(filled) > 1 and (
        2 * numbers > len(filled) or (numbers > 0 and _starts_with_time(filled))
    )


def _labelled_rows(rows: list[list[str]]) -> list[int]:
    """The rows with a number, if they are many or labelled alike: `run 1`, `run 2`."""
    found = [index for index, row in enumerate(rows) if any(map(is_number, row))]
    alike = max(Counter(shape_of(rows[index][0]) for index in found).values(), default=0)
    return found if alike > MOST_ROWS_OF_SETTINGS or len(found) > MOST_LABELLED_VALUES else []


def _starts_with_time(filled: list[str]) -> bool:
    return filled[0][0].isdigit() and not any(map(str.isalpha, "".join(filled).replace("T", "")))


def _could_be_header(row: list[str], head: Head) -> bool:
    """Whether a title could be the header, above a row with words in place of numbers."""
    is_full = width_of(row) == head.width == sum(map(bool, row))
    has_text_column = len(head.number_columns) < head.width
    return is_full and head.width > 1 and has_text_column and not any(map(is_number, row))
