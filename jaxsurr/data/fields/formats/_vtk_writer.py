"""Writing VTK files, through PyVista."""

import html
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from jaxsurr._errors import InputError
from jaxsurr._extras import needed
from jaxsurr._types import Floats
from jaxsurr.data.fields._grid import CHANNEL_UNITS
from jaxsurr.data.fields._roles import AXES, DISTANCE, axis_of, field_unit
from jaxsurr.data.fields._triangles import Triangles, extent, spans
from jaxsurr.data.fields._vectors import vectors_among
from jaxsurr.data.fields.formats._mesh_frames import UNITS
from jaxsurr.data.fields.meshes._mesh import mesh_of
from jaxsurr.data.fields.meshes._pyvista import to_pyvista

# The name of a field that was given none.
UNNAMED = "field"
LABEL_DIGITS = 13
# How many axes of space each kind of file can hold.
WRITTEN = {".vtk": (1, 2, 3), ".vtu": (1, 2, 3), ".vtp": (1, 2), ".vts": (2, 3)}


def write_vtk(dataset: xr.Dataset, space: tuple[str, ...], path: Path) -> None:
    """On the mesh that the field was read with, or else at its points."""
    suffix = path.suffix.lower()
    own = mesh_of(dataset)
    is_volume = own is not None and suffix == ".vtp" and not own.is_surface
    if len(space) not in WRITTEN[suffix] or is_volume:
        others = [each for each, counts in WRITTEN.items() if len(space) in counts]
        others = [each for each in (*others, ".nc") if each != suffix]
        raise InputError(
            f"A field along {space} cannot be written as {path.suffix}. Use {', '.join(others)}."
        )
    # VTK escapes the names in its legacy format, but puts them into XML as they are.
    mesh = as_pyvista(dataset, space, str if suffix == ".vtk" else html.escape)
    if suffix == ".vtu":
        mesh = mesh.cast_to_unstructured_grid()
    elif suffix == ".vtp" and not hasattr(mesh, "faces"):
        mesh = mesh.extract_surface(pass_pointid=False, pass_cellid=False, algorithm=None)
    mesh.save(path)


def as_pyvista(
    dataset: xr.Dataset, space: tuple[str, ...], escaped: Callable[[str], str] = str
) -> Any:
    """Each case and snapshot is an array of its own, and so is each channel or vector."""
    if any(set(dataset[name].dims) - set(space) for name in dataset.coords if axis_of(name)):
        raise InputError("A VTK file holds one shape. Write one condition at a time, or use .nc.")
    own = mesh_of(dataset)
    mesh = _mesh(dataset, space) if own is None else to_pyvista(own)
    arrays = mesh.cell_data if own is not None and own.place == "cell" else mesh.point_data
    units = {
        axis: field_unit(name, dataset[name].attrs.get("units"))
        for name in dataset.coords
        if (axis := axis_of(name))
    }
    for name, item in dataset.variables.items():
        if name in dataset.data_vars and set(space) <= set(item.dims):
            for label, values, unit in _arrays(dataset[name], space):
                arrays.set_array(values, escaped(label))
                units[label] = unit
        elif not set(space) & set(item.dims) and item.dtype.kind in "fiub":
            mesh.field_data[escaped(str(name))] = np.ravel(item.values).astype(float)
    if stated := {name: unit for name, unit in units.items() if unit}:
        mesh.field_data[UNITS] = [json.dumps(stated)]
    return mesh


def _arrays(field: xr.DataArray, space: tuple[str, ...]) -> Iterator[tuple[str, Floats, str]]:
    """Names, values and units. `field_std` of p, U_x and U_y gives `p_std` and `U_std`."""
    groups: dict[str, Any] = {str(field.name): None}
    by_channel = {}
    if "channel" in field.dims:
        by_channel = field["channel"].encoding.get(CHANNEL_UNITS, {})
        channels = list(map(str, field["channel"].values))
        field = field.assign_coords(channel=channels)
        vectors = {
            n: list(v.values())
            for n, v in vectors_among(channels).items()
            if list(v) == list(range(len(v))) and n not in channels
        }
        parts = {part for each in vectors.values() for part in each}
        named = {name: name for name in channels if name not in parts} | vectors
        # Channels that were a file's variables have no name in common.
        stem, _, rest = str(field.name).partition("_")
        pattern = ["{}", rest] if stem == UNNAMED else [str(field.name), "{}"]
        groups = {"_".join(filter(None, pattern)).replace("{}", n): v for n, v in named.items()}
    leading = [dim for dim in field.dims if dim not in (*space, "channel")]
    for name, chosen in groups.items():
        part = field if chosen is None else field.sel(channel=chosen)
        unit = by_channel.get(np.ravel(chosen)[0]) or field.attrs.get("units", "")
        # VTK's first axis runs fastest.
        values = part.transpose(*leading, *space[::-1], ...).values
        for index in np.ndindex(values.shape[: len(leading)]):
            labels = [field[dim].values[i] for dim, i in zip(leading, index, strict=True)]
            flat = values[index].reshape(-1, *values.shape[len(leading) + len(space) :])
            yield "_".join([name, *map(_label, labels)]), flat, unit


def _label(value: Any) -> str:
    """Without the last digits of a float64, which only show the rounding of a sum."""
    return str(float(f"{value:.{LABEL_DIGITS}g}") if isinstance(value, float) else value)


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
