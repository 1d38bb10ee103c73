"""What each of the models' inputs is: an axis, a map, held at a value, or given by the cycle."""

import math
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._display import span
from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices
from jaxsurr.calibration.formats._map import Axis
from jaxsurr.calibration.solver._grid import Grid
from jaxsurr.response import ResponseModels
from jaxsurr.studies._limits import counts, data_box, intervals

MOST_BREAKPOINTS = 64
MOST_VALUES = 20_000  # in all the maps together


@dataclass(frozen=True, eq=False)
class Axes:
    """The two axes as the user gave them, and which inputs they are."""

    stated: tuple[Axis, Axis]
    positions: list[int]
    conversions: list[data.Conversion]

    @cached_property
    def grid(self) -> Grid:
        """In the models' units."""
        pairs = zip(self.conversions, self.stated, strict=True)
        return Grid(*(convert(axis.values) for convert, axis in pairs))


def read_axes(axes: Any, models: ResponseModels) -> Axes:
    """From breakpoints by name. A whole number asks for so many, evenly over the data."""
    if not isinstance(axes, Mapping) or len(axes) != 2:
        raise InputError(
            "axes has the breakpoints of two inputs, such as "
            f"{{'speed': [1000, 2000, 3000], 'load': 12}}; not {axes!r:.80}."
        )
    schema, units = models.schema, data.units_of(axes)
    places = schema.place(list(axes), units, "axes: ", "input")
    stated = []
    for (key, given), (position, convert) in zip(axes.items(), places, strict=True):
        name, unit = schema.names[position], schema.units[position]
        if schema.levels[position]:
            raise InputError(f"axes: {name!r} has levels, which a map cannot interpolate between.")
        if isinstance(given, Integral):
            data.check_range(f"The number of {key!r}", given, Integral, 2, MOST_BREAKPOINTS)
            low, high = (data_box(models)[:, position] - convert.offset) / convert.gain
            given = _spread(low, high, int(given))
        own_unit = data.stated_unit(key, units.get(key))
        if convert != data.Conversion():
            name = data.split_unit(name)[0]
        values = _breakpoints(key, getattr(given, "magnitude", given))
        stated.append(Axis(name, own_unit or unit, values))
    positions, conversions = zip(*places, strict=True)
    return Axes((stated[0], stated[1]), list(positions), list(conversions))


def _spread(low: float, high: float, count: int) -> Floats:
    """Evenly, at numbers as round as keeps each within about a hundredth of a step."""
    even = np.linspace(low, high, count)
    if not high > low:
        return even
    digits = 2 - math.floor(math.log10(2 * (even[1] - even[0])))
    rounded = even.round(digits)
    # The ends move inwards, since beyond them the models would extrapolate.
    is_outside = (rounded < low).astype(int) - (rounded > high)
    return np.asarray((rounded + is_outside * 10.0**-digits).round(digits))


def _breakpoints(name: str, given: Any) -> Floats:
    try:
        values = np.asarray_chkfinite(given, dtype=float)
    except (TypeError, ValueError):
        values = np.empty(())
    if values.ndim != 1 or not 2 <= len(values) <= MOST_BREAKPOINTS or np.diff(values).min() <= 0:
        raise InputError(
            f"The axis {name!r} takes 2 to {MOST_BREAKPOINTS} numbers, each greater than the last; "
            f"not {given!r:.200}."
        )
    return values.copy()


@dataclass(frozen=True, eq=False)
class Roles:
    """Positions among the models' inputs."""

    mapped: Indices
    given: list[int]  # by each operating point; the axes come first
    held: dict[int, float]
    box: Floats  # (2, maps): the data's ranges
    bounds: Floats  # (2, maps): those, within the limits


def read_limits(limits: Mapping[str, Any], models: ResponseModels) -> Floats:
    """(2, inputs and responses), as `intervals` has them. An input with levels is held at one."""
    schema = models.schema + models.response_schema
    ranges, held = {}, {}
    places = schema.place(list(limits), {}, "limits: ", "name")
    for (key, given), (j, convert) in zip(limits.items(), places, strict=True):
        if not (levels := schema.levels[j]):
            ranges[key] = given
            continue
        label = next(iter(given)) if isinstance(given, Set) and len(given) == 1 else given
        held[j] = levels.value_of(convert(label) if isinstance(label, Real) else label)
        if held[j] not in levels.values:
            raise InputError(f"limits: {key!r} is held at one of {levels}; not at {given!r}.")
    ends = intervals(ranges, schema)
    ends[:, list(held)] = list(held.values())
    return ends


def assign_roles(
    models: ResponseModels,
    axes: Axes,
    limits: Floats,
    in_cycles: Collection[int],
    maps: Sequence[str] | str | None,
    named: Collection[int],
    continuous: Sequence[str] | str,
) -> Roles:
    """`limits` is (2, inputs). Other arguments treat the inputs in `named` as maps."""
    names, box = models.inputs, data_box(models)
    is_limited = np.isfinite(limits).any(axis=0)
    others = [j for j in range(len(names)) if j not in axes.positions]
    held = {j: float(box[0, j]) for j in others if box[0, j] == box[1, j]}
    held |= {j: float(limits[0, j]) for j in others if limits[0, j] == limits[1, j]}
    open_ = [j for j in others if j not in held]
    if maps is None:
        # A table that has every input, such as the bench's own, can only mean its axes.
        has_all = set(open_) <= set(in_cycles)
        is_open = {j: has_all and not models.schema.levels[j] for j in in_cycles}
        mapped = [j for j in open_ if is_open.get(j, True) or j in named or is_limited[j]]
    else:
        wanted = [maps] if isinstance(maps, str) else list(maps)
        mapped = [j for j, _ in models.schema.place(wanted, {}, "maps: ", "input")]
    if not mapped:
        raise InputError(f"Of the inputs {names}, none is left to calibrate.")
    given = [*axes.positions, *(j for j in open_ if j not in mapped)]

    low, high = np.maximum(box[0], limits[0]), np.minimum(box[1], limits[1])
    is_whole = counts(models, continuous)
    for j, name in enumerate(names):
        if j not in open_ and j in mapped:
            raise InputError(f"{name!r} is an axis or is held at one value, so it has no map.")
        if j in given and is_limited[j]:
            raise InputError(
                f"{name!r} comes from the operating points, so it takes no limits. Leave out the "
                "points that are not wanted."
            )
        if low[j] > high[j]:
            raise InputError(f"The limits of {name!r} are outside its data, {span(*box[:, j])}.")
        if (levels := models.schema.levels[j]) and j in mapped:
            raise InputError(
                f"{name!r} takes only the levels {levels}, which a map cannot interpolate between. "
                f"Hold it at one, as in limits={{{name!r}: {levels.labels[0]!r}}} (--limit), or "
                "give it as a column of the operating points."
            )
        if is_whole[j] and (j in mapped or held.get(j, 0.0) % 1):
            raise InputError(
                f"{name!r} takes only whole numbers, which a map would interpolate between. Hold "
                f"it at one, as in limits={{{name!r}: {box[0, j]:g}}} (--limit), or pass "
                f"continuous=[{name!r}] (--continuous)."
            )
    if (values := len(axes.grid.nodes) * len(mapped)) > MOST_VALUES:
        raise InputError(f"The maps have {values:,} cells in all; the limit is {MOST_VALUES:,}.")
    return Roles(np.array(mapped), given, held, box[:, mapped], np.array([low, high])[:, mapped])
