"""Time to fit and to predict, beside the peers."""

import math
import statistics
import timeit
from collections.abc import Callable
from functools import partial

import jax
import numpy as np
import pandas as pd

import jaxsurr as js
from benchmarks import functions, peers, tables
from benchmarks.accuracy import fit, rmse
from benchmarks.report import heading, verdict


def seconds(call: Callable[[], object], repeats: int = 3, number: int = 1) -> float:
    return statistics.median(timeit.repeat(call, repeat=repeats, number=number)) / number


def standard_split(rows: int = 920) -> tables.Split:
    return tables.sample(functions.engine, 5, rows, noise=0.05, seed=0)


def _compare(x: functions.Floats, y: functions.Floats) -> js.ResponseModel:
    return js.compare(pd.DataFrame(x).assign(y=y), response="y", inputs="all").best


def _fits(title: str, split: tables.Split) -> tuple[pd.DataFrame, float]:
    """A table of times and errors, and the fastest peer's time."""
    heading(f"Fitting {title}")
    x, y, new, truth = split
    ours = {"matern52": partial(fit, model="matern52"), "auto": fit, "compare": _compare}
    rows = {}
    for name, fitter in ours.items():
        jax.clear_caches()
        first = seconds(partial(fitter, x, y), repeats=1)
        later = seconds(partial(fitter, x, y))
        rows[name] = first, later, rmse(fitter(x, y).predict(new) - truth)
    others = peers.installed("libKriging", "scikit-learn")
    for name, fitter in others.items():
        call = partial(peers.rescaled, fitter, x, y)
        error = rmse(call()(new) - truth)
        rows[name] = math.nan, seconds(call), error
    results = pd.DataFrame(rows, index=["compiling too, s", "s", "RMSE"]).T
    print(results.to_string(float_format="{:.4g}".format, na_rep=""))
    return results, results["s"][list(others)].min()


def fitting() -> None:
    fit(*standard_split(30)[:2])  # imports are not timed, ours or the peers'
    splits = {"920 × 5, engine": standard_split()}
    for table in tables.measured(tables.AIRFOIL, "spl_dB", 920):
        splits["920 × 5, airfoil"] = table.splits[0]
    for title, split in splits.items():
        results, peer = _fits(title, split)
        (first, later, error), others = results.loc["matern52"], results.iloc[3:]
        verdict("matern52, times faster", peer / later, least=4)
        verdict("matern52 compiling too, times faster", peer / first, least=2)
        verdict("matern52, RMSE over the best peer's", error / others["RMSE"].min(), most=1.02)
        for name in ("auto", "compare"):
            verdict(f"{name} compiling too, in peer fits", results.loc[name].iloc[0] / peer, most=3)
    for rows, inputs in ((60, 4), (2000, 4)):
        split = tables.sample(functions.cantilever, inputs, rows, noise=0.03, seed=0)
        results, peer = _fits(f"{rows} × {inputs}, cantilever", split)
        verdict("matern52, times faster", peer / results.loc["matern52", "s"], least=2)


def predicting() -> None:
    heading("Predicting with 920 centres and 5 inputs, µs a point")
    x, y, _, _ = standard_split()
    scaled, points = (y - y.mean()) / y.std(), np.random.default_rng(1).random((20_000, 5))
    model = fit(x, scaled, "matern52")
    # No rescaling is charged to the peers, and every predictor is given the same arrays.
    predictors = {"matern52": model.predict, "auto": fit(x, scaled).predict}
    for name, fitter in peers.installed("egobox", "GPJax", "scikit-learn").items():
        predictors[name] = fitter(x, scaled)
    predictors |= {"matern52 std": model.std, "matern52 inside": model.inside}

    rows = {}
    for name, predict in predictors.items():
        for size in (1, 1000, len(points)):
            call = partial(predict, points[:size])
            call()
            rows[name, size] = 1e6 * seconds(call, 7, number=max(1, 2000 // size)) / size
    results = pd.Series(rows).unstack().loc[list(predictors)]
    print(results.to_string(float_format="{:.3g}".format))
    for size, peer, target in (
        (1, "egobox", 2),
        (1, "GPJax", 2),
        (len(points), "egobox", 15),
        (len(points), "scikit-learn", 15),
        (len(points), "GPJax", 2),
    ):
        gain = rows.get((peer, size), math.nan) / rows["matern52", size]
        verdict(f"{size:,} at a time, times faster than {peer}", gain, least=target)
