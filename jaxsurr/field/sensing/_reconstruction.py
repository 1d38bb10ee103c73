"""Fields from rows of readings, each by the best estimator for its live taps and neighbours."""

import warnings
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from jaxtyping import Float

from jaxsurr._errors import DataWarning
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.field._products import bands
from jaxsurr.field.ensemble._ensemble import cell_variance
from jaxsurr.field.ensemble._records import Coefficients
from jaxsurr.field.sensing._estimator import Estimator
from jaxsurr.field.sensing._expected import Expected
from jaxsurr.field.sensing._faults import dead_readings
from jaxsurr.field.sensing._misfit import (
    FEWEST_FOR_SCATTER,
    SUSPECT_NOISE,
    UNDERSTATED,
    misfit,
    wild_rows,
)
from jaxsurr.field.sensing._mixture import Signals
from jaxsurr.field.sensing._taps import SHORTEST, Clock, Offsets, Taps, stacked, two_sided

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
    is_doubtful: Mask  # the rows that this flow could not have given

    @classmethod
    def of(
        cls, taps: Taps, readings: Floats, noise: Floats | None, clock: Clock | None, names: Indices
    ) -> Self:
        """`names` are the taps' flat indices, for the warnings about bad readings."""
        expected = Expected(taps, np.zeros(len(names)) if noise is None else noise)
        signals = _without_dead(readings - taps.ensemble.mean[taps.cells], expected, names)
        patterns, pattern = np.unique(np.isfinite(signals), axis=0, return_inverse=True)
        live_readings = np.bincount(pattern) * patterns.sum(axis=1)
        is_usual = patterns[live_readings.argmax()]
        expected = expected.only(is_usual)
        is_wild = wild_rows(signals[:, is_usual], expected)
        judged = np.where(is_wild[:, None], np.nan, signals[:, is_usual])
        level, step = _judged(
            expected.taps, judged, None if noise is None else expected.noise, clock
        )
        whole = judged[np.isfinite(judged).all(axis=1)]
        if noise is None:  # what is left of it in the rows' mean
            share = min(level, SUSPECT_NOISE / UNDERSTATED) / np.sqrt(len(whole))
            expected = replace(expected, noise=share * expected.taps.sizes)
        cause = misfit(whole, expected, names[is_usual].tolist(), level)
        _warn_of_misfit(cause, is_wild)
        is_doubtful = is_wild | bool(cause)
        if noise is None:
            noise = level * taps.sizes
        count = len(signals)
        values = np.zeros((count, len(taps.modes)))
        found = cls(taps, signals, noise, values, np.ones(count), np.full(count, None), is_doubtful)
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
        if self.is_doubtful.any():  # then the flow may be anywhere, whatever the estimate
            flow = cell_variance(ensemble.modes, ensemble.variances) / ensemble.sqrt_weights**2
            strayed = (self.cells()[self.is_doubtful] - ensemble.mean) ** 2
            cells[self.is_doubtful] = strayed + flow + ensemble.leftover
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
        is_whole = np.isfinite(signals).all(axis=1) & ~self.is_doubtful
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
    """The level of the noise that the rows show, or NaN; and their time step, if they have one."""
    is_whole = np.isfinite(signals).all(axis=1)
    is_judged = noise is None or np.count_nonzero(is_whole) >= FEWEST_FOR_SCATTER
    level = taps.noise_level(signals[is_whole]) if is_judged else np.nan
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


def _without_dead(signals: Signals, expected: Expected, names: Indices) -> Signals:
    is_dead = dead_readings(signals, expected)
    if not is_dead.any():
        return signals
    dead = ", ".join(map(str, names[is_dead.any(axis=0)]))
    warnings.warn(
        f"Tap(s) {dead} seem dead: they barely change "
        f"while the others show the flow. {is_dead.sum():,} reading(s) are left out, as NaN are.",
        DataWarning,
        stacklevel=4,
    )
    return np.where(is_dead, np.nan, signals)


def _warn_of_misfit(cause: str, is_wild: Mask) -> None:
    if cause:
        message = (
            f"The readings do not fit the model's flow: {cause} Check the condition, their unit "
            "and zero, and that their columns are in the taps' order. std is widened to match."
        )
        warnings.warn(message, DataWarning, stacklevel=4)
    elif is_wild.any():
        message = (
            f"{is_wild.sum():,} row(s) of readings lie far from any snapshot, the first at index "
            f"{is_wild.argmax()}. Their std is widened to match. Mark failed readings with NaN."
        )
        warnings.warn(message, DataWarning, stacklevel=4)
