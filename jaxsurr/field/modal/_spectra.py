"""Spectra of the latents and of other signals, with their peaks matched to DMD's."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.interpolate import make_interp_spline
from scipy.signal import periodogram

from jaxsurr import data
from jaxsurr._display import Described, Facts
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.field._fit import fit_field
from jaxsurr.field._products import Snapshots
from jaxsurr.field.modal._dmd import Modes, dmd
from jaxsurr.field.modal._peaks import PADDING, significant_peaks
from jaxsurr.field.modal._time_steps import required_times, uneven_steps
from jaxsurr.field.model._model import FieldModel

# With fewer, the Hann window's main lobe would fill the whole spectrum.
FEWEST_SNAPSHOTS = 8


@dataclass(frozen=True, eq=False, repr=False)
class Spectra(Described):
    """The result of `spectra`. Strouhal numbers are frequency × length / speed.

    Attributes:
        power: each signal's power spectral density, indexed by Strouhal number.
        peaks: each signal's highest peaks that stand out of the broadband level, with their
            `height` over its highest. `dmd` is the strongest DMD mode within `resolution` of the
            peak, or NaN.
        modes: the DMD of the snapshots.
        resolution: one over the record's duration, as a Strouhal number.
        time_scale: length / speed.
    """

    power: pd.DataFrame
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
        return [*peaks, ("Resolution", f"{self.resolution:.3g}")]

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
) -> Spectra:
    """Hann periodograms of a record's latents z1, z2, ... and of signals such as a force.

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

    Returns:
        The `Spectra`: each signal's power, and its peaks beside the DMD modes that they match.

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
    snapshots = data.opened(snapshots)
    grid, (case,) = data.on_one_grid([snapshots], ["The record"], times=times, dt=dt)
    clock = required_times(case.times)
    if len(clock) < FEWEST_SNAPSHOTS:
        raise InputError(
            f"A spectrum needs at least {FEWEST_SNAPSHOTS} snapshots, not {len(clock)}."
        )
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
    fields = case.values
    if len(uneven_steps(clock)):
        table = _resampled(table, clock)
        fields = grid.fields(_resampled(grid.cells(fields), clock))
    step = np.ptp(clock) / (len(clock) - 1)
    scale = length / speed
    modes = dmd(fields, dt=step, rank=rank, weights=grid.areas, channels=grid.channels)
    strouhal, density = periodogram(table, scale / step, "hann", PADDING * len(clock), axis=0)
    power = pd.DataFrame(density, pd.Index(strouhal, name="strouhal"), list(series))
    resolution = scale / (step * len(clock))
    return Spectra(power, _peaks(power, modes, scale, resolution), modes, resolution, scale)


def _resampled(values: Snapshots, clock: Floats) -> Floats:
    """Interpolated linearly at as many even times."""
    even = np.linspace(clock[0], clock[-1], len(clock))
    return make_interp_spline(clock, np.asarray(values), k=1)(even)


def _peaks(power: pd.DataFrame, modes: Modes, scale: float, resolution: float) -> pd.DataFrame:
    """Each signal's significant peaks, beside the strongest DMD mode that lies at each."""
    of_modes = scale * modes.frequency
    rows = []
    for name, density in power.items():
        found = density.iloc[significant_peaks(density.to_numpy())]
        for strouhal, height in found.items():
            near = np.flatnonzero((of_modes > 0) & (np.abs(of_modes - strouhal) <= resolution))
            match = (of_modes[near[0]], modes.amplitude[near[0]]) if len(near) else (np.nan, np.nan)
            rows.append((name, strouhal, height / found.max(), *match))
    numbers = ["strouhal", "height", "dmd", "dmd_amplitude"]
    return pd.DataFrame(rows, columns=["signal", *numbers]).astype(dict.fromkeys(numbers, float))
