"""Kriging and thin-plate splines between cases, with hyperparameters that all the cells share.

The kernels, the warp, the equations and the variance are those of the response models. A cell is
one response, and what is added here is the pooling of many.
"""

from contextlib import suppress
from functools import cached_property

import numpy as np
from jaxtyping import Float
from scipy.optimize import minimize

from jaxsurr import response
from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats
from jaxsurr.field._products import bands
from jaxsurr.field.mean._interpolators import RINGING, Point, Weighted
from jaxsurr.response import Form, System, Variance, warp

# So many cases and cells settle a few hyperparameters, and keep the search short.
SEARCHED_CASES = 120
SEARCHED_CELLS = 100
# Added to the noise over the signal variance: the least of these at which Cholesky succeeds.
# Simulated cases are nearly exact, so the first is barely above rounding.
NUGGETS = np.logspace(-13, 0, 14)
# The warp's formula divides by its parameter.
LEAST_WARP = 1e-9
# Lets a thin-plate spline's trend be solved even where the cases do not determine it.
TREND_RIDGE = 1e-12
# The prior is the response models', except for the noise: simulations have far less than a bench.
LOG_NOISE_SPREAD = 12.0
TYPICAL_LOG_NOISE = -14.0
# With noise under 0.1% of the signal's standard deviation, the Gaussian kernel is forced through
# every case. It then rings furthest, above all near their edge, and has a larger handicap.
EXACT_LOG_NOISE = -14.0
RIGID_RINGING = 3 * RINGING
# Beyond these bounds the predictions no longer change.
LOG_SCALE_BOUNDS = (-6, 5)
WARP_BOUNDS = (-8, 8)
LOG_NOISE_BOUNDS = (-30, 2)
# The likelihood has several peaks, so the search starts from the best of these combinations.
START_SHORTENINGS = (0.0, 1.0, 2.0, 3.0)
START_LOG_NOISES = (-26.0, -18.0, -10.0, -4.0)
# Wide differences and a loose stop, since rounding roughens the likelihood of nearly exact cases.
SEARCH_OPTIONS = {"eps": 3e-3, "ftol": 0.02, "maxiter": 40}
SINGULAR_COST = 1e6


class ThinPlate(Weighted):
    """The thin-plate spline with a linear trend (Duchon, 1977), over several conditions."""

    handicap = RINGING
    traced = ("values", "_form", "_inverse")

    def weights(self, point: Point, xp: Namespace = np) -> Float[AnyArray, " cases"]:
        return self._inverse @ self._form.basis(point, xp)

    @cached_property
    def left_out_weights(self) -> Float[np.ndarray, "cases cases"]:
        return _left_out_weights(self._inverse[:, : len(self.u)])

    @cached_property
    def _form(self) -> Form:
        d = self.u.shape[1]
        return Form.unfitted("thinplate", np.ones(d), self.u, np.arange(d + 1)[:, None])

    @cached_property
    def _inverse(self) -> Float[np.ndarray, "cases basis"]:
        """The cases' rows of [[K, P], [Pᵀ, 0]]⁻¹. K is not positive definite, unlike Kriging's."""
        basis = self._form.basis(self.u, np)
        trend = basis[:, len(self.u) :]
        matrix = np.block([[basis], [trend.T, -TREND_RIDGE * np.eye(trend.shape[1])]])
        return np.linalg.inv(matrix)[: len(self.u)]


