"""An even clock, from its times as a file rounded them."""

import numpy as np

from jaxsurr._types import Floats

# Rounding to more than this share of a step could hide a dropped snapshot.
COARSEST = 0.5
# Rounding spreads times over one last digit. A line fitted to them adds a little.
SPREAD = 1.5
# The last digit is read from at least so many times, since one may be round by chance.
FEWEST_FOR_DIGIT = 8
# No more decimals than this below a step are looked for, and times within that of a tick are on it.
DECIMALS = 6


def evened(times: Floats) -> Floats:
    """The even clock that they lie on to within their rounding; or else they themselves."""
    if len(times) < FEWEST_FOR_DIGIT:
        return times
    ticks = np.arange(len(times)) - (len(times) - 1) / 2
    step = ticks @ (times - times[0]) / (ticks @ ticks)
    even = times.mean() + step * ticks
    spread = np.ptp(times - even)
    is_rounded = 10.0**-DECIMALS * step < spread <= SPREAD * _last_digit(times, COARSEST * step)
    return even if is_rounded else times


def _last_digit(times: Floats, most: float) -> float:
    """Its worth in the largest times, in decimal text or in float32; at `most` so much."""
    sizes = np.sort(np.abs(times))
    decade = 10 ** np.floor(np.log10(sizes[-1]))
    in_decade = int(np.count_nonzero(sizes >= decade))
    largest = sizes[-max(in_decade, FEWEST_FOR_DIGIT) :]
    digits = 10 ** (np.floor(np.log10(most)) - np.arange(DECIMALS))
    found = [float(d) for d in digits if np.abs((largest / d + 0.5) % 1 - 0.5).max() < 1e-3]
    single = np.float32(largest)
    if np.array_equal(single, largest):
        found.append(min(float(np.spacing(single[-1])), most))
    return max(found, default=0.0)
