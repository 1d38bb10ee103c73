"""The surface that a field's loads act on, with its normals pointing out of the body."""

from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats

# A direction tells a panel's sides apart if the panel faces it with at least this cosine.
LEAST_FACING = 0.1


def surface_mesh(grid: data.Grid) -> data.Mesh:
    """The grid's own mesh, or the quadrilaterals of a 2-D grid with positions."""
    if grid.mesh is not None and grid.mesh.is_surface:
        return grid.mesh
    blank = grid.labelled(np.zeros(grid.shape))
    blank = blank.isel(channel=0, drop=True) if grid.channels else blank
    axes = {axis: blank[name] for name in grid.coords if (axis := data.axis_of(name))}
    if grid.mesh is not None or len(grid.dims) != 2 or len(axes) < 2 or min(grid.space) < 2:
        raise InputError(
            "A force needs a surface mesh, and this model has none. Fit it to files of the body's "
            "surface, or pass mesh=(points, faces)."
        )
    points = np.zeros((blank.size, 3))
    for axis, values in axes.items():
        points[:, "xyz".index(axis)] = values.broadcast_like(blank).transpose(*grid.dims).data.flat
    at = np.arange(blank.size).reshape(grid.space)
    quads = np.stack([at[:-1, :-1], at[1:, :-1], at[1:, 1:], at[:-1, 1:]], axis=-1)
    return data.Mesh.of_faces(points, quads.reshape(-1, 4), "point")


def oriented(mesh: data.Mesh, outward: Any) -> data.Surface:
    """`outward` is None to find the outside, a direction that it faces, "file" or "reversed"."""
    surface = data.Surface.of(mesh)
    if outward in ("file", "reversed"):
        return surface.reversed(np.full(len(mesh.types), outward == "reversed"))
    if outward is None:
        if (found := data.outward(surface, mesh.points)) is None:
            raise InputError(
                "The surface is an open panel, so either side could be its outside. Pass the "
                "direction that it faces, as outward=(1, 0, 0) (--outward 1,0,0)."
            )
        return found
    direction = three_numbers("outward", outward)
    is_turned, piece = data.consistent(surface, mesh.points)
    areas = surface.reversed(is_turned).vector_areas(mesh.points)
    facing = np.bincount(piece, areas @ direction)
    sizes = np.bincount(piece, np.linalg.norm(areas, axis=1)) * np.linalg.norm(direction)
    if (np.abs(facing) < LEAST_FACING * sizes).any() or not direction.any():
        raise InputError(
            f"The surface, or a part of it, does not face along {outward}. Drop outward for a "
            "closed body, or pass 'file' or 'reversed' to say how its faces are wound."
        )
    return surface.reversed(is_turned ^ (facing[piece] < 0))


def three_numbers(name: str, given: Any) -> Floats:
    try:
        values = np.array(given, float)
    except (TypeError, ValueError):
        values = np.zeros(0)
    if values.shape != (3,) or not np.isfinite(values).all():
        raise InputError(f"{name} is three numbers, x, y and z; not {given!r}.")
    return values
