"""A sum of exponentials, fitted to several series at once by variable projection.

This is the optimized DMD of Askham and Kutz. Noise in the snapshots does not bias it, as it biases
a regression of each snapshot on the last. Rates are per step.
"""

from typing import NamedTuple

import numpy as np

from jaxsurr._types import Array, Floats

MOST_STEPS = 30
# A step that gains less than this share of the squared residual is the last.
LEAST_GAIN = 1e-3
# Keeps the normal equations solvable when two rates coincide.
RIDGE = 1e-14
FIRST_DAMPING, MOST_DAMPING = 1e-3, 1e3
# No term changes by more than this power of e in a step.
FASTEST = 14.0
# Two courses in time that correlate this well are nearly one.
TWINS = 0.85
STEADY = np.zeros(1, complex)


class Projection(NamedTuple):
    rates: Array
    columns: Array  # (steps, terms): each term's course in time, of unit norm
    inverse: Array  # of the columns' Gram matrix
    shapes: Array  # (terms, series)
    residual: Floats
    cost: float


def courses(rates: Array, steps: int) -> Array:
    """Unit columns. Growing ones count back from the end, to stay finite."""
    columns = np.exp(np.outer(np.arange(steps), rates) - np.maximum(rates.real, 0) * (steps - 1))
    return columns / np.linalg.norm(columns, axis=0)


def project(rates: Array, series: Floats) -> Projection:
    columns = courses(rates, len(series))
    inverse = np.linalg.inv(columns.conj().T @ columns + RIDGE * np.eye(len(rates)))
    shapes = inverse @ (columns.conj().T @ series)
    residual = series - (columns @ shapes).real
    return Projection(rates, columns, inverse, shapes, residual, float(np.sum(residual**2)))


def partners(rates: Array) -> Array:
    """Each rate's complex conjugate among them. A real term is its own."""
    factors = np.exp(rates)
    return np.abs(factors[:, None] - factors.conj()).argmin(axis=1)


def refined(fit: Projection, series: Floats, negligible: float) -> Projection:
    """Levenberg-Marquardt on the rates, with Kaufman's Jacobian, until the gain is `negligible`."""
    pairs, time, damping = partners(fit.rates), np.arange(len(series))[:, None], FIRST_DAMPING
    for _ in range(MOST_STEPS):
        slopes = time * fit.columns
        slopes -= fit.columns @ (fit.inverse @ (fit.columns.conj().T @ slopes))
        curvature = (slopes.conj().T @ slopes) * (fit.shapes.conj() @ fit.shapes.T)
        descent = np.vecdot(fit.shapes, slopes.conj().T @ fit.residual)
        scales = np.diag(curvature.diagonal().real + 1e-300)
        while True:
            step = np.linalg.solve(curvature + damping * scales, descent)
            if np.vdot(step, descent).real <= negligible or damping > MOST_DAMPING:
                return fit
            rates = fit.rates + (step + step[pairs].conj()) / 2
            trial = project(np.clip(rates.real, -FASTEST, FASTEST) + 1j * rates.imag, series)
            if trial.cost < fit.cost:
                break
            damping *= 10
        if trial.cost > (1 - LEAST_GAIN) * fit.cost:
            return trial
        fit, damping = trial, damping / 10
    return fit


def worth(fit: Projection) -> Floats:
    """For each term: how much the cost would rise without it."""
    return np.asarray(np.sum(np.abs(fit.shapes) ** 2, axis=1) / inflation(fit))


def inflation(fit: Projection) -> Floats:
    """For each term: how many times the others magnify the variance of its amplitude."""
    return np.asarray(np.abs(fit.inverse.diagonal()))


def without(fit: Projection, term: int, series: Floats) -> Projection:
    """Less one of the rates and its conjugate. A pair that barely turns becomes one real rate.

    If none is left, a constant takes their place.
    """
    partner = partners(fit.rates)[term]
    rates = np.delete(fit.rates, [term, partner])
    if partner != term and abs(np.sum(fit.columns[:, term] ** 2)) > TWINS:
        rate = fit.rates[term]
        rates = np.r_[rates, rate.real + 1j * np.pi * round(rate.imag / np.pi)]
    return project(rates if len(rates) else STEADY, series)
