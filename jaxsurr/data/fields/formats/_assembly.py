"""Snapshots at points or cells as a Dataset, on the points and in the units of the first."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import xarray as xr

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices
from jaxsurr.data._names import listed, match
from jaxsurr.data.fields._grid import point_order
from jaxsurr.data.fields._roles import CELL_DIMENSION, counterparts, is_size, stem, to_unit
from jaxsurr.data.fields.formats._frames import CUT_SHORT, Frame
from jaxsurr.data.fields.formats._lazy_variable import on_demand
from jaxsurr.data.fields.meshes._mesh import MESH

# What a file holds at one time, by place: at the "cell"s, the "point"s or both.
type Places = dict[str, Frame]
# A snapshot by its position in time, with its name for messages.
type Reader = Callable[[int], tuple[Places, str]]


def as_dataset(
    readers: list[Reader], times: Floats | None, variables: Sequence[str] | None
) -> xr.Dataset:
    """The `variables` of one or more series as a Dataset, read on demand.

    Where some are only at the points and others only at the cells, it has both.
    """
    firsts = [reader(0)[0] for reader in readers]
    held = {
        place: [name for each in firsts if place in each for name in each[place].values]
        for place in firsts[0]
    }
    extras = {name for each in firsts for frame in each.values() for name in frame.extras}
    available = dict.fromkeys(name for each in held.values() for name in each)
    names = _chosen(list(available), extras, variables)
    for place in held:
        if set(names) <= set(held[place]):
            return _at(place, names, readers, times)
    at_points = _at("point", [name for name in names if name in held["point"]], readers, times)
    at_cells = _at("cell", [name for name in names if name not in held["point"]], readers, times)
    renamed = {name: f"cell_{name}" for name in at_cells.coords if name != "time"}
    return at_points.merge(at_cells.rename(renamed | {"point": "cell"}), compat="override")


def _at(place: str, names: list[str], readers: list[Reader], times: Floats | None) -> xr.Dataset:
    """The variables `names` at one place, "point" or "cell"."""
    firsts = [reader(0)[0][place] for reader in readers]
    first = firsts[0]
    held = [[name for name in names if name in frame.values] for frame in firsts]
    if sum(map(len, held)) > len(names):
        raise InputError(f"several series hold {listed(names)}. Give one, by a pattern in quotes")
    units = {name: unit for frame in reversed(firsts) for name, unit in frame.units.items() if unit}

    @lru_cache(maxsize=2)
    def aligned(index: int) -> dict[str, Floats]:
        values = {}
        for reader, start, wanted in zip(readers, firsts, held, strict=True):
            places, who = reader(index) if index or start is not first else ({place: start}, "")
            if place not in places:
                raise InputError(f"{who} has no {listed(wanted)}.")
            frame = places[place]
            order = _order(frame, first, who)
            for name, stored in zip(
                wanted, counterparts(wanted, list(frame.values), who), strict=True
            ):
                convert = to_unit(frame.units.get(stored, ""), units.get(name, ""), who, stored)
                values[name] = convert(frame.values[stored][order])
        return values

    def variable(name: str) -> xr.Variable:
        values = aligned(0)[name]
        if times is None:
            return xr.Variable("point", values)

        def read(rows: Indices) -> Floats:
            return np.array([aligned(int(row))[name] for row in rows])

        dtype = np.result_type(values.dtype, np.float32)
        return on_demand(("time", "point"), (len(times), len(values)), dtype, read)

    located = first.locate() if first.locate else None
    coords = dict(zip(first.axes, located.axes if located else first.points.T, strict=True))
    stated = [n for n in first.extras if is_size(n) and n not in names and first.values[n].any()]
    if located and located.sizes is not None:
        coords["area"] = located.sizes
    elif len(stated) == 1:
        coords["area"] = first.values[stated[0]]
        units["area"] = units.get(stated[0], "")
    else:
        coords |= {name: first.values[name] for name in sorted(stated)}
    dataset = xr.Dataset(
        {name: variable(name) for name in names},
        {name: ("point", values) for name, values in coords.items()},
    )
    if times is not None:
        dataset.coords["time"] = times
    for name in filter(units.get, map(str, dataset.variables)):
        dataset[name].attrs["units"] = units[name]
    if first.cell_dimension:
        dataset["x"].attrs[CELL_DIMENSION] = first.cell_dimension
    if located:
        dataset["x"].encoding[MESH] = located
    return dataset


def _order(frame: Frame, first: Frame, who: str) -> Indices:
    """The frame's rows in the order of the first snapshot's points."""
    columns = [
        to_unit(frame.units.get(axis, ""), first.units.get(axis, ""), who, axis)(values)
        for axis, values in zip(frame.axes, frame.points.T, strict=True)
    ]
    order = point_order(np.column_stack(columns), first.points)
    if order is None:
        raise InputError(
            f"{who} is on another grid: its {len(frame.points):,} positions are not the "
            f"{len(first.points):,} of the first snapshot. Sample every time at the same points."
        )
    return order


def _chosen(names: list[str], extras: set[str], wanted: Sequence[str] | None) -> list[str]:
    """The variables that `wanted` names. A vector's name stands for its components."""
    if not wanted:
        if not (usual := [name for name in names if name not in extras]):
            raise InputError("it holds positions but no values")
        return usual
    chosen: list[str] = []
    for name in wanted:
        component = rf"{re.escape(name)}(?:[_:][xyz\d]|\[[ijk\d]\])"
        found = (
            [n for n in names if n == name]
            or [n for n in names if re.fullmatch(component, stem(n))]
            or [n for n in names if stem(n) == name]
            or [n for n in names if re.fullmatch(component, stem(n), re.IGNORECASE)]
            or [n for n in names if stem(n).casefold() == name.casefold()]
            or [n for n in names if CUT_SHORT in n and name.startswith(n.partition(CUT_SHORT)[0])]
        )
        chosen += found or map(str, match([name], names, noun="variable"))
    return list(dict.fromkeys(chosen))
