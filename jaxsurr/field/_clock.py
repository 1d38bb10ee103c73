"""The times of snapshots, as frequencies need them."""

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Array, Floats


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
    """Those further from the usual step than rounded times would be."""
    steps = np.diff(times)
    return np.flatnonzero(np.abs(steps / np.median(steps) - 1) > 0.02) if len(steps) else steps
