"""The part of a box of limits that a constraint allows, in terms of the unit cube."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.doe.planning._tight import WALKERS, Walk

type Constraint = Callable[[pd.DataFrame], Any]

# A constraint is tight if it allows less than this share of the box. Points are then not drawn and
# rejected, but made by a walk. The share is judged from so many allowed points, or so many tries.
TIGHT_SHARE, ENOUGH_ALLOWED, MOST_TRIES = 1 / 2000, 32, 2**16
MOST_DRAWN = 2**20  # points at a time
# Each input's distribution within a constraint is estimated at so many quantiles, from a sample.
QUANTILES, SAMPLE = 65, 4096


class Runs(NamedTuple):
    """Runs as a design works with them."""

    u: Floats  # the inputs that have a range, scaled to the unit cube
    codes: Indices  # the others, each as the position of its level

    @classmethod
    def joined(cls, parts: "Sequence[Runs]") -> "Runs":
        """The runs of each part, one after another."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Any) -> "Runs":
        """The runs at these positions, or where this mask is True."""
        return Runs(self.u[rows], self.codes[rows])


@dataclass(frozen=True, eq=False)
class Region:
    """Inputs with their limits or levels, and a constraint. `Runs` explains `u` and `codes`."""

    names: list[str]
    low: Floats  # of the inputs with a range
    high: Floats
    constraint: Constraint | None = None
    held: Mapping[Any, Any] = field(default_factory=dict)  # other columns of an operating point
    levels: Mapping[str, list[Any]] = field(default_factory=dict)

    @property
    def ranged(self) -> list[str]:
        """The names of the inputs that have a range."""
        return [name for name in self.names if name not in self.levels]

    @property
    def level_counts(self) -> list[int]:
        """How many levels each of the other inputs has."""
        return [len(levels) for levels in self.levels.values()]

    @property
    def no_runs(self) -> Runs:
        """An empty set of runs."""
        return Runs(np.empty((0, len(self.low))), np.empty((0, len(self.levels)), dtype=np.intp))

    def at(self, combination: Indices) -> "Region":
        """The region with each input that has levels held at one of them."""
        pairs = zip(self.levels.items(), combination, strict=True)
        held = {name: levels[code] for (name, levels), code in pairs}
        if not held:
            return self
        return replace(self, names=self.ranged, held={**self.held, **held}, levels={})

    def table(self, u: Floats, codes: Indices | None = None) -> pd.DataFrame:
        """The points as runs: in the inputs' own units, beside the columns that are held."""
        values = np.minimum(self.low + u * (self.high - self.low), self.high)
        columns: dict[str, Any] = dict(zip(self.ranged, values.T, strict=True))
        if codes is not None:
            for (name, levels), chosen in zip(self.levels.items(), codes.T, strict=True):
                columns[name] = pd.Index(levels).take(chosen)
        in_order = {name: columns[name] for name in self.names}
        return pd.DataFrame({**self.held, **in_order}, pd.RangeIndex(len(u)))

    def read(self, table: pd.DataFrame, units: Mapping[Any, str]) -> Floats:
        """A table's inputs that have a range, scaled to the unit cube. `units` are the limits'."""
        schema = data.Schema.of(self.ranged, [units.get(name, "") for name in self.ranged])
        x = schema.read(table) if self.ranged else np.empty((len(table), 0))
        return (x - self.low) / (self.high - self.low)

    def allows(self, u: Floats, codes: Indices | None = None) -> Mask:
        """Which of the points meet the constraint."""
        if self.constraint is None:
            return np.ones(len(u), dtype=bool)
        allowed = np.asarray(self.constraint(self.table(u, codes)))
        if allowed.dtype != bool or allowed.shape != (len(u),):
            raise InputError(
                "The constraint takes a table and gives True or False for each row, as "
                "lambda runs: runs['torque'] <= 0.1 * runs['speed'] does."
            )
        return allowed

    def sample(self, count: int, random: np.random.Generator) -> Floats:
        """`count` allowed points, drawn uniformly."""
        if self.allowed_share < TIGHT_SHARE:
            return self._walked(count, random)
        return self._drawn(lambda size: random.random((size, len(self.low))), count)

    def sobol(self, count: int, random: np.random.Generator) -> Floats:
        """The first `count` allowed points of a scrambled Sobol sequence, or of a walk."""
        from scipy.stats import qmc  # slow to import

        if self.allowed_share < TIGHT_SHARE:
            return self._walked(count, random)
        return self._drawn(qmc.Sobol(len(self.low), rng=random).random, count)

    def quantiles(self, shares: Floats) -> Floats:
        """The value of each input below which `shares` (..., inputs) of the region lie."""
        return self._interpolated(shares, *self._marginals)

    def shares(self, u: Floats) -> Floats:
        """`quantiles` inverted: the share of the region below each coordinate of `u`."""
        return self._interpolated(u, *self._marginals[::-1])

    def _interpolated(self, values: Floats, source: Floats, target: Floats) -> Floats:
        by_input = zip(np.moveaxis(values, -1, 0), source.T, target.T, strict=True)
        return np.stack([np.interp(*each) for each in by_input], axis=-1)

    @cached_property
    def _marginals(self) -> tuple[Floats, Floats]:
        shares = np.linspace(0, 1, QUANTILES)
        evenly = np.repeat(shares[:, None], len(self.low), axis=1)
        if self.constraint is None:
            return evenly, evenly
        return evenly, np.quantile(self.sample(SAMPLE, np.random.default_rng(0)), shares, axis=0)

    @cached_property
    def allowed_share(self) -> float:
        """Roughly, the share of the box that the constraint allows."""
        random = np.random.default_rng(0)
        allowed = tried = 0
        while allowed < ENOUGH_ALLOWED and tried < MOST_TRIES:
            size = max(tried, MOST_TRIES // 64)
            allowed += int(self.allows(random.random((size, len(self.low)))).sum())
            tried += size
        return allowed / tried

    def _drawn(self, draw: Callable[[int], Floats], count: int) -> Floats:
        kept = np.empty((0, len(self.low)))
        tried = 0
        while len(kept) < count:
            # Sobol points are balanced in powers of two.
            u = draw(min(max(tried, 1 << (count - 1).bit_length()), MOST_DRAWN))
            kept = np.concatenate([kept, u[self.allows(u)]])
            tried = tried + len(u)
        return kept[:count]

    def _walked(self, count: int, random: np.random.Generator) -> Floats:
        walk = Walk(self.allows, self.low, self.high, random)
        starts = walk.starts()
        if not len(starts):
            raise self.nothing_allowed()
        batches = islice(walk.batches(starts), math.ceil(count / WALKERS))
        return np.concatenate(list(batches))[:count]

    def nothing_allowed(self) -> InputError:
        """The error for a constraint within which no point was found."""
        place = "".join(f", {name} {value}" for name, value in self.held.items())
        return InputError(
            f"The constraint allows 0 of the points tried within the limits{place}. "
            "Check it, or narrow the limits."
        )
