"""`resample`: cases from any meshes onto one rectangular grid."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from numbers import Integral
from typing import Any

import numpy as np
import xarray as xr

from jaxsurr._errors import InputError
from jaxsurr._types import Array, Floats, Indices
from jaxsurr.data._in_memory import check_cells
from jaxsurr.data._on_demand import on_demand
from jaxsurr.data._ranges import check_range
from jaxsurr.data._snapshots import opened
from jaxsurr.data._triangles import Triangles


def resample(cases: Any, grid: Sequence[int] | Mapping[str, Any] | None = None) -> Any:
    """Interpolate linearly onto a grid, with NaN outside the points and inside bodies.

    Args:
        cases: a Dataset, DataArray or file with coordinates x, y and perhaps z; or a list of them.
        grid: the number of cells along each axis, or their positions by name. By default there are
            about as many cells as points, over the box that the cases share.

    Returns:
        A Dataset, or a list of them. Snapshots are interpolated as they are read.
    """
    is_list = isinstance(cases, list | tuple)
    datasets = [opened(case) for case in (cases if is_list else [cases])]
    datasets = [
        d.to_dataset(name=d.name or "field") if isinstance(d, xr.DataArray) else d for d in datasets
    ]
    positions = list(map(_positions, datasets))
    if len({tuple(each) for each in positions}) != 1:
        raise InputError("The cases do not extend along the same axes.")
    axes = _axes(positions, grid)
    targets = np.stack(np.meshgrid(*axes.values(), indexing="ij"), axis=-1).reshape(-1, len(axes))

    @lru_cache(maxsize=1)  # cases often share their mesh
    def weights(points: bytes) -> Any:
        return Triangles(np.frombuffer(points).reshape(-1, len(axes))).interpolation(targets)

    results = []
    for case, own in zip(datasets, positions, strict=True):
        points = np.column_stack([each.values.ravel() for each in own.values()]).astype(float)
        space = next(iter(own.values())).dims
        results.append(_resampled(case, space, weights(points.tobytes()), axes))
    return results if is_list else results[0]


def _positions(case: Any) -> dict[str, xr.Variable]:
    names = sorted(name for name in getattr(case, "coords", ()) if name in ("x", "y", "z"))
    spans = {name: float(np.ptp(case[name].values)) for name in names}
    names = [name for name in names if spans[name] > 1e-9 * max(spans.values())]
    if len(names) < 2:
        raise InputError("resample takes cases with coordinates x, y or z, of which two vary.")
    return {
        name: each.variable
        for name, each in zip(names, xr.broadcast(*(case[n] for n in names)), strict=True)
    }


def _axes(positions: list[dict[str, xr.Variable]], grid: Any) -> dict[str, Floats]:
    names, points = list(positions[0]), next(iter(positions[0].values())).size
    if grid is not None and (
        len(grid) != len(names) or (isinstance(grid, Mapping) and set(grid) != set(names))
    ):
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
    return {
        n: np.linspace(a, b, size) for n, a, b, size in zip(names, low, high, grid, strict=True)
    }


def _resampled(
    case: xr.Dataset, space: tuple[Any, ...], weights: Any, axes: dict[str, Floats]
) -> xr.Dataset:
    shape = tuple(map(len, axes.values()))

    def read(item: xr.Variable, rows: Indices | slice) -> Array:
        values = item[rows].transpose(..., *space).values
        return (weights @ values.reshape(-1, weights.shape[1]).T).T

    fields = {}
    for name in case.data_vars:
        item = case[name].variable
        if set(space) <= set(item.dims):
            others = tuple(str(dim) for dim in item.dims if dim not in space)
            item, dtype = item.transpose(*others, *space), np.result_type(item.dtype, np.float32)
            if others:
                sizes = (*item.shape[: len(others)], *shape)
                fields[name] = on_demand((*others, *axes), sizes, dtype, partial(read, item))
            else:
                fields[name] = xr.Variable(
                    tuple(axes), read(item, slice(None)).reshape(shape).astype(dtype)
                )
            fields[name].attrs = item.attrs
    return case.drop_dims(space).assign(fields).assign_coords(axes)
