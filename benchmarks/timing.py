"""Timing one job beside its peers, in a process of its own."""

import importlib
import math
import multiprocessing
import os
import pkgutil
import re
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jaxsurr

Call = Callable[[], Any]
STEADY_SECONDS, LONG_SECONDS = 1.0, 15.0


@dataclass(frozen=True)
class Job:
    """`peers` prepare a call each, untimed. `error` judges the result of any of the calls.

    A baseline does less than the job does, or is its arithmetic floor, so it sets no target.
    """

    ours: Call
    peers: dict[str, Callable[[], Call]] = field(default_factory=dict)
    error: Callable[[Any], float] | None = None
    is_baseline: bool = False


@dataclass(frozen=True)
class Feature:
    name: str
    job: Callable[[Any], Job]
    sizes: Sequence[Any]  # small, the papers', and ten times that


def peak_gib() -> float:
    """This process's own: the figure that getrusage gives starts from its parent's."""
    if sys.platform != "linux":
        return math.nan
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**20


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def timed(call: Call) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def first_and_steady(call: Call, quick: bool) -> tuple[float, float, Any]:
    first, result = timed(call)
    times = []
    while not quick and first < LONG_SECONDS and (len(times) < 2 or sum(times) < STEADY_SECONDS):
        times.append(timed(call)[0])
    return first, statistics.median(times or [first]), result


def measured(feature: Feature, size: Any, quick: bool) -> dict[str, Any]:
    """Imports are not timed, ours or the peers', except in the rows that start a process."""
    warnings.simplefilter("ignore")  # the peers' optimisers warn at length
    os.environ["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    for module in pkgutil.walk_packages(jaxsurr.__path__, "jaxsurr."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        # A command's first call finds no compiled programs, and its modules have bytecode.
        os.environ["XDG_CACHE_HOME"] = folder
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        job = feature.job(size)
        first, steady, result = first_and_steady(job.ours, quick)
        row = {"feature": feature.name, "size": str(size), "first, s": first, "s": steady}
        row |= {"peak GiB": peak_gib(), "error": job.error(result) if job.error else math.nan}
        peers = []
        for name, prepare in job.peers.items():
            try:
                _, took, result = first_and_steady(prepare(), quick)
            except ModuleNotFoundError as error:
                print(f"Skipping {name}: {error.name} is not installed.", file=sys.stderr)
                continue
            peers.append((took, name, job.error(result) if job.error else math.nan))
    if peers:
        took, name, error = min(peers)
        name += " (baseline)" * job.is_baseline
        row |= {"fastest peer": name, "its s": took, "its error": error, "ratio": took / steady}
    return row | {"peers": {name: took for took, name, _ in peers}}
