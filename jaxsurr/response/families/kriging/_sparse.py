"""Kriging through inducing points, for long tables: the collapsed posterior, streamed.

With K = LLᵀ among the inducing points, it is ridge regression on the features L⁻¹k(u).
See Titsias (2009), "Variational learning of inducing variables in sparse Gaussian processes", and
for generalised cross-validation, Golub, Heath and Wahba (1979).
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky, eigh, lapack, solve_triangular

from jaxsurr._types import Floats, Indices
from jaxsurr.response.families.kriging._coordinates import Coordinates, log_slope, nonzero
from jaxsurr.response.families.kriging._kriging import Weights, solution, straightened
from jaxsurr.response.families.kriging._latent import Columns
from jaxsurr.response.families.kriging._likelihood import NUGGET
from jaxsurr.response.families.kriging._parameters import Parameters, Structure
from jaxsurr.response.families.kriging._search import search_locally
from jaxsurr.response.families.kriging.equations._covariance import cross_covariance
from jaxsurr.response.fitting._learner import Sample, Solution
from jaxsurr.response.fitting._left_out import (
    LEAST_PRECISION,
    LEAST_VARIANCE,
    RegressionSmoother,
    tiles,
)
from jaxsurr.response.fitting._quasi_newton import Optimum
from jaxsurr.response.model._form import Variance
from jaxsurr.response.model._monomials import monomials, terms_up_to

# Length scales are compared on a smaller model, which ranks them alike at a fraction of the cost.
TRIAL_ROWS = 12_000
TRIAL_CENTRES = 800
TRIED_SHARES = (0, 0.5, 1)  # of the way from the subset's hyperparameters to the patches'
# A row joins the inducing points while they leave this much of its variance, over the noise.
UNEXPLAINED = 0.002
LEAST_UNEXPLAINED = 10 * NUGGET  # any less would be rounding
CANDIDATES_PER_CENTRE = 2
# The ridges to try, over the likelihood's noise.
NOISE_FACTORS = 10.0 ** np.arange(-2, 2.1, 0.25)
# With more copies of a row than this, on average, cross-validation would take them for no noise.
MOST_COPIES = 1.2
# A smaller mean square is rounding in the Gram matrix, and must not look like progress.
LEAST_MISFIT = 1e-13
# For each row. It keeps a trend's term finite when the rows that determine it are held out.
TREND_RIDGE = 1e-14


@dataclass(frozen=True)
class SparseKriging:
    """Kriging with at most so many `centres`, chosen from the rows."""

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
        trial = sample[:TRIAL_ROWS]
        centres = min(self.centres, TRIAL_CENTRES)

        def score(vector: Floats) -> float:
            theta = Parameters.of(vector, sample)
            return _Features(self.structure, theta, trial, centres).best_ridge()[1]

        vectors = [start.vector + share * (local.vector - start.vector) for share in TRIED_SHARES]
        return replace(start, vector=min(vectors, key=score))

    def solve(self, sample: Sample, settings: Optimum) -> Solution:
        theta = Parameters.of(settings.vector, sample)
        features = _Features(straightened(self.structure, theta), theta, sample, self.centres)
        repeats = sample.redundancy if sample.independent_rows else sample.copies().mean()
        is_repetitive = sample.independent_rows or repeats > MOST_COPIES
        ridge = features.noise * repeats if is_repetitive else features.best_ridge()[0]
        fitted = solution(features.structure, theta, sample, features.weights(ridge))
        description = f"{fitted.description}; sparse, with {features.size} inducing points"
        return replace(fitted, description=description)


class _Features:
    """The inducing points' features, then the trend's terms."""

    def __init__(self, structure: Structure, theta: Parameters, sample: Sample, most: int) -> None:
        self.structure = structure
        self.noise = NUGGET + np.exp(theta.log_noise)
        coordinates = Coordinates.of(structure, Columns.of(sample))
        self._u, self._z, self._share = coordinates.warped(theta, sample.u, sample.y)
        bend = nonzero(theta.response_bend)
        self._gain = np.exp(-log_slope(bend, self._z.mean())) if structure.transformed else 1.0
        self._scale = Columns.of(sample).scales(theta.log_scale)
        self._sample = sample
        self._terms = terms_up_to(structure.trend_degree, sample.u[:TRIAL_ROWS])

        # Pivoting takes, in turn, the candidate that those before it explain least.
        self._centres = pool = self._u[: CANDIDATES_PER_CENTRE * most]
        among = np.vstack([self._kernels(rows) for rows in tiles(np.arange(len(pool)), len(pool))])
        least = max(UNEXPLAINED * self.noise, LEAST_UNEXPLAINED)
        lower, pivots, rank, _ = lapack.dpstrf(among.T, tol=least, lower=True, overwrite_a=True)
        self.size = m = max(1, min(rank, most))
        self._centres = pool[pivots[:m] - 1]
        self._whitening = np.eye(m + len(self._terms), order="F")
        self._whitening[:m, :m] = lapack.dtrtri(np.tril(lower[:m, :m]), lower=True)[0]

        self._gram = np.zeros_like(self._whitening)
        self._overlaps = np.zeros(len(self._gram))
        self._unexplained = np.empty(len(sample))
        for rows in tiles(np.arange(len(sample)), m):
            part = self._mapped(self._whitening, rows)
            self._gram = blas.dsyrk(1.0, part.T, 1.0, self._gram, lower=True, overwrite_c=True)
            self._overlaps += blas.dgemv(1.0, part.T, self._z[rows])
            self._unexplained[rows] = 1 - np.einsum("ij,ij->i", part[:, :m], part[:, :m])

    def best_ridge(self) -> tuple[float, float]:
        """The noise, near the likelihood's, of least generalised cross-validation; and its score.

        What the inducing points miss acts as noise too, which the likelihood did not know.
        """
        m = self.size
        rows = len(self._z)
        # With the trend projected out, one eigendecomposition serves every ridge.
        lower = cholesky(self._gram[m:, m:], lower=True)
        on_terms = solve_triangular(
            lower, np.c_[self._gram[m:, :m], self._overlaps[m:]], lower=True
        )
        rest = self._gram[:m, :m] - on_terms[:, :m].T @ on_terms[:, :m]
        sizes, axes = eigh(rest, lower=True, driver="evd")
        sizes = np.maximum(sizes, 0.0)
        ridges = self.noise * NOISE_FACTORS[:, None]
        overlaps = (self._overlaps[:m] - on_terms[:, m] @ on_terms[:, :m]) @ axes
        gained = np.sum(overlaps**2 * (sizes + 2 * ridges) / (sizes + ridges) ** 2, axis=1)
        misfit = self._z @ self._z - on_terms[:, m] @ on_terms[:, m] - gained
        used = np.sum(sizes / (sizes + ridges), axis=1) + len(self._terms)
        unused = np.maximum(1 - used / rows, LEAST_PRECISION)
        scores = np.maximum(misfit / rows, LEAST_MISFIT) / unused**2
        # In the response's own units, so that different transforms can be compared.
        return float(ridges[scores.argmin(), 0]), float(scores.min() * self._gain**2)

    def weights(self, ridge: float) -> Weights:
        """Ridge regression on the features, with no ridge on the trend."""
        m = self.size
        rows = len(self._z)
        penalty = np.where(np.arange(len(self._gram)) < m, ridge, TREND_RIDGE * rows)
        lower = cholesky(self._gram + np.diag(penalty), lower=True)
        solved = cho_solve((lower, True), self._overlaps)
        factor = np.asfortranarray(solve_triangular(lower, self._whitening, lower=True))
        smoother = RegressionSmoother(self._z, partial(self._mapped, factor), lower.T @ solved)
        freedom = float(smoother.diagonal.sum())
        noise = max(float(smoother.weights @ smoother.weights) / max(freedom, 1.0), LEAST_VARIANCE)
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
        points = self._u[rows] * self._scale
        centres = self._centres * self._scale
        blocks = Columns.of(self._sample).blocks
        return cross_covariance(self.structure.kernel, self._share, points, centres, blocks)

    def _mapped(self, lower: Floats, rows: Indices) -> Floats:
        """Each row's basis, times a triangular matrix."""
        basis = np.hstack([self._kernels(rows), monomials(self._sample.u[rows], self._terms, np)])
        return np.asarray(blas.dtrmm(1.0, lower, basis.T, lower=True, overwrite_b=True).T)
