"""Inputs that take only a few values: the levels of a grid, switches and counts."""

import numpy as np

from jaxsurr._types import Floats, Indices

MOST_LEVELS = 50
# A gearbox has up to ten gears. More whole numbers than that are a coarsely recorded quantity.
MOST_COUNTS = 10
# A set point's scatter is within this share of the input's range...
MOST_SCATTER = 0.05
# ...and the steps between set points are at least this many times any gap within one.
LEAST_CONTRAST = 3
ROUNDING = 1e-9


def levels(values: Floats) -> Indices | None:
    """Each row's level, from the lowest; or None if the input varies freely.

    The values of a level are equal, or scatter slightly about a set point.
    """
    distinct = np.unique(values)
    gaps = np.diff(distinct) / np.ptp(distinct)
    widest = np.append(-np.sort(-gaps), 0.0)[:MOST_LEVELS]
    for step in widest[:-1][widest[:-1] > LEAST_CONTRAST * widest[1:] + ROUNDING]:
        level_of_distinct = np.append(0, np.cumsum(gaps >= step))
        widths = np.bincount(level_of_distinct[1:], np.where(gaps < step, gaps, 0.0))
        level = level_of_distinct[np.searchsorted(distinct, values)]
        is_repeated = np.bincount(level) > 1
        if widths.max() <= min(MOST_SCATTER, step) and is_repeated.mean() > 0.5:
            return np.asarray(level)
    return None


def is_count(values: Floats) -> bool:
    """Whether an input is a switch or a count: a few consecutive, small whole numbers."""
    low, high = values.min(), values.max()
    if low < 0 or low % 1 or high > MOST_COUNTS or not 1 <= high - low < MOST_COUNTS:
        return False
    return np.array_equal(np.unique(values), np.arange(low, high + 1))
