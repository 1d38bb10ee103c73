"""Welch spectra of the latents and of other signals, with their peaks matched to DMD's."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr.field._fit import fit_field
from jaxsurr.field.modal._fitted_cases import kept_case, on_clock_of
from jaxsurr.field.modal._spectra_result import Spectra, estimated
from jaxsurr.field.modal._time_steps import (
    required_times,
    stated_time_unit,
)
from jaxsurr.field.modal._welch import (
    check_confidence,
    check_length,
)
from jaxsurr.field.model._model import FieldModel


def spectra(
    snapshots: Any,
    *,
    model: FieldModel | None = None,
    condition: Any = None,
    signals: Mapping[str, Any] | None = None,
    dt: float | None = None,
    times: Any = None,
    length: float | None = None,
    speed: float | None = None,
    rank: int | None = None,
    segment: int | None = None,
    overlap: float = 0.5,
    confidence: float = 0.95,
) -> Spectra:
    """Welch spectra of a record's latents z1, z2, ... and of signals such as a force.

    Args:
        snapshots: (time, *space). Uneven steps are resampled, and no segment spans a gap in time.
        model: encodes the snapshots. By default, two POD modes of the record do.
        condition: of the record, at which `model` encodes it.
        signals: further series by name, with a value for each snapshot.
        dt: the time step, unless `times` or a DataArray gives the times. By default the model's.
        times: of the snapshots, in place of `dt`.
        length: the reference length of the Strouhal number.
        speed: its reference speed: in that length's unit per second, if the times state a unit.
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
    given = [scale for scale in (length, speed) if scale is not None]
    if not all(isinstance(scale, Real) and 0 < float(scale) < np.inf for scale in given):
        raise InputError(f"length and speed are positive numbers, not {length!r} and {speed!r}.")
    check_confidence(confidence)
    snapshots = data.opened(snapshots)
    grid, (case,) = data.on_one_grid([snapshots], ["The record"], times=times, dt=dt)
    case = replace(case, time_unit=stated_time_unit(case, times))
    if model is not None and condition is not None and dt is None and times is None:
        case = on_clock_of(model, condition, case)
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
        is_filled = case.lost_variance is not None and isinstance(case.values, np.ndarray)
        if is_filled:  # so that dropouts are filled, and told of, only once
            snapshots = grid.labelled(case.values) if case.dims else case.values
        z = model.encode(snapshots, condition)

    series = {f"z{j}": latent for j, latent in enumerate(z.T, 1)}
    for name, values in (signals or {}).items():
        if name in series:
            raise InputError(f"Signal {name!r} has the name of a latent. Rename it.")
        series[name] = values = np.asarray(values)
        is_numeric = values.dtype.kind in "fiu" and np.isfinite(values).all()
        if values.shape != clock.shape or not is_numeric:
            raise InputError(f"Signal {name!r} needs a number for each of {len(clock)} snapshots.")

    scale = (length or 1.0) / (speed or 1.0) if given else None
    return estimated(grid, case, series, z.shape[1], scale, rank, segment, overlap, confidence)


def spectra_of_case(model: FieldModel, index: int) -> Spectra:
    """Those of a fitted case, from what the model keeps of it. DMD's shapes are not fields."""
    latents, case = kept_case(model, index)
    check_length(len(required_times(case.times)))
    grid, _ = data.on_one_grid([case.values], ["The record"])
    series = {f"z{j}": latent for j, latent in enumerate(latents.T, 1)}
    return estimated(grid, case, series, len(series))
