"""The restricted likelihood of a Kriging model, and its gradient in closed form.

See Rasmussen and Williams (2006), "Gaussian Processes for Machine Learning": equation 2.45 for the
likelihood with the trend integrated out, and 5.9 for the gradient. The response's transform adds
its Jacobian, as in Snelson, Rasmussen and Ghahramani (2004), "Warped Gaussian processes".
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.special import expit

from jaxsurr._types import Floats
from jaxsurr.response.families.kriging._covariance import Covariance
from jaxsurr.response.families.kriging._latent import Columns
from jaxsurr.response.families.kriging._parameters import Parameters, Structure
from jaxsurr.response.families.kriging._system import System
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.fitting._left_out import LEAST_VARIANCE
from jaxsurr.response.model._form import bent_and_extended
from jaxsurr.response.model._kernels import warp
from jaxsurr.response.model._monomials import monomials, terms_up_to

# The least noise over signal variance: far enough above rounding for Cholesky to succeed.
NUGGET = 1e-10
# The warp divides by its bend, and one this small is a straight line.
LEAST_BEND = 1e-6


def nonzero(bend: Floats | float) -> Floats:
    return np.where(np.abs(bend) < LEAST_BEND, LEAST_BEND, bend)


def input_map(structure: Structure, theta: Parameters, columns: Columns) -> tuple[Any, Any]:
    """The `bend` and the `latent` of a form."""
    bend = nonzero(theta.bend[: columns.numeric]) if structure.warped else None
    return bend, columns.matrix(theta.latent) if columns.entries else None


def warped(
    structure: Structure, theta: Parameters, sample: Sample
) -> tuple[Floats, Floats, Floats | None]:
    """The inputs and the response as the kernel sees them, and a product kernel's shares."""
    u = bent_and_extended(sample.u, *input_map(structure, theta, Columns.of(sample)), np)
    z = warp(sample.y, nonzero(theta.response_bend), np) if structure.transformed else sample.y
    return u, z, expit(theta.share_logit) if structure.product else None


def log_slope(bend: Floats, z: Floats) -> float:
    """The mean of log dz/dy, where z = warp(y, bend)."""
    return float(np.log(np.expm1(bend) / bend) - bend * np.mean(z + 1) / 2)


def _warp_by_bend(t: Floats, bend: Floats, value: Floats) -> Floats:
    """∂ warp(t, bend) / ∂ bend within [-1, 1], given warp's value."""
    return ((t + 1) * np.exp(bend - bend * (value + 1) / 2) - (value + 1)) / bend


@dataclass(frozen=True)
class Evaluation:
    """A sample's Kriging equations at some hyperparameters."""

    u: Float[np.ndarray, "n d"]
    share: Float[np.ndarray, " d"] | None
    z: Float[np.ndarray, " n"]
    noise: Float[np.ndarray, " n"]  # over the signal variance
    signal_variance: float
    covariance: Covariance
    system: System


class Likelihood:
    """-log p(y | θ) up to a constant, with the trend integrated out and σ² at its best value.

    With K = R + diag(noise), Q the precision after the trend and α = Qz, the value is
    ½ (n - p) log σ² + zᵀQz / 2σ² + ½ log |K| + ½ log |PᵀK⁻¹P| - log |dz/dy|, and its gradient
    by anything in K is ½ tr((Q - ααᵀ/σ²) ∂K).
    """

    def __init__(self, structure: Structure, sample: Sample) -> None:
        self.structure = structure
        self.sample = sample
        self.columns = Columns.of(sample)
        self.terms = terms_up_to(structure.trend_degree, sample.u)
        self._trend = monomials(sample.u, self.terms, np)

    def evaluate(
        self, theta: Parameters, copies: Floats | float = 1.0, nugget: float = NUGGET
    ) -> Evaluation:
        """Solve the equations. A row written down so many `copies` times gets that much noise."""
        sample = self.sample
        u, z, share = warped(self.structure, theta, sample)
        relative = sample.relative_noise if sample.noise is None else sample.noise
        relative = np.ones(len(z)) if relative is None else relative
        noise = nugget + np.exp(theta.log_noise) * relative * copies
        points = u * self.columns.scales(theta.log_scale)
        covariance = Covariance(self.structure.kernel, share, points, self.columns.blocks)
        system = System(covariance, noise, self._trend, z)
        if sample.noise is None or not sample.noise.any():
            signal_variance = max(system.misfit / max(system.freedom, 1), LEAST_VARIANCE)
        else:
            signal_variance = np.exp(-theta.log_noise)
        return Evaluation(u, share, z, noise, signal_variance, covariance, system)

    def value(self, theta: Parameters) -> float:
        return self._value(theta, self.evaluate(theta))

    def value_and_gradient(self, theta: Parameters) -> tuple[float, Floats]:
        """`by_x` is the gradient by x."""
        at = self.evaluate(theta)
        system = at.system
        variance = at.signal_variance
        columns = self.columns
        scale = columns.scales(theta.log_scale)
        lower = system.precision(less=system.weights / np.sqrt(variance))
        by_noise = float(lower.diagonal() @ (at.noise - NUGGET)) / 2
        if self.sample.noise is not None and self.sample.noise.any():
            by_noise += (system.misfit / variance - system.freedom) / 2
        np.fill_diagonal(lower, 0.0)
        by_points, by_share = at.covariance.gradient(lower)

        by_bend = np.zeros(columns.inputs)
        by_response = 0.0
        if self.structure.warped:
            own = slice(columns.numeric)
            u_by_bend = _warp_by_bend(self.sample.u[:, own], nonzero(theta.bend[own]), at.u[:, own])
            by_bend[own] = scale[own] * (by_points[:, own] * u_by_bend).sum(0)
        if self.structure.transformed:
            bend = nonzero(theta.response_bend)
            z_by_bend = _warp_by_bend(self.sample.y, bend, at.z)
            of_slope = -1 / np.expm1(-bend) - 1 / bend - np.mean(at.z + 1 + bend * z_by_bend) / 2
            by_response = float(system.weights @ z_by_bend) / variance - system.freedom * of_slope
        if at.share is not None:
            by_share *= at.share * (1 - at.share)
        d = self.sample.u.shape[1]
        by_scale = np.bincount(columns.input_of, (scale * (by_points * at.u).sum(0))[:d])
        by_latent = (self.sample.u.T @ by_points[:, d:])[columns.is_entry]
        gradient = Parameters(by_scale, by_bend, by_share, by_noise, by_response, by_latent)
        return self._value(theta, at), gradient.vector()

    def by_stretching(self, theta: Parameters) -> Float[np.ndarray, "d d"]:
        """The gradient by a matrix that would mix the sample's columns, from the identity.

        Within a category's simplex, its least eigenvector is the direction in which the levels
        most want to move apart.
        """
        at = self.evaluate(theta)
        lower = at.system.precision(less=at.system.weights / np.sqrt(at.signal_variance))
        np.fill_diagonal(lower, 0.0)
        return self.sample.u.T @ at.covariance.gradient(lower)[0][:, : self.sample.u.shape[1]]

    def _value(self, theta: Parameters, at: Evaluation) -> float:
        freedom = at.system.freedom
        value = (freedom * np.log(at.signal_variance) + at.system.misfit / at.signal_variance) / 2
        if self.structure.transformed:
            value -= freedom * log_slope(nonzero(theta.response_bend), at.z)
        return float(value + at.system.half_log_determinant)
