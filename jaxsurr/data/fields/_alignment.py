"""Putting a case's axes, points, channels and units in those of a grid."""

import math
from dataclasses import replace

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr.data._names import listed
from jaxsurr.data.fields._grid import Grid, point_order, same_positions
from jaxsurr.data.fields._roles import axis_of, counterparts, is_size, stem, to_unit
from jaxsurr.data.fields._snapshots import Snapshots
from jaxsurr.data.fields._spool import Fields, Source, Spool
from jaxsurr.data.units._conversion import UNCHANGED


def on_grid(case: Snapshots, grid: Grid, who: str, spooled: bool) -> Fields | Spool:
    """A case's values in the grid's order and units.

    Values that are still on disk are read now or, if `spooled`, copied to a scratch file.

    Raises:
        InputError: the case has other points or channels, or a unit that does not convert.
    """
    case = _in_grid_units(_with_grid_names(case, grid), grid, who)
    values = case.values
    if isinstance(values, Source) and spooled:
        cells = np.arange(math.prod(values.shape[1:])).reshape(1, *values.shape[1:])
        return Spool(values, _ordered(cells, case, grid, who)[0])
    values = values.read(slice(None)) if isinstance(values, Source) else values
    return _ordered(values, case, grid, who)


def _with_grid_names(case: Snapshots, grid: Grid) -> Snapshots:
    """The case with the grid's names for dimensions and coordinates: `x` for `X [mm]`."""
    own = {*case.dims, *case.coords}
    spare = {stem(name).lower(): name for name in (*grid.dims, *grid.coords) if name not in own}
    names = {name: name for name in own}
    for name in sorted(own - {*grid.dims, *grid.coords}):
        names[name] = spare.pop(stem(name).lower(), name)
    return replace(
        case,
        dims=tuple(names[dim] for dim in case.dims),
        coords={
            names[name]: (tuple(names.get(dim, dim) for dim in along), values)
            for name, (along, values) in case.coords.items()
        },
        stated={names.get(name, name): unit for name, unit in case.stated.items()},
    )


def _in_grid_units(case: Snapshots, grid: Grid, who: str) -> Snapshots:
    """The case in the grid's units, and with the grid's names for its channels."""
    coords = {
        name: (along, to_unit(case.unit(name), grid.unit(name), who, name)(values))
        for name, (along, values) in case.coords.items()
        if name in grid.coords and not is_size(name)
    }
    channels = case.channels
    if case.channels and grid.channels:
        if len(case.channels) != len(grid.channels):
            raise InputError(f"{who} has {listed(case.channels)}, not {listed(grid.channels)}.")
        names = dict(zip(counterparts(grid.channels, channels, who), grid.channels, strict=True))
        channels = tuple(names[name] for name in channels)
    pairs = list(zip(case.channels, channels, strict=True)) or [(case.name, grid.name)]
    conversions = [to_unit(case.unit(own), grid.unit(name), who, own) for own, name in pairs]
    case = replace(case, coords=coords, channels=channels)
    if set(conversions) == {UNCHANGED}:
        return case
    values = case.values
    gain, offset = np.array(conversions, values.dtype).T
    if isinstance(values, Source):
        converted = replace(values, read=lambda rows: values.read(rows) * gain + offset)
        return replace(case, values=converted)
    return replace(case, values=values * gain + offset)


def _ordered(values: Fields, case: Snapshots, grid: Grid, who: str) -> Fields:
    """The values with their axes, channels and points in the grid's order."""
    dims = case.dims
    if set(dims) == set(grid.dims):
        order = [0, *(1 + dims.index(dim) for dim in grid.dims)]
        values = values.transpose(*order, *range(len(order), values.ndim))
    # Unnamed axes are numbered from the file's first, which may be time's.
    elif any(not dim.startswith("axis_") for dim in set(dims) & set(grid.dims)):
        raise InputError(f"{who} lies along {listed(dims)}, not {listed(grid.dims)}.")
    if values.shape[1:] != grid.shape:
        advice = _advice(case) if values.shape[1 : 1 + len(dims)] != grid.space else ""
        raise InputError(f"{who} has fields of shape {values.shape[1:]}, not {grid.shape}.{advice}")
    if case.channels and grid.channels and case.channels != grid.channels:
        values = values[..., [case.channels.index(name) for name in grid.channels]]

    shared = sorted(case.coords)
    for axis, dim in enumerate(grid.dims, 1):
        names = [n for n in shared if grid.coords[n][0] == (dim,) and case.coords[n][1].ndim == 1]
        # Beside positions, a mere numbering of the points says nothing.
        if positions := list(filter(axis_of, names)) or names:
            given = np.column_stack([case.coords[name][1] for name in positions])
            expected = np.column_stack([grid.coords[name][1] for name in positions])
            point_rows = point_order(given, expected)
            if point_rows is None:
                raise InputError(
                    f"{who}, by {listed(positions)}, is on another grid: its {len(given):,} "
                    f"positions are not the {len(expected):,} expected.{_advice(case)}"
                )
            if (np.diff(point_rows) < 0).any():
                values = values.take(point_rows, axis)
        shared = [name for name in shared if name not in names]
    for name in shared:
        along, given = case.coords[name]
        expected_along, expected = grid.coords[name]
        if set(along) == set(expected_along):
            given = given.transpose([along.index(dim) for dim in expected_along])
        if not same_positions(given, expected):
            raise InputError(f"{who} is on another grid: its coordinate {name!r} differs.")
    return values


def _advice(case: Snapshots) -> str:
    """What to do about different grids. Only points that fill a plane or volume resample."""
    import xarray as xr

    from jaxsurr.data.fields._triangles import could_fill

    positions = [xr.DataArray(v, dims=along) for n, (along, v) in case.coords.items() if axis_of(n)]
    if not positions:
        return ""
    points = np.column_stack([each.values.ravel() for each in xr.broadcast(*positions)])
    if could_fill(points, case.cell_dimension):
        return " Put the cases on one grid with resample (--grid)."
    return " On a surface or a line, every case must be sampled at the same points."
