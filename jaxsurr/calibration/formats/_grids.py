"""Maps as a spreadsheet shows them: breakpoints across the top and down the side.

egr [%]
speed [rpm] \\ load [Nm]    20    40
1000                       31.5  28.0
"""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr.calibration.formats._map import UNNAMED, Axis, Map, named
from jaxsurr.data.tables._write import _workbook_cell
from jaxsurr.data.tables.formats._cells import is_number, parsed_column, unescape_formula
from jaxsurr.data.tables.formats._separators import SEPARATORS, find_decimal, split
from jaxsurr.data.tables.formats._workbook import _check_size

STATUS = "status"  # the name of the grid, or the column, that marks each cell
SHEET_NAME_LENGTH = 28  # Excel allows 31, and a repeated name gets a number
FIRST_COLUMN_WIDTH = 32
DEFAULT_SHEET = re.compile(r"(Sheet|Tabelle|Feuil|Hoja|Foglio) ?\d*")
AXIS_UNITS = ("rpm", "Nm", "%", "bar", "mg")  # one of each usual kind
SHADES = {"outside the data": "D9D9D9", "beyond a limit": "F8CBAD"}

type Cells = list[list[Any]]


def write_workbook(
    maps: Sequence[Map], status: Map | None, notes: Sequence[str], path: Path
) -> None:
    """A sheet for each map, shaded by the status of each cell; then that status, and the notes."""
    import openpyxl  # type: ignore[import-untyped]
    from openpyxl.styles import PatternFill  # type: ignore[import-untyped]

    book = openpyxl.Workbook(write_only=True)
    marks = [] if status is None else status.values.tolist()

    def add_sheet(name: str, rows: Cells, shaded_by: Cells) -> None:
        title = re.sub(r"[^\w .-]+", " ", name)[:SHEET_NAME_LENGTH].strip()
        sheet = book.create_sheet(title or "map")
        sheet.column_dimensions["A"].width = FIRST_COLUMN_WIDTH
        cells = [[_workbook_cell(sheet, value) for value in row] for row in rows]
        for row, row_marks in zip(cells[2:], shaded_by, strict=False):
            for cell, mark in zip(row[1:], row_marks, strict=True):
                if mark in SHADES:
                    cell.fill = PatternFill("solid", fgColor=SHADES[mark])
        for row in cells:
            sheet.append(row)

    for each in [*maps, *([status] if status else [])]:
        add_sheet(each.name, _grid(each), marks)
    if notes:
        add_sheet("notes", [[note] for note in notes], [])
    book.save(path)


def _grid(table: Map) -> Cells:
    down, across = table.axes
    corner = " \\ ".join(data.labelled(axis.name, axis.unit) for axis in table.axes)
    rows = zip(down.values.tolist(), table.values.tolist(), strict=True)
    body = [[first, *row] for first, row in rows]
    return [[data.labelled(table.name, table.unit)], [corner, *across.values.tolist()], *body]


def workbook_maps(path: Path, decimal: str | None) -> list[Map]:
    """The grids on every sheet. One without a title is named after its sheet."""
    maps: list[Map] = []
    with path.open("rb") as file, pd.ExcelFile(file, engine="calamine") as book:
        for name in book.sheet_names:
            if zipfile.is_zipfile(path):
                _check_size(path, name)
            cells = pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
            is_named = not DEFAULT_SHEET.fullmatch(str(name))
            found = list(_maps(cells.to_numpy().tolist(), str(name), decimal, "", is_named))
            # A title such as "Project X EGR map" describes the one map of the sheet "egr".
            if len(found) == 1 and str(name).lower() in found[0].name.lower().split()[1:]:
                found = [replace(found[0], name=str(name))]
            maps += found
    return maps


def text_maps(text: str, name: str, decimal: str | None) -> list[Map]:
    """The grids in delimited text. One without a title or a name in its corner gets `name`."""
    lines = text.splitlines()
    tried = {each: split(lines, each) for each in SEPARATORS if each in text} or {",": []}
    separator = max(tried, key=lambda each: _digits_in_numbers(tried[each]))
    return list(_maps(tried[separator], name, decimal, separator))


def _digits_in_numbers(rows: Cells) -> int:
    """The right separator leaves the most."""
    return sum(sum(map(str.isdigit, cell)) for cell in chain(*rows) if is_number(cell))


