"""Points to predict at. Plain arrays and mappings pass without importing pandas."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data._names import listed
from jaxsurr.data._schema import Schema
from jaxsurr.data.units._stated import units_of

PLAIN_NUMBERS = frozenset({float, int, np.float64})


def as_points(points: Any, schema: Schema | tuple[str, ...]) -> Floats:
    """Points as an array (..., inputs) in the schema's units, in which an empty cell is NaN.

    Args:
        points: a table, a mapping by name, or an array whose last axis is in the schema's order.
        schema: the model's inputs.

    Raises:
        InputError: an input is missing, infinite, not a number, or in a unit that does not convert.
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
    x = _floats(points, "The points")
    if x.shape[-1:] != (len(inputs),):
        raise InputError(
            f"The points have shape {x.shape}, but the model takes (n, {len(inputs)}), "
            f"or ({len(inputs)},) for one point: {listed(inputs)}."
        )
    # For one point, Python's sum is several times quicker than a NumPy test.
    if (x.ndim > 1 or not math.isfinite(sum(x.tolist()))) and np.isinf(x).any():
        *row, position = np.argwhere(np.isinf(x))[0].tolist()
        place = f" in row {row[0]}" if row else ""
        raise InputError(f"Input {inputs[position]!r} is infinite{place}.")
    return x


def _by_name(points: Mapping[Any, Any], schema: Schema) -> Any:
    if type(points) is dict:
        values = list(map(points.get, schema.names))
        if PLAIN_NUMBERS.issuperset(map(type, values)):
            return values
    found = schema.locate(points.keys(), units_of(points))
    keys = [key for key, _ in found]
    values = [points[key] for key in keys]
    if PLAIN_NUMBERS.issuperset(map(type, values)):
        return [convert(value) for (_, convert), value in zip(found, values, strict=True)]
    columns = [
        convert(_floats(getattr(value, "magnitude", value), f"The values of {key!r}"))
        for (key, convert), value in zip(found, values, strict=True)
    ]
    try:
        return np.stack(np.broadcast_arrays(*columns), axis=-1)
    except ValueError:
        shapes = {key: each.shape for key, each in zip(keys, columns, strict=True)}
        raise InputError(f"The inputs differ in length: {shapes}.") from None


def _floats(values: Any, what: str) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (ValueError, TypeError) as error:
        raise InputError(f"{what} are not an array of numbers: {error}") from None
