"""Tables in delimited text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, TextIO, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from jaxsurr._errors import InputError
from jaxsurr.data.tables.formats import _openfoam
from jaxsurr.data.tables.formats._body import Sheet, checked_layout, decimal_of
from jaxsurr.data.tables.formats._cells import escape_formula, is_number, plain
from jaxsurr.data.tables.formats._header import HEAD_ROWS
from jaxsurr.data.tables.formats._separators import find_decimal, separated, split

# The text that is searched for the header, and that of a long file which is parsed at a time.
HEAD_CHARACTERS, BLOCK_CHARACTERS = 2**22, 2**24
# Arrow would round an identifier of this size that is too long for an integer.
LONG_CODE = 2.0**63
# Before 3.1, pandas reads a number's last digit correctly only if asked. Later, asking warns.
PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
EVERY_DIGIT = {"float_precision": "round_trip"} if PANDAS < (3, 1) else {}
ROWS_AT_A_TIME = 50_000  # that are held as text while writing
FEW_ROWS = 1_000  # Python writes these before Arrow would have started
# What pandas takes for an empty cell by default, but for "None", which can be a level.
NO_NUMBER = [
    *("", "NA", "<NA>", "N/A", "n/a", "#NA", "#N/A", "#N/A N/A", "NULL", "null"),
    *(sign + nan for sign in ("", "-") for nan in ("NaN", "nan", "1.#IND", "1.#QNAN")),
]


def text_sheets(
    path: Path, decimal: str | None, names: Sequence[str] | None, in_runs: bool
) -> Iterator[Sheet]:
    """The file's cells: all at once, or with `in_runs` a block at a time."""
    is_long = in_runs and path.stat().st_size > BLOCK_CHARACTERS
    blocks = _blocks(path) if is_long else iter([as_utf8(path.read_bytes())])
    if b"\0" in (content := next(blocks)):
        raise InputError("this is neither a workbook nor text in UTF-8, UTF-16 or Windows-1252")
    text = content[:HEAD_CHARACTERS].decode(errors="ignore")
    if _openfoam.has_vectors(text):
        text = _openfoam.flattened(b"".join([content, *blocks]).decode())
        content = text.encode()
    lines = list(islice(io.StringIO(text[:HEAD_CHARACTERS], newline=""), HEAD_ROWS))
    separator, head = separated(lines, names)
    layout = checked_layout(path.name, head, names)
    decimal = decimal or find_decimal(chain(*head.rows[layout.first_row :]), separator)

    # Rows are skipped by the reader that counted them: a quoted title can span lines.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    list(islice(reader, layout.first_row))
    first = memoryview(content)[len("".join(lines[: reader.line_num]).encode()) :]
    bodies = chain([first], map(memoryview, blocks), [None])
    width = len(layout.names)
    widest = max(map(len, head.rows))
    done = 0
    for body, following in pairwise(bodies):
        assert body is not None
        cells = _read_with_arrow(body, separator, width, decimal)
        if cells is None:
            cells = _read_with_pandas(
                body, separator, width, widest, decimal, layout.first_row + done
            )
        decimal = decimal or decimal_of(cells, separator)
        recorded = _rows_of_nan(body, cells, separator)
        yield Sheet(path.name, layout, cells, decimal, done, following is None, recorded)
        done += len(cells)


def _rows_of_nan(body: memoryview, cells: pd.DataFrame, separator: str) -> list[int]:
    """The rows such as `NaN,NaN`, which were recorded but are parsed as blank lines."""
    if not all(column.hasnans for _, column in cells.items()):
        return []
    empty = np.flatnonzero(cells.isna().all(axis=1)).tolist()
    lines = bytes(body).splitlines() if empty else []
    if len(lines) > len(cells):  # a quoted cell spans lines
        records = split(io.StringIO(str(body, "utf-8"), newline=""), separator)
        lines = ["".join(record).encode() for record in records]
    return [row for row in empty if row < len(lines) and re.search(rb"[A-Za-z]", lines[row])]


def _decoded(content: bytes) -> Any:
    from bs4.dammit import UnicodeDammit  # slow to import, and most files are ASCII

    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])


def as_utf8(content: bytes) -> bytes:
    return content if content.isascii() else (_decoded(content).unicode_markup or "").encode()


