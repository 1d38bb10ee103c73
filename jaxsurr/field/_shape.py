"""A shape that changes with the conditions: the regression of its mesh's points."""

from collections.abc import Sequence

import numpy as np

from jaxsurr import data
from jaxsurr._types import Floats
from jaxsurr.field._conditions import Conditions
from jaxsurr.field.mean import Blend, fit_blend


def points_grid(mesh: data.Mesh) -> data.Grid:
    """The grid on which the positions of a mesh's points are a field."""
    valid = np.broadcast_to(True, getattr(mesh.points, "shape", ()))  # JAX may pass a placeholder
    return data.Grid("position", "", ("point",), ("x", "y", "z"), {}, None, valid)


def fit_shape(grid: data.Grid, cases: Sequence[data.Snapshots], at: Conditions) -> Blend | None:
    """None if every case has the grid's own shape. Repeats of a condition are averaged."""
    if grid.mesh is None or not grid.changes_shape:
        return None
    site = at.sites[1]
    points = np.zeros((len(at.u), grid.mesh.points.size))
    for place, case in zip(site, cases, strict=True):
        points[place] += (case.mesh or grid.mesh).points.ravel()
    points /= np.bincount(site)[:, None]
    return fit_blend(at.u, points, points_grid(grid.mesh), np.ones(points.shape[1]), False, 0.0)[0]


def mapping_errors(cases: Sequence[data.Snapshots]) -> Floats | None:
    """A row of `MappingError` for each case, or None if none was mapped."""
    if all(case.mapping_error is None for case in cases):
        return None
    return np.array([case.mapping_error or data.MappingError() for case in cases])
