"""Values at a mesh's points or cells, from VTK files, OpenFOAM's raw files and solvers' tables."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xarray as xr

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices
from jaxsurr.data._columns import full_numbers, numbers
from jaxsurr.data._files import read_table
from jaxsurr.data._in_memory import TIME
from jaxsurr.data._names import listed, match
from jaxsurr.data._on_demand import on_demand
from jaxsurr.data._same_points import point_order
from jaxsurr.data._time_folders import all_series, is_series
from jaxsurr.data._units import split_unit
from jaxsurr.data._vtk import VTK, read_vtk

TABLES = (".raw", ".csv", ".tsv", ".txt", ".dat", ".xy", ".parquet", ".xlsx")
POSITION = re.compile(
    r"(?:points?|position|coordinates?|centroid|c)?[ :_\[]*([xyz])\]?(?:[- _]coord\w*)?"
    r"|points[:_]([012])",
    re.I,
)
DIGITS = r"^\s*[-+]?[\d.,]+(?:[eE][-+]?\d+)?\s*$"  # a column with no such cell is a label
NUMBERING = re.compile(
    r"(node|cell|point|vtkOriginal\w+?)?[ _]?(number|ids?|index)|vtk.*|unnamed.*|node", re.I
)


class Frame(NamedTuple):
    """A snapshot. `points` is (n, axes)."""

    points: Floats
    axes: str
    values: dict[str, Floats]
    areas: Callable[[], Floats | None] | None = None
    time: float | None = None


def read_points(path: Path, variables: Sequence[str] | None) -> xr.Dataset:
    """(time, point), or (point) for one snapshot. The files of a series are read on demand."""
    if not is_series(path):
        frames = _frames(path)
        times = np.array([frame.time for frame in frames])
        return _dataset(
            [lambda i: (frames[i], path.name)], times if len(frames) > 1 else None, variables
        )
    series = all_series(path, VTK + TABLES, variables or (), most=len(variables or "1"))
    times = series[0][0]
    if not all(np.array_equal(times, other) for other, _ in series):
        raise InputError(f"{listed(variables or ())} were not written at the same times")
    return _dataset([partial(_only_frame, files) for _, files in series], times, variables)


def _only_frame(files: list[Path], index: int) -> tuple[Frame, str]:
    file = files[index]
    frame, *more = _frames(file)
    if more:
        raise InputError(f"{file} holds several times, in a series of one a file")
    return frame, str(file)


def _dataset(
    sources: list[Callable[[int], tuple[Frame, str]]],
    times: Floats | None,
    variables: Sequence[str] | None,
) -> xr.Dataset:
    first = sources[0](0)[0]

    @lru_cache(maxsize=2)
    def aligned(index: int) -> dict[str, Floats]:
        values: dict[str, Floats] = {}
        for frame, who in (source(index) for source in sources):
            order = point_order(frame.points, first.points, who)
            values |= {name: each[order] for name, each in frame.values.items()}
        return values

    def read(name: str, rows: Indices) -> Floats:
        try:
            return np.array([aligned(int(row))[name] for row in rows])
        except KeyError:
            raise InputError(f"Some of the snapshots have no {name!r}.") from None

    names = _chosen(list(aligned(0)), variables)
    coords = {
        axis: ("point", values) for axis, values in zip(first.axes, first.points.T, strict=True)
    }
    if first.areas and (areas := first.areas()) is not None:
        coords["area"] = ("point", areas)
    if times is None:
        return xr.Dataset({name: ("point", aligned(0)[name]) for name in names}, coords)
    shape = len(times), len(first.points)
    fields = {
        n: on_demand(("time", "point"), shape, aligned(0)[n].dtype, partial(read, n)) for n in names
    }
    return xr.Dataset(fields, coords | {"time": ("time", times)})


def _chosen(names: list[str], wanted: Sequence[str] | None) -> list[str]:
    """A vector's name stands for its components."""
    if not names:
        raise InputError("it holds positions but no values")
    chosen: list[str] = []
    for name in wanted or names:
        parts = [
            n for n in names if re.fullmatch(rf"{re.escape(name)}[_:][xyz\d]", n, re.IGNORECASE)
        ]
        stems = [n for n in names if split_unit(n)[0].casefold() == name.casefold()]
        chosen += (
            [name]
            if name in names
            else parts or stems or map(str, match([name], names, noun="variable"))
        )
    return chosen


def _frames(path: Path) -> list[Frame]:
    if path.suffix.lower() in VTK:
        points, by_name, areas = read_vtk(path)
        return [Frame(points, "xyz", by_name, areas)]
    table = read_table(path)
    stems = {name: split_unit(name)[0].strip() for name in table}
    found = {name: each for name, stem in stems.items() if (each := POSITION.fullmatch(stem))}
    axes = {(m[1] or "xyz"[int(m[2])]).lower(): name for name, m in reversed(found.items())}
    if not axes:
        raise InputError(f"no column is a position, such as x; they are {listed(table)}")
    clock = [name for name, stem in stems.items() if TIME.fullmatch(stem) and stem != "T"][:1]
    placing = [*(axes[axis] for axis in sorted(axes)), *clock]
    names = [n for n in table if n not in placing and not NUMBERING.fullmatch(stems[n])]
    names = [
        n
        for n in names
        if table[n].dtype.kind in "fiu" or table[n].astype(str).str.contains(DIGITS).any()
    ]
    places, values = full_numbers(table, placing), numbers(table, names)
    if not len(table):
        raise InputError("it has no rows")
    points, times = places[:, : len(axes)], places[:, -1] if clock else np.zeros(len(table))
    order = np.argsort(times, kind="stable")
    return [
        Frame(
            points[rows],
            "".join(sorted(axes)),
            dict(zip(names, values[rows].T, strict=True)),
            None,
            times[rows[0]],
        )
        for rows in np.split(order, np.flatnonzero(np.diff(times[order])) + 1)
    ]
