"""A field's grid: its positions, cell sizes and mask; and whether two sets of points agree."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from jaxtyping import Float, Real

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.data.fields._roles import AXES, field_unit
from jaxsurr.data.fields._spool import Fields, Spool
from jaxsurr.data.fields.meshes._mesh import MESH, Located, Mesh

if TYPE_CHECKING:
    import xarray as xr

# By name, each with the dimensions that it lies along.
type Coordinates = dict[str, tuple[tuple[str, ...], Real[np.ndarray, "*along"]]]
# Positions may differ by float32's rounding, and by what a text file's digits lose.
OF_VALUE, OF_SPAN = 1e-6, 1e-4
# The key, in the `encoding` of the coordinate of channels, of each one's unit.
CHANNEL_UNITS = "channel_units"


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
    transient: bool = False  # a field is a whole history: the first of `dims` and `space` is time
    mesh: Mesh | None = None  # of the last of `dims`; if the shape changes, that of one case
    changes_shape: bool = False

    def unit(self, name: str) -> str:
        """The unit of the field, a channel or a coordinate; "" if none was stated."""
        whole = self.units if name == self.name or name in self.channels else ""
        return field_unit(name, self.stated.get(name, whole))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.valid.shape

    @property
    def space(self) -> tuple[int, ...]:
        return self.shape[: len(self.dims)]

    @overload
    def cells(self, fields: Spool) -> Spool: ...
    @overload
    def cells(self, fields: Fields) -> Float[np.ndarray, "... cells"]: ...
    def cells(self, fields: Fields | Spool) -> Fields | Spool:
        """An array or a spool (..., *shape) as (..., cells). No copy unless cells are masked."""
        if isinstance(fields, Spool):
            return fields.cells(self.valid)
        flat = fields.reshape(*fields.shape[: fields.ndim - len(self.shape)], self.valid.size)
        return flat if self._is_full else flat.compress(self.valid.ravel(), axis=-1)

    def fields(self, cells: Float[np.ndarray, "... cells"], masked: float = np.nan) -> Fields:
        """`cells` inverted: (..., cells) as (..., *shape), with `masked` in the masked cells."""
        if self._is_full:
            return cells.reshape(*cells.shape[:-1], *self.shape)
        fields = np.full((*cells.shape[:-1], *self.shape), masked, cells.dtype)
        fields[..., self.valid] = cells
        return fields

    @cached_property
    def cell_areas(self) -> Floats:
        """The size of each unmasked cell, or ones if the sizes are not known."""
        areas = np.ones(self.space) if self.areas is None else self.areas
        return self.cells(np.broadcast_to(areas[..., None] if self.channels else areas, self.shape))

    def channel_means(self, cells: Floats) -> Floats:
        """For each cell, the area-weighted mean over the cells of its channel."""
        channel = np.flatnonzero(self.valid) % (len(self.channels) or 1)
        area = np.bincount(channel, self.cell_areas)[channel]
        return np.asarray(np.bincount(channel, self.cell_areas * cells)[channel] / area)

    def labelled(self, fields: Fields, leading: str = "time") -> "xr.DataArray":
        """One field, or several along `leading`, with coordinates."""
        import xarray as xr

        if self.shape not in (fields.shape, fields.shape[1:]):
            hint = " For other times than the model's, pass them as times." * self.transient
            raise InputError(
                f"The values have shape {fields.shape}, but a field has {self.shape}, and several "
                f"have one axis before that.{hint}"
            )
        dims = [leading, *self.dims] if fields.ndim > len(self.shape) else list(self.dims)
        coords: dict[str, Any] = {
            name: (along, values, {"units": self.stated[name]} if name in self.stated else {})
            for name, (along, values) in self.coords.items()
        }
        if self.channels:
            dims.append("channel")
            coords["channel"] = list(self.channels)
        units = {self.unit(channel) for channel in self.channels}
        unit = self.units or (units.pop() if len(units) == 1 else "")
        attrs = {"units": unit} if unit else {}
        array = xr.DataArray(fields, coords, dims, self.name, attrs)
        if self.channels:
            array["channel"].encoding[CHANNEL_UNITS] = {c: self.unit(c) for c in self.channels}
        if self.mesh is not None:
            array["x"].encoding[MESH] = Located(self.mesh, tuple(self.coords[a][1] for a in AXES))
        return array

    @cached_property
    def _is_full(self) -> bool:
        return bool(self.valid.all())


def same_positions(points: Floats, reference: Floats, span: float | None = None) -> bool:
    """Whether the positions agree, to the digits that a text file keeps."""
    if span is None:
        span = np.fmax.reduce(reference, axis=None) - np.fmin.reduce(reference, axis=None)
    close = partial(np.allclose, rtol=OF_VALUE, atol=OF_SPAN * span, equal_nan=True)
    return points.shape == reference.shape and close(points, reference)


def point_order(points: Floats, reference: Floats) -> Indices | None:
    """For each `reference` point (n, axes), its row in `points`. None if the sets differ."""
    from jaxsurr._neighbours import neighbour_tree

    if np.array_equal(points, reference):
        return np.arange(len(reference))
    if points.shape != reference.shape or not np.isfinite(points + reference).all():
        return None
    gaps, order = neighbour_tree(points).query(reference)
    # Points that coincide, as on a baffle, can be told apart only by their order.
    if np.allclose(np.linalg.norm(points - reference, axis=1), gaps, atol=0):
        order = np.arange(len(reference))
    is_same = same_positions(points[order], reference, np.ptp(reference, axis=0).max())
    return np.asarray(order) if is_same and len(np.unique(order)) == len(order) else None
