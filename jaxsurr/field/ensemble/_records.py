"""Records of modal coefficients: on another clock, and dealt into stretches to hold out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float
from scipy.interpolate import CubicSpline

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.field.ensemble._rounding import evened

# Files round their times, so those within this share of a step of a clock's ticks are on them.
ON_TICK = 0.02
# A step this many times the usual one is a gap, across which nothing is interpolated.
GAP = 4.0
# A finer record gives several coarse ones that interleave, but more than these add nothing.
MOST_INTERLEAVED = 4
# A record is refined no further than to this many snapshots, or to twice its own.
MOST_REFINED = 20_000
# The site of snapshots that are not among the fitted ones.
NO_SITE = -1

type Coefficients = Float[np.ndarray, "time modes"]


@dataclass(frozen=True, eq=False)
class Record:
    values: Coefficients
    times: Floats | None
    weight: float  # of each snapshot
    site: int  # its condition's place among the distinct ones

    @cached_property
    def clock(self) -> Floats:
        """The times, or else the snapshots' numbers."""
        return np.arange(float(len(self.values))) if self.times is None else evened(self.times)

    def pieces(self) -> list[Self]:
        """The stretches between gaps in time."""
        starts = 1 + np.flatnonzero(np.diff(self.clock) > GAP * usual_step(self.clock))
        pairs = zip(np.split(self.values, starts), np.split(self.clock, starts), strict=True)
        return [replace(self, values=values, times=times) for values, times in pairs]

    def resampled(self, step: float) -> list[Self]:
        """Records with that time step, by cubic splines. The last ends where this one does."""
        return [each for piece in self.pieces() for each in piece._resampled(step)]

    def scattered(self, factor: int) -> Self:
        """With so many times more snapshots, at random times. It must have no gaps."""
        count = factor * len(self.values)
        times = np.sort(np.random.default_rng(0).uniform(self.clock[0], self.clock[-1], count))
        values = CubicSpline(self.clock, self.values)(times)
        return replace(self, values=values, times=times, weight=self.weight / factor)

    def _resampled(self, step: float) -> list[Self]:
        times = self.clock
        ticks = times[-1] - step * np.arange(len(times))[::-1]
        if np.abs(times - ticks).max() <= ON_TICK * step:
            return [self]
        spline = CubicSpline(times, self.values)
        own_step = usual_step(times)
        copies = int(np.clip(round(step / own_step), 1, MOST_INTERLEAVED))
        records = []
        for end in times[-1] - own_step * np.arange(copies)[::-1]:
            count = int(max(end - times[0], 0) / step + ON_TICK) + 1
            ticks = end - step * np.arange(min(count, max(MOST_REFINED, 2 * len(times))))[::-1]
            weight = self.weight * len(times) / (copies * len(ticks))
            records.append(replace(self, values=spline(ticks), times=ticks, weight=weight))
        return records


def usual_step(times: Floats) -> float:
    """The mean step if the times are even but for rounding, or else the median; 1 if none."""
    if len(times) < 2:
        return 1.0
    times = evened(times)
    even, step = np.linspace(times[0], times[-1], len(times), retstep=True)
    is_even = np.abs(times - even).max() <= ON_TICK * step
    return float(step if is_even else np.median(np.diff(times)))


class Split(NamedTuple):
    """Rows to test on, after learning from all the others."""

    is_tested: Mask
    weight: float


@dataclass(frozen=True, eq=False)
class Rows:
    """Several records, one after another."""

    values: Coefficients
    weights: Floats
    site: Indices
    before: Indices  # how many snapshots of its record come before a row
    after: Indices  # and after it

    @classmethod
    def of(cls, records: Sequence[Record]) -> Self:
        lengths = [len(record.values) for record in records]
        before = np.concatenate([np.arange(length) for length in lengths])
        return cls(
            values=np.vstack([record.values for record in records]),
            weights=np.repeat([record.weight for record in records], lengths),
            site=np.repeat([record.site for record in records], lengths),
            before=before,
            after=np.repeat(lengths, lengths) - 1 - before,
        )

    def stretches(self, count: int) -> Indices:
        """For each row: which of so many stretches of its record it lies in.

        Neighbours in time are near-copies, so they are held out together. Records too short for
        that take turns.
        """
        lengths = self.before + self.after + 1
        turns = np.arange(len(lengths)) % count
        return np.where(lengths < count, turns, self.before * count // lengths)

    def splits(self, count: int, novelty: float) -> list[Split]:
        """Each stretch in turn; and as far as the condition is new, each neighbour as a whole."""
        sites = np.unique(self.site[self.site != NO_SITE]).tolist() if novelty else []
        novelty = novelty if len(sites) > 1 else 0.0
        stretch = self.stretches(count)
        splits = [Split(stretch == each, 1 - novelty) for each in range(count)]
        splits += [Split(self.site == site, novelty) for site in sites]
        return [split for split in splits if split.weight and split.is_tested.any()]


def evenly(rows: Indices, most: int) -> Indices:
    """At most so many of the rows, from end to end. A fixed stride could beat with a period."""
    if len(rows) <= most:
        return rows
    jitter = np.random.default_rng(0).random(most)
    return np.unique(rows[((np.arange(most) + jitter) * len(rows) / most).astype(int)])
