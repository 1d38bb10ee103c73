"""The part of a box of limits that a constraint allows, in terms of the unit cube."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Mask

type Constraint = Callable[[pd.DataFrame], Any]

# After so many random points, a constraint that has allowed less than this share is given up.
MOST_TRIES, LEAST_ALLOWED = 2**20, 1 / 2000
# Each input's distribution within a constraint is estimated at so many quantiles, from a sample.
QUANTILES, SAMPLE = 65, 4096


@dataclass(frozen=True, eq=False)
class Region:
    """Inputs with their limits, and a constraint. `u` is points scaled to the unit cube."""

    names: list[str]
    low: Floats
    high: Floats
    constraint: Constraint | None = None
    held: Mapping[Any, Any] = field(default_factory=dict)  # other columns of an operating point

    def table(self, u: Floats) -> pd.DataFrame:
        """The points as runs: in the inputs' own units, beside the columns that are held."""
        values = self.low + u * (self.high - self.low)
        return pd.DataFrame({**self.held, **dict(zip(self.names, values.T, strict=True))})

    def scaled(self, x: Floats) -> Floats:
        """Points in the inputs' own units, scaled to the unit cube."""
        return (x - self.low) / (self.high - self.low)

    def allows(self, u: Floats) -> Mask:
        """Which of the points meet the constraint."""
        if self.constraint is None:
            return np.ones(len(u), dtype=bool)
        allowed = np.asarray(self.constraint(self.table(u)))
        if allowed.dtype != bool or allowed.shape != (len(u),):
            raise InputError(
                "The constraint takes a table and gives True or False for each row, as "
                "lambda runs: runs['torque'] <= 0.1 * runs['speed'] does."
            )
        return allowed

    def sample(self, count: int, random: np.random.Generator) -> Floats:
        """`count` allowed points, drawn uniformly."""
        return self._rejection_sample(lambda size: random.random((size, len(self.names))), count)

    def sobol(self, count: int, random: np.random.Generator) -> Floats:
        """The first `count` allowed points of a scrambled Sobol sequence."""
        from scipy.stats import qmc  # slow to import

        return self._rejection_sample(qmc.Sobol(len(self.names), rng=random).random, count)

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
        evenly = np.repeat(shares[:, None], len(self.names), axis=1)
        if self.constraint is None:
            return evenly, evenly
        return evenly, np.quantile(self.sample(SAMPLE, np.random.default_rng(0)), shares, axis=0)

    def _rejection_sample(self, draw: Callable[[int], Floats], count: int) -> Floats:
        kept = np.empty((0, len(self.names)))
        tried = 0
        while len(kept) < count:
            if tried >= MOST_TRIES and len(kept) < LEAST_ALLOWED * tried:
                place = "".join(f", {name} {value}" for name, value in self.held.items())
                raise InputError(
                    f"The constraint allows {len(kept)} of {tried:,} points within the limits"
                    f"{place}. Check it, or narrow the limits."
                )
            # Sobol points are balanced in powers of two.
            u = draw(min(max(tried, 1 << (count - 1).bit_length()), MOST_TRIES))
            kept = np.concatenate([kept, u[self.allows(u)]])
            tried = tried + len(u)
        return kept[:count]
