"""Taps, their readings and their noise, as users give them.

A tap is a flat index into a field, channels included. A cell is its place among the unmasked ones.
"""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.data import Grid
from jaxsurr.field.sensing._columns import read_readings, tap_columns

if TYPE_CHECKING:
    import pandas as pd

# Placing and reading taps takes time as the square of their number.
MOST_TAPS = 2_000


def flat_indices(given: Any, grid: Grid, name: str) -> Indices:
    indices = np.atleast_1d(np.asarray(given))
    size = grid.valid.size
    if indices.ndim != 1 or not indices.size or indices.dtype.kind not in "iu":
        raise InputError(
            f"{name} is a list of whole numbers, the flat indices into a field of shape "
            f"{grid.shape}. numpy.ravel_multi_index gives them."
        )
    for index in indices[(indices < 0) | (indices >= size)]:
        raise InputError(f"{name} holds {index}, but flat indices go from 0 to {size - 1:,}.")
    return indices.astype(np.intp)


def tapped_cells(taps: Any, grid: Grid) -> Indices:
    """From flat indices, or from the table of their positions or its file."""
    if isinstance(taps, str | os.PathLike) or hasattr(taps, "columns"):
        table = data.as_table(taps)
        table = table.reset_index() if table.index.name == "tap" else table
        numbers = data.full_numbers(table, ["tap"])[:, 0]
        taps = numbers if (numbers % 1).any() else numbers.astype(int)
    indices = flat_indices(taps, grid, "taps")
    for index in indices[~grid.valid.ravel()[indices]]:
        raise InputError(f"Tap {index} lies in a masked cell, of which the model knows nothing.")
    return np.searchsorted(np.flatnonzero(grid.valid), indices)


def allowed_cells(grid: Grid, allowed: Any, channel: str | Sequence[str] | None) -> Indices:
    is_allowed = np.ones(grid.shape, bool) if allowed is None else _as_mask(allowed, grid)
    if channel is not None:
        if not grid.channels:
            raise InputError(f"The field has no channels, so drop channel ({channel!r}).")
        wanted = [channel] if isinstance(channel, str) else list(channel)
        chosen = data.match(wanted, grid.channels, "", noun="channel")
        is_allowed = is_allowed & np.array([name in chosen for name in grid.channels])
    return np.flatnonzero(is_allowed[grid.valid])


def _as_mask(allowed: Any, grid: Grid) -> Mask:
    if set(getattr(allowed, "dims", ())) >= set(grid.dims):
        allowed = allowed.transpose(*grid.dims, ...)
    given = np.asarray(allowed)
    if given.dtype != bool:
        # Zeros and ones of a field's shape are a mask too, as a file keeps one.
        if given.shape not in (grid.shape, grid.space) or not np.isin(given, (0, 1)).all():
            indices = flat_indices(given, grid, "allowed, if it is not a mask,")
            return np.isin(np.arange(grid.valid.size), indices).reshape(grid.shape)
        given = given.astype(bool)
    if given.shape not in (grid.shape, grid.space):
        raise InputError(f"allowed is a mask of shape {grid.space}, not {given.shape}.")
    return np.broadcast_to(given if given.shape == grid.shape else given[..., None], grid.shape)


def positions_of(cells: Indices, grid: Grid) -> "pd.DataFrame":
    """By flat index: each cell's coordinates, or its place along each axis, and its channel."""
    indices = np.flatnonzero(grid.valid)[cells]
    along = dict(zip(grid.dims, np.unravel_index(indices, grid.shape), strict=False))
    columns: dict[str, Any] = {
        name: values[tuple(along[dim] for dim in dims)]
        for name, (dims, values) in grid.coords.items()
        if data.axis_of(name) or name in grid.dims
    }
    columns = columns or dict(along)
    if grid.channels:
        columns["channel"] = np.take(grid.channels, channel_of(cells, grid))
    units = {name: grid.stated[name] for name in columns if name in grid.stated}
    return data.with_units(data.as_table({"tap": indices} | columns), units).set_index("tap")


def channel_of(cells: Indices, grid: Grid) -> Indices:
    return np.flatnonzero(grid.valid)[cells] % (len(grid.channels) or 1)


def as_noise(noise: Any, count: int, each: str) -> Floats:
    """A standard deviation for each of so many taps or channels."""
    given = np.asarray(noise)
    is_shaped = given.dtype.kind in "fiu" and given.shape in ((), (1,), (count,))
    if not is_shaped or not (np.isfinite(given) & (given >= 0)).all():
        raise InputError(
            f"noise is a standard deviation in the field's unit, or one for each {each} "
            f"({count}); not {noise!r}."
        )
    return np.full(count, given, float)


def as_readings(readings: Any, cells: Indices, grid: Grid) -> Float[np.ndarray, "*rows taps"]:
    """In the field's units. A table may have a column of times too."""
    if len(cells) > MOST_TAPS:
        raise InputError(f"{len(cells):,} taps are more than {MOST_TAPS:,}. Use encode instead.")
    names = grid.channels or (grid.name,)
    wanted = [grid.unit(names[channel]) for channel in channel_of(cells, grid)]
    unit = data.units_of({"readings": readings}).get("readings", "")
    units = [unit] * len(cells)
    taps = np.flatnonzero(grid.valid)[cells].tolist()
    if isinstance(readings, str | os.PathLike):
        readings = read_readings(readings, taps)
    elif "tap" in getattr(readings, "indexes", ()) and readings.ndim <= 2:  # of xarray
        readings = readings.transpose(..., "tap").to_pandas()
    if hasattr(readings, "columns") or isinstance(readings, Mapping):
        readings, units = _from_table(data.as_table(readings), taps, unit)
    elif hasattr(readings, "to_frame") and len(readings) == len(taps):  # a table's row
        (readings,), units = _from_table(readings.to_frame().T, taps, unit)
    try:
        values = np.ma.filled(
            np.ma.asarray(getattr(readings, "magnitude", readings), float), np.nan
        )
    except (ValueError, TypeError) as error:
        raise InputError(f"The readings are not an array of numbers: {error}.") from None
    if values.ndim not in (1, 2) or values.shape[-1] != len(cells) or not values.size:
        raise InputError(
            f"The readings have shape {values.shape}, not (time, {len(cells)}): a column a tap."
        )
    if np.isinf(values).any() or np.isnan(values).all():
        raise InputError(
            "The readings hold an infinity, or nothing but NaN, which marks a failure."
        )
    columns = []
    for column, unit, own in zip(values.T, units, wanted, strict=True):
        convert = data.conversion(unit, own) if unit and own else np.asarray
        if convert is None:
            raise InputError(f"The readings are in {unit!r}, which does not convert to {own!r}.")
        columns.append(convert(column))
    return np.array(columns).T


def _from_table(table: Any, taps: list[int], unit: str) -> tuple[Floats, list[str]]:
    """The taps' columns and their units, which are `unit` unless they state their own."""
    names = tap_columns(table, taps)
    stated = data.units_of(table)
    units = [data.stated_unit(name, stated.get(name)) or unit for name in names]
    return data.numbers(table, names), units
