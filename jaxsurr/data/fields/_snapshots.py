"""One case's snapshots and their times, from an array, a DataArray, a Dataset or a file."""

import mmap
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data._names import listed
from jaxsurr.data.fields import _dimensions
from jaxsurr.data.fields._dimensions import check_cells, clock_of, fields_of, time_dim
from jaxsurr.data.fields._grid import Coordinates
from jaxsurr.data.fields._roles import CHANNEL, axis_of, field_unit, is_size, is_time_dimension
from jaxsurr.data.fields._spool import Fields, Source, Spool, mapped_file
from jaxsurr.data.fields.meshes._mesh import MappingError, Mesh, mesh_of


@dataclass(frozen=True, eq=False)
class Snapshots[Values: Fields | Spool | Source]:
    """One case. Its values are a `Source` only until `on_grid` has read them."""

    values: Values  # (time, *space), then the channels if there are any
    times: Floats | None = None
    channels: tuple[str, ...] = ()
    dims: tuple[str, ...] = ()  # of space; empty for a plain array
    coords: Coordinates = field(default_factory=dict)
    name: str = "field"
    stated: dict[str, str] = field(default_factory=dict)  # units: its own, channels', coordinates'
    cell_dimension: int = 0
    time_unit: str = ""
    mesh: Mesh | None = None
    mapping_error: MappingError | None = None  # if it came on another mesh than the grid's
    lost_variance: Floats | None = None  # of each cell, where dropouts were filled smoothly

    def unit(self, name: str) -> str:
        """The unit of the field, a channel or a coordinate; "" if none was stated."""
        whole = self.stated.get(self.name) if name in self.channels else ""
        return field_unit(name, self.stated.get(name, whole))


def as_snapshots(
    case: Any,
    who: str,
    *,
    steady: bool = False,
    times: Any = None,
    dt: float | None = None,
    channels: Sequence[str] | None = None,
) -> Snapshots:
    """One case as checked snapshots with their times. Floats are not copied.

    `who` starts each message. `fit_field` documents the other arguments.

    Raises:
        InputError: the case is not a field of real numbers, or its times do not rise.
    """
    if isinstance(case := opened(case), Spool):
        found = Snapshots(case, channels=tuple(channels or ()))
    elif not steady and is_on_disk(case):
        found = read_later(case, who, channels)
    else:
        found = read_now(case, who, steady, channels)
    shape = found.values.shape
    if len(shape) < (3 if found.channels else 2) or 0 in shape:
        expected = "(*space)" if steady else "(time, *space), or (*space) with steady=True"
        raise InputError(
            f"{who} has shape {shape[1:] if steady else shape}, but a field is {expected}."
        )
    if found.channels and shape[-1] != len(found.channels):
        raise InputError(
            f"{who} has {shape[-1]} values along its last axis, but the channels are "
            f"{listed(found.channels)}."
        )
    if dt is not None:
        if times is not None or isinstance(dt, str) or not 0 < dt < np.inf:
            raise InputError(f"dt is a positive number, given in place of times; not {dt!r}.")
        times = dt * np.arange(shape[0])
    if times is not None:
        return replace(found, times=_times(times, shape[0], who), time_unit="")
    if found.times is None:
        return found
    unit = found.time_unit if found.times.dtype.kind in "fiu" else "s"
    return replace(found, times=_times(found.times, shape[0], who), time_unit=unit)


def opened(case: Any) -> Any:
    """A path stands for the field in its file, and a PyVista dataset for its arrays."""
    if hasattr(case, "n_blocks"):
        from jaxsurr.data.fields.formats.blocks._choice import MeshBlock, joined

        blocks = case.recursive_iterator("items", skip_none=True, skip_empty=True)
        case = joined([MeshBlock(*each) for each in blocks], None)
    if hasattr(case, "cast_to_unstructured_grid"):
        from jaxsurr.data.fields.formats._assembly import as_dataset
        from jaxsurr.data.fields.formats._mesh_frames import mesh_frames

        places = mesh_frames(case.copy(deep=False))
        return as_dataset([lambda _: (places, "The mesh")], None, None)
    if not isinstance(case, str | os.PathLike):
        return case
    from jaxsurr.data.fields._files import read_field

    return read_field(case)


def _times(given: Any, count: int, who: str) -> Floats:
    times = np.asarray(given)
    if times.shape == (count,) and hasattr(times[0], "timetuple"):  # such as a noleap calendar's
        times = np.array([(time - times[0]).total_seconds() for time in times])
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


def is_on_disk(case: Any) -> bool:
    def is_unread(field: Any) -> bool:
        if hasattr(field, "variable"):  # xarray has no public test that does not read the values
            return not field.variable._in_memory or mapped_file(field.data) is not None
        return mapped_file(field) is not None or hasattr(field, "chunks")  # h5py, Zarr or Dask

    return any(is_unread(field) and field.ndim > 1 for field in fields_of(case))


def read_later(case: Any, who: str, channels: Sequence[str] | None) -> Snapshots:
    """A case whose values stay on disk. Everything else comes from its first snapshot."""
    fields = fields_of(case)
    field = max(fields, key=lambda each: each.ndim)
    time = time_dim(field, who) if hasattr(field, "coords") else None
    count = field.sizes[time] if time else len(field)
    check_cells([field.size // max(count, 1)], who)
    loaded = (f.data if hasattr(f, "variable") and f.variable._in_memory else f for f in fields)
    files = [file for file in map(mapped_file, loaded) if file and hasattr(mmap, "MADV_DONTNEED")]

    def part(rows: slice) -> Snapshots:
        for file in files:  # or every page that was read would stay in the process
            file.madvise(mmap.MADV_DONTNEED)
        return read_now(case.isel({time: rows}) if time else case[rows], who, False, channels)

    first = part(slice(1))
    source = Source((count, *first.values.shape[1:]), first.values.dtype, lambda r: part(r).values)
    return replace(first, values=source, **(clock_of(field, time) if time else {}))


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
        cell_dimension=_dimensions.cell_dimension(array),
        mesh=mesh_of(array) if len(space) == 1 else None,
        **(clock_of(array, time[0]) if time else {}),
    )


def _units(items: dict[Any, Any]) -> dict[str, str]:
    return {str(n): str(item.attrs["units"]) for n, item in items.items() if "units" in item.attrs}


def _floats(values: Any, who: str) -> Fields:
    try:
        array = np.ma.asarray(values) if np.ma.isMaskedArray(values) else np.asarray(values)
        if array.dtype.kind not in "fiub":
            raise TypeError(f"its type is {array.dtype}")
    except (ValueError, TypeError) as error:
        raise InputError(f"{who} is not an array of real numbers: {error}.") from None
    dtype = np.float32 if array.dtype.itemsize <= 4 and array.dtype.kind == "f" else np.float64
    return np.ma.filled(array.astype(dtype, copy=False), np.nan)
