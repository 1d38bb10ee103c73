"""Check each job that uses a GPU against the CPU's result, and time it beside its peers.

Times run from NumPy's arrays to NumPy's arrays, so they include every transfer. Without a GPU, the
CPU runs the GPU's programs: that checks them, and its times say nothing of a GPU.
"""

import argparse
import os
import platform
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

# JAX would otherwise take most of a GPU's memory and leave none for PyTorch.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import numpy as np

import jaxsurr as js
from benchmarks import gpu_peers, training
from benchmarks.report import VERDICTS, heading, verdict
from jaxsurr import _placement
from jaxsurr.field.unsteady._pod import fit_pod

TARGET = 2
INPUTS, NOISE, SMALL_ROWS, MODES = 6, 0.05, 60, 20
AS_ACCURATE = 1.1  # a peer counts if its error is within this factor of ours
CHECK = "difference from the CPU"
PEERS = {"torch": "PyTorch", "gpytorch": "GPyTorch"}


class Sizes(NamedTuple):
    image: tuple[int, int]
    batches: tuple[int, int, int]  # timed as steps, and an epoch's for training and validation
    dtypes: tuple[str, ...]
    rows: int
    points: int
    snapshots: tuple[int, int]
    rounds: int


FULL = Sizes((352, 256), (17, 49, 12), ("float32", "bfloat16"), 4000, 10**6, (1980, 90_112), 3)
QUICK = Sizes((32, 32), (2, 2, 1), ("float32",), 150, 2000, (100, 2000), 1)


@contextmanager
def without_gpu() -> Iterator[None]:
    with patch.object(_placement, "accelerator", lambda: None), _placement.on_cpu():
        yield


@contextmanager
def with_gpu(sizes: Sizes) -> Iterator[None]:
    """The GPU's programs, even for the quick sizes, or if the CPU has to run them."""
    least = 0 if sizes is QUICK else _placement.LEAST_OPERATIONS
    with patch.multiple(_placement, accelerator=lambda: jax.devices()[0], LEAST_OPERATIONS=least):
        yield


def timed(name: str, call: Callable[[], Any], rounds: int) -> tuple[float, Any]:
    """The median time after the first call, and the result."""
    times = []
    for _ in range(1 + rounds):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    seconds = statistics.median(times[1:])
    print(f"{name}: {seconds:.4g} s, and {times[0]:.4g} s at first", flush=True)
    return seconds, result


def difference(found: Any, expected: Any) -> float:
    return float(np.linalg.norm(np.subtract(found, expected)) / np.linalg.norm(expected))


def check(what: str, found: Any, expected: Any, tolerance: float) -> None:
    share = difference(found, expected) / tolerance
    verdict(f"{what}, {CHECK} over {tolerance:g}", share, most=1)


def times_faster(what: str, ours: float, theirs: list[float], least: float = TARGET) -> None:
    is_gpu = jax.default_backend() == "gpu"
    ratio = min(theirs) / ours if theirs and is_gpu else np.nan
    verdict(f"{what}, times faster on a GPU", ratio, least=least)


def vae(sizes: Sizes) -> None:
    batch, (steps, trained, held) = training.BATCH, sizes.batches
    heading(f"The convolutional VAE, on batches of {batch} × {sizes.image[0]} × {sizes.image[1]}")
    images = training.noise((trained + held) * batch, *sizes.image)
    # Noise has the same loss under any weights. A pattern's falls only if the gradient is right.
    pattern = np.float32(0.1 * images[: 2 * batch] + np.sin(np.arange(sizes.image[1]) / 9)[:, None])

    def fall_of_the_loss() -> float:
        run = training.our_steps(pattern, "float32")
        return run() - [run() for _ in range(3)][-1]

    with without_gpu():
        expected = fall_of_the_loss()
    check("the loss's fall in eight steps", fall_of_the_loss(), expected, 0.05)
    for dtype in sizes.dtypes:
        print("A step")
        ours, *theirs = training.milliseconds(images[: steps * batch], dtype, 0, sizes.rounds)
        times_faster(f"a step in {dtype}", ours, theirs)
        print(f"An epoch of {len(images)} snapshots")
        ours, *theirs = training.milliseconds(images, dtype, held * batch, sizes.rounds)
        times_faster(f"an epoch in {dtype}", ours, theirs)


def _truth(x: np.ndarray) -> np.ndarray:
    return np.sin(4 * x[:, 0] * x[:, 1]) + np.exp(x[:, 2] - x[:, 3]) + x[:, 4] * np.cos(5 * x[:, 5])


