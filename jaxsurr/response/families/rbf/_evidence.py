"""A network's widths and ridges, by the marginal likelihood of its rows."""

import numpy as np
from scipy.linalg import block_diag, lapack

from jaxsurr._types import Floats, Indices
from jaxsurr.response.families.rbf._relevance import softened
from jaxsurr.response.families.rbf._roughness import Centres
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.fitting._quasi_newton import FAILED, Optimum, descend
from jaxsurr.response.model._form import Form
from jaxsurr.response.model._monomials import monomials

# The logarithms of the ridges to expect: on the roughness, then on terms of degree 1, 2 and 3.
TYPICAL_RIDGES = np.array([-5.0, -4.0, -2.0, 0.0])
# Over the trace of the centres' Gram matrix, whose rounding it must exceed.
LEAST_RIDGE = 1e-12
MANY_INPUTS = 10
# dk / d(r²), from k and r².
SLOPES = {
    "gaussian": lambda k, squared: -k,
    "multiquadric": lambda k, squared: 0.5 / k,
    "thinplate": lambda k, squared: k / squared + 0.5,
}


class Evidence:
    """A vector is the logarithm of each input's scale, then of the four ridges.

    With centred columns F, penalty S and A = FᵀF + S, the cost is ½ (n - 1) log σ² + ½ log |A| -
    ½ log |S|, where (n - 1) σ² is the least of |y - Fw|² + wᵀSw.
    """

    def __init__(
        self, kernel: str, centres: Centres, terms: Indices, sample: Sample, scale: float | None
    ) -> None:
        """Given a `scale` for every input, only the ridges are free."""
        self._kernel, self._centres = kernel, centres
        self._rows, d = sample.u.shape
        self._inputs = d
        self._points = np.concatenate([sample.u, centres.points])
        self._degrees = (terms[1:] < d).sum(axis=1)
        self._y = sample.y - sample.y.mean()
        polynomial = monomials(sample.u, terms[1:], np)
        self._polynomial = polynomial - polynomial.mean(axis=0)
        self._free = np.eye(d + 4)[:, 0 if scale is None else d :]
        self.typical = np.r_[np.full(d, np.log(scale or 0.7 / np.sqrt(d))), TYPICAL_RIDGES]
        # The scales vary more together than apart, and so do the ridges.
        self._precision = np.linalg.inv(block_diag(2.0**2 + np.eye(d), 6.0**2 + 1.5**2 * np.eye(4)))
        self._limits = self.typical - 25, self.typical + np.r_[np.full(d, 6), np.full(4, 20)]

    def search(self, effects: Floats) -> Optimum:
        """From inputs that count nearly alike; and, among many, from the few with main effects."""
        d, relevances = self._inputs, [softened(effects)]
        if d >= MANY_INPUTS:
            relevances.append(np.maximum(effects**2, 0.05 / np.sqrt(d)))
        optima = []
        for relevance in relevances:
            shift = np.r_[np.log(relevance / np.sqrt(np.mean(relevance**2))), np.zeros(4)]
            vector = self.typical + self._free @ (shift @ self._free)
            optima.append(self.descend(Optimum(vector, np.inf, self._rows)))
        return min(optima, key=lambda optimum: optimum.cost)

    def descend(self, start: Optimum) -> Optimum:
        # The rows say the less about a scale, the less its input adds to the distances.
        shares = np.exp(2 * (start.vector[:-4] - start.vector[:-4].max()))
        known = np.r_[min(self._rows, 400) / 8 * shares, np.full(4, 2)]
        guess = np.linalg.inv(self._precision + np.diag(known))
        return descend(self.cost_and_gradient, start, self._free, guess, self._rows)

    def cost_and_gradient(self, vector: Floats) -> tuple[float, Floats]:
        safe = np.clip(vector, *self._limits)
        beyond, pull = vector - safe, self._precision @ (vector - self.typical)
        try:
            value, gradient = self._likelihood(safe)
        except np.linalg.LinAlgError:
            return FAILED, pull
        value += (vector - self.typical) @ pull / 2 + beyond @ beyond
        return value, gradient * (beyond == 0) + pull + 2 * beyond

    def _likelihood(self, vector: Floats) -> tuple[float, Floats]:
        n, centres = self._rows, self._centres
        scale, ridges = np.split(np.exp(vector), [self._inputs])
        form = Form.unfitted(self._kernel, scale, centres.points, np.empty((0, 0), int))
        squared = form.squared_distances(self._points, np)
        kernels = form.radial(squared, np)
        tied = centres.tied(kernels[:n] - kernels[:n].mean(axis=0))
        columns, m = np.hstack([tied, self._polynomial]), tied.shape[1]
        gram, roughness = columns.T @ columns, centres.roughness(kernels[n:])
        penalty = penalty_matrix(gram, roughness, self._degrees, ridges)

        root, half_log_determinant = _inverse_root(gram + penalty)
        prior_root, prior_half_log_determinant = _inverse_root(penalty)
        weights = root @ (self._y @ columns) @ root
        residuals = self._y - columns @ weights
        variance = (residuals @ residuals + weights @ penalty @ weights) / (n - 1) + 1e-20
        value = (n - 1) / 2 * np.log(variance) + half_log_determinant - prior_half_log_determinant

        inverse = root.T @ root
        spread = inverse + np.outer(weights, weights / variance)
        by_penalty = (spread - prior_root.T @ prior_root) / 2
        by_ridges = np.r_[0.0, np.bincount(self._degrees, by_penalty.diagonal()[m:], 4)[1:]]
        by_ridges[0] = np.vdot(by_penalty[:m, :m], roughness)
        # The least ridge grows with the columns.
        inverse[:m, :m] += 2 * LEAST_RIDGE * np.trace(by_penalty) * np.eye(m)
        by_kernels = np.empty_like(kernels)
        by_kernels[:n] = columns @ centres.untied(inverse[:m]).T
        by_kernels[:n] -= np.outer(residuals / variance, centres.untied(weights[:m]))
        by_among = centres.untied(centres.untied(by_penalty[:m, :m]).T)
        by_kernels[n:] = 0.0 if centres.is_plain else ridges[0] * by_among
        by_squared = by_kernels * SLOPES[self._kernel](kernels, squared)
        a, b = self._points * scale, centres.points * scale
        by_scale = by_squared.sum(axis=1) @ a**2 + by_squared.sum(axis=0) @ b**2
        by_scale -= 2 * np.sum(a * (by_squared @ b), axis=0)
        return float(value), np.r_[2 * by_scale, ridges * by_ridges]


def penalty_matrix(gram: Floats, roughness: Floats, degrees: Indices, ridges: Floats) -> Floats:
    """On the free weights, then on terms of the given degrees."""
    m = len(roughness)
    penalty = np.diag(np.r_[np.zeros(m), ridges[degrees]] + LEAST_RIDGE * np.trace(gram[:m, :m]))
    penalty[:m, :m] += ridges[0] * roughness
    return penalty


def _inverse_root(matrix: Floats) -> tuple[Floats, float]:
    """L⁻¹ and log |L|, where the matrix is LLᵀ."""
    if not len(matrix):
        return matrix, 0.0
    lower, failed = lapack.dpotrf(matrix, lower=True)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return lapack.dtrtri(lower, lower=True)[0], float(np.log(lower.diagonal()).sum())
