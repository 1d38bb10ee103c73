"""How well a plan fills its space."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import orth, svdvals

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._neighbours import neighbour_tree
from jaxsurr._types import Floats
from jaxsurr.doe.planning._limits import input_names, level_codes, regions

ROUNDING = 1e-9  # of a singular value, beside the largest


@dataclass(frozen=True, eq=False)
class Quality:
    """The result of `design_quality`.

    Attributes:
        distances: from each run to its nearest neighbour, with each input scaled to [0, 1]. Unlike
            text levels are 1 apart.
        correlations: Pearson's r between each pair of inputs. For text levels it is the largest r
            that any numbers in their place would give.
        counts: for each input that has levels, the runs at each of them.
    """

    distances: pd.Series
    correlations: pd.DataFrame
    counts: dict[str, pd.Series] = field(default_factory=dict)

    @property
    def least_distance(self) -> float:
        """Between the two closest runs. Larger is better."""
        return float(self.distances.min())

    @property
    def largest_correlation(self) -> float:
        """The largest |r| between two inputs."""
        return float(np.abs(np.triu(self.correlations.fillna(0), 1)).max())

    @property
    def imbalance(self) -> int:
        """The most by which two levels of one input differ in their number of runs."""
        return max((int(np.ptp(runs)) for runs in self.counts.values()), default=0)

    def __repr__(self) -> str:
        balance = f", levels' runs differ by {self.imbalance}" if self.counts else ""
        return (
            f"<{len(self.distances):,} runs: least distance {self.least_distance:.3g}, "
            f"largest |r| {self.largest_correlation:.2g}{balance}>"
        )


def design_quality(plan: Any, limits: Mapping[str, Any] | None = None) -> Quality:
    """Measure how evenly a plan fills its space, and how independent its inputs are.

    Args:
        plan: a table of runs, or a file.
        limits: (low, high) or a set of levels for each input. By default, those of the columns that
            the plan varies.

    Returns:
        Each run's distance to its nearest neighbour, and the correlations between the inputs.

    Raises:
        InputError: the plan has fewer than two different runs, an empty cell, or a value that is
            none of its input's levels.

    Example:
        >>> import jaxsurr as js
        >>> js.design_quality({"a": [0, 1, 2], "b": [0, 40, 20]})
        <3 runs: least distance 0.707, largest |r| 0.5>
    """
    plan = data.as_table(plan)
    if len(plan) < 2 or not (limits := _limits_of(plan) if limits is None else limits):
        raise InputError(f"{data.where(plan)}a plan needs two different runs, and no empty cells.")
    region = regions(limits)[0]
    u = region.read(plan, {})
    if np.isnan(u).any():
        raise InputError(f"{data.where(plan)}a plan needs two different runs, and no empty cells.")
    coordinates = dict(zip(region.ranged, u.T[:, :, None], strict=True))
    counts = {}
    codes = level_codes(plan, region.levels)
    for (name, levels), found in zip(region.levels.items(), codes.T, strict=True):
        if (found < 0).any():
            remedy = f"Its levels are {data.listed(levels)}."
            raise data.cell_error(plan, data.column(plan, name), found < 0, "no level", remedy)
        coordinates[name] = _places(levels)[found]
        counts[name] = pd.Series(np.bincount(found, minlength=len(levels)), levels, name="runs")
    blocks = [coordinates[name] for name in region.names]
    points = np.hstack(blocks)
    distances = neighbour_tree(points).query(points, 2)[0][:, 1]
    correlations = pd.DataFrame(_correlations(blocks), region.names, region.names)
    return Quality(pd.Series(distances, plan.index, name="distance"), correlations, counts)


def _limits_of(plan: pd.DataFrame) -> dict[Any, Any]:
    """The levels that the plan states or shows, and the ranges of its other inputs."""
    stated = plan.attrs.get("levels", {})
    limits: dict[Any, Any] = {}
    for name in input_names(plan):
        values = plan[name].dropna()
        if name in stated or values.dtype.kind not in "fiub":
            limits[name] = {*stated.get(name, ()), *values}
        else:
            limits[name] = (values.min(), values.max())
    return limits


def _places(levels: list[Any]) -> Floats:
    """Each level's coordinates: a number scaled to [0, 1], or a corner at 1 from all the others."""
    if isinstance(levels[0], str):
        return np.eye(len(levels)) / np.sqrt(2)
    values = np.array(levels, dtype=float)[:, None]
    return np.asarray((values - values[0]) / (np.ptp(values) or 1))


def _correlations(blocks: list[Floats]) -> Floats:
    """Pearson's r. For an input of several coordinates, the largest that any mix of them gives."""
    firsts = pd.DataFrame(np.column_stack([block[:, 0] for block in blocks]))
    correlations = firsts.corr().to_numpy(copy=True)
    if wide := [i for i, block in enumerate(blocks) if block.shape[1] > 1]:
        bases = [orth(block - block.mean(axis=0), rcond=ROUNDING) for block in blocks]
        for i, (j, other) in product(wide, enumerate(bases)):
            cosines = svdvals(bases[i].T @ other)
            correlations[i, j] = correlations[j, i] = cosines[0] if len(cosines) else np.nan
    return np.asarray(correlations)
