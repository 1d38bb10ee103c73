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
MOST_PEAKS, MOST_CANDIDATES = 3, 40
FALSE_ALARMS = 1e-4  # in a signal of pure noise
# A peak is averaged over each of these numbers of bins in turn: a tone is narrow, and turbulent
# shedding broad. Beside it, from twice that far off, lie the flanks that give the broadband level.
WIDTHS = (1, 4, 16, 64, 256)
FLANK_BINS, FLANK_WIDTHS = 24, 4
LEAST_RATIO = 3.0


def significant_peaks(density: Floats) -> list[int]:
    """Indices into a padded Hann periodogram, the highest first."""
    found = find_peaks(density, LEAST_HEIGHT * density.max(), distance=PADDING)[0]
    highest = found[np.argsort(-density[found])][:MOST_CANDIDATES]
    smoothed = {width: uniform_filter1d(density, (width - 1) * PADDING + 1) for width in WIDTHS}
    return [
        int(index)
        for index in highest
        if any(_stands_out(density, smoothed[width], index, width) for width in WIDTHS)
    ][:MOST_PEAKS]


def _stands_out(density: Floats, smoothed: Floats, index: int, width: int) -> bool:
    """An F test of the power about `index` against that of the louder flank."""
    near = 2 * width * PADDING
    if (
        index < near - PADDING // 2
        or density[max(index - near, 0) : index + near].max() > density[index]
    ):
        return False
    offsets = near + PADDING * np.arange(max(FLANK_BINS, FLANK_WIDTHS * width))
    below, above = index - offsets, index + offsets
    below, above = below[below >= PADDING], above[above < len(density)]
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
