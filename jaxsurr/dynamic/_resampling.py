"""From a record's rows to stretches of evenly spaced samples, and back."""

import warnings
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats, Indices, Mask

# A step is a gap if it is this many times the usual one.
GAP_STEPS = 10
# A row this near to a sample, in steps, is on it: times are written with few digits.
ROUNDING = 0.02
# A sample that stands for this many rows is their mean, so that nothing is aliased.
AVERAGED_ROWS = 3
MOST_SAMPLES = 20_000_000


@dataclass(frozen=True)
class Recording:
    """One table's rows, in which an empty cell is NaN."""

    time: Float[np.ndarray, " rows"]
    x: Float[np.ndarray, "rows inputs"]
    y: Float[np.ndarray, "rows responses"]
    max_step: float | None = None  # a longer one is a gap
    where: str = ""  # how a message about it starts


@dataclass(frozen=True)
class Stretch:
    """Samples without a gap. Only `y` can be NaN."""

    x: Float[np.ndarray, "samples inputs"]
    y: Float[np.ndarray, "samples responses"]
    rows: Indices  # of the recording
    positions: Floats  # of those rows, in samples from the first

    def at_rows(self, values: Floats) -> Floats:
        return np.interp(self.positions, np.arange(len(values)), values)


def usual_step(times: list[Floats]) -> float:
    """The mean of the steps near the median, in which jitter and rounding cancel."""
    steps = np.concatenate([np.diff(time) for time in times])
    median = np.quantile(steps[steps > 0], 0.5, method="lower")
    step = float(steps[np.abs(steps - median) < 0.6 * median].mean())
    short = float(f"{step:.4g}")
    return short if abs(short - step) < 1e-6 * step else step


def stretches(recording: Recording, dt: float) -> list[Stretch]:
    """The recording every `dt`, split at its gaps. An empty input keeps its last value."""
    time = recording.time
    max_step = recording.max_step
    if (np.diff(time) == 0).sum() > len(time) / GAP_STEPS:
        raise InputError(
            f"{recording.where}many rows have the same time. Write the times with more digits."
        )
    held = [_held(time, column, max_step) for column in recording.x.T]
    x = np.column_stack(held)
    is_known = ~np.isnan(x).any(axis=1)
    rows = np.flatnonzero(is_known)
    if not len(rows):
        raise InputError(f"{recording.where}no row has every input.")

    is_gap = np.diff(time[rows]) > longest_step(time, max_step)
    parts = np.split(rows, 1 + np.flatnonzero(is_gap | (np.diff(rows) > 1)))
    _warn_of_gaps(recording, parts, is_known)
    check_size(sum(np.ptp(time[part]) for part in parts) / dt, dt, recording.where)
    return [_resampled(time[part], x[part], recording.y[part], part, dt) for part in parts]


def check_size(samples: float, dt: float, where: str = "") -> None:
    if samples > MOST_SAMPLES:
        raise InputError(
            f"{where}steps of {dt:g} give {samples:,.0f} samples, and the most is "
            f"{MOST_SAMPLES:,}. Check the times' unit, or fit with a longer dt= (--dt)."
        )


def longest_step(time: Floats, max_step: float | None) -> float:
    if max_step is not None:
        return max_step * (1 + 1e-6)
    steps = np.diff(time)
    return GAP_STEPS * float(np.median(steps[steps > 0])) if steps.any() else 0.0


def _held(time: Floats, values: Floats, max_step: float | None) -> Floats:
    """A channel that is logged more slowly than the rest has a longer usual step of its own."""
    is_given = ~np.isnan(values)
    if is_given.all() or not is_given.any():
        return values
    last = np.maximum.accumulate(np.where(is_given, np.arange(len(values)), 0))
    is_fresh = time - time[last] <= longest_step(time[is_given], max_step)
    return np.where(is_fresh, values[last], np.nan)


def _warn_of_gaps(recording: Recording, parts: list[Indices], is_known: Mask) -> None:
    notes = []
    if len(parts) > 1:
        notes.append(
            f"{len(parts) - 1} gap(s) split the record, the first after time "
            f"{recording.time[parts[0][-1]]:g}, and each part starts as a new record does."
        )
    if not is_known.all():
        notes.append(f"{(~is_known).sum()} row(s) with an empty input are left out.")
    if notes:
        remedy = "Steps up to max_step= (--max-step) are bridged."
        warnings.warn(recording.where + " ".join([*notes, remedy]), DataWarning, stacklevel=5)


def _resampled(time: Floats, x: Floats, y: Floats, rows: Indices, dt: float) -> Stretch:
    positions = (time - time[0]) / dt
    nearest = np.rint(positions)
    positions = np.where(np.abs(positions - nearest) < ROUNDING, nearest, positions)
    count = int(np.ceil(positions[-1])) + 1
    if np.array_equal(positions, np.arange(count)):
        return Stretch(x, y, rows, positions)

    even_x = np.column_stack([_on_grid(positions, column, count)[0] for column in x.T])
    even_y = np.full((count, y.shape[1]), np.nan)
    for target, column in zip(even_y.T, y.T, strict=True):
        if (is_given := ~np.isnan(column)).any():
            values, has_row = _on_grid(positions[is_given], column[is_given], count)
            target[has_row] = values[has_row]  # no measurement is made up
    return Stretch(even_x, even_y, rows, positions)


def _on_grid(positions: Floats, values: Floats, count: int) -> tuple[Floats, Mask]:
    """The value at each sample, and whether it is the nearest sample to any row."""
    grid = np.arange(count)
    samples = np.rint(positions).astype(int)
    rows = np.bincount(samples, minlength=count)
    means = np.bincount(samples, values, count) / np.maximum(rows, 1)
    return np.where(rows >= AVERAGED_ROWS, means, np.interp(grid, positions, values)), rows > 0
