"""Points to predict at. Plain arrays and mappings pass without importing pandas."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data._levels import Levels
from jaxsurr.data._names import listed
from jaxsurr.data._schema import Schema
from jaxsurr.data.units._conversion import Conversion
from jaxsurr.data.units._stated import units_of

PLAIN_NUMBERS = frozenset({float, int, np.float64})


def as_points(points: Any, schema: Schema | tuple[str, ...]) -> Floats:
    """Points as an array (..., inputs) in the schema's units, in which an empty cell is NaN.

    Args:
        points: a table, a mapping by name, or an array whose last axis is in the schema's order.
            In an array or a list, a level of text is its label or its value.
        schema: the model's inputs.

    Raises:
        InputError: an input is missing, infinite, not a number, an unseen level, or in a unit that
            does not convert.
    """
    if not isinstance(schema, Schema):
        schema = Schema.of(schema)
    inputs = schema.names
    if type(points) is not np.ndarray:
        if hasattr(points, "columns"):
            return schema.read(points)
        if hasattr(points, "keys"):
            points = _by_name(points, schema)
        elif isinstance(points, np.ma.MaskedArray):
            points = np.ma.filled(points.astype(float), np.nan)
    if schema.discrete:
        points = _without_labels(points, schema)
    x = _floats(points, "The points")
    if x.shape[-1:] != (len(inputs),):
        raise InputError(
            f"The points have shape {x.shape}, but the model takes (n, {len(inputs)}), "
            f"or ({len(inputs)},) for one point: {listed(inputs)}."
        )
    # For one point, Python's sum is several times quicker than a NumPy test.
    is_finite = x.size == len(inputs) and math.isfinite(sum(x.ravel().tolist()))
    if not is_finite and np.isinf(x).any():
        *row, position = np.argwhere(np.isinf(x))[0].tolist()
        place = f" in row {row[0]}" if row else ""
        raise InputError(f"Input {inputs[position]!r} is infinite{place}.")
    for position, levels in schema.discrete.items():
        _refuse_unseen(inputs[position], levels, x[..., position])
    return x


def _refuse_unseen(name: str, levels: Levels, values: Floats) -> None:
    if values.ndim == 0 and float(values) in levels.values:  # several times quicker for one point
        return
    if not (unseen := levels.is_unseen(values)).any():
        return
    value = float(values[unseen][0])
    advice = f"An array holds {levels.legend()}." if levels.is_text else levels.advice(value)
    raise InputError(f"Input {name!r} has an unseen level, {value:.12g}. {advice}")


def _without_labels(points: Any, schema: Schema) -> Any:
    """Rows that hold text, such as [0.2, "A"], with each label replaced by its value."""
    if getattr(points, "dtype", np.dtype(object)).kind not in "OU":
        return points
    cells = np.array(points, dtype=object)
    if cells.shape[-1:] == (len(schema.names),):
        for position, levels in schema.discrete.items():
            column = cells[..., position]
            is_label = np.vectorize(isinstance, [bool], excluded={1})(column, str)
            column[is_label] = _label_values(schema.names[position], levels, column[is_label])
    return cells


def _label_values(name: Hashable, levels: Levels, labels: Any) -> Floats:
    cells = np.asarray(labels, dtype=object)
    flat = cells.ravel().tolist()
    found = {label: np.nan if label is None else levels.value_of(label) for label in set(flat)}
    for label in (label for label in flat if found[label] is None):
        raise InputError(f"Input {name!r} has an unseen level, {label!r}. {levels.advice(label)}")
    return np.array([found[label] for label in flat], dtype=float).reshape(cells.shape)


def _by_name(points: Mapping[Any, Any], schema: Schema) -> Any:
    has_text = bool(schema.discrete) and any(each.is_text for each in schema.discrete.values())
    if type(points) is dict and not has_text:
        values = list(map(points.get, schema.names))
        if PLAIN_NUMBERS.issuperset(map(type, values)):
            return values
    found = schema.locate(points.keys(), units_of(points))
    keys = [key for key, _ in found]
    values = [points[key] for key in keys]
    if PLAIN_NUMBERS.issuperset(map(type, values)) and not has_text:
        return [convert(value) for (_, convert), value in zip(found, values, strict=True)]
    columns = [
        _column(key, value, convert, levels)
        for (key, convert), value, levels in zip(found, values, schema.levels, strict=True)
    ]
    try:
        return np.stack(np.broadcast_arrays(*columns), axis=-1)
    except ValueError:
        shapes = {key: each.shape for key, each in zip(keys, columns, strict=True)}
        raise InputError(f"The inputs differ in length: {shapes}.") from None


def _column(key: Hashable, given: Any, convert: Conversion, levels: Levels | None) -> Any:
    if levels and levels.is_text:
        return _label_values(key, levels, given)
    return convert(_floats(getattr(given, "magnitude", given), f"The values of {key!r}"))


def _floats(values: Any, what: str) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (ValueError, TypeError) as error:
        raise InputError(f"{what} are not an array of numbers: {error}") from None
