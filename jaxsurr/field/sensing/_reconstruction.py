"""Fields from rows of readings, each by the best estimator for its live taps and neighbours."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from jaxtyping import Float

from jaxsurr._errors import DataWarning
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.field._products import bands
from jaxsurr.field.ensemble._ensemble import cell_variance
from jaxsurr.field.ensemble._records import Coefficients
from jaxsurr.field.sensing._estimator import Estimator
from jaxsurr.field.sensing._mixture import Signals
from jaxsurr.field.sensing._taps import SHORTEST, Clock, Offsets, Taps, stacked, two_sided

# Noise of this share of the fluctuation is more likely a mistake than a sensor's.
SUSPECT_NOISE = 0.7
# A history moves estimates by less than their squared error, unless it is not what it seemed.
MOST_CHANGE = 2.0


@dataclass(frozen=True, eq=False)
class Reconstruction:
    taps: Taps
    signals: Signals  # NaN where a reading failed
    noise: Floats  # each tap's standard deviation
    values: Coefficients
    factors: Floats  # each row's error variance, over its estimator's typical one
    estimators: np.ndarray  # of each row; None where no tap was live

    @classmethod
    def of(cls, taps: Taps, readings: Floats, noise: Floats | None, clock: Clock | None) -> Self:
        signals = readings - taps.ensemble.mean[taps.cells]
        patterns, pattern = np.unique(np.isfinite(signals), axis=0, return_inverse=True)
        is_usual = patterns[np.argmax(np.bincount(pattern) * patterns.sum(axis=1))]
        level, step = _judged(
            taps.only(is_usual),
            signals[:, is_usual],
            None if noise is None else noise[is_usual],
            clock,
        )
        if noise is None:
            _warn_of_noise(level)
            noise = level * taps.sizes
        count = len(signals)
        values = np.zeros((count, len(taps.modes)))
        found = cls(taps, signals, noise, values, np.ones(count), np.full(count, None))
        for index in np.flatnonzero(patterns.any(axis=1)):
            rows = np.flatnonzero(pattern == index)
            estimator = taps.estimator(noise, patterns[index])
            found._set(rows, estimator, *estimator.estimate(signals[rows][:, patterns[index]]))
        if step:
            found._use_history(is_usual, step)
        return found

    def cells(self) -> Float[np.ndarray, "rows cells"]:
        ensemble, at = self.taps.ensemble, self.taps.cells
        cells = ensemble.pod.decode(self.values, ensemble.mean, np.zeros(0))
        # In its own cell, a tap also reads what the modes lack.
        share = ensemble.leftover[at] / self.taps.blur(self.noise)
        cells[:, at] += share * np.nan_to_num(self.signals - self.values @ self.taps.modes)
        return np.asarray(cells)

    def std(self) -> Float[np.ndarray, "rows cells"]:
        ensemble, at = self.taps.ensemble, self.taps.cells
        cells = np.empty((len(self.values), len(ensemble.mean)), ensemble.modes.dtype)
        for estimator in set(self.estimators):
            rows = np.flatnonzero(self.estimators == estimator)
            variances = estimator.error_variances if estimator else ensemble.variances
            for band in bands(max(len(rows), len(ensemble.modes)), cells.shape[1]):
                modes = ensemble.modes[:, band]
                modes = estimator.error_axes.T @ modes if estimator else modes
                typical = cell_variance(modes, variances) / ensemble.sqrt_weights[band] ** 2
                cells[rows, band] = np.outer(self.factors[rows], typical) + ensemble.leftover[band]
        read = np.where(np.isfinite(self.signals), self.noise**2, np.inf)
        cells[:, at] = np.minimum(cells[:, at], read)
        return np.asarray(np.sqrt(cells, out=cells))

    def _set(self, rows: Indices, estimator: Estimator, values: Floats, factors: Floats) -> None:
        self.values[rows] = values
        self.factors[rows] = factors
        self.estimators[rows] = estimator

    def _use_history(self, is_live: Mask, step: float) -> None:
        """Rows take readings from both sides; at the ends, and beside a failed one, from one."""
        taps, noise, signals = (
            self.taps.only(is_live),
            self.noise[is_live],
            self.signals[:, is_live],
        )
        is_whole = np.isfinite(signals).all(axis=1)
        if not (window := taps.window(noise, step, (len(signals) - 1) // 2)):
            return
        alone = self.taps.estimator(self.noise, is_live)
        is_open = np.ones(len(signals), bool)
        both = two_sided(window)
        for offsets in (both, both[: len(window) + 1], both[len(window) :]):
            rows = _surrounded(is_whole, offsets)
            if not len(rows := rows[is_open[rows]]):
                continue
            estimator = self.taps.estimator(self.noise, is_live, offsets, step)
            values, factors = estimator.estimate(stacked(signals, rows, offsets))
            change = np.sum((values - self.values[rows]) ** 2) / len(rows)
            # The rows at the ends are too few to judge by.
            is_suspect = is_open.all() and change > MOST_CHANGE * alone.error
            if is_suspect or estimator.error >= alone.error:
                return
            self._set(rows, estimator, values, factors)
            is_open[rows] = False


def _judged(
    taps: Taps, signals: Signals, noise: Floats | None, clock: Clock | None
) -> tuple[float, float | None]:
    """The level of the noise, unless that is stated; and the rows' time step, if they have one."""
    is_whole = np.isfinite(signals).all(axis=1)
    level = taps.noise_level(signals[is_whole]) if noise is None else np.nan
    windows = stacked(signals, _surrounded(is_whole, SHORTEST), SHORTEST)
    if not clock or not taps.are_in_step(
        windows, level * taps.sizes if noise is None else noise, clock
    ):
        return level, None
    if noise is None and taps.is_thin:  # a history tells noise from the attractor's own thickness
        level = taps.noise_level(windows, clock.step)
    return level, clock.step


def _surrounded(is_whole: Mask, offsets: Offsets) -> Indices:
    """The rows that have whole rows at all those offsets."""
    rows = np.arange(-min(offsets), len(is_whole) - max(offsets))
    return rows[stacked(is_whole[:, None], rows, offsets).all(axis=1)]


def _warn_of_noise(level: float) -> None:
    if level >= SUSPECT_NOISE:
        warnings.warn(
            f"The readings depart from this flow by {level:.0%} of its fluctuation or more, which "
            "is taken as noise. Check the condition, their unit, and that their columns are in the "
            "order of the taps; or state noise (--noise).",
            DataWarning,
            stacklevel=4,
        )
