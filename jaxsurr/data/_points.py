"""Points to predict at. Plain arrays and mappings pass without importing pandas."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data._names import listed, match


def as_points(points: Any, inputs: tuple[str, ...]) -> Floats:
    """An array (..., inputs) in which an empty cell is NaN."""
    if type(points) is not np.ndarray:
        if hasattr(points, "columns"):
            from jaxsurr.data._columns import as_table, numbers

            return numbers(as_table(points), inputs)
        if hasattr(points, "keys"):
            points = _by_name(points, inputs)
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


def _by_name(points: Mapping[Any, Any], inputs: tuple[str, ...]) -> Any:
    keys = inputs if all(map(points.__contains__, inputs)) else match(inputs, points.keys())
    values = [points[key] for key in keys]
    if {float, int, np.float64}.issuperset(map(type, values)):
        return values
    columns = [
        _floats(value, f"The values of {key!r}") for key, value in zip(keys, values, strict=True)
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
