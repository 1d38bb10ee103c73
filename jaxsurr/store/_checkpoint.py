"""A folder with a manifest that names the current generation of arrays.

Replacing a folder cannot be atomic, but replacing the manifest is: a reader, or a crash, finds
the old model or the new one.
"""

import json
import mmap
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from jaxsurr._errors import InputError
from jaxsurr._suffixes import check_own_format
from jaxsurr.store._arrays import Arrays, read_arrays, write_arrays

MANIFEST = "jaxsurr.json"
FORMAT_VERSION = 5
GENERATION = re.compile(r"arrays-[0-9a-f]{12}")
SAVING = ".saving-"
MAPPED_BYTES = 2**24  # a larger file is mapped into memory, and a smaller one read

type Files = dict[Path, bytes | mmap.mmap]


def check_destination(path: Path) -> str | None:
    """Check that saving at `path` would replace nothing but a model.

    Returns:
        The generation of the model that is there, or None if the place is free.

    Raises:
        InputError: something else is there, or the suffix is that of another format.
    """
    if not os.path.lexists(path) or (path.is_dir() and not any(path.iterdir())):
        check_own_format(path, "a saved model", ".model")
        return None
    try:
        return str(_manifest(path)["generation"])
    except InputError as error:
        raise InputError(f"Not replacing {path}: {error} Choose another name.") from None


def write(path: Path, metadata: dict[str, Any], parts: dict[str, Arrays]) -> None:
    """Save a model at `path`, whole or not at all.

    Args:
        path: a folder, which may hold an earlier model.
        metadata: anything that JSON can hold.
        parts: groups of arrays, each of which can be read without the others.

    Raises:
        InputError: the place holds something else, or cannot be written.
    """
    try:
        _write(path, metadata, parts)
    except InputError:
        raise
    except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError
        raise InputError(f"Cannot write {path}: {error}") from error


def _write(path: Path, metadata: dict[str, Any], parts: dict[str, Arrays]) -> None:
    previous = check_destination(path)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    generation = f"arrays-{uuid.uuid4().hex[:12]}"
    beside = path if previous else path.parent
    with tempfile.TemporaryDirectory(prefix=SAVING, dir=beside) as scratch:
        staged = Path(scratch, "model")
        described = {name: write_arrays(staged / generation / name, parts[name]) for name in parts}
        manifest = {
            "format": "jaxsurr",
            "format_version": FORMAT_VERSION,
            "generation": generation,
            "metadata": metadata,
            "parts": described,
        }
        with (staged / MANIFEST).open("w", encoding="utf-8") as file:
            json.dump(manifest, file, indent=1, allow_nan=False)
            file.flush()
            os.fsync(file.fileno())
        if previous or not _moved_to_free_place(staged, path):
            _replace(path, staged, generation)


def _moved_to_free_place(staged: Path, path: Path) -> bool:
    try:
        staged.rename(path)
    except OSError:
        if check_destination(path):  # another process has just saved a model there
            return False
        raise
    return True


def _replace(path: Path, staged: Path, generation: str) -> None:
    """Move the new arrays into the model's folder, then swap the manifest.

    While the staged folder bears the generation's name, other savers leave that generation alone.
    """
    pending = staged.rename(path / f"{SAVING}{generation}")
    try:
        (pending / generation).rename(path / generation)
        (pending / MANIFEST).replace(path / MANIFEST)
    finally:
        shutil.rmtree(pending, ignore_errors=True)
        _remove_superseded(path)


def _remove_superseded(path: Path) -> None:
    """Delete the generations that are neither being saved nor current.

    They are checked in that order, since one that is no longer being saved cannot become current.
    """
    generations = filter(GENERATION.fullmatch, os.listdir(path))
    settled = {name for name in generations if not (path / f"{SAVING}{name}").exists()}
    for name in settled - {_manifest(path)["generation"]}:
        shutil.rmtree(path / name, ignore_errors=True)


class Checkpoint:
    """A saved model, open for reading. It stays the same model if another is saved in its place.

    Raises:
        InputError: there is no model at the path, or it is damaged or of a newer format.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        while True:
            self._manifest = _manifest(path)
            self._arrays = path / self._manifest["generation"]
            try:
                with _reporting_damage(path):
                    self._files = _held_files(self._arrays)
            except InputError:
                if self._is_current():
                    raise
            else:
                # Only a superseded generation is removed, so a current one was held whole.
                if self._is_current():
                    return

    @property
    def metadata(self) -> dict[str, Any]:
        """What `write` was given as `metadata`."""
        return dict(self._manifest["metadata"])

    def read(self, part: str) -> Arrays:
        """One part's arrays. Raises ValueError if they are damaged."""
        try:
            return read_arrays(self._arrays / part, self._manifest["parts"][part])
        except ValueError:
            if self._is_current():
                raise
        return self.read_later(part)()

    def read_later(self, part: str) -> Callable[[], Arrays]:
        """A function that reads a part as it was when the model was opened."""
        files = {name: held for name, held in self._files.items() if name.parts[0] == part}
        if not files:
            raise FileNotFoundError(f"its {part} are missing")
        return partial(_read_copy, self._path, files, part, self._manifest["parts"][part])

    def reporting_damage(self) -> AbstractContextManager[None]:
        """A block in which any error becomes an InputError about a damaged model."""
        return _reporting_damage(self._path)

    def _is_current(self) -> bool:
        return bool(_manifest(self._path)["generation"] == self._manifest["generation"])


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # a manifest can be wrong in any way
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{path} is damaged or incomplete ({cause}).") from error


def _read_copy(path: Path, files: Files, part: str, described: dict[str, Any]) -> Arrays:
    with tempfile.TemporaryDirectory() as copy:
        for name, content in files.items():
            Path(copy, name).parent.mkdir(parents=True, exist_ok=True)
            Path(copy, name).write_bytes(content)
        with _reporting_damage(path):
            return read_arrays(Path(copy, part), described)


def _held_files(folder: Path) -> Files:
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return {file.relative_to(folder): _held(file) for file in files}


def _held(file: Path) -> bytes | mmap.mmap:
    """A file's content, which outlives the file. A mapping is lazy, but takes a descriptor."""
    if file.stat().st_size < MAPPED_BYTES:
        return file.read_bytes()
    with file.open("rb") as opened:
        return mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)


def _manifest(path: Path) -> dict[str, Any]:
    if not path.exists():
        raise InputError(f"There is no model at {path}.")
    try:
        manifest = dict(json.loads((path / MANIFEST).read_bytes()))
        version = int(manifest["format_version"]) if manifest["format"] == "jaxsurr" else 0
    except (OSError, ValueError, KeyError, TypeError):
        version = 0
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this jaxsurr reads up to {FORMAT_VERSION}. "
            "Upgrade jaxsurr."
        )
    if version < 1 or not GENERATION.fullmatch(str(manifest.get("generation"))):
        raise InputError(f"{path} is not a jaxsurr model: it has no readable {MANIFEST}.")
    return manifest
