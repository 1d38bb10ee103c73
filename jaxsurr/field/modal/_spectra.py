"""Welch spectra of the latents and of other signals, with their peaks matched to DMD's."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.interpolate import make_interp_spline

from jaxsurr import data
from jaxsurr._display import Described, Facts
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.field._fit import fit_field
from jaxsurr.field._products import Snapshots
from jaxsurr.field.modal._default_segment import default_segment
from jaxsurr.field.modal._dmd import dmd
from jaxsurr.field.modal._modes import Modes
from jaxsurr.field.modal._peaks import significant_peaks
from jaxsurr.field.modal._time_steps import required_times, uneven_steps
from jaxsurr.field.modal._welch import (
    Averaged,
    Segments,
    band_factors,
    check_confidence,
    check_length,
    segments_of,
)
from jaxsurr.field.model._model import FieldModel

# The spectra have this many values to a bin, so that a tone between two bins keeps its height.
PADDING = 16
# Latents after these have no say in the default segment.
LEADING_LATENTS = 3
PEAK_COLUMNS = ["strouhal", "height", "dmd", "dmd_amplitude", "power", "lower", "background"]


@dataclass(frozen=True, eq=False, repr=False)
class Spectra(Averaged):
    """The result of `spectra`. Strouhal numbers are frequency × length / speed.

    Attributes:
        power: each signal's power spectral density, indexed by Strouhal number.
        lower, upper: its confidence band, in tables of the same shape.
        peaks: each signal's highest peaks that stand out of the broadband level, with their
            `height` over its highest. `dmd` is the strongest DMD mode at the peak, or NaN. The
            `lower` end of the band about a peak's `power` is above the `background` beside it.
        modes: the DMD of the snapshots.
        resolution: one over the record's duration, as a Strouhal number.
        time_scale: length / speed.

    `Averaged` describes `bin_width`, `segment`, `segments`, `freedom` and `confidence`.
    """

    power: pd.DataFrame
    lower: pd.DataFrame
    upper: pd.DataFrame
    peaks: pd.DataFrame
    modes: Modes
    resolution: float
    time_scale: float = 1.0

    def facts(self) -> Facts:
        """The lines that printing the spectra shows."""
        peaks = []
        for name in self.power:
            at = ", ".join(f"{s:.4g}" for s in self.peaks["strouhal"][self.peaks["signal"] == name])
            peaks.append((str(name), f"peaks at {at}" if at else "no peak"))
        return [*peaks, *self.averaging()]

    __repr__ = Described.__str__


def spectra(
    snapshots: Any,
    *,
    model: FieldModel | None = None,
    condition: Any = None,
    signals: Mapping[str, Any] | None = None,
    dt: float | None = None,
    times: Any = None,
    length: float = 1.0,
    speed: float = 1.0,
    rank: int | None = None,
    segment: int | None = None,
    overlap: float = 0.5,
    confidence: float = 0.95,
) -> Spectra:
    """Welch spectra of a record's latents z1, z2, ... and of signals such as a force.

    Args:
        snapshots: (time, *space). Uneven steps are resampled.
        model: encodes the snapshots. By default, two POD modes of the record do.
        condition: of the record, at which `model` encodes it.
        signals: further series by name, with a value for each snapshot.
        dt: the time step, unless `times` or a DataArray gives the times.
        times: of the snapshots, in place of `dt`.
        length: the reference length of the Strouhal number.
        speed: its reference speed.
        rank: the most modes of the DMD.
        segment: the snapshots in each Hann-windowed segment. Longer ones give finer bins and wider
            bands. By default about 4 √snapshots, or as many more as the record's peaks need.
        overlap: the share of a segment that the next one repeats.
        confidence: of the bands.

    Returns:
        The `Spectra`: each signal's power with its band, and its peaks beside the DMD modes that
        they match. Fewer than 1 in 100 signals of noise show a peak.

    Raises:
        InputError: if the time step is unknown, the record is steady or too short, or a signal
            does not have a number for each snapshot.

    Example:
        >>> import numpy as np
        >>> import jaxsurr as js
        >>> t, x = np.ogrid[:100:0.25, :6:0.2]
        >>> peaks = js.spectra(np.sin(x - 2 * np.pi * 0.2 * t), dt=0.25).peaks
        >>> peaks[["signal", "strouhal", "dmd"]].round(3).values.tolist()
        [['z1', 0.2, 0.2], ['z2', 0.2, 0.2]]
    """
    if not all(isinstance(scale, Real) and 0 < float(scale) < np.inf for scale in (length, speed)):
        raise InputError(f"length and speed are positive numbers, not {length!r} and {speed!r}.")
    check_confidence(confidence)
    snapshots = data.opened(snapshots)
    grid, (case,) = data.on_one_grid([snapshots], ["The record"], times=times, dt=dt)
    clock = required_times(case.times)
    check_length(len(clock))
    if model is None:  # from the values in hand, so that a file is not read again
        options: Any = {"weights": grid.areas, "channels": grid.channels, "times": clock}
        model = fit_field([case.values], {"case": [0]}, latents=2, discard=0, **options)
        if model.fluctuation is None:
            raise InputError("The record is steady, so it has no spectrum.")
        z = model.fluctuation.latents
    elif condition is None:
        raise InputError(f"Give the record's condition: {', '.join(model.conditions)}.")
    else:
        z = model.encode(snapshots, condition)

    series = {f"z{j}": latent for j, latent in enumerate(z.T, 1)}
    for name, values in (signals or {}).items():
        if name in series:
            raise InputError(f"Signal {name!r} has the name of a latent. Rename it.")
        series[name] = values = np.asarray(values)
        is_numeric = values.dtype.kind in "fiu" and np.isfinite(values).all()
        if values.shape != clock.shape or not is_numeric:
            raise InputError(f"Signal {name!r} needs a number for each of {len(clock)} snapshots.")

    table = np.column_stack(list(series.values()))
    table = table.astype(float)
    fields = case.values
    if len(uneven_steps(clock)):
        table = _resampled(table, clock)
        fields = grid.fields(_resampled(grid.cells(fields), clock))
    step = np.ptp(clock) / (len(clock) - 1)
    scale = length / speed
    if segment is None:
        segment = default_segment(np.delete(table, slice(LEADING_LATENTS, z.shape[1]), axis=1))
    segments = segments_of(len(clock), segment, overlap)
    modes = dmd(fields, dt=step, rank=rank, weights=grid.areas, channels=grid.channels)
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
        resolution=scale / (step * len(clock)),
        time_scale=scale,
        **segments.settings(bin_width, confidence),
    )


def _resampled(values: Snapshots, clock: Floats) -> Floats:
    """Interpolated linearly at as many even times."""
    even = np.linspace(clock[0], clock[-1], len(clock))
    return make_interp_spline(clock, np.asarray(values), k=1)(even)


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
