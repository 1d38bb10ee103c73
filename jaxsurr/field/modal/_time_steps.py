"""The times of snapshots, as frequencies need them."""

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices

# Files round their times, so a step may differ from the usual one by this share of it.
ROUNDING = 0.02
# Such differences must not add up: no time may be further than this many steps from an even clock.
MOST_DRIFT = 0.25


def required_times(times: Floats | None) -> Floats:
    """The times, or an `InputError` that asks for them."""
    if times is None:
        raise InputError(
            "Frequencies need the time step. Pass dt (--dt), or data that carry times."
        )
    return times


def even_step(times: Floats, method: str = "DMD") -> float:
    """The time step, or an `InputError` that names the first uneven one."""
    if len(uneven := uneven_steps(times)):
        steps = np.diff(times)
        raise InputError(
            f"{method} needs even time steps, but the one after snapshot {uneven[0]} is "
            f"{steps[uneven[0]]:.6g}, where most are {np.median(steps):.6g}. Resample the record."
        )
    return float(np.ptp(times) / max(len(times) - 1, 1))


def uneven_steps(times: Floats) -> Indices:
    """Those further from the usual step than rounded times would be, alone or by adding up."""
    if not len(steps := np.diff(times)):
        return np.zeros(0, int)
    departures = np.abs(steps / np.median(steps) - 1)
    drift = np.abs(times - np.linspace(times[0], times[-1], len(times))).max() / np.median(steps)
    if departures.max() <= ROUNDING and drift > MOST_DRIFT:
        return np.array([departures.argmax()])
    return np.flatnonzero(departures > ROUNDING)
