"""Where a field's values lie, and the way between a field and a vector of its unmasked cells."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxsurr._types import Array, Floats, Indices, Mask
from jaxsurr.data.fields._roles import field_unit
from jaxsurr.data.fields._spool import Spool

if TYPE_CHECKING:
    import xarray as xr

# By name, each with the dimensions that it lies along.
Coordinates = dict[str, tuple[tuple[str, ...], Array]]
# Positions may differ by float32's rounding, and by what a text file's digits lose.
OF_VALUE, OF_SPAN = 1e-6, 1e-4


@dataclass(frozen=True, eq=False)
class Grid:
    """A field has the shape of `valid`: its axes of space, then one of channels if it has any."""

    name: str
    units: str
    dims: tuple[str, ...]  # of space
    channels: tuple[str, ...]
    coords: Coordinates
    areas: Floats | None  # (*space); None if the cells' sizes are not known
    valid: Mask  # False where a cell is masked
    stated: dict[str, str] = field(default_factory=dict)  # units of channels and coordinates

    def unit(self, name: str) -> str:
        """Of the field, a channel or a coordinate; "" if none was stated."""
        whole = self.units if name == self.name or name in self.channels else ""
        return field_unit(name, self.stated.get(name, whole))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.valid.shape

    @property
    def space(self) -> tuple[int, ...]:
        return self.shape[: len(self.dims)]

    def cells(self, fields: Array) -> Array:
        """(..., *shape) to (..., cells), without a copy if nothing is masked."""
        if isinstance(fields, Spool):
            return fields.cells(self.valid)
        flat = fields.reshape(*fields.shape[: fields.ndim - len(self.shape)], self.valid.size)
        return flat if self._is_full else flat.compress(self.valid.ravel(), axis=-1)

    def fields(self, cells: Array, masked: float = np.nan) -> Array:
        if self._is_full:
            return cells.reshape(*cells.shape[:-1], *self.shape)
        fields = np.full((*cells.shape[:-1], *self.shape), masked, cells.dtype)
        fields[..., self.valid] = cells
        return fields

    @cached_property
    def cell_areas(self) -> Floats:
        areas = np.ones(self.space) if self.areas is None else self.areas
        return self.cells(np.broadcast_to(areas[..., None] if self.channels else areas, self.shape))

    def channel_means(self, cells: Floats) -> Floats:
        """For each cell, the area-weighted mean over the cells of its channel."""
        channel = np.flatnonzero(self.valid) % (len(self.channels) or 1)
        area = np.bincount(channel, self.cell_areas)[channel]
        return np.asarray(np.bincount(channel, self.cell_areas * cells)[channel] / area)

    def labelled(self, fields: Array, leading: str = "time") -> "xr.DataArray":
        """One field, or several along `leading`, with coordinates."""
        import xarray as xr

        dims = [leading] * (fields.ndim > len(self.shape)) + list(self.dims)
        coords: dict[str, Any] = {
            name: (along, values, {"units": self.stated[name]} if name in self.stated else {})
            for name, (along, values) in self.coords.items()
        }
        if self.channels:
            dims, coords["channel"] = [*dims, "channel"], list(self.channels)
        attrs = {"units": self.units} if self.units else {}
        return xr.DataArray(fields, coords, dims, self.name, attrs)

    @cached_property
    def _is_full(self) -> bool:
        return bool(self.valid.all())


def same(theirs: Array, ours: Array, span: float | None = None) -> bool:
    """To the digits that a text file keeps."""
    if span is None:
        span = np.fmax.reduce(ours, axis=None) - np.fmin.reduce(ours, axis=None)
    return theirs.shape == ours.shape and np.allclose(theirs, ours, OF_VALUE, OF_SPAN * span, True)


def point_order(theirs: Floats, ours: Floats) -> Indices | None:
    """For each of our points (n, axes), its place among theirs. None if they are other points."""
    from scipy.spatial import KDTree

    if np.array_equal(theirs, ours):
        return np.arange(len(ours))
    if theirs.shape != ours.shape or not np.isfinite(theirs + ours).all():
        return None
    gaps, order = KDTree(theirs).query(ours)
    # Points that coincide, as on a baffle, can be told apart only by their order.
    if np.allclose(np.linalg.norm(theirs - ours, axis=1), gaps, atol=0):
        order = np.arange(len(ours))
    is_same = same(theirs[order], ours, np.ptp(ours, axis=0).max())
    return np.asarray(order) if is_same and len(np.unique(order)) == len(order) else None
