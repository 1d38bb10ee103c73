"""The sum over a surface's cells, done once, so that the loads cost the same on any mesh.

On a fixed shape the loads are linear in the field. So each method of the blend becomes the same
kind of function of the conditions, with a table of six columns in place of its cells.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats
from jaxsurr.field._products import bands
from jaxsurr.field.loads._integrand import Integrand
from jaxsurr.field.mean import Blend, Linear, Nearest
from jaxsurr.field.mean._curves import Monotone, Spline
from jaxsurr.field.mean._interpolators import Interpolator, Weighted
from jaxsurr.field.mean._kriging import Kriging, ThinPlate
from jaxsurr.response import Form

# Each has a column for each load; of a transient, for each load at each time.
type Table = Float[np.ndarray, "rows columns"]

# Where along a piece a cubic is sampled, and from those values its coefficients.
NODES = np.linspace(0, 1, 4)
TO_POWERS = np.linalg.inv(np.vander(NODES, increasing=True))
# The width of a piece beyond each end of the scaled condition, which spans 2.
OUTER_WIDTH = 0.25


@dataclass(frozen=True, eq=False)
class Cubics:
    """A cubic between each two breaks of one scaled condition. The outermost go on for ever."""

    breaks: Float[np.ndarray, " pieces+1"]
    table: Table  # for each piece, four rows: the coefficients of 1, t, t² and t³

    @classmethod
    def through(cls, breaks: Floats, function: Callable[[Floats], Table]) -> "Cubics":
        """`function` gives a row for each of the points (4, 1) of a piece."""
        points = breaks[:-1, None] + np.diff(breaks)[:, None] * NODES
        return cls(breaks, np.vstack([TO_POWERS @ function(piece[:, None]) for piece in points]))

    def at(self, u: Float[np.ndarray, "points 1"]) -> Table:
        piece = np.searchsorted(self.breaks[1:-1], u[:, 0])
        t = (u[:, 0] - self.breaks[piece]) / np.diff(self.breaks)[piece]
        by_piece = self.table.reshape(-1, len(NODES), self.table.shape[1])
        return np.einsum("pk,pkc->pc", np.vander(t, len(NODES), True), by_piece[piece])


@dataclass(frozen=True, eq=False)
class Kernels:
    """The table has a row for each of a form's centres, then for each of its terms."""

    form: Form
    table: Table

    @classmethod
    def of(cls, method: Kriging | ThinPlate, values: Table) -> "Kernels":
        """The method's interpolant of other values at its cases."""
        if isinstance(method, ThinPlate):
            return cls(method._form, method._inverse.T @ values)
        factor, signs = method._variance.factor, method._variance.signs
        return cls(method._form, -factor.T @ (signs[:, None] * (factor[:, :-1] @ values)))

    def at(self, u: Float[np.ndarray, "points d"]) -> Table:
        return np.asarray(self.form.basis(u, np) @ self.table)


@dataclass(frozen=True, eq=False)
class Simplices:
    """`Linear`, with a row of the table for each case."""

    u: Float[np.ndarray, "cases d"]
    table: Table

    def at(self, u: Float[np.ndarray, "points d"]) -> Table:
        return np.array(list(map(Linear(self.u, self.table).at, u)))


type Part = Cubics | Kernels | Simplices


def breaks_at(u: Float[np.ndarray, "cases 1"]) -> Floats:
    return np.r_[u[0, 0] - OUTER_WIDTH, u[:, 0], u[-1, 0] + OUTER_WIDTH]


