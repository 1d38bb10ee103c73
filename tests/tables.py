"""Tables with known answers."""

from functools import cache

import numpy as np
import pandas as pd

import jaxsurr as js

KERNELS = ["gaussian", "multiquadric", "thinplate"]
KRIGING = ["matern32", "matern52"]
NETWORKS = [f"{family}-{kernel}" for family in ("rbf", "hrbf") for kernel in KERNELS]
MODELS = ["auto", *KRIGING, *NETWORKS, "polynomial"]


def truth(x):
    return 2 + np.sin(3 * x[..., 0]) * np.exp(-x[..., 1]) + x[..., 1] ** 2


def points(rows, inputs=2, seed=1):
    return np.random.default_rng(seed).random((rows, inputs))


def frame(x, y):
    return pd.DataFrame(x, columns=[f"x{j}" for j in range(x.shape[1])]).assign(y=y)


def table(rows=100, noise=0.02, seed=0, inputs=2, function=truth):
    random = np.random.default_rng(seed)
    x = random.random((rows, inputs))
    return frame(x, function(x) + noise * random.standard_normal(rows))


def fit(rows, name="matern52", **options):
    return js.fit(rows, response="y", inputs=options.pop("inputs", "all"), model=name, **options)


@cache
def fitted(name):
    return fit(table(), name)


def rmse(errors):
    return np.sqrt(np.mean(np.square(errors)))


def error(model, function=truth):
    """Against the truth, away from the edges."""
    x = 0.05 + 0.9 * points(500, len(model.inputs))
    return rmse(model.predict(x) - function(x))


def assert_same_figures(one, other):
    """To rounding, since the figures are summed in the table's order."""
    figures = [pd.Series(vars(model.metrics)) for model in (one, other)]
    pd.testing.assert_series_equal(*figures, rtol=1e-12, atol=0)
