"""`trade_off`: the front between two responses, at an operating point or over a cycle."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Progress, silent
from jaxsurr.calibration._calibrate import calibrate
from jaxsurr.calibration._front import END_ROOM, MOST_POINTS, POINTS, Front, efficient
from jaxsurr.response import ResponseModels
from jaxsurr.studies import optimize
from jaxsurr.studies._limits import intervals

USABLE = ("optimal", "best supported")


def trade_off(
    models: Any,
    *,
    against: str,
    minimize: str | None = None,
    maximize: str | None = None,
    points: int = POINTS,
    progress: Progress | None = None,
    **options: Any,
) -> Front:
    """The best value of one response for each value of another, of which less is better.

    Each point is an optimum under a limit on `against`. The limits are evenly spaced, from where
    none is needed to the least that can be reached.

    Args:
        models: of the same inputs.
        against: a response; over a cycle, also a total such as "nox [g/km]".
        minimize, maximize: the other response.
        points: how many optima to find.
        options: with `axes` and `over`, those of `calibrate`. Otherwise those of `optimize`, whose
            `at` is one operating point.

    Returns:
        A `Front`. Points that others beat in both responses are left out of it.

    Raises:
        InputError: as `calibrate` or `optimize` does; or `at` is not one point within the data.

    Example:
        >>> import jaxsurr as js
        >>> plan = js.design({"load": (0, 1), "egr": (0, 1)}, 60)
        >>> table = plan.assign(fuel=plan.load + plan.egr**2, nox=1 + plan.load - plan.egr)
        >>> models = js.fit(table, response=["fuel", "nox"], inputs="all", model="polynomial")
        >>> front = js.trade_off(
        ...     models, minimize="fuel", against="nox", at={"load": 0.5},
        ...     limits={"egr": (0.2, 0.8)}, points=3,
        ... )
        >>> front.table[["nox", "fuel"]].round(2).to_numpy().tolist()
        [[1.3, 0.54], [1.0, 0.75], [0.7, 1.14]]
    """
    data.check_range("points", points, Integral, 2, MOST_POINTS)
    goal: dict[str, Any] = {"minimize": minimize, "maximize": maximize}
    if "axes" in options or "over" in options:
        if "at" in options or not {"axes", "over"} <= options.keys():
            raise InputError("Give at= for a front at one point, or axes= and over= for a cycle.")
        found = calibrate(models, **goal, progress=progress, **options)
        front = found.front(against, points=points, progress=progress)
        return front if options.get("mean_limits") else replace(front, chosen=None)
    return _at_a_point(ResponseModels.of(models), against, goal, points, progress, **options)


def _at_a_point(
    models: ResponseModels,
    against: str,
    goal: dict[str, Any],
    points: int,
    progress: Progress | None,
    limits: Mapping[str, Any] | None = None,
    **options: Any,
) -> Front:
    other = models[against].response
    schema = models.schema + models.response_schema
    places = schema.place(list(limits or {}), {}, "limits: ", "name")
    is_own = [schema.names[j] == other for j, _ in places]
    pairs = list(zip((limits or {}).items(), is_own, strict=True))
    others = dict(limit for limit, own in pairs if not own)
    low, _ = intervals(dict(limit for limit, own in pairs if own), schema)[
        :, schema.names.index(other)
    ]

    def best(limits: Mapping[str, Any] | None, **aim: Any) -> pd.DataFrame:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)  # the status says the same
            return optimize(models, limits=limits, **aim, **options)

    free = best(limits, **goal)
    if len(free) != 1:
        raise InputError(f"A front is at one operating point, and at gives {len(free)}.")
    if (status := free["status"].iloc[0]) not in USABLE:
        raise InputError(f"There is no front at this operating point: {status}.")
    name = models[goal["minimize"] or goal["maximize"]].response
    if name == other:
        raise InputError(f"A trade-off is between two responses, not {name!r} alone.")
    bounds = np.linspace(free[other].iloc[0], best(limits, minimize=other)[other].iloc[0], points)
    bounds[-1] += END_ROOM * (bounds[0] - bounds[-1])
    rows = [free]
    for number, bound in enumerate(bounds[1:], 2):
        (progress or silent)(f"point {number} of {points} on the front")
        rows.append(best(others | {other: (low, max(low, bound))}, **goal))
    table = pd.concat(rows).query(f"status in {USABLE}")
    sign = -1 if goal["maximize"] else 1
    kept = efficient(table[other].to_numpy(), sign * table[name].to_numpy())
    columns = [other, name, *table.columns.drop([other, name])]
    return Front(table[columns].iloc[kept].reset_index(drop=True))
