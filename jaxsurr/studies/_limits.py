"""Limits that a design question puts on a model's inputs and responses."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Mask
from jaxsurr.data import Conversion, Levels, Schema, on_levels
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
        if not pair[0] <= pair[1] or isinstance(given, str | Set):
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


@dataclass(frozen=True)
class Domain:
    """Where a question looks: a box (2, inputs), and the levels that some inputs keep to."""

    box: Floats
    levels: dict[int, Levels]  # by the input's position

    @classmethod
    def of(cls, box: Floats, levels: dict[int, Levels], schema: Schema) -> "Domain":
        """The levels that are in the box, and the box drawn in to those."""
        box = box.copy()
        within = {}
        for j, every in levels.items():
            is_in = np.abs(np.clip(every.values, *box[:, j]) - every.values) <= every.tolerance
            if not is_in.any():
                name = schema.names[j]
                between = f" If it can lie between them, pass continuous=[{name!r}] (--continuous)."
                kind = "its levels" if schema.levels[j] else "whole numbers"
                raise InputError(
                    f"{name!r} takes only {kind}, and its limits hold none of {every}."
                    + between * (schema.levels[j] is None)
                )
            within[j] = every.only(compress(every.labels, is_in))
            box[:, j] = within[j].values[0], within[j].values[-1]
        return cls(box, within)

    def spread(self, shares: Floats) -> Floats:
        """Points from shares in [0, 1), with every level of an input equally likely."""
        low, high = self.box
        x = low + shares * (high - low)
        for j, levels in self.levels.items():
            x[:, j] = np.take(levels.values, (shares[:, j] * len(levels)).astype(int))
        return np.asarray(x)

    def on_levels(self, x: Floats) -> Floats:
        """Points (..., inputs) moved to the nearest levels."""
        return on_levels(x, self.levels)


def levels_and_ranges(
    models: ResponseModels, limits: Mapping[str, Any], continuous: Sequence[str] | str
) -> tuple[dict[int, Levels], dict[str, Any]]:
    """The levels that each input keeps to, and those of the limits that are ranges.

    An input has levels if the models say so, if it is a count and not among the `continuous`, or
    if its limit is a set.
    """
    schema = models.schema
    levels = {}
    for j in np.flatnonzero(counts(models, continuous)).tolist():
        values = np.concatenate([model.points[:, j] for model in models.values()])
        levels[j] = schema.levels[j] or Levels.of(np.unique(values), is_ordered=True)
    ranges = {}
    places = (schema + models.response_schema).place(list(limits), {}, "limits: ", "name")
    for (name, given), (j, convert) in zip(limits.items(), places, strict=True):
        if j < len(schema.names) and is_choice(given, schema.levels[j]):
            levels[j] = chosen_levels(name, given, schema.levels[j], convert)
        else:
            ranges[name] = given
    return levels, ranges


def is_choice(limit: Any, levels: Levels | None) -> bool:
    """Whether a limit picks levels. A set does, and a tuple of numbers is a range."""
    if levels is None:
        return isinstance(limit, Set)
    if levels.is_text or isinstance(limit, Set | Real | str):
        return True
    return not levels.is_ordered and not isinstance(limit, tuple)


def chosen_levels(name: str, given: Any, levels: Levels | None, convert: Conversion) -> Levels:
    """The levels that a label or a collection of them names; any numbers, if it has none."""
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    labels = [given] if is_one else list(given)
    labels = [convert(label) if isinstance(label, Real) else label for label in labels]
    if not labels:
        raise InputError(f"The limits of {name!r} name no level.")
    if levels is None:
        if not all(isinstance(label, Real) and math.isfinite(label) for label in labels):
            raise InputError(f"The levels of {name!r} are numbers, not {given!r}.")
        return Levels.of(labels, is_ordered=True)
    values = [levels.value_of(label) for label in labels]
    for label, value in zip(labels, values, strict=True):
        if value not in levels.values:
            raise InputError(f"limits: {name!r} has no level {label!r}. {levels.advice(label)}")
    return levels.only(compress(levels.labels, (value in values for value in levels.values)))


def counts(models: ResponseModels, continuous: Sequence[str] | str) -> Mask:
    """Which inputs have levels, or are counts in every model's rows and are not named."""
    found = np.all([list(map(is_count, model.points.T)) for model in models.values()], axis=0)
    found[list(models.schema.discrete)] = True
    names = [continuous] if isinstance(continuous, str) else list(continuous)
    for j, _ in models.schema.place(names, {}, "continuous: ", "input"):
        if levels := models.schema.levels[j]:
            raise InputError(f"continuous: the model has {models.inputs[j]!r} only at {levels}.")
        found[j] = False
    return np.asarray(found)


def narrowed_box(models: ResponseModels, limits: Mapping[str, Any]) -> Floats:
    """The inputs' limits, with the data's range at each open end."""
    ends, box = intervals(limits, models.schema), data_box(models)
    return np.where(np.isfinite(ends), ends, np.clip(box, *ends))
