"""Between a `Mesh` and PyVista's datasets."""

from typing import Any

import numpy as np

from jaxsurr._extras import needed
from jaxsurr._types import Floats
from jaxsurr.data.fields.meshes._mesh import POLYGON, QUAD, TRIANGLE, Mesh, Place

POLYHEDRON = 42
# VTK's cell arrays that hold each polyhedron's faces, and each of those faces' corners.
POLYHEDRA = {"locations": "GetPolyhedronFaceLocations", "faces": "GetPolyhedronFaces"}


def from_pyvista(dataset: Any, place: Place) -> Mesh:
    convert = needed("pyvista", "vtk").convert_array
    cells = dataset.cast_to_unstructured_grid()
    polyhedra = {}
    for name, getter in POLYHEDRA.items() if POLYHEDRON in cells.celltypes else ():
        array = getattr(cells, getter)()
        polyhedra[f"{name}_offsets"] = np.array(convert(array.GetOffsetsArray()))
        polyhedra[name] = np.array(convert(array.GetConnectivityArray()))
    arrays = cells.cell_connectivity, cells.cell_offsets, cells.celltypes
    corners, offsets, types = map(np.array, arrays)
    return Mesh(np.array(cells.points, float), corners, offsets, types, place, polyhedra)


def to_pyvista(mesh: Mesh) -> Any:
    """PolyData for plain faces, and otherwise an UnstructuredGrid; the cells keep their order."""
    pyvista = needed("pyvista", "vtk")
    cells = pyvista.CellArray.from_arrays(mesh.offsets, mesh.corners, deep=True)
    if np.isin(mesh.types, (TRIANGLE, QUAD, POLYGON)).all():
        return pyvista.PolyData(np.array(mesh.points), faces=cells)
    grid = pyvista.UnstructuredGrid()
    grid.points = np.array(mesh.points)
    types = pyvista.convert_array(mesh.types.astype(np.uint8), deep=True)
    if not mesh.polyhedra:
        grid.SetCells(types, cells)
        return grid
    lists = [(mesh.polyhedra[f"{name}_offsets"], mesh.polyhedra[name]) for name in POLYHEDRA]
    faces = [pyvista.CellArray.from_arrays(*each, deep=True) for each in lists]
    grid.SetPolyhedralCells(types, cells, *faces)
    return grid


def sizes_of(dataset: Any, mesh: Mesh) -> Floats | None:
    """The volume, or else the area, that each value stands for. A point shares in its cells'."""
    measured = dataset.compute_cell_sizes(length=False).cell_data
    sizes = np.abs(np.array(measured["Volume"] if measured["Volume"].any() else measured["Area"]))
    if mesh.place == "point":
        counts = np.diff(mesh.offsets)
        shares = np.repeat(sizes / np.maximum(counts, 1), counts)
        sizes = np.bincount(mesh.corners, shares, len(mesh.points))
    return np.asarray(sizes, float) if sizes.any() else None
