"""Whatever a user gives as a case, checked and with its times."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data._in_memory import Snapshots, read_now
from jaxsurr.data._names import listed
from jaxsurr.data._on_disk import is_on_disk, read_later
from jaxsurr.data._spool import Spool


def as_snapshots(
    case: Any,
    who: str,
    *,
    steady: bool = False,
    times: Any = None,
    dt: float | None = None,
    channels: Sequence[str] | None = None,
) -> Snapshots:
    """`who` starts each message. The values are not copied if they are float32 or float64."""
    if isinstance(case := opened(case), Spool):
        found = Snapshots(case, channels=tuple(channels or ()))
    elif not steady and is_on_disk(case):
        found = read_later(case, who, channels)
    else:
        found = read_now(case, who, steady, channels)
    shape = found.values.shape
    if len(shape) < 2 + bool(found.channels) or 0 in shape:
        expected = "(*space)" if steady else "(time, *space), or (*space) with steady=True"
        raise InputError(f"{who} has shape {shape[steady:]}, but a field is {expected}.")
    if found.channels and shape[-1] != len(found.channels):
        raise InputError(
            f"{who} has {shape[-1]} values along its last axis, but the channels are "
            f"{listed(found.channels)}."
        )
    if dt is not None:
        if times is not None or isinstance(dt, str) or not 0 < dt < np.inf:
            raise InputError(f"dt is a positive number, given in place of times; not {dt!r}.")
        times = dt * np.arange(shape[0])
    if times is not None:
        return replace(found, times=_times(times, shape[0], who), time_unit="")
    if found.times is None:
        return found
    unit = found.time_unit if found.times.dtype.kind in "fiu" else "s"
    return replace(found, times=_times(found.times, shape[0], who), time_unit=unit)


def opened(case: Any) -> Any:
    """A path stands for the field in its file."""
    if not isinstance(case, str | os.PathLike):
        return case
    from jaxsurr.data._field_files import read_field

    return read_field(case)


def _times(given: Any, count: int, who: str) -> Floats:
    times = np.asarray(given)
    if times.shape == (count,) and hasattr(times[0], "timetuple"):  # such as a noleap calendar's
        times = np.array([(time - times[0]).total_seconds() for time in times])
    if times.shape != (count,) or times.dtype.kind not in "fiuMm":
        raise InputError(f"{who} has {count} snapshots, so it needs {count} numbers as times.")
    if times.dtype.kind in "Mm":
        times = (times - times[0]) / np.timedelta64(1, "s")
    times = times.astype(float)
    if len(wrong := np.flatnonzero(~(np.diff(times) > 0))):
        raise InputError(
            f"{who}: time goes from {times[wrong[0]]:g} to {times[wrong[0] + 1]:g} at snapshot "
            f"{wrong[0] + 1}. Sort the snapshots, and drop those that a restart repeated."
        )
    return times
