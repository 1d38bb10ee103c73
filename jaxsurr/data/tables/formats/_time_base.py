"""Channels of different rates on all their times, with no value where none was recorded."""

from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._types import Floats

# A step this many times longer than those around it is a pause. Two lost samples are bridged.
PAUSE_RATIO = 3.5
# Few, since a rate that is tied to the crankshaft changes with speed.
STEPS_AROUND = 7


def all_times(clocks: list[Floats]) -> Floats:
    """Every time, as often as any one clock has it, so that no sample is lost."""
    if all(np.array_equal(clock, clocks[0]) for clock in clocks):
        return clocks[0]
    times = np.unique(np.concatenate(clocks))
    repeats = np.ones(len(times), int)
    for clock in clocks:
        repeats = np.maximum(repeats, np.bincount(times.searchsorted(clock), minlength=len(times)))
    return times.repeat(repeats)


class Resampler:
    """Carries values that were sampled at `own` times to the `times` of `all_times`."""

    def __init__(self, own: Floats, times: Floats) -> None:
        self._is_same = np.array_equal(own, times)
        if self._is_same:
            return
        order = np.argsort(own, kind="stable")
        own = own[order]
        # The second sample of one time goes to the second row of that time.
        rows = times.searchsorted(own) + np.arange(len(own)) - own.searchsorted(own)
        before = np.searchsorted(rows, np.arange(len(times)), side="right") - 1
        has_begun = before >= 0
        before = before.clip(0)
        age = times - own[before]

        steps = np.diff(own, append=np.inf)
        usual = _usual_steps(steps)
        is_bridged = steps <= PAUSE_RATIO * usual
        self._before = order[before]
        self._after = order[(before + 1).clip(max=len(own) - 1)]
        self._share = np.divide(age, steps[before], out=np.zeros_like(age), where=age > 0)
        self._is_between = has_begun & (is_bridged[before] | (age == 0))
        # A state lasts until its next sample is due.
        is_fresh = (age < usual[before]) & ~np.isclose(age, usual[before], atol=0)
        self._is_current = self._is_between | (has_begun & is_fresh)

    def held(self, values: Any) -> Any:
        """At each time the last sample, or NaN before the first and in a pause."""
        if self._is_same:
            return values
        return pd.Series(values[self._before]).where(self._is_current).to_numpy()

    def interpolated(self, values: Any) -> Any:
        """At each time the straight line between two samples, or NaN in a pause."""
        if self._is_same:
            return values
        before, after = values[self._before], values[self._after]
        with np.errstate(invalid="ignore"):  # an infinite sample
            between = np.where(self._share > 0, before + self._share * (after - before), before)
        return np.where(self._is_between, between, np.nan)


def _usual_steps(steps: Floats) -> Floats:
    """The median of the steps around each. 0 for a lone sample."""
    known = pd.Series(steps).where(np.isfinite(steps) & (steps > 0))
    around = known.rolling(STEPS_AROUND, center=True, min_periods=1)
    return np.asarray(around.quantile(0.5, interpolation="lower").fillna(0.0))
