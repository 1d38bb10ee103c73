"""Sequential design: the next runs go where the model is least sure."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from jaxsurr import data, doe
from jaxsurr._display import Described, Facts, figure
from jaxsurr._errors import DataWarning
from jaxsurr._types import Floats, Indices, Progress, silent
from jaxsurr.response import MOST_EXACT_ROWS, ResponseModel, ResponseSurrogate, family_named, fit

CANDIDATES = 2048
MOST_RUNS = 1000
# Of a variance whose prior value is 1.
ROUNDING = 1e-11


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
    model: ResponseSurrogate,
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

    Returns:
        A row for each run, the most useful first.

    Raises:
        InputError: if `limits` lacks one of the model's inputs, or `runs` is over 1,000.
    """
    data.check_range("runs", runs or 0, Integral, 1, MOST_RUNS)
    count = max(CANDIDATES, 8 * runs)
    candidates = doe.design(limits, count, method="sobol", constraint=constraint, seed=seed)
    x = model.schema.read(candidates)
    made = x[:0] if avoid is None else model.schema.read(avoid)
    made = made[~np.isnan(made).any(axis=1)]
    chosen = _least_sure(model, np.concatenate([made, x]), len(made), runs)
    return candidates.iloc[chosen].reset_index(drop=True)


def _least_sure(model: ResponseSurrogate, x: Floats, made: int, runs: int) -> Indices:
    """Of the points after the first `made`, each next one has the greatest variance left.

    Conditioning on a run is one step of a pivoted Cholesky factorisation of the covariance.
    """
    posterior = model.posterior(x)
    variances = posterior.variances
    scaled = x / np.ptp(x, axis=0)
    factor = np.zeros((made + runs, len(x)))
    gaps = np.full(len(x), np.inf)
    chosen = []
    for k, column in enumerate(factor):
        is_open = (variances > ROUNDING) & (gaps > 0)
        scores = np.where(is_open, variances * posterior.slopes**2, 0.0)
        # Where the model has no variance left, fill the gaps between the runs.
        pick = k if k < made else int(np.argmax(scores if scores.any() else gaps))
        column[:] = posterior.covariances(pick) - factor[:k, pick] @ factor[:k]
        column /= np.sqrt(max(variances[pick], 0.0) + posterior.noise[pick] + ROUNDING)
        variances = variances - column**2
        gaps = np.minimum(gaps, cdist(scaled[pick : pick + 1], scaled)[0])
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

    Returns:
        The last model, all the runs, and the error after each batch.

    Raises:
        InputError: as `design`, `evaluate` and `fit` do.

    Example:
        >>> import math
        >>> import jaxsurr as js
        >>> wave = lambda row: {"y": math.sin(5 * row["a"]) * row["b"]}
        >>> limits = {"a": (0, 1), "b": (1, 2)}
        >>> study = js.refine(wave, limits, response="y", target=0.003, budget=99, model="matern52")
        >>> study.converged, round(study.model.predict({"a": 0.2, "b": 1.5}), 2)
        (True, 1.26)
    """
    family_named(model, {})  # a wrong name is refused before the first run
    inputs = doe.regions(limits)[0].names
    data.check_range("target", target, Real, 0, np.inf)
    data.check_range("budget", budget, Integral, len(inputs) + 2, MOST_EXACT_ROWS)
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
    schema = data.Schema.of(names)
    stated = data.units_of(runs)
    keys = [key for key, _ in schema.locate(runs.columns, stated, data.where(runs))]
    table = runs.rename(columns=dict(zip(keys, names, strict=True)))
    table[names] = schema.read(runs)
    units = dict.fromkeys(keys, "")
    for name, unit, key in zip(names, schema.units, keys, strict=True):
        units[name] = "" if unit else data.stated_unit(key, stated.get(key))
    return data.with_units(table, units)
