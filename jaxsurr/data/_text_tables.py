"""Tables in delimited text."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from jaxsurr._errors import InputError
from jaxsurr.data import _layout
from jaxsurr.data._sheets import Sheet, decimal_of

HEAD_CHARACTERS, BLOCK_CHARACTERS = 2**22, 2**24
# Arrow would round an identifier of this size that is too long for an integer.
LONG_CODE = 2.0**63
OPENFOAM_HEADER = re.compile(r"^# Time\s.*\t.*\n(?=\s*[-\d])", re.MULTILINE)


def text_sheets(path: Path, decimal: str | None, in_runs: bool) -> Iterator[Sheet]:
    is_long = in_runs and path.stat().st_size > BLOCK_CHARACTERS
    blocks = _blocks(path) if is_long else iter([_as_utf8(path.read_bytes())])
    if b"\0" in (content := next(blocks)):
        raise InputError("this is neither a workbook nor text in UTF-8, UTF-16 or Windows-1252")
    text = content[:HEAD_CHARACTERS].decode(errors="ignore")
    if (header := OPENFOAM_HEADER.search(text, 0, 2**14)) and "(" in text[header.end() :][:200]:
        text = _without_brackets(header[0], content.decode(), header.start())
        content = text.encode()
    lines = list(islice(io.StringIO(text[:HEAD_CHARACTERS], newline=""), _layout.HEAD_ROWS))
    separator = _layout.find_separator(lines)
    head = _layout.split(lines, separator)
    layout = _layout.header(head)
    decimal = decimal or _layout.find_decimal(chain(*head[layout.first_row :]), separator)

    # Rows are skipped by the reader that counted them: a quoted title can span lines.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    list(islice(reader, layout.first_row))
    first = memoryview(content)[len("".join(lines[: reader.line_num]).encode()) :]
    bodies = chain([first], map(memoryview, blocks), [None])
    width, widest, done = len(layout.names), max(map(len, head)), 0
    for body, following in pairwise(bodies):
        assert body is not None
        cells = _only_numbers(body, separator, width, decimal)
        if cells is None:
            cells = _any_cells(body, separator, width, widest, decimal, layout.first_row + done)
        decimal = decimal or decimal_of(cells, separator)
        yield Sheet(path.name, layout, cells, decimal, done, following is None)
        done += len(cells)


def _decoded(content: bytes) -> Any:
    from bs4.dammit import UnicodeDammit  # slow to import, and most files are ASCII

    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])


def _as_utf8(content: bytes) -> bytes:
    return content if content.isascii() else (_decoded(content).unicode_markup or "").encode()


def _blocks(path: Path) -> Iterator[bytes]:
    """Whole rows, in the encoding of the file's head."""
    with path.open("rb") as file:
        head = file.read(HEAD_CHARACTERS)
    end = head.rfind(b"\n") & ~1  # at a whole character, in UTF-16 too
    encoding = str(_decoded(head[: end if b"\0" in head else head.rfind(b"\n")]).original_encoding)
    with path.open(encoding=encoding, errors="replace", newline="") as file:
        while block := file.read(BLOCK_CHARACTERS) + file.readline():
            for _ in range(_layout.HEAD_ROWS if block.count('"') % 2 else 0):
                block += (line := file.readline())
                if line.count('"') % 2:
                    break
            yield block.removeprefix("\ufeff").encode()


def _without_brackets(header: str, text: str, start: int) -> str:
    """OpenFOAM's force files put brackets round each vector, and round its names."""
    names = header.replace("(", " ").replace(")", " ").split()[1:]
    rows = text[start + len(header) :].replace("(", " ").replace(")", " ").replace("\t", " ")
    return "\n" * text.count("\n", 0, start) + " ".join(names) + "\n" + rows


def _only_numbers(
    body: memoryview, separator: str, width: int, decimal: str | None
) -> pd.DataFrame | None:
    """Arrow is several times quicker than pandas, but takes only rows that are all alike."""
    if decimal in (None, separator) or not len(body):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(body),
            pyarrow.csv.ReadOptions(column_names=list(map(str, range(width)))),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(decimal_point=decimal),
        )
    except pa.ArrowInvalid:
        return None
    types = set(table.schema.types)
    if not types <= {pa.int64(), pa.float64()} or (pa.int64() in types and _has_hex(body)):
        return None
    if separator == " " and any(column.null_count for column in table):
        return None
    cells = table.to_pandas().set_axis(range(width), axis=1)
    sizes = (np.abs(column.to_numpy()) for _, column in cells.items())
    return None if any((size >= LONG_CODE).any() for size in sizes) else cells


def _has_hex(body: memoryview) -> bool:
    """Arrow reads 0x1F as a number. Nothing else in a table of numbers has an x."""
    block = cast(bytes, body.obj)  # the body is its end
    return any(block.find(x, len(block) - len(body)) >= 0 for x in (b"x", b"X"))


def _any_cells(
    body: memoryview, separator: str, width: int, widest: int, decimal: str | None, first_row: int
) -> pd.DataFrame:
    cells = pd.read_csv(
        io.BytesIO(body),
        sep=r"\s+" if separator == " " else separator,
        names=range(max(width, widest) + 1),
        dtype=None if decimal and decimal != separator else str,
        decimal=decimal or ".",
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
    )
    # An extra cell, or a missing one between spaces, shifts values into the wrong columns.
    ragged = cells.iloc[:, width:].notna().any(axis=1).to_numpy()
    if separator == " ":
        counts = np.array(
            [len(row) for row in _layout.split(io.StringIO(str(body, "utf-8"), newline=""), " ")]
        )
        ragged = ~np.isin(counts, (0, width))
    if ragged.any():
        row = first_row + 1 + np.argmax(ragged)
        raise InputError(f"row {row} does not have the header's {width} cells")
    return cells.iloc[:, :width]
