"""`resample`: cases from any meshes onto one rectangular grid."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from numbers import Integral
from typing import Any

import numpy as np
import xarray as xr

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices
from jaxsurr.data._arguments import check_range
from jaxsurr.data.fields._dimensions import cell_dimension, check_cells
from jaxsurr.data.fields._roles import axis_of, field_unit, first_stated, to_unit
from jaxsurr.data.fields._snapshots import opened
from jaxsurr.data.fields._triangles import NO_SPAN, Triangles
from jaxsurr.data.fields.formats._lazy_variable import on_demand


def resample(cases: Any, grid: Sequence[int] | Mapping[str, Any] | None = None) -> Any:
    """Interpolate linearly onto a grid, with NaN outside the points and inside bodies.

    Args:
        cases: a Dataset, DataArray or file with coordinates x, y and perhaps z; or a list of them.
        grid: the number of cells along each axis, or their positions by name. By default there are
            about as many cells as points, over the box that the cases share.

    Returns:
        A Dataset, or a list of them. Snapshots are interpolated as they are read. Positions
        are in the units of the first case.

    Raises:
        InputError: if the points lie on a curved surface or an outline, and so fill no grid.
    """
    is_list = isinstance(cases, list | tuple)
    datasets = [_as_dataset(opened(case)) for case in (cases if is_list else [cases])]
    positions = list(map(_positions, datasets))
    if len({tuple(each) for each in positions}) != 1:
        raise InputError("The cases do not extend along the same axes.")
    units = {n: first_stated(own[n].attrs["units"] for own in positions) for n in positions[0]}
    for index, own in enumerate(positions):
        for name, each in own.items():
            convert = to_unit(each.attrs["units"], units[name], f"Case {index}", name)
            own[name] = convert(each)
    axes = _axes(positions, grid)
    targets = np.stack(np.meshgrid(*axes.values(), indexing="ij"), axis=-1).reshape(-1, len(axes))

    @lru_cache(maxsize=1)  # cases often share their mesh
    def weights(points: bytes, dimension: int) -> Any:
        triangles = Triangles(np.frombuffer(points).reshape(-1, len(axes)))
        if not triangles.fills(dimension):
            raise InputError(
                "The points lie on a surface or an outline, so they fill no grid. Fit them as they "
                "are, without resample (--grid) or a preset, with every case at the same points."
            )
        return triangles.interpolation(targets)

    results = []
    for case, own in zip(datasets, positions, strict=True):
        points = np.column_stack([each.values.ravel() for each in own.values()]).astype(float)
        space = next(iter(own.values())).dims
        shares = weights(points.tobytes(), cell_dimension(case))
        results.append(_resampled(case, space, shares, axes))
        for name in filter(units.get, axes):
            results[-1][name].attrs["units"] = units[name]
    return results if is_list else results[0]


def _as_dataset(case: Any) -> Any:
    return case.to_dataset(name=case.name or "field") if isinstance(case, xr.DataArray) else case


def _positions(case: Any) -> dict[str, xr.Variable]:
    """The points' coordinates by axis, each over the whole of space and with its unit."""
    names = {axis: name for name in getattr(case, "coords", ()) if (axis := axis_of(name))}
    spans = {axis: float(np.ptp(case[name].values)) for axis, name in names.items()}
    axes = sorted(axis for axis in names if spans[axis] > NO_SPAN * max(spans.values()))
    if len(axes) < 2:
        raise InputError("resample takes cases with coordinates x, y or z, of which two vary.")
    spread = xr.broadcast(*(case[names[axis]] for axis in axes))
    return {
        axis: xr.Variable(c.dims, c.values, {"units": field_unit(c.name, c.attrs.get("units"))})
        for axis, c in zip(axes, spread, strict=True)
    }


def _axes(positions: list[dict[str, xr.Variable]], grid: Any) -> dict[str, Floats]:
    """The positions of the new grid along each axis."""
    names = list(positions[0])
    points = next(iter(positions[0].values())).size
    has_other_names = isinstance(grid, Mapping) and set(grid) != set(names)
    if has_other_names or (grid is not None and len(grid) != len(names)):
        raise InputError(f"grid needs one entry for each of {', '.join(names)}.")
    if isinstance(grid, Mapping):
        check_cells([np.size(grid[name]) for name in names], "The grid")
        return {name: np.ravel(grid[name]).astype(float) for name in names}
    levels = {name: np.unique(values) for name, values in positions[0].items()}
    if grid is None and math.prod(map(len, levels.values())) == points:  # a grid all along
        return levels
    low = np.max([[each[n].values.min() for n in names] for each in positions], axis=0)
    high = np.min([[each[n].values.max() for n in names] for each in positions], axis=0)
    if (high <= low).any():
        raise InputError("The cases do not overlap.")
    if grid is None:
        step = (np.prod(high - low) / points) ** (1 / len(names))
        grid = np.maximum(np.round((high - low) / step), 2).astype(int).tolist()
    for size in grid:
        check_range("Each size of the grid", size, Integral, 2, 10**6)
    check_cells(grid, "The grid")
    return dict(zip(names, map(np.linspace, low, high, grid), strict=True))


def _resampled(
    case: xr.Dataset, space: tuple[Any, ...], weights: Any, axes: dict[str, Floats]
) -> xr.Dataset:
    shape = tuple(map(len, axes.values()))

    def read(item: xr.Variable, rows: Indices | slice) -> Floats:
        values = item[rows].transpose(..., *space).values
        return (weights @ values.reshape(-1, weights.shape[1]).T).T

    fields = {}
    for name in case.data_vars:
        item = case[name].variable
        if set(space) <= set(item.dims):
            others = tuple(str(dim) for dim in item.dims if dim not in space)
            item = item.transpose(*others, *space)
            dtype = np.result_type(item.dtype, np.float32)
            if others:
                sizes = (*item.shape[: len(others)], *shape)
                fields[name] = on_demand((*others, *axes), sizes, dtype, partial(read, item))
            else:
                values = read(item, slice(None)).reshape(shape)
                fields[name] = xr.Variable(tuple(axes), values.astype(dtype))
            fields[name].attrs = item.attrs
    return case.drop_dims(space).assign(fields).assign_coords(axes)
