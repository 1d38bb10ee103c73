"""A Gaussian process that carries the prior's prediction z to the new rows.

    t = β₀ + ρ z + β·u + z γ·u + δ(u, z) + noise

t is the response or its logarithm, and u the other inputs. With δ of u alone this is the model of
Kennedy and O'Hagan (2000), "Predicting the output from a complex computer code when fast
approximations are available". Each term has a variance of its own, found by the rows' evidence, so
a term that the rows do not call for shrinks to nothing. Ordinary Kriging cannot do that: its trend
is free, and it scales the rest to whatever is left.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.linalg import block_diag, lapack, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from jaxsurr._types import Floats, Indices
from jaxsurr.response.fitting._learner import Sample, Solution
from jaxsurr.response.fitting._left_out import KernelSmoother
from jaxsurr.response.fitting._quasi_newton import FAILED, MOST_STEPS, Optimum
from jaxsurr.response.model._form import Form, Variance
from jaxsurr.response.model._kernels import KERNELS
from jaxsurr.response.model._monomials import monomials

# The (mean, standard deviation) of the logarithm of each variance, as a share of t's variance.
FREE, SMALL = (0.0, 1.0), (-3.0, 3.0)  # of β₀ and ρ: with no value expected, or about that value
TREND = (-4.0, 3.0)  # of β, and of γ
DELTA, ALONE = (-2.5, 3.0), (0.0, 2.0)  # of δ: beside a prior, and in place of one
NOISE = (-6.0, 6.0)
NOTHING = (-14.0, 1.0)
# Likewise of the kernel's scales, which are 1 / length. That of z is expected to be less.
SCALE, SCALE_OF_PRIOR = (0.4, 1.0), (-0.6, 1.5)
LOG_LIMITS = (-30.0, 12.0)  # past which a variance or a scale is as good as 0, or overflows
NUGGET = 1e-11  # of the total variance, so that the covariance can be factorised
COST_TOLERANCE = 1e-5
# -k'(r) / r for each kernel, and what makes its scale comparable with the others'.
SLOPES = {
    "matern32": lambda r: np.exp(-r),
    "matern52": lambda r: (1 + r) * np.exp(-r) / 3,
    "gaussian": lambda r: 2 * np.exp(-r * r),
}
SCALE_FACTORS = {"matern32": 1.0, "matern52": 1.0, "gaussian": 6**-0.5}


@dataclass(frozen=True)
class Correction:
    """A learner, for a sample whose last numeric input is z.

    Attributes:
        pole: t is log(y - pole); or y if it is None.
        expected: (β₀, ρ) if the new system were the old one, which they then shrink to.
        is_rigid: whether all but β₀ and ρ are held near nothing.
        has_prior: False for a sample without z, whose evidence is the yardstick.
    """

    kernel: str
    pole: float | None
    expected: tuple[float, float] | None = None
    is_rigid: bool = False
    has_prior: bool = True
    search_rows: int = 200

    def search(self, sample: Sample, start: Optimum | None = None) -> Optimum:
        process = _Process(self, sample)
        first = process.usual if start is None else start.vector
        options = {"maxiter": MOST_STEPS, "ftol": COST_TOLERANCE}
        found = minimize(process.cost, first, jac=True, method="L-BFGS-B", options=options)
        return Optimum(found.x, float(found.fun), len(sample))

    def solve(self, sample: Sample, settings: Optimum) -> Solution:
        return _Process(self, sample).solution(settings.vector)


class _Values(NamedTuple):
    """The hyperparameters, as the covariance uses them."""

    of_terms: Float[np.ndarray, " p"]  # the variance of each coefficient
    signal: float  # that of δ
    learned_noise: float
    noise: Float[np.ndarray, " n"]  # of each row, nugget included
    scale: Float[np.ndarray, " d"]


class _Process:
    """The vector holds the logarithms of each kind of term's variance, δ's, the noise's, and then
    of each input's scale."""

    def __init__(self, learner: Correction, sample: Sample) -> None:
        self._learner = learner
        self._sample = sample
        self._t = sample.y if learner.pole is None else np.log(sample.y - learner.pole)
        self._variance = self._t.var() or 1.0
        one = sample.u.shape[1]  # as `monomials` numbers the constant
        numeric = one - sum(sample.categories)
        z = numeric - 1
        others = [j for j in range(one) if j != z or not learner.has_prior]

        about = FREE if learner.expected is None else SMALL
        trend, delta = (NOTHING, NOTHING) if learner.is_rigid else (TREND, DELTA)
        kinds = [([(one, one)], about), ([(j, one) for j in others], trend)]
        if learner.has_prior:
            kinds += [([(z, one)], about), ([(j, z) for j in others], trend)]
        self._terms = np.array([term for terms, _ in kinds for term in terms], dtype=np.intp)
        self._kind = np.repeat(np.arange(len(kinds)), [len(terms) for terms, _ in kinds])
        self._basis = monomials(sample.u, self._terms, np)
        self._coefficients = np.zeros(len(self._terms))
        if learner.expected is None:
            self._coefficients[0] = self._t.mean()
        else:
            self._coefficients[[0, 1 + len(others)]] = learner.expected
        self._misfit = self._t - self._basis @ self._coefficients

        # A category's columns share one scale.
        self._input = np.repeat(
            np.arange(numeric + len(sample.categories)), [1] * numeric + [*sample.categories]
        )
        scales = np.tile(SCALE, (self._input[-1] + 1, 1))
        if learner.has_prior:
            scales[z] = SCALE_OF_PRIOR
        # The more inputs there are, the further apart the rows lie.
        scales[:, 0] -= np.log(max(len(scales) - learner.has_prior, 1)) / 2
        variances = [*(each for _, each in kinds), delta if learner.has_prior else ALONE, NOISE]
        self.usual, self._spread = np.vstack([variances, scales]).T
        self._kinds = len(kinds)

    def _values(self, vector: Floats) -> _Values:
        values = np.exp(np.clip(vector, *LOG_LIMITS))
        *_, signal, noise = variances = self._variance * values[: self._kinds + 2]
        of_terms = variances[self._kind]
        known = self._sample.noise
        noise *= known is None
        least = NUGGET * (signal + of_terms.sum()) + (
            np.zeros(len(self._t)) if known is None else known
        )
        scale = values[self._kinds + 2 :][self._input] * SCALE_FACTORS[self._learner.kernel]
        return _Values(of_terms, signal, noise, noise + least, scale)

    def _kernel(self, scale: Floats) -> tuple[Floats, Floats]:
        """δ's correlations between the rows, and their distances."""
        r = cdist(self._sample.u * scale, self._sample.u * scale)
        return np.asarray(KERNELS[self._learner.kernel](r, r * r, np)), r

    def cost(self, vector: Floats) -> tuple[float, Floats]:
        """-log of likelihood × prior, for the response itself; and its gradient."""
        at = self._values(vector)
        correlations, r = self._kernel(at.scale)
        covariance = at.signal * correlations + (self._basis * at.of_terms) @ self._basis.T
        factor, failed = lapack.dpotrf(covariance + np.diag(at.noise), lower=True)
        if failed:
            return FAILED, np.zeros_like(vector)
        whitening = lapack.dtrtri(factor, lower=True)[0]
        white = whitening @ self._misfit
        score = (vector - self.usual) / self._spread
        cost = (white @ white + score @ score) / 2 + np.log(factor.diagonal()).sum()
        if self._learner.pole is not None:  # the Jacobian of the logarithm
            cost += self._t.sum()

        # The cost changes by Σ by_entry × dK: Rasmussen and Williams (2006), equation 5.9.
        weights = white @ whitening
        by_entry = (whitening.T @ whitening - np.outer(weights, weights)) / 2
        by_noise = np.trace(by_entry)
        by_term = np.vecdot(self._basis, by_entry @ self._basis, axis=0) + NUGGET * by_noise
        by_signal = np.sum(by_entry * correlations) + NUGGET * by_noise
        by_distance = at.signal * by_entry * SLOPES[self._learner.kernel](r)
        u = self._sample.u * at.scale
        by_scale = 2 * (np.vecdot(u, by_distance @ u, axis=0) - by_distance.sum(axis=1) @ u**2)
        gradient = np.r_[
            np.bincount(self._kind, at.of_terms * by_term, self._kinds),
            at.signal * by_signal,
            at.learned_noise * by_noise,
            np.bincount(self._input, by_scale),
        ]
        return float(cost), gradient + score / self._spread

    def solution(self, vector: Floats) -> Solution:
        """Rasmussen and Williams (2006), equations 2.41 and 2.42, in units of δ's variance."""
        at = self._values(vector)
        rows = len(self._t)
        noise = at.noise / at.signal
        lower = np.linalg.cholesky(self._kernel(at.scale)[0] + np.diag(noise))
        whitening = solve_triangular(lower, np.eye(rows), lower=True)
        basis, misfit = whitening @ self._basis, whitening @ self._misfit
        # A ridge regression by QR, since its normal equations would square the condition number.
        ridge = np.diag(np.sqrt(at.signal / at.of_terms))
        orthogonal, upper = np.linalg.qr(np.vstack([basis, ridge]))
        shifts = solve_triangular(upper, misfit @ orthogonal[:rows])
        weights = (misfit - basis @ shifts) @ whitening

        factor = block_diag(whitening, solve_triangular(upper, np.eye(len(upper))).T)
        factor[rows:, :rows] = -orthogonal[:rows].T @ whitening
        signs = np.where(np.arange(len(factor)) < rows, -1.0, 1.0)
        smoother = KernelSmoother(weights, factor, signs)

        def left_out(labels: Indices, wanted: Indices) -> tuple[Floats, Floats]:
            errors, variances = smoother.left_out(labels, wanted)
            return errors, at.signal * variances

        pole = self._learner.pole
        form = Form(
            kernel=self._learner.kernel,
            scale=at.scale,
            centres=self._sample.u,
            weights=weights,
            terms=self._terms,
            coefficients=self._coefficients + shifts,
            exponential=pole is not None,
            offset=pole or 0.0,
            gain=1.0 if pole is None else np.exp(at.learned_noise / 2),  # a mean, not a median
        )
        return Solution(
            form=form,
            variance=Variance(factor, signs, prior=1.0, noise=noise.mean(), level=at.signal),
            target=self._t,
            residuals=noise * weights,
            parameters=rows - float(noise @ smoother.diagonal),
            left_out=left_out,
            description=f"a correction with a {self._learner.kernel} kernel",
        )
