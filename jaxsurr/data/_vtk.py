"""Reading and writing VTK files, through PyVista."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from jaxsurr._errors import InputError
from jaxsurr._extras import needed
from jaxsurr._types import Floats
from jaxsurr.data._triangles import Triangles

VTK = (".vtk", ".vtp", ".vtu", ".vts", ".vtr", ".vti")
WRITTEN = (".vtk", ".vtu", ".vtp", ".vts")


def read_vtk(path: Path) -> tuple[Floats, dict[str, Floats], Callable[[], Floats | None]]:
    """Positions, values and, on demand, sizes: of cells if they have values, else of points."""
    pyvista = needed("pyvista", "vtk")
    path.open("rb").close()
    with (
        warnings.catch_warnings(action="ignore"),
        pyvista.vtk_verbosity("off"),
        pyvista.VtkErrorCatcher(send_to_logging=False) as caught,
    ):
        mesh = pyvista.read(path.resolve())
    if caught.events or not mesh.n_points:
        raise InputError(f"{path.name} is damaged, or is not a VTK file")
    of_cells = dict(_columns(mesh.cell_data))
    points = np.array(mesh.cell_centers().points if of_cells else mesh.points, float)
    values = of_cells or dict(_columns(mesh.point_data))
    return points, values, partial(_sizes, mesh, bool(of_cells))


def _sizes(mesh: Any, of_cells: bool) -> Floats | None:
    measured = mesh.compute_cell_sizes(length=False)
    sizes = np.abs(measured["Volume"] if measured["Volume"].any() else measured["Area"])
    if not of_cells:
        cells = mesh.cast_to_unstructured_grid()
        corners = np.diff(cells.cell_offsets)
        shares = np.repeat(sizes / corners, corners)
        sizes = np.bincount(cells.cell_connectivity, shares, mesh.n_points)
    return np.array(sizes, float) if sizes.any() else None


def _columns(arrays: Any) -> Iterator[tuple[str, Floats]]:
    """Whole numbers are a mesh's labels."""
    for name, values in arrays.items():
        if values.dtype.kind == "f" and values.ndim == 1:
            yield name, np.array(values)
        elif values.dtype.kind == "f":
            parts = "xyz" if values.shape[1] <= 3 else range(values.shape[1])
            yield from (
                (f"{name}_{part}", np.array(c)) for part, c in zip(parts, values.T, strict=False)
            )


def write_vtk(dataset: xr.Dataset, space: tuple[str, ...], path: Path) -> None:
    """Values at the points. Each case, snapshot and channel is an array of its own."""
    pyvista = needed("pyvista", "vtk")
    if len(space) > 3 or (path.suffix.lower() == ".vts" and len(space) == 1):
        raise InputError(
            f"A field along {space} cannot be written as {path.suffix}. Use .vtu or .nc."
        )
    blank = xr.DataArray(np.zeros([dataset.sizes[dim] for dim in space]), dims=space)
    names = {
        str(name).lower(): name for name in dataset.coords if str(name).lower() in ("x", "y", "z")
    }
    axes = (
        [names.get(axis) for axis in "xyz"]
        if len(names) >= len(space)
        else [*space, None, None][:3]
    )
    positions = [
        (blank if a is None else blank + dataset[a].variable).transpose(*space).values for a in axes
    ]
    if len(space) > 1:
        mesh = pyvista.StructuredGrid(*positions)
    else:
        points = np.column_stack(positions)
        spread = points[:, np.ptp(points, axis=0) > 1e-9 * np.ptp(points)]
        faces = Triangles(spread).solid() if spread.shape[1] == 2 else None
        mesh = (
            pyvista.PolyData(points)
            if faces is None
            else pyvista.PolyData.from_regular_faces(points, faces)
        )

    for name, item in dataset.variables.items():
        if name in dataset.data_vars and set(space) <= set(item.dims):
            others = [dim for dim in item.dims if dim not in space]
            values = item.transpose(*others, *space).values
            for index in np.ndindex(values.shape[: len(others)]):
                labels = [dataset[dim].values[i] for dim, i in zip(others, index, strict=True)]
                mesh.point_data["_".join(map(str, [name, *labels]))] = values[index].ravel("F")
        elif not set(space) & set(item.dims) and item.dtype.kind in "fiub":
            mesh.field_data[str(name)] = np.ravel(item.values).astype(float)
    if path.suffix.lower() == ".vtu":
        mesh = mesh.cast_to_unstructured_grid()
    elif path.suffix.lower() == ".vtp" and len(space) > 1:
        mesh = mesh.extract_surface(pass_pointid=False, pass_cellid=False, algorithm=None)
    mesh.save(path)
