"""Tables in workbooks."""

import re
import zipfile
from functools import partial, reduce
from pathlib import Path

import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr.data import _layout
from jaxsurr.data._sheets import Sheet, decimal_of

MOST_UNPACKED_BYTES, MOST_CELLS = 2**30, 50_000_000
COLUMN, ROW = re.compile(rb' r="([A-Z]{1,3})\d'), re.compile(rb'row r="(\d+)')


def workbook_sheet(path: Path, sheet: str | int, decimal: str | None) -> Sheet:
    if zipfile.is_zipfile(path):
        _check_size(path)
    with path.open("rb") as file, pd.ExcelFile(file, engine="calamine") as book:
        cells = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False)
        name = sheet if isinstance(sheet, str) else book.sheet_names[sheet]
        source = f"{path.name}, sheet {name!r}" if len(book.sheet_names) > 1 else path.name
    head = cells.head(_layout.HEAD_ROWS).to_numpy().tolist()
    layout = _layout.header([[str(cell).strip() for cell in row] for row in head])
    cells = cells.iloc[layout.first_row :].infer_objects()
    return Sheet(source, layout, cells, decimal or decimal_of(cells, ""))


def _check_size(path: Path) -> None:
    """A sheet is read as a full rectangle, so one far stray cell can take all the memory."""
    with zipfile.ZipFile(path) as archive:
        if (size := sum(part.file_size for part in archive.infolist())) > MOST_UNPACKED_BYTES:
            raise InputError(
                f"it unpacks to {size / 2**30:.1f} GiB, and the limit is 1 GiB. Save it as CSV"
            )
        for name in filter(re.compile(r"xl/worksheets/[^/]*\.xml").fullmatch, archive.namelist()):
            columns, rows = {b"A"}, 1
            with archive.open(name) as part:
                for block in iter(partial(part.read, 2**24), b""):
                    columns.update(COLUMN.findall(block))
                    rows = max([rows, *map(int, ROW.findall(block))])
            last = max(columns, key=lambda letters: (len(letters), letters))
            if rows * reduce(lambda total, letter: 26 * total + letter - 64, last, 0) > MOST_CELLS:
                raise InputError(
                    f"a sheet reaches to {last.decode()}{rows}, past the limit of {MOST_CELLS:,} "
                    "cells. Delete any stray cells, or save it as CSV"
                )
