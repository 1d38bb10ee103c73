"""Finding a text table's separator and its decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress

from jaxsurr.data.tables.formats._cells import is_number
from jaxsurr.data.tables.formats._header import Head, Rows, usual_width

SEPARATORS = (";", "\t", ",", "|", " ")
# Once one decimal mark has this many more numbers for it than the other, the rest are not read.
DECISIVE_LEAD = 200
# 1,234 may be a thousand and more, or one and a fraction.
TWO_READINGS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def split(lines: Iterable[str], separator: str) -> Rows:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in reader]


def separated(lines: list[str], names: Sequence[str] | None) -> tuple[str, Head]:
    """The separator that leaves the most cells as numbers, under a header of as many names."""
    text = "".join(lines)
    # A lone column needs a separator that is not in it.
    absent = [each for each in SEPARATORS if each not in text][:1]
    heads = {}
    scores = {}
    for separator in [*(each for each in SEPARATORS if each in text), *absent]:
        heads[separator] = Head(split(lines, separator))
        scores[separator] = _score(heads[separator], names)
        if scores[separator][:3] == (True, True, 1.0):
            return separator, heads[separator]
    best = max(filter(scores.__contains__, SEPARATORS), key=scores.__getitem__)
    return best, heads[best]


def _score(head: Head, names: Sequence[str] | None) -> tuple[bool, bool, float, int]:
    """How well a separator did, in order of importance.

    The parts are whether a header fits above numbers, whether there are several columns, the share
    of cells that are numbers, and the width.
    """
    layout = head.layout(names)
    start = layout.first_row if layout else 0
    data = head.rows[start:]
    cells = [cell for row in data for cell in row if cell]
    width = usual_width(list(compress(data, head.has_number[start:])) or data)
    numeric = sum(map(is_number, cells)) / max(len(cells), 1)
    fits = layout is not None and len(layout.names) >= width
    return fits and numeric > 0, width > 1, numeric, head.width


def find_decimal(cells: Iterable[str], separator: str) -> str | None:
    """The decimal mark of most of the numbers that have only one reading, or None."""
    evidence: Counter[str] = Counter()
    marked = []
    for cell in (cell for cell in cells if ("." in cell or "," in cell) and is_number(cell)):
        marked.append(cell)
        last = max(".,", key=cell.rfind)
        if not TWO_READINGS.fullmatch(cell):
            evidence[last if cell.count(last) == 1 else ".,".replace(last, "")] += 1
        if abs(evidence["."] - evidence[","]) > DECISIVE_LEAD:
            break
    if evidence:
        return evidence.most_common(1)[0][0]
    # Semicolons are what spreadsheets write where the point separates thousands.
    doubtful = separator == ";" or any("," in cell for cell in marked)
    return "." if marked and not doubtful else None
