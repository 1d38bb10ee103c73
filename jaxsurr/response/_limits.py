"""Limits that a design question puts on a model's inputs and responses."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data import match
from jaxsurr.response._several import ResponseModels


def intervals(limits: Mapping[str, Any], names: Sequence[str]) -> Floats:
    """(2, names), infinite where open, from fixed values or from pairs that may hold None."""
    ends = np.tile([[-np.inf], [np.inf]], len(names))
    for name, given in zip(
        match(list(limits), names, "limits: ", "name"), limits.values(), strict=True
    ):
        try:
            low, high = (given, given) if isinstance(given, Real) else given
            pair = -np.inf if low is None else float(low), np.inf if high is None else float(high)
        except (TypeError, ValueError):
            pair = np.nan, np.nan
        if not pair[0] <= pair[1] or isinstance(given, str):
            raise InputError(
                f"The limits of {name!r} are (low, high), with None for an open end; not {given!r}."
            )
        ends[:, names.index(str(name))] = pair
    return ends


def data_box(models: ResponseModels) -> Floats:
    """(2, inputs): the ranges that every model has data in."""
    low = np.max([model.points.min(axis=0) for model in models.values()], axis=0)
    high = np.min([model.points.max(axis=0) for model in models.values()], axis=0)
    return np.array([low, np.maximum(low, high)])


def narrowed_box(models: ResponseModels, limits: Mapping[str, Any]) -> Floats:
    """The inputs' limits, with the data's range at each open end."""
    ends, box = intervals(limits, models.inputs), data_box(models)
    return np.where(np.isfinite(ends), ends, np.clip(box, *ends))
