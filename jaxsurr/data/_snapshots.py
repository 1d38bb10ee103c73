"""The snapshots of one case, from an array, a DataArray or a Dataset."""

import math
import mmap
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Array, Floats
from jaxsurr.data._grid import Coordinates
from jaxsurr.data._names import listed
from jaxsurr.data._spool import Source, Spool, mapping

TIME = re.compile(r"t|t_s|zeit|times?(_?(s|steps?|stamps?))?|steps?|snapshots?|frames?", re.I)
MOST_CELLS = 50_000_000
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
    if isinstance(case := opened(case), Spool):
        found = Snapshots(case, channels=tuple(channels or ()))
    elif not steady and _is_on_disk(case):
        found = _unread(case, who, channels)
    else:
        found = _read(case, who, steady, channels)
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


def check_cells(shape: Sequence[int], who: str) -> None:
    if (cells := math.prod(shape)) > MOST_CELLS:
        raise InputError(f"{who} has {cells:,} values in a snapshot; the limit is {MOST_CELLS:,}.")


def _read(case: Any, who: str, steady: bool, channels: Sequence[str] | None) -> Snapshots:
    try:
        for each in _fields(case) if steady else ():
            check_cells(getattr(each, "shape", ()), who)
        if hasattr(case, "data_vars"):
            case = _stacked(case, who)
        if hasattr(case, "dims") and hasattr(case, "coords"):
            return _labelled(case, who, steady, channels)
    except (OSError, RuntimeError) as error:  # of a file that is read only now
        raise InputError(f"{who} cannot be read: {error}.") from error
    values = _floats(case, who)
    return Snapshots(values[None] if steady else values, channels=tuple(channels or ()))


def _fields(case: Any) -> list[Any]:
    return list(case.values()) if hasattr(case, "data_vars") else [case]


def _is_on_disk(case: Any) -> bool:
    def is_unread(field: Any) -> bool:
        if hasattr(field, "variable"):  # xarray has no public test that does not read the values
            return not field.variable._in_memory or mapping(field.data) is not None
        return mapping(field) is not None or hasattr(field, "chunks")  # h5py, Zarr or Dask

    return any(is_unread(field) and field.ndim > 1 for field in _fields(case))


def _unread(case: Any, who: str, channels: Sequence[str] | None) -> Snapshots:
    """All but the values, from the first snapshot."""
    fields = _fields(case)
    field = max(fields, key=lambda each: each.ndim)
    time = _time_dim(field.dims) if hasattr(field, "coords") else None
    count = field.sizes[time] if time else len(field)
    check_cells([field.size // max(count, 1)], who)
    loaded = (f.data if hasattr(f, "variable") and f.variable._in_memory else f for f in fields)
    files = [file for file in map(mapping, loaded) if file and hasattr(mmap, "MADV_DONTNEED")]

    def part(rows: slice) -> Snapshots:
        for file in files:  # or every page that was read would stay in the process
            file.madvise(mmap.MADV_DONTNEED)
        return _read(case.isel({time: rows}) if time else case[rows], who, False, channels)

    first = part(slice(1))
    source = Source((count, *first.values.shape[1:]), first.values.dtype, lambda r: part(r).values)
    return replace(first, values=source, times=_clock(field, time) if time else None)


def _time_dim(dims: Sequence[Any]) -> Any:
    return next((dim for dim in dims if TIME.fullmatch(str(dim))), dims[0])


def _clock(array: Any, time: Any) -> Floats | None:
    clocks = (
        c
        for n, c in array.coords.items()
        if c.dims == (time,) and (n == time or TIME.fullmatch(str(n)))
    )
    return next((clock.values for clock in clocks), None)


def opened(case: Any) -> Any:
    """A path stands for the field in its file."""
    if not isinstance(case, str | os.PathLike):
        return case
    from jaxsurr.data._field_files import read_field

    return read_field(case)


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
    time = [] if steady or not array.dims else [_time_dim(array.dims)]
    last = [dim for dim in array.dims if CHANNEL.fullmatch(str(dim))]
    last = (last or list(array.dims[-1:] if channels else ()))[:1]
    array = array.transpose(*time, ..., *last)
    space = [dim for dim in array.dims if dim not in time + last]
    values = _floats(array.values, who)
    return Snapshots(
        values[None] if steady else values,
        times=_clock(array, time[0]) if time else None,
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
