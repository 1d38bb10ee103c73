"""Pairs of an old system and a new one: real engines, altered hardware, and two fidelities."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import permutations
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd

import jaxsurr as js
from benchmarks import functions
from benchmarks.functions import Floats
from jaxsurr import plants
from jaxsurr.plants.engine import _build, _reactor

OLD_ROWS, NEW_ROWS = 150, 700
DIESELS = ("mercedes_1p7l", "vw_1p9l_tdi", "mercedes_om611_2p2l")
EMISSIONS = ("fuel_g_s", "nox_g_s", "pm_g_s", "co_g_s", "hc_g_s")
CHARGE = {
    "speed_rpm": (1000, 3000),
    "brake_torque_Nm": (20, 200),
    "p_ivc_bar": (1.3, 2.2),
    "t_ivc_K": (330, 380),
    "egr": (0, 0.35),
}

type Function = Callable[[Floats], Floats]


class Pair(NamedTuple):
    """Rows of each system. Some of the new one's are fitted, and the rest judge."""

    name: str
    old_x: Floats
    old_y: Floats
    x: Floats
    y: Floats
    is_exact: bool = False  # free of noise


def diesel_maps() -> Iterator[Pair]:
    """Each of three measured engines as the prior of each other one."""
    if "JAXSURR_DATA" not in os.environ:
        return
    folder = Path(os.environ["JAXSURR_DATA"], "advisor-diesel-maps")
    maps = {name: pd.read_csv(folder / f"{name}.csv").query("attainable == 1") for name in DIESELS}
    inputs = ["speed_rpm", "torque_Nm"]
    for response in EMISSIONS:
        for old, new in permutations(DIESELS, 2):
            known = maps[old].sample(OLD_ROWS, random_state=0)
            arrays = (t[c].to_numpy(float) for t in (known, maps[new]) for c in (inputs, response))
            yield Pair(f"{response}, {old} to {new}", *arrays)


def _reactor_runs(rows: int, seed: int, reactor: plants.Reactor, **hardware: float) -> pd.DataFrame:
    with ExitStack() as altered:
        for name, value in hardware.items():
            module = _build if hasattr(_build, name) else _reactor
            altered.enter_context(mock.patch.object(module, name, value))
        trapped = float(_build.volume(np.array(_build.INTAKE_CLOSES)))
        altered.enter_context(mock.patch.object(_build, "TRAPPED_VOLUME", trapped))
        plan = js.design(CHARGE, rows, method="sobol", seed=seed)
        return js.evaluate(reactor, plan, vectorize=True, seed=seed)


def reference_engine() -> Iterator[Pair]:
    """The reactor with other pistons, nozzles or cams; and a coarse simulation of it."""
    fine = plants.Reactor()
    stock = _reactor_runs(OLD_ROWS, 0, fine)
    coarse = _reactor_runs(OLD_ROWS, 0, plants.Reactor(particles=24, step=0.8))
    changes = {
        "compression 17.5": (stock, {"COMPRESSION_RATIO": 17.5}),
        "leaner spray": (stock, {"RICHNESS": 0.85 * _reactor.RICHNESS}),
        "late intake closing": (stock, {"INTAKE_CLOSES": -115.0}),
        "coarse to fine": (coarse, {}),
    }
    for name, (old, hardware) in changes.items():
        new = _reactor_runs(NEW_ROWS, 1, fine, **hardware)
        for response in ("nox_ppm", "peak_bar"):
            arrays = (t[c].to_numpy(float) for t in (old, new) for c in (list(CHARGE), response))
            yield Pair(f"{response}, {name}", *arrays)


def forrester(unit: Floats) -> Floats:
    return (6 * unit[:, 0] - 2) ** 2 * np.sin(12 * unit[:, 0] - 4)


def currin(unit: Floats) -> Floats:
    a, b = unit.T
    rational = np.polyval([2300, 1900, 2092, 60], a) / np.polyval([100, 500, 4, 20], a)
    return -np.expm1(-0.5 / np.maximum(b, 1e-9)) * rational


def coarse_currin(unit: Floats) -> Floats:
    corners = [(a, b) for a in (-0.05, 0.05) for b in (-0.05, 0.05)]
    return np.mean([currin(unit + corner) for corner in corners], axis=0)


def park(unit: Floats) -> Floats:
    a, b, c, d = unit.T
    return (np.sqrt(a**2 + (b + c**2) * d) - a) / 2 + (a + 3 * d) * np.exp(1 + np.sin(c))


