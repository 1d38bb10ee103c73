"""Putting named arrays together as a field, when the file does not say which axis is which."""

import re
from collections.abc import Sequence

import numpy as np
import xarray as xr

from jaxsurr._errors import InputError
from jaxsurr._types import Array
from jaxsurr.data._areas import AREA
from jaxsurr.data._cases import MOST_CONDITIONS
from jaxsurr.data._in_memory import TIME
from jaxsurr.data._names import listed

AXIS = re.compile(r"[xyz]", re.IGNORECASE)
POINTS = re.compile(r"points|coords|coordinates|nodes|xyz?", re.IGNORECASE)


def is_coordinate(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in (TIME, AXIS, POINTS, AREA))


def labelled(arrays: dict[str, Array], fields: list[str], dims: Sequence[str] | None) -> xr.Dataset:
    shape = arrays[fields[0]].shape
    others = {name: array for name, array in arrays.items() if name not in fields}
    for name in [n for n, a in others.items() if POINTS.fullmatch(n) and a.ndim == 2]:
        points = others.pop(name)
        others |= dict(zip("xyz", points.T if points.shape[1] <= 3 else points, strict=False))
    # MATLAB and HDF5 writers keep vectors and numbers as matrices.
    others = {name: np.squeeze(array) for name, array in others.items()}
    if dims and len(dims) != len(shape):
        raise InputError(f"{listed(dims)} do not name the axes of a field of shape {shape}")
    dims = list(dims or _guessed_dims(shape, others))

    dataset = xr.Dataset({name: arrays[name] for name in fields})
    dataset = dataset.rename(dict(zip(arrays[fields[0]].dims, dims, strict=True)))
    for name, array in others.items():
        if is_coordinate(name):
            along = [name] if name in dims and array.ndim == 1 else _along(array.shape, shape, dims)
            if along is None:
                raise InputError(f"{name!r} has shape {array.shape}, but the field has {shape}")
            dataset.coords[name] = along, array
        elif array.shape in ((), shape[:1]):
            dataset[name] = dims[: array.ndim], array
        elif array.ndim == 2 < len(array) == shape[0] and array.shape[1] < min(
            MOST_CONDITIONS, shape[1]
        ):
            dataset.update({f"{name}_{j}": (dims[0], c) for j, c in enumerate(array.T, 1)})
    return dataset


def _guessed_dims(shape: tuple[int, ...], others: dict[str, Array]) -> list[str]:
    """By length. Time comes before space, so it takes the first axis that fits and x the last."""
    dims: list[str | None] = [None] * len(shape)
    vectors = {name: array for name, array in sorted(others.items()) if array.ndim == 1}
    for name in filter(TIME.fullmatch, vectors):
        if len(vectors[name]) in shape and dims[axis := shape.index(len(vectors[name]))] is None:
            dims[axis] = name
    for size in set(shape):
        names = [name for name in vectors if AXIS.fullmatch(name) and len(vectors[name]) == size]
        free = [axis for axis, dim in enumerate(dims) if dim is None and shape[axis] == size]
        if len(names) > len(free) > 0:
            dims[free[-1]] = "point"
        elif names and free:
            if not all(np.array_equal(vectors[name], vectors[names[0]]) for name in names):
                raise InputError(
                    f"{listed(names)} have the same length, so the order of the axes is unknown. "
                    "Name them, as in --dims time,y,x"
                )
            for name, axis in zip(names, free[-len(names) :], strict=True):
                dims[axis] = name
    return [dim or f"axis_{axis}" for axis, dim in enumerate(dims)]


def _along(own: tuple[int, ...], shape: tuple[int, ...], dims: list[str]) -> list[str] | None:
    """The last run of the field's axes that has an array's shape."""
    starts = [i for i in range(len(shape) + 1) if shape[i : i + len(own)] == own]
    return dims[starts[-1] : starts[-1] + len(own)] if starts else None
