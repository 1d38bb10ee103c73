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

MOST_TRIES = 2**20  # for a constraint that allows almost nothing


@dataclass(frozen=True, eq=False)
class Region:
    names: list[str]
    low: Floats
    high: Floats
    constraint: Constraint | None = None
    held: Mapping[Any, Any] = field(default_factory=dict)  # other columns of an operating point

    def table(self, u: Floats) -> pd.DataFrame:
        values = self.low + u * (self.high - self.low)
        return pd.DataFrame({**self.held, **dict(zip(self.names, values.T, strict=True))})

    def scaled(self, x: Floats) -> Floats:
        return (x - self.low) / (self.high - self.low)

    def allows(self, u: Floats) -> Mask:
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
        return self._allowed(lambda size: random.random((size, len(self.names))), count)

    def sobol(self, count: int, random: np.random.Generator) -> Floats:
        """The first `count` allowed points of a scrambled Sobol sequence."""
        from scipy.stats import qmc  # slow to import

        return self._allowed(qmc.Sobol(len(self.names), rng=random).random, count)

    def quantiles(self, shares: Floats) -> Floats:
        """The value of each input below which `shares` (..., inputs) of the region lie."""
        return self._between(shares, *self._margins)

    def shares(self, u: Floats) -> Floats:
        return self._between(u, *self._margins[::-1])

    def _between(self, values: Floats, source: Floats, target: Floats) -> Floats:
        columns = [
            np.interp(values[..., j], source[:, j], target[:, j]) for j in range(len(self.names))
        ]
        return np.stack(columns, axis=-1)

    @cached_property
    def _margins(self) -> tuple[Floats, Floats]:
        shares = np.linspace(0, 1, 65)
        evenly = np.repeat(shares[:, None], len(self.names), axis=1)
        if self.constraint is None:
            return evenly, evenly
        return evenly, np.quantile(self.sample(4096, np.random.default_rng(0)), shares, axis=0)

    def _allowed(self, draw: Callable[[int], Floats], count: int) -> Floats:
        kept, tried = np.empty((0, len(self.names))), 0
        while len(kept) < count:
            if tried >= MOST_TRIES and 2000 * len(kept) < tried:
                place = "".join(f", {name} {value}" for name, value in self.held.items())
                raise InputError(
                    f"The constraint allows {len(kept)} of {tried:,} points within the limits"
                    f"{place}. Check it, or narrow the limits."
                )
            # Sobol points are balanced in powers of two.
            u = draw(min(max(tried, 1 << (count - 1).bit_length()), MOST_TRIES))
            kept, tried = np.concatenate([kept, u[self.allows(u)]]), tried + len(u)
        return kept[:count]
