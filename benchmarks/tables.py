"""The tables that accuracy is measured on, and how each is split."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import functions
from benchmarks.functions import Floats

Split = tuple[Floats, Floats, Floats, Floats]

BOSCH = "bosch-engine-steady/engine1.csv"
AIRFOIL = "uci/airfoil_self_noise.csv"
CONCRETE = "uci/concrete.csv"
POWER_PLANT = "uci/power_plant.csv"
GAS_TURBINE = "uci/gas_turbine.csv"
B777 = "smt-aero-tables/b777_engine.csv"
WING = "smt-aero-tables/rans_crm_wing.csv"
MERCEDES = "advisor-diesel-maps/mercedes_1p7l.csv"
OM611 = "advisor-diesel-maps/mercedes_om611_2p2l.csv"
VW = "advisor-diesel-maps/vw_1p9l_tdi.csv"

INPUT_COLUMNS = {
    BOSCH: slice(1, 5),
    AIRFOIL: slice(5),
    CONCRETE: slice(8),
    POWER_PLANT: slice(4),
    GAS_TURBINE: slice(9),
    B777: slice(3),
    **dict.fromkeys([WING, MERCEDES, OM611, VW], slice(2)),
}


@dataclass(frozen=True)
class Table:
    name: str
    splits: list[Split]  # training x and y, then held-out x and y


def measured(file: str, response: str, rows: int | None = None) -> Iterator[Table]:
    """Fifths of a public table held out, or small draws of `rows` training rows from it."""
    if "JAXSURR_DATA" not in os.environ:
        return
    frame = pd.read_csv(Path(os.environ["JAXSURR_DATA"], file))
    if "attainable" in frame:
        frame = frame[frame["attainable"] == 1]
    x, y = frame.iloc[:, INPUT_COLUMNS[file]].to_numpy(float), frame[response].to_numpy(float)
    order = np.random.RandomState(0).permutation(len(y))
    if rows:
        draws = [np.roll(order, -k * rows) for k in range(4 if rows < 100 else 2)]
        parts = [(draw[:rows], draw[rows : rows + 1000]) for draw in draws]
    else:
        tests = [order[k::5] for k in range(5 if len(y) < 400 else 2)]
        parts = [(np.setdiff1d(order, test), test) for test in tests]
    name = f"{Path(file).stem} {response}" + (f", {rows} rows" if rows else "")
    yield Table(name, [(x[train], y[train], x[test], y[test]) for train, test in parts])


def sample(
    function: Callable[[Floats], Floats], inputs: int, rows: int, noise: float, seed: int
) -> Split:
    """Uniform random rows and 1,000 more to test; `noise` is a share of the response's spread."""
    random = np.random.default_rng(seed)
    x = random.random((rows + 1000, inputs))
    y = function(x)
    y = y + noise * y.std() * random.standard_normal(len(y))
    return x[:rows], y[:rows], x[rows:], y[rows:]


def sampled(
    function: Callable[[Floats], Floats], inputs: int, rows: int, noise: float = 0.0
) -> Iterator[Table]:
    seeds = range(4 if rows < 100 else 2)
    name = f"{function.__name__}, {rows} rows" + (f", {noise:.0%} noise" if noise else "")
    yield Table(name, [sample(function, inputs, rows, noise, seed) for seed in seeds])


def reference() -> Iterator[Table]:
    """The six tables of the headline figure."""
    yield from measured(BOSCH, "NOx")
    yield from measured(BOSCH, "HC")
    yield from measured(AIRFOIL, "spl_dB")
    yield from measured(CONCRETE, "strength_MPa")
    yield from measured(B777, "sfc")
    yield from measured(WING, "cd")


def development() -> Iterator[Table]:
    """Further tables that were in view while `auto` was designed."""
    yield from measured(BOSCH, "specific_fuel_consumption")
    yield from measured(BOSCH, "engine_roughness_v")
    yield from measured(MERCEDES, "nox_g_s", 200)
    yield from measured(POWER_PLANT, "PE", 500)
    yield from measured(WING, "cl")
    yield from measured(BOSCH, "NOx", 60)
    yield from measured(BOSCH, "HC", 60)
    yield from measured(BOSCH, "temperature_exhaust_manifold", 60)
    yield from measured(AIRFOIL, "spl_dB", 60)
    yield from measured(CONCRETE, "strength_MPa", 60)
    yield from measured(POWER_PLANT, "PE", 60)
    yield from measured(MERCEDES, "nox_g_s", 60)
    yield from measured(MERCEDES, "pm_g_s", 60)
    yield from measured(B777, "thrust", 60)
    yield from sampled(functions.branin, 2, 30)
    yield from sampled(functions.franke, 2, 60, 0.05)
    yield from sampled(functions.friedman, 7, 60, 0.1)
    yield from sampled(functions.friedman, 7, 300, 0.1)
    yield from sampled(functions.piston, 7, 60)
    yield from sampled(functions.engine, 5, 60, 0.05)
    yield from sampled(functions.engine, 5, 920, 0.05)


def unseen() -> Iterator[Table]:
    """Tables kept out of view until the design of `auto` was fixed."""
    yield from measured(BOSCH, "temperature_in_catalyst")
    yield from measured(BOSCH, "engine_roughness_s")
    yield from measured(GAS_TURBINE, "NOX", 500)
    yield from measured(GAS_TURBINE, "CO", 500)
    yield from measured(OM611, "nox_g_s")
    yield from measured(OM611, "pm_g_s")
    yield from measured(WING, "cmy")
    yield from measured(BOSCH, "temperature_in_catalyst", 60)
    yield from measured(GAS_TURBINE, "NOX", 60)
    yield from measured(VW, "nox_g_s", 60)
    yield from measured(VW, "fuel_g_s", 60)
    yield from measured(VW, "hc_g_s", 60)
    yield from measured(OM611, "co_g_s", 60)
    yield from sampled(functions.circuit, 6, 60)
    yield from sampled(functions.cantilever, 4, 60, 0.03)
    yield from sampled(functions.ishigami, 3, 60)
    yield from sampled(functions.ishigami, 3, 300, 0.1)
    yield from sampled(functions.robot_arm, 6, 400)
