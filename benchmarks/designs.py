"""Designs beside egobox's and SMT's, and the evaluator beside a loop."""

import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

import jaxsurr as js
from benchmarks import functions
from benchmarks.accuracy import fit, rmse
from benchmarks.functions import Floats
from benchmarks.report import heading, verdict
from benchmarks.speed import seconds

SIZES = [(40, 2), (40, 5), (40, 12), (60, 9), (100, 5), (200, 3), (250, 12)]
TIMED_SIZES = [(400, 2), (400, 4), (450, 7), (500, 10), (500, 12), (2000, 6)]
SEEDS = range(3)


def _ours(runs: int, inputs: int, seed: int) -> Floats:
    return js.design(dict.fromkeys(range(inputs), (0, 1)), runs, seed=seed).to_numpy()


def _egobox(runs: int, inputs: int, seed: int) -> Floats:
    import egobox

    return egobox.lhs(np.tile([0.0, 1.0], (inputs, 1)), runs, seed=seed)


def _smt(runs: int, inputs: int, seed: int) -> Floats:
    from smt.sampling_methods import LHS

    return LHS(xlimits=np.tile([0.0, 1.0], (inputs, 1)), criterion="ese", seed=seed)(runs)


def _makers() -> dict[str, Callable[[int, int, int], Floats]]:
    makers = {"jaxsurr": _ours}
    for name, make in (("egobox", _egobox), ("smt", _smt)):
        if find_spec(name):
            makers[name] = make
        else:
            print(f"Skipped {name}: it is not installed.")
    return makers


def designs() -> None:
    heading("Optimal Latin hypercubes: means of three seeds, and the worst |r|")
    makers, rows = _makers(), {}
    for make in makers.values():
        make(8, 2, 0)  # imports are not timed
    for size in SIZES + TIMED_SIZES:
        for name, make in makers.items():
            first = seconds(partial(make, *size, 0), repeats=1)
            unit = dict.fromkeys(range(size[1]), (0, 1))
            qualities = [js.design_quality(make(*size, seed), unit) for seed in SEEDS]
            rows[*size, name] = {
                "distance": np.mean([each.least_distance for each in qualities]),
                "|r|": max(each.largest_correlation for each in qualities),
                "first, s": first,
                "s": seconds(partial(make, *size, 0)),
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
    for size in TIMED_SIZES:
        for column, what in (("s", ""), ("first, s", ", compiling too")):
            faster = peers["s"].loc[size].min() / ours[column][size]
            verdict(f"{size[0]} × {size[1]}{what}, times faster", faster, least=2)

    heading("RMSE of matern52 on each design, 10 runs an input, mean of 10 seeds")
    errors = {}
    for function, inputs in ((functions.engine, 5), (functions.cantilever, 4)):
        new = np.random.default_rng(0).random((4000, inputs))
        for name, make in makers.items():
            plans = [make(10 * inputs, inputs, seed) for seed in range(10)]
            misses = [fit(x, function(x), "matern52").predict(new) - function(new) for x in plans]
            errors[function.__name__, name] = np.mean(list(map(rmse, misses)))
    print(pd.Series(errors).unstack().to_string(float_format="{:.4g}".format))


def _cheap(row: dict[str, jax.Array]) -> dict[str, jax.Array]:
    return {"y": jnp.sin(row["a"]) * jnp.exp(-row["b"]) + row["c"] ** 2}


def evaluating() -> None:
    heading("A cheap simulator, µs a run")
    jitted, rows = jax.jit(_cheap), {}

    def loop(plan: pd.DataFrame) -> list[float]:
        with jax.enable_x64(True):
            return [float(jitted(row)["y"]) for row in plan.to_dict("records")]

    for runs in (1000, 10_000, 100_000, 1_000_000):
        plan = js.design(dict.fromkeys("abc", (0, 1)), runs, method="sobol")
        vectorized = partial(js.evaluate, jitted, plan, vectorize=True)
        loop(plan[:1])
        with tempfile.TemporaryDirectory() as folder:
            journalled = partial(vectorized, journal=Path(folder, "runs"))
            times = {
                "first": seconds(vectorized, repeats=1),
                "vectorized": seconds(vectorized, repeats=5),
                "journal": seconds(journalled, repeats=1),
                "resumed": seconds(journalled),
                "loop": seconds(partial(loop, plan[:10_000])) * max(runs / 10_000, 1),
            }
        rows[runs] = {name: 1e6 * took / runs for name, took in times.items()}
    print(pd.DataFrame(rows).T.to_string(float_format="{:.3g}".format))
    for runs, row in rows.items():
        verdict(
            f"{runs:,} runs, times faster than the loop", row["loop"] / row["vectorized"], least=20
        )
