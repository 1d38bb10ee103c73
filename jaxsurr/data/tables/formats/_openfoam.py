"""The tables that OpenFOAM's function objects write: forces, moments and coefficients."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from jaxsurr._errors import DataWarning, InputError
from jaxsurr.data._names import listed
from jaxsurr.data.tables._columns import full_numbers
from jaxsurr.data.tables.formats._cells import is_number

# The row of names, and the first row of data if it has a vector.
BRACKETED = re.compile(r"^#\s*(Time[ \t].*)\n(?=([ \t]*[-\d].*\(.*))", re.MULTILINE)
HEADER_WITHIN = 2**14  # characters
# A name, a name with its parts as in forces(pressure viscous), or a bracket of components' names.
NAME = re.compile(r"(?=\S)([^\s(]*)(?:\(([^)]*)\))?")
COMPONENTS = {
    3: ["x", "y", "z"],
    6: ["xx", "xy", "xz", "yy", "yz", "zz"],
    9: [a + b for a in "xyz" for b in "xyz"],
}


def has_vectors(head: str) -> bool:
    return BRACKETED.search(head, 0, HEADER_WITHIN) is not None


def flattened(text: str) -> str:
    """The same rows without brackets, under a name for each component."""
    header = BRACKETED.search(text)
    assert header is not None
    groups = list(NAME.finditer(header[1]))
    values = _outermost(header[2])
    if len(groups) != len(values):
        raise InputError(f"its header names {len(groups)} values, and a row has {len(values)}")
    names = [name for pair in zip(groups, values, strict=True) for name in _names(*pair)]
    rows = text[header.end() :].translate(str.maketrans("()\t", "   "))
    return "\n" * text.count("\n", 0, header.start()) + " ".join(names) + "\n" + rows


def _outermost(row: str) -> list[str]:
    """`1 ((2 3) (4 5))` holds two values."""
    values = [""]
    depth = 0
    for character in row:
        depth += (character == "(") - (character == ")")
        if character.isspace() and not depth:
            values.append("")
        else:
            values[-1] += character
    return list(filter(None, values))


def _names(group: re.Match[str], value: str) -> list[str]:
    """A name for each number in `value`, from the `group` of the header that stands above it."""
    name = group[1]
    parts = (group[2] or "").replace(",", " ").split()
    vectors = [vector.split() for vector in re.findall(r"\(([^()]*)\)", value)]
    if not vectors:
        return [group[0]]
    if not name:
        return parts
    stems = [f"{name}_{part}" for part in parts] if value.count("(") > 1 else [group[0]]
    if len(stems) != len(vectors) or any(len(vector) not in COMPONENTS for vector in vectors):
        raise InputError(f"the header's {group[0]!r} does not describe {value!r}")
    return [
        f"{stem}_{component}"
        for stem, vector in zip(stems, vectors, strict=True)
        for component in COMPONENTS[len(vector)]
    ]


def folder_table(folder: Path, read: Callable[[Path], pd.DataFrame]) -> pd.DataFrame:
    """Each file's restarts in order, and the files side by side at their times."""
    tables = {stem: _restarted(files, read) for stem, files in _series(folder).items()}
    uses = Counter(name for table in tables.values() for name in table.columns[1:])
    columns = []
    for stem, table in tables.items():
        time = table.iloc[:, 0]
        # Times are written with few digits, so one can occur twice.
        values = table.iloc[:, 1:].set_axis([time, time.groupby(time).cumcount()])
        columns.append(values.rename(columns={n: f"{stem}_{n}" for n in uses if uses[n] > 1}))
    joined = pd.concat(columns, axis=1, sort=True).droplevel(1).reset_index()
    joined.attrs = {"source": folder.name}
    return joined


def _series(folder: Path) -> dict[str, list[Path]]:
    """The files of each name, in the order in which their runs started."""
    files = [file for file in folder.rglob("[!.]*.dat") if is_number(file.absolute().parent.name)]
    if not files:
        raise InputError(
            f"{folder} is a folder without OpenFOAM's .dat files in folders of times. Give a file."
        )
    if len(owners := sorted({file.parent.parent for file in files})) > 1:
        raise InputError(f"{folder} holds several series. Give one: {listed(owners[:8])}.")
    series = defaultdict(list)
    for file in sorted(files, key=lambda file: (float(file.absolute().parent.name), file.stem)):
        # A second run from the same time finds force.dat there, and writes force_0.dat.
        stem = file.stem.removesuffix(f"_{file.absolute().parent.name}")
        if stem != file.stem and file.with_stem(stem) in files:
            message = f"{file} is a later run from the same time, so it replaces {stem}.dat."
            warnings.warn(message, DataWarning, stacklevel=5)
        series[stem].append(file)
    return series


def _restarted(files: list[Path], read: Callable[[Path], pd.DataFrame]) -> pd.DataFrame:
    """One table from a solver's restarts, each of which supersedes the rows that it repeats."""
    tables: list[pd.DataFrame] = []
    end = np.inf
    for file in reversed(files):
        table = read(file)
        time = full_numbers(table, table.columns[:1])[:, 0]
        if (time < end).any() or not tables:
            tables.append(table[time < end])
        end = min(end, time.min(initial=np.inf))
    return pd.concat([table for table in tables[::-1] if len(table)] or tables, ignore_index=True)
