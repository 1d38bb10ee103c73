"""The files of a solver's run, in the order of their times."""

import glob
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data._names import listed

NUMBER = r"\d+(?:\.\d+)?(?:e[-+]?\d+)?"


def is_series(path: Path) -> bool:
    return path.is_dir() or ("*" in str(path) and not path.exists())


def all_series(
    path: Path, suffixes: Collection[str], variables: Sequence[str], most: int
) -> list[tuple[Floats, list[Path]]]:
    """From a folder or a pattern. A time is a folder's name, or the last number in a file's."""
    files = path.rglob("*") if path.is_dir() else map(Path, glob.glob(str(path)))
    found: dict[str, list[tuple[float, Path]]] = defaultdict(list)
    for file in files:
        if (
            not file.is_file()
            or file.name.startswith(".")
            or (suffixes and file.suffix.lower() not in suffixes)
        ):
            continue
        if re.fullmatch(f"-?{NUMBER}", file.parent.name) and file.parent != path:
            found[str(file.parent.parent / "*" / file.name)].append((float(file.parent.name), file))
        elif numbered := re.fullmatch(rf"(.*?)({NUMBER})(\D*)", file.stem):
            found[str(file.with_stem(f"{numbered[1]}*{numbered[3]}"))].append(
                (float(numbered[2]), file)
            )
    # OpenFOAM writes each field of a surface to its own file, such as p_wakePlane.raw.
    stems = {variable.casefold().split("_")[0] for variable in variables}
    patterns = sorted([p for p in found if Path(p).stem.casefold().split("_")[0] in stems] or found)
    if not patterns:
        raise InputError(f"{path} has no files in time folders, and none with a time in its name.")
    if len(patterns) > most:
        raise InputError(
            f"{path} holds several series. Give one, in quotes: {listed(patterns[:8])}."
        )
    series = []
    for pattern in patterns:
        times, ordered = zip(*sorted(found[pattern]), strict=True)
        series.append((np.array(times), list(ordered)))
    return series
