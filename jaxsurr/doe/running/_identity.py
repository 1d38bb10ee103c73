"""Hashes that identify runs, names that identify simulators, and each run's seed."""

import hashlib
import inspect
import shlex
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.util import hash_array, hash_pandas_object

from jaxsurr.doe.running._command import Command


def run_hashes(plan: pd.DataFrame) -> NDArray[np.uint64]:
    """A hash of each run's names and values, whatever the order of rows and columns.

    Replicates of a run get different hashes.
    """
    names = sorted(plan.columns, key=str)
    values = plan[names].astype(
        {name: float if plan[name].dtype.kind in "fiub" else str for name in names}
    )
    hashes = hash_pandas_object(values, index=False)
    repeats = hashes.groupby(hashes).cumcount().to_numpy(np.uint64) if not hashes.is_unique else 0
    digest = hashlib.blake2b(repr(list(map(str, names))).encode(), digest_size=8)
    salt = np.uint64(int(digest.hexdigest(), 16))
    return np.asarray(hash_array((hashes.to_numpy() ^ salt) + repeats))


def seeds(hashes: Any, seed: int) -> NDArray[np.uint32]:
    """Two 32-bit words for each run, which are the data of its JAX key."""
    salt = np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return np.asarray(hash_array(hashes ^ salt).view(np.uint32).reshape(-1, 2))


def randomness(simulator: Any) -> str | None:
    """Which of the parameters `key` and `seed` the simulator takes, if either."""
    if isinstance(simulator, Command):
        return "seed" if simulator.is_seeded else None
    try:
        _, *others = inspect.signature(simulator).parameters.values()
    except ValueError:  # a compiled function that does not say
        return None
    bound = simulator.keywords if isinstance(simulator, partial) else {}
    return next((p.name for p in others if p.name in {"key", "seed"} - set(bound)), None)


def name_of(simulator: Any) -> str:
    """A command's words or a function's name. The same name does not prove the same results."""
    if isinstance(simulator, Command):
        return shlex.join(simulator.words)
    function = simulator.func if isinstance(simulator, partial) else simulator
    return str(getattr(function, "__name__", type(function).__name__))
