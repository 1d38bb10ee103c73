"""Putting a case's axes, points and channels in a grid's order."""

import math

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Array
from jaxsurr.data._areas import AREA
from jaxsurr.data._grid import Grid
from jaxsurr.data._in_memory import Snapshots
from jaxsurr.data._names import listed
from jaxsurr.data._same_points import point_order, same
from jaxsurr.data._spool import Source, Spool


def on_grid(case: Snapshots, grid: Grid, who: str, spooled: bool) -> Array:
    """The values, which are read now if they were not; or, if `spooled`, put in a scratch file."""
    values = case.values
    if isinstance(values, Source) and spooled:
        cells = np.arange(math.prod(values.shape[1:])).reshape(1, *values.shape[1:])
        return Spool(values, _ordered(cells, case, grid, who)[0])
    return _ordered(
        values.read(slice(None)) if isinstance(values, Source) else values, case, grid, who
    )


def _ordered(values: Array, case: Snapshots, grid: Grid, who: str) -> Array:
    dims = case.dims
    if set(dims) == set(grid.dims):
        order = [0, *(1 + dims.index(dim) for dim in grid.dims)]
        values = values.transpose(*order, *range(len(order), values.ndim))
    elif set(dims) & set(grid.dims):
        raise InputError(f"{who} lies along {listed(dims)}, not {listed(grid.dims)}.")
    if values.shape[1:] != grid.shape:
        hint = " Put the cases on one grid with resample (--grid)." * bool(case.coords)
        raise InputError(f"{who} has fields of shape {values.shape[1:]}, not {grid.shape}.{hint}")
    if case.channels and grid.channels and case.channels != grid.channels:
        if set(case.channels) != set(grid.channels):
            raise InputError(f"{who} has {listed(case.channels)}, not {listed(grid.channels)}.")
        values = values[..., [case.channels.index(name) for name in grid.channels]]

    shared = [
        name for name in sorted(set(case.coords) & set(grid.coords)) if not AREA.fullmatch(name)
    ]
    for axis, dim in enumerate(grid.dims, 1):
        names = [n for n in shared if grid.coords[n][0] == (dim,) and case.coords[n][1].ndim == 1]
        # Beside positions, a mere numbering of the points says nothing.
        if positions := [name for name in names if name.lower() in ("x", "y", "z")] or names:
            theirs, ours = (
                np.column_stack([c[n][1] for n in positions]) for c in (case.coords, grid.coords)
            )
            order_of = point_order(theirs, ours, f"{who}, by {listed(positions)},")
            if (np.diff(order_of) < 0).any():
                values = values.take(order_of, axis)
        shared = [name for name in shared if name not in names]
    for name in shared:
        (along, theirs), (ours_along, ours) = case.coords[name], grid.coords[name]
        if set(along) == set(ours_along):
            theirs = theirs.transpose([along.index(dim) for dim in ours_along])
        if not same(theirs, ours):
            raise InputError(f"{who} is on another grid: its coordinate {name!r} differs.")
    return values
