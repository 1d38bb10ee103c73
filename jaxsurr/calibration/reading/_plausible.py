"""Whether an existing map's numbers can be those of an input, where no units settle it."""

import numpy as np

from jaxsurr._types import Floats

# An axis suits a range if they share this much of the shorter, and neither is this many times the
# other. That is below the 9.5 between rpm and rad/s.
LEAST_OVERLAP, MOST_RATIO = 0.5, 5.0
LENIENCY = 2.0  # on both of those, before an axis is ruled out
DWARFED = 20.0  # values this many times smaller than the data's look like fractions among percents


def axis_suits(breakpoints: Floats, ends: Floats, leniency: float = 1.0) -> bool:
    """Whether the breakpoints plausibly cover the range between two `ends`.

    >>> speeds = np.array([800.0, 2400.0])
    >>> axis_suits(np.array([0.0, 3000.0]), speeds), axis_suits(np.array([0.0, 900.0]), speeds)
    (True, False)
    """
    shorter, longer = sorted([np.ptp(breakpoints), np.ptp(ends)])
    overlap = min(breakpoints[-1], ends[-1]) - max(breakpoints[0], ends[0])
    return bool(
        leniency * overlap >= LEAST_OVERLAP * shorter and longer <= leniency * MOST_RATIO * shorter
    )


def is_far_beyond(values: Floats, ends: Floats) -> bool:
    """Whether most of the values other than 0 are further from a range than it is wide.

    A zero is the same in most units, and an ECU's map may go well past the data in a few cells.
    """
    telling = values[values != 0]
    is_far = np.abs(telling - telling.clip(*ends)) > np.ptp(ends)
    return bool(is_far.any() and 2 * is_far.sum() >= len(telling))


def is_dwarfed(values: Floats, ends: Floats) -> bool:
    return bool(DWARFED * np.abs(values).max() < np.abs(ends).max())
