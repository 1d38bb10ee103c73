"""Values at a mesh's points or cells, from VTK files, OpenFOAM's raw files and solvers' tables."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import xarray as xr

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data._field_units import to_unit
from jaxsurr.data._files import read_table
from jaxsurr.data._frames import table_frames
from jaxsurr.data._names import listed
from jaxsurr.data._point_datasets import Places, as_dataset
from jaxsurr.data._time_folders import INDEXES, all_series, indexed, indexed_times, is_series
from jaxsurr.data._vtk import VTK, read_vtk

TABLES = (".raw", ".csv", ".tsv", ".txt", ".dat", ".xy", ".parquet", ".xlsx")


def read_points(path: Path, variables: Sequence[str] | None) -> xr.Dataset:
    """(time, point), or (point) for one snapshot. The files of a series are read on demand."""
    if not is_series(path) and path.suffix.lower() not in INDEXES:
        found = _snapshots(path)
        clock = np.array([places["point"].time for places in found]) if len(found) > 1 else None
        return as_dataset([lambda index: (found[index], path.name)], clock, variables)
    # The first file tells the time, the names and the points, and is read once for all three.
    read = lru_cache(maxsize=2 * len(variables or "1"))(_only_snapshot)
    if is_series(path):
        numbered = all_series(path, VTK + TABLES, variables or (), most=len(variables or "1"))
        series = [_in_time(numbers, files, read) for numbers, files in numbered]
    elif entries := sorted(indexed(path)):
        series = [(np.array([time for time, _ in entries]), [file for _, file in entries])]
    else:
        raise InputError("it lists no files with times")
    times = series[0][0]
    if not all(np.array_equal(times, other) for other, _ in series):
        raise InputError(f"{listed(variables or ())} were not written at the same times")

    def snapshot(files: list[Path], index: int) -> tuple[Places, str]:
        return read(files[index]) if index == 0 else _only_snapshot(files[index]), str(files[index])

    dataset = as_dataset([partial(snapshot, files) for _, files in series], times, variables)
    read.cache_clear()
    return dataset


def _snapshots(path: Path) -> list[Places]:
    if path.suffix.lower() in VTK:
        return [read_vtk(path)]
    return [{"point": frame} for frame in table_frames(read_table(path))]


def _only_snapshot(file: Path) -> Places:
    places, *more = _snapshots(file)
    if more:
        raise InputError(f"{file} holds several times, in a series of one a file")
    return places


def _in_time(
    numbers: Floats, files: list[Path], read: Callable[[Path], Places]
) -> tuple[Floats, list[Path]]:
    """The number in a name may only count steps, so a time that is stated comes first."""
    times = indexed_times(files)
    start = read(files[0])["point"]

    def stated(file: Path) -> float | None:
        frame = _only_snapshot(file)["point"]
        theirs, ours = (each.units.get("time", "") for each in (frame, start))
        return to_unit(theirs, ours, str(file), "time")(frame.time)

    if times is None and (first := start.time) is not None:
        last = stated(files[-1])
        # Names that agree with both ends have more digits, and spare reading every file.
        is_named = np.allclose(np.array([first, last], float), numbers[[0, -1]], 1e-6, 0)
        if not is_named and (first != last or len(files) == 1):
            times = np.array(list(map(stated, files)), float)
    if times is None:
        return numbers, files
    if np.isnan(times).any():
        raise InputError(f"{files[np.argmax(np.isnan(times))]} states no time, but others do")
    order = np.argsort(times, kind="stable")
    return times[order], [files[index] for index in order]
