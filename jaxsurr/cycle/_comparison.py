"""The errors of a predicted trace against a measured one, once the delay is taken out."""

from dataclasses import dataclass, field

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Mask

LATE_READING = 1.5  # times its usual step: halfway to one reading having been missed


@dataclass(frozen=True)
class Errors:
    """Predicted against measured, each row weighted by its time. None where undefined.

    Attributes:
        delay: how much later the measurement is.
        rmse: in the response's units.
        nrmse: `rmse` over the range of the measurement.
        r_squared: the share of the measurement's variance that the prediction explains.
        measured_total: the measurement's integral, in the unit of `Replay.total`.
        total_error: predicted over measured total, less 1, on the rows that have both.
        cumulative: `measured_total` up to each row.
    """

    delay: float
    rmse: float
    nrmse: float | None
    r_squared: float | None
    measured_total: float
    total_error: float | None
    cumulative: Floats = field(repr=False, compare=False)


def without_delay(time: Floats, measured: Floats, delay: float, paused: Mask) -> Floats:
    """The measurement moved earlier by `delay`, at each row's time; NaN where there is none."""
    return interpolated(time + delay, time, measured, paused) if delay else measured


def interpolated(at: Floats, time: Floats, values: Floats, paused: Mask) -> Floats:
    """A signal at the times `at`, with NaN in its gaps and in steps that are `paused`."""
    rows = np.flatnonzero(~np.isnan(values))
    if len(rows) < 2:
        return np.full(len(at), np.nan)
    time = time[rows]
    steps = np.diff(time)
    # An analyser slower than the logger leaves empty cells at a steady rate, which are no gaps.
    is_gap = (np.diff(rows) > 1) & (steps > LATE_READING * np.median(steps))
    is_gap |= np.diff(np.r_[0, np.cumsum(paused)][rows]) > 0
    result = np.interp(at, time, values[rows], np.nan, np.nan)
    if is_gap.any():
        before = np.clip(np.searchsorted(time, at, side="right") - 1, 0, len(steps) - 1)
        result[is_gap[before] & (at > time[before]) & (at < time[before + 1])] = np.nan
    return np.asarray(result)


def errors(
    predicted: Floats, measured: Floats, spans: Floats, gain: Floats, delay: float
) -> Errors:
    """Compare the rows that have both values.

    `spans` is the time that each row stands for, and `gain` turns its value into a rate.
    """
    both = ~np.isnan(predicted + measured + gain) & (spans > 0)
    if not both.any():
        raise InputError(f"With a delay of {delay:g}, no row has a measurement and a prediction.")
    cumulative = np.cumsum(np.where(both, measured * gain * spans, 0.0))
    predicted, measured, spans, gain = (each[both] for each in (predicted, measured, spans, gain))
    mse = np.average((predicted - measured) ** 2, weights=spans)
    variance = np.average((measured - np.average(measured, weights=spans)) ** 2, weights=spans)
    total = float((measured * gain) @ spans)
    spread = np.ptp(measured)
    return Errors(
        delay=delay,
        rmse=float(np.sqrt(mse)),
        nrmse=float(np.sqrt(mse) / spread) if spread else None,
        r_squared=float(1 - mse / variance) if spread else None,
        measured_total=total,
        total_error=float((predicted * gain) @ spans / total - 1) if total else None,
        cumulative=cumulative,
    )
