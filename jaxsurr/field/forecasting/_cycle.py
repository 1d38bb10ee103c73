"""A periodic flow as a Fourier series in time, for which one period of history is enough."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Float
from scipy.optimize import minimize_scalar

from jaxsurr._types import Floats, Indices
from jaxsurr.field.ensemble._records import Coefficients

# A flow has come round once its squared distance from where it was is back under this share of
# the usual one. The leading modes show that.
RETURNED = 0.25
RETURN_MODES = 8
# That gives the period to half a step, or to this share of it.
RETURN_ERROR = 0.03
# The first return is refined over this many times more periods at each stage.
STAGE_FACTOR = 4
# A series has up to this many harmonics, and up to this share as many terms as snapshots.
MOST_HARMONICS = 32
TERMS_SHARE = 0.8
# Harmonics that alias onto each other, or fall between the phases seen, are held to this size.
SMOOTHING = 1e-10
# A history's phase is first sought at so many points to a period of the highest harmonic.
PHASE_TRIALS = 4
# Another phase must miss it by this share of the cycle's variance more.
AMBIGUOUS = 0.02
# The means of so many stretches show whether the phase's errors are noise, or wander.
STRETCHES = 8
PRECISE = {"xatol": 1e-9}


@dataclass(frozen=True, eq=False)
class Cycle:
    period: float  # in steps
    terms: Float[np.ndarray, "terms modes"]  # with time counted from the last snapshot
    misses: Float[np.ndarray, " modes"]  # the variance that it leaves, on snapshots not fitted
    energies: Float[np.ndarray, " modes"]
    frequencies: Float[np.ndarray, " modes"]  # RMS, in radians a step
    pace_error: float  # of the period, as a share of it

    @classmethod
    def fitted(cls, values: Coefficients) -> Self | None:
        """None unless the coefficients come round."""
        leading = values[:, np.argsort(-values.var(axis=0))[:RETURN_MODES]]
        if (period := _first_return(leading)) is None:
            return None
        harmonics = min(MOST_HARMONICS, (TERMS_SHARE * len(values) - 1) / 2, period / 2)
        harmonics = max(int(harmonics), 1)
        period = _refined(leading, period, harmonics)

        ticks = np.arange(1 - len(values), 1)
        waves = _waves(ticks, period, harmonics)
        terms = _solved(waves, values)
        misses = np.sum((values - waves @ terms) ** 2, axis=0) / (len(values) - len(terms))
        misses *= 1 + len(terms) / len(values)
        powers = np.sum(terms[1:].reshape(2, harmonics, -1) ** 2, axis=0) / 2
        speeds = (2 * np.pi * np.arange(1, harmonics + 1) / period) ** 2 @ powers
        energies = powers.sum(axis=0)
        frequencies = np.sqrt(speeds / (energies + np.finfo(float).tiny))
        changes = (
            _waves(ticks + 0.5, period, harmonics) - _waves(ticks - 0.5, period, harmonics)
        ) @ terms
        lateness = np.vecdot(values - waves @ terms, changes) / np.mean(np.vecdot(changes, changes))
        pace_error = _pace_error(lateness, period, len(terms))
        return cls(period, terms, misses, energies, frequencies, pace_error)

    def aligned(self, history: Coefficients) -> Self | None:
        """With time counted from the end of another record of the same flow.

        None if that fits two phases, as one snapshot of a standing wave does.
        """
        harmonics = len(self.terms) // 2
        ticks = np.arange(1 - len(history), 1)

        def misses(shift: float) -> Floats:
            expected = _waves(ticks + shift, self.period, harmonics) @ self.terms
            return np.asarray(np.mean((history - expected) ** 2, axis=0))

        def misfit(shift: float) -> float:
            return float(misses(shift).sum())

        count = PHASE_TRIALS * harmonics
        trials, spacing = np.linspace(0, self.period, count, endpoint=False, retstep=True)
        misfits = np.array(list(map(misfit, trials)))
        valleys = np.flatnonzero(misfits <= np.minimum(np.roll(misfits, 1), np.roll(misfits, -1)))
        best, *second = (
            minimize_scalar(misfit, bounds=(start - spacing, start + spacing), options=PRECISE)
            for start in trials[valleys[misfits[valleys].argsort()[:2]]]
        )
        if second and second[0].fun < best.fun + AMBIGUOUS * self.energies.sum():
            return None
        shift = best.x
        cosines, sines = np.split(self.terms[1:], 2)
        turns = np.exp(2j * np.pi * np.arange(1, harmonics + 1) * shift / self.period)
        turned = (cosines - 1j * sines) * turns[:, None]
        terms = np.vstack([self.terms[0], turned.real, -turned.imag])
        return replace(self, terms=terms, misses=max(self.misses, misses(shift), key=np.sum))

    @property
    def missed_share(self) -> float:
        return float(self.misses.sum() / (self.misses.sum() + self.energies.sum()))

    def run(self, values: Coefficients, steps: int) -> Coefficients:
        """The steps after the `values` that it was fitted or aligned to, less its mean."""
        waves = _waves(np.arange(1, steps + 1), self.period, len(self.terms) // 2)
        return waves[:, 1:] @ self.terms[1:]


def _first_return(values: Coefficients) -> float | None:
    """The first lag, in steps, at which the flow is back where it was."""
    usual = 2 * values.var(axis=0).sum()
    distances = [0.0]
    has_left = False
    for lag in range(1, len(values)):
        distances.append(np.sum((values[lag:] - values[:-lag]) ** 2) / (len(values) - lag))
        has_left = has_left or distances[-1] > usual
        if has_left and lag > 2 and distances[-3] > distances[-2] <= distances[-1]:
            before, least, after = distances[-3:]
            shift = (before - after) / (2 * (before - 2 * least + after))
            if least - (before - after) * shift / 4 < RETURNED * usual:
                return float(lag - 1 + shift)
    return None


def _refined(values: Coefficients, period: float, harmonics: int) -> float:
    """By least squares, on ever more periods: over many, the misfit has many narrow valleys."""
    count = 0
    while count < len(values):
        count = min(max(STAGE_FACTOR * count, int(STAGE_FACTOR * period)), len(values))

        def misfit(trial: float, last: Coefficients = values[-count:]) -> float:
            waves = _waves(np.arange(len(last)), trial, harmonics)
            return float(np.sum((last - waves @ _solved(waves, last)) ** 2))

        width = min(max(period * RETURN_ERROR, 1 / 2), period**2 / (STAGE_FACTOR * count))
        width *= min(len(values) / period - 1, 1)
        bounds = period - width, period + width
        period = minimize_scalar(misfit, bounds=bounds, options=PRECISE).x
    return float(period)


def _pace_error(lateness: Floats, period: float, terms: int) -> float:
    """The standard error of the slope of how many steps late each snapshot is.

    Errors that wander count as few, twice over: they also go on wandering.
    """
    count = len(lateness)
    variance = np.sum(lateness**2) / (count - terms) + np.finfo(float).tiny
    stretches = np.array_split(lateness, min(STRETCHES, count))
    memory = np.mean([each.sum() ** 2 / len(each) for each in stretches]) / variance
    # Only snapshots that the flow has come round to say anything of its period.
    returned = count - period
    independent = max(returned / max(memory, 1) ** 2, 1)
    lever = np.arange(count).var() * min(returned / period, 1)
    return float(np.sqrt(variance / (independent * lever)))


def _waves(
    ticks: Floats | Indices, period: float, harmonics: int
) -> Float[np.ndarray, "ticks terms"]:
    phases = np.outer(ticks, 2 * np.pi * np.arange(1, harmonics + 1) / period)
    return np.column_stack([np.ones(len(ticks)), np.cos(phases), np.sin(phases)])


def _solved(waves: Float[np.ndarray, "ticks terms"], values: Coefficients) -> Floats:
    orders = np.r_[0, np.tile(np.arange(1, waves.shape[1] // 2 + 1), 2)]
    penalty = np.diag(SMOOTHING * len(waves) * orders**4.0)
    return np.linalg.solve(waves.T @ waves + penalty, waves.T @ values)
