"""A sum of exponentials, fitted to several series at once by variable projection.

This is the optimized DMD of Askham and Kutz (2018). Noise in the snapshots does not bias it, as it
biases a regression of each snapshot on the last. Rates are complex, and per step. Those of real
series come in conjugate pairs.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Inexact

from jaxsurr._types import Floats, Indices

# The search starts from exact DMD, and mostly needs under ten steps.
MOST_STEPS = 30
# A step that gains less than this share of the squared residual is the last.
LEAST_GAIN = 1e-3
# Keeps the normal equations solvable when two rates coincide.
RIDGE = 1e-14
# Marquardt's damping: its usual start and factor, and where steps become too short to try.
FIRST_DAMPING = 1e-3
DAMPING_FACTOR = 10
MOST_DAMPING = 1e3
# No term changes by more than this power of e in a step: a million-fold, the Gram matrix's range.
FASTEST = 14.0
# An oscillation that correlates this well with its conjugate barely turns within the record.
NEARLY_REAL = 0.85
STEADY = np.zeros(1, complex)

type Rates = Complex[np.ndarray, " terms"]
type Series = Inexact[np.ndarray, "steps series"]


class Projection(NamedTuple):
    """The least-squares fit of some series by exponentials of given rates."""

    rates: Rates
    columns: Complex[np.ndarray, "steps terms"]  # each term's exponential, of unit norm
    inverse: Complex[np.ndarray, "terms terms"]  # of the columns' Gram matrix
    shapes: Complex[np.ndarray, "terms series"]
    residual: Series
    cost: float  # the sum of its squares


def exponentials(rates: Rates, steps: int) -> Complex[np.ndarray, "steps terms"]:
    """exp(rate × step), as columns of unit norm. Growing ones count back, to stay finite."""
    columns = np.exp(np.outer(np.arange(steps), rates) - np.maximum(rates.real, 0) * (steps - 1))
    return columns / np.linalg.norm(columns, axis=0)


def project(rates: Rates, series: Series) -> Projection:
    columns = exponentials(rates, len(series))
    inverse = np.linalg.inv(columns.conj().T @ columns + RIDGE * np.eye(len(rates)))
    shapes = inverse @ (columns.conj().T @ series)
    residual = series - like(series, columns @ shapes)
    return Projection(rates, columns, inverse, shapes, residual, squared_norm(residual))


def like(series: Series, sums: Complex[np.ndarray, "steps series"]) -> Series:
    """Sums of terms, without the imaginary part that rounding leaves if the series are real."""
    return sums if np.iscomplexobj(series) else sums.real


def squared_norm(values: Series) -> float:
    return float(np.vdot(values, values).real)


def conjugates(rates: Rates) -> Indices:
    """Each rate's complex conjugate among them. A real term is its own."""
    factors = np.exp(rates)
    return np.abs(factors[:, None] - factors.conj()).argmin(axis=1)


def refined(fit: Projection, series: Series, negligible: float) -> Projection:
    """Levenberg-Marquardt with Kaufman's (1975) Jacobian, until the gain is `negligible`."""
    pairs = conjugates(fit.rates)
    damping = FIRST_DAMPING
    for _ in range(MOST_STEPS):
        curvature, descent = _normal_equations(fit)
        scales = np.diag(curvature.diagonal().real + np.finfo(float).tiny)
        while True:
            step = np.linalg.solve(curvature + damping * scales, descent)
            if np.vdot(step, descent).real <= negligible or damping > MOST_DAMPING:
                return fit
            rates = fit.rates + (
                step if np.iscomplexobj(series) else (step + step[pairs].conj()) / 2
            )
            trial = project(np.clip(rates.real, -FASTEST, FASTEST) + 1j * rates.imag, series)
            if trial.cost < fit.cost:
                break
            damping *= DAMPING_FACTOR
        if trial.cost > (1 - LEAST_GAIN) * fit.cost:
            return trial
        fit = trial
        damping /= DAMPING_FACTOR
    return fit


def _normal_equations(fit: Projection) -> tuple[Complex[np.ndarray, "terms terms"], Rates]:
    """The Gauss-Newton matrix for a change of the rates, and its right-hand side."""
    slopes = np.arange(len(fit.columns))[:, None] * fit.columns
    slopes -= fit.columns @ (fit.inverse @ (fit.columns.conj().T @ slopes))
    curvature = (slopes.conj().T @ slopes) * (fit.shapes.conj() @ fit.shapes.T)
    return curvature, np.vecdot(fit.shapes, slopes.conj().T @ fit.residual)


def standard_errors(fit: Projection) -> Floats:
    """Of each rate, were the residual white noise."""
    curvature = _normal_equations(fit)[0]
    scales = np.sqrt(curvature.diagonal().real) + np.finfo(float).tiny ** 0.25
    inverse = np.linalg.pinv(curvature / np.outer(scales, scales), hermitian=True)
    return np.asarray(np.sqrt(np.abs(inverse.diagonal()) * fit.cost / fit.residual.size) / scales)


def cost_of_dropping(fit: Projection) -> Floats:
    """For each term: how much the cost would rise without it."""
    return np.sum(np.abs(fit.shapes) ** 2, axis=1) / variance_inflation(fit)


def variance_inflation(fit: Projection) -> Floats:
    """For each term: how many times the others magnify the variance of its amplitude."""
    return np.abs(fit.inverse.diagonal())


def without(fit: Projection, term: int, series: Series) -> Projection:
    """Less one of the rates and its conjugate. A pair that barely turns becomes one real rate.

    If none is left, a constant takes their place.
    """
    partner = term if np.iscomplexobj(series) else conjugates(fit.rates)[term]
    rates = np.delete(fit.rates, [term, partner])
    if partner != term and abs(np.sum(fit.columns[:, term] ** 2)) > NEARLY_REAL:
        rate = fit.rates[term]
        rates = np.r_[rates, rate.real + 1j * np.pi * round(rate.imag / np.pi)]
    return project(rates if len(rates) else STEADY, series)