def coarse_park(unit: Floats) -> Floats:
    a, b, c, _ = unit.T
    return (1 + np.sin(a) / 10) * park(unit) - 2 * a + b**2 + c**2 + 0.5


def borehole(unit: Floats, factor: float = 2 * np.pi, offset: float = 1.0) -> Floats:
    low = np.array([0.05, 100, 63070, 990, 63.1, 700, 1120, 9855])
    high = np.array([0.15, 50000, 115600, 1110, 116, 820, 1680, 12045])
    well, reach, upper, head, lower, foot, length, conductivity = (low + unit * (high - low)).T
    log = np.log(reach / well)
    resistance = offset + 2 * length * upper / (log * well**2 * conductivity) + upper / lower
    return factor * upper * (head - foot) / (log * resistance)


def hartmann(unit: Floats, heights: tuple[float, ...] = (1.0, 1.2, 3.0, 3.2)) -> Floats:
    widths = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centres = [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    squared = (widths * (unit[:, None] - 1e-4 * np.array(centres)) ** 2).sum(axis=-1)
    return -np.exp(-squared) @ np.array(heights)


def camel(a: Floats, b: Floats) -> Floats:
    return 4 * a**2 - 2.1 * a**4 + a**6 / 3 + a * b - 4 * b**2 + 4 * b**4


def coarse_camel(a: Floats, b: Floats) -> Floats:
    return camel(0.7 * a, 0.7 * b) + a * b - 15


def _sampled(name: str, inputs: int, old: Function, new: Function, noise: float = 0.0) -> Pair:
    limits = dict.fromkeys(range(inputs), (0, 1))
    old_x = js.design(limits, min(40 * inputs, OLD_ROWS)).to_numpy()
    random = np.random.default_rng(inputs)
    x = random.random((NEW_ROWS, inputs))
    y = new(x)
    y = y + noise * y.std() * random.normal(size=len(y))
    return Pair(name, old_x, old(old_x), x, y, is_exact=not noise)


def two_fidelities() -> Iterator[Pair]:
    """Standard pairs from the literature on multi-fidelity models."""
    yield _sampled("Forrester", 1, lambda u: forrester(u) / 2 + 10 * u[:, 0] - 10, forrester)
    yield _sampled("Currin", 2, coarse_currin, currin)
    yield _sampled(
        "camel", 2, lambda u: coarse_camel(*(4 * u.T - 2)), lambda u: camel(*(4 * u.T - 2))
    )
    yield _sampled("Hartmann", 3, lambda u: hartmann(u, (1.2, 1.0, 2.2, 3.8)), hartmann)
    yield _sampled("Park", 4, coarse_park, park)
    yield _sampled("borehole", 8, lambda u: borehole(u, 5.0, 1.5), borehole)


def close_siblings() -> Iterator[Pair]:
    """Noisy rows of a system that is the old one, or nearly: the correction must hardly show."""
    for function, inputs in ((functions.engine, 5), (functions.piston, 7), (functions.franke, 2)):
        for gain, tilt in ((1.0, 0.0), (1.03, 0.05), (1.1, 0.2)):

            def new(u: Floats, f: Function = function, a: float = gain, b: float = tilt) -> Floats:
                return a * f(u) + b * f(u).std() * np.sin(3 * u[:, 0] + u[:, 1])

            yield _sampled(f"{function.__name__} times {gain}", inputs, function, new, 0.1)


def misleading() -> Iterator[Pair]:
    """Priors that know nothing of the new system, with exact rows and with noisy ones."""
    random = np.random.default_rng(0)
    for noise in (0.0, 0.1):
        cases: dict[str, tuple[int, Function, Function]] = {
            "Franke for Branin": (2, functions.franke, functions.branin),
            "Branin for Franke": (2, functions.branin, functions.franke),
            "Ishigami for Hartmann": (3, functions.ishigami, hartmann),
            "Friedman for engine": (5, functions.friedman, functions.engine),
            "engine, inputs reversed": (
                5,
                lambda u: functions.engine(u[:, ::-1]),
                functions.engine,
            ),
            "noise for cantilever": (4, lambda u: random.normal(size=len(u)), functions.cantilever),
        }
        for name, case in cases.items():
            yield _sampled(name + ", noisy" * bool(noise), *case, noise)
