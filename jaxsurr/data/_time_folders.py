"""The files of a solver's run, in the order of the numbers in their names and folders."""

import glob
import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data._names import listed

# A hyphen is a sign only where it cannot be a separator: in p_-20, but not in p-0020.
NUMBER = re.compile(r"((?:(?<![^_= /\\])-)?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)")
# ParaView's lists of files and their times.
INDEXES = (".pvd", ".series")
# What foamToVTK calls the volume, which it writes beside a file for each boundary.
INTERNAL = "internal.vtu"
MOST_LISTED = 8

Series = dict[str, list[tuple[float, Path]]]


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
    """A time is a folder's whole name, or else the number that differs most among like paths."""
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
    """From a .pvd or .series file beside these files or their folder, if one lists them."""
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
