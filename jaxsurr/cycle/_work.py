"""The work that an engine does over a trace, for totals in g/kWh."""

import re
from collections.abc import Hashable

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.cycle._engine_off import is_engine_speed
from jaxsurr.cycle._gases import words

# The whole of a name, without its unit and its gaps. A cooler's power is not it.
OF_ENGINE = r"(e|eng|engine|mot|motor|brake|eff|effective|shaft|actual)?"
POWER = re.compile(rf"{OF_ENGINE}(p|power|leistung){OF_ENGINE}")
TORQUE = re.compile(rf"{OF_ENGINE}(m|md|t|tq|trq|torque|moment|drehmoment){OF_ENGINE}")


def work_done(
    trace: "data.Trace", spans: Floats, named: str | None, engine_speed: str | None
) -> float | None:
    """In kWh, over the seconds that each row stands for. None unless the trace states it."""
    if named is not None:
        trace.seconds()  # which asks for the time's unit
    kilowatts = engine_power(trace, named, engine_speed) if trace.is_timed else None
    if kilowatts is None or not (is_known := ~np.isnan(kilowatts)).any():
        return None
    return float(np.interp(trace.time, trace.time[is_known], kilowatts[is_known]) @ spans / 3600)


def engine_power(
    trace: "data.Trace", named: str | None = None, engine_speed: str | None = None
) -> Floats | None:
    """In kW. Motoring counts as none, as in the regulations for heavy-duty engines."""
    torque_kind = data.kind_of("Nm")
    if named is not None:
        source: Hashable | None = data.column(trace.table, named).name
    else:
        source = _only(trace, "power", POWER) or _only(trace, torque_kind, TORQUE)
    if source is None:
        return None
    if data.kind_of(trace.unit(source)) != torque_kind:
        return np.maximum(trace.values(source, "kW"), 0.0)

    speeds = [name for name in trace.table if is_engine_speed(name, trace.unit(name))]
    if (speed := engine_speed or _actual(speeds)) is None:
        if named is not None:
            raise InputError(f"{trace.where}a torque needs engine_speed= (--engine-speed).")
        return None
    watts = trace.values(source, "Nm") * trace.values(speed, "rpm") * np.pi / 30
    return np.maximum(watts / 1000, 0.0)


def _only(trace: "data.Trace", kind: str, pattern: re.Pattern[str]) -> Hashable | None:
    named = [name for name in trace.find(kind) if pattern.fullmatch("".join(words(str(name))))]
    return _actual(named)


def _actual(names: list[Hashable]) -> Hashable | None:
    """The only one of the columns, or the only one that says it was delivered, not demanded."""
    if len(names) > 1:
        names = [name for name in names if {"brake", "actual"} & set(words(str(name)))]
    return names[0] if len(names) == 1 else None
