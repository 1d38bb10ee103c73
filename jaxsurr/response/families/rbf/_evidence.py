"""A network's widths and ridges, by the marginal likelihood (the evidence) of its rows.

The penalty is read as a normal prior on the weights, as in MacKay (1992), "Bayesian interpolation",
and Orr (1999), "Recent advances in radial basis function networks". With penalty S, A = ΦᵀΦ + S
and (n - 1) σ² the least of |y - Φw|² + wᵀSw, minus the log evidence is, up to a constant,

    ½ (n - 1) log σ² + ½ log |A| - ½ log |S|.

The formula takes a namespace, and runs under `jax.jit`. A search runs it in NumPy: on matrices
this small, compiling it would double a first fit, and each evaluation would take twice as long.
"""

import chex
import numpy as np
from jaxtyping import Float
from scipy.linalg import block_diag

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats, Indices
from jaxsurr.response.families.rbf._basis import expansion, powers, radial
from jaxsurr.response.families.rbf._ridge import inverse_cholesky
from jaxsurr.response.families.rbf._roughness import LEAST_RIDGE, Centres, penalty_matrix
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.fitting._quasi_newton import FAILED, Optimum, descend
from jaxsurr.response.model._monomials import monomials

LEAST_VARIANCE = 1e-20  # keeps the logarithm of an exact fit finite
# The prior's mean. Over √d, this scale makes a kernel about as wide as the data.
TYPICAL_SCALE = 0.7
# The logarithms of the ridges to expect: on the roughness, then on terms of degree 1, 2 and 3.
TYPICAL_RIDGES = np.array([-5.0, -4.0, -2.0, 0.0])
RIDGES = len(TYPICAL_RIDGES)
# The prior's variances of the logarithms. Scales vary more together than apart, and so do ridges.
SCALES_TOGETHER = 2.0**2
RIDGES_TOGETHER = 6.0**2
RIDGES_APART = 1.5**2
# How far a logarithm may go from the prior's mean. Further out, a kernel is a constant or a spike.
MOST_FALL = 25.0
MOST_SCALE_RISE = 6.0
MOST_RIDGE_RISE = 20.0
# BFGS's first guess at the curvature: by a scale, so much a row up to a limit; and by a ridge.
CURVATURE_PER_ROW = 1 / 8
MOST_INFORMATIVE_ROWS = 400
RIDGE_CURVATURE = 2.0
# dk / d(r²), from k and r².
SLOPES = {
    "gaussian": lambda k, squared: -k,
    "multiquadric": lambda k, squared: 0.5 / k,
    "thinplate": lambda k, squared: k / squared + 0.5,
}


