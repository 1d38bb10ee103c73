"""The rows of a trace in which an engine emits nothing."""

import re
from collections.abc import Hashable, Sequence

import numpy as np

from jaxsurr import data
from jaxsurr._types import Floats, Mask
from jaxsurr.cycle._emissions import Emission
from jaxsurr.cycle._gases import words

STOPPED_RPM = 50.0  # well under cranking speed
# The whole of a name, without its unit and its gaps. A fan's or a turbocharger's speed is not it.
ENGINE_SPEED = re.compile(
    r"(epm)?(n|speed|spd|rpm|drehzahl)?(e|eng|engine|mot|motor|crank|crankshaft)?"
    r"(n|speed|spd|rpm|drehzahl)?"
)
# A temperature or a pressure does not fall to zero when the fuel does.
STATE_QUANTITIES = {"temperature", "pressure", "angle", "angle/time"}
# Nor does the air that an engine pumps.
PUMPED = {"o2", "n2", "air", "maf", "exh", "exhaust", "abgas", "intake", "egr", "charge"}
OF_FLOWS = {"m", "mdot", "mass", "flow", "rate", "gas", "dry", "wet"}


def engine_off(
    trace: "data.Trace",
    emission: Emission,
    schema: "data.Schema",
    x: Floats,
    used: Sequence[Hashable],
    engine_speed: str | None,
) -> tuple[Mask, Mask]:
    """Where the engine is stopped, and where it gets no fuel.

    A flag that is one of the model's inputs is left to the model.
    """

    def flagged(flag: str) -> Mask:
        name = trace.optional(flag)
        is_left_to_model = name is None or name in used
        return no_rows if is_left_to_model else data.flags(trace.table, name)

    no_rows = np.zeros(len(trace.time), dtype=bool)
    if data.kind_of(emission.unit) in STATE_QUANTITIES:
        return no_rows, no_rows
    stopped = flagged("engine_stop")
    if engine_speed is not None:
        stopped = stopped | (np.abs(trace.values(engine_speed, "rpm")) < STOPPED_RPM)
    elif emission.totals_to_mass and (speeds := _engine_speeds(trace, schema, x, used)):
        stopped = stopped | (np.abs(speeds).max(axis=0) < STOPPED_RPM)
    subject = set(words(emission.name)) - OF_FLOWS
    is_pumped = bool(subject) and subject <= PUMPED
    return stopped, no_rows if is_pumped else flagged("fuel_cut") & ~stopped


def _engine_speeds(
    trace: "data.Trace", schema: "data.Schema", x: Floats, used: Sequence[Hashable]
) -> list[Floats]:
    """In rpm, the inputs that are named as the engine's speed in the model or in the trace."""
    speeds = []
    for name, unit, column, values in zip(schema.names, schema.units, used, x.T, strict=True):
        unit = unit or ("" if column is None else trace.unit(column))
        is_named = any(is_engine_speed(each, unit) for each in (name, column))
        if is_named and (convert := data.conversion(unit, "rpm")):
            speeds.append(convert(values))
    return speeds


def is_engine_speed(name: Hashable, unit: str) -> bool:
    is_rotation = data.kind_of(unit) in ("angle/time", "/time", "frequency")
    return is_rotation and ENGINE_SPEED.fullmatch("".join(words(str(name)))) is not None
