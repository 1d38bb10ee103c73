"""Finding the files of a series and their times: in a folder, by a pattern or in an index."""

import glob
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data._names import listed
from jaxsurr.data.fields.formats._readers import SUFFIXES
from jaxsurr.data.fields.formats.blocks._ensight import ENSIGHT
from jaxsurr.data.fields.formats.blocks._multiblock import MULTIBLOCK

# A hyphen is a sign only where it cannot be a separator: in p_-20, but not in p-0020.
NUMBER = re.compile(r"((?:(?<![^_= /\\])-)?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)")
# ParaView's lists of files and their times.
INDEXES = (".pvd", ".series")
# What foamToVTK calls the volume, which it writes beside a file for each boundary.
INTERNAL = "internal.vtu"
MOST_LISTED = 8  # in a message

type Series = dict[str, list[tuple[float, Path]]]


class Entry(NamedTuple):
    time: float
    file: Path
    part: str  # the block that the file is, where a time has several


def is_series(path: Path) -> bool:
    return path.is_dir() or ("*" in str(path) and not path.exists())


def only_case(path: Path) -> Path:
    """The file that a folder stands for, if that is its one EnSight case or its one CGNS file."""
    files = list(path.iterdir()) if path.is_dir() else []
    cases = [file for file in files if file.suffix.lower() in (*ENSIGHT, ".cgns")]
    # Beside a series, such a file is mostly the solver's mesh.
    others = [file for file in files if file.suffix.lower() in SUFFIXES and file not in cases]
    has_series = any(NUMBER.search(file.stem) for file in others)
    return cases[0] if len(cases) == 1 and not has_series else path


def all_series(
    path: Path, variables: Sequence[str], most: int, has_blocks: bool
) -> list[tuple[Floats, list[Path]]]:
    """The numbers and the files of each series in a folder, or among those that fit a pattern."""
    root = path if path.is_dir() else Path(os.path.dirname(str(path).partition("*")[0]))
    everything = path.rglob("*") if path.is_dir() else map(Path, glob.glob(str(path)))
    files = [
        file
        for file in everything
        if file.is_file() and not file.name.startswith(".")
        if file.suffix.lower() in SUFFIXES
    ]
    # A multiblock file stands for its blocks, unless foamToVTK's volume is all that is wanted.
    trees = [file for file in files if file.suffix.lower() in MULTIBLOCK]
    if trees and (has_blocks or all(file.name != INTERNAL for file in files)):
        files = trees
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


def indexed(index: Path) -> Iterator[Entry]:
    """What a .pvd or .series file lists."""
    try:
        if index.suffix.lower() == ".pvd":
            items = [e for e in ElementTree.parse(index).iter("DataSet") if e.get("timestep")]
            rows = [(e.attrib["timestep"], e.attrib["file"], _part(e.attrib)) for e in items]
        else:
            rows = [(e["time"], e["name"], "") for e in json.loads(index.read_bytes())["files"]]
        for time, name, part in rows:
            yield Entry(float(time), (index.parent / name).resolve(), part)
    except (ElementTree.ParseError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{index.name} is not a list of files and times ({error})") from None


def _part(attributes: dict[str, str]) -> str:
    return attributes.get("name") or f"part {attributes.get('part', 0)}"


def indexed_times(files: Sequence[Path]) -> Floats | None:
    """The files' times from a .pvd or .series file beside them or their folder; or None."""
    folder = files[0].resolve().parent
    places = [(place, f"*{suffix}") for place in (folder, folder.parent) for suffix in INDEXES]
    for index in (index for place, pattern in places for index in sorted(place.glob(pattern))):
        times = {file: time for time, file, _ in indexed(index)}
        missing = [file for file in files if file.resolve() not in times]
        if not missing:
            return np.array([times[file.resolve()] for file in files])
        if len(missing) < len(files):
            raise InputError(f"{index.name} gives no time for {missing[0].name}")
    return None
