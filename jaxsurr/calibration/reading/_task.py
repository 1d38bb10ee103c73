"""A calibration's arguments, checked and in the models' terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Mask
from jaxsurr.calibration.formats._map import Map, named
from jaxsurr.calibration.reading import _limits, _start
from jaxsurr.calibration.reading._cycles import Cycle, Reading, inputs_in, tables_in
from jaxsurr.calibration.reading._duty import Duty, Measure
from jaxsurr.calibration.reading._limits import Limit
from jaxsurr.calibration.reading._roles import Axes, Roles, assign_roles, read_axes, read_limits
from jaxsurr.response import ResponseModels
from jaxsurr.studies._limits import data_box

MOST_MARGIN = 10.0
MOST_SMOOTHNESS = 1e6


@dataclass(frozen=True, eq=False)
class Task:
    """Arrays are (cells, maps), in the models' units."""

    models: ResponseModels
    axes: Axes
    roles: Roles
    duty: Duty
    goal: Measure
    sign: int  # 1 to minimise the goal, -1 to maximise it
    limits: list[Limit]
    start: Floats  # NaN for a map that has none
    not_in_start: list[str]  # those maps, if a start was given
    locked: Mask
    in_ecu: dict[str, Map]  # each map's name, units and axes in a file, but no values
    is_transposed: dict[str, bool]  # whether its X there is the second axis
    margin: float
    smoothness: float
    every_cell: bool

    @property
    def maps(self) -> list[str]:
        return [self.models.inputs[j] for j in self.roles.mapped]


