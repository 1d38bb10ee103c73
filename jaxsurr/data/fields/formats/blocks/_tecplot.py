"""Tecplot ASCII files as snapshots. VTK's reader knows no times or shared variables."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr._extras import needed
from jaxsurr.data.fields._roles import AXES, field_unit
from jaxsurr.data.fields.formats._assembly import Places
from jaxsurr.data.fields.formats._frames import Frame
from jaxsurr.data.fields.formats._mesh_frames import mesh_frames
from jaxsurr.data.fields.formats._steps import Steps
from jaxsurr.data.fields.formats.blocks._choice import MeshBlock, Wanted, chosen, joined
from jaxsurr.data.fields.formats.blocks._tecplot_records import as_text, records
from jaxsurr.data.fields.formats.blocks._tecplot_zones import ELEMENTS, ORDERED, Zone, as_zones
from jaxsurr.data.fields.formats.piv._flags import vector_frames
from jaxsurr.data.fields.formats.piv._lattice import lattice_of
from jaxsurr.data.tables._read import MOST_TEXT_BYTES

NUMBERS = re.compile(r"\s*[-+]?[\d.]+(?:[eE][-+]?\d+)?")


def read_tecplot(path: Path, wanted: Wanted) -> Steps:
    """The zones of each solution time, joined. Zones all on the same nodes are snapshots too."""
    if path.stat().st_size > MOST_TEXT_BYTES:
        raise InputError("a text file is read whole up to 4 GiB. Write a file for each time")
    times, groups = _by_time(as_zones(*records(as_text(path.read_bytes()))))
    groups = [chosen(zones, wanted) for zones in groups]
    first = groups[0][0]
    frames, is_piv = _nodal_frames(first)
    if len(frames) > 1 and len(groups) == len(groups[0]) == 1 and not first.dimension:
        return Steps.of_frames(frames, is_piv)  # a variable tells the time
    if len(groups) == 1 and len(groups[0]) > 1 and _are_snapshots(groups[0], frames[0]):
        groups = [[zone] for zone in groups[0]]
        stated = [_only_frame(zone).time for (zone,) in groups]
        times = stated if None not in stated and len(set(stated)) > 1 else [None] * len(groups)
    is_lone = len(groups[0]) == 1 and first.kind == ORDERED and not first.centred
    is_grid = is_lone and _is_grid(first, frames[0], is_piv)

    @lru_cache(maxsize=1)
    def read(index: int) -> Places:
        zones = groups[index]
        nodal = list(map(_only_frame, zones))
        time = nodal[0].time if times[index] is None else times[index]
        if len(zones) == 1 and (is_grid or not zones[0].dimension):
            return {"point": replace(nodal[0], time=time)}
        return _on_mesh(zones, nodal, wanted, time)

    has_times = len(groups) > 1 and None not in times
    return Steps(read, len(groups), np.array(times) if has_times else None, is_grid)


def _by_time(zones: list[Zone]) -> tuple[list[float | None], list[list[Zone]]]:
    """The solution times and the zones at each. A static zone is there at all of them."""
    has_strands = any(zone.strand for zone in zones)
    zones = [replace(z, time=None) if has_strands and z.strand == 0 else z for z in zones]
    times: list[float | None] = [*sorted({z.time for z in zones if z.time is not None})] or [None]
    groups = [[zone for zone in zones if zone.time in (None, time)] for time in times]
    # A title often has the time in it, so zones go by the names of those at the first.
    counts = Counter(zone.name for zone in groups[0])
    names = [z.name if counts[z.name] == 1 else f"{z.name}/{n}" for n, z in enumerate(groups[0], 1)]
    for group in groups:
        is_renamed = Counter(zone.name for zone in group) != counts or len(counts) < len(names)
        if is_renamed and len(group) == len(names):
            group[:] = [replace(zone, name=name) for zone, name in zip(group, names, strict=True)]
    return times, groups


def _nodal_frames(zone: Zone) -> tuple[list[Frame], bool]:
    return vector_frames(pd.DataFrame(zone.nodal, copy=False))


def _only_frame(zone: Zone) -> Frame:
    frame, *more = _nodal_frames(zone)[0]
    if more:
        raise InputError(f"zone {zone.name!r} holds several times. Write a zone for each")
    return frame


def _are_snapshots(zones: Sequence[Zone], first: Frame) -> bool:
    """Whether the zones have the same nodes and, unlike a mean and an RMS, like titles."""
    titles = {NUMBERS.sub("", zone.name) for zone in zones}
    return (
        len(titles) == 1
        and all(
            zone.shape == zones[0].shape
            and np.array_equal(zone.corners, zones[0].corners)  # type: ignore[arg-type]
            and np.array_equal(_only_frame(zone).points, first.points)
            for zone in zones[1:]
        )
    )


def _is_grid(zone: Zone, frame: Frame, is_piv: bool) -> bool:
    """Whether the nodes are a lattice. A plane in space may be a wall, and so keeps its cells."""
    is_filled = zone.dimension == len(frame.axes)
    return (is_piv or is_filled) and lattice_of(frame.points) is not None


def _on_mesh(zones: list[Zone], nodal: list[Frame], wanted: Wanted, time: float | None) -> Places:
    blocks = [MeshBlock(z.name, _mesh(z, frame)) for z, frame in zip(zones, nodal, strict=True)]
    units = nodal[0].units | {name: field_unit(name) for name in zones[0].centred}
    return {
        place: replace(frame, units=units, extras=frame.extras | nodal[0].extras, time=time)
        for place, frame in mesh_frames(joined(blocks, wanted)).items()
    }


def _mesh(zone: Zone, nodal: Frame) -> Any:
    pyvista = needed("pyvista", "vtk")
    points = np.zeros((len(nodal.points), len(AXES)))
    points[:, [AXES.index(axis) if axis in AXES else 0 for axis in nodal.axes]] = nodal.points
    if not zone.dimension:
        mesh = pyvista.PolyData(points)
    elif zone.kind == ORDERED:
        mesh = pyvista.StructuredGrid()
        mesh.points, mesh.dimensions = points, zone.shape
    else:
        mesh = pyvista.UnstructuredGrid(*_cells(zone), points)
    mesh.point_data.update(nodal.values)
    mesh.cell_data.update(zone.centred)
    return mesh


def _cells(zone: Zone) -> tuple[Any, Any]:
    """VTK's list of each cell's count of corners and its corners; and the cells' types."""
    if zone.corners is None:
        raise InputError(
            f"zone {zone.name!r} is of polyhedra. Export it as CGNS, EnSight or VTK, or choose "
            "other zones with blocks= (--blocks)"
        )
    types = np.full(len(zone.corners), ELEMENTS[zone.kind][2], np.uint8)
    is_kept = np.ones(zone.corners.shape, bool)
    if zone.kind in ("QUADRILATERAL", "POLYGON"):  # a face with fewer corners repeats one
        is_new = zone.corners != np.roll(zone.corners, 1, axis=1)
        is_kept = is_new | (is_new.sum(axis=1, keepdims=True) < 3)
        types[is_kept.sum(axis=1) == 3] = ELEMENTS["TRIANGLE"][2]
    rows = np.column_stack([is_kept.sum(axis=1), zone.corners])
    return rows[np.insert(is_kept, 0, True, axis=1)], types
