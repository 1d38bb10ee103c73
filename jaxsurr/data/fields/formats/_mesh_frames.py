"""The values on a PyVista mesh, whichever file it came from."""

import hashlib
import json
from collections.abc import Iterator
from functools import cache, partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from jaxsurr._types import Floats, Mask
from jaxsurr.data.fields._roles import AXES, field_unit, is_size, stem
from jaxsurr.data.fields.formats import _frames
from jaxsurr.data.fields.formats._frames import GHOST, VALID, Frame, is_real, masked
from jaxsurr.data.fields.meshes._mesh import Located, Mesh, Place
from jaxsurr.data.fields.meshes._pyvista import from_pyvista, sizes_of, to_pyvista

# The arrays that VTK's own filters add to describe a mesh.
GEOMETRY = {"Normals", "TCoords", "TextureCoordinates", "Length", "VertexCount"}
# VTK has no place for units, so ours are JSON among the field data, by array and by axis.
UNITS = "jaxsurr_units"
TIMES = ("TimeValue", "TIME")
# The geometry of the files in use, by its digest. A hundred cases on one mesh then hold it once.
_known: WeakValueDictionary[bytes, Located] = WeakValueDictionary()


def mesh_frames(dataset: Any) -> dict[str, Frame]:
    """What a mesh holds at its "cell" centres and at its "point"s, without the ghosts."""
    if getattr(dataset, "n_strips", 0):
        dataset = dataset.triangulate()
    ghost_cells = _frames.DUPLICATE if VALID in dataset.point_data else _frames.GHOST_CELLS
    real_cells = is_real(dataset.cell_data, dataset.n_cells, ghost_cells)
    real_points = is_real(dataset.point_data, dataset.n_points, _frames.GHOST_POINTS)
    for arrays in (dataset.cell_data, dataset.point_data):
        arrays.pop(GHOST, None)  # or VTK's filters would skip some cells
    if not real_cells.all():
        whole = from_pyvista(dataset, "point")
        used = whole.corners[np.repeat(real_cells, np.diff(whole.offsets))]
        real_points &= np.bincount(used, minlength=dataset.n_points) > 0

    def frame(arrays: Any, place: Place, kept: Mask) -> Frame:
        values = {name: each[kept] for name, each in _columns(arrays)}
        # Whole numbers are a mesh's labels.
        extras = {n for n, each in values.items() if each.dtype.kind != "f" or _describes_mesh(n)}
        locate = cache(partial(_located, dataset, place, real_cells, real_points))
        points = dataset.points[kept] if place == "point" else np.column_stack(locate().axes)
        return Frame(
            np.asarray(points, float),
            AXES,
            masked(values),
            frozenset(extras),
            units=_units(dataset, list(values)),
            locate=locate,
            time=_time(dataset),
            cell_dimension=dataset.max_cell_dimensionality if dataset.n_cells else 0,
        )

    frames = {"point": frame(dataset.point_data, "point", real_points)}
    if len(dataset.cell_data):
        frames = {"cell": frame(dataset.cell_data, "cell", real_cells)} | frames
    return frames


def _located(dataset: Any, place: Place, real_cells: Mask, real_points: Mask) -> Located:
    """The mesh of the real values, with their positions and sizes."""
    whole = from_pyvista(dataset, place)
    digest = hashlib.sha1(place.encode(), usedforsecurity=False)
    for array in (whole.points, whole.corners, whole.offsets, whole.types, real_cells, real_points):
        digest.update(np.ascontiguousarray(array).data)
    if found := _known.get(digest.digest()):
        return found

    mesh = whole.of_cells(np.flatnonzero(real_cells))
    if place == "cell":
        positions = np.asarray(dataset.cell_centers().points, float)[real_cells]
    else:
        positions = whole.points[real_points]
        mesh = mesh if mesh is None or real_points.all() else _without_ghosts(mesh, real_points)
    is_whole = mesh is whole
    sizes = sizes_of(dataset if is_whole else to_pyvista(mesh), mesh) if mesh else None
    axes = tuple(np.array(positions.T, order="C"))
    for array in (*axes, *([] if sizes is None else [sizes])):
        array.flags.writeable = False  # other cases share it
    has_cells = mesh is not None and dataset.n_cells and dataset.max_cell_dimensionality
    found = _known[digest.digest()] = Located(mesh if has_cells else None, axes, sizes)
    return found


def _without_ghosts(mesh: Mesh, real_points: Mask) -> Mesh | None:
    """A duplicate point becomes its original."""
    places = np.unique(mesh.points, axis=0, return_inverse=True)[1]
    originals = np.full(len(places), -1)
    originals[places[real_points]] = np.arange(np.count_nonzero(real_points))
    numbers = np.where(real_points, np.cumsum(real_points) - 1, originals[places])
    return mesh.renumbered(mesh.points[real_points], numbers)


def _time(mesh: Any) -> float | None:
    """The time that a mesh states, by way of its digits so that a float32's 0.05 stays 0.05."""
    stated = (mesh.field_data[name] for name in TIMES if name in mesh.field_data)
    return next((float(str(np.ravel(time)[0])) for time in stated if np.size(time) == 1), None)


def _units(dataset: Any, names: list[str]) -> dict[str, str]:
    """Of the axes and the values, in a file that jaxsurr wrote. A component has its vector's."""
    stated = json.loads(dataset.field_data[UNITS][0]) if UNITS in dataset.field_data else {}
    found = {n: stated.get(n) or stated.get(n.rpartition("_")[0]) for n in (*AXES, *names)}
    return {name: unit for name, unit in found.items() if unit}


def _describes_mesh(name: str) -> bool:
    return is_size(name) or name == VALID or bool({name, name.rpartition("_")[0]} & GEOMETRY)


def _columns(arrays: Any) -> Iterator[tuple[str, Floats]]:
    for name, values in arrays.items():
        if values.dtype.kind in "fiub" and values.ndim == 1:
            yield name, np.asarray(values)
        elif values.dtype.kind in "fiub":
            parts = AXES if values.shape[1] <= 3 else range(values.shape[1])
            vector = stem(name) if name.endswith("]") and field_unit(name) else name
            for part, component in zip(parts, np.asarray(values).T, strict=False):
                yield f"{vector}_{part}{name.removeprefix(vector)}", component
