"""Kriging through inducing points, for long tables: Titsias's collapsed posterior, streamed.

With K = LLᵀ among the inducing points, it is ridge regression on the features L⁻¹k(u).
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky, eigh, lapack, solve_triangular

from jaxsurr._types import Floats, Indices
from jaxsurr.response.families.kriging._covariance import cross_covariance
from jaxsurr.response.families.kriging._kriging import Weights, solution, straightened
from jaxsurr.response.families.kriging._likelihood import NUGGET, log_slope, nonzero, warped
from jaxsurr.response.families.kriging._parameters import Parameters, Structure
from jaxsurr.response.families.kriging._search import search_locally
from jaxsurr.response.fitting._learner import Sample, Solution
from jaxsurr.response.fitting._left_out import RegressionSmoother, tiles
from jaxsurr.response.fitting._quasi_newton import Optimum
from jaxsurr.response.model._form import Variance
from jaxsurr.response.model._monomials import monomials, terms_up_to

TRIAL_ROWS, TRIAL_CENTRES = 12_000, 800
# A row joins the inducing points while they leave this much of its variance, over the noise.
UNEXPLAINED = 0.002
NOISE_FACTORS = 10.0 ** np.arange(-2, 2.1, 0.25)


@dataclass(frozen=True)
class SparseKriging:
    structure: Structure
    centres: int
    search_rows: int = 100_000
    takes_weights = False

    def search(self, sample: Sample, start: Optimum | None = None) -> Optimum:
        """`start`, from a random subset, is blind to detail that only all the rows resolve."""
        assert start
        if sample.independent_rows:  # the detail of a log is its drift
            return start
        local = search_locally(self.structure, sample, start)
        trial, centres = sample[:TRIAL_ROWS], min(self.centres, TRIAL_CENTRES)

        def score(vector: Floats) -> float:
            return _Features(self.structure, Parameters.of(vector), trial, centres).best_ridge()[1]

        vectors = [start.vector + share * (local.vector - start.vector) for share in (0, 0.5, 1)]
        return replace(start, vector=min(vectors, key=score))

    def solve(self, sample: Sample, settings: Optimum) -> Solution:
        theta = Parameters.of(settings.vector)
        features = _Features(straightened(self.structure, theta), theta, sample, self.centres)
        is_repetitive = sample.independent_rows or (copies := sample.copies().mean()) > 1.2
        if is_repetitive:  # cross-validation would count each repeat as proof of no noise
            ridge = features.noise * (sample.redundancy if sample.independent_rows else copies)
        else:
            ridge = features.best_ridge()[0]
        fitted = solution(features.structure, theta, sample, features.weights(ridge))
        description = f"{fitted.description}; sparse, with {features.size} inducing points"
        return replace(fitted, description=description)


class _Features:
    """The inducing points' features, then the trend's terms."""

    def __init__(self, structure: Structure, theta: Parameters, sample: Sample, most: int) -> None:
        self.structure, self.noise = structure, NUGGET + np.exp(theta.log_noise)
        self._u, self._z, self._share = warped(structure, theta, sample)
        bend = nonzero(theta.response_bend)
        self._gain = np.exp(-log_slope(bend, self._z)) if structure.transformed else 1.0
        self._scale, self._sample = np.exp(theta.log_scale), sample
        self._terms = terms_up_to(structure.trend_degree, sample.u[:TRIAL_ROWS])

        # Pivoting takes, in turn, the candidate that those before it explain least.
        self._centres = pool = self._u[: 2 * most]
        among = np.vstack([self._kernels(rows) for rows in tiles(np.arange(len(pool)), len(pool))])
        least = max(UNEXPLAINED * self.noise, 10 * NUGGET)
        lower, pivots, rank, _ = lapack.dpstrf(among.T, tol=least, lower=True, overwrite_a=True)
        self.size = m = max(1, min(rank, most))
        self._centres = pool[pivots[:m] - 1]
        self._whitening = np.eye(m + len(self._terms), order="F")
        self._whitening[:m, :m] = lapack.dtrtri(np.tril(lower[:m, :m]), lower=True)[0]

        self._gram = np.zeros_like(self._whitening)
        self._overlaps, self._unexplained = np.zeros(len(self._gram)), np.empty(len(sample))
        for rows in tiles(np.arange(len(sample)), m):
            part = self._mapped(self._whitening, rows)
            self._gram = blas.dsyrk(1.0, part.T, 1.0, self._gram, lower=True, overwrite_c=True)
            self._overlaps += blas.dgemv(1.0, part.T, self._z[rows])
            self._unexplained[rows] = 1 - np.einsum("ij,ij->i", part[:, :m], part[:, :m])

    def best_ridge(self) -> tuple[float, float]:
        """The noise, near the likelihood's, of least generalised cross-validation; and its score.

        What the inducing points miss acts as noise too, which the likelihood did not know.
        """
        m, gram, rows = self.size, self._gram, len(self._z)
        on_terms = solve_triangular(
            cholesky(gram[m:, m:], lower=True), np.c_[gram[m:, :m], self._overlaps[m:]], lower=True
        )
        rest = gram[:m, :m] - on_terms[:, :m].T @ on_terms[:, :m]
        sizes, axes = eigh(rest, lower=True, driver="evd")
        sizes, ridges = np.maximum(sizes, 0.0), self.noise * NOISE_FACTORS[:, None]
        overlaps = (self._overlaps[:m] - on_terms[:, m] @ on_terms[:, :m]) @ axes
        gained = np.sum(overlaps**2 * (sizes + 2 * ridges) / (sizes + ridges) ** 2, axis=1)
        misfit = self._z @ self._z - on_terms[:, m] @ on_terms[:, m] - gained
        used = np.sum(sizes / (sizes + ridges), axis=1) + len(self._terms)
        # The floor keeps rounding from looking like progress.
        scores = np.maximum(misfit / rows, 1e-13) / np.maximum(1 - used / rows, 1e-12) ** 2
        # In the response's own units, so that different transforms can be compared.
        return float(ridges[scores.argmin(), 0]), float(scores.min() * self._gain**2)

    def weights(self, ridge: float) -> Weights:
        m, rows = self.size, len(self._z)
        penalty = np.where(np.arange(len(self._gram)) < m, ridge, 1e-14 * rows)
        lower = cholesky(self._gram + np.diag(penalty), lower=True)
        solved = cho_solve((lower, True), self._overlaps)
        factor = np.asfortranarray(solve_triangular(lower, self._whitening, lower=True))
        smoother = RegressionSmoother(
            self._z, lambda chosen: self._mapped(factor, chosen), lower.T @ solved
        )
        freedom = float(smoother.diagonal.sum())
        noise = max(float(smoother.weights @ smoother.weights) / max(freedom, 1.0), 1e-24)
        level = min(noise / ridge, float(self._z.var()))

        def left_out(labels: Indices, chosen: Indices) -> tuple[Floats, Floats]:
            errors, variances = smoother.left_out(labels, chosen)
            return errors, noise * variances + level * np.maximum(self._unexplained[chosen], 0)

        factors = np.vstack([self._whitening[:m], np.sqrt(noise / level) * factor])
        signs = np.where(np.arange(len(factors)) < m, -1.0, 1.0)
        weights, coefficients = np.split(solved @ self._whitening, [m])
        return Weights(
            centres=self._centres,
            share=self._share,
            weights=weights,
            terms=self._terms,
            coefficients=coefficients,
            variance=Variance(factors, signs, prior=1.0, noise=noise / level, level=level),
            z=self._z,
            residuals=smoother.weights,
            parameters=rows - freedom,
            left_out=left_out,
            noise_share=1.0,
        )

    def _kernels(self, rows: Indices) -> Floats:
        a, b = self._u[rows] * self._scale, self._centres * self._scale
        return cross_covariance(self.structure.kernel, self._share, a, b)

    def _mapped(self, lower: Floats, rows: Indices) -> Floats:
        """Each row's basis, times a triangular matrix."""
        basis = np.hstack([self._kernels(rows), monomials(self._sample.u[rows], self._terms, np)])
        return np.asarray(blas.dtrmm(1.0, lower, basis.T, lower=True, overwrite_b=True).T)
