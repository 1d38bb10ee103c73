"""The result of `spod`."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd
from jaxtyping import Complex, Float

from jaxsurr import data
from jaxsurr._display import Described, Facts, listing
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.field.modal._peaks import significant_peaks
from jaxsurr.field.modal._welch import (
    Averaged,
    Segments,
    band_factors,
)


@dataclass(frozen=True, eq=False, repr=False)
class Spod(Averaged):
    """The result of `spod`: at each frequency, the coherent structures by falling energy.

    Attributes:
        frequency: (frequencies,), rising. Complex data have both signs.
        energy: (frequencies, all modes), a spectral density. Its sum times `bin_width` estimates
            the variance, integrated over the cells' areas or else summed over the cells.
        shapes: (frequencies, modes, *space), complex, and orthonormal over those areas at each
            frequency. A mode whose energy is lost in rounding is zero.
        is_complex: whether the snapshots were.
        grid: their grid. `grid.labelled(fields)` gives fields its coordinates.
        in_hertz: whether the times stated a unit. If not, frequencies are in cycles per unit time.

    `Averaged` describes `bin_width`, `segment`, `segments`, `freedom` and `confidence`.
    """

    frequency: Floats
    energy: Float[np.ndarray, "frequencies modes"]
    shapes: Complex[np.ndarray, "frequencies modes *space"]
    is_complex: bool
    grid: data.Grid
    _segments: Segments
    in_hertz: bool = False

    @property
    def lower(self) -> Float[np.ndarray, "frequencies modes"]:
        """The lower end of each energy's confidence band."""
        return self.energy * self._band[0][:, None]

    @property
    def upper(self) -> Float[np.ndarray, "frequencies modes"]:
        """The upper end of each energy's confidence band."""
        return self.energy * self._band[1][:, None]

    @cached_property
    def peaks(self) -> pd.DataFrame:
        """The peaks of the leading energy that stand out of the broadband level, highest first.

        `frequency` is interpolated, and the index is that of the nearest bin. The `lower` end of
        the band about a peak's `energy` is above the `background` beside it. `share` is the leading
        mode's part of all the energy at that frequency.
        """
        leading = self.energy[:, 0]
        peaks = significant_peaks(
            leading, self._segments, is_complex=self.is_complex, confidence=self.confidence
        )
        at = np.array([peak.at for peak in peaks], int)
        columns = {
            "frequency": [self.bin_width * peak.bin for peak in peaks],
            "energy": leading[at],
            "lower": self.lower[at, 0],
            "background": [peak.background for peak in peaks],
            "share": leading[at] / self.energy[at].sum(axis=1),
        }
        return pd.DataFrame(columns, pd.Index(at, name="bin"), dtype=float)

    @property
    def strongest(self) -> int:
        """The index of the highest peak, or if there is none, of the highest energy."""
        return int(self.peaks.index[0] if len(self.peaks) else self.energy[:, 0].argmax())

    def table(self, modes: int = 3) -> pd.DataFrame:
        """By frequency: the `total` energy, and that of the leading modes with their bands."""
        columns = {"total": self.energy.sum(axis=1)}
        named = {"energy": self.energy, "lower": self.lower, "upper": self.upper}
        for mode in range(min(modes, self.energy.shape[1])):
            columns |= {f"{name}_{mode + 1}": values[:, mode] for name, values in named.items()}
        return pd.DataFrame(columns, pd.Index(self.frequency, name="frequency"))

    def at(self, frequency: float) -> Complex[np.ndarray, " modes *space"]:
        """The modes at the nearest of the result's frequencies.

        Args:
            frequency: in the unit of the result's own.

        Returns:
            (modes, *space), by falling energy.

        Raises:
            InputError: if the frequency is outside the spectrum.
        """
        return np.asarray(self.shapes[self.nearest(frequency)])

    def nearest(self, frequency: float) -> int:
        """The index of the nearest frequency, or an `InputError` outside the spectrum."""
        low, high = self.frequency[[0, -1]]
        reach = self.bin_width / 2
        if not (isinstance(frequency, Real) and low - reach <= float(frequency) <= high + reach):
            raise InputError(
                f"The frequencies are from {low:.4g} to {high:.4g}, not {frequency!r}."
            )
        return int(np.abs(self.frequency - float(frequency)).argmin())

    def facts(self) -> Facts:
        """The lines that printing the result shows."""
        # A single segment has a single mode, whose share says nothing.
        told = ", where the leading mode has {:.0%} of the energy" if self.segments > 1 else ""
        unit = " Hz" if self.in_hertz else ""
        peaks = [
            f"frequency {frequency:.4g}{unit}{told.format(share)}"
            for frequency, share in self.peaks[["frequency", "share"]].to_numpy()
        ]
        return [*listing("Peaks", peaks or ["none"]), *self.averaging()]

    @cached_property
    def _band(self) -> tuple[Floats, Floats]:
        return band_factors(self._segments.freedom(self.is_complex), self.confidence)

    __repr__ = Described.__str__
