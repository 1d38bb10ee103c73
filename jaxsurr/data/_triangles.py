"""The Delaunay triangles or tetrahedra of scattered points, less those that span a body."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.spatial import Delaunay, QhullError

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices

# Over the usual edge at its corners. A mesh's own cells, however stretched, stay below it.
LONGEST_EDGE = 3.0


class Triangles:
    def __init__(self, points: Floats) -> None:
        try:
            self._mesh = mesh = Delaunay(points)
        except QhullError:
            raise InputError(
                "The points lie on a slanted line or plane, so they fill no grid."
            ) from None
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
        return np.asarray(self._mesh.simplices[self._is_solid])

    def interpolation(self, targets: Floats) -> csr_array:
        """Weights (targets, points), which are NaN outside the points and well within a body."""
        mesh = self._mesh
        simplex = mesh.find_simplex(targets, tol=1e-9)
        frames = mesh.transform[simplex]
        shares = np.einsum("nij,nj->ni", frames[:, :-1], targets - frames[:, -1])
        shares = np.c_[shares, 1 - shares.sum(axis=1)]
        gaps = np.linalg.norm(mesh.points[mesh.simplices[simplex]] - targets[:, None], axis=2)
        is_between = self._is_solid[simplex] | (gaps.min(axis=1) <= self._spacing[simplex])
        shares[(simplex < 0) | ~is_between] = np.nan
        starts = np.arange(len(targets) + 1) * shares.shape[1]
        parts = shares.ravel(), mesh.simplices[simplex].ravel(), starts
        return csr_array(parts, (len(targets), mesh.npoints))
