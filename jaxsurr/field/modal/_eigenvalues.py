"""The eigenvalues and amplitudes of DMD, from the snapshots in an orthonormal basis."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float
from scipy.linalg import eigh, lapack

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.field.modal._exponentials import (
    STEADY,
    Projection,
    Rates,
    Series,
    cost_of_dropping,
    exponentials,
    project,
    refined,
    variance_inflation,
    without,
)

# The Gram matrix squares the singular values, so those below this share of the first are rounding.
RESOLUTION = 1e-6
# Past this share of the fluctuation left unexplained, delay embedding is tried.
POOR_FIT = 0.3
DELAYS = (2, 4, 8)
# The record must be this many times longer than the stack, to leave enough stacks to fit.
SNAPSHOTS_PER_DELAY = 3
# More delays must bring the error under this share.
CLEAR_GAIN = 0.9
# A mode must explain as much as this many snapshots of the residual; one of noise gets 1 to 2.
LEAST_SNAPSHOTS = 3.0
# Under this error, the residual is taken for the modes beyond the rank and not for noise.
CLEAN_FIT = 0.002
# Modes of nearly one rate can cancel, with huge amplitudes. So for each unit of variance inflation
# over the harmless level, a mode must explain this share of the residual more.
HARMLESS_INFLATION = 2.0
COLLINEARITY_PENALTY = 0.05
# A starting frequency is found to this fraction of a bin, near enough for the search to converge.
PADDING = 4
# A real mode that changes by less than this power of e over the record can stand for the mean.
SLOW = 0.5
# A mode may grow from below rounding. Its first value is held above this, whose square is finite.
LEAST_START = 1e-130


class Fit(NamedTuple):
    rates: Rates  # per step
    mixtures: Complex[np.ndarray, "modes snapshots"]  # each mode at t = 0, as a sum of snapshots
    mean_squares: Floats  # of each mode's exponential, from 1 at t = 0
    error: float
    delays: int


def orthonormal_states(gram: Float[np.ndarray, "steps steps"]) -> Series:
    """The snapshots in an orthonormal basis of their span, by a pivoted Cholesky factorisation."""
    least = RESOLUTION**2 * gram.diagonal().max()
    lower, pivots, rank, _ = lapack.dpstrf(gram.T, tol=least, lower=True, overwrite_a=True)
    return np.asarray(np.tril(lower[:, :rank])[np.argsort(pivots)])


def best_fit(states: Series, rank: int, delays: int | None) -> Fit:
    """Up to `rank` modes of the snapshots, given in any orthonormal basis."""
    if not states.any():
        raise InputError("The record is zero everywhere, so it has no modes.")
    series = _leading_series(states, rank)
    rounding = RESOLUTION**2 * float(np.vdot(states, states))
    fluctuation = max(len(states) * float(states.var(axis=0).sum()), rounding)
    # What lies outside the leading series is missed whatever the rates.
    outside = max(fluctuation - len(series) * float(series.var(axis=0).sum()), 0.0)

    def attempt(delays: int) -> Projection:
        first = project(_first_rates(series, rank, delays), series)
        return _significant(first, series, rank, outside, rounding)

    used = delays or 1
    fit = attempt(used)
    for more in () if delays else DELAYS:
        is_poor = fit.cost + outside > POOR_FIT**2 * fluctuation
        if is_poor and SNAPSHOTS_PER_DELAY * more <= len(states):
            other = attempt(more)
            if other.cost + outside < CLEAR_GAIN**2 * (fit.cost + outside):
                fit = other
                used = more
    return _over_states(fit.rates, states, fluctuation, used)


def _leading_series(states: Series, rank: int) -> Series:
    """The snapshots' coefficients on up to `rank` leading singular vectors."""
    is_wide = states.shape[1] >= len(states)
    gram = states @ states.T if is_wide else states.T @ states
    wanted = [max(len(gram) - rank, 0), len(gram) - 1]
    values, vectors = eigh(gram.T, subset_by_index=wanted, overwrite_a=True)
    kept = values > max(values[-1], 0) * RESOLUTION**2
    return vectors[:, kept] * np.sqrt(values[kept]) if is_wide else states @ vectors[:, kept]


def _first_rates(series: Series, rank: int, delays: int) -> Rates:
    """The rates of exact DMD (Tu and others, 2014), from which the search starts.

    Noise damps them, so an oscillation gives way to an undamped tone if that fits better.
    """
    count = len(series) - delays + 1
    stacked = np.hstack([series[lag : lag + count] for lag in range(delays)])
    if delays > 1:
        stacked = _leading_series(stacked, rank)
    step = np.linalg.lstsq(stacked[:-1], stacked[1:], RESOLUTION)[0]
    factors, vectors = np.linalg.eig(step)
    is_alive = np.abs(factors) > RESOLUTION
    real = np.log(factors[is_alive & (factors.imag == 0)].astype(complex))
    is_wave = is_alive & (factors.imag > 0)
    waves = np.log(factors[is_wave].astype(complex))
    signals = stacked @ vectors[:, is_wave]

    captured = np.abs(np.vecdot(exponentials(waves, count).T, signals.T)) ** 2
    power = np.abs(np.fft.fft(signals, PADDING * count, axis=0)[1 : PADDING * count // 2]) ** 2
    tones = 2j * np.pi * (1 + power.argmax(axis=0)) / (PADDING * count)
    waves = np.unique(np.where(power.max(axis=0) / count > captured, tones, waves))
    has_mean = (np.abs(real) * len(series) < SLOW).any()
    return np.r_[real if has_mean else np.r_[STEADY, real], waves, waves.conj()]


def _significant(
    fit: Projection, series: Series, rank: int, outside: float, rounding: float
) -> Projection:
    """Refined, and cut to at most `rank` terms that stand out of the residual."""
    is_refined = False
    clean = CLEAN_FIT**2 * (len(series) * series.var(axis=0).sum() + outside)
    while not np.array_equal(fit.rates, STEADY):
        residual = fit.cost + outside
        noise = residual / max(len(series) - len(fit.rates), 1) if residual > clean else 0.0
        penalty = COLLINEARITY_PENALTY * np.maximum(variance_inflation(fit) - HARMLESS_INFLATION, 0)
        merits = cost_of_dropping(fit) / (rounding + LEAST_SNAPSHOTS * noise + penalty * residual)
        if merits.min() <= 1 or (is_refined and len(fit.rates) > rank):
            fit = without(fit, int(merits.argmin()), series)
            is_refined = False
        elif is_refined:
            break
        else:
            fit = refined(fit, series, RESOLUTION**2 * rounding)
            is_refined = True
    return fit


def _over_states(rates: Rates, states: Series, fluctuation: float, delays: int) -> Fit:
    """Each mode's least-squares term over all the snapshots."""
    columns = exponentials(rates, len(states))
    mixtures = np.linalg.pinv(columns)
    shapes = mixtures.real @ states + 1j * (mixtures.imag @ states)
    missed = sum(np.sum((states[r] - (columns[r] @ shapes).real) ** 2) for r in data.runs(states))
    if missed > fluctuation and rates.any():  # the mean alone is better
        return _over_states(STEADY, states, fluctuation, delays)
    first = np.maximum(columns[0].real, LEAST_START)
    error = min(float(np.sqrt(missed / fluctuation)), 1.0)
    return Fit(rates, mixtures * first[:, None], 1 / (len(states) * first**2), error, delays)
