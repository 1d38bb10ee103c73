"""When a replay left the model's data, why, and how much rests on that."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from jaxtyping import Float

from jaxsurr._types import Floats, Mask
from jaxsurr.cycle._causes import Domain

# A dynamic model runs on its own clock, so a row may be outside only by a sample next to it.
BETWEEN_ROWS = "inputs between two rows"


@dataclass(frozen=True, eq=False, repr=False)
class Extrapolation:
    """In its tables, `time` and `total` are shares that add up to `outside` and `outside_mass`."""

    domain: Domain
    points: Float[np.ndarray, "rows inputs"]  # as the model took them
    times: Floats
    pauses: Mask
    is_outside: Mask
    spans: Floats  # the time that each row stands for
    masses: Floats  # and its part of the total, without its sign

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The rows outside, by position in the trace: their stretch, cause and shares."""
        (rows,) = np.nonzero(self.is_outside)
        is_first = (np.diff(rows, prepend=-2) > 1) | np.r_[True, self.pauses][rows]
        stretch = np.cumsum(is_first)
        causes = pd.Series(self.domain.causes(self.points, rows) if len(rows) else [], dtype=object)
        causes = causes.where(causes != "").groupby(stretch).ffill().groupby(stretch).bfill()
        columns = {
            "stretch": stretch,
            "cause": causes.fillna(BETWEEN_ROWS).to_numpy(),
            "at": self.times[rows],
            "time": self.spans[rows] / self.spans.sum(),
            "total": self.masses[rows] / (self.masses.sum() or 1.0),
        }
        return pd.DataFrame(columns, index=rows)

    @cached_property
    def causes(self) -> pd.DataFrame:
        """Each cause, the costliest first: when it `first` arose, and its `time` and `total`."""
        table = self.rows.groupby("cause").agg(
            first=("at", "min"), time=("time", "sum"), total=("total", "sum")
        )
        return table.sort_values(["total", "time"], ascending=False)

    @cached_property
    def stretches(self) -> pd.DataFrame:
        """Each run of rows outside: its `start`, `end`, `time`, `total` and longest `cause`."""
        table = self.rows.groupby("stretch").agg(
            start=("at", "min"), end=("at", "max"), time=("time", "sum"), total=("total", "sum")
        )
        lasting = self.rows.groupby(["stretch", "cause"], as_index=False)["time"].sum()
        longest = lasting.sort_values("time", kind="stable").groupby("stretch")["cause"].last()
        return table.assign(cause=longest)
