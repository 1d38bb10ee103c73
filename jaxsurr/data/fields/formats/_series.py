"""Values at a mesh's points or cells, from VTK files, OpenFOAM's raw files and solvers' tables."""

import glob
import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import xarray as xr

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data._names import listed
from jaxsurr.data.fields._roles import to_unit
from jaxsurr.data.fields.formats._assembly import Places, as_dataset
from jaxsurr.data.fields.formats._frames import table_frames
from jaxsurr.data.fields.formats._vtk import VTK, read_vtk
from jaxsurr.data.tables._read import read_table

TABLES = (".raw", ".csv", ".tsv", ".txt", ".dat", ".xy", ".parquet", ".xlsx")
# A hyphen is a sign only where it cannot be a separator: in p_-20, but not in p-0020.
NUMBER = re.compile(r"((?:(?<![^_= /\\])-)?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)")
# ParaView's lists of files and their times.
INDEXES = (".pvd", ".series")
# What foamToVTK calls the volume, which it writes beside a file for each boundary.
INTERNAL = "internal.vtu"
MOST_LISTED = 8  # in a message
NAME_ROUNDING = 1e-6  # a time within a file is often a float32

type Series = dict[str, list[tuple[float, Path]]]


def read_points(path: Path, variables: Sequence[str] | None) -> xr.Dataset:
    """(time, point), or (point) for one snapshot. The files of a series are read on demand."""
    if not is_series(path) and path.suffix.lower() not in INDEXES:
        found = _snapshots(path)
        clock = np.array([places["point"].time for places in found]) if len(found) > 1 else None
        return as_dataset([lambda index: (found[index], path.name)], clock, variables)
    # The first file tells the time, the names and the points, and is read once for all three.
    most_series = len(variables) if variables else 1
    read = lru_cache(maxsize=2 * most_series)(_only_snapshot)
    if is_series(path):
        numbered = all_series(path, VTK + TABLES, variables or (), most_series)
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
    """The times, and the files in their order.

    The number in a name may only count steps, so a time that is stated comes first.
    """
    times = indexed_times(files)
    start = read(files[0])["point"]

    def stated(file: Path) -> float | None:
        frame = _only_snapshot(file)["point"]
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


def is_series(path: Path) -> bool:
    return path.is_dir() or ("*" in str(path) and not path.exists())


def all_series(
    path: Path, suffixes: Collection[str], variables: Sequence[str], most: int
) -> list[tuple[Floats, list[Path]]]:
    """The numbers and the files of each series in a folder, or among those that fit a pattern."""
    root = path if path.is_dir() else Path(os.path.dirname(str(path).partition("*")[0]))
    everything = path.rglob("*") if path.is_dir() else map(Path, glob.glob(str(path)))
    files = [
        file
        for file in everything
        if file.is_file() and not file.name.startswith(".")
        if not suffixes or file.suffix.lower() in suffixes
    ]
    # A .pvtu file stands for its .vtu pieces.
    pieces = {file.suffix.replace("p", "", 1) for file in files if file.suffix.startswith(".pvt")}
    found = _by_pattern([file for file in files if file.suffix not in pieces], root)
    # OpenFOAM writes each field of a surface to its own file, such as p_wakePlane.raw.
    stems = {variable.casefold().split("_")[0] for variable in variables}
    patterns = sorted(
        [pattern for pattern in found if Path(pattern).name == INTERNAL]
        or [pattern for pattern in found if Path(pattern).stem.casefold().split("_")[0] in stems]
        or found
    )
    if not patterns:
        raise InputError(f"{path} has no files in time folders, and none with a time in its name.")
    if len(patterns) > most:
        raise InputError(
            f"{path} holds several series. Give one, in quotes: {listed(patterns[:MOST_LISTED])}."
        )
    series = []
    for pattern in patterns:
        times, ordered = zip(*sorted(found[pattern]), strict=True)
        series.append((np.array(times), list(ordered)))
    return series


def _by_pattern(files: list[Path], root: Path) -> Series:
    """The files with their times, by a pattern such as `*/p.raw` or `p_*.csv`.

    A time is a folder's whole name, or else the number that differs most among like paths.
    """
    found: Series = defaultdict(list)
    alike = defaultdict(list)
    for file in files:
        if NUMBER.fullmatch(file.parent.name) and file.parent != root:
            found[str(file.parent.parent / "*" / file.name)].append((float(file.parent.name), file))
        else:
            # Text and numbers, in turn.
            parts = NUMBER.split(str(file.relative_to(root).with_suffix("")))
            alike[*parts[::2], file.suffix].append((parts, file))
    for group in alike.values():
        places = range(1, len(group[0][0]), 2)
        counts = {place: len({parts[place] for parts, _ in group}) for place in reversed(places)}
        for parts, file in group if counts else ():
            place = max(counts, key=counts.__getitem__)
            pattern = "".join([*parts[:place], "*", *parts[place + 1 :], file.suffix])
            found[str(root / pattern)].append((float(parts[place]), file))
    return found


def indexed(index: Path) -> Iterator[tuple[float, Path]]:
    """The times and files that a .pvd or .series file lists."""
    try:
        if index.suffix.lower() == ".pvd":
            entries = ElementTree.parse(index).iter("DataSet")
            pairs = [(e.attrib["timestep"], e.attrib["file"]) for e in entries if e.get("timestep")]
        else:
            pairs = [(e["time"], e["name"]) for e in json.loads(index.read_bytes())["files"]]
        yield from ((float(time), (index.parent / name).resolve()) for time, name in pairs)
    except (ElementTree.ParseError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{index.name} is not a list of files and times ({error})") from None


def indexed_times(files: Sequence[Path]) -> Floats | None:
    """The files' times from a .pvd or .series file beside them or their folder; or None."""
    folder = files[0].resolve().parent
    places = [(place, f"*{suffix}") for place in (folder, folder.parent) for suffix in INDEXES]
    for index in (index for place, pattern in places for index in sorted(place.glob(pattern))):
        times = {file: time for time, file in indexed(index)}
        missing = [file for file in files if file.resolve() not in times]
        if not missing:
            return np.array([times[file.resolve()] for file in files])
        if len(missing) < len(files):
            raise InputError(f"{index.name} gives no time for {missing[0].name}")
    return None
