"""Building C into a library, for this machine or for another platform."""

import ctypes
import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxsurr._errors import InputError, ToolMissing
from jaxsurr._extras import needed
from jaxsurr._types import Floats

ZIG = [sys.executable, "-m", "ziglang", "cc"]
# That of RHEL 7, of 2014. A library loads with any later glibc too.
OLD_GLIBC = "2.17"


class Platform(NamedTuple):
    name: str  # the folder of its binaries in FMI 3.0
    fmi2_name: str | None  # FMI 2.0 names no platform with an ARM processor
    zig_target: str | None
    suffix: str


PLATFORMS = [
    Platform("x86_64-windows", "win64", "x86_64-windows-gnu", ".dll"),
    Platform("x86-windows", "win32", "x86-windows-gnu", ".dll"),
    Platform("x86_64-linux", "linux64", f"x86_64-linux-gnu.{OLD_GLIBC}", ".so"),
    Platform("x86-linux", "linux32", f"x86-linux-gnu.{OLD_GLIBC}", ".so"),
    Platform("aarch64-linux", None, f"aarch64-linux-gnu.{OLD_GLIBC}", ".so"),
    Platform("x86_64-darwin", "darwin64", "x86_64-macos", ".dylib"),
    Platform("aarch64-darwin", None, "aarch64-macos", ".dylib"),
]


def _host() -> Platform:
    """An importer on an ARM machine looks for FMI 2.0 binaries where it would on Intel's."""
    machine = platform.machine().lower()
    machine = {"amd64": "x86_64", "arm64": "aarch64"}.get(machine, machine)
    name = f"{machine}-{platform.system().lower()}"
    fmi2_name = {"win32": "win"}.get(sys.platform, sys.platform) + "64"  # JAX has no 32-bit build
    suffix = {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")
    target = next((each.zig_target for each in PLATFORMS if each.name == name), None)
    return Platform(name, fmi2_name, target, suffix)


HOST = _host()


def has_zig() -> bool:
    return find_spec("ziglang") is not None


def own_compiler() -> list[str]:
    """For code that runs only here: the compiler in CC, or else cc, or else Zig's."""
    named = shlex.split(os.environ.get("CC", ""), posix=os.name == "posix")
    compiler = named or ["cc"]
    if shutil.which(compiler[0]):
        return compiler
    if not named and has_zig():
        return ZIG
    raise ToolMissing(
        f"The C compiler {compiler[0]!r} was not found. Name one in the environment variable CC; "
        "or leave CC unset and, in jaxsurr's folder, run: pip install '.[zig]'"
    )


def compiler_for(target: Platform) -> list[str]:
    """For a binary that is handed on. Zig's asks the least of the machine that loads it."""
    if target == HOST and (os.environ.get("CC") or not (HOST.zig_target and has_zig())):
        return own_compiler()
    needed("ziglang", "zig")
    return [*ZIG, f"--target={target.zig_target}", "-s"]


def built(
    sources: Mapping[str, str],
    folder: Path,
    compiler: Sequence[str] = (),
    target: Platform = HOST,
) -> Path:
    """A shared library, by `own_compiler` unless another is given, with any flags in CFLAGS."""
    folder.mkdir(exist_ok=True)
    for name, text in sources.items():
        (folder / name).write_text(text, "utf-8")
    library = folder / f"library{target.suffix}"
    flags = ["-std=c99", "-O2", "-shared", "-fPIC", *shlex.split(os.environ.get("CFLAGS", ""))]
    files = [f"./{name}" for name in sources if name.endswith(".c")]
    command = [*(compiler or own_compiler()), *flags, *files, "-o", library.name, "-lm"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise InputError(f"{shlex.join(command)} failed: {done.stderr.strip()[-600:]}")
    return library


def predictions(library: Path, prefix: str, x: Floats, responses: int | None) -> Floats:
    """(points, responses), in x's type. None stands for one response that is returned by value."""
    predict = ctypes.CDLL(str(library))[f"{prefix}_predict"]
    predict.restype = None if responses else np.ctypeslib.as_ctypes_type(x.dtype)
    y = np.empty((len(x), responses or 1), x.dtype)
    for point, row in zip(np.ascontiguousarray(x), y, strict=True):
        if responses:
            predict(point.ctypes, row.ctypes)
        else:
            row[0] = predict(point.ctypes)
    return y
