"""Sequential design: the next runs go where the model is least sure."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from jaxsurr import data, doe
from jaxsurr._display import Described, Facts, figure
from jaxsurr._errors import DataWarning
from jaxsurr._types import Floats, Indices, Progress
from jaxsurr.response._fit import fit, silent
from jaxsurr.response.families import _registry
from jaxsurr.response.model._model import ResponseModel

CANDIDATES = 2048
MOST_RUNS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Refinement(Described):
    """The result of `refine`.

    Attributes:
        model: fitted to all the runs.
        table: the runs and their results.
        history: the held-out RMSE by the number of runs.
        converged: whether it met the target.
    """

    model: ResponseModel
    table: pd.DataFrame
    history: pd.Series
    converged: bool

    def facts(self) -> Facts:
        outcome = "met" if self.converged else "did not meet"
        return [("Runs", f"{len(self.table)}, which {outcome} the target"), *self.model.facts()]

    __repr__ = Described.__str__


def next_runs(
    model: ResponseModel,
    limits: Mapping[str, Any],
    runs: int,
    *,
    constraint: "doe.Constraint | None" = None,
    avoid: Any = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Plan a batch of runs, each where the model would be least sure given those before it.

    Args:
        limits: (low, high) for each of the model's inputs.
        avoid: a table of runs that are under way or have failed, which count as made.

    The other arguments are those of `design`.
    """
    data.check_range("runs", runs or 0, Integral, 1, MOST_RUNS)
    count = max(CANDIDATES, 8 * runs)
    candidates = doe.design(limits, count, method="sobol", constraint=constraint, seed=seed)
    x = model.schema.read(candidates)
    made = x[:0] if avoid is None else model.schema.read(avoid)
    made = made[~np.isnan(made).any(axis=1)]
    chosen = _least_sure(model, np.concatenate([made, x]), len(made), runs)
    return candidates.iloc[chosen].reset_index(drop=True)


def _least_sure(model: ResponseModel, x: Floats, made: int, runs: int) -> Indices:
    """A pivoted Cholesky factorisation of the posterior covariance, after the first `made`."""
    form, variance = model.details.original or model.form, model.details.variance
    roots = form.basis(x, np) @ variance.factor.T
    left = variance.prior + roots**2 @ variance.signs
    weights = form.slope(form.mean(x, np)) ** 2 * np.ones(len(x))
    u, spans = form.coordinates(x, np), np.ptp(x, axis=0)
    columns, gaps, chosen = np.zeros((made + runs, len(x))), np.full(len(x), np.inf), []
    for k, column in enumerate(columns):
        # Where the model has no doubt left, or none that rounding does not hide, fill the gaps.
        doubts = np.where((left > 1e-11) & (gaps > 0), left * weights, 0.0)
        pick = k if k < made else int(np.argmax(doubts if doubts.any() else gaps))
        column[:] = roots @ (variance.signs * roots[pick]) - columns[:k, pick] @ columns[:k]
        if (variance.signs < 0).any():  # the factor is of what the data take from a prior
            column += replace(form, centres=u[[pick]], weights=np.ones(1)).kernels(u, np)[:, 0]
        noise = variance.noise * model.details.relative_noise(x[pick])
        column /= np.sqrt(max(left[pick], 0.0) + noise + 1e-11)
        left = left - column**2
        gaps = np.minimum(gaps, cdist(x[pick : pick + 1] / spans, x / spans)[0])
        chosen.append(pick)
    return np.array(chosen[made:]) - made


def refine(
    simulator: Any,
    limits: Mapping[str, Any],
    *,
    response: str,
    target: float,
    budget: int,
    start: Any = None,
    batch: int | None = None,
    model: str = "auto",
    constraint: "doe.Constraint | None" = None,
    seed: int = 0,
    progress: Progress | None = None,
    **running: Any,
) -> Refinement:
    """Run, fit and add runs until the held-out RMSE is at most `target`.

    Args:
        budget: the most runs in all. Reaching it first gives a `DataWarning`.
        start: the size of the first design, by default 10 for each input; or a table of runs made.
        batch: the runs added at a time; by default a fifth of those made.
        running: options of `evaluate`. With a `journal`, an interrupted study resumes, and a
            finished one is made afresh unless `reuse` is given.

    Example:
        >>> import math
        >>> import jaxsurr as js
        >>> wave = lambda row: {"y": math.sin(5 * row["a"]) * row["b"]}
        >>> limits = {"a": (0, 1), "b": (1, 2)}
        >>> study = js.refine(wave, limits, response="y", target=0.003, budget=99, model="matern52")
        >>> study.converged, round(study.model.predict({"a": 0.2, "b": 1.5}), 2)
        (True, 1.26)
    """
    _registry.check_options(model, {})
    inputs = doe.regions(limits)[0].names
    data.check_range("target", target, Real, 0, np.inf)
    data.check_range("budget", budget, Integral, len(inputs) + 2, _registry.MOST_KRIGING_ROWS)
    data.check_range("batch", batch, Integral, 1, MOST_RUNS)
    doe.check_seed(seed)
    # A run that surprises the model is where more runs are needed, so none is left out.
    fit_runs = partial(
        fit, response=response, inputs=inputs, model=model, seed=seed, keep_outliers=model == "auto"
    )
    history: dict[int, float] = {}
    with doe.evaluation(running.pop("journal", None)) as journal:

        def run(plan: pd.DataFrame) -> pd.DataFrame:
            return doe.evaluate(
                simulator, plan, seed=seed, progress=progress, journal=journal, **running
            )

        if start is None or isinstance(start, Integral):
            size = min(budget, 10 * len(inputs) if start is None else int(start))
            table = run(doe.design(limits, size, constraint=constraint, seed=seed))
        else:
            table = _restated(data.as_table(start), [*inputs, response])
        units = data.units_of(table)
        while True:
            # Failures have been reported, and an early model is expected to be poor.
            with warnings.catch_warnings(action="ignore", category=DataWarning):
                fitted = fit_runs(table)
            error = history[len(table)] = fitted.metrics.held_out_rmse
            (progress or silent)(f"{len(table)} runs: held-out RMSE {figure(error)}")
            if error <= target or len(table) >= budget:
                break
            size = min(batch or max(2, len(table) // 5), MOST_RUNS, budget - len(table))
            failed = table.loc[data.column(table, response).isna(), inputs]
            plan = next_runs(
                fitted, limits, size, constraint=constraint, avoid=failed, seed=seed + len(table)
            )
            table = data.with_units(pd.concat([table, run(plan)], ignore_index=True), units)
    if error > target:
        message = (
            f"The held-out RMSE is {figure(error)} after all {len(table)} runs, not {target:g}."
        )
        warnings.warn(message, DataWarning, stacklevel=2)
    table.attrs = {"inputs": inputs}
    table = data.with_units(table, units)
    errors = pd.Series(history, name="held_out_rmse").rename_axis("runs")
    return Refinement(fitted, table, errors, error <= target)


def _restated(runs: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Earlier runs under the names that new ones get, and in any units that those names state."""
    schema, stated = data.Schema.of(names), data.units_of(runs)
    keys = [key for key, _ in schema.locate(runs.columns, stated, data.where(runs))]
    table = runs.rename(columns=dict(zip(keys, names, strict=True)))
    table[names] = schema.read(runs)
    units = dict.fromkeys(keys, "")
    for name, unit, key in zip(names, schema.units, keys, strict=True):
        units[name] = "" if unit else data.stated_unit(key, stated.get(key))
    return data.with_units(table, units)
