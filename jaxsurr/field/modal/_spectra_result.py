"""The result of `spectra`, and its estimate from a record's series."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._display import Described, Facts
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats
from jaxsurr.field.modal._default_segment import default_segment
from jaxsurr.field.modal._dmd import dmd
from jaxsurr.field.modal._modes import Modes
from jaxsurr.field.modal._peaks import significant_peaks
from jaxsurr.field.modal._stretches import Stretches
from jaxsurr.field.modal._time_steps import (
    in_seconds,
    required_times,
    uneven_steps,
)
from jaxsurr.field.modal._welch import (
    FEWEST_SNAPSHOTS,
    Averaged,
    Segments,
    band_factors,
    segments_of,
)

# The spectra have this many values to a bin, so that a tone between two bins keeps its height.
PADDING = 16
# Latents after these have no say in the default segment.
LEADING_LATENTS = 3
# A warning says so if gaps leave less than this share of the snapshots in a segment.
LEAST_USED = 0.5
PEAK_COLUMNS = ["strouhal", "height", "dmd", "dmd_amplitude", "power", "lower", "background"]


@dataclass(frozen=True, eq=False, repr=False)
class Spectra(Averaged):
    """The result of `spectra`. Strouhal numbers are frequency × length / speed.

    Without a length or a speed they are plain frequencies: in hertz, if the times state a unit.

    Attributes:
        power: each signal's power spectral density, indexed by Strouhal number.
        lower, upper: its confidence band, in tables of the same shape.
        peaks: each signal's highest peaks that stand out of the broadband level, with their
            `height` over its highest. `dmd` is the strongest DMD mode at the peak, or NaN. The
            `lower` end of the band about a peak's `power` is above the `background` beside it.
        modes: the DMD of the snapshots; if they have gaps in time, of the longest stretch.
        resolution: one over the duration of those, as a Strouhal number.
        time_scale: length / speed.
        quantity: what `strouhal` holds: "Strouhal number", "frequency [Hz]" or "frequency".
        gaps: how many gaps in time the segments avoid.

    `Averaged` describes `bin_width`, `segment`, `segments`, `freedom` and `confidence`.
    """

    power: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame
    peaks: pd.DataFrame
    modes: Modes
    resolution: float
    time_scale: float = 1.0
    quantity: str = "frequency"
    gaps: int = 0

    def facts(self) -> Facts:
        """The lines that printing the spectra shows."""
        peaks = []
        for name in self.power:
            at = ", ".join(f"{s:.4g}" for s in self.peaks["strouhal"][self.peaks["signal"] == name])
            peaks.append((str(name), f"peaks at {at}" if at else "no peak"))
        return [*peaks, *self.averaging()]

    def averaging(self) -> Facts:
        """The lines about the axis, the segments and the bands."""
        avoided = f"{self.gaps} in time, which no segment spans; DMD is of the longest stretch"
        gaps = [("Gaps", avoided)] if self.gaps else []
        return [("Axis", self.quantity), *gaps, *super().averaging()]

    __repr__ = Described.__str__


def estimated(
    grid: data.Grid,
    case: data.Snapshots,
    series: dict[str, Any],
    latents: int,
    scale: float | None = None,
    rank: int | None = None,
    segment: int | None = None,
    overlap: float = 0.5,
    confidence: float = 0.95,
) -> Spectra:
    """`series` starts with so many `latents`. `scale` is length / speed, if either was given."""
    stretches = Stretches.of(required_times(case.times))
    lengths, longest = stretches.lengths, stretches.longest
    if max(lengths) < FEWEST_SNAPSHOTS:
        raise InputError(
            f"A spectrum needs {FEWEST_SNAPSHOTS} snapshots between gaps in time, not "
            f"{max(lengths)}. If they were taken evenly, pass dt (--dt)."
        )
    table = np.column_stack(list(series.values())).astype(float)
    if segment is None:
        leading = np.delete(table, slice(LEADING_LATENTS, latents), axis=1)
        segment = default_segment(np.asarray(stretches.even(leading, longest)))
    segments = segments_of(lengths, segment, overlap)
    _warn_of_unused(segments)
    table = np.vstack([stretches.even(table, rows) for rows in stretches.rows])

    fields = case.values
    if len(lengths) > 1 or len(uneven_steps(stretches.times)):
        fields = grid.fields(np.asarray(stretches.even(grid.cells(fields), longest)))
    seconds = in_seconds(case.time_unit)
    step = stretches.step * (seconds or 1.0)
    modes = dmd(fields, dt=step, rank=rank, weights=grid.areas, channels=grid.channels)
    modes = replace(modes, times=stretches.step * np.arange(len(fields)), seconds=seconds)

    quantity = "Strouhal number" if scale else "frequency [Hz]" if seconds else "frequency"
    scale = scale or 1.0
    bin_width = scale / (step * segment)
    strouhal = pd.Index(bin_width * segments.bins(padding=PADDING), name="strouhal")
    power = pd.DataFrame(step / scale * segments.density(table, PADDING), strouhal, list(series))
    lower, upper = band_factors(segments.freedom(padding=PADDING), confidence)
    return Spectra(
        power=power,
        lower=power.mul(lower, axis=0),
        upper=power.mul(upper, axis=0),
        peaks=_peaks(power, lower, segments, confidence, modes, scale),
        modes=modes,
        resolution=scale / (step * len(fields)),
        time_scale=scale,
        quantity=quantity,
        gaps=len(lengths) - 1,
        **segments.settings(bin_width, confidence),
    )


def _warn_of_unused(segments: Segments) -> None:
    used = sum(each for each in segments.stretches if each >= segments.length)
    if used < LEAST_USED * (total := sum(segments.stretches)):
        warnings.warn(
            f"Only {used} of {total} snapshots lie in stretches between gaps in time that hold a "
            f"segment of {segments.length}. A shorter segment (--segment) uses more.",
            DataWarning,
            stacklevel=4,
        )


def _peaks(
    power: pd.DataFrame,
    lower: Floats,
    segments: Segments,
    confidence: float,
    modes: Modes,
    scale: float,
) -> pd.DataFrame:
    """Each signal's significant peaks, beside the strongest DMD mode that lies at each."""
    bin_width = power.index[PADDING]
    reach = bin_width * max(1 / 2, segments.length / len(modes.times))
    of_modes = scale * modes.frequency
    rows = []
    for name, column in power.items():
        density = column.to_numpy()
        peaks = significant_peaks(density, segments, PADDING, confidence=confidence)
        for peak in peaks:
            strouhal = bin_width * peak.bin
            top = density[peak.at]
            near = np.flatnonzero((of_modes > 0) & (np.abs(of_modes - strouhal) <= reach))
            match = (of_modes[near[0]], modes.amplitude[near[0]]) if len(near) else (np.nan, np.nan)
            levels = top, top * lower[peak.at], peak.background
            rows.append((name, strouhal, top / density[peaks[0].at], *match, *levels))
    table = pd.DataFrame(rows, columns=["signal", *PEAK_COLUMNS])
    return table.astype(dict.fromkeys(PEAK_COLUMNS, float))
