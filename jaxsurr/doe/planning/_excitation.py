"""A transient plan: set points that are held for varied times, with steps and ramps between them.

This is the amplitude-modulated pseudo-random signal of Nelles (2001), "Nonlinear System
Identification". Short holds excite what is fast, and long ones show where the response settles.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Indices
from jaxsurr.doe.planning._region import Region, Runs
from jaxsurr.doe.planning._routes import Router

TIME = "time"
MOST_SAMPLES, MOST_SET_POINTS = 10**7, 10**4
HOLD_RATIO = 30  # of the longest hold to the shortest, with equally many in each octave between
RAMPS = 0.25  # by default, the share of moves that are slow ramps
RAMP_SHARE = 0.5  # of its hold's time, which a slow ramp takes
# If the moves would take more than this share of the time, nearer set points follow each other.
MOVING_SHARE = 0.5
ROUNDING = 1e-9  # of a rate, or of a number of samples


@dataclass(frozen=True)
class Timing:
    """The options of a transient plan, which `design` describes."""

    duration: float
    dt: float
    max_rate: Mapping[str, float]
    ramps: float
    min_hold: float

    @classmethod
    def of(
        cls, duration: Any, dt: Any, max_rate: Any, ramps: Any, min_hold: Any
    ) -> "Timing | None":
        """The options once checked, or None if the plan is not transient."""
        if all(option is None for option in (duration, dt, max_rate, ramps, min_hold)):
            return None
        if duration is None or dt is None:
            raise InputError("A transient plan needs both duration and dt (--duration, --dt).")
        data.check_range("dt", dt, Real, 1e-12, 1e12)
        data.check_range("duration", duration, Real, dt, MOST_SAMPLES * dt)
        data.check_range("ramps", ramps, Real, 0, 1)
        data.check_range("min_hold", min_hold, Real, 0, duration)
        if not isinstance(max_rate, Mapping | None):
            raise InputError("max_rate is a mapping of inputs to rates, such as {'speed': 500}.")
        for name, rate in (max_rate or {}).items():
            if not (isinstance(rate, Real) and float(rate) > 0):
                raise InputError(f"max_rate of {name!r} is a positive number, not {rate!r}.")
        return cls(duration, dt, max_rate or {}, RAMPS if ramps is None else ramps, min_hold or 0)

    @property
    def samples(self) -> int:
        """From time 0 to the duration, both included."""
        return math.floor(self.duration / self.dt * (1 + ROUNDING)) + 1

    @property
    def least_hold(self) -> int:
        """The samples that repeat a set point after the one that arrives at it."""
        return max(math.ceil(self.min_hold / self.dt * (1 - ROUNDING)), 1)

    def router(self, region: Region, set_points: int) -> Router:
        """What moves at these rates. Options that do not suit the region are refused here."""
        if TIME in region.names:
            raise InputError(f"An input cannot be called {TIME!r}: the plan has such a column.")
        if set_points > MOST_SET_POINTS:
            raise InputError(f"A transient plan has at most {MOST_SET_POINTS:,} set points.")
        self.check_fits(set_points * (self.least_hold + 1), set_points)
        rates = np.full(len(region.ranged), np.inf)
        names: list[Any] = data.match(list(self.max_rate), region.names, "max_rate: ")
        for name, (given, rate) in zip(names, self.max_rate.items(), strict=True):
            if name in region.levels:
                raise InputError(f"max_rate: {name!r} has levels, between which it can only step.")
            unit = data.stated_unit(given)
            if unit and not data.is_same_unit(unit, data.stated_unit(name) or unit):
                raise InputError(f"max_rate: give the rate of {name!r} in its own unit a second.")
            rates[region.ranged.index(name)] = rate
        return Router(region, rates * self.dt / (region.high - region.low) * (1 - ROUNDING))

    def check_fits(self, samples: int, set_points: int) -> None:
        if samples > self.samples:
            raise InputError(
                f"{set_points:,} set points need at least {(samples - 1) * self.dt:.6g} s, and the "
                f"duration is {self.duration:g} s. Give more time, fewer set points, a higher "
                "max_rate or a shorter min_hold."
            )


def excitation(
    router: Router, points: Runs, timing: Timing, random: np.random.Generator
) -> pd.DataFrame:
    """A table that visits each of the points once, with a row for each sample."""
    count = len(points.u)
    available = timing.samples - count * timing.least_hold
    order = _tour(router, points, MOVING_SHARE * available, random)
    stops = [points.take([each]) for each in order]
    # The moves' length is checked before they are made, since it has no other bound.
    shortest = 1 + int(router.samples(np.diff(points.u[order], axis=0)).sum())
    timing.check_fits(shortest + count * timing.least_hold, count)
    moves = [stops[0], *(router.quickest(*pair) for pair in pairwise(stops))]
    moving = sum(len(move.u) for move in moves)
    timing.check_fits(moving + count * timing.least_hold, count)

    extra = _varied(available - moving, count, random)
    for k in 1 + random.permutation(count - 1)[: round(timing.ramps * (count - 1))]:
        taken = int(RAMP_SHARE * extra[k])
        ramp = router.ramp(stops[k - 1], stops[k], len(moves[k].u) + taken)
        if router.region.allows(*ramp).all():
            moves[k] = ramp
            extra[k] -= taken

    arrivals = np.cumsum([len(move.u) for move in moves]) - 1
    repeats = np.ones(arrivals[-1] + 1, dtype=np.intp)
    repeats[arrivals] += timing.least_hold + extra
    path = Runs.joined(moves)
    table = router.region.table(*path.take(np.repeat(np.arange(len(repeats)), repeats)))
    # Dividing gives 0.3 where multiplying gives 0.30000000000000004.
    table.insert(0, TIME, np.arange(timing.samples) / (1 / timing.dt))
    return table


def _tour(router: Router, points: Runs, samples: float, random: np.random.Generator) -> Indices:
    """An order of the points, as random as can be while its moves take at most `samples`."""
    order = random.permutation(len(points.u))
    choices = len(order)
    while choices > 1 and router.samples(np.diff(points.u[order], axis=0)).sum() > samples:
        choices //= 2
        for k in range(1, len(order)):
            times = router.samples(points.u[order[k:]] - points.u[order[k - 1]])
            rank = random.integers(min(choices, len(times)))
            following = k + np.argpartition(times, rank)[rank]
            order[[k, following]] = order[[following, k]]
    return order


def _varied(total: int, count: int, random: np.random.Generator) -> Indices:
    """`count` whole numbers in random order, spread evenly on a log scale, that sum to `total`."""
    ends = np.cumsum(random.permutation(np.geomspace(1, HOLD_RATIO, count)))
    return np.diff(np.round(ends * (total / ends[-1])).astype(np.intp), prepend=0)
