"""Reading and writing fields in any kind of file."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import xarray as xr

from jaxsurr._errors import InputError, ToolMissing
from jaxsurr.data._bare_arrays import is_coordinate, labelled
from jaxsurr.data._matlab import variables
from jaxsurr.data._names import check_suffix, listed, match
from jaxsurr.data._output import replacing
from jaxsurr.data._points_files import TABLES, read_points
from jaxsurr.data._time_folders import is_series
from jaxsurr.data._vtk import VTK, WRITTEN, write_vtk

NUMPY = (".npy", ".npz")
LOADED_BYTES = 2**24
NETCDF = (".nc", ".nc4", ".cdf", ".h5", ".hdf5")


def read_field(
    path: str | os.PathLike[str],
    variable: str | Sequence[str] | None = None,
    *,
    dims: Sequence[str] | None = None,
) -> xr.Dataset:
    """Read a field with its coordinates and any smaller signals. Large ones are read on demand.

    Args:
        path: netCDF, HDF5, npy, npz, MATLAB, VTK, OpenFOAM's raw, or a table of points and values;
            or a folder or pattern of such files, one for each time.
        variable: the field, or several as channels. By default, the largest arrays in the file.
        dims: the names of the field's axes, in a file that does not name them.
    """
    path = Path(path)
    try:
        wanted = [variable] if isinstance(variable, str) else variable
        if is_series(path) or path.suffix.lower() in VTK + TABLES:
            return read_points(path, wanted)
        found = _variables(path)
        names = _chosen(found, wanted)
        field = found[names[0]]
        if dims or all(str(dim).startswith(("phony_dim", "unnamed")) for dim in field.dims):
            arrays = {
                name: item.variable if name in names else item.values
                for name, item in found.items()
                if item.dtype.kind in "fiub"
            }
            return labelled(arrays, names, dims)
        kept = {
            name: item
            for name, item in found.items()
            if name in names or (set(item.dims) < set(field.dims) and name not in field.coords)
        }
        placed = {
            n: v for n, v in found.items() if is_coordinate(n) and set(v.dims) <= set(field.dims)
        }
        coords = [name for name in placed if name not in names and name not in field.coords]
        return xr.Dataset(kept | {name: placed[name] for name in coords}).set_coords(coords)
    except ToolMissing:
        raise
    except (OSError, ValueError, RuntimeError, EOFError, BadZipFile) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"Cannot read {path}: {cause.rstrip('.')}.") from error


def write_field(dataset: xr.Dataset, space: tuple[str, ...], path: Path) -> None:
    """Atomically. An npy file takes only the first variable, and no coordinates."""
    check_suffix(path, "field", NETCDF + WRITTEN + NUMPY)
    suffix = path.suffix.lower()
    with replacing(path) as staged:
        if suffix in WRITTEN:
            write_vtk(dataset, space, staged)
            return
        if suffix in NETCDF:
            try:
                dataset.to_netcdf(staged, engine="netcdf4")
            except ValueError as error:  # such as a name with a slash in it
                raise InputError(f"Cannot write {path}: {error}") from error
            return
        arrays: Any = {str(name): item.values for name, item in dataset.variables.items()}
        with staged.open("wb") as file:  # given a name, NumPy would add its own suffix
            if suffix == ".npy":
                np.save(file, next(iter(dataset.values())).values)
            else:
                np.savez(file, **arrays)


def _variables(path: Path) -> dict[str, xr.DataArray]:
    """A file's numeric attributes count as variables, since conditions are often kept there."""
    if path.suffix.lower() in (*NUMPY, ".mat"):
        arrays = variables(path) if path.suffix.lower() == ".mat" else _numpy_arrays(path)
        return {
            name: xr.DataArray(array, dims=[f"unnamed_{i}" for i in range(array.ndim)])
            for name, array in arrays.items()
        }
    found: dict[str, xr.DataArray] = {}
    # An absolute path is never taken for a URL.
    groups = xr.open_groups(path.resolve(), engine="netcdf4", decode_timedelta=False)
    for group, dataset in groups.items():
        with dataset:
            numbers = {
                k: xr.DataArray(v) for k, v in dataset.attrs.items() if isinstance(v, np.number)
            }
            for name, item in (numbers | dict(dataset.data_vars) | dict(dataset.coords)).items():
                found[f"{group}/{name}".lstrip("/") if name in found else str(name)] = (
                    item.load() if item.nbytes < LOADED_BYTES else item
                )
    return found


def _numpy_arrays(path: Path) -> dict[str, Any]:
    if path.suffix.lower() == ".npy" and path.stat().st_size > LOADED_BYTES:
        return {"field": np.load(path, "r")}
    with path.open("rb") as file:
        saved = np.load(file, allow_pickle=False)
        return {"field": saved} if isinstance(saved, np.ndarray) else dict(saved)


def _chosen(found: dict[str, xr.DataArray], wanted: Sequence[str] | None) -> list[str]:
    fields = {
        name: item
        for name, item in found.items()
        if item.ndim and item.dtype.kind in "fiub" and name not in item.coords
    }
    if wanted:
        names = list(map(str, match(wanted, fields, noun="variable")))
    else:
        candidates = {name: item for name, item in fields.items() if not is_coordinate(name)}
        # Whole numbers beside real ones are a mesh's connectivity.
        size = {name: (item.dtype.kind == "f", item.size) for name, item in candidates.items()}
        names = [name for name in size if size[name] == max(size.values())]
    if not names:
        raise InputError("it holds no array of real numbers")
    if len({fields[name].shape for name in names}) > 1 or any("/" in n for n in names[1:]):
        raise InputError(f"{listed(names)} are not channels of one field. Name one (--variable)")
    return names
