"""What separates the cells of a text table, and the fractions of its numbers."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from jaxsurr.data._cells import is_number
from jaxsurr.data._layout import Head, Rows, usual_width

SEPARATORS = (";", "\t", ",", "|", " ")
# Once one decimal mark has this many more proofs than the other, the rest need not be looked at.
DECISIVE_LEAD = 200
TWO_READINGS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def split(lines: Iterable[str], separator: str) -> Rows:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in reader]


def find_separator(lines: list[str], names: Sequence[str] | None) -> str:
    """The one that leaves the most cells as numbers, under a header of as many names."""

    def merit(separator: str) -> tuple[bool, bool, float, int]:
        head = Head(split(lines, separator))
        layout = head.layout(names)
        data = [row for row in head.rows[layout.first_row if layout else 0 :] if any(row)]
        cells = [cell for row in data for cell in row if cell]
        width = usual_width([row for row in data if any(map(is_number, row))] or data)
        numeric = sum(map(is_number, cells)) / max(len(cells), 1)
        fits = layout is not None and len(layout.names) >= width
        return fits and numeric > 0, width > 1, numeric, head.width

    merits, text = {}, "".join(lines)
    for separator in [each for each in SEPARATORS if each in text] or SEPARATORS[:1]:
        merits[separator] = merit(separator)
        if merits[separator][:3] == (True, True, 1.0):
            return separator
    # A lone column needs a separator that is not in it.
    absent = next((each for each in SEPARATORS if each not in text), SEPARATORS[0])
    merits[absent] = merit(absent)
    return max(filter(merits.__contains__, SEPARATORS), key=merits.__getitem__)


def find_decimal(cells: Iterable[str], separator: str) -> str | None:
    """The decimal mark that most numbers prove. None if they leave it open."""
    proofs: Counter[str] = Counter()
    marked = []
    for cell in (cell for cell in cells if ("." in cell or "," in cell) and is_number(cell)):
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
