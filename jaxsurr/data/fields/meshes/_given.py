"""The `mesh` that a user passes beside plain arrays."""

import os
from functools import lru_cache
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._extras import needed
from jaxsurr._types import Floats
from jaxsurr.data.fields.meshes._mesh import Located, Mesh, Place
from jaxsurr.data.fields.meshes._pyvista import from_pyvista, sizes_of, to_pyvista
from jaxsurr.data.fields.meshes._surface import AREA, Surface

USAGE = "mesh is (points, faces), a PyVista dataset or its file; or a list with one for each case."


def given_meshes(given: Any, counts: list[int]) -> list[Mesh]:
    """A mesh for each case, whose field has that count of values.

    Raises:
        InputError: it is no mesh, or has neither as many points nor as many cells as that.
    """
    is_pair = isinstance(given, tuple | list) and len(given) == 2 and _is_faces(given[1])
    if is_pair and np.ndim(given[0]) == 3:
        given, is_pair = [(points, given[1]) for points in given[0]], False
    if is_pair or not isinstance(given, tuple | list):
        return [as_mesh(given, counts[0])] * len(counts)
    if len(given) != len(counts):
        raise InputError(f"There are {len(counts)} cases, but {len(given)} meshes. {USAGE}")
    return list(map(as_mesh, given, counts))


def as_mesh(given: Any, count: int) -> Mesh:
    if isinstance(given, str | os.PathLike):
        try:
            given = needed("pyvista", "vtk").read(given)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read the mesh {given}: {error}") from error
    if hasattr(given, "cast_to_unstructured_grid"):
        return from_pyvista(given, _place(given.n_points, given.n_cells, count))
    if not (isinstance(given, tuple | list) and len(given) == 2 and _is_faces(given[1])):
        raise InputError(USAGE)
    points, faces = np.array(given[0], float), np.array(given[1], np.int64)
    if points.ndim != 2 or points.shape[1] not in (2, 3) or not np.isfinite(points).all():
        raise InputError(f"A mesh's points are finite, (n, 2) or (n, 3); not {points.shape}.")
    if faces.min() == 1 and faces.max() == len(points):  # numbered from 1, as in MATLAB
        faces -= 1
    if faces.min() < 0 or faces.max() >= len(points):
        raise InputError(
            f"The faces use points {faces.min()} to {faces.max()}, but there are {len(points)}."
        )
    points = np.pad(points, [(0, 0), (0, 3 - points.shape[1])])
    return Mesh.of_faces(points, faces, _place(len(points), len(faces), count))


@lru_cache(maxsize=1)  # most often every case has the same
def located(mesh: Mesh) -> Located:
    return Located(mesh, tuple(mesh.positions.T), value_sizes(mesh))


def value_sizes(mesh: Mesh) -> Floats | None:
    """The area or volume that each value stands for."""
    if mesh.is_surface:
        return np.array(Surface.of(mesh).weights(mesh.points)[:, AREA])
    return sizes_of(to_pyvista(mesh), mesh)


def _is_faces(given: Any) -> bool:
    """Whether it is a table of whole numbers, and not another mesh in a list of two."""
    is_table = hasattr(given, "shape") or (isinstance(given, list) and np.ndim(given[:1]) == 2)
    faces = np.asarray(given if is_table else [])
    return faces.ndim == 2 and faces.shape[1] >= 3 and faces.dtype.kind in "iu"


def _place(points: int, cells: int, count: int) -> Place:
    if count not in (points, cells):
        raise InputError(
            f"The mesh has {points:,} points and {cells:,} cells, but a field has {count:,} values."
        )
    return "point" if count == points else "cell"