def _maps(
    rows: Cells, name: str, decimal: str | None, separator: str, prefers_name: bool = False
) -> Iterator[Map]:
    """With `prefers_name`, `name` comes before another word in a corner, which may be an axis."""
    texts = [cell.strip() for cell in chain(*rows) if isinstance(cell, str)]
    decimal = decimal or find_decimal(texts, separator)
    numbered = [(number, row) for number, row in enumerate(rows, 1) if any(map(_is_filled, row))]
    end = 0
    for position, ((number, header), (_, first)) in enumerate(pairwise(numbered)):
        if position < end:
            continue
        # The breakpoints down the side start in the next row, below the corner.
        left = next((j for j, cell in enumerate(first) if _is_number(cell)), len(header))
        across = _trimmed(header[left + 1 :])
        if _names_columns(header) and not any(map(_is_text, first[:1])):
            return  # it has a row for each cell
        if len(across) < 2 or not any(map(_is_number, across)):
            continue
        if _is_number(header[left]):
            raise InputError(
                f"row {number} or the next does not start as a grid does: with a corner that is "
                "no number, and a breakpoint below it"
            )
        below = ((at, _trimmed(row[left:])) for at, row in numbered[position + 1 :])
        body = list(takewhile(lambda pair: _is_in_body(pair[1]), below))
        end = position + 1 + len(body)
        above = [row for _, row in numbered[max(position - 2, 0) : position]]
        beside = [row[:left] for _, row in numbered[position + 1 : end]]
        corner = unescape_formula(str(header[left]).strip())
        title, names = _headings(above, beside, corner, left)
        if not title:
            is_name = named(corner)[0].lower() == name.lower() or not prefers_name
            title = corner if is_name and _can_name_a_map(corner) else name
        if not body or title.lower() == STATUS:
            continue
        # A row of numbers that follows with no header of its own has lost its breakpoint.
        if _is_broken_row(numbered[end : end + 1], left, across):
            raise InputError(f"row {numbered[end][0]} does not start with a breakpoint")
        top = _numbers(number, across, len(across), decimal)
        grid = np.array([_numbers(*pair, len(across) + 1, decimal) for pair in body])
        axes = Axis(*named(names[0]), grid[:, 0]), Axis(*named(names[1]), top)
        yield Map(*named(title), axes, grid[:, 1:])


def _headings(above: Cells, beside: Cells, corner: str, left: int) -> tuple[str, Sequence[str]]:
    """A grid's title, if it has one, and the names of its axes down and across.

    The axes are named in the corner, or by captions beside the side and over the top breakpoints.
    """
    texts = list(takewhile(lambda row: not any(map(_is_number, row)), reversed(above)))
    lines = [unescape_formula(str(next(filter(_is_filled, row))).strip()) for row in texts]
    side = [str(cell).strip() for cell in chain(*beside) if _is_text(cell)]
    parts = [part.strip() for part in corner.split("\\")]
    names: Sequence[str] = UNNAMED
    if len(parts) == 2 and all(parts):
        names = parts
    elif len(side) == 1 and texts and not any(map(_is_filled, texts[0][: left + 1])):
        names = side[0], lines.pop(0)
    return next(iter(lines), ""), names


def _can_name_a_map(corner: str) -> bool:
    """Not so two axes, as in `n/M`, nor an axis's unit."""
    stem = named(corner)[0]
    return (
        bool(stem)
        and not re.search(r"[/\\]", stem)
        and not any(data.conversion(stem, u) for u in AXIS_UNITS)
    )


def _names_columns(row: list[Any]) -> bool:
    """Two axes and a map take three names."""
    return sum(map(_is_text, row)) >= 3 and not any(map(_is_number, row))


def _is_text(cell: Any) -> bool:
    return _is_filled(cell) and not _is_number(cell)


def _is_broken_row(following: list[tuple[int, list[Any]]], left: int, across: list[Any]) -> bool:
    rows = [_trimmed(row[left:]) for _, row in following]
    return any(any(map(_is_number, r)) and r[1:] != across and "\\" not in str(r[0]) for r in rows)


def _is_number(cell: Any) -> bool:
    return is_number(cell.strip()) if isinstance(cell, str) else isinstance(cell, int | float)


def _is_in_body(row: list[Any]) -> bool:
    return bool(row) and _is_number(row[0])


def _is_filled(cell: Any) -> bool:
    return bool(str(cell).strip())


def _trimmed(row: list[Any]) -> list[Any]:
    return row[: max((j + 1 for j, cell in enumerate(row) if _is_filled(cell)), default=0)]


def _numbers(number: int, row: list[Any], width: int, decimal: str | None) -> Any:
    if len(row) != width:
        raise InputError(f"row {number} has {len(row)} cells, where its map has {width}")
    values = parsed_column(pd.Series(row, dtype=object), decimal).tolist()
    if text := [value for value in values if isinstance(value, str)]:
        remedy = "Correct the cell"
        if is_number(text[0]):
            remedy = "Give the decimal mark: read_maps(..., decimal='.') or ',' (--decimal)"
        raise InputError(f"row {number} has {text[0][:40]!r} where a map needs a number. {remedy}")
    return np.array(values, dtype=float)
