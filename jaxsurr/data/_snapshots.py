"""The snapshots of one case, from an array, a DataArray or a Dataset."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Array, Floats
from jaxsurr.data._grid import Coordinates, Grid
from jaxsurr.data._names import listed

TIME = re.compile(r"t|t_s|zeit|times?(_?(s|steps?|stamps?))?|steps?|snapshots?|frames?", re.I)
CHANNEL = re.compile(r"channels?|components?|variables?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Snapshots:
    values: Array  # (time, *space), then the channels if there are any
    times: Floats | None = None
    channels: tuple[str, ...] = ()
    dims: tuple[str, ...] = ()  # of space; empty for a plain array
    coords: Coordinates = field(default_factory=dict)
    name: str = "field"
    units: str = ""


def as_snapshots(
    case: Any,
    who: str,
    *,
    steady: bool = False,
    times: Any = None,
    dt: float | None = None,
    channels: Sequence[str] | None = None,
) -> Snapshots:
    """`who` starts each message. The values are not copied if they are float32 or float64."""
    if hasattr(case := opened(case), "data_vars"):
        case = _stacked(case, who)
    if hasattr(case, "dims") and hasattr(case, "coords"):
        found = _labelled(case, who, steady, channels)
    else:
        values = _floats(case, who)
        found = Snapshots(values[None] if steady else values, channels=tuple(channels or ()))
    shape = found.values.shape
    if len(shape) < 2 + bool(found.channels) or 0 in shape:
        expected = "(*space)" if steady else "(time, *space), or (*space) with steady=True"
        raise InputError(f"{who} has shape {shape[steady:]}, but a field is {expected}.")
    if found.channels and shape[-1] != len(found.channels):
        raise InputError(
            f"{who} has {shape[-1]} values along its last axis, but the channels are "
            f"{listed(found.channels)}."
        )
    if dt is not None:
        if times is not None or isinstance(dt, str) or not 0 < dt < np.inf:
            raise InputError(f"dt is a positive number, given in place of times; not {dt!r}.")
        times = dt * np.arange(shape[0])
    times = found.times if times is None else times
    return found if times is None else replace(found, times=_times(times, shape[0], who))


def opened(case: Any) -> Any:
    """A path stands for the field in its file."""
    if not isinstance(case, str | os.PathLike):
        return case
    from jaxsurr.data._field_files import read_field

    return read_field(case)


def on_grid(case: Snapshots, grid: Grid, who: str) -> Array:
    """The values with their axes, points and channels in the grid's order."""
    values, dims = case.values, case.dims
    if set(dims) == set(grid.dims):
        order = [0, *(1 + dims.index(dim) for dim in grid.dims)]
        values = values.transpose(*order, *range(len(order), values.ndim))
    elif set(dims) & set(grid.dims):
        raise InputError(f"{who} lies along {listed(dims)}, not {listed(grid.dims)}.")
    if values.shape[1:] != grid.shape:
        raise InputError(f"{who} has fields of shape {values.shape[1:]}, not {grid.shape}.")
    if case.channels and grid.channels and case.channels != grid.channels:
        if set(case.channels) != set(grid.channels):
            raise InputError(f"{who} has {listed(case.channels)}, not {listed(grid.channels)}.")
        values = values[..., [case.channels.index(name) for name in grid.channels]]
    for name in sorted(set(case.coords) & set(grid.coords)):
        (along, theirs), (ours_along, ours) = case.coords[name], grid.coords[name]
        if set(along) == set(ours_along):
            theirs = theirs.transpose([along.index(dim) for dim in ours_along])
        if _same(theirs, ours):
            continue
        if ours_along != (name,) or not _same(theirs[::-1], ours):
            raise InputError(f"{who} is on another grid: its coordinate {name!r} differs.")
        values = np.flip(values, 1 + grid.dims.index(name))
    return values


def _same(theirs: Array, ours: Array) -> bool:
    """To the digits that a text file keeps."""
    return theirs.shape == ours.shape and np.allclose(theirs, ours, 1e-6, 1e-4 * np.ptp(ours), True)


def _stacked(dataset: Any, who: str) -> Any:
    """The variables with the most dimensions are the channels; the others are signals."""
    most = max((variable.ndim for variable in dataset.values()), default=0)
    names = [name for name, variable in dataset.items() if variable.ndim == most]
    if len({frozenset(dataset[name].dims) for name in names}) != 1:
        raise InputError(f"{who} has no one field among {listed(names)}. Select a variable.")
    if len(names) == 1:
        return dataset[names[0]]
    return dataset[names].to_dataarray("channel", name="field").drop_attrs(deep=False)


def _labelled(array: Any, who: str, steady: bool, channels: Sequence[str] | None) -> Snapshots:
    named = [dim for dim in array.dims if TIME.fullmatch(str(dim))]
    if steady and named:
        if array.sizes[named[0]] > 1:
            raise InputError(f"{who} has {array.sizes[named[0]]} times, so it is not steady.")
        array = array.squeeze(named[0], drop=True)
    if not steady and not named and {"x", "y", "z"} & {str(dim).lower() for dim in array.dims[:1]}:
        raise InputError(
            f"{who} has no time among {listed(array.dims)}. Name that dimension 'time', or pass "
            "steady=True (--steady)."
        )
    time = [] if steady else list(named or array.dims)[:1]
    last = [dim for dim in array.dims if CHANNEL.fullmatch(str(dim))]
    last = (last or list(array.dims[-1:] if channels else ()))[:1]
    array = array.transpose(*time, ..., *last)
    space = [dim for dim in array.dims if dim not in time + last]
    clocks = [
        clock.values
        for name, clock in array.coords.items()
        if time and clock.dims == (*time,) and (name in time or TIME.fullmatch(str(name)))
    ]
    values = _floats(array.values, who)
    return Snapshots(
        values[None] if steady else values,
        times=clocks[0] if clocks else None,
        channels=tuple(map(str, channels or (array[last[0]].values if last else ()))),
        dims=tuple(map(str, space)),
        coords={
            str(name): (tuple(map(str, coord.dims)), coord.values)
            for name, coord in array.coords.items()
            if coord.dims and set(coord.dims) <= set(space) and coord.dtype.kind in "fiu"
        },
        name=str(array.name or "field"),
        units=str(array.attrs.get("units", "")),
    )


def _floats(values: Any, who: str) -> Array:
    try:
        array = np.ma.asarray(values) if np.ma.isMaskedArray(values) else np.asarray(values)
        if array.dtype.kind not in "fiub":
            raise TypeError(f"its type is {array.dtype}")
    except (ValueError, TypeError) as error:
        raise InputError(f"{who} is not an array of real numbers: {error}.") from None
    dtype = np.float32 if array.dtype.itemsize <= 4 and array.dtype.kind == "f" else np.float64
    return np.ma.filled(array.astype(dtype, copy=False), np.nan)


def _times(given: Any, count: int, who: str) -> Floats:
    times = np.asarray(given)
    if times.shape != (count,) or times.dtype.kind not in "fiuMm":
        raise InputError(f"{who} has {count} snapshots, so it needs {count} numbers as times.")
    if times.dtype.kind in "Mm":
        times = (times - times[0]) / np.timedelta64(1, "s")
    times = times.astype(float)
    if len(wrong := np.flatnonzero(~(np.diff(times) > 0))):
        raise InputError(
            f"{who}: time goes from {times[wrong[0]]:g} to {times[wrong[0] + 1]:g} at snapshot "
            f"{wrong[0] + 1}. Sort the snapshots, and drop those that a restart repeated."
        )
    return times
