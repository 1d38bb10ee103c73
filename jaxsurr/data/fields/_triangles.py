"""The Delaunay triangles or tetrahedra of scattered points, less those that span a body."""

import math

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.spatial import Delaunay, QhullError

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices, Mask

# A simplex is solid, and spans no body, if no edge is more than this many times the usual edge at
# its corners. A mesh's own cells, however stretched, stay below it.
LONGEST_EDGE = 3.0
# Relative to the largest: a span below the first is rounding in float64, and below the second
# it is that of float32 or of text.
NO_SPAN, FLAT = 1e-9, 1e-5
# The share of points with solid cells all round them, by dimensions. An outline has none, and a
# surface some in its corners and gaps, while a plane's or a volume's points are mostly so.
LEAST_ENCLOSED = {2: 0.1, 3: 0.4}
SAMPLED_POINTS = 5_000  # enough to tell a surface from a volume
NO_SHARE = 1e-12  # the rounding of an interpolation weight that is zero


def extent(points: Floats) -> Mask:
    """The axes along which points (n, axes) vary."""
    sizes = np.ptp(points, axis=0)
    return np.asarray(sizes > NO_SPAN * sizes.max())


def spans(points: Floats) -> bool:
    """False for points on a slanted line or plane."""
    scaled = (points - points.mean(axis=0)) / np.ptp(points, axis=0)
    return bool(np.linalg.matrix_rank(scaled, rtol=FLAT) == points.shape[1])


def could_fill(points: Floats, cell_dimension: int = 0) -> bool:
    """Whether the points fill a plane or a volume, judged quickly on a sample of them."""
    if not np.isfinite(points).all():
        return False
    points = np.random.default_rng(0).permutation(points)[:SAMPLED_POINTS]
    points = points[:, extent(points)]
    return points.shape[1] > 1 and spans(points) and Triangles(points).fills(cell_dimension)


class Triangles:
    """A Delaunay triangulation of points (n, 2 or 3), which knows its solid simplices."""

    def __init__(self, points: Floats) -> None:
        if not spans(points):
            raise InputError("The points lie on a slanted line or plane, so they fill no grid.")
        try:
            self._mesh = mesh = Delaunay(points)
        except QhullError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"The points cannot be joined into cells: {cause}") from None
        starts, neighbours = mesh.vertex_neighbor_vertices
        own = np.repeat(np.arange(len(points)), np.diff(starts))

        def median_by_point(values: Floats) -> Floats:
            return np.asarray(pd.Series(values).groupby(own).median().reindex(range(len(points))))

        usual = median_by_point(np.linalg.norm(points[own] - points[neighbours], axis=1))
        # On a wall, a point's own edges include those across the body.
        usual = median_by_point(usual[neighbours])
        self._spacing = np.median(usual[mesh.simplices], axis=1)
        corners = points[mesh.simplices]
        longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
        self._is_solid = longest <= LONGEST_EDGE * self._spacing

    def solid(self) -> Indices:
        """The corners of each simplex that spans no body."""
        return np.asarray(self._mesh.simplices[self._is_solid])

    def fills(self, cell_dimension: int = 0) -> bool:
        """Whether the points fill their space, unlike a surface or an outline.

        `cell_dimension` decides, if the points come from a mesh.
        """
        mesh = self._mesh
        if cell_dimension:
            return bool(cell_dimension >= mesh.ndim)
        levels = [np.unique(axis) for axis in mesh.points.T]
        counts = list(map(len, levels))
        if math.prod(counts) == mesh.npoints:  # a grid, however coarse
            return True
        if mesh.ndim == 3 and min(counts) ** 2 <= mesh.npoints:  # layers, however far apart
            axis = int(np.argmin(counts))
            return could_fill(mesh.points[mesh.points[:, axis] == levels[axis][counts[axis] // 2]])
        exposed = np.union1d(mesh.simplices[~self._is_solid], mesh.convex_hull)
        return 1 - len(exposed) / len(np.unique(mesh.simplices)) >= LEAST_ENCLOSED[mesh.ndim]

    def interpolation(self, targets: Floats) -> csr_array:
        """Weights (targets, points), which are NaN outside the points and well within a body."""
        mesh = self._mesh
        simplex = mesh.find_simplex(targets, tol=NO_SPAN)
        transforms = mesh.transform[simplex]
        barycentric = np.einsum("nij,nj->ni", transforms[:, :-1], targets - transforms[:, -1])
        barycentric = np.c_[barycentric, 1 - barycentric.sum(axis=1)]
        gaps = np.linalg.norm(mesh.points[mesh.simplices[simplex]] - targets[:, None], axis=2)
        is_between = self._is_solid[simplex] | (gaps.min(axis=1) <= self._spacing[simplex])
        barycentric[(simplex < 0) | ~is_between] = np.nan
        starts = np.arange(len(targets) + 1) * barycentric.shape[1]
        parts = barycentric.ravel(), mesh.simplices[simplex].ravel(), starts
        weights = csr_array(parts, (len(targets), mesh.npoints))
        # A masked point must not mask a target that takes nothing from it.
        weights.data[np.abs(weights.data) < NO_SHARE] = 0
        weights.eliminate_zeros()
        return weights
