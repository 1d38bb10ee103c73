"""The peaks of a Welch spectrum that broadband noise would not have."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.special import chdtri, fdtri

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.field.modal._welch import Segments, band_factors

# The chance that a signal of noise shows any peak is under this.
FALSE_ALARMS = 0.01
# That chance is shared among the widths, the two flank lengths and the choice of segment. Noise of
# many colours and lengths shows that this many shares are enough.
SHARES = 8
MOST_PEAKS = 5
# Of the highest power. Below it lie the harmonics of rounding.
LEAST_HEIGHT = 1e-8
# A tone fills one bin. Turbulent shedding is broad, so power is also averaged over these numbers of
# bins. A width and a bin further off start the flanks that give the broadband level.
WIDTHS = (3, 9, 27, 81, 243, 729)
# Flanks of (bins, widths): a long one is steady, and a short one follows a sloping spectrum.
FLANKS = ((20, 4), (2, 2))
# A median ignores other peaks, and has this share of the degrees of freedom of a mean.
MEDIAN_EFFICIENCY = 0.65
# A flank that the spectrum's end cuts short may be too rough to test. The peak must then be this
# many times higher than it, and stand out of the other flank, continued to that end at a
# random walk's slope. Under three periods there is no such flank, so the slope is a steeper one.
ABOVE_CUT_FLANK = 10.0
SLOPE, BLIND_SLOPE = 2, 4
# Nearer than this many bins to either end, a peak merges with its mirror image.
NEAREST_END = 1.5
# A tone spreads over this many bins to each side.
MAIN_LOBE = 2


class Peak(NamedTuple):
    at: int  # an index into the spectrum
    bin: float  # its frequency, interpolated
    width: int  # the fewest bins over which it stands out
    background: float  # the broadband level beside it


def significant_peaks(
    density: Floats,
    segments: Segments,
    padding: int = 1,
    *,
    is_complex: bool = False,
    confidence: float = 0.95,
) -> list[Peak]:
    """The peaks of a density at `segments.bins`, the highest first.

    A peak passes an F test against the median power on each side of it. Its confidence band also
    lies above that level, and above the band of the dip between it and any higher peak.
    """
    if is_complex:  # each sign of frequency is a spectrum of its own
        zero = len(density) // 2
        halves = {1: density[zero:], -1: density[zero::-1]}
    else:
        zero = 0
        halves = {1: density}
    freedom = segments.freedom_of_means()
    lower, upper = band_factors(freedom[1], confidence)
    chance = FALSE_ALARMS / SHARES * padding / len(density)
    least = LEAST_HEIGHT * density.max()
    found = [
        peak._replace(at=zero + sign * peak.at, bin=sign * peak.bin)
        for sign, half in halves.items()
        for peak in _Spectrum(half, half, padding, freedom, chance, segments.count == 1).peaks(
            least
        )
    ]
    kept: list[Peak] = []
    for peak in sorted(found, key=lambda peak: -density[peak.at]):
        dips = [density[min(peak.at, k.at) : max(peak.at, k.at) + 1].min() for k in kept]
        if lower * density[peak.at] > max(peak.background, upper * max(dips, default=0)):
            kept.append(peak)
    return kept[:MOST_PEAKS]


@dataclass(frozen=True)
class _Spectrum:
    """A density from zero to the Nyquist frequency."""

    density: Floats
    broadband: Floats  # the same, with NaN where a tone is known to be
    padding: int
    freedom: Floats  # of the mean over each number of bins
    chance: float  # of a false peak in one bin
    is_whole: bool  # of one segment, so that no longer one could show a peak's other side

    def peaks(self, least: float) -> list[Peak]:
        """Those above `least` that pass the F test, each at the least width at which it does."""
        found = self._further([], 1, least)
        if found:  # a strong tone's lobe is no part of the broadband level beside its harmonic
            broadband = self.broadband.copy()
            reach = MAIN_LOBE * self.padding - 1
            for tone in found:
                broadband[max(tone.at - reach, 0) : tone.at + reach + 1] = np.nan
            found += replace(self, broadband=broadband)._further(found, 1, least)
        for width in (width for width in WIDTHS if 2 * width * self.padding < len(self.density)):
            found += self._further(found, width, least)
        return found

    def _further(self, known: list[Peak], width: int, least: float) -> list[Peak]:
        margin = math.ceil(NEAREST_END * self.padding)
        reach = width * self.padding + self.padding // 2
        is_top = self.density == maximum_filter1d(self.density, 2 * reach + 1)
        is_top[[peak.at for peak in known]] = False
        tops = margin + np.flatnonzero((is_top & (self.density > least))[margin:-margin])
        if not len(tops):
            return []
        power = uniform_filter1d(self.density, (width - 1) * self.padding + 1)[tops]
        # Even against a level that is known exactly, a peak needs this ratio. Few tops have it.
        needed = chdtri(self.freedom[width], self.chance * width) / self.freedom[width]
        found: dict[int, Peak] = {}
        for bins, widths in FLANKS:
            offsets = (width + 1 + np.arange(bins + widths * width)) * self.padding
            places = tops[:, None, None] + np.array([-offsets, offsets])
            levels = self._level(self._values(places))[0]
            louder = np.fmax.reduce(levels, axis=1)
            for j in np.flatnonzero(power > min(needed, ABOVE_CUT_FLANK) * louder):
                top = int(tops[j])
                if top not in found and self._stands_out(top, power[j], width, places[j]):
                    found[top] = Peak(top, self._bin(top), width, louder[j])
        return list(found.values())

    def _stands_out(self, top: int, power: float, width: int, places: Indices) -> bool:
        """Of both flanks, whose `places` are two rows: those below the top, and those above."""
        flanks = self._values(places)
        levels, freedom = self._level(flanks)
        is_over = self._exceeds(power, width, levels, freedom)
        if is_over.all() or not is_over.any():
            return bool(is_over.all())
        cut, other = np.argsort(is_over)
        end = cut * (len(self.density) - 1)
        if abs(places[cut, -1] - top) <= abs(end - top) - self.padding:
            return False  # the flank is whole
        is_blind = np.isnan(levels[cut])
        is_high = (
            self.is_whole and width == 1 if is_blind else power > ABOVE_CUT_FLANK * levels[cut]
        )
        rise = ((places[other] - end) / (top - end)) ** (BLIND_SLOPE if is_blind else SLOPE)
        return bool(is_high and self._exceeds(power, width, *self._level(flanks[other] * rise)))

    def _values(self, places: Indices) -> Floats:
        """NaN within a bin of either end, where the estimate is biased, and beyond."""
        is_inside = (places >= self.padding) & (places < len(self.density) - self.padding)
        return np.where(is_inside, self.broadband.take(places, mode="clip"), np.nan)

    def _level(self, flanks: Float[np.ndarray, "... bins"]) -> tuple[Floats, Floats]:
        """Each flank's mean power, from its median, and the degrees of freedom of that."""
        bins = flanks.shape[-1]
        count = np.maximum(bins - np.isnan(flanks).sum(axis=-1), 1)
        ordered = np.sort(flanks).ravel()  # NaN comes last in each flank
        starts = np.arange(0, flanks.size, bins).reshape(np.shape(count))
        median = (ordered[starts + (count - 1) // 2] + ordered[starts + count // 2]) / 2
        of_one = self.freedom[1]
        level = median * of_one / chdtri(of_one, 0.5)
        return level, np.maximum(MEDIAN_EFFICIENCY * self.freedom[count], of_one)

    def _exceeds(self, power: float, width: int, level: Floats, freedom: Floats) -> Mask:
        ratio = fdtri(self.freedom[width], freedom, 1 - self.chance * width)
        return np.asarray(power > ratio * level)

    def _bin(self, top: int) -> float:
        """The vertex of a parabola through the logarithms about a maximum."""
        before, at, after = np.log(self.density[top - 1 : top + 2] + np.finfo(float).tiny)
        bend = 2 * at - before - after
        return float(top + ((after - before) / (2 * bend) if bend else 0)) / self.padding
