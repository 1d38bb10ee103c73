"""Designs beside egobox's and SMT's."""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist, pdist

import jaxsurr as js
from benchmarks import functions
from benchmarks.accuracy import fit, rmse
from benchmarks.functions import Floats
from benchmarks.report import heading, verdict

SIZES = [(40, 2), (40, 5), (40, 12), (60, 9), (100, 5), (200, 3), (250, 12)]
SIZES += [(400, 2), (400, 4), (450, 7), (500, 10), (500, 12), (2000, 6)]
SEEDS = range(3)


def ours(runs: int, inputs: int, seed: int) -> Floats:
    return js.design(dict.fromkeys(range(inputs), (0, 1)), runs, seed=seed).to_numpy()


def egobox(runs: int, inputs: int, seed: int) -> Floats:
    import egobox

    return egobox.lhs(np.tile([0.0, 1.0], (inputs, 1)), runs, seed=seed)


def smt(runs: int, inputs: int, seed: int) -> Floats:
    from smt.sampling_methods import LHS

    return LHS(xlimits=np.tile([0.0, 1.0], (inputs, 1)), criterion="ese", seed=seed)(runs)


def _makers() -> dict[str, Callable[[int, int, int], Floats]]:
    makers = {"jaxsurr": ours}
    for name, make in (("egobox", egobox), ("smt", smt)):
        if find_spec(name):
            makers[name] = make
        else:
            print(f"Skipped {name}: it is not installed.")
    return makers


def designs() -> None:
    heading("Optimal Latin hypercubes: means of three seeds, and the worst |r|")
    makers, rows = _makers(), {}
    for size in SIZES:
        for name, make in makers.items():
            unit = dict.fromkeys(range(size[1]), (0, 1))
            qualities = [js.design_quality(make(*size, seed), unit) for seed in SEEDS]
            rows[*size, name] = {
                "distance": np.mean([each.least_distance for each in qualities]),
                "|r|": max(each.largest_correlation for each in qualities),
            }
    results = pd.DataFrame(rows).T.unstack()
    print(results.to_string(float_format="{:.3f}".format))
    ours = results.xs("jaxsurr", axis=1, level=1)
    peers = results.drop(columns="jaxsurr", level=1)
    verdict("Largest |r|", ours["|r|"].max(), most=0.03)
    if peers.empty:
        return
    gain = ours["distance"] / peers["distance"].max(axis=1)
    verdict("Least distance over the better peer's, at worst", gain.min(), least=1.03)

    heading("RMSE of matern52 on each design, 10 runs an input, mean of 10 seeds")
    errors = {}
    for function, inputs in ((functions.engine, 5), (functions.cantilever, 4)):
        new = np.random.default_rng(0).random((4000, inputs))
        for name, make in makers.items():
            plans = [make(10 * inputs, inputs, seed) for seed in range(10)]
            misses = [fit(x, function(x), "matern52").predict(new) - function(new) for x in plans]
            errors[function.__name__, name] = np.mean(list(map(rmse, misses)))
    print(pd.Series(errors).unstack().to_string(float_format="{:.4g}".format))


def tight_designs() -> None:
    heading("60 runs within a tight constraint, over as many exactly uniform points")
    random = np.random.default_rng(0)
    cases = {
        "ten shares, at most one": (
            lambda runs: runs.sum(axis=1) <= 1,
            random.dirichlet(np.ones(11), 6000)[:, :10],
        ),
        "ten shares, exactly one": (
            lambda runs: runs.sum(axis=1) == 1,
            random.dirichlet(np.ones(10), 6000),
        ),
        "seven in order": (
            lambda runs: (np.diff(runs, axis=1) > 0).all(axis=1),
            np.sort(random.random((6000, 7))),
        ),
    }
    for name, (allows, uniform) in cases.items():
        probes, rivals = uniform[:4800], np.split(uniform[4800:], 20)
        limits = dict.fromkeys(range(uniform.shape[1]), (0, 1))
        plans = [js.design(limits, 60, constraint=allows, seed=seed) for seed in SEEDS]
        apart = [np.mean([pdist(plan).min() for plan in each]) for each in (plans, rivals)]
        gaps = [np.mean([cdist(probes, p).min(axis=1) for p in each]) for each in (plans, rivals)]
        verdict(f"{name}: least distance", apart[0] / apart[1], least=1.0)
        verdict(f"{name}: mean distance to the nearest run", gaps[0] / gaps[1], most=1.0)
