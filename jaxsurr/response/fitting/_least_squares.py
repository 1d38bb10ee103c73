"""Least squares on a polynomial's terms, and the solution that any linear regression gives."""

from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy.linalg import blas, lapack, qr, solve_triangular

from jaxsurr._types import Floats, Indices
from jaxsurr.response.fitting._learner import Sample, Solution
from jaxsurr.response.fitting._left_out import RegressionSmoother, tiles
from jaxsurr.response.model._form import Form, Variance

# For each row. It keeps a term finite when the only rows that determine it are held out.
LEAST_RIDGE = 1e-16


def least_squares(form: Form, sample: Sample, description: str) -> Solution:
    """Minimise |y - Φw|² over the form's weights, by a QR factorisation of Φ.

    It runs in NumPy, since compiling would take many times as long as a polynomial's whole fit.
    """
    n = len(sample)
    identity = np.eye(form.basis_size)
    ridges = np.sqrt(LEAST_RIDGE * n) * identity
    parts = tiles(np.arange(n), len(identity))
    if len(parts) == 1:  # the orthogonal factor itself keeps leverages exact
        orthogonal, triangle = _tall_qr(np.vstack([form.basis(sample.u, np), ridges]))
        overlaps = sample.y @ orthogonal[:n]
        smoother = RegressionSmoother(sample.y, orthogonal.__getitem__, overlaps)
    else:
        both = np.pad(ridges, (0, 1))  # the triangle of [Φ y], updated by each tile
        for rows in parts:
            columns = np.c_[form.basis(sample.u[rows], np), sample.y[rows]]
            both = qr(np.vstack([columns, both]), mode="raw")[1]
        triangle = both[:-1, :-1]
        overlaps = both[:-1, -1]

        def whitened(rows: Indices) -> Floats:
            basis = form.basis(sample.u[rows], np)
            return np.asarray(solve_triangular(triangle, basis.T, trans="T").T)

        smoother = RegressionSmoother(sample.y, whitened, overlaps)
    noise = smoother.weights @ smoother.weights / max(smoother.diagonal.sum(), 1.0)
    weights = solve_triangular(triangle, overlaps)
    factor = solve_triangular(triangle, identity).T
    return regression_solution(form, weights, factor, smoother, noise, description)


def regression_solution(
    form: Form,
    weights: Float[np.ndarray, " m"],
    factor: Float[np.ndarray, "k m"],
    smoother: RegressionSmoother,
    noise: float,
    description: str,
) -> Solution:
    """The form with these weights on its basis, whose covariance is `noise` × FᵀF."""

    def left_out(labels: Indices, rows: Indices) -> tuple[Floats, Floats]:
        errors, variances = smoother.left_out(labels, rows)
        return errors, noise * variances

    of_centres, of_terms = np.split(weights, [len(form.centres)])
    return Solution(
        form=replace(form, weights=of_centres, coefficients=of_terms),
        variance=Variance(factor, np.ones(len(factor)), prior=0.0, noise=1.0, level=noise),
        target=smoother.target,
        residuals=smoother.weights,
        parameters=len(smoother.target) - float(smoother.diagonal.sum()),
        left_out=left_out,
        description=description,
    )


def _tall_qr(
    matrix: Float[np.ndarray, "n m"],
) -> tuple[Float[np.ndarray, "n m"], Float[np.ndarray, "m m"]]:
    """As one block reflection I - V T Vᵀ, which for a tall matrix takes half of SciPy's time."""
    size = matrix.shape[1]
    vectors, block, _ = lapack.dgeqrt(size, matrix)
    triangle = np.triu(vectors[:size])
    vectors[:size] = np.tril(vectors[:size], -1) + np.eye(size)
    orthogonal = blas.dgemm(-1.0, vectors, blas.dgemm(1.0, block, vectors[:size], trans_b=True))
    orthogonal[:size] += np.eye(size)
    return orthogonal, triangle
