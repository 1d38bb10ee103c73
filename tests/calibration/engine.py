"""A quadratic engine, whose best maps are known in closed form."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy.interpolate import RegularGridInterpolator

import jaxsurr as js

RANGES = {"speed_rpm": (700, 3700), "torque_Nm": (0, 300), "egr": (0, 0.4), "boost_bar": (1, 2)}
AXES = {"speed_rpm": [1000.0, 1800, 2600, 3400], "torque_Nm": [20.0, 120, 260]}
FUEL, NOX, SOOT = "fuel_g_s", "nox_g_s", "soot"


def best_boost(torque):
    return 1.2 + torque / 500


def responses(speed, torque, egr, boost):
    """At a price p on NOx, the best EGR is 0.1 + p / 800 everywhere."""
    fuel = 0.3 + 4e-6 * speed * torque + 4 * (egr - 0.1) ** 2 + (boost - best_boost(torque)) ** 2
    return {FUEL: fuel, NOX: 0.006 + 2e-5 * torque - 0.01 * egr, SOOT: 5 * egr + torque / 300}


def engine(rows):
    return rows.assign(**responses(*(rows[name] for name in RANGES)))


def grid_of(ranges):
    levels = (np.linspace(*ends, 4) for ends in ranges.values())
    return pd.DataFrame(product(*levels), columns=list(ranges))


def fit(rows, inputs=tuple(RANGES)):
    return js.fit(
        rows, response=[FUEL, NOX, SOOT], inputs=list(inputs), model="polynomial", degree=2
    )


@cache
def fitted():
    return fit(engine(grid_of(RANGES)))


def points(count=40):
    random = np.random.default_rng(0)
    columns = {name: random.uniform(axis[0], axis[-1], count) for name, axis in AXES.items()}
    return pd.DataFrame(columns | {"weight": random.uniform(0.5, 2, count)})


def calibrated(models=None, **options):
    defaults = {"minimize": FUEL, "axes": AXES, "over": points()}
    return js.calibrate(models or fitted(), **(defaults | options))


def looked_up(maps, rows):
    """The rows with the settings that an ECU would read, by SciPy's interpolation."""
    settings = {}
    for name, table in maps.items():
        at = np.column_stack([rows[a.name].clip(a[0], a[-1]) for a in table.axes])
        settings[name] = RegularGridInterpolator(tuple(table.axes), table.to_numpy())(at)
    return rows.assign(**settings)


def mean_of(response, maps, rows):
    return np.average(engine(looked_up(maps, rows))[response], weights=rows["weight"])


def nox_at(egr):
    """The mean over `points` with the same EGR everywhere."""
    rows = points().assign(egr=egr, boost_bar=1.5)
    return np.average(engine(rows)[NOX], weights=rows["weight"])


def greatest_step(table):
    return max(np.abs(np.diff(table.to_numpy(), axis=axis)).max() for axis in (0, 1))
