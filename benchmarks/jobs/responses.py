"""Designs, runs, fits, predictions and design questions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

import jaxsurr as js
from benchmarks import designs, functions, peers, tables
from benchmarks.accuracy import fit, rmse
from benchmarks.timing import Call, Feature, Job
from jaxsurr.studies import CANDIDATES

ROWS, POINTS = (60, 920, 9200), (1, 1000, 100_000)


def engine_split(rows: int = 920) -> tables.Split:
    return tables.sample(functions.engine, 5, rows, noise=0.05, seed=0)


def ready(function: Callable[..., Any], *arguments: Any, **options: Any) -> Callable[[], Call]:
    """A peer that needs no preparation."""
    return lambda: partial(function, *arguments, **options)


def designing(size: tuple[int, int]) -> Job:
    unit = dict.fromkeys(range(size[1]), (0, 1))
    others = {"egobox": ready(designs.egobox, *size, 0), "SMT": ready(designs.smt, *size, 0)}
    return Job(
        partial(designs.ours, *size, 0),
        others,
        lambda x: 1 / js.design_quality(x, unit).least_distance,
    )


def evaluating(runs: int) -> Job:
    simulator = jax.jit(lambda row: {"y": jnp.sin(row["a"]) * jnp.exp(-row["b"]) + row["c"] ** 2})
    plan = js.design(dict.fromkeys("abc", (0, 1)), runs, method="sobol")

    def loop() -> list[float]:
        with jax.enable_x64(True):
            return [float(simulator(row)["y"]) for row in plan.to_dict("records")]

    return Job(
        partial(js.evaluate, simulator, plan, vectorize=True), {"a Python loop": lambda: loop}
    )


def fitting(name: str, rows: int) -> Job:
    """On a function that none of the models was tuned on."""
    x, y, new, truth = tables.sample(functions.wing_weight, 6, rows, noise=0.03, seed=rows)

    def ours() -> peers.Predictor:
        if name == "compare":
            return js.compare(pd.DataFrame(x).assign(y=y), response="y", inputs="all").best.predict
        return fit(x, y, name).predict

    fitters = {"libKriging": peers.libkriging, "scikit-learn": peers.scikit_learn}
    if "rbf" in name:
        fitters = {"scikit-learn, Nyström": peers.kernel_ridge}
    elif name == "polynomial":
        fitters = {"scikit-learn": peers.polynomial}
    elif rows > 4000:
        fitters = {"GPyTorch, sparse": peers.gpytorch}
    others = {key: ready(peers.rescaled, fitter, x, y) for key, fitter in fitters.items()}
    return Job(
        ours, others, lambda predict: rmse(predict(new) - truth), name in ("auto", "compare")
    )


def fitting_locally(responses: int) -> Job:
    """Local models of an engine: 50 rows of 5 inputs, with so many responses measured on them."""
    x, _, new, _ = engine_split(50)

    def exact(points: np.ndarray) -> np.ndarray:
        variants = (np.roll(points, k, axis=1) ** (1 + k / 20) for k in range(responses))
        return np.array([functions.engine(each) for each in variants])

    ys, truth = exact(x), exact(new)
    spread = ys.std(axis=1, keepdims=True)
    ys += 0.03 * spread * np.random.default_rng(0).standard_normal(ys.shape)
    columns = {f"y{k}": y for k, y in enumerate(ys)}
    table = pd.DataFrame(x).assign(**columns)

    def ours() -> list[peers.Predictor]:
        models = js.fit(table, response=list(columns), inputs="all", model="matern52")
        return [models[name].predict for name in columns]

    def theirs() -> list[peers.Predictor]:
        return [peers.rescaled(peers.libkriging, x, y) for y in ys]

    def error(predictors: list[peers.Predictor]) -> float:
        return rmse(([predict(new) for predict in predictors] - truth) / spread)

    return Job(ours, {"libKriging": ready(theirs)}, error)


def cross_validating(rows: int) -> Job:
    from sklearn.model_selection import cross_val_predict

    from jaxsurr.sklearn import Regressor

    x, y, _, _ = engine_split(rows)
    y = (y - y.mean()) / y.std()
    return Job(
        partial(cross_val_predict, Regressor(model="matern52"), x, y),
        {"scikit-learn": ready(cross_val_predict, peers.matern_regressor(x.shape[1]), x, y)},
        lambda found: rmse(found - y),
    )


def _predictors(points: int) -> tuple[js.ResponseModel, tables.Split]:
    """No rescaling is charged to the peers, and every predictor is given the same arrays."""
    x, y, _, _ = engine_split()
    new, middle, spread = np.random.default_rng(1).random((points, 5)), y.mean(), y.std()
    y, truth = (y - middle) / spread, (functions.engine(new) - middle) / spread
    return fit(x, y, "matern52"), (x, y, new, truth)


def predicting(points: int) -> Job:
    model, (x, y, new, truth) = _predictors(points)
    fitters = {"egobox": peers.egobox, "GPJax": peers.gpjax, "scikit-learn": peers.scikit_learn}
    others = {name: lambda f=fitter: partial(f(x, y), new) for name, fitter in fitters.items()}
    return Job(partial(model.predict, new), others, lambda found: rmse(np.ravel(found) - truth))


def doubting(points: int) -> Job:
    model, (x, y, new, _) = _predictors(points)
    return Job(
        partial(model.std, new),
        {"scikit-learn": lambda: partial(peers.scikit_learn(x, y), new, True)},
    )


def bounding(points: int) -> Job:
    from scipy.spatial import Delaunay

    x, new = np.split(np.random.default_rng(0).random((920 + points, 4)), [920])
    model = fit(x, functions.cantilever(x), "polynomial")
    return Job(
        partial(model.inside, new),
        {"SciPy, Delaunay": lambda: partial(Delaunay(x).find_simplex, new)},
    )


def apportioning(samples: int) -> Job:
    from scipy.stats import sobol_indices, uniform

    model, (x, y, _, _) = _predictors(1)

    def theirs() -> Call:
        predict = peers.scikit_learn(x, y)
        return partial(sobol_indices, func=lambda a: predict(a.T), n=samples, dists=[uniform()] * 5)

    return Job(partial(js.sensitivity, model, samples=samples), {"SciPy on scikit-learn": theirs})


def optimising(side: int) -> Job:
    from scipy.optimize import minimize

    model, (x, y, _, _) = _predictors(1)
    axis = np.linspace(0.2, 0.8, side)

    def theirs() -> Call:
        predict = peers.scikit_learn(x, y)

        def least(a: float, b: float, start: float) -> float:
            return minimize(
                lambda z: predict([[a, b, *z]])[0], [start] * 3, method="SLSQP", bounds=[(0, 1)] * 3
            ).fun

        return lambda: [min(least(a, b, s) for s in (0.2, 0.5, 0.8)) for a in axis for b in axis]

    return Job(
        partial(js.optimize, model, minimize="y", at={"0": axis, "1": axis}),
        {"SciPy on scikit-learn": theirs},
    )


def compressing(centres: int) -> Job:
    model, (_, _, new, truth) = _predictors(1000)
    return Job(
        partial(js.compress, model, centres=centres),
        error=lambda c: rmse(c.model.predict(new) - truth),
    )


FEATURES = [
    Feature("design", designing, [(40, 2), (400, 5), (2000, 6)]),
    Feature("evaluate", evaluating, [1000, 10_000, 100_000]),
    *(
        Feature(f"fit {name}", partial(fitting, name), ROWS)
        for name in (*CANDIDATES, "polynomial", "auto")
    ),
    Feature("fit responses of 50 rows", fitting_locally, [1, 23]),
    Feature("Regressor in five folds", cross_validating, ROWS[:2]),
    Feature("compare", partial(fitting, "compare"), ROWS),
    Feature("predict", predicting, POINTS),
    Feature("std", doubting, POINTS),
    Feature("inside", bounding, POINTS),
    Feature("sensitivity", apportioning, [1024, 8192]),
    Feature("optimize", optimising, [3, 16]),
    Feature("compress", compressing, [16, 100]),
]
