"""Sequential design: the next runs go where the model is least sure."""

import warnings
from collections.abc import Mapping, Set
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
from jaxsurr.studies._failures import worth_trying
from jaxsurr.studies._limits import Domain, chosen_levels, intervals, is_choice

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
    failed: Any = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Plan a batch of runs, each where the model would be least sure given those before it.

    Args:
        limits: (low, high) for each of the model's inputs, or a set of levels. An input that has
            levels in the model takes all of them by default, and never any other.
        avoid: a table of runs that are under way, which count as made.
        failed: a table of runs that gave no result. With the model's own rows they show where
            the simulator fails, and the plan stays away from there.

    The other arguments are those of `design`.

    Returns:
        A row for each run, the most useful first.

    Raises:
        InputError: if `limits` lacks one of the model's inputs, or `runs` is over 1,000.
    """
    data.check_range("runs", runs or 0, Integral, 1, MOST_RUNS)
    count = max(CANDIDATES, 8 * runs)
    limits = _on_known_levels(limits, model.schema)
    candidates = doe.design(limits, count, method="sobol", constraint=constraint, seed=seed)
    x = model.schema.read(candidates)
    made, failures = (_complete_runs(table, model.schema) for table in (avoid, failed))
    worth = np.ones(len(x))
    if len(failures):
        worth = worth_trying(model, failures, x, seed)
    made = np.vstack([made, failures])
    chosen = _least_sure(
        model, np.vstack([made, x]), np.r_[np.zeros(len(made)), worth], len(made), runs
    )
    return candidates.iloc[chosen].reset_index(drop=True)


def _on_known_levels(limits: Mapping[str, Any], schema: data.Schema) -> Mapping[str, Any]:
    """The limits with a set of the model's own levels for each input that has any."""
    if not schema.discrete or not isinstance(limits, Mapping):
        return limits
    known = dict(limits)
    alike = data.namesakes(schema.names, list(limits))
    for j, levels in schema.discrete.items():
        name = str(alike[j][0]) if alike[j] else schema.names[j]
        given = limits.get(name, set(levels.labels))
        convert = schema.conversion(j, name, data.stated_unit(name), "limits: ")
        if is_choice(given, levels):
            levels = chosen_levels(name, given, levels, convert)
        else:
            own = schema.only([j])
            levels = Domain.of(intervals({name: given}, own), {0: levels}, own).levels[0]
        if not levels.is_text:  # back in the unit that the limit's name states
            levels = levels.restated(1 / convert.gain, -convert.offset / convert.gain, None)
        known[name] = set(levels.labels)
    return known


def _complete_runs(table: Any, schema: data.Schema) -> Floats:
    x = np.empty((0, len(schema.names))) if table is None else schema.read(table)
    return x[~np.isnan(x).any(axis=1)]


def _least_sure(
    model: ResponseSurrogate, x: Floats, worth: Floats, made: int, runs: int
) -> Indices:
    """Of the points after the first `made`, each next one has the most variance left × `worth`.

    Conditioning on a run is one step of a pivoted Cholesky factorisation of the covariance.
    """
    posterior = model.posterior(x)
    variances = posterior.variances
    scaled = x / np.where(spans := np.ptp(x, axis=0), spans, 1.0)
    factor = np.zeros((made + runs, len(x)))
    gaps = np.full(len(x), 1.0 + np.sqrt(x.shape[1]))  # more than the box's diagonal
    chosen = []
    for k, column in enumerate(factor):
        is_open = (variances > ROUNDING) & (gaps > 0)
        scores = np.where(is_open, variances * posterior.slopes**2 * worth, 0.0)
        # Where the model has no variance left, fill the gaps between the runs.
        pick = k if k < made else int(np.argmax(scores if scores.any() else gaps * worth))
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

    Where runs have failed it learns the region that they fail in, and stays away from it.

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
    sets = {name: sorted(limit) for name, limit in limits.items() if isinstance(limit, Set)}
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
            table = _restated(data.as_table(start), [*inputs, response], sets)
        units = data.units_of(table)
        table.attrs["levels"] = sets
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
            working = dict(limits)
            for name, labels in fitted.levels.items():  # at any other, every run has failed
                failed = failed[failed[name].isin(labels)]
                working[name] = set(labels) & set(sets.get(name, labels))
            options = {"constraint": constraint, "failed": failed, "seed": seed + len(table)}
            plan = next_runs(fitted, working, size, **options)
            table = data.with_units(pd.concat([table, run(plan)], ignore_index=True), units)
            table.attrs["levels"] = sets
    if error > target:
        message = (
            f"The held-out RMSE is {figure(error)} after all {len(table)} runs, not {target:g}."
        )
        warnings.warn(message, DataWarning, stacklevel=2)
    table.attrs = {"inputs": inputs} | ({"levels": sets} if sets else {})
    table = data.with_units(table, units)
    errors = pd.Series(history, name="held_out_rmse").rename_axis("runs")
    return Refinement(fitted, table, errors, error <= target)


def _restated(runs: pd.DataFrame, names: list[str], sets: Mapping[str, list[Any]]) -> pd.DataFrame:
    """Earlier runs under the names that new ones get, and in any units that those names state."""
    schema = data.Schema.of(names)
    stated = data.units_of(runs)
    found = schema.locate(runs.columns, stated, data.where(runs))
    keys = [key for key, _ in found]
    table = runs.rename(columns=dict(zip(keys, names, strict=True)))
    for position, (name, (key, convert)) in enumerate(zip(names, found, strict=True)):
        if name not in sets or not isinstance(sets[name][0], str):
            table[name] = schema.read_column(position, runs, key, convert)
    units = dict.fromkeys(keys, "")
    for name, unit, key in zip(names, schema.units, keys, strict=True):
        units[name] = "" if unit else data.stated_unit(key, stated.get(key))
    return data.with_units(table, units)
