"""The surface that a field's loads act on, with its normals pointing out of the body."""

from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices

# An opening matters if the pressure's level pushes on it with this share of the largest force
# that the pressure's range could give.
SMALL_OPENING = 1e-4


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
    facing = None if outward is None else three_numbers("outward", outward)
    if (found := data.outward(surface, mesh.points, facing)) is not None:
        return found
    if outward is not None:
        raise InputError(
            f"The surface, or a part of it, does not face along {outward}. Pass 'file' if its "
            "faces are wound with their normals out of the body, or 'reversed' if into it."
        )
    raise InputError(
        "The surface, or a part of it, is open, so either side could be its outside. Pass the "
        "direction that it faces, as outward=(1, 0, 0) (--outward 1,0,0); or 'file' or 'reversed' "
        "to go by its winding. If it is no part of the body, leave it out with blocks (--blocks)."
    )


def refuse_absolute(cases: Floats, pressures: Indices, weights: Floats) -> None:
    """On an open surface, an absolute pressure would be balanced by a vacuum behind it.

    `pressures` are its places among the cases' cells, and `weights` the surface's.
    """
    total = weights.sum(axis=0)
    opening = np.linalg.norm(total[data.NORMAL]) / total[data.AREA]
    if opening < np.finfo(np.float32).eps:
        return
    least, most = cases.min(axis=0)[pressures].min(), cases.max(axis=0)[pressures].max()
    if least * opening > SMALL_OPENING * (most - least):
        raise InputError(
            f"The surface is open, and its pressure is nowhere below {least:.6g}, so it may be "
            "absolute. Pass the pressure on its other side as ambient (--ambient), or 0 if the "
            "values are relative to that already."
        )


def three_numbers(name: str, given: Any) -> Floats:
    try:
        values = np.array(given, float)
    except (TypeError, ValueError):
        values = np.zeros(0)
    if values.shape != (3,) or not np.isfinite(values).all():
        raise InputError(f"{name} is three numbers, x, y and z; not {given!r}.")
    return values
