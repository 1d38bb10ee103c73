"""The snapshots of one case, read now from an array, a DataArray or a Dataset."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Array, Floats
from jaxsurr.data._field_units import field_unit
from jaxsurr.data._grid import Coordinates
from jaxsurr.data._names import listed
from jaxsurr.data._roles import (
    CELL_DIMENSION,
    CHANNEL,
    DISTANCE,
    axis_of,
    best_clock,
    is_size,
    is_time,
    is_time_dimension,
)

MOST_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class Snapshots:
    values: Array  # (time, *space), then the channels if there are any
    times: Floats | None = None
    channels: tuple[str, ...] = ()
    dims: tuple[str, ...] = ()  # of space; empty for a plain array
    coords: Coordinates = field(default_factory=dict)
    name: str = "field"
    stated: dict[str, str] = field(default_factory=dict)  # units: its own, channels', coordinates'
    cell_dimension: int = 0
    time_unit: str = ""

    def unit(self, name: str) -> str:
        """Of the field, a channel or a coordinate; "" if none was stated."""
        whole = self.stated.get(self.name) if name in self.channels else ""
        return field_unit(name, self.stated.get(name, whole))


def check_cells(shape: Sequence[int], who: str) -> None:
    if (cells := math.prod(shape)) > MOST_CELLS:
        raise InputError(f"{who} has {cells:,} values in a snapshot; the limit is {MOST_CELLS:,}.")


def read_now(case: Any, who: str, steady: bool, channels: Sequence[str] | None) -> Snapshots:
    try:
        for each in fields_of(case) if steady else ():
            check_cells(getattr(each, "shape", ()), who)
        if hasattr(case, "data_vars"):
            return _stacked(case, who, steady, channels)
        if hasattr(case, "dims") and hasattr(case, "coords"):
            return _labelled(case, who, steady, channels)
    except (OSError, RuntimeError) as error:  # of a file that is read only now
        raise InputError(f"{who} cannot be read: {error}.") from error
    values = _floats(case, who)
    return Snapshots(values[None] if steady else values, channels=tuple(channels or ()))


def fields_of(case: Any) -> list[Any]:
    return list(case.values()) if hasattr(case, "data_vars") else [case]


def free_dims(array: Any) -> list[Any]:
    """The dimensions that are known neither as space nor as channels."""
    placed = [c.dims for n, c in array.coords.items() if axis_of(n) or n == DISTANCE]
    # The positions of a moving or morphed mesh lie along every dimension.
    moving = [dims for dims in placed if len(dims) == array.ndim > len(placed)]
    space = {dim for dims in placed for dim in dims[dims in moving :]}
    return [d for d in array.dims if not (d in space or axis_of(d) or CHANNEL.fullmatch(str(d)))]


def cell_dimension(case: Any) -> int:
    """2 if the points are known to form a surface or plane, 3 a volume; 0 if they are a cloud."""
    positions = [coord for name, coord in case.coords.items() if axis_of(name)]
    axes = len({dim for coord in positions for dim, size in coord.sizes.items() if size > 1})
    stated = (coord.attrs.get(CELL_DIMENSION, 0) for coord in positions)
    return axes if axes > 1 else int(max(stated, default=0))


def time_dim(array: Any, who: str) -> Any:
    """The one that is named so or has a clock, or else the first that is not space."""
    named = [dim for dim in array.dims if is_time_dimension(dim)]
    clocked = [c.dims[0] for name, c in array.coords.items() if c.ndim == 1 and is_time(name)]
    if not (found := named or clocked or free_dims(array)):
        raise InputError(
            f"{who} has no time among {listed(array.dims)}. Name that dimension 'time', or pass "
            "steady=True (--steady)."
        )
    return found[0]


def clock_of(array: Any, time: Any) -> dict[str, Any]:
    """The `times` and `time_unit` along a dimension, if it has any."""
    along = [name for name, coord in array.coords.items() if coord.dims == (time,)]
    name = best_clock(along) or time
    if name not in along:
        return {}
    clock = array[name]
    return {"times": clock.values, "time_unit": field_unit(name, clock.attrs.get("units"))}


def _stacked(dataset: Any, who: str, steady: bool, channels: Sequence[str] | None) -> Snapshots:
    """The variables with the most dimensions are the channels; the others are signals."""
    most = max((variable.ndim for variable in dataset.values()), default=0)
    names = [name for name, variable in dataset.items() if variable.ndim == most]
    if len({frozenset(dataset[name].dims) for name in names}) != 1:
        raise InputError(
            f"{who} has no one field among {listed(names)}. Select a variable (--variable)."
        )
    describing = [n for n in dataset if n not in names and (axis_of(n) or is_size(n))]
    dataset = dataset.set_coords(describing)
    if len(names) == 1:
        return _labelled(dataset[names[0]], who, steady, channels)
    array = dataset[names].to_dataarray("channel", name="field").drop_attrs(deep=False)
    found = _labelled(array, who, steady, channels)
    return replace(found, stated=found.stated | _units({name: dataset[name] for name in names}))


def _labelled(array: Any, who: str, steady: bool, channels: Sequence[str] | None) -> Snapshots:
    named = [dim for dim in array.dims if is_time_dimension(dim)]
    if steady and named:
        if array.sizes[named[0]] > 1:
            raise InputError(f"{who} has {array.sizes[named[0]]} times, so it is not steady.")
        array = array.squeeze(named[0], drop=True)
    time = [] if steady or not array.dims else [time_dim(array, who)]
    last = [dim for dim in array.dims if CHANNEL.fullmatch(str(dim))]
    last = (last or [dim for dim in array.dims if channels and dim not in time][-1:])[:1]
    array = array.transpose(*time, ..., *last)
    space = [dim for dim in array.dims if dim not in time + last]
    values = _floats(array.values, who)
    labels = array[last[0]].values if last else np.array([])
    coords = {
        str(name): coord
        for name, coord in array.coords.items()
        if coord.dims and set(coord.dims) <= set(space) and coord.dtype.kind in "fiu"
    }
    name = str(array.name or "field")
    return Snapshots(
        values[None] if steady else values,
        # A case's own names come first, since another may hold its channels in another order.
        channels=tuple(map(str, labels if labels.dtype.kind in "OUT" else channels or labels)),
        dims=tuple(map(str, space)),
        coords={key: (tuple(map(str, each.dims)), each.values) for key, each in coords.items()},
        name=name,
        stated=_units(coords | {name: array}),
        cell_dimension=cell_dimension(array),
        **(clock_of(array, time[0]) if time else {}),
    )


def _units(items: dict[Any, Any]) -> dict[str, str]:
    return {str(n): str(item.attrs["units"]) for n, item in items.items() if "units" in item.attrs}


def _floats(values: Any, who: str) -> Array:
    try:
        array = np.ma.asarray(values) if np.ma.isMaskedArray(values) else np.asarray(values)
        if array.dtype.kind not in "fiub":
            raise TypeError(f"its type is {array.dtype}")
    except (ValueError, TypeError) as error:
        raise InputError(f"{who} is not an array of real numbers: {error}.") from None
    dtype = np.float32 if array.dtype.itemsize <= 4 and array.dtype.kind == "f" else np.float64
    return np.ma.filled(array.astype(dtype, copy=False), np.nan)
