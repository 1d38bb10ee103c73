"""Reading and writing fields in any kind of file."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import xarray as xr

from jaxsurr._errors import InputError, ToolMissing
from jaxsurr.data._arguments import check_suffix
from jaxsurr.data._names import listed, match
from jaxsurr.data._output import replacing
from jaxsurr.data.fields._roles import AXES, is_size, stem
from jaxsurr.data.fields.formats._file_lists import INDEXES, is_series
from jaxsurr.data.fields.formats._netcdf import read_netcdf, write_netcdf
from jaxsurr.data.fields.formats._readers import SUFFIXES
from jaxsurr.data.fields.formats._series import read_points
from jaxsurr.data.fields.formats._unnamed_axes import coordinates_among, labelled
from jaxsurr.data.fields.formats._vtk_writer import WRITTEN, write_vtk
from jaxsurr.data.fields.formats.blocks._choice import refuse_blocks
from jaxsurr.data.fields.meshes._mesh import MESH
from jaxsurr.data.tables.formats._matlab import variables

FACES = ("triangles", "faces")
NUMPY = (".npy", ".npz")
LOADED_BYTES = 2**24  # a larger array is read on demand
NETCDF = (".nc", ".nc4", ".cdf", ".h5", ".hdf5")


def read_field(
    path: str | os.PathLike[str],
    variable: str | Sequence[str] | None = None,
    *,
    dims: Sequence[str] | None = None,
    blocks: str | Sequence[str] | None = None,
) -> xr.Dataset:
    """Read a field with its coordinates and any smaller signals. Large ones are read on demand.

    Args:
        path: netCDF, HDF5, npy, npz, MATLAB, VTK, EnSight, CGNS, Tecplot ASCII, PIV vectors,
            OpenFOAM's raw, or a table of points and values; or a folder or pattern of such files,
            one for each time.
        variable: the field, or several as channels. By default, the largest arrays in the file.
        dims: the names of the field's axes, in a file that does not name them.
        blocks: the blocks, parts or zones to join, by their names, a group's name or a pattern
            such as "body*". By default all of them, if they are of one kind.

    Returns:
        The field's channels and signals as variables; times, positions and sizes as coordinates.

    Raises:
        InputError: if the file cannot be read, or leaves open which axis, series or block is meant.
    """
    path = Path(path)
    try:
        wanted = [variable] if isinstance(variable, str) else variable
        blocks = [blocks] if isinstance(blocks, str) else blocks
        if is_series(path) or path.suffix.lower() in SUFFIXES + INDEXES:
            return read_points(path, wanted, blocks)
        refuse_blocks(blocks)
        found = _variables(path)
        names = _chosen(found, wanted)
        field = found[names[0]]
        if dims or all(str(dim).startswith(("phony_dim", "unnamed")) for dim in field.dims):
            arrays = {n: item.variable for n, item in found.items() if item.dtype.kind in "fiubMO"}
            return _with_faces(labelled(arrays, names, dims), found)
        kept = {
            name: item
            for name, item in found.items()
            if name in names or (set(item.dims) < set(field.dims) and name not in field.coords)
        }
        placed = {
            name: found[name]
            for name in coordinates_among(found)
            if set(found[name].dims) <= set(field.dims)
        }
        coords = [name for name in placed if name not in names and name not in field.coords]
        dataset = xr.Dataset(kept | {name: placed[name] for name in coords}).set_coords(coords)
        return _with_faces(dataset, found)
    except ToolMissing:
        raise
    except (OSError, ValueError, RuntimeError, EOFError, BadZipFile) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(
            f"Cannot read {path}: {cause.removeprefix(f'{path.name}: ').rstrip('.')}."
        ) from error


def write_field(dataset: xr.Dataset, space: tuple[str, ...], path: Path) -> None:
    """Write a field atomically, in the format that the suffix names.

    `space` names its dimensions of space. An npy file takes only the first variable.

    Raises:
        InputError: the suffix is unknown, the format cannot hold the field, or writing fails.
    """
    check_suffix(path, "field", (*NETCDF, *WRITTEN, *NUMPY))
    suffix = path.suffix.lower()
    with replacing(path) as staged:
        if suffix in WRITTEN:
            write_vtk(dataset, space, staged)
            return
        if suffix in NETCDF:
            write_netcdf(dataset, staged)
            return
        arrays: Any = {str(name): item.values for name, item in dataset.variables.items()}
        with staged.open("wb") as file:  # given a name, NumPy would add its own suffix
            if suffix == ".npy":
                np.save(file, next(iter(dataset.values())).values)
            else:
                np.savez(file, **arrays)


def _with_faces(dataset: xr.Dataset, found: dict[str, xr.DataArray]) -> xr.Dataset:
    """With the mesh that an array of corners makes of scattered points, if the file has one."""
    faces = [item for name, item in found.items() if name.lower() in FACES]
    along = {dataset[axis].dims for axis in AXES if axis in dataset.coords}
    if not faces or not {"x", "y"} <= set(dataset.coords) or list(map(len, along)) != [1]:
        return dataset
    from jaxsurr.data.fields.meshes._given import as_mesh, located

    points = np.column_stack([dataset[axis] for axis in AXES if axis in dataset.coords])
    try:
        place = located(as_mesh((points, faces[0].values), len(points)))
    except InputError:  # it is something else, of that name
        return dataset
    added = {} if "z" in dataset.coords else {"z": place.axes[2]}
    if not any(map(is_size, dataset.coords)):
        added["area"] = place.sizes  # type: ignore[assignment]
    dataset = dataset.assign_coords({name: (*along, values) for name, values in added.items()})
    dataset["x"].encoding[MESH] = place
    return dataset


def _variables(path: Path) -> dict[str, xr.DataArray]:
    if path.suffix.lower() in (*NUMPY, ".mat"):
        arrays = variables(path) if path.suffix.lower() == ".mat" else _numpy_arrays(path)
        return {
            name: xr.DataArray(array, dims=[f"unnamed_{i}" for i in range(array.ndim)])
            for name, array in arrays.items()
            if array.dtype.kind in "fiubM"
        }
    return read_netcdf(path, LOADED_BYTES)


def _numpy_arrays(path: Path) -> dict[str, Any]:
    if path.suffix.lower() == ".npy" and path.stat().st_size > LOADED_BYTES:
        return {"field": np.load(path, "r")}
    with path.open("rb") as file:
        saved = np.load(file, allow_pickle=False)
        return {"field": saved} if isinstance(saved, np.ndarray) else dict(saved)


def _chosen(found: dict[str, xr.DataArray], wanted: Sequence[str] | None) -> list[str]:
    """The names of the field's channels: those `wanted`, or else the largest arrays."""
    fields = {
        name: item
        for name, item in found.items()
        if item.ndim and item.dtype.kind in "fiub" and name not in item.coords
    }
    if wanted:
        stems = {stem(name): name for name in fields}
        spelled = [name if name in fields else stems.get(name, name) for name in wanted]
        names = list(map(str, match(spelled, fields, noun="variable")))
    else:
        coordinates = coordinates_among(found)
        candidates = {name: item for name, item in fields.items() if name not in coordinates}
        # Whole numbers beside real ones are a mesh's connectivity.
        size = {name: (item.dtype.kind == "f", item.size) for name, item in candidates.items()}
        names = [name for name in size if size[name] == max(size.values())]
    if not names:
        raise InputError("it holds no array of real numbers")
    # One name in two groups of a file is two fields.
    is_repeated = any(fields[name].name not in (None, name) for name in names[1:])
    if is_repeated or len({fields[name].shape for name in names}) > 1:
        raise InputError(f"{listed(names)} are not channels of one field. Name one (--variable)")
    return names
