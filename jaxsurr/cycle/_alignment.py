"""A measured trace beside a predicted one, once the analyser's delay is taken out."""

from dataclasses import dataclass, field

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats

LONGEST_DELAY = 20.0  # seconds, or a tenth of a shorter trace
MOST_SAMPLES = 2**21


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


def find_delay(time: Floats, predicted: Floats, measured: Floats) -> float:
    """The shift at which the two correlate best, to a fraction of a step."""
    from scipy.signal import correlate  # slow to import

    steps, duration = np.diff(time), time[-1] - time[0]
    step = max(float(np.median(steps[steps > 0])), duration / MOST_SAMPLES)
    grid = time[0] + step * np.arange(round(duration / step) + 1)
    reach = int(min(LONGEST_DELAY, duration / 10) / step)
    ours, theirs = (bridged(grid, time, values) for values in (predicted, measured))
    middle = ours[reach : len(grid) - reach]
    if reach < 1 or not np.ptp(middle) or not np.ptp(theirs):
        return 0.0

    # Pearson's r of the same stretch of the prediction with each window of the measurement.
    theirs, size = theirs - theirs.mean(), len(middle)
    sums, squares = (np.cumsum(np.r_[0.0, values]) for values in (theirs, theirs**2))
    spreads = squares[size:] - squares[:-size] - (sums[size:] - sums[:-size]) ** 2 / size
    r = correlate(theirs, middle - middle.mean(), "valid") / np.sqrt(
        np.maximum(spreads, 1e-12 * squares[-1])
    )
    # Peaks that rounding alone tells apart, as of a periodic trace, go to the shortest delay.
    best = int(np.argmax(r - 1e-9 * np.abs(r).max() * np.abs(np.arange(-reach, reach + 1))))
    if best in (0, 2 * reach):  # still rising at the end of the search: there is no peak
        return 0.0

    def misfit(delay: float) -> float:
        return -float(
            np.corrcoef(middle, np.interp(grid[reach:-reach] + delay, grid, theirs))[0, 1]
        )

    return float(min(step * (best - reach + np.arange(-6, 7) / 10), key=misfit))


def advanced(time: Floats, measured: Floats, delay: float) -> Floats:
    """The measurement at each row's own moment; NaN where there is none."""
    return np.interp(time + delay, time, measured, np.nan, np.nan) if delay else measured


def errors(
    predicted: Floats, measured: Floats, spans: Floats, gain: Floats, delay: float
) -> Errors:
    """`spans` is the time that each row stands for, and `gain` turns its value into a rate."""
    both = ~np.isnan(predicted + measured + gain) & (spans > 0)
    if not both.any():
        raise InputError(f"With a delay of {delay:g}, no row has a measurement and a prediction.")
    cumulative = np.cumsum(np.where(both, measured * gain * spans, 0.0))
    ours, theirs, spans, gain = predicted[both], measured[both], spans[both], gain[both]
    squared = np.average((ours - theirs) ** 2, weights=spans)
    variance = np.average((theirs - np.average(theirs, weights=spans)) ** 2, weights=spans)
    total, spread = float((theirs * gain) @ spans), np.ptp(theirs)
    return Errors(
        delay=delay,
        rmse=float(np.sqrt(squared)),
        nrmse=float(np.sqrt(squared) / spread) if spread else None,
        r_squared=float(1 - squared / variance) if spread else None,
        measured_total=total,
        total_error=float((ours * gain) @ spans / total - 1) if total else None,
        cumulative=cumulative,
    )


def bridged(at: Floats, time: Floats, values: Floats) -> Floats:
    known = ~np.isnan(values)
    return np.interp(at, time[known], values[known]) if known.any() else np.zeros(len(at))
