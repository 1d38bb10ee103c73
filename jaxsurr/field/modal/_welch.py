"""Welch's estimate of a spectrum: its overlapping segments, and the confidence that they give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from jaxtyping import Float, Inexact
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.special import chdtri

from jaxsurr._display import Described, Facts
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.field._options import check_whole

# With fewer, the window's main lobe would fill the whole spectrum.
FEWEST_SNAPSHOTS = 8
# More overlap costs time and adds no degrees of freedom.
MOST_OVERLAP = 0.9
# Each is a raised cosine, and this is its mean.
WINDOWS = {"hann": 0.5, "hamming": 0.54}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Averaged(Described):
    """What the results of `spectra` and `spod` say of their segments.

    Attributes:
        bin_width: one over a segment's duration, in the unit of the result's frequencies.
        segment: the snapshots in a segment.
        segments: how many were averaged.
        freedom: the estimate's degrees of freedom, away from the ends of the spectrum.
        confidence: the chance that the band holds the true density, at any one frequency.
    """

    bin_width: float
    segment: int
    segments: int
    freedom: float
    confidence: float

    @property
    def band(self) -> str:
        """The confidence band in words."""
        lower, upper = band_factors(self.freedom, self.confidence)
        level = f"{100 * self.confidence:g}% confidence"
        return f"{lower:.3g} to {upper:.3g} times the estimate, at {level}"

    def averaging(self) -> Facts:
        """The lines about the segments and the bands."""
        bins = f"for bins {self.bin_width:.3g} wide"
        return [
            ("Segments", f"{self.segments} of {self.segment} snapshots, {bins}"),
            ("Bands", self.band),
        ]


@dataclass(frozen=True, eq=False)
class Segments:
    """Parts of a record, `hop` snapshots apart, each tapered by the `window`. None spans a gap.

    Frequencies here are in bins: cycles per segment.
    """

    window: Float[np.ndarray, " length"]  # of unit norm
    hop: int
    stretches: tuple[int, ...]  # the snapshots from each gap in time to the next

    @property
    def length(self) -> int:
        return len(self.window)

    @property
    def counts(self) -> list[int]:
        """The segments in each stretch."""
        return [max(1 + (each - self.length) // self.hop, 0) for each in self.stretches]

    @property
    def count(self) -> int:
        return sum(self.counts)

    def taper(
        self, series: Inexact[np.ndarray, "time series"], out: Any = None
    ) -> Inexact[np.ndarray, "length segments series"]:
        """The windowed segments."""
        parts = np.split(series, np.cumsum(self.stretches[:-1], dtype=int))
        views = [
            sliding_window_view(part, self.length, axis=0)[:: self.hop]
            for part in parts
            if len(part) >= self.length
        ]
        stretches = views[0] if len(views) == 1 else np.concatenate(views)
        window = self.window.astype(series.real.dtype)
        # On short rows, einsum takes half the time of a product that broadcasts.
        return np.asarray(np.einsum("ksl,l->lks", stretches, window, out=out))

    def bins(self, is_complex: bool = False, padding: int = 1) -> Floats:
        """Rising from zero; for complex data, from minus the Nyquist frequency."""
        size = padding * self.length
        return (np.arange(size) - size // 2 if is_complex else np.arange(size // 2 + 1)) / padding

    def sides(self, is_complex: bool = False, padding: int = 1) -> Floats:
        """2 where a frequency of real data also stands for its negative, and 1 elsewhere."""
        bins = self.bins(is_complex, padding)
        return np.where(is_complex | (bins == 0) | (bins == self.length / 2), 1.0, 2.0)

    def density(
        self, series: Inexact[np.ndarray, "time series"], padding: int = 1
    ) -> Float[np.ndarray, "frequencies series"]:
        """The power spectral density about the record's mean, for a time step of 1."""
        is_complex = np.iscomplexobj(series)
        size = padding * self.length
        power = []
        # One series at a time, since its padded segments are many times its size.
        for tapered in self.taper(series - series.mean(axis=0)).T:
            waves = (
                fft.fftshift(fft.fft(tapered, size), 1) if is_complex else fft.rfft(tapered, size)
            )
            power.append(np.mean(np.abs(waves) ** 2, axis=0))
        return np.column_stack(power) * self.sides(is_complex, padding)[:, None]

    def freedom(self, is_complex: bool = False, padding: int = 1) -> Floats:
        """The degrees of freedom at each frequency: 2 a segment, less what overlap shares.

        Towards zero and the Nyquist frequency, real data have only half as many.
        """
        shared = self._correlation(padding)
        twice = 2 * np.arange(len(self.bins(is_complex, padding))) % len(shared)
        return 2 * self.count / (shared[0] + (not is_complex) * shared[twice])

    def freedom_of_means(self) -> Floats:
        """At index n, the degrees of freedom of the mean over n neighbouring bins."""
        shared = self._correlation(1)[: self.length // 2 + 1]
        pairs = np.cumsum(2 * np.cumsum(shared) - shared[0])
        return np.r_[0, 2 * self.count * np.arange(1, len(pairs) + 1) ** 2 / pairs]

    def settings(self, bin_width: float, confidence: float) -> dict[str, Any]:
        """The attributes of an `Averaged`."""
        return {
            "bin_width": float(bin_width),
            "segment": self.length,
            "segments": self.count,
            "freedom": float(self.freedom_of_means()[1]),
            "confidence": confidence,
        }

    def _correlation(self, padding: int) -> Floats:
        """Of two periodogram values by their distance in frequency, summed over segments."""
        total = np.zeros(padding * self.length)
        for apart in range(min(self.count, math.ceil(self.length / self.hop))):
            shift = apart * self.hop
            common = self.window[shift:] * self.window[: self.length - shift]
            pairs = 2 * sum(max(n - apart, 0) for n in self.counts) / self.count if apart else 1
            total += pairs * np.abs(fft.fft(common, len(total))) ** 2
        return total


def segments_of(
    snapshots: int | Sequence[int], length: int, overlap: float = 0.5, window: Any = "hann"
) -> Segments:
    """As many segments as fit in a record or its stretches, from the arguments of `spectra`."""
    stretches = tuple(np.atleast_1d(snapshots).tolist())
    check_whole("segment", length, FEWEST_SNAPSHOTS, max(stretches))
    if not (isinstance(overlap, Real) and 0 <= float(overlap) <= MOST_OVERLAP):
        raise InputError(f"overlap is a share of a segment, 0 to {MOST_OVERLAP}; not {overlap!r}.")
    taper = _taper(window, length)
    hop = int(length) - int(length * overlap)
    return Segments(taper / np.linalg.norm(taper), hop, stretches)


def _taper(window: Any, length: int) -> Floats:
    if isinstance(window, str) and window in WINDOWS:
        mean = WINDOWS[window]
        return mean - (1 - mean) * np.cos(2 * np.pi * np.arange(length) / length)
    taper = np.asarray(window)
    is_numeric = taper.dtype.kind in "fiu" and np.isfinite(taper).all() and taper.any()
    if not is_numeric or taper.shape != (length,):
        raise InputError(
            "window is 'hann', 'hamming', or a number for each snapshot of the segment that is "
            "given with it."
        )
    return taper.astype(float)


def check_length(snapshots: int) -> None:
    if snapshots < FEWEST_SNAPSHOTS:
        raise InputError(
            f"A spectrum needs at least {FEWEST_SNAPSHOTS} snapshots, not {snapshots}."
        )


def check_confidence(confidence: Any) -> None:
    if not (isinstance(confidence, Real) and 0 < float(confidence) < 1):
        raise InputError(f"confidence is between 0 and 1, such as 0.95; not {confidence!r}.")


def band_factors(freedom: Any, confidence: float) -> tuple[Floats, Floats]:
    """The true spectrum lies between these multiples of its estimate, by the χ² distribution."""
    tail = (1 - confidence) / 2
    distinct, place = np.unique(np.round(freedom, 6), return_inverse=True)  # most are equal
    lower = distinct / chdtri(distinct, tail)
    upper = distinct / chdtri(distinct, 1 - tail)
    return lower[place], upper[place]
