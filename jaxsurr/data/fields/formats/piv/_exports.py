"""Tables of points, among them the text that DaVis, DynamicStudio, OpenPIV and PIVlab export."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr.data.fields.formats._frames import Frame, table_frames
from jaxsurr.data.fields.formats._steps import Steps
from jaxsurr.data.fields.formats.piv._flags import vector_frames
from jaxsurr.data.fields.formats.piv._lattice import lattice_of
from jaxsurr.data.tables._read import read_table

# As in: #DaVis 8.1.6 2D-vector 32 64 64 "position" "mm" "position" "mm" "velocity" "m/s"
DAVIS = re.compile(r'^"?#DaVis\s+\S+\s+([23])D-vector\s+\d+((?:\s+\d+){2,3})(.*)\s+(.*)', re.M)
DAVIS_COLUMNS = {("2", 4): "xyuv", ("3", 5): "xyuvw", ("3", 6): "xyzuvw"}
OPENPIV = re.compile(r"^# x\W+y\W+u\W+v\W+(\w+\W+)?mask\s*$", re.MULTILINE)
PIVLAB = re.compile(r"Vector type \[-\]")
DYNAMIC_STUDIO_SIZE = re.compile(r"GridSize:\W*Width=(\d+)\W+Height=(\d+)")
DYNAMIC_STUDIO_TIME = re.compile(r"TimeStamp:\s*#\d+, (\d+(?:[.,]\d+)?) s\b")


def read_points_table(path: Path, head: str) -> Steps:
    """The snapshots in a table, whose first lines are `head`."""
    if davis := DAVIS.search(head):
        return Steps.of_frames([_davis_frame(path, davis)], may_be_lattice=True)
    is_openpiv = OPENPIV.search(head) is not None
    frames, is_piv = vector_frames(_named_table(path), has_mask=is_openpiv)
    if size := DYNAMIC_STUDIO_SIZE.search(head):
        _check_count(frames[0], int(size[1]) * int(size[2]))
        if stamp := DYNAMIC_STUDIO_TIME.search(head):
            time = float(stamp[1].replace(",", "."))
            frames[0] = replace(frames[0], time=time, units=frames[0].units | {"time": "s"})
    elif (is_openpiv or PIVLAB.search(head)) and _lacks_last_nodes(frames[0]):
        raise InputError(f"{path.name} ends within a row of vectors. It may be cut short")
    return Steps.of_frames(frames, is_piv)


def _named_table(path: Path) -> pd.DataFrame:
    try:
        return read_table(path)
    except InputError as error:
        # A field's columns cannot be named by an option, as a table's can.
        cause, advice, _ = str(error).partition("If it has none, give them")
        if not advice:
            raise
        raise InputError(f"{cause}Add one, such as: x y u v") from None


def _davis_frame(path: Path, header: re.Match[str]) -> Frame:
    """The columns have no names, and a vector that is disabled or masked is all zeros."""
    components, sizes, labels, first_row = header.groups()
    names = DAVIS_COLUMNS.get((components, len(first_row.split())))
    if names is None:
        raise InputError(
            f"{first_row.strip()[:60]!r} is not a row of DaVis's {components}D vectors"
        )
    table = read_table(path, names=list(names))
    # A quantity and its unit, for each axis and then for the vectors.
    units = [unit.strip("[]") for unit in re.findall(r'"([^"]*)"', labels)[1::2]] or [""]
    table.attrs["units"] = {name: units[0] if name in "xyz" else units[-1] for name in names}
    (frame,) = table_frames(table)
    _check_count(frame, math.prod(map(int, sizes.split())))
    if lattice_of(frame.points) is None:
        raise InputError("its first columns are not the positions of DaVis's grid")
    is_measured = np.nan_to_num(list(frame.values.values())).any(axis=0)
    values = {name: np.where(is_measured, each, np.nan) for name, each in frame.values.items()}
    return replace(frame, values=values)


def _check_count(frame: Frame, expected: int) -> None:
    if len(frame.points) != expected:
        raise InputError(
            f"it has {len(frame.points):,} vectors, but its header calls for {expected:,}. "
            "It may be cut short"
        )


def _lacks_last_nodes(frame: Frame) -> bool:
    """Whether the points are a lattice but for an unfinished last row or column."""
    points = frame.points
    return lattice_of(points) is None and any(
        lattice_of(points[column != column[-1]]) for column in points.T if np.ptp(column)
    )
