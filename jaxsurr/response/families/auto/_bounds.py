"""Bounds that the rows pile up on, such as no fuel in overrun or a saturated efficiency."""

import numpy as np

from jaxsurr._types import Floats, Indices

# A pile has at least this many different points, and this share of all the points.
LEAST_POINTS = 4
LEAST_SHARE = 0.03
# Rounding and symmetric grids tie other values too. A pile is this many times the next few.
LEAST_CONTRAST = 2.5
NEXT_VALUES = 5


def piled_up_bounds(y: Floats, group: Indices) -> tuple[float | None, float | None]:
    """The lowest and the highest response, each if the rows pile up on it. Repeats count once."""
    points = np.unique(np.column_stack([group, y]), axis=0)[:, 1]
    values, counts = np.unique(points, return_counts=True)
    return _pile(values, counts), _pile(values[::-1], counts[::-1])


def _pile(values: Floats, counts: Indices) -> float | None:
    """`values` run inwards from one end."""
    if len(values) < 2 or counts[0] < max(LEAST_POINTS, LEAST_SHARE * counts.sum()):
        return None
    stands_out = counts[0] >= LEAST_CONTRAST * counts[1 : 1 + NEXT_VALUES].mean()
    is_yes_or_no = set(values) == {0, 1}
    return float(values[0]) if stands_out or values[0] == 0 or is_yes_or_no else None
