"""A trade-off front between two responses."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._types import Floats, Indices

POINTS, MOST_POINTS = 9, 200
# The last point stops this share short of the end, which may leave no room or have no finite price.
END_ROOM = 2e-3
SAME = 1e-9  # a relative gain that is only rounding


@dataclass(frozen=True, eq=False)
class Front:
    """The result of `trade_off`: where neither response can gain unless the other loses.

    Attributes:
        table: a row for each point, from the best objective on. The first column is the other
            response and the second the objective. Over a cycle, `price` is how much the objective
            loses there for each unit that the other gains. At a point, the settings follow.
        calibrations: over a cycle, the `Calibration` of each row.
        chosen: the two values of the calibration that the front was asked of, if any.
    """

    table: pd.DataFrame
    calibrations: tuple[Any, ...] = ()
    chosen: tuple[float, float] | None = None

    def __repr__(self) -> str:
        return str(self.table.to_string(float_format="{:.5g}".format))

    def _repr_html_(self) -> str:
        return str(self.table.to_html())


def efficient(first: Floats, second: Floats) -> Indices:
    """The points that no other equals or beats in both of two costs, the lowest `second` first.

    >>> efficient(np.array([3.0, 2.0, 2.5, 1.0]), np.array([1.0, 2.0, 2.5, 4.0])).tolist()
    [0, 1, 3]
    """
    order = np.lexsort((first, second))
    lowest_before = np.minimum.accumulate(np.r_[np.inf, first[order][:-1]])
    return np.asarray(order[first[order] + SAME * np.abs(first).max() < lowest_before])
