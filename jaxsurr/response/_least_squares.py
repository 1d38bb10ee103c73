"""Ridge regression on a form's basis: the solve that networks and polynomials share."""

from dataclasses import replace

import numpy as np
from scipy.linalg import qr, solve_triangular

from jaxsurr._types import Floats, Indices
from jaxsurr.response._form import Form, Variance
from jaxsurr.response._learner import Sample, Solution
from jaxsurr.response._left_out import RegressionSmoother, tiles

# Keeps a term finite when the only rows that determine it are held out.
LEAST_RIDGE = 1e-16


def least_squares(form: Form, sample: Sample, ridges: Floats, description: str) -> Solution:
    """Minimise |y - Φw|² + Σ ridgesⱼ wⱼ² over the weights of the centres and the terms."""
    n, centres = len(sample), len(form.centres)
    size, penalty = len(ridges), ridges * sample.redundancy + LEAST_RIDGE * n
    parts = tiles(np.arange(n), size)
    if len(parts) == 1:  # the orthogonal factor itself keeps leverages exact
        stacked = np.vstack([form.basis(sample.u, np), np.diag(np.sqrt(penalty))])
        orthogonal, triangle = qr(stacked, mode="economic")
        smoother = RegressionSmoother(
            sample.y, orthogonal.__getitem__, overlaps := sample.y @ orthogonal[:n]
        )
    else:
        both = np.diag(np.sqrt(np.r_[penalty, 0.0]))
        for rows in parts:
            columns = np.c_[form.basis(sample.u[rows], np), sample.y[rows]]
            both = qr(np.vstack([columns, both]), mode="raw")[1]
        triangle, overlaps = both[:-1, :-1], both[:-1, -1]

        def root(rows: Indices) -> Floats:
            return np.asarray(
                solve_triangular(triangle, form.basis(sample.u[rows], np).T, trans="T").T
            )

        smoother = RegressionSmoother(sample.y, root, overlaps)
    weights, coefficients = np.split(solve_triangular(triangle, overlaps), [centres])
    residuals, freedom = smoother.weights, float(smoother.diagonal.sum())
    noise = residuals @ residuals / max(freedom, 1.0)

    def left_out(labels: Indices, rows: Indices) -> tuple[Floats, Floats]:
        errors, variances = smoother.left_out(labels, rows)
        return errors, noise * variances

    factor = solve_triangular(triangle, np.eye(size)).T
    return Solution(
        form=replace(form, weights=weights, coefficients=coefficients),
        variance=Variance(factor, np.ones(size), prior=0.0, noise=1.0, level=noise),
        target=sample.y,
        residuals=residuals,
        parameters=n - freedom,
        left_out=left_out,
        description=description,
    )
