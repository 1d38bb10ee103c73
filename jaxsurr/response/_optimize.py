"""`optimize`: the best settings within the data, at one operating point or over a grid of them."""

import warnings
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Progress
from jaxsurr.response._descent import Descent
from jaxsurr.response._limits import data_box, intervals
from jaxsurr.response._several import ResponseModels

MOST_POINTS = 100_000
OPTIMAL, UNMET, OUTSIDE = "optimal", "limits not met", "outside the data"


def optimize(
    models: Any,
    *,
    minimize: str | None = None,
    maximize: str | None = None,
    limits: Mapping[str, Any] | None = None,
    at: Any = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Choose the inputs that `at` leaves free, by the models' gradients and within their data.

    Args:
        models: one model, or several of the same inputs.
        minimize, maximize: one response.
        limits: (low, high) for responses or inputs, with None for an open end.
        at: operating points. A mapping of values gives every combination, as a calibration table
            has them; a DataFrame or a file gives its rows.

    Returns:
        A row for each operating point: the inputs, the responses and a `status`. That is "optimal";
        "limits not met", with the settings that come closest; or "outside the data", with none.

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
    models = ResponseModels.of(models)
    inputs, names = models.inputs, [*models.inputs, *models.responses]
    if (minimize is None) == (maximize is None):
        raise InputError(f"Give either minimize or maximize, as one of {models.responses}.")
    goal = models[str(minimize or maximize)].response
    of_inputs, of_responses = np.hsplit(intervals(limits or {}, names), [len(inputs)])
    points = _operating_points(at, inputs)
    fixed = ~np.isnan(points[0])
    if fixed.all():
        raise InputError("at fixes every input, which leaves none to optimise.")

    box = data_box(models)
    low, high = np.maximum(box[0], of_inputs[0]), np.minimum(box[1], of_inputs[1])
    if len(apart := np.flatnonzero(low > high)):
        j = apart[0]
        raise InputError(
            f"The limits of {inputs[j]!r} are outside its data, {box[0, j]:g} to {box[1, j]:g}."
        )
    descent = Descent(models, goal, -1.0 if maximize else 1.0, of_responses, low, high, fixed, seed)
    rows, statuses = np.full((len(points), len(names)), np.nan), []
    for number, (row, point) in enumerate(zip(rows, points, strict=True), 1):
        if progress:
            progress(f"operating point {number:,} of {len(points):,}")
        best, is_met = descent.best(point)
        row[: len(inputs)] = point if best is None else best
        row[len(inputs) :] = models.predict(row[: len(inputs)])
        statuses.append(OUTSIDE if best is None else OPTIMAL if is_met else UNMET)

    if counts := [f"{s} at {statuses.count(s)}" for s in (UNMET, OUTSIDE) if s in statuses]:
        message = (
            f"Of {len(points)} operating point(s): {', '.join(counts)}. See the status column."
        )
        warnings.warn(message, DataWarning, stacklevel=2)
    return data.joined(pd.DataFrame(rows, columns=names), {"status": statuses}, "_value")


def _operating_points(at: Any, inputs: list[str]) -> Any:
    """(points, inputs), with NaN for the inputs that are free."""
    if at is None or isinstance(at, Mapping):
        axes = {name: np.ravel(values) for name, values in (at or {}).items()}
        _check_count(int(np.prod([float(len(axis)) for axis in axes.values()])))
        table = pd.DataFrame(list(product(*axes.values())), columns=list(axes))
    else:
        table = data.as_table(at)
        _check_count(len(table))
    names = data.match(list(table.columns), inputs, "at: ", "input")
    values = data.full_numbers(table, list(table.columns))
    points = np.full((len(table), len(inputs)), np.nan)
    points[:, [inputs.index(str(name)) for name in names]] = values
    return points


def _check_count(points: int) -> None:
    if not 1 <= points <= MOST_POINTS:
        raise InputError(f"at gives {points:,} operating points; it takes 1 to {MOST_POINTS:,}.")
