"""Where the table is among a file's first rows: its header, its units and its first row of data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from jaxsurr._errors import InputError
from jaxsurr.data.tables.formats._cells import EMPTY, is_number
from jaxsurr.data.units._spellings import is_unit

type Rows = list[list[str]]

# How far down the header may be.
HEAD_ROWS = 300
# INCA's text export has its signature, a count of samples, names, types and units, in this order.
INCA, INCA_NAMES, INCA_UNITS = "ETASAsciiItemFile", 2, 4
# Whatever it measures, text of these shapes is a unit: [x], mg/x, °x, hh:mm:ss.
UNIT_SHAPE = re.compile(r"[\[(].*[\])]|[^\s\[(#]*[/°%][^\[(]*|[hm]+:[hms:.,]+", re.IGNORECASE)
STORAGE_TYPE = re.compile(r"(u?int|float|real)(8|16|32|64)?|double|single|string|bool(ean)?")
# What a bench or a spreadsheet writes in place of a number.
FAILURE = re.compile(
    r"[-+]?(inf(inity)?|nan)|#.*[!?]|err(or)?|fail(ed)?|invalid|missing|over(flow|load|range)|"
    r"timeout|n\.?\s?[av]\.?|true|false",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    """Where a table lies in its file, and what its columns are called."""

    names: list[str]
    first_row: int  # of data, counted from 0
    units: Sequence[str] = ()
    names_row: int | None = None  # None where the user gave the names


class Head:
    """A file's first rows, as text."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.has_number = [any(map(is_number, row)) and not is_comment(row) for row in rows]
        numeric = [row for row, has in zip(rows, self.has_number, strict=True) if has]
        self.width = usual_width(numeric or rows)

    def layout(self, names: Sequence[str] | None) -> Layout | None:
        """The layout under the given `names`, or else under a header that is found; or None."""
        return self._detected() if names is None else self._with_given_names(list(names))

    def _with_given_names(self, names: list[str]) -> Layout:
        """The layout of a file without a header, below any titles and comments."""
        rows = (
            index
            for index, row in enumerate(self.rows)
            if self.has_number[index] or (self._is_full(row) and not is_comment(row))
        )
        return Layout(names, next(rows, 0))

    def _detected(self) -> Layout | None:
        """The header is the last full row of names above the numbers."""
        if len(self.rows) > INCA_UNITS and self.rows[0][:1] == [INCA]:
            return Layout(self.rows[INCA_NAMES], INCA_UNITS + 1, self.rows[INCA_UNITS], INCA_NAMES)
        layout = None
        # Once numbers follow a row of names, only a wider one shows that they were part of a title.
        width_to_exceed = 0
        for index, row in enumerate(self.rows):
            if not any(row):
                continue
            is_next = layout is not None and not any(map(any, self.rows[layout.first_row : index]))
            if layout and is_next and self._is_units(row, layout):
                layout = replace(layout, first_row=index + 1, units=_uncommented(row, self.width))
            elif layout and is_next and self._is_note(row, layout):
                layout = replace(layout, first_row=index + 1)
            elif any(map(is_number, row)):
                width_to_exceed = width_of(layout.names) if layout else 0
                if width_to_exceed >= self.width and self._is_filled(row) and not is_comment(row):
                    break
                width_to_exceed = min(width_to_exceed, self.width - 1)
            elif width_of(row) > width_to_exceed and self._is_names(index, is_first=layout is None):
                layout = Layout(_uncommented(row, self.width), index + 1, (), index)
        return layout

    def _is_filled(self, row: list[str]) -> bool:
        return 2 * sum(map(bool, row)) > self.width

    def _is_full(self, row: list[str]) -> bool:
        return self._is_filled(row) or (len(row) == self.width and not row[0] and any(row))

    def _is_units(self, row: list[str], above: Layout) -> bool:
        """Whether most cells above numbers are units. A dash or a 1 counts neither way."""
        cells = _uncommented(row, self.width)
        has_number = any(is_number(cell) and cell != "1" for cell in cells)
        if has_number or width_of(cells) > width_of(above.names):
            return False
        informative = [cell for cell in cells if cell != "1" and cell.lower() not in EMPTY]
        if not informative:  # a row of data, as nearly always, costs no more than this
            return False
        columns = self.number_columns or range(len(cells))
        informative = [cells[j] for j in columns if j < len(cells) and cells[j] in informative]
        units = sum(bool(UNIT_SHAPE.fullmatch(cell)) or is_unit(cell) for cell in informative)
        return 2 * units > len(informative)

    def _is_note(self, row: list[str], above: Layout) -> bool:
        """Whether the row is storage types, or a comment below a whole, uncommented header."""
        is_whole = width_of(above.names) >= self.width
        if is_comment(row) and is_whole and not is_comment(self.rows[above.names_row or 0]):
            return self.width > 1
        return all(map(STORAGE_TYPE.fullmatch, filter(None, row)))

    def _is_names(self, index: int, is_first: bool) -> bool:
        """Whether a row without a number names the columns, or is a row of data like the rest."""
        row = self.rows[index]
        if 2 * len(set(filter(None, row))) <= self.width:
            return False
        if is_first:
            times = [cell if cell[:1].isdigit() else "" for cell in row]
            return not (any(times) and self._recurs(times, index))
        if not self.number_columns:
            # With nothing to tell names from data, only a wider row shows a title above it.
            return all(width_of(row) > width_of(earlier) for earlier in self.rows[:index])
        above_numbers = [row[j] for j in self.number_columns if j < len(row)]
        return any(map(_is_name, above_numbers)) and not self._recurs(row, index)

    def _recurs(self, row: list[str], index: int) -> bool:
        """Whether a cell is found, but for its digits, in its column of a row of numbers below."""
        shapes = [(j, shape_of(cell)) for j, cell in enumerate(row) if cell.lower() not in EMPTY]
        return any(
            j < len(below) and shape_of(below[j]) == shape
            for below, has_number in zip(self.rows[index:], self.has_number[index:], strict=True)
            if has_number and width_of(below) >= self.width
            for j, shape in shapes
        )

    @cached_property
    def number_columns(self) -> list[int]:
        """The columns whose filled cells are mostly numbers, in rows that have any."""
        balance: Counter[int] = Counter()
        for row, has_number in zip(self.rows, self.has_number, strict=True):
            for j, cell in enumerate(row if has_number and width_of(row) >= self.width else ()):
                if cell.lower() not in EMPTY:
                    balance[j] += 1 if is_number(cell) else -1
        return sorted(j for j, lead in balance.items() if lead >= 0)


