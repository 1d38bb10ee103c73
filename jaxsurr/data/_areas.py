"""The sizes of a grid's cells: as given, or from its coordinates."""

import re
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data._grid import Coordinates

AREA = re.compile(r"(cell_?)?(areas?|volumes?|weights?)", re.IGNORECASE)


def trapezoid_weights(positions: Floats) -> Floats:
    steps = np.abs(np.diff(positions))
    return (np.r_[0.0, steps] + np.r_[steps, 0.0]) / 2 if len(steps) else np.ones(1)


def given_coordinates(coords: Any, space: tuple[int, ...]) -> tuple[tuple[str, ...], Coordinates]:
    """Dimensions and coordinates from one array an axis, or from an array of scattered points."""
    if not isinstance(coords, Mapping):
        scattered = not isinstance(coords, Sequence) and np.ndim(coords) == 2
        columns = (
            np.transpose(coords) if scattered else [coords] if np.isscalar(coords[0]) else coords
        )
        coords = dict(zip("xyz", columns, strict=False))
    try:
        arrays = {str(name): np.asarray(values, dtype=float) for name, values in coords.items()}
    except (ValueError, TypeError) as error:
        raise InputError(f"coords are not arrays of numbers: {error}") from None
    shapes = [array.shape for array in arrays.values()]
    if shapes == [(size,) for size in space]:
        return tuple(arrays), {name: ((name,), array) for name, array in arrays.items()}
    if set(shapes) == {space}:
        dims = default_dims(space)
        return dims, {name: (dims, array) for name, array in arrays.items()}
    raise InputError(
        f"coords have shapes {shapes}, but the fields' space is {space}. Give one array for each "
        "axis, or arrays of that whole shape. Name the channels if the last axis holds them."
    )


def default_dims(space: tuple[int, ...]) -> tuple[str, ...]:
    return ("point",) if len(space) == 1 else tuple(f"axis_{i}" for i in range(len(space)))


def cell_areas(
    weights: Any, dims: tuple[str, ...], coords: Coordinates, space: tuple[int, ...]
) -> Floats | None:
    if weights is None:
        weights = next((c for name, c in coords.items() if AREA.fullmatch(name)), None)
        if weights is None:
            return _from_coordinates(dims, coords, space)
        weights = _spread(weights[0], weights[1], dims)
    elif hasattr(weights, "dims") and set(weights.dims) <= set(dims):
        weights = _spread(weights.dims, weights.values, dims)
    try:
        areas = np.broadcast_to(np.asarray(weights, dtype=float), space)
    except (ValueError, TypeError):
        raise InputError(f"weights are a number for each cell, of shape {space}.") from None
    if (areas < 0).any() or np.isinf(areas).any() or not (areas > 0).any():
        raise InputError("weights are the cells' sizes: finite, not negative, and not all zero.")
    return np.nan_to_num(areas)


def _from_coordinates(
    dims: tuple[str, ...], coords: Coordinates, space: tuple[int, ...]
) -> Floats | None:
    curvilinear = [_spread(*c, dims) for c in coords.values() if len(c[0]) == len(dims) > 1]
    if len(curvilinear) >= len(dims) and min(space) > 1:
        # √det(JᵀJ) also measures a surface that curves through three dimensions.
        jacobian = np.moveaxis(np.array([np.gradient(c) for c in curvilinear]), (0, 1), (-2, -1))
        stretch = np.sqrt(np.abs(np.linalg.det(jacobian.swapaxes(-1, -2) @ jacobian)))
        return np.nan_to_num(stretch) * _outer([np.arange(size) for size in space])
    axes = [coords[dim][1].astype(float) for dim in dims if dim in coords]
    is_ordered = all((np.diff(axis) > 0).all() or (np.diff(axis) < 0).all() for axis in axes)
    return _outer(axes) if len(axes) == len(dims) and is_ordered else None


def _outer(axes: Sequence[Any]) -> Floats:
    return np.asarray(reduce(np.multiply.outer, map(trapezoid_weights, axes)))


def _spread(along: Sequence[str], values: Any, dims: tuple[str, ...]) -> Floats:
    """Values along some of the dimensions, made ready to broadcast over all of them."""
    ordered = np.transpose(values, [along.index(dim) for dim in dims if dim in along])
    return np.expand_dims(ordered, [i for i, dim in enumerate(dims) if dim not in along])
