"""Reading and writing fields as netCDF, HDF5, npy and npz."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import xarray as xr

from jaxsurr._errors import InputError
from jaxsurr.data._bare_arrays import is_coordinate, labelled
from jaxsurr.data._names import listed, match
from jaxsurr.data._output import replacing

NUMPY = (".npy", ".npz")
NETCDF = (".nc", ".nc4", ".cdf", ".h5", ".hdf5")


def read_field(
    path: str | os.PathLike[str],
    variable: str | Sequence[str] | None = None,
    *,
    dims: Sequence[str] | None = None,
) -> xr.Dataset:
    """Read a field from netCDF, HDF5, npy or npz, with its coordinates and any smaller signals.

    Args:
        variable: the field, or several as channels. By default, the largest arrays in the file.
        dims: the names of the field's axes, in a file that does not name them.
    """
    path = Path(path)
    try:
        found = _variables(path)
        names = _chosen(found, [variable] if isinstance(variable, str) else variable)
        field = found[names[0]]
        if dims or all(str(dim).startswith(("phony_dim", "unnamed")) for dim in field.dims):
            arrays = {
                name: item.values for name, item in found.items() if item.dtype.kind in "fiub"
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
    except (OSError, ValueError, RuntimeError, EOFError, BadZipFile) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"Cannot read {path}: {cause.rstrip('.')}.") from error


def write_field(dataset: xr.Dataset, path: Path) -> None:
    """Atomically. An npy file takes only the first variable, and no coordinates."""
    if (suffix := path.suffix.lower()) not in NUMPY + NETCDF:
        raise InputError(f"{path.name}: a field is written as {', '.join(NETCDF + NUMPY)}.")
    with replacing(path) as staged:
        if suffix in NETCDF:
            dataset.to_netcdf(staged, engine="netcdf4")
            return
        arrays: Any = {str(name): item.values for name, item in dataset.variables.items()}
        with staged.open("wb") as file:  # given a name, NumPy would add its own suffix
            if suffix == ".npy":
                np.save(file, next(iter(dataset.values())).values)
            else:
                np.savez(file, **arrays)


def _variables(path: Path) -> dict[str, xr.DataArray]:
    """A file's numeric attributes count as variables, since conditions are often kept there."""
    if path.suffix.lower() in NUMPY:
        with path.open("rb") as file:
            saved = np.load(file, allow_pickle=False)
            arrays = {"field": saved} if isinstance(saved, np.ndarray) else dict(saved)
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
                found[f"{group}/{name}".lstrip("/") if name in found else str(name)] = item.load()
    return found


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
