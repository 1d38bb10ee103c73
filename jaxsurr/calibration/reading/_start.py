"""Existing maps: their values in the new cells, their names in the ECU, and their locked cells."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._display import span
from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Mask
from jaxsurr.calibration.formats._dcm import label_of
from jaxsurr.calibration.formats._files import read_maps
from jaxsurr.calibration.formats._map import UNNAMED, Map, named
from jaxsurr.calibration.reading._plausible import LENIENCY, axis_suits, is_dwarfed, is_far_beyond
from jaxsurr.calibration.reading._roles import Axes
from jaxsurr.calibration.solver._grid import Grid
from jaxsurr.studies._limits import intervals

# Breakpoints this close, as a share of their axis, are the same but for rounding.
SAME = 1e-6


def existing_maps(
    start: Any, inputs: data.Schema, axes: Sequence[int], labels: Mapping[int, str]
) -> dict[int, Map]:
    """The maps in `start`, by the position of the input that each one sets."""
    is_file = isinstance(start, str | os.PathLike)
    tables = read_maps(start) if is_file else getattr(start, "maps", start)
    if not isinstance(tables, Mapping):
        raise InputError(f"start is a file, or maps by name; not a {type(start).__name__}.")
    names = list(map(str, tables))
    found = {}
    for j in (j for j in range(len(inputs.names)) if j not in axes):
        # A map that is the closer match of another input is left to that one.
        rivals = [other for k, other in enumerate(inputs.names) if k != j]
        wanted = labels.get(j, inputs.names[j]), inputs.names[j]
        for name in (spelling for each in wanted for spelling in (each, label_of(each))):
            if j not in found and data.namesakes([name, *rivals], names)[0]:
                (key,) = data.Schema((name,), (inputs.units[j],)).find(names, {}, "start: ")
                table = tables[str(key)]
                make = Map.of if isinstance(table, pd.DataFrame) else Map.bare
                found[j] = make(str(key), table)
        if j in found and j in labels and not found[j].unit:
            found[j] = replace(found[j], unit=named(labels[j])[1])
    # A file may hold any of the ECU's other maps.
    unused = set(map(str, names)) - {each.name for each in found.values()}
    if not found or (unused and isinstance(start, dict)):
        raise InputError(
            f"start: {data.listed(sorted(unused)[:10])} match none of the inputs to calibrate, of "
            f"{data.listed(inputs.names)}. Say which map is which with labels= (--label)."
        )
    return found


def oriented(
    old: Map,
    inputs: data.Schema,
    positions: Sequence[int],
    new: Grid | None,
    ranges: Sequence[Floats] = (),
    is_from_file: bool = False,
) -> Map:
    """The map with its axes in the order of `positions`.

    That order is told by the axes' names, their units, breakpoints that equal the `new` ones, or
    by only one order suiting any of the `ranges`, each of which is (low and high, axes). A
    DataFrame on the new breakpoints has the first axis as its index, as the results do.

    Raises:
        InputError: none of those tells the axes apart.
    """
    if not old.has_axes:
        return old
    own = inputs.only(positions)
    names = [axis.name for axis in old.axes]
    found = data.namesakes(own.names, names)
    if any(found) and names != list(UNNAMED):
        return old.transposed() if names[1] in found[0] or names[0] in found[1] else old

    def suits(candidate: Map, leniency: float = 1.0) -> bool:
        breakpoints = [axis.values for axis in candidate.axes]
        return any(all(map(axis_suits, breakpoints, r.T, [leniency] * 2)) for r in ranges)

    def evidence(candidate: Map) -> tuple[int, int, bool]:
        units = zip(candidate.axes, own.units, strict=True)
        converting = sum(bool(a.unit and u and data.conversion(a.unit, u)) for a, u in units)
        first, second = (axis.values for axis in candidate.axes)
        equal = is_same(first, new.first) + is_same(second, new.second) if new else 0
        return converting, equal, suits(candidate) and not suits(candidate.transposed(), LENIENCY)

    is_like_a_result = not is_from_file and evidence(old)[1] == 2
    if not is_like_a_result and evidence(old) == evidence(old.transposed()):
        first, second = (span(axis.values[0], axis.values[-1]) for axis in old.axes)
        raise InputError(
            f"The map {old.name!r} does not show which of its axes, {first} and {second}, is "
            f"{own.names[0]!r} and which {own.names[1]!r}. Name them: in a grid's corner, as "
            "'down \\ across'; in a DCM map, with a line '* X axis: name'; or with a DataFrame's "
            "rename_axis."
        )
    return max(old, old.transposed(), key=evidence)


def check_units(
    old: Map, position: int, inputs: data.Schema, axes: Axes, box: Floats, ranges: Sequence[Floats]
) -> None:
    """Refuse numbers that do not suit the data, where a missing unit may be the reason.

    `box` is the data's range of every input, and `ranges` is as in `oriented`.
    """
    if not old.has_axes:  # bare numbers are in the models' own unit
        return

    def refusal(what: str, values: Floats, unit: str, j: int, how: str) -> InputError:
        name, own = inputs.names[j], inputs.units[j]
        remedies = [how] * (not unit)
        if not own:
            remedies.append(
                f"the models' unit by fitting them to a column such as '{name} [-]', for a fraction"
            )
        return InputError(
            f"start, {old.name!r}: {what} {span(values.min(), values.max())} "
            f"({unit or 'no unit'}), but the data have {name!r} at {span(*box[:, j])} "
            f"({own or 'no unit'}). State {', and '.join(remedies)}."
        )

    name, unit, ends = inputs.names[position], inputs.units[position], box[:, position]
    # A map of zeros cannot show that its unit is the models', and the new map would carry it.
    is_small = bool(old.unit or (unit and old.values.any())) and is_dwarfed(old.values, ends)
    if not (old.unit and unit) and (is_small or is_far_beyond(old.values, ends)):
        how = f"the map's unit with labels={{{name!r}: '{old.name} [unit]'}} (--label)"
        raise refusal("its values are", old.values, old.unit, position, how)
    for k, (axis, j) in enumerate(zip(old.axes, axes.positions, strict=True)):
        values = axis.values if axis.unit else axes.conversions[k](axis.values)
        is_one_sided = bool(axis.unit) != bool(inputs.units[j])
        if is_one_sided and not any(axis_suits(values, ends[:, k]) for ends in ranges):
            how = "the axis's unit where the map is kept, as in 'speed [rpm]' or EINHEIT_X"
            raise refusal(f"its axis {axis.name!r} is", axis.values, axis.unit, j, how)


def is_same(old: Floats, new: Floats) -> bool:
    return old.shape == new.shape and bool(np.abs(old - new).max() <= SAME * np.ptp(new))


def in_cells(old: Map, position: int, inputs: data.Schema, axes: Axes) -> Floats:
    """A map's values at the new breakpoints, in the models' unit."""
    grid, where = axes.grid, f"start, {old.name!r}: "
    convert = inputs.conversion(position, old.name, old.unit, where)
    if not old.has_axes:
        if old.values.shape not in ((), grid.shape):
            raise InputError(f"{where}the shape is {old.values.shape}, not {grid.shape}.")
        return np.asarray(convert(np.broadcast_to(old.values, grid.shape).ravel()))
    breakpoints = []
    for k, (axis, new) in enumerate(zip(old.axes, (grid.first, grid.second), strict=True)):
        # An axis that states no unit is taken to be in that of the new one.
        unit = axis.unit or axes.stated[k].unit
        values = inputs.conversion(axes.positions[k], axis.name, unit, where)(axis.values)
        if len(values) < 2 or values[0] >= new[-1] or values[-1] <= new[0]:
            raise InputError(
                f"{where}its axis {axis.name!r}, {span(values[0], values[-1])}, does not overlap "
                f"{axes.stated[k].name!r}, {span(new[0], new[-1])}. Check their names and units."
            )
        breakpoints.append(new if is_same(values, new) else values)
    return np.asarray(convert(Grid(*breakpoints).interpolation(grid.nodes) @ old.values.ravel()))


def locked_cells(given: Any, name: str, inputs: data.Schema, axes: Axes) -> Mask:
    """From True; flags for each cell; a region by axis; or a list of regions and of cells."""
    grid = axes.grid
    if isinstance(given, Mapping):
        return _region(given, name, inputs, axes)
    if isinstance(given, pd.DataFrame) and (given.dtypes == "bool").all():
        flags = oriented(Map.of(name, given), inputs, axes.positions, grid)
        if all(map(is_same, (a.values for a in flags.axes), (a.values for a in axes.stated))):
            return np.asarray(flags.values.ravel() > 0)
    elif isinstance(given, list | tuple) and all(map(_is_place, given)):
        keys = [data.labelled(axis.name, axis.unit) for axis in axes.stated]
        regions = [g if isinstance(g, Mapping) else dict(zip(keys, g, strict=True)) for g in given]
        masks = [_region(region, name, inputs, axes) for region in regions]
        return np.asarray(np.any([np.zeros(len(grid.nodes), bool), *masks], axis=0))
    else:
        cells = np.asarray(given, dtype=object)
        if cells.shape in ((), grid.shape) and set(map(type, cells.flat)) <= {bool, np.bool_}:
            return np.broadcast_to(cells.astype(bool), grid.shape).ravel()
    raise InputError(
        f"locked: {name!r} takes True; {grid.shape[0]} × {grid.shape[1]} flags on the maps' axes; "
        f"a region, as {{{axes.stated[0].name!r}: (low, high)}}; or a list of regions and cells."
    )


def _is_place(given: Any) -> bool:
    return isinstance(given, Mapping) or (isinstance(given, tuple) and len(given) == 2)


def _region(ends: Mapping[str, Any], name: str, inputs: data.Schema, axes: Axes) -> Mask:
    low, high = intervals(ends, inputs.only(axes.positions))
    nodes = axes.grid.nodes
    slack = SAME * np.ptp(nodes, axis=0)
    within: Mask = ((nodes >= low - slack) & (nodes <= high + slack)).all(axis=1)
    if not within.any():
        raise InputError(f"locked: {name!r} has no cell at {dict(ends)}.")
    return within