@dataclass(frozen=True, eq=False)
class Collapse:
    """Unscaled loads ≈ `constant` + the sum of the `parts`.

    If the shape changes, some parts vary the field on the mean shape and the others vary the shape
    under the mean field. That leaves out what both changes do together.
    """

    integrand: Integrand
    blend: Blend
    # By method, and for a monotone curve by piece. Each is summed when it is first needed.
    _tables: dict[str, Table] = field(default_factory=dict)
    _pieces: dict[tuple[str, int], Cubics] = field(default_factory=dict)

    def at(self, point: Float[np.ndarray, " d"]) -> Floats:
        """The unscaled loads without approximation, and where possible without visiting a cell."""
        if self.integrand.shape is not None or self.integrand.regression is not self.blend:
            return np.asarray(self.integrand.unscaled(point))
        total = sum((self._term(name, point) for name in self.blend.methods), self.constant)
        return total.reshape(*self.integrand.places.shape[:-2], -1)

    @cached_property
    def constant(self) -> Floats:
        """The loads of the cases' mean field."""
        return np.ravel(self.integrand.of(self._middle, self._weights))

    @cached_property
    def gross(self) -> Floats:
        """What the loads would be if nothing on the surface cancelled."""
        largest = np.maximum(self.blend.values.max(axis=0), -self.blend.values.min(axis=0))
        return np.ravel(self.integrand.bound(largest, self._weights))

    @property
    def parts(self) -> list[Part]:
        return [part for part in self._by_method if part is not None]

    @property
    def is_exact(self) -> bool:
        """False if the shape changes, or features move, since neither is linear in the cases."""
        return self.integrand.shape is None and None not in self._by_method

    @cached_property
    def _by_method(self) -> list[Part | None]:
        if self.integrand.regression is not self.blend:
            return [None]
        parts = _collapsed(self.blend, self._changes)
        if (shape := self.integrand.shape) is not None:
            parts += _collapsed(shape, self._changes_of_shape)
        return parts

    def _term(self, name: str, point: Float[np.ndarray, " d"]) -> Floats:
        """What one method adds to the constant."""
        method = self.blend.methods[name]
        changes = partial(self._changes, share=self.blend.shares[name])
        if isinstance(method, Weighted):
            if name not in self._tables:
                self._tables[name] = changes(method.values)
            return np.asarray(method.weights(point) @ self._tables[name])
        if not isinstance(method, Monotone):
            return changes(np.asarray(method.at(point))[None])[0]
        breaks = breaks_at(method.u)
        piece = int(np.searchsorted(breaks[1:-1], point[0]))
        if (name, piece) not in self._pieces:
            self._pieces[name, piece] = _sampled(method, changes, breaks[piece : piece + 2])
        return self._pieces[name, piece].at(point[None])[0]

    def _changes(self, fields: Float[np.ndarray, "n cells"], share: Floats) -> Table:
        """The loads of each field's share of its difference from the mean field."""
        places = self.integrand.places
        places = places.reshape(-1, places.shape[-2] * places.shape[-1])  # (times, stresses)
        shares = np.broadcast_to(share, self._middle.shape)
        total = np.zeros((len(fields), len(places), 6))
        for band in bands(len(fields) * len(places), places.shape[1]):
            cells = places[:, band]
            total += ((fields[:, cells] - self._middle[cells]) * shares[cells]) @ self._effects[
                band
            ]
        return total.reshape(len(fields), -1)

    def _changes_of_shape(self, shapes: Float[np.ndarray, "n coordinates"], share: Floats) -> Table:
        """Likewise for the mean field on each shape."""
        moved = (self._mean_shape + share * (shape - self._mean_shape) for shape in shapes)
        loads = [self.integrand.of(self._middle, self.integrand.weights(each)) for each in moved]
        return np.reshape(loads, (len(shapes), -1)) - self.constant

    @cached_property
    def _mean_shape(self) -> Any:
        shape = self.integrand.shape
        return shape and shape.values.mean(axis=0, dtype=float)

    @cached_property
    def _middle(self) -> Floats:
        return np.asarray(self.blend.values.mean(axis=0, dtype=float))

    @cached_property
    def _weights(self) -> Floats:
        return np.asarray(self.integrand.weights(self._mean_shape))

    @cached_property
    def _effects(self) -> Float[np.ndarray, "stresses 6"]:
        return np.tensordot(self._weights, self.integrand.mixing, 1).reshape(-1, 6)


def _collapsed(blend: Blend, changes: Callable[..., Table]) -> list[Part | None]:
    return [
        _part(method, partial(changes, share=blend.shares[name]))
        for name, method in blend.methods.items()
        if not isinstance(method, Nearest)  # of a single case, which is the constant
    ]


def _part(method: Interpolator, changes: Callable[[Floats], Table]) -> Part | None:
    u = method.u
    if isinstance(method, Monotone):
        return _sampled(method, changes, breaks_at(u))
    if not isinstance(method, Spline | Linear | Kriging | ThinPlate):
        return None
    table = changes(method.values)
    if isinstance(method, Spline):
        return Cubics.through(
            breaks_at(u), lambda at: np.array(list(map(method.weights, at))) @ table
        )
    return Simplices(u, table) if isinstance(method, Linear) else Kernels.of(method, table)


def _sampled(method: Monotone, changes: Callable[[Floats], Table], breaks: Floats) -> Cubics:
    return Cubics.through(breaks, lambda at: changes(np.array(list(map(method.at, at)))))
