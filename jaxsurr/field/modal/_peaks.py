"""The peaks of a periodogram that broadband noise would not have."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks
from scipy.special import fdtri

from jaxsurr._types import Floats

# The periodogram has this many values to a bin, which is one over the record's duration.
PADDING = 16
# Of a signal's highest peak. It is above the Hann window's side lobes.
LEAST_HEIGHT = 0.01
# A fundamental and two harmonics are reported, from among the highest local maxima.
MOST_PEAKS = 3
MOST_CANDIDATES = 40
# The chance that white noise shows a peak at one width. Coloured noise makes it about 1 in 100.
FALSE_ALARMS = 1e-4
# A peak is averaged over each of these numbers of bins in turn: a tone is narrow, and turbulent
# shedding broad. Beside it, from twice that far off, lie the flanks that give the broadband level.
WIDTHS = (1, 4, 16, 64, 256)
# A flank spans at least so many bins, and so many widths, for its median to be steady.
FLANK_BINS = 24
FLANK_WIDTHS = 4
# A broad hump passes the F test when it is barely there, so it must also be this many times higher.
LEAST_RATIO = 3.0


def significant_peaks(density: Floats) -> list[int]:
    """Indices into a padded Hann periodogram, the highest first."""
    found = find_peaks(density, LEAST_HEIGHT * density.max(), distance=PADDING)[0]
    highest = found[np.argsort(-density[found])][:MOST_CANDIDATES]
    smoothed = {width: uniform_filter1d(density, (width - 1) * PADDING + 1) for width in WIDTHS}
    peaks = [i for i in highest if any(_stands_out(density, smoothed[w], i, w) for w in WIDTHS)]
    return list(map(int, peaks[:MOST_PEAKS]))


def _stands_out(density: Floats, smoothed: Floats, index: int, width: int) -> bool:
    """An F test of the power about `index` against that of the louder flank."""
    near = 2 * width * PADDING
    is_overshadowed = density[max(index - near, 0) : index + near].max() > density[index]
    if is_overshadowed or index < near - PADDING // 2:
        return False
    offsets = near + PADDING * np.arange(max(FLANK_BINS, FLANK_WIDTHS * width))
    below = index - offsets[index - offsets >= PADDING]
    above = index + offsets[index + offsets < len(density)]
    if width > 1 and not (len(below) and len(above)):
        return False
    # With little on one side, a peak must rise above noise that grows as a square towards that end.
    end = len(density)
    red = (above / index) ** 2 if len(below) < len(offsets) / 2 else 1.0
    blue = ((end - below) / (end - index)) ** 2 if len(above) < len(offsets) / 2 else 1.0
    flanks = [flank for flank in (density[below] * blue, density[above] * red) if len(flank)]
    if not flanks:
        return False
    # The median ignores other peaks. Of a bin's power, it is ln 2 times the mean.
    level = max(np.median(flank) for flank in flanks) / np.log(2)
    # A bin has two degrees of freedom. The window, and then the median, each waste about a third.
    freedom = max(2, 4 * width / 3), len(below) + len(above)
    tests = len(density) / (PADDING * width)
    ratio = fdtri(*freedom, 1 - FALSE_ALARMS / tests)
    return bool(smoothed[index] > max(ratio, LEAST_RATIO) * level)
