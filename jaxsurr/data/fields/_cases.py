"""Several cases on one grid, and in one set of units."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data._names import listed
from jaxsurr.data.fields._alignment import on_grid
from jaxsurr.data.fields._areas import cell_areas, checked_areas, default_dims, given_coordinates
from jaxsurr.data.fields._grid import Grid
from jaxsurr.data.fields._histories import history_on, instant
from jaxsurr.data.fields._roles import axis_of, first_stated, is_size, stem, to_unit
from jaxsurr.data.fields._shapes import has_moved, on_reference, with_mesh
from jaxsurr.data.fields._snapshots import Snapshots, as_snapshots, opened
from jaxsurr.data.fields._spool import MOST_LOADED_BYTES, Fields, Source, Spool
from jaxsurr.data.fields.gaps._masks import filled_for_model, without_gaps
from jaxsurr.data.fields.meshes._given import given_meshes
from jaxsurr.data.fields.meshes._mapping import finest


def on_one_grid(
    cases: Sequence[Any],
    labels: Sequence[str],
    *,
    steady: bool = False,
    times: Any = None,
    dt: Any = None,
    coords: Any = None,
    mesh: Any = None,
    weights: Any = None,
    channels: Sequence[str] | None = None,
) -> tuple[Grid, list[Snapshots]]:
    """Check the cases, and put them all in the order and units of the first.

    `labels` name the cases in messages. `fit_field` documents the other arguments.

    Returns:
        The grid, with its cells' sizes and its mask, and each case's snapshots on it.

    Raises:
        InputError: the cases differ in grid or channels, or have too few values that are not NaN.
    """
    if not hasattr(times, "__len__") or (len(times) and np.ndim(next(iter(times))) == 0):
        times = [times] * len(cases)
    steps = [dt] * len(cases) if np.ndim(dt) == 0 else dt
    if len(times) != len(cases) or len(steps) != len(cases):
        raise InputError(f"times and dt are given once, or for each of the {len(cases)} cases.")
    found = [
        as_snapshots(case, who, steady=steady, times=clock, dt=step, channels=channels)
        for case, who, clock, step in zip(cases, labels, times, steps, strict=True)
    ]
    if mesh is not None:
        found = _with_meshes(found, mesh, coords)
    # A plain array says nothing of the order of its axes or points, so it takes the others'.
    first = next((case for case in found if case.coords and coords is None), found[0])
    if len(meshes := [case.mesh for case in found if case.mesh is not None]) == len(found):
        first = found[finest(meshes)]
    shape = first.values.shape[1:]
    space = shape[: len(shape) - bool(first.channels)]
    dims = first.dims or default_dims(space)
    own = first.coords
    if coords is not None:
        if own:
            raise InputError(f"The cases have coordinates already ({listed(own)}); drop coords.")
        dims, own = given_coordinates(coords, space)
        found = [replace(case, dims=()) for case in found]
    areas = cell_areas(weights, dims, own, space)
    names = tuple(channels) if channels and set(channels) == set(first.channels) else first.channels
    stated = _units(first, found)
    units = stated.pop(first.name, "")
    grid = Grid(first.name, units, dims, names, own, areas, np.ones(shape, bool), stated)
    grid = replace(grid, mesh=first.mesh)
    found = list(map(on_reference, found, [grid] * len(found), labels))
    grid = replace(grid, changes_shape=any(has_moved(case, grid) for case in found))
    spooled = _needs_spool(found)
    time_unit = first_stated(case.time_unit for case in found)
    aligned = [
        replace(
            case,
            values=on_grid(case, grid, who, spooled),
            times=to_unit(case.time_unit, time_unit, who, "time")(case.times),
            time_unit=time_unit,
        )
        for case, who in zip(found, labels, strict=True)
    ]
    if channels and tuple(channels) != names:
        grid = _renamed(grid, tuple(channels))
    valid, aligned = without_gaps(aligned, labels)
    return replace(grid, valid=valid, areas=checked_areas(areas, valid)), aligned


def as_fields(
    fields: Any, grid: Grid, who: str, examples: Callable[[], Fields] | None = None
) -> tuple[Fields | Spool, bool]:
    """Snapshots (time, *shape) on a model's grid, and whether a lone field was given.

    Dropouts are filled: from the model's `examples` of snapshots, if the record is too short.
    """
    values, is_single, _ = as_shaped_fields(fields, grid, who, examples)
    return values, is_single


def as_shaped_fields(
    fields: Any, grid: Grid, who: str, examples: Callable[[], Fields] | None = None
) -> tuple[Fields | Spool, bool, Floats | None]:
    """As `as_fields`; then the points of the model's mesh in their shape, if they bring one."""
    fields = _without_other_variables(opened(fields), grid)
    axes = len(getattr(fields, "sizes", None) or getattr(fields, "shape", None) or np.shape(fields))
    is_single = axes + (hasattr(fields, "data_vars") and bool(grid.channels)) <= len(grid.shape)
    case = as_snapshots(fields, who, steady=is_single and not grid.transient)
    points = None
    if case.mesh is not None and grid.mesh is not None:
        moved = on_reference(case, instant(grid), who)
        if grid.changes_shape or moved.mapping_error:
            case = moved
            points = (moved.mesh or grid.mesh).points
    values: Fields | Spool
    if grid.transient:
        values, is_single = history_on(case, grid, who)[None], True
    else:
        values = on_grid(case, grid, who, _needs_spool([case]))
    return filled_for_model(values, grid, who, examples), is_single, points


