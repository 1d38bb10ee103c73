"""Where the table is in a bench file: its separator, header, units row and decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from jaxsurr._errors import InputError
from jaxsurr.data._cells import SPELLINGS

Rows = list[list[str]]

# How far down the header may be.
HEAD_ROWS = 300
DECISIVE_LEAD = 200
SEPARATORS = (";", "\t", ",", "|", " ")


NUMBER = re.compile("|".join(spelling.pattern for spelling in SPELLINGS.values()))
TWO_READINGS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
UNIT = re.compile(
    r"[\[(].*[\])]|[-–%‰°]|.*[/°%].*|rpm|mph|kph|kmh|sec|min|ppmv?|deg\w*|fsn|min-1|"
    r"[kmµμMh]?(N[ ·.]?m|Pa|bar|Hz|W|J|N|K|C|V|A|g|m|s|h|l|dB)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    first_row: int  # of data, counted from 0
    units: Sequence[str] = ()


def split(lines: Iterable[str], separator: str) -> Rows:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in reader]


def find_separator(lines: list[str]) -> str:
    """The one that leaves the most cells as numbers, under a header of as many names."""

    def merit(separator: str) -> tuple[bool, bool, float, int]:
        rows = split(lines, separator)
        layout = find_layout(rows)
        data = [row for row in rows[layout.first_row if layout else 0 :] if any(row)]
        cells = [cell for row in data for cell in row if cell]
        width = _usual_width(data)
        numeric = sum(map(_is_number, cells)) / max(len(cells), 1)
        fits = layout is not None and len(layout.names) >= width
        return fits and numeric > 0, width > 1, numeric, _usual_width(rows)

    merits, text = {}, "".join(lines)
    for separator in [each for each in SEPARATORS if each in text] or SEPARATORS[:1]:
        merits[separator] = merit(separator)
        if merits[separator][:3] == (True, True, 1.0):
            return separator
    # A lone column needs a separator that is not in it.
    absent = next((each for each in SEPARATORS if each not in text), SEPARATORS[0])
    merits[absent] = merit(absent)
    return max(filter(merits.__contains__, SEPARATORS), key=merits.__getitem__)


def header(head: Rows) -> Layout:
    if layout := find_layout(head):
        return layout
    if not any(map(any, head)):
        raise InputError("the table is empty")
    raise InputError(f"there is no row of column names in the first {HEAD_ROWS} rows")


def find_layout(rows: Rows) -> Layout | None:
    """The header is the last full row of names above the numbers."""
    width, layout = _usual_width(rows), None
    # Once numbers follow a row of names, only a wider one shows that they were part of a title.
    to_beat = 0
    for index, row in enumerate(rows):
        filled = [cell for cell in row if cell]
        is_units = 2 * sum(bool(UNIT.fullmatch(cell)) for cell in filled) > len(filled)
        if layout and is_units and not any(map(any, rows[layout.first_row : index])):
            layout = Layout(layout.names, index + 1, row)
        elif any(map(_is_number, filled)):
            to_beat = _width(layout.names) if layout else 0
            if to_beat >= width and 2 * len(filled) > width:
                break
            to_beat = min(to_beat, width - 1)
        elif 2 * len(set(filled)) > width and _width(row) > to_beat:
            names = [re.sub(r"^#\s+", "", name) for name in row]
            commented = names[0] == "#" and len(names) > width
            layout = Layout(names[1:] if commented else names, index + 1)
    return layout


def find_decimal(cells: Iterable[str], separator: str) -> str | None:
    """The decimal mark that most numbers prove. None if they leave it open."""
    proofs: Counter[str] = Counter()
    marked = []
    for cell in (cell for cell in cells if ("." in cell or "," in cell) and _is_number(cell)):
        marked.append(cell)
        last = max(".,", key=cell.rfind)
        if not TWO_READINGS.fullmatch(cell):
            proofs[last if cell.count(last) == 1 else ".,".replace(last, "")] += 1
        if abs(proofs["."] - proofs[","]) > DECISIVE_LEAD:
            break
    if proofs:
        return proofs.most_common(1)[0][0]
    # Semicolons are what spreadsheets write where the point separates thousands.
    doubtful = separator == ";" or any("," in cell for cell in marked)
    return "." if marked and not doubtful else None


def _is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def _width(row: list[str]) -> int:
    if row and row[-1]:
        return len(row)
    return max((position for position, cell in enumerate(row, 1) if cell), default=0)


def _usual_width(rows: Rows) -> int:
    """The commonest width among rows with a number."""
    widths = Counter(map(_width, [row for row in rows if any(map(_is_number, row))] or rows))
    return max(widths, key=lambda width: (width > 0, widths[width], width), default=0)
