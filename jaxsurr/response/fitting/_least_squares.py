"""Ridge regression on a form's basis: the solve that networks and polynomials share."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cholesky, lapack, qr, solve_triangular

from jaxsurr._types import Floats, Indices
from jaxsurr.response.fitting._learner import Sample, Solution
from jaxsurr.response.fitting._left_out import RegressionSmoother, tiles
from jaxsurr.response.model._form import Form, Variance

# Keeps a term finite when the only rows that determine it are held out.
LEAST_RIDGE = 1e-16


class Penalty(NamedTuple):
    """The weights of the centres and the terms are `mixing` @ a, at a cost of aᵀ `matrix` a."""

    mixing: Floats
    matrix: Floats
    # The variance, on the rows that the centres were chosen from. They are met more closely than
    # others, so a fold would have another noise than the whole if it counted all the rows.
    noise: float


def least_squares(
    form: Form, sample: Sample, description: str, penalty: Penalty | None = None
) -> Solution:
    """Minimise |y - Φw|² and the penalty, over the weights of the centres and the terms."""
    n, centres = len(sample), len(form.centres)
    matrix = penalty.matrix if penalty else np.zeros((len(form.terms),) * 2)
    size = len(matrix)
    ridges = cholesky(matrix * sample.redundancy + LEAST_RIDGE * n * np.eye(size))

    def basis(rows: Indices) -> Floats:
        columns = form.basis(sample.u[rows], np)
        return np.asarray(columns @ penalty.mixing if penalty else columns)

    parts = tiles(np.arange(n), size)
    if len(parts) == 1:  # the orthogonal factor itself keeps leverages exact
        stacked = np.vstack([basis(parts[0]), ridges])
        orthogonal, triangle = _tall_qr(stacked)
        smoother = RegressionSmoother(
            sample.y, orthogonal.__getitem__, overlaps := sample.y @ orthogonal[:n]
        )
    else:
        both = np.pad(ridges, (0, 1))
        for rows in parts:
            columns = np.c_[basis(rows), sample.y[rows]]
            both = qr(np.vstack([columns, both]), mode="raw")[1]
        triangle, overlaps = both[:-1, :-1], both[:-1, -1]

        def root(rows: Indices) -> Floats:
            return np.asarray(solve_triangular(triangle, basis(rows).T, trans="T").T)

        smoother = RegressionSmoother(sample.y, root, overlaps)
    solved, factor = solve_triangular(triangle, overlaps), solve_triangular(triangle, np.eye(size))
    residuals, freedom = smoother.weights, float(smoother.diagonal.sum())
    noise = penalty.noise if penalty else residuals @ residuals / max(freedom, 1.0)
    if penalty:
        solved, factor = penalty.mixing @ solved, penalty.mixing @ factor
    weights, coefficients = np.split(solved, [centres])

    def left_out(labels: Indices, rows: Indices) -> tuple[Floats, Floats]:
        errors, variances = smoother.left_out(labels, rows)
        return errors, noise * variances

    return Solution(
        form=replace(form, weights=weights, coefficients=coefficients),
        variance=Variance(factor.T, np.ones(size), prior=0.0, noise=1.0, level=noise),
        target=sample.y,
        residuals=residuals,
        parameters=n - freedom,
        left_out=left_out,
        description=description,
    )


def _tall_qr(matrix: Floats) -> tuple[Floats, Floats]:
    """As one block reflection I - V T Vᵀ, which for a tall matrix takes half of SciPy's time."""
    size = matrix.shape[1]
    vectors, block, _ = lapack.dgeqrt(size, matrix)
    triangle = np.triu(vectors[:size])
    vectors[:size] = np.tril(vectors[:size], -1) + np.eye(size)
    orthogonal = blas.dgemm(-1.0, vectors, blas.dgemm(1.0, block, vectors[:size], trans_b=True))
    orthogonal[:size] += np.eye(size)
    return orthogonal, triangle
