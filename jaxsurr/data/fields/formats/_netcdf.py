"""netCDF and HDF5 files, through xarray."""

import re
import warnings
from collections.abc import Hashable
from pathlib import Path

import numpy as np
import xarray as xr

from jaxsurr.data.units._stated import bracketed_unit, split_unit

# A netCDF name has no slash or control character, no sign at its start and no space at its end.
FORBIDDEN = re.compile(r"[/\x00-\x1f\x7f]|^[^\w\x80-\U0010ffff]|\s$")
# The attribute that keeps such a name.
FULL_NAME = "full_name"


def read_netcdf(path: Path, most_loaded: int) -> dict[str, xr.DataArray]:
    """Every group's variables. Numeric attributes count too, since conditions are often kept so."""
    found: dict[str, xr.DataArray] = {}
    # An absolute path is never taken for a URL.
    groups = xr.open_groups(
        path.resolve(),
        engine="netcdf4",
        mask_and_scale=False,
        decode_times=False,
        decode_timedelta=False,
    )
    for group, raw in groups.items():
        with raw:
            dataset = _decoded(raw)
            numbers = {
                k: xr.DataArray(v) for k, v in dataset.attrs.items() if isinstance(v, np.number)
            }
            for name, item in (numbers | dict(dataset.data_vars) | dict(dataset.coords)).items():
                key = f"{group}/{name}".lstrip("/") if name in found else str(name)
                found[key] = item.load() if item.nbytes < most_loaded else item
    return found


def _decoded(raw: xr.Dataset) -> xr.Dataset:
    """The dataset with CF conventions applied, and NaN in what was never written.

    That holds the format's default fill, which xarray would leave as a number.
    """
    from netCDF4 import default_fillvals

    for item in raw.variables.values():
        is_packed = "scale_factor" in item.attrs and item.dtype.itemsize > 1  # bytes have no fill
        if item.dtype.kind == "f" or is_packed:
            fill = default_fillvals[item.dtype.str[1:]]
            item.attrs.setdefault("_FillValue", item.dtype.type(fill))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*multiple fill values", xr.SerializationWarning)
        dataset = xr.decode_cf(raw, decode_timedelta=False)
    names = {
        n: v.attrs.pop(FULL_NAME) for n, v in dataset.variables.items() if FULL_NAME in v.attrs
    }
    return dataset.rename(names)


def write_netcdf(dataset: xr.Dataset, path: Path) -> None:
    """`u (m/s)` is written as `u` with its units, and `read_netcdf` gives the name back."""
    dataset = dataset.copy()
    taken = {*dataset.variables, *dataset.dims}
    names: dict[Hashable, str] = {}
    for name in sorted(filter(FORBIDDEN.search, map(str, taken))):
        allowed, unit = _allowed(name)
        while allowed in taken:
            allowed += "_"
        taken.add(allowed)
        names[name] = allowed
        if name in dataset.variables:
            attrs = dataset.variables[name].attrs
            attrs[FULL_NAME] = name
            if unit:
                attrs.setdefault("units", unit)
    dataset.rename(names).to_netcdf(path, engine="netcdf4")


def _allowed(name: str) -> tuple[str, str]:
    """A name that netCDF takes, and the unit that was in it, as in `u (m/s)` or `u (m/s)_std`."""
    end = max(map(name.rfind, "])")) + 1
    unit = bracketed_unit(name[:end])
    if "/" not in unit:
        return FORBIDDEN.sub("_", name), ""
    return FORBIDDEN.sub("_", split_unit(name[:end])[0] + name[end:]) or "field", unit
