"""A transient model's fields at the user's own times."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats

if TYPE_CHECKING:
    import xarray as xr


def times_of(grid: data.Grid) -> Floats | None:
    return np.array(grid.coords[grid.dims[0]][1], float) if grid.transient else None


def at_own_times(fields: Floats, grid: data.Grid, times: Any) -> Floats:
    """Histories (..., time, *space) at `times`. One number leaves no axis, and None changes none.

    Raises:
        InputError: the model is not transient, or the times are not numbers within its own.
    """
    if times is None:
        return fields
    wanted = _wanted(times, grid)
    own: Any = times_of(grid)
    histories = fields.reshape(-1, *grid.shape)
    resampled = np.array([data.at_times(each, own, wanted, "The model") for each in histories])
    return resampled.reshape(*fields.shape[: -len(grid.shape)], *resampled.shape[1:])


def labelled_at(fields: Floats, grid: data.Grid, leading: str, times: Any) -> "xr.DataArray":
    """With the grid's coordinates; for what `at_own_times` gave, with those `times`."""
    leading = leading_name(grid, leading)
    if times is None:
        return grid.labelled(fields, leading)
    wanted = _wanted(times, grid)
    axis = grid.dims[0]
    valid = np.broadcast_to(grid.valid[0], (wanted.size, *grid.shape[1:]))
    coords = {name: each for name, each in grid.coords.items() if axis not in each[0]}
    grid = replace(grid, valid=valid, coords={axis: ((axis,), wanted.ravel())} | coords)
    if wanted.ndim:
        return grid.labelled(fields, leading)
    before = max(fields.ndim - len(grid.shape[1:]), 0)
    return grid.labelled(np.expand_dims(fields, before), leading).squeeze(axis)


def leading_name(grid: data.Grid, leading: str) -> str:
    """A transient's own axis of time leaves that name taken."""
    return "case" if grid.transient and leading == "time" else leading


def _wanted(times: Any, grid: data.Grid) -> Floats:
    """The user's times, checked and in the model's unit."""
    if not grid.transient:
        raise InputError(
            "times would have no effect: the model was not fitted with transient=True."
        )
    axis = grid.dims[0]
    wanted = np.asarray(getattr(times, "magnitude", times))
    if wanted.dtype.kind not in "fiu" or wanted.ndim > 1 or not wanted.size:
        raise InputError(f"times is a number or a list of them, not {times!r}.")
    if not np.isfinite(wanted).all():
        raise InputError("times holds NaN or infinity.")
    unit = data.units_of({axis: times}).get(axis, "")
    return np.asarray(data.Schema.of([axis], [grid.unit(axis)]).conversion(0, axis, unit)(wanted))
