"""Limits that a design question puts on a model's inputs and responses."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Mask
from jaxsurr.data import Schema
from jaxsurr.response import ResponseModels
from jaxsurr.response.fitting import is_count


def intervals(limits: Mapping[str, Any], schema: Schema | Sequence[str]) -> Floats:
    """(2, names) in the schema's units, from fixed values or from pairs that may hold None.

    An open end is infinite.
    """
    schema = schema if isinstance(schema, Schema) else Schema.of(schema)
    ends = np.tile([[-np.inf], [np.inf]], len(schema.names))
    places = schema.place(list(limits), {}, "limits: ", "name")
    for (name, given), (position, convert) in zip(limits.items(), places, strict=True):
        try:
            low, high = (given, given) if isinstance(given, Real) else given
            pair = -np.inf if low is None else float(low), np.inf if high is None else float(high)
        except (TypeError, ValueError):
            pair = np.nan, np.nan
        if not pair[0] <= pair[1] or isinstance(given, str):
            raise InputError(
                f"The limits of {name!r} are (low, high), with None for an open end; not {given!r}."
            )
        ends[:, position] = convert(np.array(pair))
    return ends


def data_box(models: ResponseModels) -> Floats:
    """(2, inputs): the ranges that every model has data in."""
    low = np.max([model.points.min(axis=0) for model in models.values()], axis=0)
    high = np.min([model.points.max(axis=0) for model in models.values()], axis=0)
    return np.array([low, np.maximum(low, high)])


def counts(models: ResponseModels, continuous: Sequence[str] | str) -> Mask:
    """Which inputs are switches or counts in every model's rows, but for those named."""
    found = np.all([list(map(is_count, model.points.T)) for model in models.values()], axis=0)
    names = [continuous] if isinstance(continuous, str) else list(continuous)
    for position, _ in models.schema.place(names, {}, "continuous: ", "input"):
        found[position] = False
    return np.asarray(found)


def on_levels(box: Floats, whole: Mask, names: Sequence[str]) -> Floats:
    """The box, with each count's range drawn in to the levels within it."""
    low, high = np.where(whole, [np.ceil(box[0]), np.floor(box[1])], box)
    if len(empty := np.flatnonzero(whole & (low > high))):
        name = names[int(empty[0])]
        raise InputError(
            f"{name!r} takes only whole numbers, and its limits hold none. If it can lie between "
            f"them, pass continuous=[{name!r}] (--continuous)."
        )
    return np.array([low, high])


def spread_over(shares: Floats, box: Floats, whole: Mask) -> Floats:
    """Points in the box from shares in [0, 1), with every level of a count equally likely."""
    low, high = box
    offsets = shares * (high - low + whole)
    return np.asarray(low + np.where(whole, np.floor(offsets), offsets))


def narrowed_box(models: ResponseModels, limits: Mapping[str, Any]) -> Floats:
    """The inputs' limits, with the data's range at each open end."""
    ends, box = intervals(limits, models.schema), data_box(models)
    return np.where(np.isfinite(ends), ends, np.clip(box, *ends))
