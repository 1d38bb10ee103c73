"""How far DMD's predictions can be trusted, from a second fit that never saw the record's end."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jaxsurr._blas import serial_blas
from jaxsurr._types import Floats
from jaxsurr.field.modal._eigenvalues import Reduced, best_rates
from jaxsurr.field.modal._exponentials import (
    Projection,
    Rates,
    Series,
    like,
    project,
    squared_norm,
    standard_errors,
)

HELD_OUT = 0.2
# A rate is taken to be off by this many standard errors.
STANDARD_ERRORS = 2.0


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The second fit is made on first use. `rank` and `delays` are as the user gave them."""

    reduced: Reduced
    rates: Rates
    rank: int
    delays: int | None

    @cached_property
    @np.errstate(all="ignore")  # a growing term may overflow
    def error(self) -> float:
        """On the snapshots held out, over the record's RMS fluctuation. NaN if too few."""
        if self._early is None:
            return np.nan
        series, outside, _ = self.reduced
        steps = np.arange(len(self._early.residual), len(series))
        predicted = _sums(self._early, steps.astype(float))
        missed = squared_norm(series[steps] - predicted) + outside[steps].sum()
        return float(np.fmin(np.sqrt(missed / len(steps)) / self._rms, np.inf))

    @np.errstate(all="ignore")
    def drift(self, steps: Floats) -> Floats:
        """What errors in the rates do at steps outside the record, over the fluctuation.

        That is the larger of two estimates, since the two fits may agree by chance, and standard
        errors hold only for white noise. The fluctuation is the record's, unless it has grown.
        """
        if self._early is None:
            return np.full(len(steps), np.inf)
        series = self.reduced.series
        fit = project(self.rates, series)
        whole = _sums(fit, steps)
        size = np.maximum(np.linalg.norm(whole - series.mean(axis=0), axis=1), self._rms)
        gap = np.linalg.norm(whole - _sums(self._early, steps), axis=1)
        drift = np.maximum(gap, _propagated(fit, steps)) / size
        return np.asarray(np.fmin(drift, np.inf))  # infinite where it is NaN

    @property
    def _rms(self) -> float:
        return float(np.sqrt(self.reduced.fluctuation / len(self.reduced.series)))

    @cached_property
    def _early(self) -> Projection | None:
        early = self.reduced.first(int((1 - HELD_OUT) * len(self.reduced.series)))
        if len(early.series) <= (self.delays or 1) + 1 or not early.series.any():
            return None
        with serial_blas():
            return best_rates(early, self.rank, self.delays)[0]


def _sums(fit: Projection, steps: Floats) -> Series:
    """A fit's series at any steps. Each term counts from the end at which it is largest."""
    anchors = np.where(fit.rates.real > 0, len(fit.columns) - 1, 0)
    exponents = (steps[:, None] - anchors) * fit.rates
    columns = fit.columns[anchors, np.arange(len(anchors))] * np.exp(exponents)
    return like(fit.residual, columns @ fit.shapes)


def _propagated(fit: Projection, steps: Floats) -> Floats:
    """The norm of the error that the rates' standard errors make at these steps."""
    last = len(fit.columns) - 1
    ends = np.where(steps > 0, last, 0)
    beyond = (steps - ends)[:, None]
    errors = STANDARD_ERRORS * standard_errors(fit)
    powers = fit.rates.real * beyond
    # A term whose decay is within its error may in truth go on.
    powers = np.maximum(powers, np.minimum(powers + errors * np.abs(beyond), 0))
    sizes = np.abs(fit.columns[ends]) * np.linalg.norm(fit.shapes, axis=1) * np.exp(powers)
    shares = np.minimum(np.outer(np.abs(steps - last / 2), errors), 1)
    return np.asarray(np.linalg.norm(sizes * shares, axis=1))
