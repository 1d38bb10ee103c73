"""`optimize`: the best settings within the data, at one operating point or over a grid of them."""

import warnings
from collections.abc import Mapping, Sequence, Set
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._display import span
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats, Progress
from jaxsurr.doe import check_seed
from jaxsurr.response import ResponseModels, ResponseSurrogate
from jaxsurr.studies._limits import Domain, data_box, intervals, levels_and_ranges
from jaxsurr.studies._optimizer import Optimizer

MOST_POINTS = 100_000
OPTIMAL = "optimal"
UNMET = "limits not met"
OUTSIDE = "outside the data"
SUPPORTED = "best supported"
# A sign that no row has is believed only this many standard deviations from zero.
SURE = 10.0
# Otherwise points are ranked by the worse end of their 95% interval.
CAUTION = 1.96
NEGLIGIBLE = 0.05  # of the standard deviation of a response


def optimize(
    models: Any,
    *,
    minimize: str | None = None,
    maximize: str | None = None,
    limits: Mapping[str, Any] | None = None,
    at: Any = None,
    continuous: Sequence[str] | str = (),
    seed: int = 0,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Choose the inputs that `at` leaves free, by the models' gradients and within their data.

    Args:
        models: one model, or several of the same inputs.
        minimize, maximize: one response.
        limits: (low, high) for responses or inputs, with None for an open end. For an input, also
            a set of the levels to choose from.
        at: operating points. A mapping of values gives every combination, as a calibration table
            has them; a DataFrame or a file gives its rows.
        continuous: inputs that may lie between their levels. By default one that holds only a few
            consecutive whole numbers, up to 10, stays on them. A model's `levels` always hold.

    Returns:
        A row for each operating point: the inputs, the responses, the `_std` of each, and a
        `status`. That is "optimal"; "limits not met", with the settings that come closest; "outside
        the data", with none; or "best supported", where the optimum would rest on a response
        changing its sign, which no row does and the model is not sure of.

    Raises:
        InputError: if there is not exactly one goal, a name or a level is unknown, an input's
            limits lie outside its data, or `at` leaves no input free.

    Example:
        >>> import jaxsurr as js
        >>> plan = js.design({"load": (0, 1), "egr": (0, 1)}, 60)
        >>> table = plan.assign(fuel=plan.load + plan.egr**2, nox=1 + plan.load - plan.egr)
        >>> models = js.fit(table, response=["fuel", "nox"], inputs="all", model="polynomial")
        >>> limits, at = {"nox": (None, 1)}, {"load": [0.3, 0.6]}
        >>> best = js.optimize(models, minimize="fuel", limits=limits, at=at)
        >>> best["egr"].round(3).tolist()
        [0.3, 0.6]
    """
    check_seed(seed)
    models = ResponseModels.of(models)
    inputs = models.inputs
    if (minimize is None) == (maximize is None):
        raise InputError(f"Give either minimize or maximize, as one of {models.responses}.")
    goal = models[str(minimize or maximize)].response
    levels, ranges = levels_and_ranges(models, limits or {}, continuous)
    of_inputs, of_responses = np.hsplit(
        intervals(ranges, models.schema + models.response_schema), [len(inputs)]
    )
    points = _operating_points(at, models.schema)
    fixed = ~np.isnan(points[0])
    if fixed.all():
        raise InputError("at fixes every input, which leaves none to optimise.")

    box = data_box(models)
    low, high = np.maximum(box[0], of_inputs[0]), np.minimum(box[1], of_inputs[1])
    if len(apart := np.flatnonzero(low > high)):
        j = apart[0]
        raise InputError(f"The limits of {inputs[j]!r} are outside its data, {span(*box[:, j])}.")
    levels = {j: each for j, each in levels.items() if not fixed[j] or j in models.schema.discrete}
    domain = Domain.of(np.array([low, high]), levels, models.schema)
    sign = -1.0 if maximize else 1.0
    optimizer = Optimizer(models, goal, sign, of_responses, domain, fixed, seed)
    signs = _signs_of_the_rows(models, of_responses)
    same_signs = np.where([signs > 0, signs < 0], 0.0, of_responses)
    cautious = cache(partial(Optimizer, models, goal, sign, same_signs, domain, fixed, seed))

    x = points.copy()
    statuses = []
    for number, row in enumerate(x, 1):
        if progress:
            progress(f"operating point {number:,} of {len(points):,}")
        best, is_met = optimizer.best(row)
        status = OUTSIDE if best is None else OPTIMAL if is_met else UNMET
        if best is not None and _doubts_a_sign(models, signs, best):
            doubted = best
            best, is_met = cautious().best(row, CAUTION)
            status = _status_beside(models[goal], doubted, best) if is_met else UNMET
        row[:] = row if best is None else best
        statuses.append(status)

    if found := [
        f"{s} at {statuses.count(s)}" for s in (UNMET, OUTSIDE, SUPPORTED) if s in statuses
    ]:
        message = f"Of {len(points)} operating point(s): {', '.join(found)}. See the status column."
        warnings.warn(message, DataWarning, stacklevel=2)
    values = np.column_stack([x, list(map(models.predict, x))])
    stds = {f"{name}_std": model.std(x) for name, model in models.items()}
    table = data.with_units((models.schema + models.response_schema).table(values), models.units)
    return data.joined(table, stds | {"status": statuses}, "_value")


def _signs_of_the_rows(models: ResponseModels, limits: Floats) -> Floats:
    """1 or -1 for a response that keeps one side of zero, unless a limit is stated on that side."""
    rows = [model.rows.observed for model in models.values()]
    is_positive = np.array([y.min() >= 0 for y in rows]) & np.isinf(limits[0]) & (limits[1] >= 0)
    is_negative = np.array([y.max() <= 0 for y in rows]) & np.isinf(limits[1]) & (limits[0] <= 0)
    return np.asarray(1.0 * is_positive - is_negative)


def _doubts_a_sign(models: ResponseModels, signs: Floats, x: Floats) -> bool:
    return any(
        0 < -sign * model.predict(x) < SURE * max(model.std(x), model.metrics.held_out_rmse)
        for model, sign in zip(models.values(), signs, strict=True)
    )


def _status_beside(goal: ResponseSurrogate, optimum: Floats, chosen: Any) -> str:
    """An optimum at zero itself is overshot by a little, and is still the optimum."""
    lost = abs(goal.predict(chosen) - goal.predict(optimum))
    return OPTIMAL if lost <= NEGLIGIBLE * goal.rows.observed.std() else SUPPORTED


def _operating_points(at: Any, schema: data.Schema) -> Any:
    """(points, inputs), with NaN for the inputs that are free."""
    if at is None or isinstance(at, Mapping):
        settings: Mapping[str, Any] = at or {}
        axes = {name: _axis(values) for name, values in settings.items()}
        _check_count(int(np.prod([float(len(axis)) for axis in axes.values()])))
        table = pd.DataFrame(list(product(*axes.values())), columns=list(axes))
        table = data.with_units(table, data.units_of(at))
    else:
        table = data.as_table(at)
        _check_count(len(table))
    return schema.read_some(table, "at: ")


def _axis(values: Any) -> Any:
    if isinstance(values, Set):
        return sorted(values, key=lambda value: (isinstance(value, str), value))
    return np.ravel(getattr(values, "magnitude", values))


def _check_count(points: int) -> None:
    if not 1 <= points <= MOST_POINTS:
        raise InputError(f"at gives {points:,} operating points; it takes 1 to {MOST_POINTS:,}.")