class Kriging(Weighted):
    """Ordinary Kriging of every cell.

    The hyperparameters are the logarithm of each condition's scale, then each one's warp, then the
    logarithm of the noise over the signal variance.
    """

    traced = ("values", "_form", "_variance")

    def __init__(self, u: Floats, values: Floats, kernel: str, hyperparameters: Floats) -> None:
        super().__init__(u, values)
        is_rigid = kernel == "gaussian" and hyperparameters[-1] < EXACT_LOG_NOISE
        self.handicap = RIGID_RINGING if is_rigid else RINGING
        log_scale, bend = hyperparameters[:-1].reshape(2, -1)
        bend = bend + np.copysign(LEAST_WARP, bend)
        constant = np.zeros((1, 0), int)
        self._form = Form.unfitted(kernel, np.exp(log_scale), warp(u, bend, np), constant, bend)
        self._noise = np.exp(hyperparameters[-1])

    def weights(self, point: Point, xp: Namespace = np) -> Float[AnyArray, " cases"]:
        factor = self._variance.factor
        whitened = self._variance.signs * (factor @ self._form.basis(point, xp))
        return -(whitened @ factor)[:-1]

    def warped(self, points: Floats) -> Floats:
        return np.asarray(warp(points, self._form.bend, np))

    def variance(self, point: Floats) -> float:
        """Of the error at a condition, over the signal variance."""
        return float(self._variance.at(self._form.basis(point, np)))

    @cached_property
    def left_out_weights(self) -> Float[np.ndarray, "cases cases"]:
        return _left_out_weights(self._precision)

    @property
    def left_out_variances(self) -> Float[np.ndarray, " cases"]:
        return 1 / np.abs(self._precision.diagonal())

    def cost(self) -> float:
        """The negative restricted log likelihood of a cell, each cell having its own variance."""
        try:
            system = self._system(self._noise + NUGGETS[0], self.values)
        except np.linalg.LinAlgError:
            return SINGULAR_COST
        log_misfit = np.log(system.misfit + np.finfo(float).tiny).mean()
        return float(system.freedom * log_misfit / 2 + system.half_log_determinant)

    def write(self, out: Floats, noise: Floats) -> None:
        """Put the cases' covariance in the corner of `out`, as `System` asks."""
        correlation = self._form.kernels(self._form.centres, np)
        out[: len(noise), : len(noise)] = correlation + np.diag(noise)

    def _system(self, noise: float, values: Floats) -> System:
        return System(self, np.full(len(values), noise), np.ones((len(values), 1)), values)

    @cached_property
    def _variance(self) -> Variance:
        """Its factor F and signs s also give the equations' inverse, -Fᵀ diag(s) F."""
        signs = np.r_[-np.ones(len(self.u)), 1.0]
        for noise in self._noise + NUGGETS:
            with suppress(np.linalg.LinAlgError):
                factor = self._system(noise, self.values[:, 0].astype(float)).inverse_factor(
                    by_halves=False
                )
                break
        return Variance(factor, signs, prior=1.0, noise=noise, level=1.0)

    @cached_property
    def _precision(self) -> Float[np.ndarray, "cases cases"]:
        factor = self._variance.factor[:, :-1]
        return -(factor.T * self._variance.signs) @ factor


def _left_out_weights(precision: Float[np.ndarray, "cases cases"]) -> Floats:
    """A case left out is missed by (Qy)ᵢ / Qᵢᵢ (Dubrule, 1983), so nothing is refitted."""
    return np.eye(len(precision)) - precision / precision.diagonal()[:, None]


def search(
    kernel: str,
    u: Float[np.ndarray, "cases d"],
    values: Float[np.ndarray, "cases cells"],
    sqrt_weights: Float[np.ndarray, " cells"],
) -> Floats:
    """The most probable hyperparameters for a typical cell, among those that vary between cases.

    One variance for all cells would let the few that a shock passes make every case look noisy.
    """
    stds = [values[:, band].std(axis=0, dtype=float) for band in bands(*values.shape)]
    spreads = np.cumsum(np.concatenate(stds) * sqrt_weights)
    shares = (np.arange(SEARCHED_CELLS) + 0.5) / SEARCHED_CELLS
    cells = np.searchsorted(spreads, spreads[-1] * shares)
    cases = np.random.default_rng(0).permutation(len(u))[:SEARCHED_CASES]
    changes = values[np.ix_(cases, cells)].astype(float) - values[0, cells]
    d = u.shape[1]
    # The typical length scale is the diagonal of the cube of conditions.
    typical = np.r_[np.full(d, -np.log(2 * np.sqrt(d))), np.zeros(d), TYPICAL_LOG_NOISE]
    shared = response.PRIOR_SPREADS
    spread = np.repeat(np.r_[shared.log_scale, shared.bend, LOG_NOISE_SPREAD], [d, d, 1])

    def cost(hyperparameters: Floats) -> float:
        prior = np.sum(((hyperparameters - typical) / spread) ** 2) / 2
        return Kriging(u[cases], changes, kernel, hyperparameters).cost() + float(prior)

    starts = [
        np.r_[typical[:d] + shortening, np.zeros(d), log_noise]
        for shortening in START_SHORTENINGS
        for log_noise in START_LOG_NOISES
    ]
    bounds = [LOG_SCALE_BOUNDS] * d + [WARP_BOUNDS] * d + [LOG_NOISE_BOUNDS]
    start = min(starts, key=cost)
    return minimize(cost, start, method="SLSQP", bounds=bounds, options=SEARCH_OPTIONS).x
