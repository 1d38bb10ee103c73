"""The snapshots of one case, described from the first while the rest stay on disk."""

import mmap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from jaxsurr.data._in_memory import (
    Snapshots,
    check_cells,
    clock_of,
    fields_of,
    read_now,
    time_dim,
)
from jaxsurr.data._spool import Source, mapping


def is_on_disk(case: Any) -> bool:
    def is_unread(field: Any) -> bool:
        if hasattr(field, "variable"):  # xarray has no public test that does not read the values
            return not field.variable._in_memory or mapping(field.data) is not None
        return mapping(field) is not None or hasattr(field, "chunks")  # h5py, Zarr or Dask

    return any(is_unread(field) and field.ndim > 1 for field in fields_of(case))


def read_later(case: Any, who: str, channels: Sequence[str] | None) -> Snapshots:
    """All but the values, from the first snapshot."""
    fields = fields_of(case)
    field = max(fields, key=lambda each: each.ndim)
    time = time_dim(field, who) if hasattr(field, "coords") else None
    count = field.sizes[time] if time else len(field)
    check_cells([field.size // max(count, 1)], who)
    loaded = (f.data if hasattr(f, "variable") and f.variable._in_memory else f for f in fields)
    files = [file for file in map(mapping, loaded) if file and hasattr(mmap, "MADV_DONTNEED")]

    def part(rows: slice) -> Snapshots:
        for file in files:  # or every page that was read would stay in the process
            file.madvise(mmap.MADV_DONTNEED)
        return read_now(case.isel({time: rows}) if time else case[rows], who, False, channels)

    first = part(slice(1))
    source = Source((count, *first.values.shape[1:]), first.values.dtype, lambda r: part(r).values)
    return replace(first, values=source, **(clock_of(field, time) if time else {}))