def _without_other_variables(fields: Any, grid: Grid) -> Any:
    """A Dataset that has the model's variables among others, such as their `std`."""
    wanted = {stem(name) for name in grid.channels or (grid.name,)}
    own = [name for name in getattr(fields, "data_vars", ()) if stem(name) in wanted]
    if len(own) < len(wanted):
        return fields
    others = [
        name for name in fields if name not in own and fields[name].ndim >= fields[own[0]].ndim
    ]
    return fields.drop_vars([name for name in others if not (axis_of(name) or is_size(name))])


def _with_meshes(cases: Sequence[Snapshots], mesh: Any, coords: Any) -> list[Snapshots]:
    if coords is not None or any(case.coords for case in cases):
        raise InputError("mesh places the values of plain arrays. These have coordinates already.")
    for case in cases:
        if len(shape := case.values.shape[1:]) != 1 + bool(case.channels):
            raise InputError(
                f"On a mesh a field has one axis, not the shape {shape}. Name the channels if the "
                "last axis holds them, or pass steady=True if there is no time."
            )
    meshes = given_meshes(mesh, [case.values.shape[1] for case in cases])
    return list(map(with_mesh, cases, meshes))


def _units(first: Snapshots, cases: Sequence[Snapshots]) -> dict[str, str]:
    """The units of the grid: each is that of the first case to state one."""
    stated = dict(first.stated)
    for case in cases:
        by_stem = {stem(name).lower(): name for name in (*case.coords, *case.channels)}
        for name in (first.name, *first.channels, *first.coords):
            own = (
                name if name in (*case.coords, *case.channels) else by_stem.get(stem(name).lower())
            )
            unit = case.unit(case.name if name == first.name else own or "")
            if unit and not first.unit(name):
                stated.setdefault(name, unit)
    return stated


def _renamed(grid: Grid, channels: tuple[str, ...]) -> Grid:
    if len(channels) != len(grid.channels):
        raise InputError(f"The cases have {listed(grid.channels)}, not {listed(channels)}.")
    names = dict(zip(grid.channels, channels, strict=True))
    stated = grid.stated | {new: unit for old, new in names.items() if (unit := grid.unit(old))}
    return replace(grid, channels=channels, stated=stated)


def _needs_spool(cases: Sequence[Snapshots]) -> bool:
    return sum(c.values.nbytes for c in cases if isinstance(c.values, Source)) > MOST_LOADED_BYTES
