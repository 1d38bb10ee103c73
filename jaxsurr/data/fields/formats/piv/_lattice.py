"""Points that lie in rows and columns, as a grid."""

import math
from typing import NamedTuple

import numpy as np
import xarray as xr
from jaxtyping import Int

from jaxsurr._types import Floats, Indices
from jaxsurr.data.fields._roles import AXES
from jaxsurr.data.fields.formats._lazy_variable import on_demand

# Positions closer than this share of their span differ only by rounding.
ROUNDING = 1e-6


class Lattice(NamedTuple):
    axes: dict[int, Floats]  # the rising positions along each column that varies, the last first
    rows: Int[np.ndarray, "*shape"]  # the point at each node


def lattice_of(points: Floats) -> Lattice | None:
    """None unless the points (n, axes) fill a lattice of two or three dimensions, once each."""
    axes = {}
    nodes = np.zeros(len(points), np.intp)
    for column in reversed(range(points.shape[1])):
        distinct = np.unique(points[:, column])
        levels = distinct[np.r_[True, np.diff(distinct) > ROUNDING * np.ptp(distinct)]]
        if len(levels) > 1:
            axes[column] = levels
            nodes = nodes * len(levels) + np.searchsorted(levels, points[:, column], "right") - 1
    shape = tuple(map(len, axes.values()))
    if len(shape) < 2 or math.prod(shape) != len(points) or np.bincount(nodes).max() > 1:
        return None
    return Lattice(axes, np.argsort(nodes).reshape(shape))


def on_lattice(dataset: xr.Dataset) -> xr.Dataset:
    """A Dataset along `point` as one along y and x, if its points allow. It stays unread."""
    names = [axis for axis in AXES if axis in dataset.coords]
    lattice = lattice_of(np.column_stack([dataset[name] for name in names])) if names else None
    if lattice is None:
        return dataset
    dims = tuple(names[column] for column in lattice.axes)

    def gridded(item: xr.Variable) -> xr.Variable:
        def read(rows: Indices) -> Floats:
            return item[rows].values[:, lattice.rows]

        if "point" not in item.dims:
            return item
        if item.ndim == 1:
            return xr.Variable(dims, item.values[lattice.rows], item.attrs)
        found = on_demand(("time", *dims), (len(item), *lattice.rows.shape), item.dtype, read)
        found.attrs = item.attrs
        return found

    coords = {n: gridded(item.variable) for n, item in dataset.coords.items() if n not in names}
    for dim, positions in zip(dims, lattice.axes.values(), strict=True):
        coords[dim] = xr.Variable(dim, positions, dataset[dim].attrs)
    return xr.Dataset({name: gridded(item.variable) for name, item in dataset.items()}, coords)