def read_task(
    models: Any,
    *,
    minimize: str | None,
    maximize: str | None,
    axes: Any,
    over: Any,
    mean_limits: Mapping[str, Any],
    limits: Mapping[str, Any],
    max_step: Mapping[str, Any],
    margin: float,
    start: Any,
    locked: Mapping[str, Any],
    labels: Mapping[str, str],
    maps: Sequence[str] | str | None,
    cycle_weights: Mapping[str, float] | None,
    smoothness: float,
    every_cell: bool,
    boundary: bool,
    continuous: Sequence[str] | str,
    reading: Reading,
) -> Task:
    """The arguments are those of `calibrate`."""
    models = ResponseModels.of(models)
    schema = models.schema
    if (minimize is None) == (maximize is None):
        raise InputError(f"Give either minimize or maximize, as one of {models.responses}.")
    if unknown := reading.keys() - Reading.__annotations__.keys():
        raise TypeError(f"calibrate() got an unexpected keyword argument {min(unknown)!r}")
    data.check_range("margin", margin, Real, 0, MOST_MARGIN)
    data.check_range("smoothness", smoothness, Real, 0, MOST_SMOOTHNESS)
    by_name = {"mean_limits": mean_limits, "limits": limits, "max_step": max_step}
    for option, value in (by_name | {"locked": locked, "labels": labels}).items():
        if not isinstance(value, Mapping):
            raise InputError(f"{option} is a mapping by name, not {value!r:.80}.")

    def by_input(option: str, given: Mapping[str, Any]) -> dict[int, Any]:
        places = schema.place(list(given), {}, f"{option}: ", "input")
        return {j: value for (j, _), value in zip(places, given.values(), strict=True)}

    label_of_input = {j: str(label) for j, label in by_input("labels", labels).items()}
    locks = by_input("locked", locked)
    is_from_file = not isinstance(start, dict)
    existing: dict[int, Map] = {}
    box = data_box(models)
    keeps_axes = not isinstance(axes, Mapping)
    if start is not None:
        names = [axes] if isinstance(axes, str) else list(axes or ())
        positions = list(by_input("axes", dict.fromkeys(names)))
        existing = _start.existing_maps(start, schema, positions, label_of_input)
        if len(positions) == 2 and keeps_axes:
            axes = _axes_of(next(iter(existing.values())), schema, positions, box)
    grid_axes = read_axes(axes, models)
    grid = grid_axes.grid
    # What an old map's axes should suit. Breakpoints that came from that map show nothing.
    ranges = [box[:, grid_axes.positions], *([] if keeps_axes else [grid.nodes[[0, -1]]])]

    ends = read_limits(limits, models)
    of_inputs, of_responses = np.hsplit(ends, [len(schema.names)])
    tables = tables_in(over)
    in_cycles = set().union(*(inputs_in(table, schema, reading) for table in tables.values()))
    are_maps = {*existing, *locks, *label_of_input, *by_input("max_step", max_step)}
    roles = assign_roles(models, grid_axes, of_inputs, in_cycles, maps, are_maps, continuous)
    for option, given in (("locked", locks), ("labels", label_of_input)):
        if stray := [schema.names[j] for j in given if j not in roles.mapped]:
            raise InputError(f"{option}: {stray[0]!r} has no map.")
    cycles = {name: Cycle(table, models, roles.given, reading) for name, table in tables.items()}
    duty = Duty(cycles, models, roles, cycle_weights)

    first = np.full((len(grid_axes.grid.nodes), len(roles.mapped)), np.nan)
    is_locked = np.zeros(first.shape, bool)
    in_ecu, is_transposed = {}, {}
    for column, j in enumerate(roles.mapped.tolist()):
        name = schema.names[j]
        form = Map(name, schema.units[j], grid_axes.stated, np.empty(0))
        is_transposed[name] = False
        if j in existing:
            old = _start.oriented(
                existing[j], schema, grid_axes.positions, grid, ranges, is_from_file
            )
            _start.check_units(old, j, schema, grid_axes, box, ranges)
            first[:, column] = _start.in_cells(old, j, schema, grid_axes)
            form = _like(old, form)
            is_transposed[name] = old is not existing[j]
        if j in label_of_input:
            label, unit = named(label_of_input[j])
            schema.conversion(j, label, unit, "labels: ")
            form = replace(form, name=label, unit=unit or form.unit)
        in_ecu[name] = form
        if j in locks and j not in existing:
            raise InputError(f"locked: {name!r} needs values to keep, in start= (--start).")
        if j in locks:
            is_locked[:, column] = _start.locked_cells(locks[j], name, schema, grid_axes)

    goal, _ = duty.measure(str(minimize or maximize), None, "")
    all_limits = [
        *_limits.cycle_limits(mean_limits, duty),
        *_limits.point_limits(of_responses, models.response_schema),
        *_limits.range_limits(of_inputs, schema, roles),
        *_limits.step_limits(max_step, schema, grid_axes, roles),
        *([_limits.IN_THE_DATA] if boundary else []),
    ]
    return Task(
        models,
        grid_axes,
        roles,
        duty,
        goal,
        sign=-1 if maximize else 1,
        limits=all_limits,
        start=first,
        not_in_start=[schema.names[j] for j in roles.mapped if existing and j not in existing],
        locked=is_locked,
        in_ecu=in_ecu,
        is_transposed=is_transposed,
        margin=float(margin or 0.0),
        smoothness=float(smoothness or 0.0),
        every_cell=bool(every_cell),
    )


def _axes_of(old: Map, schema: data.Schema, positions: list[int], box: Floats) -> dict[str, Floats]:
    """The `axes` of `calibrate` that keep an existing map's breakpoints."""
    in_order = _start.oriented(old, schema, positions, None, [box[:, positions]])
    pairs = zip(positions, in_order.axes, strict=True)
    return {data.labelled(schema.names[j], axis.unit): axis.values for j, axis in pairs}


def _like(old: Map, new: Map) -> Map:
    """The new map with the old one's name and units, since an ECU converts nothing."""
    axes = []
    for axis, theirs in zip(new.axes, old.axes, strict=True):
        convert = data.conversion(axis.unit, theirs.unit) if axis.unit and theirs.unit else None
        values = convert(axis.values) if convert else axis.values
        values = theirs.values if _start.is_same(theirs.values, values) else values
        name = axis.name if convert in (None, data.Conversion()) else data.split_unit(axis.name)[0]
        axes.append(axis._replace(name=name, unit=theirs.unit or axis.unit, values=values))
    return Map(old.name, old.unit or new.unit, (axes[0], axes[1]), new.values, old.dcm)
