"""The snapshots of one case, read now from an array, a DataArray or a Dataset."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Array, Floats
from jaxsurr.data._grid import Coordinates
from jaxsurr.data._names import listed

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


def check_cells(shape: Sequence[int], who: str) -> None:
    if (cells := math.prod(shape)) > MOST_CELLS:
        raise InputError(f"{who} has {cells:,} values in a snapshot; the limit is {MOST_CELLS:,}.")


def read_now(case: Any, who: str, steady: bool, channels: Sequence[str] | None) -> Snapshots:
    try:
        for each in fields_of(case) if steady else ():
            check_cells(getattr(each, "shape", ()), who)
        if hasattr(case, "data_vars"):
            case = _stacked(case, who)
        if hasattr(case, "dims") and hasattr(case, "coords"):
            return _labelled(case, who, steady, channels)
    except (OSError, RuntimeError) as error:  # of a file that is read only now
        raise InputError(f"{who} cannot be read: {error}.") from error
    values = _floats(case, who)
    return Snapshots(values[None] if steady else values, channels=tuple(channels or ()))


def fields_of(case: Any) -> list[Any]:
    return list(case.values()) if hasattr(case, "data_vars") else [case]


def time_dim(dims: Sequence[Any]) -> Any:
    return next((dim for dim in dims if TIME.fullmatch(str(dim))), dims[0])


def clock_of(array: Any, time: Any) -> Floats | None:
    clocks = (
        c
        for n, c in array.coords.items()
        if c.dims == (time,) and (n == time or TIME.fullmatch(str(n)))
    )
    return next((clock.values for clock in clocks), None)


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
    time = [] if steady or not array.dims else [time_dim(array.dims)]
    last = [dim for dim in array.dims if CHANNEL.fullmatch(str(dim))]
    last = (last or list(array.dims[-1:] if channels else ()))[:1]
    array = array.transpose(*time, ..., *last)
    space = [dim for dim in array.dims if dim not in time + last]
    values = _floats(array.values, who)
    return Snapshots(
        values[None] if steady else values,
        times=clock_of(array, time[0]) if time else None,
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