def layout_of(head: Head, names: Sequence[str] | None) -> Layout:
    """The table's layout. Raises an InputError if it is empty or has no header."""
    if not any(map(any, head.rows)):
        raise InputError("the table is empty")
    if names is not None and not head.width <= len(names) <= max(map(len, head.rows)):
        raise InputError(f"it has {head.width} columns, and {len(names)} names were given")
    if layout := head.layout(names):
        return layout
    raise InputError(
        f"there is no row of column names in the first {HEAD_ROWS} rows. If it has none, give "
        "them: read_table(path, names=[...]), or --names A,B"
    )


def is_comment(row: list[str]) -> bool:
    """Whether the row starts with "# ". A spreadsheet's #N/A and a run #12 do not."""
    return bool(row) and row[0][:1] == "#" and not row[0].lstrip("#")[:1].strip()


def width_of(row: list[str]) -> int:
    """The number of cells up to the last filled one."""
    if row and row[-1]:
        return len(row)
    return max((position for position, cell in enumerate(row, 1) if cell), default=0)


def usual_width(rows: Rows) -> int:
    widths = Counter(map(width_of, rows))
    return max(widths, key=lambda width: (width > 0, widths[width], width), default=0)


def _uncommented(row: list[str], width: int) -> list[str]:
    cells = [re.sub(r"^#\s+", "", cell) for cell in row]
    return cells[1:] if cells[0] == "#" and len(cells) > width else cells


def _is_name(cell: str) -> bool:
    has_letter = any(map(str.isalpha, cell))
    is_value = cell.lower() in EMPTY or cell[:1].isdigit() or FAILURE.fullmatch(cell)
    return has_letter and not is_value


def shape_of(cell: str) -> str:
    """The cell with each run of digits as 0, so that `run 9` and `run 10` are alike."""
    return re.sub(r"\d+", "0", cell)