def _table(rows: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(0)
    x = random.random((rows, INPUTS))
    return x, _truth(x) + NOISE * random.standard_normal(rows)


def _fit(x: np.ndarray, y: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    table = {f"x{j}": column for j, column in enumerate(x.T)} | {"y": y}
    return js.fit(table, response="y", inputs="all", model="matern52").predict


def kriging(sizes: Sizes) -> None:
    heading(f"Exact Kriging of {sizes.rows:,} rows, and its mean at {sizes.points:,} points")
    x, y = _table(sizes.rows)
    points = np.random.default_rng(1).random((sizes.points, INPUTS))

    def measured(name: str, fit: Callable[..., Any]) -> tuple[float, float, float, np.ndarray]:
        fitting, predict = timed(f"{name}, fit", partial(fit, x, y), 1)
        predicting, means = timed(f"{name}, predict", partial(predict, points), sizes.rounds)
        error = difference(means, _truth(points))
        print(f"{name}, relative error: {error:.3g}")
        return fitting, predicting, error, means

    with without_gpu():
        expected = measured("jaxsurr on the CPU", _fit)[-1]
    with with_gpu(sizes):
        fitting, predicting, error, means = measured("jaxsurr", _fit)
    check("the means", means, expected, 1e-4)
    fits = gpu_peers.KRIGING if find_spec("gpytorch") else {}
    peers = [measured(name, fit) for name, fit in fits.items()]
    # If none is as accurate, they all count, which can only lower our ratio.
    peers = [peer for peer in peers if peer[2] <= AS_ACCURATE * error] or peers
    times_faster("the fit", fitting, [peer[0] for peer in peers])
    times_faster("predict", predicting, [peer[1] for peer in peers])


def pod(sizes: Sizes) -> None:
    rows, cells = sizes.snapshots
    heading(f"{MODES} POD modes of {rows:,} snapshots of {cells:,} cells, in float32")
    random = np.random.default_rng(0)
    coefficients = np.float32(random.standard_normal((rows, 3 * MODES)) / range(1, 1 + 3 * MODES))
    snapshots = coefficients @ random.standard_normal((3 * MODES, cells), np.float32)
    mean = snapshots.mean(axis=0)

    def ours() -> tuple[np.ndarray, np.ndarray]:
        found = fit_pod([snapshots], [mean], np.ones(cells), MODES, MODES, 1.0)
        return found.coefficients, found.pod.modes

    def measured(name: str, call: Callable[[], Any]) -> tuple[float, np.ndarray]:
        """With some rebuilt snapshots, which do not depend on the modes' signs."""
        seconds, (z, modes) = timed(name, call, sizes.rounds)
        return seconds, z[:MODES] @ modes

    with without_gpu():
        expected = measured("jaxsurr on the CPU", ours)[1]
    with with_gpu(sizes):
        seconds, rebuilt = measured("jaxsurr", ours)
    check("the rebuilt snapshots", rebuilt, expected, 1e-4)
    theirs = []
    for name, peer in gpu_peers.POD.items() if find_spec("torch") else ():
        taken, rebuilt = measured(name, partial(peer, snapshots, mean, MODES))
        print(f"{name}, relative difference: {difference(rebuilt, expected):.2g}")
        theirs.append(taken)
    times_faster("POD", seconds, theirs)


def small(sizes: Sizes) -> None:
    heading(f"A fit of {SMALL_ROWS} rows, which a GPU must not slow")
    x, y = _table(SMALL_ROWS)
    with without_gpu():
        alone, expected = timed("without the GPU", lambda: _fit(x, y)(x), 3 * sizes.rounds)
    beside, means = timed("with it", lambda: _fit(x, y)(x), 3 * sizes.rounds)
    check("the means", means, expected, 1e-12)
    times_faster("the fit", beside, [alone], least=0.9)


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    return names[0] if names else platform.processor()


def main() -> None:
    jobs = {job.__name__: job for job in (vae, kriging, pod, small)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(jobs)}; by default all")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to find errors")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(jobs):
        parser.error(f"there is no job {unknown.pop()!r}")

    kinds = ", ".join(device.device_kind for device in jax.local_devices())
    print(f"JAX {jax.__version__} on {kinds}; Python {platform.python_version()}")
    print(f"Host: {processor()}, {os.cpu_count()} cores")
    for package, name in PEERS.items():
        is_there = find_spec(package)
        print(f"{name} {version(package)}" if is_there else f"Skipped, as not installed: {name}")
    if find_spec("torch") and (gpu_peers.device() == "cuda") != (jax.default_backend() == "gpu"):
        parser.error("only one of JAX and PyTorch sees a GPU, so their times cannot be compared")
    for name in options.jobs or jobs:
        jobs[name](QUICK if options.quick else FULL)
    if any(CHECK in each["what"] and each["outcome"] != "met" for each in VERDICTS):
        sys.exit("A result differs from the CPU's.")


if __name__ == "__main__":
    main()
