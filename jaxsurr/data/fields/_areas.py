"""The sizes of a grid's cells: as given, or from its coordinates."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Mask
from jaxsurr.data._names import listed
from jaxsurr.data.fields._grid import Coordinates
from jaxsurr.data.fields._roles import DISTANCE, axis_of, is_size


def trapezoid_weights(positions: Floats) -> Floats:
    """The length that each of some ordered positions stands for in the trapezoid rule."""
    steps = np.abs(np.diff(positions))
    return (np.r_[0.0, steps] + np.r_[steps, 0.0]) / 2 if len(steps) else np.ones(1)


def given_coordinates(coords: Any, space: tuple[int, ...]) -> tuple[tuple[str, ...], Coordinates]:
    """Dimensions and coordinates from one array an axis, or from an array of scattered points."""
    if not isinstance(coords, Mapping):
        scattered = not isinstance(coords, Sequence) and np.ndim(coords) == 2
        columns = np.transpose(coords) if scattered else coords
        coords = dict(zip("xyz", [columns] if np.isscalar(columns[0]) else columns, strict=False))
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
    """The cells' sizes: the `weights`, or else a coordinate of sizes, or else from positions.

    None if the points are scattered and nothing gives their sizes.
    """
    if weights is None:
        stated = list(filter(is_size, coords))
        if not stated:
            return _from_coordinates(dims, coords, space)
        if len(stated) > 1:
            raise InputError(
                f"Each of {listed(stated)} could be the cells' sizes. Keep one in the files, or "
                "pass it as weights."
            )
        weights = _broadcastable(*coords[stated[0]], dims)
    elif hasattr(weights, "dims") and set(weights.dims) <= set(dims):
        weights = _broadcastable(weights.dims, weights.values, dims)
    try:
        areas = np.broadcast_to(np.asarray(weights, dtype=float), space)
    except (ValueError, TypeError):
        raise InputError(f"weights are a number for each cell, of shape {space}.") from None
    if (areas < 0).any() or np.isinf(areas).any() or not (areas > 0).any():
        raise InputError("weights are the cells' sizes: finite, not negative, and not all zero.")
    return areas


def checked_areas(areas: Floats | None, valid: Mask) -> Floats | None:
    """The sizes with 0 for NaN, which only a masked cell may have."""
    if areas is None:
        return None
    is_used = valid.reshape(*areas.shape, -1).any(axis=-1)
    if len(lacking := np.argwhere(np.isnan(areas) & is_used)):
        raise InputError(
            f"{len(lacking):,} cell(s) have values but no size or weight, the first at index "
            f"{tuple(lacking[0].tolist())}. Give each one, or 0 to leave it out."
        )
    return np.nan_to_num(areas)


def _from_coordinates(
    dims: tuple[str, ...], coords: Coordinates, space: tuple[int, ...]
) -> Floats | None:
    # Beside x, y and z, other coordinates are labels.
    positions = {name: c for name, c in coords.items() if axis_of(name)}
    if len(positions) < len(dims):
        positions = coords
    curvilinear = [
        _broadcastable(*c, dims) for c in positions.values() if len(c[0]) == len(dims) > 1
    ]
    if len(curvilinear) >= len(dims) and min(space) > 1:
        # √det(JᵀJ) also measures a surface that curves through three dimensions.
        jacobian = np.moveaxis(np.array([np.gradient(c) for c in curvilinear]), (0, 1), (-2, -1))
        stretch = np.sqrt(np.abs(np.linalg.det(jacobian.swapaxes(-1, -2) @ jacobian)))
        return np.nan_to_num(stretch) * _product_weights([np.arange(size) for size in space])
    axes = [_axis(dim, coords) for dim in dims]
    return None if any(axis is None for axis in axes) else _product_weights(axes)


def _axis(dim: str, coords: Coordinates) -> Floats | None:
    """The distinct positions along a dimension; None if its points are scattered."""
    along = {name: values for name, (dims, values) in coords.items() if dims == (dim,)}
    positions = {axis_of(n): values for n, values in along.items() if axis_of(n) or n == DISTANCE}
    varying = [values for values in positions.values() if np.ptp(values)]
    found = varying or [values for name, values in along.items() if name == dim]
    is_axis = len(found) == 1 and len(np.unique(found[0])) == len(found[0])
    return found[0].astype(float) if is_axis and np.isfinite(found[0]).all() else None


def _product_weights(axes: Sequence[Any]) -> Floats:
    weights = [trapezoid_weights(np.sort(axis))[np.argsort(np.argsort(axis))] for axis in axes]
    return np.asarray(reduce(np.multiply.outer, weights))


def _broadcastable(along: Sequence[str], values: Any, dims: tuple[str, ...]) -> Floats:
    """Values along some of the dimensions, made ready to broadcast over all of them."""
    ordered = np.transpose(values, [along.index(dim) for dim in dims if dim in along])
    return np.expand_dims(ordered, [i for i, dim in enumerate(dims) if dim not in along])
