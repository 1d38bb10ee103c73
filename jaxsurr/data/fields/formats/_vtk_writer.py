"""Writing VTK files, through PyVista."""

import html
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from jaxsurr._errors import InputError
from jaxsurr._extras import needed
from jaxsurr.data.fields._roles import AXES, DISTANCE, axis_of
from jaxsurr.data.fields._triangles import Triangles, extent, spans

# How many axes of space each kind of file can hold.
WRITTEN = {".vtk": (1, 2, 3), ".vtu": (1, 2, 3), ".vtp": (1, 2), ".vts": (2, 3)}


def write_vtk(dataset: xr.Dataset, space: tuple[str, ...], path: Path) -> None:
    """Values at the points. Each case, snapshot and channel is an array of its own."""
    suffix = path.suffix.lower()
    if len(space) not in WRITTEN[suffix]:
        others = [each for each, counts in WRITTEN.items() if len(space) in counts]
        raise InputError(
            f"A field along {space} cannot be written as {path.suffix}. "
            f"Use {', '.join([*others, '.nc'])}."
        )
    mesh = _mesh(dataset, space)
    # VTK escapes the names in its legacy format, but puts them into XML as they are.
    escaped = str if suffix == ".vtk" else html.escape
    for name, item in dataset.variables.items():
        if name in dataset.data_vars and set(space) <= set(item.dims):
            leading = [dim for dim in item.dims if dim not in space]
            values = item.transpose(*leading, *space).values
            for index in np.ndindex(values.shape[: len(leading)]):
                labels = [dataset[dim].values[i] for dim, i in zip(leading, index, strict=True)]
                label = escaped("_".join(map(str, [name, *labels])))
                mesh.point_data[label] = values[index].ravel("F")
        elif not set(space) & set(item.dims) and item.dtype.kind in "fiub":
            mesh.field_data[escaped(str(name))] = np.ravel(item.values).astype(float)
    if suffix == ".vtu":
        mesh = mesh.cast_to_unstructured_grid()
    elif suffix == ".vtp" and len(space) > 1:
        mesh = mesh.extract_surface(pass_pointid=False, pass_cellid=False, algorithm=None)
    mesh.save(path)


def _mesh(dataset: xr.Dataset, space: tuple[str, ...]) -> Any:
    pyvista = needed("pyvista", "vtk")
    blank = xr.DataArray(np.zeros([dataset.sizes[dim] for dim in space]), dims=space)
    names = {axis: name for name in dataset.coords if (axis := axis_of(name))}
    if len(names) >= len(space):
        axes = [names.get(axis) for axis in AXES]
    else:
        along = [DISTANCE] if DISTANCE in dataset.coords and len(space) == 1 else space
        axes = [*along, None, None][:3]
    positions = [
        (blank if a is None else blank + dataset[a].variable).transpose(*space).values for a in axes
    ]
    if len(space) > 1:
        return pyvista.StructuredGrid(*positions)
    points = np.column_stack(positions)
    spread = points[:, extent(points)]
    if spread.shape[1] != 2 or not spans(spread):
        return pyvista.PolyData(points)
    return pyvista.PolyData.from_regular_faces(points, Triangles(spread).solid())
