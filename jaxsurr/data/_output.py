"""Writing files whole or not at all, and rows as delimited text."""

import csv
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr._suffixes import FORMATS
from jaxsurr.data._cells import guarded

ROWS_AT_A_TIME, FEW_ROWS = 50_000, 1_000


def check_writable(path: Path, is_folder: bool = False) -> None:
    """Raise now what writing a file, or a model's folder, would raise after long work."""
    target = Path(os.path.realpath(path))
    if os.path.isdir(target) and not is_folder:
        raise InputError(f"Cannot write {path}: it is a folder.")
    if os.path.exists(path) and not os.path.isfile(path):  # a model, or such as /dev/stdout
        return
    if path.suffix and target.suffix.lower() in FORMATS - {path.suffix.lower()}:
        raise InputError(f"Not replacing {target}: the link {path} names another format.")
    folder = next(parent for parent in target.parents if os.path.exists(parent))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"Cannot write {path}: {folder} is not a folder that you can write to.")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A file to write, which takes the place of `path` once it is whole."""
    path = Path(path)
    check_writable(path)
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout
            yield path
            return
        name = path.name  # whose suffix tells the writer the format
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=path.parent) as folder:
            yield Path(folder, name)
            Path(folder, name).replace(path)
    except (OSError, RuntimeError) as error:  # netCDF reports a full disk as the latter
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot write {path}: {cause}.") from error


@contextmanager
def writing(path: str | os.PathLike[str] | None) -> Iterator[TextIO]:
    """A text file that appears once it is whole, or else stdout."""
    if path is None:
        yield sys.stdout
        return
    with replacing(path) as file, file.open("w", encoding="utf-8", newline="") as stream:
        yield stream


def write_rows(
    table: pd.DataFrame, stream: TextIO, header: bool = True, separator: str = ","
) -> None:
    """Numbers keep every digit, and text cannot run as a formula."""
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
    import pyarrow as pa
    import pyarrow.csv

    def spelled(column: pd.Series) -> Any:
        cells = pa.array(column)
        if column.dtype.kind == "b":
            return pa.array(["False", "True"]).take(cells.cast("int8"))
        # Without their ".0", whole numbers would be read back as integers.
        if column.dtype.kind == "f" and not column.hasnans and column.round().eq(column).all():
            return pa.array(map(repr, column.tolist()))
        return cells

    table = pa.table(list(map(spelled, columns)), list(map(str, range(len(columns)))))
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="none"
    )
    pyarrow.csv.write_csv(table, written := pa.BufferOutputStream(), options)
    return str(written.getvalue(), "ascii")


def _cells(column: pd.Series) -> list[Any]:
    cells = column.to_numpy(object, na_value=None) if column.hasnans else column
    return list(map(_as_text, cells)) if column.dtype.kind == "O" else list(cells.tolist())


def _as_text(cell: Any) -> Any:
    return guarded(cell) if isinstance(cell, str) else plain(cell)


def plain(cell: Any) -> Any:
    """In Python's own types: an array's own text leaves out digits and elements."""
    return cell.tolist() if hasattr(cell, "tolist") else cell
