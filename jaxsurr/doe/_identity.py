"""What makes a run, and a simulator, the same as an earlier one."""

import dis
import hashlib
import inspect
import os
import shlex
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.util import hash_array, hash_pandas_object

from jaxsurr.doe._command import Command

SCRIPTS = {".py", ".sh", ".m", ".jl", ".r", ".pl", ".bat", ".ps1", ".jar"}


def run_hashes(plan: pd.DataFrame) -> NDArray[np.uint64]:
    """Of each run's names and values, whatever the order of rows and columns. Replicates differ."""
    names = sorted(plan.columns, key=str)
    values = plan[names].astype(
        {name: float if plan[name].dtype.kind in "fiub" else str for name in names}
    )
    hashes = hash_pandas_object(values, index=False)
    repeats = hashes.groupby(hashes).cumcount().to_numpy(np.uint64) if not hashes.is_unique else 0
    salt = np.uint64(int(_digest(list(map(str, names))), 16))
    return np.asarray(hash_array((hashes.to_numpy() ^ salt) + repeats))


def seeds(hashes: Any, seed: int) -> NDArray[np.uint32]:
    """Two words for each run: the data of its JAX key."""
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return np.asarray(hash_array(hashes ^ salt).view(np.uint32).reshape(-1, 2))


def randomness(simulator: Any) -> str | None:
    """ "key" or "seed", if the simulator has a parameter of that name."""
    if isinstance(simulator, Command):
        return "seed" if simulator.is_seeded else None
    try:
        _, *others = inspect.signature(simulator).parameters.values()
    except ValueError:  # a compiled function that does not say
        return None
    bound = simulator.keywords if isinstance(simulator, partial) else {}
    return next((p.name for p in others if p.name in {"key", "seed"} - set(bound)), None)


def describe(simulator: Any) -> str:
    """A command's words or a function's name, with a digest of its code and plain settings."""
    if isinstance(simulator, Command):
        # Any other file that it names may be one that it writes.
        program, *others = map(Path, simulator.words)
        files = [program, *(each for each in others if each.suffix.lower() in SCRIPTS)]
        code = [zlib.crc32(file.read_bytes()) for file in files if os.path.isfile(file)]
        return f"{shlex.join(simulator.words)} ({_digest(code)[:8]})"
    function = simulator.func if isinstance(simulator, partial) else simulator
    name = getattr(function, "__name__", type(function).__name__)
    return f"{name} ({_digest(_contents(simulator, set()))[:8]})"


def _contents(value: Any, seen: set[int], module: str | None = None) -> Any:
    """As much as would be the same in another process. Other modules' code is not followed."""
    if isinstance(value, str | bytes | int | float | complex | None):
        return value
    if id(value) in seen:
        return None
    inner: Callable[[Any], Any] = partial(_contents, seen=seen | {id(value)}, module=module)
    if isinstance(value, tuple):
        return list(map(inner, value))
    if isinstance(value, partial):
        return inner((value.func, value.args, tuple(value.keywords.items())))
    if inspect.iscode(value):
        return inner((value.co_code, value.co_names, value.co_consts))
    if getattr(getattr(value, "__dataclass_params__", None), "frozen", False):
        return inner(tuple(getattr(value, name, None) for name in value.__dataclass_fields__))
    if not callable(value):
        return None  # lists, dicts and other objects may be state, such as a log of calls
    function = inspect.unwrap(getattr(value, "__func__", value))
    if not inspect.isfunction(function) or module not in (None, function.__module__):
        return None
    used = inspect.getclosurevars(function)
    state = {i.argval for i in dis.get_instructions(function) if i.opname.startswith("STORE_")}
    known = sorted({**used.nonlocals, **used.globals}.items(), key=lambda item: item[0])
    settings = tuple(setting for name, setting in known if name not in state)
    parts = (function.__code__, function.__defaults__, settings)
    return _contents(parts, seen | {id(value)}, function.__module__)


def _digest(value: Any) -> str:
    return hashlib.blake2b(repr(value).encode(), digest_size=8).hexdigest()
