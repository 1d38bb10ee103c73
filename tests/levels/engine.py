"""A small bench table with a category, a count and a known answer."""

from functools import cache

import numpy as np

import jaxsurr as js

# A and C are nearly one injector, and so are B and D.
GAINS = {"A": 1.0, "B": 3.0, "C": 1.1, "D": 2.9}
LIMITS = {"egr": (0, 1), "injector": set(GAINS), "pilots": {2, 3, 4}, "load": (0, 1)}
INPUTS = list(LIMITS)


def nox(rows):
    gain = rows["injector"].astype(str).map(GAINS)
    return (
        2
        + gain * (rows["egr"] - 0.2 * gain) ** 2
        + 0.1 * gain
        + rows["load"]
        + 0.3 * (rows["pilots"] - 3.4) ** 2
    )


@cache
def _bench():
    rows = js.design(LIMITS, 64, method="sobol")
    return rows.assign(nox=nox(rows) + 0.003 * np.random.default_rng(0).standard_normal(len(rows)))


def bench():
    return _bench().copy()


def fresh(rows=200):
    return js.design(LIMITS, rows, method="sobol", seed=1)


def fit(rows, name="matern52", **options):
    return js.fit(rows, response="nox", inputs=INPUTS, model=name, **options)


@cache
def fitted(name="matern52"):
    return fit(bench(), name)
