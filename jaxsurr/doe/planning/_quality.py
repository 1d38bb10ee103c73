"""How well a plan fills its space."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._neighbours import neighbour_tree
from jaxsurr.doe.planning._limits import input_names, regions


@dataclass(frozen=True, eq=False)
class Quality:
    """The result of `design_quality`.

    Attributes:
        distances: from each run to its nearest neighbour, with each input scaled to [0, 1].
        correlations: Pearson's r between each pair of inputs.
    """

    distances: pd.Series
    correlations: pd.DataFrame

    @property
    def least_distance(self) -> float:
        """Between the two closest runs. Larger is better."""
        return float(self.distances.min())

    @property
    def largest_correlation(self) -> float:
        """The largest |r| between two inputs."""
        return float(np.abs(np.triu(self.correlations.fillna(0), 1)).max())

    def __repr__(self) -> str:
        return (
            f"<{len(self.distances):,} runs: least distance {self.least_distance:.3g}, "
            f"largest |r| {self.largest_correlation:.2g}>"
        )


def design_quality(plan: Any, limits: Mapping[str, Any] | None = None) -> Quality:
    """Measure how evenly a plan fills its space, and how independent its inputs are.

    Args:
        plan: a table of runs, or a file.
        limits: (low, high) for each input. By default, the ranges of the columns that the plan
            varies.

    Returns:
        Each run's distance to its nearest neighbour, and the correlations between the inputs.

    Raises:
        InputError: the plan has fewer than two different runs, or an empty cell.

    Example:
        >>> import jaxsurr as js
        >>> js.design_quality({"a": [0, 1, 2], "b": [0, 40, 20]})
        <3 runs: least distance 0.707, largest |r| 0.5>
    """
    plan = data.as_table(plan)
    names = input_names(plan) if limits is None else list(limits)
    x = data.Schema.of(names).read(plan)
    if len(x) < 2 or not names or np.isnan(x).any():
        raise InputError(f"{data.where(plan)}a plan needs two different runs, and no empty cells.")
    u = x / np.ptp(x, axis=0) if limits is None else regions(limits)[0].scaled(x)
    distances = pd.Series(neighbour_tree(u).query(u, 2)[0][:, 1], plan.index, name="distance")
    return Quality(distances, pd.DataFrame(u, columns=names).corr())
