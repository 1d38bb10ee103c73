"""Tables in workbooks."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr.data.tables.formats._body import Sheet, checked_layout, decimal_of
from jaxsurr.data.tables.formats._header import HEAD_ROWS, Head

# Either of these takes several gigabytes of memory to read.
MOST_UNPACKED_BYTES, MOST_CELLS = 2**30, 50_000_000
# A rectangle of this many cells is read in a moment, however empty. A larger one that is filled
# to less than this share is the work of a stray cell.
FEW_CELLS, LEAST_FILLED = 500_000, 0.02
BLOCK_BYTES = 2**24
# The address of a cell with content. One that is only formatted closes at once, and is not read.
COLUMN = re.compile(rb' r="([A-Z]{1,3})\d+"[^>]*+(?<!/)>(?!</)')
LAST_ROW = re.compile(rb'.* r="[A-Z]{1,3}(\d+)"[^>]*+(?<!/)>(?!</)', re.DOTALL)


def workbook_sheet(
    path: Path, sheet: str | int, decimal: str | None, names: Sequence[str] | None
) -> Sheet:
    if zipfile.is_zipfile(path):
        _check_size(path, sheet)
    with path.open("rb") as file, pd.ExcelFile(file, engine="calamine") as book:
        cells = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False)
        name = sheet if isinstance(sheet, str) else book.sheet_names[sheet]
        source = f"{path.name}, sheet {name!r}" if len(book.sheet_names) > 1 else path.name
    head = [[str(cell).strip() for cell in row] for row in cells.head(HEAD_ROWS).to_numpy()]
    layout = checked_layout(source, Head(head), names)
    cells = cells.iloc[layout.first_row :].infer_objects()
    return Sheet(source, layout, cells, decimal or decimal_of(cells, ""))


def _check_size(path: Path, sheet: str | int) -> None:
    """Refuse a sheet that would take all the memory.

    A sheet is read as a full rectangle, so one stray cell far away is enough.
    """
    with zipfile.ZipFile(path) as archive:
        if (size := sum(part.file_size for part in archive.infolist())) > MOST_UNPACKED_BYTES:
            raise InputError(
                f"it unpacks to {size / 2**30:.1f} GiB, and the limit is 1 GiB. Save it as CSV"
            )
        last_column = b"A"
        rows = 1
        filled = 0
        for block in _sheet_xml(archive, sheet):
            if last := LAST_ROW.match(block):
                columns = COLUMN.findall(block)
                last_column = max({last_column, *columns}, key=lambda name: (len(name), name))
                rows = max(rows, int(last[1]))
                filled += len(columns)
    width = reduce(lambda total, letter: 26 * total + letter - ord("A") + 1, last_column, 0)
    if rows * width > (limit := min(max(FEW_CELLS, int(filled / LEAST_FILLED)), MOST_CELLS)):
        raise InputError(
            f"the sheet reaches to {last_column.decode()}{rows}, past the limit of {limit:,} cells "
            f"for one with {filled:,} filled. Delete any stray cells, or save it as CSV"
        )


def _sheet_xml(archive: zipfile.ZipFile, sheet: str | int) -> Iterator[bytes]:
    """The sheet's XML in blocks, or nothing unless this is an xlsx with such a sheet."""
    listing, links = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
    if not {listing, links} <= set(archive.namelist()):
        return
    targets = {e.get("Id"): e.get("Target", "") for e in ElementTree.XML(archive.read(links))}
    sheets = ElementTree.XML(archive.read(listing)).findall(".//{*}sheet")
    for position, each in enumerate(sheets):
        if sheet in (position, position - len(sheets), each.get("name")):
            link = next(value for key, value in each.items() if key.endswith("}id"))
            with archive.open("xl/" + targets[link].removeprefix("/").removeprefix("xl/")) as part:
                yield from iter(partial(part.read, BLOCK_BYTES), b"")
