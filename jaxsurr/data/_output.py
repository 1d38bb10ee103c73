"""Writing files whole or not at all."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from jaxsurr._errors import InputError
from jaxsurr._suffixes import FORMATS


def check_writable(path: Path, is_folder: bool = False) -> None:
    """Raise an InputError now if a file, or a model's folder, could not be written later."""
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
    """A file to write, which takes the place of `path` once it is whole.

    Raises:
        InputError: the file cannot be written. What was at `path` is then unchanged.
    """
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
