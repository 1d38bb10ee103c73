"""The length of Welch's segments, where the user gives none."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Inexact
from scipy.fft import prev_fast_len

from jaxsurr.field.modal._peaks import significant_peaks
from jaxsurr.field.modal._welch import segments_of

# A broadband record of n snapshots gets √n / 2 segments, so that its resolution and its confidence
# grow alike. They are at least this long.
SHORTEST = 16
# Each further try has this share of the segments.
FEWER = 0.75
# A segment holds so many periods of a signal's highest peak, which keeps its harmonics apart.
LEAST_PERIODS = 6
# Peaks under this share of a signal's highest are not worth wider bands.
LEAST_HEIGHT = 0.01
# Values to a bin: enough to lose little of a tone that lies between two.
PADDING = 4


class Line(NamedTuple):
    """A peak, in cycles per step."""

    frequency: float
    width: float
    height: float  # over that of its signal's highest


def default_segment(series: Inexact[np.ndarray, "time series"]) -> int:
    """The shortest segment that keeps the main peaks of the whole record's periodograms."""
    total = len(series)
    wanted = [[p for p in lines if p.height >= LEAST_HEIGHT] for lines in _lines(series, total)]
    slowest = min((abs(lines[0].frequency) for lines in wanted if lines), default=math.inf)
    halves = min(round(math.sqrt(total) / 2) + 1, 2 * total // SHORTEST)
    while halves > 2:  # a record of so many half segments
        length = 2 * int(prev_fast_len(total // halves))
        if not any(wanted):
            return length
        if length * slowest >= LEAST_PERIODS:
            pairs = zip(wanted, _lines(series, length), strict=True)
            if all(_keeps(lines, found, 1 / length) for lines, found in pairs):
                return length
        halves = int(FEWER * halves)
    return total


def _lines(series: Inexact[np.ndarray, "time series"], length: int) -> Iterator[list[Line]]:
    """Each series' peaks, with segments of that length."""
    segments = segments_of(len(series), length)
    for density in segments.density(series, PADDING).T:
        peaks = significant_peaks(density, segments, PADDING, is_complex=np.iscomplexobj(series))
        yield [
            Line(peak.bin / length, peak.width / length, density[peak.at] / density[peaks[0].at])
            for peak in peaks
        ]


def _keeps(wanted: list[Line], found: list[Line], bin_width: float) -> bool:
    """Whether each wanted peak has one of its own among those found."""
    spare = [line.frequency for line in found]
    for line in wanted:
        gaps = np.abs(np.array(spare) - line.frequency)
        if gaps.min(initial=math.inf) > line.width + bin_width:
            return False
        del spare[gaps.argmin()]
    return True
