"""The values on a PyVista mesh, whichever file it came from."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from jaxsurr._types import Floats, Mask
from jaxsurr.data.fields._roles import AXES, is_size
from jaxsurr.data.fields.formats import _frames
from jaxsurr.data.fields.formats._frames import GHOST, VALID, Frame, is_real, masked

# The arrays that VTK's own filters add to describe a mesh.
GEOMETRY = {"Normals", "TCoords", "TextureCoordinates", "Length", "VertexCount"}
TIMES = ("TimeValue", "TIME")


def mesh_frames(mesh: Any) -> dict[str, Frame]:
    """What a mesh holds at its "cell" centres and at its "point"s, without the ghosts."""
    ghost_cells = _frames.DUPLICATE if VALID in mesh.point_data else _frames.GHOST_CELLS
    real_cells = is_real(mesh.cell_data, mesh.n_cells, ghost_cells)
    real_points = is_real(mesh.point_data, mesh.n_points, _frames.GHOST_POINTS)
    for arrays in (mesh.cell_data, mesh.point_data):
        arrays.pop(GHOST, None)  # or VTK's filters would skip some cells
    if not real_cells.all():
        real_points &= _summed_at_points(mesh, real_cells) > 0

    def frame(arrays: Any, points: Floats, kept: Mask, measure: Any) -> Frame:
        values = {name: each[kept] for name, each in _columns(arrays)}
        # Whole numbers are a mesh's labels.
        extras = {n for n, each in values.items() if each.dtype.kind != "f" or _describes_mesh(n)}
        return Frame(
            np.asarray(points, float)[kept],
            AXES,
            masked(values),
            frozenset(extras),
            measure=measure,
            time=_time(mesh),
            cell_dimension=mesh.max_cell_dimensionality if mesh.n_cells else 0,
        )

    at_points = partial(_point_sizes, mesh, real_cells, real_points)
    frames = {"point": frame(mesh.point_data, mesh.points, real_points, at_points)}
    if len(mesh.cell_data):
        centres = mesh.cell_centers().points
        of_cells = partial(_cell_sizes, mesh, real_cells)
        frames = {"cell": frame(mesh.cell_data, centres, real_cells, of_cells)} | frames
    return frames


def _time(mesh: Any) -> float | None:
    """The time that a mesh states, by way of its digits so that a float32's 0.05 stays 0.05."""
    stated = (mesh.field_data[name] for name in TIMES if name in mesh.field_data)
    return next((float(str(np.ravel(time)[0])) for time in stated if np.size(time) == 1), None)


def _describes_mesh(name: str) -> bool:
    return is_size(name) or name == VALID or bool({name, name.rpartition("_")[0]} & GEOMETRY)


def _columns(arrays: Any) -> Iterator[tuple[str, Floats]]:
    for name, values in arrays.items():
        if values.dtype.kind in "fiub" and values.ndim == 1:
            yield name, np.asarray(values)
        elif values.dtype.kind in "fiub":
            parts = AXES if values.shape[1] <= 3 else range(values.shape[1])
            for part, component in zip(parts, np.asarray(values).T, strict=False):
                yield f"{name}_{part}", component


def _cell_sizes(mesh: Any, kept: Mask) -> Floats | None:
    measured = mesh.compute_cell_sizes(length=False).cell_data
    sizes = np.abs(measured["Volume"] if measured["Volume"].any() else measured["Area"])[kept]
    return np.array(sizes, float) if sizes.any() else None


def _point_sizes(mesh: Any, real_cells: Mask, kept: Mask) -> Floats | None:
    """Each point's share of its cells' sizes. A duplicate's share goes to its original."""
    if (of_cells := _cell_sizes(mesh, real_cells)) is None:
        return None
    sizes = np.zeros(mesh.n_cells)
    sizes[real_cells] = of_cells
    shares = _summed_at_points(mesh, sizes)
    if shares[~kept].any():
        places = np.unique(np.asarray(mesh.points), axis=0, return_inverse=True)[1]
        shares += np.bincount(places, shares * ~kept)[places]
    return np.asarray(shares[kept])


def _summed_at_points(mesh: Any, of_cells: Floats | Mask) -> Floats:
    cells = mesh.cast_to_unstructured_grid()
    corners = np.diff(cells.cell_offsets)
    shares = np.repeat(of_cells / np.maximum(corners, 1), corners)
    return np.asarray(np.bincount(cells.cell_connectivity, shares, mesh.n_points), float)
