"""Putting named arrays together as a field, when the file does not say which axis is which."""

import re
from collections.abc import Iterable, Sequence
from itertools import product

import xarray as xr

from jaxsurr._errors import InputError
from jaxsurr.data._names import listed
from jaxsurr.data.fields import _roles
from jaxsurr.data.fields._roles import AXES, axis_of, is_size, is_time

POINTS = re.compile(r"points|coords|coordinates|nodes|xyz?", re.IGNORECASE)

type Arrays = dict[str, xr.Variable]
# For each coordinate, the field's axes that it lies along.
type Layout = dict[str, tuple[int, ...]]


def coordinates_among(names: Iterable[str]) -> list[str]:
    """The names that are those of a position, a time or a cell's size."""
    names = list(names)
    positions = _roles.positions_among(names)
    return [n for n in names if n in positions or is_time(n) or is_size(n) or POINTS.fullmatch(n)]


def labelled(arrays: Arrays, fields: list[str], dims: Sequence[str] | None) -> xr.Dataset:
    """`fields` as variables, with the other arrays as their coordinates and signals."""
    shape = arrays[fields[0]].shape
    if dims and (len(dims) != len(shape) or len(set(dims)) != len(dims)):
        raise InputError(f"{listed(dims)} do not name the axes of a field of shape {shape}")
    # MATLAB and HDF5 writers keep vectors and numbers as matrices.
    others = {name: array.squeeze() for name, array in arrays.items() if name not in fields}
    for name in [n for n, array in others.items() if POINTS.fullmatch(n) and array.ndim == 2]:
        points = others.pop(name)
        columns = points.T if points.shape[1] <= len(AXES) else points
        others |= dict(zip(AXES, columns, strict=False))
    names = {*coordinates_among(others), *(dims or ())}
    coords = {name: array for name, array in others.items() if name in names}

    layout = _layout(coords, shape, dims)
    for name in filter(axis_of, coords):
        coords[name], layout[name] = _without_repeats(coords[name], layout[name])
    dims = list(dims or _axis_names(layout, len(shape)))
    dataset = xr.Dataset({name: arrays[name] for name in fields})
    dataset = dataset.rename(dict(zip(arrays[fields[0]].dims, dims, strict=True)))
    for name, array in coords.items():
        dataset.coords[name] = [dims[axis] for axis in layout[name]], array.values, array.attrs

    space = {axis for name in filter(axis_of, coords) for axis in layout[name]}
    free = [a for a in range(len(shape)) if len(shape) > 1 and (a == 0 or a not in space)]
    for name, array in others.items():
        along = [dims[axis] for axis in free if array.shape[:1] == (shape[axis],)][:1]
        if name in coords or len(along) < min(array.ndim, 1):
            continue
        if array.ndim < 2:
            dataset[name] = along, array.values, array.attrs
        elif array.ndim == 2 < len(array) and array.shape[1] < min(
            _roles.MOST_CONDITIONS, shape[1]
        ):
            columns = enumerate(array.values.T, 1)
            dataset.update({f"{name}_{number}": (along, column) for number, column in columns})
    return dataset


def _layout(coords: Arrays, shape: tuple[int, ...], dims: Sequence[str] | None) -> Layout:
    """The one way in which the coordinates' shapes fit the field's."""
    choices = {
        name: _possible_axes(name, array.shape, shape, dims) for name, array in coords.items()
    }
    for name, places in choices.items():
        if not places:
            raise InputError(f"{name!r} has shape {coords[name].shape}, but the field has {shape}")
    layouts = [dict(zip(choices, each, strict=True)) for each in product(*choices.values())]
    layouts = [each for each in layouts if _keeps_time_apart(each, len(shape))] or layouts
    if len(layouts) > 1:
        doubtful = [name for name in choices if len({each[name] for each in layouts}) > 1]
        raise InputError(
            f"{listed(doubtful)} fit a field of shape {shape} in several ways, so the order of the "
            "axes is unknown. Name them, as in dims=['time', 'y', 'x'] (--dims time,y,x)"
        )
    return layouts[0]


def _possible_axes(
    name: str, own: tuple[int, ...], shape: tuple[int, ...], dims: Sequence[str] | None
) -> list[tuple[int, ...]]:
    """The runs of the field's axes that have a coordinate's shape, and names that suit it."""
    starts = range(len(shape) + 1) if own else [0]
    runs = [tuple(range(i, i + len(own))) for i in starts if shape[i : i + len(own)] == own]
    if not dims or not own:
        return runs
    if len(own) == 1 and (named := [i for i, d in enumerate(dims) if d.lower() == name.lower()]):
        return [run for run in runs if run[0] in named]
    clocks = {axis for axis, dim in enumerate(dims) if _roles.is_time_dimension(dim)}
    return [run for run in runs if bool(clocks & set(run)) == is_time(name)] or runs


def _keeps_time_apart(layout: Layout, axes: int) -> bool:
    """Only a coordinate with the field's whole shape may lie along both time and space."""
    partial = {name: set(along) for name, along in layout.items() if len(along) < axes}
    time = {axis for name, along in partial.items() if is_time(name) for axis in along}
    return not any(time & along for name, along in partial.items() if not is_time(name))


def _without_repeats(
    array: xr.Variable, along: tuple[int, ...]
) -> tuple[xr.Variable, tuple[int, ...]]:
    """A coordinate without the axes along which `meshgrid` merely repeated it."""
    values = array.values
    varies = [bool((values != values.take([0], axis)).any()) for axis in range(array.ndim)]
    if not any(varies):
        return array, along
    kept = tuple(axis for axis, is_kept in zip(along, varies, strict=True) if is_kept)
    return array[tuple(slice(None) if is_kept else 0 for is_kept in varies)], kept


def _axis_names(layout: Layout, axes: int) -> list[str]:
    """An axis takes the name of its clock or its one position. Several positions make points."""
    dims = []
    for axis in range(axes):
        names = [name for name, along in layout.items() if along == (axis,)]
        positions = list({axis_of(name): name for name in names if axis_of(name)}.values())
        if len(positions) > 1:
            dims.append("point")
        else:
            dims.append(str(_roles.best_clock(names) or next(iter(positions), f"axis_{axis}")))
    return dims
