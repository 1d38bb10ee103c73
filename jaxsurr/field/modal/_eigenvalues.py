"""The eigenvalues and amplitudes of DMD, from the snapshots in an orthonormal basis."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, lapack

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Array, Floats
from jaxsurr.field.modal._exponentials import (
    STEADY,
    Projection,
    courses,
    inflation,
    project,
    refined,
    without,
    worth,
)

# The Gram matrix squares the singular values, so those below this share of the first are rounding.
RESOLUTION = 1e-6
# Past this share of the fluctuation left unexplained, delay embedding is tried.
POOR_FIT = 0.3
# More delays must bring the error under this share.
CLEAR_GAIN = 0.9
# A mode must explain as much as this many snapshots of the residual; one of noise gets 1 to 2.
LEAST_WORTH = 3.0
# Under this error, the residual is taken for the modes beyond the rank and not for noise.
CLEAN_FIT = 0.002
# Modes of nearly one rate can cancel, with huge amplitudes. So each time that the others magnify
# a mode's variance, it must explain this share of the residual more.
HARMLESS_INFLATION, ENTANGLED_WORTH = 2.0, 0.05
PADDING = 4
# A real mode that changes by less than this power of e over the record can stand for the mean.
SLOW = 0.5


class Fit(NamedTuple):
    rates: Array  # per step
    mixtures: Array  # (modes, snapshots): each mode's term at t = 0, as a sum of snapshots
    mean_squares: Floats  # of each mode's course in time, from 1 at t = 0
    error: float
    delays: int


def orthonormal_states(gram: Floats) -> Floats:
    """The snapshots in an orthonormal basis of their span, by a pivoted Cholesky factorisation."""
    least = RESOLUTION**2 * gram.diagonal().max()
    lower, pivots, rank, _ = lapack.dpstrf(gram.T, tol=least, lower=True, overwrite_a=True)
    return np.asarray(np.tril(lower[:, :rank])[np.argsort(pivots)])


def best_fit(states: Floats, rank: int, delays: int | None) -> Fit:
    """`states` are the snapshots in any orthonormal basis."""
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
    for more in () if delays else (2, 4, 8):
        if fit.cost + outside > POOR_FIT**2 * fluctuation and 3 * more <= len(states):
            other = attempt(more)
            if other.cost + outside < CLEAR_GAIN**2 * (fit.cost + outside):
                fit, used = other, more
    return _over_states(fit.rates, states, fluctuation, used)


def _leading_series(states: Floats, rank: int) -> Floats:
    """The snapshots' coefficients on up to `rank` leading singular vectors."""
    is_wide = states.shape[1] >= len(states)
    sizes, axes = _leading(states @ states.T if is_wide else states.T @ states, rank)
    return np.asarray(axes * np.sqrt(sizes) if is_wide else states @ axes)


def _leading(gram: Floats, rank: int) -> tuple[Floats, Floats]:
    wanted = [max(len(gram) - rank, 0), len(gram) - 1]
    sizes, axes = eigh(gram.T, subset_by_index=wanted, overwrite_a=True)
    kept = sizes > max(sizes[-1], 0) * RESOLUTION**2
    return sizes[kept], axes[:, kept]


def _first_rates(series: Floats, rank: int, delays: int) -> Array:
    """Those of exact DMD. Noise damps them, so each gives way to a steady tone that fits better."""
    count = len(series) - delays + 1
    stacked = np.hstack([series[lag : lag + count] for lag in range(delays)])
    if delays > 1:
        stacked = _leading_series(stacked, rank)
    step = np.linalg.lstsq(stacked[:-1], stacked[1:], RESOLUTION)[0]
    factors, vectors = np.linalg.eig(step)
    is_alive = np.abs(factors) > RESOLUTION
    real = np.log(factors[is_alive & (factors.imag == 0)].astype(complex))
    is_wave = is_alive & (factors.imag > 0)
    waves, signals = np.log(factors[is_wave].astype(complex)), stacked @ vectors[:, is_wave]

    captured = np.abs(np.vecdot(courses(waves, count).T, signals.T)) ** 2
    power = np.abs(np.fft.fft(signals, PADDING * count, axis=0)[1 : PADDING * count // 2]) ** 2
    tones = 2j * np.pi * (1 + power.argmax(axis=0)) / (PADDING * count)
    waves = np.where(power.max(axis=0) / count > captured, tones, waves)
    waves = np.unique(waves)
    has_mean = (np.abs(real) * len(series) < SLOW).any()
    return np.r_[real if has_mean else np.r_[STEADY, real], waves, waves.conj()]


def _significant(
    fit: Projection, series: Floats, rank: int, outside: float, rounding: float
) -> Projection:
    """Refined, and cut to at most `rank` terms that stand out of the residual."""
    is_refined = False
    clean = CLEAN_FIT**2 * (len(series) * series.var(axis=0).sum() + outside)
    while not np.array_equal(fit.rates, STEADY):
        residual, least = fit.cost + outside, rounding
        if residual > clean:
            least += LEAST_WORTH * residual / max(len(series) - len(fit.rates), 1)
        entanglement = np.maximum(inflation(fit) - HARMLESS_INFLATION, 0)
        merits = worth(fit) / (least + ENTANGLED_WORTH * entanglement * residual)
        if merits.min() <= 1 or (is_refined and len(fit.rates) > rank):
            fit, is_refined = without(fit, int(merits.argmin()), series), False
        elif is_refined:
            break
        else:
            fit, is_refined = refined(fit, series, RESOLUTION**2 * rounding), True
    return fit


def _over_states(rates: Array, states: Floats, fluctuation: float, delays: int) -> Fit:
    """Each mode's least-squares term over all the snapshots."""
    columns = courses(rates, len(states))
    mixtures = np.linalg.pinv(columns)
    shapes = mixtures.real @ states + 1j * (mixtures.imag @ states)
    missed = sum(np.sum((states[r] - (columns[r] @ shapes).real) ** 2) for r in data.runs(states))
    if missed > fluctuation and rates.any():  # the mean alone is better
        return _over_states(STEADY, states, fluctuation, delays)
    # A mode that grows from below rounding would otherwise overflow.
    first = np.maximum(columns[0].real, 1e-130)
    error = min(float(np.sqrt(missed / fluctuation)), 1.0)
    return Fit(rates, mixtures * first[:, None], 1 / (len(states) * first**2), error, delays)
