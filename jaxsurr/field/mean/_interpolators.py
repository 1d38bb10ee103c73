"""What every way to interpolate between cases provides, and the two simplest ways."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats, Indices
from jaxsurr.field._products import combined
from jaxsurr.field._traced import Traced
from jaxsurr.field.mean._delaunay import TOLERANCE, enclosing

# On a face of a simplex, the slope is taken this share of the way towards the cases' interior.
NUDGE = 1e-4
# A method rings if it overshoots between cases, as a spline does beside a step. Cases left out do
# not show that, so such a method is handicapped.
RINGING = 2.0

type Point = Float[AnyArray, " d"]


class Interpolator(Traced, ABC):
    """Over distinct conditions `u`, which are scaled to [-1, 1], and sorted if d is 1."""

    # Multiplies its squared error in a cell, when methods are weighed.
    handicap = 1.0

    def __init__(
        self, u: Float[np.ndarray, "cases d"], values: Float[np.ndarray, "cases cells"]
    ) -> None:
        self.u = u
        self.values = values

    @abstractmethod
    def at(self, point: Point, xp: Namespace = np) -> Float[AnyArray, " cells"]:
        """The cells' values at one condition."""

    @abstractmethod
    def left_out(self, cells: slice = slice(None)) -> Float[np.ndarray, "cases cells"]:
        """Each case as the others predict it."""


class Weighted(Interpolator):
    """A sum of the cases, with the same weights in every cell."""

    traced: ClassVar[tuple[str, ...]] = ("u", "values")

    @abstractmethod
    def weights(self, point: Point, xp: Namespace = np) -> Float[AnyArray, " cases"]: ...

    def at(self, point: Point, xp: Namespace = np) -> Float[AnyArray, " cells"]:
        return combined(self.weights(point, xp), self.values, xp)

    def left_out(self, cells: slice = slice(None)) -> Float[np.ndarray, "cases cells"]:
        return self.left_out_weights @ self.values[:, cells].astype(float, copy=False)

    @cached_property
    def left_out_weights(self) -> Float[np.ndarray, "cases cases"]:
        """In each row, the weights of the other cases at that case's condition."""
        weights = np.zeros((len(self.u),) * 2)
        for case, others in enumerate(~np.eye(len(self.u), dtype=bool)):
            weights[case, others] = type(self)(self.u[others], self.values).weights(self.u[case])
        return weights


class Nearest(Weighted):
    """The field of the nearest case."""

    def weights(self, point: Point, xp: Namespace = np) -> Float[AnyArray, " cases"]:
        distances = ((self.u - point) ** 2).sum(axis=1)
        # JAX's `argmin` cannot be compiled in a local float64 context.
        nearest = xp.where(distances == distances.min(), xp.arange(len(self.u)), len(self.u)).min()
        return 1.0 * (xp.arange(len(self.u)) == nearest)


class Linear(Weighted):
    """Within the Delaunay simplex about a point. Outside the cases, a plane through the nearest."""

    def weights(self, point: Point, xp: Namespace = np) -> Float[AnyArray, " cases"]:
        if xp is not np:
            return _looked_up(jnp.asarray(self.u), jnp.asarray(point))
        if (shares := barycentric(self.u, point)) is not None:
            return shares
        # Two cases on a line, and a few more than a plane needs over several conditions.
        nearest = np.linalg.norm(self.u - point, axis=1).argsort()[: 3 * len(point) - 1]
        weights = (point - self.u[nearest].mean(axis=0)) @ self._plane(nearest)
        weights[nearest] += 1 / len(nearest)
        return weights

    def tangent(self, point: Floats) -> Float[np.ndarray, "1+d cases"]:
        """The weights at a point, and below them their slope along each condition."""
        weights = beside = self.weights(point)
        if np.count_nonzero(np.abs(weights) > TOLERANCE) <= len(point):
            # Unequal weights keep this inner point off the diagonals of a regular design.
            inner = np.average(self.u, axis=0, weights=np.sqrt(1 + np.arange(len(self.u))))
            beside = self.weights(point + NUDGE * (inner - point))
        return np.vstack([weights, self._plane(np.flatnonzero(beside))])

    def _plane(self, cases: Indices) -> Float[np.ndarray, "d cases"]:
        """The slopes of the weights of a least-squares plane through some of the cases."""
        slopes = np.zeros(self.u.T.shape)
        slopes[:, cases] = np.linalg.pinv(self.u[cases] - self.u[cases].mean(axis=0), TOLERANCE)
        return slopes


def barycentric(u: Float[np.ndarray, "cases d"], point: Point) -> Floats | None:
    """The cases' weights in the Delaunay simplex about a point, or None outside their hull."""
    weights, is_inside = enclosing(u, point)
    return np.maximum(weights, 0.0) if is_inside else None


def _looked_up(u: Float[Array, "cases d"], point: Float[Array, " d"]) -> Float[Array, " cases"]:
    """`Linear`'s weights under JAX. The host finds the simplex, within which they are affine.

    Numbers cross as pairs of uint32, or they would arrive as float32.
    """

    def on_host(bits: np.ndarray) -> np.ndarray:
        rows = np.array(bits).view(np.float64)[..., 0]
        if not np.isfinite(rows).all():
            return np.full((1 + rows.shape[1], len(rows) - 1, 1), np.nan).view(np.uint32)
        return Linear(rows[1:], rows[1:]).tangent(rows[0])[..., None].view(np.uint32)

    fixed = jax.lax.stop_gradient(point)
    bits = jax.lax.bitcast_convert_type(jnp.vstack([fixed, u]), jnp.uint32)
    result = jax.ShapeDtypeStruct((1 + len(point), len(u), 2), jnp.uint32)
    bits = jax.pure_callback(on_host, result, bits, vmap_method="sequential")
    tangent = jax.lax.bitcast_convert_type(bits, jnp.float64)
    return tangent[0] + (point - fixed) @ tangent[1:]
