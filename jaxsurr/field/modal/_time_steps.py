"""The times of snapshots, as frequencies need them."""

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Array, Floats

# In steps: how far one step may be off, and how far any time from an even clock's.
ROUNDING, MOST_DRIFT = 0.02, 0.25


def required_times(times: Floats | None) -> Floats:
    if times is None:
        raise InputError(
            "Frequencies need the time step. Pass dt (--dt), or data that carry times."
        )
    return times


def even_step(times: Floats) -> float:
    if len(uneven := uneven_steps(times)):
        steps = np.diff(times)
        raise InputError(
            f"DMD needs even time steps, but the one after snapshot {uneven[0]} is "
            f"{steps[uneven[0]]:.6g}, where most are {np.median(steps):.6g}. Resample the record."
        )
    return float(np.ptp(times) / max(len(times) - 1, 1))


def uneven_steps(times: Floats) -> Array:
    """Those further from the usual step than rounded times would be, alone or by adding up."""
    if not len(steps := np.diff(times)):
        return steps
    departures = np.abs(steps / np.median(steps) - 1)
    drift = np.abs(times - np.linspace(times[0], times[-1], len(times))).max() / np.median(steps)
    if departures.max() <= ROUNDING and drift > MOST_DRIFT:
        return np.array([departures.argmax()])
    return np.flatnonzero(departures > ROUNDING)
