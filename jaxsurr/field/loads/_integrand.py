"""The loads of a field on a surface, written once for NumPy and JAX."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from jaxsurr import data
from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats
from jaxsurr.data import AREA, NORMAL, POSITION, TURNING
from jaxsurr.field._conditions import Conditions
from jaxsurr.field._traced import Traced
from jaxsurr.field.loads._scales import Scales
from jaxsurr.field.loads._stresses import Stresses
from jaxsurr.field.mean import Blend
from jaxsurr.field.unsteady._line import LatentLine

type Six = Float[AnyArray, "*time 6"]


@dataclass(frozen=True, eq=False)
class Integrand(Traced):
    cases: Conditions
    regression: Blend | LatentLine
    shape: Blend | None  # of the points, if they move
    body: "data.Surface | Float[np.ndarray, 'values 10']"  # its weights, if they do not
    places: Int[np.ndarray, "*time values stresses"]  # in the flat cells
    ambient: Float[np.ndarray, " stresses"]
    mixing: Float[np.ndarray, "10 stresses 6"]
    scales: Scales

    traced = ("cases", "regression", "shape", "body", "places", "ambient", "mixing")
    static = ("scales",)

    def mean(self, c: Float[AnyArray, "*n c"], xp: Namespace) -> AnyArray:
        """For `mean_in_float64` to call."""
        signature = "(c)->(k)" if self.places.ndim == 2 else "(c)->(t,k)"
        return jnp.vectorize(lambda one: self.at(one, xp), signature=signature)(c)

    def at(self, c: Float[AnyArray, " c"], xp: Namespace = np) -> Six:
        return self.unscaled(self.cases.scaled(c), xp) * self.scales.at(c, xp)

    def unscaled(self, point: Float[AnyArray, " d"], xp: Namespace = np) -> Six:
        """In the surface's own units, at scaled conditions."""
        points = self.shape.at(point, xp) if self.shape else None
        cells = self.regression.at(point, xp)
        return self.of(cells, self.weights(points, xp), xp)

    def weights(self, points: AnyArray | None, xp: Namespace = np) -> AnyArray:
        if isinstance(self.body, data.Surface) and points is not None:
            return self.body.weights(points.reshape(-1, 3), xp)
        return self.body  # type: ignore[return-value]

    def of(self, cells: AnyArray, weights: AnyArray, xp: Namespace = np) -> Six:
        """The loads of flat fields (..., cells), before they are scaled."""
        integrals = weights.T @ (cells[..., self.places] - self.ambient)
        return xp.tensordot(integrals, self.mixing, 2)

    def bound(self, sizes: Floats, weights: AnyArray) -> Six:
        """The most that errors of these sizes in the cells could add up to."""
        effects = np.abs(np.tensordot(weights, self.mixing, 1))
        return np.tensordot(sizes[self.places], effects, 2)


def mixing(stress: Stresses, about: Floats) -> Float[np.ndarray, "10 stresses 6"]:
    """From the stresses' integrals to F = ∮(τ - p n) dA and M = ∮(r - about) × (τ - p n) dA."""
    matrix = np.zeros((10, len(stress.channels), 6))
    matrix[NORMAL, 0, :3] = matrix[TURNING, 0, 3:] = -np.eye(3)
    for column, direction in enumerate(stress.shear_gain * np.eye(3)[stress.shear_axes], 1):
        matrix[AREA, column, :3] = direction
        matrix[POSITION, column, 3:] = np.cross(np.eye(3), direction)
    matrix[..., 3:] -= np.cross(about[None, None], matrix[..., :3])
    return matrix
