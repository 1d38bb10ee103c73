"""Values at points or cells over time, from one file or from a file for each time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import xarray as xr

from jaxsurr._errors import InputError, ToolMissing
from jaxsurr._types import Floats
from jaxsurr.data._names import listed
from jaxsurr.data.fields._roles import to_unit
from jaxsurr.data.fields.formats._assembly import Places, as_dataset
from jaxsurr.data.fields.formats._file_lists import (
    INDEXES,
    Entry,
    all_series,
    indexed,
    indexed_times,
    is_series,
    only_case,
)
from jaxsurr.data.fields.formats._mesh_frames import mesh_frames
from jaxsurr.data.fields.formats._readers import read_steps
from jaxsurr.data.fields.formats._steps import Steps
from jaxsurr.data.fields.formats._vtk import read_vtk
from jaxsurr.data.fields.formats.blocks._choice import MeshBlock, Wanted, joined
from jaxsurr.data.fields.formats.piv._lattice import on_lattice

NAME_ROUNDING = 1e-6  # a time within a file is often a float32


def read_points(path: Path, variables: Sequence[str] | None, blocks: Wanted) -> xr.Dataset:
    """(time, point), or (point) for one snapshot. The files of a series are read on demand."""
    path = only_case(path)
    if is_series(path):
        series = _of_folder(path, variables or (), blocks)
    elif path.suffix.lower() in INDEXES:
        series = [_of_index(path, blocks)]
    else:
        series = [read_steps(path, blocks)]
    first = series[0]
    is_counted = first.times is None and first.count > 1
    times = np.arange(first.count, dtype=float) if is_counted else first.times

    def snapshot(steps: Steps, index: int) -> tuple[Places, str]:
        return steps.read(index), str(steps.files[index]) if steps.files else path.name

    dataset = as_dataset([partial(snapshot, steps) for steps in series], times, variables)
    if first.times is None:  # counting the snapshots must not pass for a clock
        dataset = dataset.drop_vars("time", errors="ignore")
    return on_lattice(dataset) if first.may_be_lattice else dataset


def _of_folder(path: Path, variables: Sequence[str], blocks: Wanted) -> list[Steps]:
    """One series, or one for each variable where they have files of their own."""
    series = []
    for numbers, files in all_series(path, variables, len(variables) or 1, bool(blocks)):
        read = _series_reader(files[0], blocks)
        series.append(_of_files(*_in_time(numbers, files, read), read))
    if not all(np.array_equal(series[0].times, steps.times) for steps in series):  # type: ignore[arg-type]
        raise InputError(f"{listed(variables)} were not written at the same times")
    return series


def _of_index(path: Path, blocks: Wanted) -> Steps:
    """The files that a .pvd or .series file lists. Those of one time are its blocks."""
    by_time: dict[float, list[Entry]] = defaultdict(list)
    for entry in (entries := sorted(indexed(path), key=lambda entry: entry.time)):
        by_time[entry.time].append(entry)
    if not entries:
        raise InputError("it lists no files with times")
    groups = list(by_time.values())
    if len({entry.part for entry in groups[0]}) == 1:
        times, files, _ = zip(*entries, strict=True)
        return _of_files(np.array(times), files, _series_reader(files[0], blocks))

    @lru_cache(maxsize=1)
    def read(index: int) -> Places:
        parts = [MeshBlock(entry.part, read_vtk(entry.file)) for entry in groups[index]]
        return mesh_frames(joined(parts, blocks))

    return Steps(read, len(groups), np.array(list(by_time)))


def _of_files(times: Floats, files: Sequence[Path], read: Callable[[Path], Steps]) -> Steps:
    may_be_lattice = read(files[0]).may_be_lattice
    return Steps(lambda index: read(files[index]).read(0), len(files), times, may_be_lattice, files)


def _series_reader(first: Path, blocks: Wanted) -> Callable[[Path], Steps]:
    """A reader of files of one snapshot. The first tells the time, the names and the points, and
    is read once for all three."""
    start = _only_snapshot(first, blocks)
    return lambda file: start if file == first else _only_snapshot(file, blocks)


def _only_snapshot(file: Path, blocks: Wanted) -> Steps:
    try:
        steps = read_steps(file, blocks)
    except ToolMissing:
        raise
    except InputError as error:
        if file.name in str(error):
            raise
        raise InputError(f"{file.name}: {error}") from None
    if steps.count > 1:
        raise InputError(f"{file} holds several times, in a series of one a file")
    return steps


def _in_time(
    numbers: Floats, files: list[Path], read: Callable[[Path], Steps]
) -> tuple[Floats, list[Path]]:
    """The times, and the files in their order.

    The number in a name may only count steps, so a time that is stated comes first.
    """
    times = indexed_times(files)
    start = read(files[0]).read(0)["point"]

    def stated(file: Path) -> float | None:
        frame = read(file).read(0)["point"]
        unit, first_unit = (each.units.get("time", "") for each in (frame, start))
        return to_unit(unit, first_unit, str(file), "time")(frame.time)

    if times is None and (first := start.time) is not None:
        last = stated(files[-1])
        # Names that agree with both ends have more digits, and spare reading every file.
        is_named = np.allclose(np.array([first, last], float), numbers[[0, -1]], NAME_ROUNDING, 0)
        if not is_named and (first != last or len(files) == 1):
            times = np.array(list(map(stated, files)), float)
    if times is None:
        return numbers, files
    if np.isnan(times).any():
        raise InputError(f"{files[np.argmax(np.isnan(times))]} states no time, but others do")
    order = np.argsort(times, kind="stable")
    return times[order], [files[index] for index in order]
