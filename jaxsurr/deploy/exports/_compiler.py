"""Building C into a library, and running it."""

import ctypes
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from jaxsurr._errors import InputError, ToolMissing
from jaxsurr._types import Floats

LIBRARY_SUFFIX = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")


def built(sources: Mapping[str, str], folder: Path, *defines: str) -> Path:
    """A shared library, by the compiler in CC, with any further flags in CFLAGS."""
    compiler = shlex.split(os.environ.get("CC", ""), posix=os.name == "posix") or ["cc"]
    if not shutil.which(compiler[0]):
        raise ToolMissing(
            f"The C compiler {compiler[0]!r} was not found. Install GCC or Clang, or name one in "
            "the environment variable CC."
        )
    for name, text in sources.items():
        (folder / name).write_text(text, "utf-8")
    library = folder / f"library{LIBRARY_SUFFIX}"
    flags = ["-std=c99", "-O2", "-shared", "-fPIC", *shlex.split(os.environ.get("CFLAGS", ""))]
    flags += [f"-D{name}" for name in defines]
    files = [f"./{name}" for name in sources if name.endswith(".c")]
    command = [*compiler, *flags, *files, "-o", library.name, "-lm"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise InputError(f"{shlex.join(command)} failed: {done.stderr.strip()[-600:]}")
    return library


def predictions(library: Path, prefix: str, x: Floats, responses: int | None) -> Floats:
    """(points, responses). None stands for the one response that is returned by value."""
    predict = ctypes.CDLL(str(library))[f"{prefix}_predict"]
    predict.restype = None if responses else ctypes.c_double
    y = np.empty((len(x), responses or 1))
    for point, row in zip(np.ascontiguousarray(x), y, strict=True):
        if responses:
            predict(point.ctypes, row.ctypes)
        else:
            row[0] = predict(point.ctypes)
    return y