def _blocks(path: Path) -> Iterator[bytes]:
    """Whole rows, in the encoding of the file's head."""
    with path.open("rb") as file:
        head = file.read(HEAD_CHARACTERS)
    end = head.rfind(b"\n") & ~1  # at a whole character, in UTF-16 too
    encoding = str(_decoded(head[: end if b"\0" in head else head.rfind(b"\n")]).original_encoding)
    with path.open(encoding=encoding, errors="replace", newline="") as file:
        while block := file.read(BLOCK_CHARACTERS) + file.readline():
            for _ in range(HEAD_ROWS if block.count('"') % 2 else 0):
                block += (line := file.readline())
                if line.count('"') % 2:
                    break
            yield block.removeprefix("\ufeff").encode()


def _read_with_arrow(
    body: memoryview, separator: str, width: int, decimal: str | None
) -> pd.DataFrame | None:
    """The cells if all are numbers, or else None. Arrow is much quicker than pandas."""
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


def _read_with_pandas(
    body: memoryview, separator: str, width: int, widest: int, decimal: str | None, first_row: int
) -> pd.DataFrame:
    """The cells, whatever they hold. A row of the wrong length is refused."""
    cells = pd.read_csv(
        io.BytesIO(body),
        sep=r"\s+" if separator == " " else separator,
        names=range(max(width, widest) + 1),
        dtype=None if decimal and decimal != separator else str,
        decimal=decimal or ".",
        skipinitialspace=True,
        skip_blank_lines=False,
        low_memory=False,
        keep_default_na=False,
        na_values=NO_NUMBER,
        **EVERY_DIGIT,
    )
    # An extra cell, or a missing one between spaces, shifts values into the wrong columns.
    ragged = cells.iloc[:, width:].notna().any(axis=1).to_numpy()
    if separator == " ":
        rows = split(io.StringIO(str(body, "utf-8"), newline=""), " ")
        ragged = ~np.isin(list(map(len, rows)), (0, width))
    if ragged.any():
        row = first_row + 1 + np.argmax(ragged)
        raise InputError(f"row {row} does not have the header's {width} cells")
    _refuse_open_quotes(cells, separator, width, first_row)
    return cells.iloc[:, :width]


def _refuse_open_quotes(cells: pd.DataFrame, separator: str, width: int, first_row: int) -> None:
    """A lone quote, such as a ditto mark, swallows the rows down to the next one."""
    for _, column in cells.select_dtypes(exclude=["number", "bool"]).items():
        texts = column.astype("str")
        for row, text in texts[texts.str.contains("\n", regex=False, na=False)].items():
            lines = split(text.splitlines(), separator)
            separators = sum(len(line) - 1 for line in lines if line)
            has_whole_rows = separators >= max(width - 1, 1) * text.count("\n")
            if has_whole_rows and any(map(is_number, chain(*lines))):
                raise InputError(
                    f'row {first_row + 1 + row} opens a quote (") that takes in the rows below '
                    "it. Close the quote or delete it"
                )


def write_rows(
    table: pd.DataFrame, stream: TextIO, header: bool = True, separator: str = ","
) -> None:
    """Write delimited text, in which numbers keep every digit and no cell is a formula."""
    writer = csv.writer(stream, delimiter=separator, lineterminator="\n")
    if header:
        writer.writerow(map(_as_text, table.columns))
    is_numbers = table.shape[1] > 1 and all(dtype.kind in "fiub" for dtype in table.dtypes)
    for start in range(0, len(table), ROWS_AT_A_TIME):
        columns = [column for _, column in table.iloc[start : start + ROWS_AT_A_TIME].items()]
        if is_numbers and len(table) > FEW_ROWS:
            stream.write(_numbers_as_csv(columns, separator))
        else:
            writer.writerows(zip(*map(_cells, columns), strict=True))


def _numbers_as_csv(columns: list[pd.Series], separator: str) -> str:
    """Arrow spells numbers ten times as fast as Python does."""

    def as_text(column: pd.Series) -> Any:
        cells = pa.array(column)
        if column.dtype.kind == "b":
            return pa.array(["False", "True"]).take(cells.cast("int8"))
        # Without their ".0", whole numbers would be read back as integers.
        if column.dtype.kind == "f" and not column.hasnans and column.round().eq(column).all():
            return pa.array(map(repr, column.tolist()))
        return cells

    table = pa.table(list(map(as_text, columns)), list(map(str, range(len(columns)))))
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="none"
    )
    pyarrow.csv.write_csv(table, written := pa.BufferOutputStream(), options)
    return str(written.getvalue(), "ascii")


def _cells(column: pd.Series) -> list[Any]:
    cells = column.to_numpy(object, na_value=None) if column.hasnans else column
    return list(map(_as_text, cells)) if column.dtype.kind == "O" else list(cells.tolist())


def _as_text(cell: Any) -> Any:
    return escape_formula(cell) if isinstance(cell, str) else plain(cell)
