"""The limits of a calibration, each with one side and one bound."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.calibration.reading._duty import Duty, Measure
from jaxsurr.calibration.reading._roles import Axes, Roles
from jaxsurr.studies._limits import intervals

UPPER, LOWER = 1, -1


@dataclass(frozen=True, eq=False)
class Limit:
    """sign × (something - bound) <= 0.

    That something is a `measure` of a response over a cycle, a response at each point, the range
    of a map, a map's step between neighbours along some `axes`, or the distance beyond the data.
    """

    kind: Literal["cycle", "point", "range", "step", "data"]
    name: str  # of the response or the map
    title: str
    unit: str
    sign: int
    bound: float
    measure: Measure | None = None
    axes: tuple[int, ...] = ()


IN_THE_DATA = Limit("data", "", "distance beyond the data", "half ranges", UPPER, 0.0)


def _sides(low: float, high: float) -> Iterator[tuple[int, float]]:
    pairs = (LOWER, low), (UPPER, high)
    return ((sign, float(end)) for sign, end in pairs if np.isfinite(end))


def over_cycle(measure: Measure, sign: int, bound: float, is_named: bool) -> Limit:
    """`is_named` says whether the title names the cycle."""
    title = (
        f"total {data.split_unit(measure.name)[0]}" if measure.is_total else f"mean {measure.name}"
    )
    title += f" over {measure.cycle}" if is_named else ""
    return Limit("cycle", measure.response, title, measure.unit, sign, bound, measure)


def cycle_limits(given: Mapping[str, Any], duty: Duty) -> list[Limit]:
    """A pair holds over each cycle. A mapping of pairs holds over those that it names."""
    limits = []
    for key, ends in given.items():
        by_cycle = ends if isinstance(ends, Mapping) else dict.fromkeys(duty.cycles, ends)
        cycles = data.match(list(by_cycle), duty.cycles, "mean_limits: ", "cycle")
        for cycle, pair in zip(cycles, by_cycle.values(), strict=True):
            measure, convert = duty.measure(key, str(cycle), "mean_limits: ")
            low, high = convert(intervals({key: pair}, [key])[:, 0])
            is_named = len(duty.cycles) > 1
            limits += [over_cycle(measure, *side, is_named) for side in _sides(low, high)]
    return limits


def point_limits(ends: Floats, responses: data.Schema) -> list[Limit]:
    """`ends` is (2, responses)."""
    return [
        Limit("point", name, f"{name} at each point", unit, *side)
        for name, unit, pair in zip(responses.names, responses.units, ends.T, strict=True)
        for side in _sides(*pair)
    ]


def range_limits(ends: Floats, inputs: data.Schema, roles: Roles) -> list[Limit]:
    """`ends` is (2, inputs)."""
    return [
        Limit("range", inputs.names[j], f"{inputs.names[j]} in each cell", inputs.units[j], *side)
        for j in roles.mapped
        for side in _sides(*ends[:, j])
    ]


def step_limits(
    given: Mapping[str, Any], inputs: data.Schema, axes: Axes, roles: Roles
) -> list[Limit]:
    """A number holds along both axes. A mapping of numbers holds along those that it names."""
    limits = []
    axis_names = [inputs.names[j] for j in axes.positions]
    places = inputs.place(list(given), {}, "max_step: ", "input")
    for (key, steps), (j, convert) in zip(given.items(), places, strict=True):
        name = inputs.names[j]
        if j not in roles.mapped:
            raise InputError(f"max_step: {name!r} has no map.")
        along: dict[tuple[int, ...], Any] = {(0, 1): steps}
        if isinstance(steps, Mapping):
            named = data.match(list(steps), axis_names, "max_step: ", "axis name")
            pairs = zip(named, steps.values(), strict=True)
            along = {(axis_names.index(str(axis)),): step for axis, step in pairs}
        for which, step in along.items():
            data.check_range(f"The max_step of {key!r}", step, Real, 0, np.inf)
            title = f"step of {name}" + f" along {axis_names[which[0]]}" * (len(which) == 1)
            if step is not None and np.isfinite(step):
                bound = convert.gain * step
                limits.append(Limit("step", name, title, inputs.units[j], UPPER, bound, axes=which))
    return limits