class Evidence:
    """The evidence for given terms, and for centres that are the sample's first rows."""

    def __init__(self, kernel: str, centres: Centres, terms: Indices, sample: Sample) -> None:
        self.rows, self.inputs = sample.u.shape
        self._kernel = kernel
        self._centres = centres
        self._powers = powers(sample.u)
        # Centring the columns and y integrates out the constant, which is the first term.
        self._y = sample.y - sample.y.mean()
        polynomial = monomials(sample.u, terms[1:], np)
        self._polynomial = polynomial - polynomial.mean(axis=0)
        self._ridge_of_term = np.eye(RIDGES)[(terms[1:] < self.inputs).sum(axis=1)]

    def cost_and_gradient(
        self, vector: Float[AnyArray, " d+4"], xp: Namespace
    ) -> tuple[Float[AnyArray, ""], Float[AnyArray, " d+4"]]:
        """Minus the log evidence at the log scales and log ridges; NaN if a matrix is singular."""
        chex.assert_shape(vector, (self.inputs + RIDGES,))
        centres = self._centres
        m = len(centres.points)
        ridges = xp.exp(vector[-RIDGES:])
        expanded = expansion(centres, xp.exp(vector[:-RIDGES]), xp)
        squared, kernels = radial(self._kernel, self._powers @ expanded, xp)
        level = kernels.mean(axis=0)
        columns = xp.concatenate([centres.tied(kernels - level), self._polynomial], axis=1)
        gram = columns.T @ columns
        roughness = centres.roughness(columns[:m, :m] + level, xp)
        penalty = penalty_matrix(gram, ridges[0] * roughness, self._ridge_of_term @ ridges, xp)

        factor = inverse_cholesky(gram + penalty, xp)
        prior_factor = inverse_cholesky(penalty, xp)
        weights = factor @ (self._y @ columns) @ factor
        residuals = self._y - columns @ weights
        misfit = residuals @ residuals + weights @ penalty @ weights
        variance = misfit / (self.rows - 1) + LEAST_VARIANCE
        cost = (self.rows - 1) / 2 * xp.log(variance)
        cost += xp.log(prior_factor.diagonal() / factor.diagonal()).sum()

        # `by_x` is the cost's gradient by x, taken backwards through the lines above.
        inverse = factor.T @ factor
        by_penalty = inverse + xp.outer(weights, weights / variance) - prior_factor.T @ prior_factor
        by_roughness = by_penalty[:m, :m] / 2
        by_ridges = by_penalty.diagonal()[m:] @ self._ridge_of_term / 2
        by_ridges += xp.eye(RIDGES)[0] * xp.vdot(by_roughness, roughness)
        # The least ridge grows with the columns.
        by_gram = inverse[:m] + LEAST_RIDGE * by_penalty.trace() * xp.eye(m, len(gram))
        by_kernels = columns @ centres.untied(by_gram, xp).T
        by_kernels -= xp.outer(residuals / variance, centres.untied(weights[:m], xp))
        slopes = SLOPES[self._kernel](kernels, squared)
        by_expanded = self._powers.T @ (by_kernels * slopes)
        if not centres.is_plain:
            by_among = ridges[0] * centres.untied(centres.untied(by_roughness, xp).T, xp)
            by_expanded += self._powers[:m].T @ (by_among * slopes[:m])
        by_scales = 2 * (by_expanded * expanded).reshape(3, self.inputs, m).sum(axis=(0, 2))
        return cost, xp.concatenate([by_scales, ridges * by_ridges])


class Posterior:
    """The evidence under weak normal priors, inside soft limits.

    A vector holds the logarithm of each input's scale, then of the four ridges.
    """

    def __init__(self, evidence: Evidence, scale: float | None) -> None:
        """Given a `scale` for every input, only the ridges are free."""
        self._evidence = evidence
        self._rows = evidence.rows
        d = evidence.inputs
        self._free = np.eye(d + RIDGES)[:, 0 if scale is None else d :]
        self._typical = np.r_[np.full(d, np.log(scale or TYPICAL_SCALE / d**0.5)), TYPICAL_RIDGES]
        of_ridges = RIDGES_TOGETHER + RIDGES_APART * np.eye(RIDGES)
        self._precision = np.linalg.inv(block_diag(SCALES_TOGETHER + np.eye(d), of_ridges))
        self._highest = self._typical + np.repeat([MOST_SCALE_RISE, MOST_RIDGE_RISE], [d, RIDGES])

    def start(self, relevance: Float[np.ndarray, " d"]) -> Optimum:
        """The prior's mean, with the scales in proportion to each input's relevance."""
        shift = np.r_[np.log(relevance / np.sqrt(np.mean(relevance**2))), np.zeros(RIDGES)]
        return Optimum(self._typical + self._free @ (shift @ self._free), np.inf, self._rows)

    def descend(self, start: Optimum) -> Optimum:
        # The rows say the less about a scale, the less its input adds to the distances.
        log_scale = start.vector[:-RIDGES]
        shares = np.exp(2 * (log_scale - log_scale.max()))
        by_scales = min(self._rows, MOST_INFORMATIVE_ROWS) * CURVATURE_PER_ROW * shares
        curvature = np.r_[by_scales, np.full(RIDGES, RIDGE_CURVATURE)]
        guess = np.linalg.inv(self._precision + np.diag(curvature))
        return descend(self.cost_and_gradient, start, self._free, guess, self._rows)

    def cost_and_gradient(self, vector: Float[np.ndarray, " d+4"]) -> tuple[float, Floats]:
        safe = np.clip(vector, self._typical - MOST_FALL, self._highest)
        beyond = vector - safe
        prior_gradient = self._precision @ (vector - self._typical)
        cost, gradient = self._evidence.cost_and_gradient(safe, np)
        if not np.isfinite(float(cost)):
            return FAILED, prior_gradient
        cost += (vector - self._typical) @ prior_gradient / 2 + beyond @ beyond
        return float(cost), np.where(beyond, 0.0, gradient) + prior_gradient + 2 * beyond
