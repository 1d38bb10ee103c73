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
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jaxsurr._errors import InputError
from jaxsurr.store._arrays import Arrays, read_arrays, write_arrays

MANIFEST = "jaxsurr.json"
FORMAT_VERSION = 2
GENERATION = re.compile(r"arrays-[0-9a-f]{12}")


def check_destination(path: Path) -> str | None:
    """Refuse to replace anything but a model. Returns the generation that is there, if any."""
    if not os.path.lexists(path) or (path.is_dir() and not any(path.iterdir())):
        return None
    try:
        return str(_manifest(path)["generation"])
    except InputError as error:
        raise InputError(f"Not replacing {path}: {error} Choose another name.") from None


def write(path: Path, metadata: dict[str, Any], parts: dict[str, Arrays]) -> None:
    try:
        _write(path, metadata, parts)
    except InputError:
        raise
    except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError
        raise InputError(f"Cannot write {path}: {error}") from error


def _write(path: Path, metadata: dict[str, Any], parts: dict[str, Arrays]) -> None:
    previous, path = check_destination(path), path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    generation = f"arrays-{uuid.uuid4().hex[:12]}"
    with tempfile.TemporaryDirectory(
        prefix=".saving-", dir=path if previous else path.parent
    ) as scratch:
        staged = Path(scratch, "model")
        manifest = {
            "format": "jaxsurr",
            "format_version": FORMAT_VERSION,
            "generation": generation,
            "metadata": metadata,
            "parts": {
                name: write_arrays(staged / generation / name, part) for name, part in parts.items()
            },
        }
        with (staged / MANIFEST).open("w", encoding="utf-8") as file:
            json.dump(manifest, file, indent=1, allow_nan=False)
            file.flush()
            os.fsync(file.fileno())
        if previous is None:
            staged.rename(path)
        else:
            (staged / generation).rename(path / generation)
            (staged / MANIFEST).replace(path / MANIFEST)
            shutil.rmtree(path / previous, ignore_errors=True)


class Checkpoint:
    """A saved model, open for reading."""

    def __init__(self, path: Path) -> None:
        self._path, self._manifest = path, _manifest(path)
        self._arrays = path / self._manifest["generation"]

    @property
    def metadata(self) -> dict[str, Any]:
        return dict(self._manifest["metadata"])

    def read(self, part: str) -> Arrays:
        return read_arrays(self._arrays / part, self._manifest["parts"][part])

    def read_later(self, part: str) -> Callable[[], Arrays]:
        """Hold on to a part's files, so that it can be read even if the model is replaced first."""
        folder = self._arrays / part
        held = {
            file.relative_to(folder): _held(file) for file in folder.rglob("*") if file.is_file()
        }
        if not held:
            raise FileNotFoundError(f"its {part} are missing")

        def read() -> Arrays:
            with tempfile.TemporaryDirectory() as copy:
                for name, content in held.items():
                    Path(copy, name).parent.mkdir(parents=True, exist_ok=True)
                    Path(copy, name).write_bytes(content)
                with self.reporting_damage():
                    return read_arrays(Path(copy), self._manifest["parts"][part])

        return read

    @contextmanager
    def reporting_damage(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # a manifest can be wrong in any way
            cause = str(error).partition("\n")[0][:200]
            raise InputError(f"{self._path} is damaged or incomplete ({cause}).") from error


def _held(file: Path) -> bytes | mmap.mmap:
    """A mapping costs nothing until it is read and outlives the file, but takes a descriptor."""
    if file.stat().st_size < 2**24:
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
