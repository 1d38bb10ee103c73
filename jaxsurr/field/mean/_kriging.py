"""Kernel interpolation between cases, with settings that all the cells share."""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from jaxsurr._types import Floats
from jaxsurr.field.mean._interpolators import Weighted
from jaxsurr.response import Form, warp

SEARCHED_CASES, SEARCHED_CELLS = 120, 100
LEAST_NOISE = 1e-13


class Kernel(Weighted):
    """Kriging with a constant trend, or a thin-plate spline with a linear one.

    Kriging's settings are the logarithm of each condition's scale, each one's warp, and the
    logarithm of the noise.
    """

    can_ring = True

    def __init__(self, u: Floats, values: Floats, kernel: str, settings: Floats | None) -> None:
        super().__init__(u, values)
        d = u.shape[1]
        if settings is None:
            scale, bend, self._noise = np.ones(d), None, 0.0
            terms = np.arange(d + 1)[:, None]
        else:
            scale, bend = np.exp(settings[:d]), np.copysign(1e-9, settings[d:-1]) + settings[d:-1]
            self._noise, terms = LEAST_NOISE + np.exp(settings[-1]), np.zeros((1, 0), int)
        centres = u if bend is None else warp(u, bend, np)
        self._form = Form.unfitted(kernel, scale, centres, terms, bend=bend)

    def weights(self, point: Floats, without: int | None = None) -> Floats:
        n = len(self.u)
        if without is not None:
            return np.eye(1, n, without)[0] - self._inverse[without, :n] / self._precisions[without]
        return np.asarray(self._solve(self._form.basis(point, np))[:n])

    def doubt(self, point: Floats) -> float:
        """Kriging's variance at a condition, in units that `left_out_doubts` shares."""
        basis = self._form.basis(point, np)
        return float(self._noise + max(1 - basis @ self._solve(basis), 0.0))

    @property
    def left_out_doubts(self) -> Floats:
        return 1 / np.abs(self._precisions)

    def cost(self) -> float:
        """The negative restricted log likelihood of a cell, each cell having its own variance."""
        n = len(self.u)
        basis = self._form.basis(self.u, np)
        factor, failed = lapack.dpotrf(basis[:, :n] + self._noise * np.eye(n), lower=True)
        if failed:
            return 1e6
        whitened = lapack.dtrtrs(factor, np.c_[basis[:, n], self.values], lower=True)[0]
        ones, fields = whitened[:, 0], whitened[:, 1:]
        misfit = np.sum((fields - np.outer(ones, ones @ fields) / (ones @ ones)) ** 2, axis=0)
        determinant = 2 * np.log(factor.diagonal()).sum() + np.log(ones @ ones)
        return float((n - 1) * np.log(misfit + 1e-300).mean() + determinant) / 2

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        n, basis = len(self.u), self._form.basis(self.u, np)
        # A trace of ridge lets the trend be solved even where the cases do not determine it.
        ridge = np.r_[np.full(n, self._noise), np.full(basis.shape[1] - n, -1e-12)]
        matrix = np.vstack([basis, np.pad(basis[:, n:].T, ((0, 0), (0, len(ridge) - n)))])
        return lapack.dgetrf(matrix + np.diag(ridge))[:2]

    def _solve(self, sides: Floats) -> Floats:
        return np.asarray(lapack.dgetrs(*self._factors, sides)[0])

    @cached_property
    def _inverse(self) -> Floats:
        return self._solve(np.eye(len(self._factors[0]))).T

    @cached_property
    def _precisions(self) -> Floats:
        return self._inverse.diagonal()[: len(self.u)]


def search(kernel: str, u: Floats, values: Floats, root: Floats) -> Floats:
    """The most probable settings for a typical cell, among those that vary with the conditions.

    Pooling the cells would let the few that a shock passes make all the cases look noisy.
    """
    spreads = np.cumsum(values.std(axis=0) * root)
    cells = np.searchsorted(
        spreads, spreads[-1] * (np.arange(SEARCHED_CELLS) + 0.5) / SEARCHED_CELLS
    )
    some = np.random.default_rng(0).permutation(len(u))[:SEARCHED_CASES]
    u, states, d = u[some], (values[:, cells] - values[0, cells])[some], u.shape[1]
    typical = np.r_[np.full(d, -np.log(2 * np.sqrt(d))), np.zeros(d), -14.0]
    spread = np.r_[np.full(d, 1.75), np.full(d, 1.2), 12.0]

    def cost(settings: Floats) -> float:
        prior = np.sum(((settings - typical) / spread) ** 2) / 2
        return Kernel(u, states, kernel, settings).cost() + float(prior)

    starts = [
        np.r_[typical[:d] + shorter, np.zeros(d), noise]
        for shorter in (0.0, 1.0, 2.0, 3.0)
        for noise in (-26.0, -18.0, -10.0, -4.0)
    ]
    # Wide differences, since rounding roughens the likelihood of nearly noise-free cases.
    found = minimize(
        cost,
        min(starts, key=cost),
        method="SLSQP",
        bounds=[(-6, 5)] * d + [(-8, 8)] * d + [(-30, 2)],
        options={"eps": 3e-3, "ftol": 0.02, "maxiter": 40},
    )
    return np.asarray(found.x)
