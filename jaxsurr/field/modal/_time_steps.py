"""The times of snapshots, as frequencies need them."""

from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices
from jaxsurr.field.ensemble._rounding import evened

# Files round their times, so a step may differ from the usual one by this share of it.
ROUNDING = 0.02
# Such differences must not add up: no time may be further than this many steps from an even clock.
MOST_DRIFT = 0.25


def required_times(times: Floats | None) -> Floats:
    """The times without any rounding, or an `InputError` that asks for them."""
    if times is None:
        raise InputError(
            "Frequencies need the time step. Pass dt (--dt), or data that carry times."
        )
    return evened(times)


def stated_time_unit(case: data.Snapshots, times: Any) -> str:
    """That of the record's own times, or of the `times` that were given in their place."""
    return data.units_of({"times": times}).get("times", case.time_unit)


def in_seconds(unit: str) -> float | None:
    """The length of a unit of time; None for anything else, such as no unit or D/U."""
    convert = data.conversion(unit, "s") if unit else None
    return convert.gain if convert else None


def even_step(times: Floats, method: str = "DMD") -> float:
    """The time step, or an `InputError` that names the first uneven one."""
    if len(uneven := uneven_steps(times)):
        steps = np.diff(times)
        raise InputError(
            f"{method} needs even time steps, but the one after snapshot {uneven[0]} is "
            f"{steps[uneven[0]]:.6g}, where most are {np.median(steps):.6g}. If the snapshots "
            "were taken evenly, pass dt= (--dt). Otherwise resample the record, or take a part."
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
