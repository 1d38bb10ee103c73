"""Forecasts beside PyDMD, and fields from a few sensors beside the linear methods."""

import os
import time
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import qr

import jaxsurr as js
from benchmarks import unsteady_flows as flows
from benchmarks.functions import Floats
from benchmarks.report import heading, verdict

KNOWN = 530
RANKS = (4, 8, 12, 16, 20, 24, 28, 32)
STARTS = ("its own start", "from exact DMD", "from exact DMD, undamped")
NOISE = 0.05
RIDGES = np.logspace(-4, 3, 15)
SEEDS = 3


def _timed(call: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(*arguments, **options), time.perf_counter() - start


def error(found: Floats, true: Floats, mean: Floats) -> float:
    """Relative L2, of the fluctuation."""
    return float(np.linalg.norm(found - true) / np.linalg.norm(true - mean))


def _wake() -> tuple[Floats, Floats] | None:
    """Its first 530 snapshots and its last 130, as (time, cells)."""
    if "JAXSURR_DATA" not in os.environ:
        print("Skipped: JAXSURR_DATA is not set.")
        return None
    path = Path(os.environ["JAXSURR_DATA"], "openfoam-yaw-wake", "yaw_5.nc")
    cells = js.read_field(path)["cp"].values.reshape(660, -1)
    return cells[:KNOWN], cells[KNOWN:]


def bopdmd(known: Floats, steps: int, rank: int, start: str) -> Floats:
    """With one more mode for the mean. Its own start finds the higher harmonics poorly."""
    from pydmd import BOPDMD, DMD

    times = np.arange(float(len(known) + steps))
    rates = None
    if start != "its own start":
        rates = np.log(DMD(svd_rank=rank + 1).fit(known.T).eigs.astype(complex))
    constraints = {"imag"} if "undamped" in start else None
    model = BOPDMD(svd_rank=rank + 1, init_alpha=rates, eig_constraints=constraints)
    model.fit(known.T, times[: len(known)])
    return np.asarray(model.forecast(times[len(known) :]).real.T)


def linear(known: Floats, true: Floats, count: int, noise: Floats) -> tuple[Floats, Floats]:
    """From sensors by pivoted QR: as many POD modes, and a ridge regression on the readings.

    The ridge is the one that is best on the test snapshots, which flatters it.
    """
    mean = known.mean(axis=0)
    modes = np.linalg.svd(known - mean, full_matrices=False)[2][:count]
    taps = qr(modes, pivoting=True, mode="r")[1][:count]
    readings = (true - mean)[:, taps] + noise
    by_modes = mean + np.linalg.solve(modes[:, taps].T, readings.T).T @ modes
    return by_modes, _ridge(known, true, taps, noise)


def _ridge(known: Floats, true: Floats, taps: Any, noise: Floats) -> Floats:
    mean = known.mean(axis=0)
    signals = (known - mean)[:, taps]
    gram, cross = signals.T @ signals, signals.T @ (known - mean)
    scale = np.diag(gram).mean() * np.eye(len(taps))
    readings = (true - mean)[:, taps] + noise
    fields = (mean + readings @ np.linalg.solve(gram + r * scale, cross) for r in RIDGES)
    return min(fields, key=lambda field: np.linalg.norm(field - true))


def wake_forecast() -> None:
    heading("The OpenFOAM wake at 5 degrees: the last 130 snapshots from the first 530")
    if not (wake := _wake()):
        return
    known, true = wake
    mean = known.mean(axis=0)
    model, fitting = _timed(js.fit_field, [known], {"yaw": [5]})
    found, seconds = _timed(model.forecast, known, len(true), {"yaw": 5})
    ours = error(found, true, mean)
    print(f"jaxsurr: {ours:.3%}, in {fitting:.2f} s to fit and {seconds:.2f} s to forecast")
    verdict("Error, % of the fluctuation", 100 * ours, most=10)
    for count in (40, 1):
        found = model.forecast(known[-count:], len(true), {"yaw": 5})
        print(f"From a history of {count}: {error(found, true, mean):.3%}")
    if not find_spec("pydmd"):
        print("Skipping PyDMD: it is not installed.")
        return
    peers = []
    for start, rank in product(STARTS, RANKS):
        found, taken = _timed(bopdmd, known, len(true), rank, start)
        peers.append((np.nan_to_num(error(found, true, mean), nan=np.inf), taken))
        print(f"BOPDMD of rank {rank + 1}, {start}: {peers[-1][0]:.3%}, in {taken:.2f} s")
    verdict("Error over BOPDMD's best", ours / min(peers)[0], most=1)
    verdict("Its time over ours, with the fit", min(peers)[1] / (fitting + seconds))


def wake_sensors() -> None:
    heading("The same wake from sensors with 5% noise")
    if not (wake := _wake()):
        return
    known, true = wake
    mean = known.mean(axis=0)
    model = js.fit_field([known], {"yaw": [5]})
    for count in (3, 6):
        size = NOISE * np.std(known - mean)
        noise = size * np.random.default_rng(0).standard_normal((len(true), count))
        taps, placing = _timed(model.sensors, count)
        readings = true[:, taps] + noise
        found, seconds = _timed(model.reconstruct, readings, taps, {"yaw": 5})
        alone = error(model.reconstruct(readings, taps, {"yaw": 5}, history=False), true, mean)
        theirs, taken = _timed(linear, known, true, count, noise)
        ours, by_modes, by_ridge = (error(each, true, mean) for each in (found, *theirs))
        print(
            f"{count} sensors: {ours:.3f} in {placing + seconds:.2f} s, or {alone:.3f} row by row; "
            f"POD modes {by_modes:.3f} and ridge regression {by_ridge:.3f} in {taken:.2f} s"
        )
        limit = 0.5 if count == 3 else np.inf
        verdict("Over the best linear method", ours / min(by_modes, by_ridge), most=limit)


def broadband_sensors() -> None:
    heading("Broadband flows from sensors with 5% noise: error over that of ridge regression")
    print("flow, sensors: as called; row by row; row by row against the ridge on our own taps")
    ratios = []
    for flow in (flows.broadband, flows.flat_spectrum, flows.convected, flows.bistable):
        for count in (3, 6, 20):
            trials = [_against_ridge(flow, count, seed) for seed in range(SEEDS)]
            ratios += trials
            print(f"{flow.__name__}, {count}: {np.mean(trials, axis=0).round(3)}")
    as_called, _, on_our_taps = np.transpose(ratios)
    verdict("As called, geometric mean", float(np.exp(np.log(as_called).mean())), most=1)
    verdict("As called, the worst single trial", as_called.max(), most=1)
    verdict("Row by row on the same taps, the worst single trial", on_our_taps.max())


def _against_ridge(flow: Callable[..., Floats], count: int, seed: int) -> list[float]:
    random = np.random.default_rng(seed)
    known, true = np.split(flow(1.0, KNOWN + 400, random), [KNOWN])
    mean = known.mean(axis=0)
    noise = NOISE * np.std(known - mean) * random.standard_normal((len(true), count))
    model = js.fit_field([known], {"c": [1]}, discard=0)
    taps = model.sensors(count)
    ours, alone = (
        error(model.reconstruct(true[:, taps] + noise, taps, history=history), true, mean)
        for history in (True, False)
    )
    ridge = error(linear(known, true, count, noise)[1], true, mean)
    return [
        ours / ridge,
        alone / ridge,
        alone / error(_ridge(known, true, taps, noise), true, mean),
    ]


def forecasts() -> None:
    with warnings.catch_warnings(action="ignore"):
        wake_forecast()
        wake_sensors()
        broadband_sensors()


if __name__ == "__main__":
    forecasts()
