"""A model's response to each input about the mean point, and whether it has the expected sign."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data import Levels, Schema, match
from jaxsurr.response import ResponseSurrogate

STEPS = 41
NEGLIGIBLE_SETBACK = 0.02  # of a trend's span
SIGNS = {1: 1, "+": 1, "rises": 1, -1: -1, "-": -1, "falls": -1}


def sweeps(rows: Floats, point: Floats, steps: int, discrete: Mapping[int, Levels] = {}) -> Floats:
    """(inputs, steps, inputs): each input over the rows' range, the others staying at the point.

    A `discrete` input goes through its levels, each for as many steps.
    """
    values = np.linspace(rows.min(axis=0), rows.max(axis=0), steps)
    for j, levels in discrete.items():
        values[:, j] = np.take(levels.values, np.arange(steps) * len(levels) // steps)
    return np.where(np.eye(len(point), dtype=bool)[:, None], values, point)


def trends(models: Mapping[str, ResponseSurrogate], x: Floats) -> pd.DataFrame:
    """Each input swept over its range with the others at their means: a column for each model.

    An input with levels is held at its typical one, and swept over their values.
    """
    first = next(iter(models.values()))
    discrete = first.schema.discrete
    point = np.where(np.isin(np.arange(x.shape[1]), list(discrete)), first.typical, x.mean(axis=0))
    swept = sweeps(x, point, STEPS, discrete)
    points = swept.reshape(-1, x.shape[1])
    values = swept.diagonal(axis1=0, axis2=2).T
    # NumPy is done with these few points before JAX would have compiled a batch for each model.
    curves = {name: [model.predict(point) for point in points] for name, model in models.items()}
    index = pd.MultiIndex.from_arrays(
        [np.repeat(first.inputs, STEPS), values.ravel()], names=["input", "value"]
    )
    return pd.DataFrame({**curves, "inside": first.inside(points)}, index=index)


def expected_signs(signs: Mapping[str, Any], schema: Schema) -> dict[str, int]:
    for name, sign in signs.items():
        if sign not in SIGNS:
            raise InputError(f"The sign for {name!r} is +1, '+', -1 or '-', not {sign!r}.")
    names = match(list(signs), schema.names, "signs: among the inputs, ")
    for j, levels in schema.discrete.items():
        if schema.names[j] in names and not levels.is_ordered:
            raise InputError(f"signs: {schema.names[j]!r} is a category, which has no order.")
    return {str(name): SIGNS[sign] for name, sign in zip(names, signs.values(), strict=True)}


def broken_signs(
    curves: pd.DataFrame, model: str, signs: Mapping[str, int], error: float
) -> list[str]:
    """The inputs whose trend, within the data, ends the wrong way or turns back on the way.

    Turning back by less than `error`, or than 2% of the trend's span, is not evidence of anything.
    """
    broken = []
    for name, sign in signs.items():
        sweep = curves[curves.index.get_level_values("input") == name]
        supported = sweep[sweep["inside"]] if sweep["inside"].sum() > 1 else sweep
        curve = sign * supported[model].to_numpy()
        setback = np.max(np.maximum.accumulate(curve) - curve)
        if curve[-1] <= curve[0] or setback > max(error, NEGLIGIBLE_SETBACK * np.ptp(curve)):
            broken.append(name)
    return broken
