"""The eigenvalues and amplitudes of DMD, from the snapshots in an orthonormal basis."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Inexact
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
    like,
    project,
    refined,
    squared_norm,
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


class Reduced(NamedTuple):
    """The snapshots on their leading singular vectors, to which the rates are fitted."""

    series: Series
    outside: Floats  # each snapshot's squared fluctuation that they lack, whatever the rates
    rounding: float  # a sum of squares that is too small to resolve

    def first(self, count: int) -> "Reduced":
        return Reduced(self.series[:count], self.outside[:count], self.rounding)

    @property
    def fluctuation(self) -> float:
        """The sum of the snapshots' squares about their mean."""
        inside = len(self.series) * self.series.var(axis=0).sum()
        return max(float(inside + self.outside.sum()), self.rounding)


class Fit(NamedTuple):
    rates: Rates  # per step
    mixtures: Complex[np.ndarray, "modes snapshots"]  # each mode at t = 0, as a sum of snapshots
    mean_squares: Floats  # of each mode's exponential, from 1 at t = 0
    error: float
    delays: int
    reduced: Reduced


def orthonormal_states(gram: Inexact[np.ndarray, "steps steps"]) -> Series:
    """The snapshots in an orthonormal basis of their span, by a pivoted Cholesky factorisation."""
    least = RESOLUTION**2 * gram.diagonal().real.max()
    factorise = lapack.get_lapack_funcs("pstrf", [gram])
    # The transpose, which LAPACK takes without a copy, is the conjugate.
    lower, pivots, rank, _ = factorise(gram.T, tol=least, lower=True, overwrite_a=True)
    return np.asarray(np.tril(lower[:, :rank])[np.argsort(pivots)].conj())


def best_fit(states: Series, rank: int, delays: int | None) -> Fit:
    """Up to `rank` modes of the snapshots, given in any orthonormal basis."""
    if not states.any():
        raise InputError("The record is zero everywhere, so it has no modes.")
    series = _leading_series(states, rank)
    outside = np.maximum(_squared_fluctuations(states) - _squared_fluctuations(series), 0)
    reduced = Reduced(series, outside, RESOLUTION**2 * squared_norm(states))
    fit, used = best_rates(reduced, rank, delays)
    return _over_states(fit.rates, states, reduced, used)


def best_rates(reduced: Reduced, rank: int, delays: int | None) -> tuple[Projection, int]:
    """The fit to the leading series, and the delays that its search started from."""
    series, _, rounding = reduced
    outside = float(reduced.outside.sum())

    def attempt(delays: int) -> Projection:
        first = project(_first_rates(series, rank, delays), series)
        return _significant(first, series, rank, outside, rounding)

    used = delays or 1
    fit = attempt(used)
    for more in () if delays else DELAYS:
        is_poor = fit.cost + outside > POOR_FIT**2 * reduced.fluctuation
        if is_poor and SNAPSHOTS_PER_DELAY * more <= len(series):
            other = attempt(more)
            if other.cost + outside < CLEAR_GAIN**2 * (fit.cost + outside):
                fit = other
                used = more
    return fit, used


def _squared_fluctuations(states: Series) -> Floats:
    mean = states.mean(axis=0)
    return np.hstack([np.linalg.norm(states[r] - mean, axis=1) ** 2 for r in data.runs(states)])


def _leading_series(states: Series, rank: int) -> Series:
    """The snapshots' coefficients on up to `rank` leading singular vectors."""
    is_wide = states.shape[1] >= len(states)
    gram = states @ states.conj().T if is_wide else states.conj().T @ states
    wanted = [max(len(gram) - rank, 0), len(gram) - 1]
    values, vectors = eigh(gram.T.conj(), subset_by_index=wanted, overwrite_a=True)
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
    is_complex = np.iscomplexobj(series)
    # Of a real series' oscillations, one of each conjugate pair is enough.
    is_wave = is_alive & (is_complex | (factors.imag > 0))
    real = np.log(factors[is_alive & ~is_wave & (factors.imag == 0)].astype(complex))
    waves = np.log(factors[is_wave].astype(complex))
    signals = stacked @ vectors[:, is_wave]

    captured = np.abs(np.vecdot(exponentials(waves, count).T, signals.T)) ** 2
    size = PADDING * count
    searched = slice(None) if is_complex else slice(1, size // 2)
    power = np.abs(np.fft.fft(signals, size, axis=0)[searched]) ** 2
    tones = 2j * np.pi * np.fft.fftfreq(size)[searched][power.argmax(axis=0)]
    waves = np.unique(np.where(power.max(axis=0) / count > captured, tones, waves))
    lone = waves if is_complex else real
    has_mean = (np.abs(lone) * len(series) < SLOW).any()
    lone = lone if has_mean else np.r_[STEADY, lone]
    return lone if is_complex else np.r_[lone, waves, waves.conj()]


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


def _over_states(rates: Rates, states: Series, reduced: Reduced, delays: int) -> Fit:
    """Each mode's least-squares term over all the snapshots."""
    columns = exponentials(rates, len(states))
    mixtures = np.linalg.pinv(columns)
    shapes = mixtures.real @ states + 1j * (mixtures.imag @ states)
    residuals = (states[r] - like(states, columns[r] @ shapes) for r in data.runs(states))
    missed = sum(map(squared_norm, residuals))
    fluctuation = reduced.fluctuation
    if missed > fluctuation and rates.any():  # the mean alone is better
        return _over_states(STEADY, states, reduced, delays)
    first = np.maximum(columns[0].real, LEAST_START)
    error = min(float(np.sqrt(missed / fluctuation)), 1.0)
    return Fit(
        rates, mixtures * first[:, None], 1 / (len(states) * first**2), error, delays, reduced
    )
