"""Drive cycles: road speed against time."""

import os
import re
import warnings
from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats
from jaxsurr.cycle._pauses import likely_pauses

MOST_STEPS = 10_000_000  # of a resampled cycle: more is a mistake in the step
DECIMALS = 9  # of resampled times, so that 3 × 0.1 s is 0.3 s
# Gases and pistons move in m/s too, so such a column must be named for the vehicle.
OF_VEHICLE = re.compile(r"^(v|vel|velocity|speed|)$|veh|road|car(?![a-z])|fzg|^geschw|target|cycle")
OF_AIR = re.compile(r"wind|air|fan|blower")
# The operations of UN Regulation 83 for a manual gearbox: seconds, km/h at their end, and gear.
URBAN = [
    (11, 0, 0), (4, 15, 1), (8, 15, 1), (2, 10, 1), (3, 0, 0),
    (21, 0, 0), (5, 15, 1), (2, 15, 2), (5, 32, 2), (24, 32, 2), (8, 10, 2), (3, 0, 0),
    (21, 0, 0), (5, 15, 1), (2, 15, 2), (9, 35, 2), (2, 35, 3), (8, 50, 3), (12, 50, 3),
    (8, 35, 3), (13, 35, 3), (2, 32, 2), (7, 10, 2), (3, 0, 0), (7, 0, 0),
]  # fmt: skip
EXTRA_URBAN = [
    (20, 0, 0), (5, 15, 1), (2, 15, 2), (9, 35, 2), (2, 35, 3), (8, 50, 3), (2, 50, 4),
    (13, 70, 4), (50, 70, 5), (4, 60, 5), (4, 50, 4), (69, 50, 4), (13, 70, 4), (50, 70, 5),
    (35, 100, 5), (30, 100, 5), (20, 120, 5), (10, 120, 5), (16, 80, 5), (8, 50, 5), (10, 0, 0),
    (20, 0, 0),
]  # fmt: skip


def drive_cycle(
    source: Any,
    *,
    step: float | None = None,
    time: str | None = None,
    speed: str | None = None,
    units: Mapping[str, str] | None = None,
    time_format: str | None = None,
) -> pd.DataFrame:
    """Read a drive cycle, or make the New European Driving Cycle.

    Args:
        source: "nedc", or a table or a file.
        step: resample to this many seconds. By default NEDC has 1, and a table keeps its own.
        time, speed: the columns, if their names and units do not single them out.
        units: of columns whose names do not state them, such as {"v": "mph"}.
        time_format: of the times, such as "%M:%S", where they could be read in two ways.

    Returns:
        A table of `time_s` and `speed_kmh`, with `gear` and `grade_percent` if the source has them.

    Raises:
        InputError: no one column is the time or the road speed, the time runs backwards, or a speed
            is empty or negative.

    Example:
        >>> import jaxsurr as js
        >>> nedc = js.drive_cycle("nedc")
        >>> len(nedc), float(nedc.speed_kmh.max())
        (1181, 120.0)
    """
    data.check_range("step", step, Real, 1e-4, 1e4)
    if isinstance(source, str | os.PathLike) and str(source).lower() == "nedc":
        seconds, speeds, gears = np.transpose([(0, 0, 0), *4 * URBAN, *EXTRA_URBAN])
        cycle = {"time_s": np.cumsum(seconds), "speed_kmh": speeds, "gear": gears}
        return _resampled(cycle, step or 1.0)
    trace = data.Trace(source, time, units, time_format=time_format)
    speeds = road_speed(trace, speed)
    if speeds is None:
        raise InputError(
            f"{trace.where}no column is stated to be a road speed. Name its unit, as in speed_kmh "
            "or 'v [mph]', or pass units={'speed': 'km/h'} (--units speed=km/h). If it has one, "
            "name the column (speed=, or --speed)."
        )
    if (wrong := ~(speeds >= 0)).any():
        row = data.row_numbers(trace.table)[np.argmax(wrong)]
        raise InputError(f"{trace.where}the road speed in row {row} is empty or negative.")
    cycle = {"time_s": trace.seconds(), "speed_kmh": speeds}
    for name, read in (("gear", data.Trace.values), ("grade_percent", _percent_grade)):
        if (found := trace.optional(name)) is not None:
            data.full_numbers(trace.table, [found])
            cycle[name] = read(trace, found)
    if step is None:
        return pd.DataFrame(cycle)
    if len(pauses := np.flatnonzero(likely_pauses(trace))):
        warnings.warn(
            f"{trace.where}the time jumps in {len(pauses)} place(s), first at row "
            f"{data.row_numbers(trace.table)[pauses[0] + 1]}. Resampling drives on through them.",
            DataWarning,
            stacklevel=2,
        )
    return _resampled(cycle, step)


def road_speeds(trace: "data.Trace") -> list[Hashable]:
    """The columns that are stated to be the vehicle's speed."""

    def is_of_vehicle(name: Hashable) -> bool:
        stem = data.split_unit(name)[0].lower()
        is_road_unit = any(data.is_same_unit(trace.unit(name), unit) for unit in ("km/h", "mph"))
        return bool(is_road_unit or OF_VEHICLE.search(stem)) and not OF_AIR.search(stem)

    return list(filter(is_of_vehicle, trace.find("length/time")))


def road_speed(trace: "data.Trace", name: str | None) -> Floats | None:
    """The road speed in km/h, from the named column or the only such one; or None."""
    names = road_speeds(trace) if name is None else [name]
    if len(names) > 1:
        raise InputError(
            f"{trace.where}{names} are all road speeds. Choose one (speed=, or --speed)."
        )
    return trace.values(names[0], "km/h") if names else None


def _percent_grade(trace: "data.Trace", name: Hashable) -> Floats:
    if data.kind_of(trace.unit(name)) == "angle":
        return np.asarray(100 * np.tan(trace.values(name, "rad")))
    return trace.values(name, "%")


def _resampled(cycle: dict[str, Any], step: float) -> pd.DataFrame:
    time = cycle["time_s"]
    if (count := int(np.ceil((time[-1] - time[0]) / step - 10**-DECIMALS))) > MOST_STEPS:
        raise InputError(f"A step of {step:g} s makes {count:,} rows; the limit is {MOST_STEPS:,}.")
    new_time = np.minimum((time[0] + step * np.arange(count + 1.0)).round(DECIMALS), time[-1])
    columns = {name: np.interp(new_time, time, values) for name, values in cycle.items()}
    if "gear" in cycle:  # a row's gear is that of the stretch that leads up to it
        columns["gear"] = cycle["gear"][np.searchsorted(time, new_time)]
    return pd.DataFrame(columns | {"time_s": new_time})
