"""A case's mesh, and its values on the cells of a grid whose mesh has another shape."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from jaxsurr.data.fields._grid import Coordinates, Grid, point_order, same_positions
from jaxsurr.data.fields._roles import AXES, to_unit
from jaxsurr.data.fields._snapshots import Snapshots
from jaxsurr.data.fields._spool import Source
from jaxsurr.data.fields.meshes._given import located, value_sizes
from jaxsurr.data.fields.meshes._mapping import SurfaceMap, check_size, is_curved_surface
from jaxsurr.data.fields.meshes._mesh import Mesh, Points
from jaxsurr.data.fields.meshes._projection import Skin


def with_mesh(case: Snapshots, mesh: Mesh) -> Snapshots:
    """A plain array's snapshots, with the positions and sizes that a mesh gives them."""
    found = located(mesh)
    named = dict(zip((*AXES, "area"), (*found.axes, found.sizes), strict=True))
    coords: Coordinates = {
        name: (("point",), each) for name, each in named.items() if each is not None
    }
    return replace(case, dims=("point",), coords=coords, mesh=mesh)


def on_reference(case: Snapshots, grid: Grid, who: str) -> Snapshots:
    """The case on the grid's cells and coordinates. Its `mesh` then has only its own points.

    It is returned as it is if it cannot be mapped, and without a mesh if it has the grid's shape.
    """
    if case.mesh is None or grid.mesh is None:
        return case
    to_grid_unit = to_unit(case.unit("x"), grid.unit("x"), who, "x")
    own, expected = ([coords[axis][1] for axis in AXES] for coords in (case.coords, grid.coords))
    if all(map(np.shares_memory, own, expected)) or _is_same(to_grid_unit(np.array(own)), expected):
        return replace(case, mesh=None)
    mesh = replace(case.mesh, points=to_grid_unit(case.mesh.points))
    is_morphed = mesh.has_cells_of(grid.mesh)
    if not is_morphed and not (is_curved_surface(mesh) and is_curved_surface(grid.mesh)):
        return case
    check_size(mesh, grid.mesh, who)
    stated = {name: unit for name, unit in case.stated.items() if name not in case.coords}
    case = replace(case, dims=grid.dims, coords={}, stated=stated, mesh=mesh)
    if is_morphed:
        return case
    mapping = SurfaceMap(mesh, _skin(grid.mesh), who)
    source = case.values
    if isinstance(source, Source):
        last = source.read(slice(-1, None))[0]
        shape = source.shape[0], len(grid.mesh), *source.shape[2:]
        values = Source(shape, source.dtype, lambda rows: mapping(source.read(rows)))
    else:
        last = source[-1]
        values = mapping(source)  # type: ignore[assignment]
    mesh = replace(grid.mesh, points=mapping.points)
    return replace(case, values=values, mesh=mesh, mapping_error=mapping.error(last, who))


def has_moved(case: Snapshots, grid: Grid) -> bool:
    """Whether a case that is on the reference has its points elsewhere."""
    if case.mesh is None or grid.mesh is None:
        return False
    return not same_positions(case.mesh.points, grid.mesh.points)


def with_points(grid: Grid, points: Points) -> Grid:
    """The grid of another shape of its mesh."""
    assert grid.mesh is not None
    mesh = replace(grid.mesh, points=points)
    areas = value_sizes(mesh)
    moved = dict(zip((*AXES, "area"), (*mesh.positions.T, areas), strict=True))
    coords = {n: (along, moved.get(n, values)) for n, (along, values) in grid.coords.items()}
    areas = None if areas is None else np.broadcast_to(areas, grid.space)
    return replace(grid, mesh=mesh, coords=coords, areas=areas)  # type: ignore[arg-type]


def _is_same(axes: np.ndarray, expected: list[np.ndarray]) -> bool:
    return point_order(axes.T, np.column_stack(expected)) is not None


_skin = lru_cache(maxsize=1)(Skin)
