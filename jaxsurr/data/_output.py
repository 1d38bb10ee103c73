"""Writing files whole or not at all, and tables as CSV."""

import csv
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from jaxsurr._errors import InputError

ROWS_AT_A_TIME = 50_000


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A file to write, which takes the place of `path` once it is whole."""
    path = Path(path)
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout
            yield path
            return
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=path.parent) as folder:
            yield Path(folder, path.name)
            Path(folder, path.name).replace(path)
    except (OSError, RuntimeError) as error:  # netCDF reports a full disk as the latter
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot write {path}: {cause}.") from error


def write_table(table: pd.DataFrame, path: str | os.PathLike[str] | None = None) -> None:
    """As CSV, by default to stdout. Numbers keep every digit, and text cannot run as a formula."""
    if path is None:
        return write_rows(table, sys.stdout)
    with replacing(path) as file, file.open("w", encoding="utf-8", newline="") as stream:
        write_rows(table, stream)


def write_rows(table: pd.DataFrame, stream: TextIO, header: bool = True) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    if header:
        writer.writerow(map(_as_text, table.columns))
    for start in range(0, len(table), ROWS_AT_A_TIME):
        part = table.iloc[start : start + ROWS_AT_A_TIME]
        writer.writerows(zip(*(_cells(column) for _, column in part.items()), strict=True))


def _cells(column: pd.Series) -> list[Any]:
    cells = column.to_numpy(object, na_value=None) if column.hasnans else column
    return list(map(_as_text, cells)) if column.dtype.kind == "O" else list(cells.tolist())


def _as_text(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if hasattr(cell, "tolist"):  # an array's own text leaves out digits and elements
        return cell.tolist()
    return re.sub(r"^(?=\s*[-+=@]|[\t\r])", "'", cell) if isinstance(cell, str) else cell
