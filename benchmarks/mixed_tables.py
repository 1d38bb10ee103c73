"""Tables with categories: standard mixed test functions, and public measurements."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import qmc

from benchmarks import functions, tables
from benchmarks.functions import Floats

TEST_ROWS = 1000
DRAWS = 2


@dataclass(frozen=True)
class MixedTable:
    name: str
    splits: list[tuple[pd.DataFrame, pd.DataFrame]]  # training and held-out rows; y is the response


def borehole(unit: Floats) -> Floats:
    """Flow of water through a borehole."""
    low = np.array([0.05, 100, 63070, 990, 63.1, 700, 1120, 9855])
    high = np.array([0.15, 50000, 115600, 1110, 116, 820, 1680, 12045])
    bore, reach, upper, upper_head, lower, lower_head, length, conductivity = (
        low + unit * (high - low)
    ).T
    log = np.log(reach / bore)
    resistance = 1 + 2 * length * upper / (log * bore**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (upper_head - lower_head) / (log * resistance)


def beam(unit: Floats) -> Floats:
    """Deflection of a cantilever with one of six cross-sections."""
    inertia = np.array([0.0491, 0.0833, 0.0449, 0.0633, 0.0373, 0.0167])
    length, height = 10 + 10 * unit[:, 0], 1 + unit[:, 1]
    return length**3 / (3e3 * height**4 * inertia[np.rint(5 * unit[:, 2]).astype(int)])


def goldstein(unit: Floats) -> Floats:
    """A quartic in four inputs, of which the last two take the values 20, 50 and 80."""
    a, b = 100 * unit[:, :2].T
    c, d = 20 + 60 * unit[:, 2:].T
    of_a = np.polyval([3.2268e-8, -1.30914e-6, 0, 0.184873, 53.3108], a) - 5.02914 * a**3 * 1e-6
    of_b = np.polyval([1.34912e-6, -1.06959e-4, 0, -0.0870775, 0], b)
    mixed = 0.00242482 * d + 1.32851e-6 * d**3 - 0.00146393 * a * b - 0.00301588 * a * c
    mixed += -0.00272291 * a * d + 0.0017004 * b * c + 0.0038428 * b * d - 0.000198969 * c * d
    return of_a + of_b + mixed + 1.86025e-5 * a * b * c - 1.88719e-6 * a * b * d


def cosines(unit: Floats) -> Floats:
    """Two groups of shifted waves over thirteen levels, the groups opposed in phase."""
    level = 1 + np.rint(12 * unit[:, 1])
    shift = (0.4 + level / 15) * (level > 9) * np.pi - level / 20
    return np.cos(3.5 * np.pi * unit[:, 0] + shift)


def unrelated(unit: Floats) -> Floats:
    """Five levels whose curves have little in common, where there is nothing to share."""
    x, level = unit[:, 0], np.rint(4 * unit[:, 1]).astype(int)
    curves = [
        np.cos(11 * x) + x,
        2 * x**3 - x,
        np.sin(6 * x) ** 2,
        np.log1p(9 * x),
        -x * np.cos(8 * x),
    ]
    return np.choose(level, curves)


def sampled(
    function: Callable[[Floats], Floats],
    inputs: int,
    levels: dict[int, int],
    rows: int,
    noise: float = 0.0,
) -> MixedTable:
    """Latin hypercubes. Some inputs take so many `levels`, whose names do not show their order."""

    def split(seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        random = np.random.default_rng(seed)
        design = qmc.LatinHypercube(inputs, rng=random)
        unit = np.vstack([design.random(rows), design.random(TEST_ROWS)])
        table = pd.DataFrame(unit, columns=[f"x{j}" for j in range(inputs)], copy=True)
        for j, count in levels.items():
            level = (count * unit[:, j]).astype(int)
            unit[:, j] = level / (count - 1)
            table[f"x{j}"] = [f"L{name}" for name in random.permutation(count)[level]]
        y = function(unit)
        table["y"] = y + noise * y.std() * random.standard_normal(len(y))
        return table[:rows], table[rows:]

    shape = " × ".join(map(str, levels.values()))
    name = f"{function.__name__}, {shape} levels, {rows} rows" + f", {noise:.0%} noise" * (
        noise > 0
    )
    return MixedTable(name, list(map(split, range(DRAWS))))


def standard() -> Iterator[MixedTable]:
    yield sampled(functions.branin, 2, {1: 4}, 32)
    yield sampled(beam, 3, {2: 6}, 60)
    yield sampled(goldstein, 4, {2: 3, 3: 3}, 45)
    yield sampled(functions.circuit, 6, {2: 4, 5: 6}, 60)
    yield sampled(functions.piston, 7, {3: 5, 4: 3}, 100)
    yield sampled(borehole, 8, {0: 3, 5: 4}, 80)
    yield sampled(cosines, 2, {1: 13}, 78)
    yield sampled(unrelated, 2, {1: 5}, 50)
    yield sampled(functions.engine, 5, {4: 8}, 100, noise=0.05)


def _drawn(name: str, table: pd.DataFrame, rows: int) -> MixedTable:
    """Held-out rows of a level that a draw lacks cannot be predicted, and are left out."""
    splits = []
    for seed in range(DRAWS):
        shuffled = table.sample(frac=1, random_state=seed)
        train, test = shuffled[:rows], shuffled[rows : rows + TEST_ROWS]
        for category in categories(table):
            test = test[test[category].isin(train[category])]
        splits.append((train, test))
    return MixedTable(f"{name}, {rows} rows", splits)


def categories(table: pd.DataFrame) -> list[str]:
    return list(table.select_dtypes(exclude="number"))


def measured() -> Iterator[MixedTable]:
    """Three engines as one category; and set points given only as labels."""
    if "JAXSURR_DATA" not in os.environ:
        return
    folder = Path(os.environ["JAXSURR_DATA"])
    maps = (tables.MERCEDES, tables.OM611, tables.VW)
    engines = pd.concat([pd.read_csv(folder / f).assign(engine=Path(f).stem) for f in maps])
    engines = engines.query("attainable == 1")
    for response in ("fuel_g_s", "nox_g_s"):
        table = engines[["speed_rpm", "torque_Nm", "engine"]].assign(y=engines[response].array)
        yield _drawn(f"three diesels {response}", table, 90)
    for file, labelled in ((tables.AIRFOIL, [2, 3]), (tables.CONCRETE, [7])):
        table = pd.read_csv(folder / file)
        names = list(table.columns[labelled])
        table[names] = table[names].map("at {:g}".format)
        table = table.rename(columns={table.columns[-1]: "y"})
        yield _drawn(f"{Path(file).stem} by {' and '.join(names)}", table, 120)
