"""One snapshot at points or cells, and how a table of points gives such snapshots."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Mask
from jaxsurr.data._names import listed
from jaxsurr.data.fields import _roles
from jaxsurr.data.fields._roles import AXES, axis_of, is_size, is_time, stem
from jaxsurr.data.fields.meshes._mesh import Located
from jaxsurr.data.tables._columns import full_numbers, numbers

# In order of preference, since beside an x a Cx is a force coefficient.
POSITIONS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?:points?|position|coordinates?|centroid)[ :_\[]*([xyz012])\]?",
        r"([xyz])(?:[- _]coord\w*)?",
        r"c[ :_]*([xyz])",
    )
]
ALONG_LINE = re.compile(r"distance|arc_length", re.IGNORECASE)
AREA_COMPONENT = re.compile(r"[xyz]-face-area|area[ :_\[]+[xyzijk012]\]?", re.IGNORECASE)
DIGITS = r"^\s*[-+]?[\d.,]+(?:[eE][-+]?\d+)?\s*$"  # a column with no such cell is a label
NUMBERING = re.compile(
    r"(node|cell|point|vtkOriginal\w+?)?[-_ ]?(number|ids?|index)|vtk.*|unnamed.*|node", re.I
)
# OpenFOAM ends a name so where it is too long for its column.
CUT_SHORT = "..."
# VTK's flags, which ParaView also writes to tables.
VALID, GHOST = "vtkValidPointMask", "vtkGhostType"
# Duplicate, refined and hidden cells; duplicate and hidden points. The other bits mark real ones.
DUPLICATE = 1
GHOST_CELLS = DUPLICATE | 8 | 32
GHOST_POINTS = DUPLICATE | 2


@dataclass(frozen=True)
class Frame:
    """One snapshot's values at scattered points, or at the centres of cells."""

    points: Floats  # (n, axes)
    axes: tuple[str, ...]
    values: dict[str, Floats]
    extras: frozenset[str] = frozenset()  # of the values, those that are read only if asked for
    units: dict[str, str] = field(default_factory=dict)  # of axes, values and "time"
    locate: Callable[[], Located] | None = None  # gives the mesh, if there is one
    time: float | None = None
    cell_dimension: int = 0  # 2 for a surface's mesh and 3 for a volume's; 0 if there is no mesh


def is_real(arrays: Mapping[str, Floats], count: int, ghosts: int) -> Mask:
    """False for ghosts: the points or cells that only repeat or stand in for others."""
    flags = np.nan_to_num(arrays.get(GHOST, np.zeros(count))).astype(np.int64)
    # A probe also hides the points that miss the mesh. Those keep their place, without a value.
    return np.asarray((flags & (DUPLICATE if VALID in arrays else ghosts)) == 0)


def masked(arrays: dict[str, Floats]) -> dict[str, Floats]:
    """The arrays with NaN where a probe missed the mesh, for which VTK writes zeros and a flag."""
    if VALID not in arrays:
        return arrays
    is_valid = arrays[VALID] != 0
    return {
        name: values if name == VALID else np.where(is_valid, values, np.nan)
        for name, values in arrays.items()
    }


def table_frames(table: pd.DataFrame) -> list[Frame]:
    """A frame for each time in the table."""
    table = _with_distinct_names(table)
    axes = _positions(list(table))
    if not len(table):
        raise InputError("it has no rows")
    clock = _roles.best_clock(table)
    names = [n for n in table if n not in (*axes.values(), clock) and _has_numbers(table[n])]
    values = dict(zip(names, numbers(table, names).T, strict=True))
    in_row = table.attrs.get("units", {})
    units = {name: _roles.field_unit(name, in_row.get(name)) for name in table}
    units |= {axis: units[name] for axis, name in axes.items()} | {"time": units.get(clock, "")}

    components = [name for name in names if AREA_COMPONENT.fullmatch(stem(name))]
    if components and not any(map(is_size, names)):
        values["area"] = np.linalg.norm([values[name] for name in components], axis=0)
        units["area"] = units[components[0]]
    extras = frozenset(filter(_is_extra, values))
    points = full_numbers(table, list(axes.values()))
    times = full_numbers(table, [clock])[:, 0] if clock else np.zeros(len(table))
    kept = np.flatnonzero(is_real(values, len(table), GHOST_CELLS | GHOST_POINTS))
    if not len(kept):
        raise InputError("it has only ghost points")
    order = kept[np.argsort(times[kept], kind="stable")]
    return [
        Frame(
            points[rows],
            tuple(axes),
            masked({name: each[rows] for name, each in values.items()}),
            extras,
            units,
            time=float(times[rows[0]]) if clock else None,
        )
        for rows in np.split(order, np.flatnonzero(np.diff(times[order])) + 1)
    ]


def _positions(names: list[str]) -> dict[str, str]:
    """The column of each axis."""
    plain = _roles.positions_among(names)
    stems = {name: stem(name) for name in names if name in plain or not axis_of(name)}
    for pattern in POSITIONS:
        found = {
            AXES[int(axis[1])] if axis[1].isdigit() else axis[1].lower(): name
            for name in reversed(stems)
            if (axis := pattern.fullmatch(stems[name]) or pattern.fullmatch(name))
        }
        if found:
            return dict(sorted(found.items()))
    if lines := [name for name in stems if ALONG_LINE.fullmatch(stems[name])]:
        return {_roles.DISTANCE: lines[0]}
    raise InputError(f"no column is a position, such as x; they are {listed(names)}")


def _has_numbers(cells: pd.Series) -> bool:
    """Whether a column holds any numbers, so that a slip among them is reported.

    A column that numbers the points counts only if it is wholly numeric.
    """
    if cells.dtype.kind in "fiu" or NUMBERING.fullmatch(stem(cells.name)):
        return cells.dtype.kind in "fiu"
    return bool(cells.astype(str).str.contains(DIGITS).any())


def _is_extra(name: str) -> bool:
    patterns = (NUMBERING, AREA_COMPONENT, ALONG_LINE)
    return is_size(name) or is_time(name) or any(p.fullmatch(stem(name)) for p in patterns)


def _with_distinct_names(table: pd.DataFrame) -> pd.DataFrame:
    """A column written twice is kept once. Others that share a name are numbered from 1."""
    names = list(map(str, table.columns))
    first = {name: position for position, name in reversed(list(enumerate(names)))}
    kept = [
        position
        for position, name in enumerate(names)
        if position == first[name]
        or name.endswith(CUT_SHORT)
        or not table.iloc[:, position].equals(table.iloc[:, first[name]])
    ]
    counts = Counter(names[position] for position in kept)
    seen: Counter[str] = Counter()
    distinct = []
    for name in (names[position] for position in kept):
        seen[name] += 1
        distinct.append(name if counts[name] == 1 else f"{name}_{seen[name]}")
    return table.iloc[:, kept].set_axis(distinct, axis=1)
