"""The restricted likelihood of a Kriging model, with its gradient and curvature in closed form.

See Rasmussen and Williams (2006), "Gaussian Processes for Machine Learning": equation 2.45 for the
likelihood with the trend integrated out, and 5.9 for the gradient. The response's transform adds
its Jacobian, as in Snelson, Rasmussen and Ghahramani (2004), "Warped Gaussian processes". The
curvature is the average information of AI-REML.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats, Indices
from jaxsurr.response.families.kriging._coordinates import (
    Coordinates,
    log_slope,
    nonzero,
    warp_by_bend,
)
from jaxsurr.response.families.kriging._parameters import Parameters
from jaxsurr.response.families.kriging.equations._correlations import Motions
from jaxsurr.response.families.kriging.equations._dense import Equations, Vector
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.fitting._left_out import LEAST_VARIANCE
from jaxsurr.response.fitting._padding import padded
from jaxsurr.response.model._monomials import monomials

# The least noise over signal variance: far enough above rounding for Cholesky to succeed.
NUGGET = 1e-10


class Rows(NamedTuple):
    """What the likelihood needs of a sample."""

    t: Float[AnyArray, "*batch n d"]
    y: Vector
    trend: Float[AnyArray, "*batch n p"]
    relative_noise: Vector
    is_noise_known: Vector  # 1 if it is, and is not zero: it then sets the signal's variance too
    is_used: Vector

    @classmethod
    def of(cls, sample: Sample, terms: Indices) -> "Rows":
        ones = np.ones(len(sample))
        relative = sample.relative_noise if sample.noise is None else sample.noise
        is_known = sample.noise is not None and sample.noise.any()
        trend = monomials(sample.u, terms, np) if terms.size else ones[:, None]
        relative = ones if relative is None else relative
        return cls(sample.u, sample.y, trend, relative, is_known * ones, ones)

    @classmethod
    def to_solve(cls, sample: Sample, terms: Indices) -> "Rows":
        """A row that is written down so many times gets that much noise."""
        rows = cls.of(sample, terms)
        repeats = sample.copies() * sample.redundancy
        return rows._replace(relative_noise=rows.relative_noise * repeats)

    def padded(self, size: int) -> "Rows":
        return self if size == len(self.y) else Rows(*(padded(each, size) for each in self))


class Likelihood:
    """-log p(y | θ) up to a constant, with the trend integrated out and σ² at its best value.

    With K = R + diag(noise), Q the precision after the trend and α = Qz, the value is
    ½ (n - p) log σ² + zᵀQz / 2σ² + ½ log |K| + ½ log |PᵀK⁻¹P| - log |dz/dy|. Its gradient by
    anything in K is ½ tr((Q - ααᵀ/σ²) ∂K), and its curvature is about (∂Kα)ᵀ Q (∂Kα) / 2σ².

    `solve` does the linear algebra. `nugget` is added to the noise.
    """

    def __init__(
        self,
        coordinates: Coordinates,
        rows: Rows,
        theta: Parameters,
        solve: Callable[[Equations], Any],
        xp: Namespace = np,
        nugget: Floats | float = NUGGET,
    ) -> None:
        self._coordinates = coordinates
        self._rows = rows
        self._theta = theta
        self._xp = xp
        self.u, self.z, self.share = coordinates.warped(theta, rows.t, rows.y, xp)
        self._scale = coordinates.columns.scales(theta.log_scale, xp)[..., None, :]
        self._points = (self.u * self._scale).mT
        ratio = xp.exp(theta.log_noise)
        self._varied_noise = ratio[..., None] * rows.relative_noise
        self.noise = nugget + self._varied_noise  # over the signal variance
        points = coordinates.of_columns.grouped(self._points)
        z = self.z * rows.is_used
        self.system = solve(Equations(points, self.share, self.noise, rows.trend, z, rows.is_used))

        self._count = rows.is_used.sum(axis=-1)
        self._freedom = xp.maximum(self._count - rows.trend.shape[-1], 1)
        self._is_known = rows.is_noise_known[..., 0]
        best = xp.maximum(self.system.misfit / self._freedom, LEAST_VARIANCE)
        self.signal_variance = xp.where(self._is_known, 1 / ratio, best)

    def value(self) -> Any:
        xp = self._xp
        variance = self.signal_variance
        value = (self._freedom * xp.log(variance) + self.system.misfit / variance) / 2
        if self._coordinates.structure.transformed:
            bend = nonzero(self._theta.response_bend, xp)
            value = value - self._freedom * log_slope(bend, self._mean(self.z), xp)
        return value + self.system.half_log_determinant

    def derivatives(self) -> tuple[Any, Any]:
        """The gradient and the curvature. `by_x` is the gradient by x, and an image is ∂K α."""
        xp = self._xp
        coordinates, rows = self._coordinates, self._rows
        weights, variance = self.system.weights, self.signal_variance
        rates, by_points, slopes = self._slopes()
        gradients = [xp.vecdot(by_points[..., coordinates.moved_column, :], rates)]
        images = [coordinates.of_motions.ungrouped(slopes.images)]
        if self.share is not None:
            gradients.append(slopes.by_logits)
            images.append(slopes.logit_images)

        by_variance = (self.system.misfit / variance - self._freedom) / 2
        by_noise = xp.vecdot(slopes.by_noises, self._varied_noise) + self._is_known * by_variance
        gradients.append(by_noise[..., None])
        images.append((self._varied_noise * weights - rows.is_noise_known * self.z)[..., None, :])

        if coordinates.structure.transformed:
            bend = nonzero(self._theta.response_bend, xp)
            z_by_bend = warp_by_bend(rows.y, bend[..., None], self.z, xp)
            shift = self._mean(self.z + 1 + bend[..., None] * z_by_bend) / 2
            of_slope = -1 / xp.expm1(-bend) - 1 / bend - shift
            by_bend = xp.vecdot(weights, z_by_bend) / variance - self._freedom * of_slope
            gradients.append(by_bend[..., None])
            images.append(-2 * z_by_bend[..., None, :])  # the change of K that is as good

        gradient = xp.concatenate(gradients, axis=-1) @ coordinates.to_hyperparameters
        stacked = coordinates.to_hyperparameters.T @ xp.concatenate(images, axis=-2)
        return gradient, self._information(stacked * rows.is_used[..., None, :])

    def by_stretching(self) -> Any:
        """The gradient by a matrix (d, d) that would mix the sample's columns, from the identity.

        Within a category's simplex, its least eigenvector is the direction in which the levels
        most want to move apart.
        """
        t = self._rows.t
        return (self._slopes()[1][..., : t.shape[-1], :] @ t).mT

    def _slopes(self) -> tuple[Any, Any, Any]:
        coordinates = self._coordinates
        rates = coordinates.rates(self._theta, self._rows.t, self.u, self._scale, self._xp)
        grouped = coordinates.of_motions.grouped
        positions = self._points[..., coordinates.moved_column, :]
        motions = Motions(grouped(positions), grouped(rates), self.system.weights)
        slopes = self.system.slopes(self.signal_variance, motions)
        return rates, coordinates.of_columns.ungrouped(slopes.by_points), slopes

    def _information(self, images: Float[AnyArray, "*batch k n"]) -> Any:
        """Less what σ² takes up by following the other hyperparameters, unless it is known."""
        variance = self.signal_variance[..., None, None]
        along = images @ self.system.weights[..., None]
        kept = (1 - (1 - self._is_known) / self._freedom)[..., None, None] / variance
        return (self.system.weighted(images) @ images.mT + kept * along * along.mT) / (2 * variance)

    def _mean(self, values: Vector) -> Any:
        return self._xp.vecdot(values, self._rows.is_used) / self._count
