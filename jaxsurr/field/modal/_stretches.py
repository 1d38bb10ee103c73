"""A record with uneven steps or gaps, as stretches on one even clock."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import median_filter

from jaxsurr._types import Floats
from jaxsurr.field._products import Snapshots
from jaxsurr.field.ensemble._records import GAP, ON_TICK
from jaxsurr.field.modal._time_steps import uneven_steps

# A gap is judged beside so many steps, since a solver's own may change slowly by any factor.
NEARBY_STEPS = 9


@dataclass(frozen=True, eq=False)
class Stretches:
    """The parts of a record between its gaps in time, across which nothing is interpolated."""

    times: Floats
    step: float
    rows: list[slice]

    @classmethod
    def of(cls, times: Floats) -> Self:
        steps = np.diff(times)
        is_gap = steps > GAP * median_filter(steps, NEARBY_STEPS, mode="mirror")
        ends = [0, *(1 + np.flatnonzero(is_gap)), len(times)]
        steps = steps[~is_gap]
        # Where snapshots were merely dropped, the others keep their places.
        multiples = np.maximum(np.round(steps / np.median(steps)), 1)
        tick = steps.sum() / multiples.sum()
        is_on_ticks = np.abs(steps / tick - multiples).max() <= ON_TICK
        step = float(tick if is_on_ticks else steps.mean())
        return cls(times, step, list(map(slice, ends[:-1], ends[1:])))

    @property
    def lengths(self) -> list[int]:
        """Of each stretch, in even steps."""
        return [len(self._ticks(rows)) for rows in self.rows]

    @property
    def longest(self) -> slice:
        return self.rows[int(np.argmax(self.lengths))]

    def even(self, values: Snapshots, rows: slice) -> Snapshots:
        """One stretch of the values, interpolated linearly if its steps are uneven."""
        if self._is_even(rows):
            return values if len(self.rows) == 1 else values[rows]
        line = make_interp_spline(self.times[rows], np.asarray(values[rows]), k=1)
        return np.asarray(line(self._ticks(rows)))

    def _is_even(self, rows: slice) -> bool:
        times = self.times[rows]
        if len(times) < 2:
            return True
        mean_step = float(np.diff(times).mean())
        return not len(uneven_steps(times)) and abs(mean_step / self.step - 1) < ON_TICK

    def _ticks(self, rows: slice) -> Floats:
        times = self.times[rows]
        if self._is_even(rows):
            return times
        return times[0] + self.step * np.arange(int(np.ptp(times) / self.step + ON_TICK) + 1)
