"""The data's boundary, as limits on the settings at each operating point.

Distances are in halves of an input's range, and negative inside, as `signed_distance` has them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from jaxsurr._neighbours import neighbour_tree
from jaxsurr._types import Floats, Indices
from jaxsurr.calibration.solver._quantities import Expansion, Settings, Sites
from jaxsurr.response import Boundary

BLOCK_VALUES = 2**18  # points times faces at a time, which stay in cache
UPRIGHT = 1e-7  # a face that the settings move a point to by less than this does not involve them
NEIGHBOURS = 12  # rows nearest to an operating point, whose settings are tried first
DEEP = 0.02  # a point this far inside needs no search for better settings
# The search's steps shrink geometrically between these shares of the range.
SEARCH_STEPS = np.geomspace(0.15, 2e-4, 60)


def _largest(points: Floats, normals: Floats, limits: Floats) -> tuple[Floats, Indices]:
    """For each point, the largest of normal · point - limit, and which that is."""
    lifted = np.c_[points, -np.ones(len(points))]
    columns = np.c_[normals, limits].T.copy()
    parts = np.array_split(lifted, 1 + len(points) * len(limits) // BLOCK_VALUES)
    which = np.concatenate([(part @ columns).argmax(axis=1) for part in parts])
    return np.vecdot(points, normals[which]) - limits[which], which


class Faces:
    """The half-spaces of all the boundaries, over the inputs and then a flag for each level."""

    def __init__(self, boundaries: Sequence[Boundary], sites: Sites) -> None:
        self._levels = [b.by_level for b in boundaries if b.by_level is not None]
        normals, limits = [], []
        for b in boundaries:
            lengths = np.linalg.norm(b.normals, axis=1)
            tilted = b.normals * b.stretch / lengths[:, None]
            # The mapped inputs are kept in the box by the bounds of the cells.
            sides = np.diag(b.stretch)[np.setdiff1d(np.flatnonzero(b.stretch), sites.mapped)]
            normals += [tilted, sides, -sides]
            limits += [b.limits / lengths + tilted @ b.middle, sides @ b.high, -sides @ b.low]
        shifts = [np.empty((sum(map(len, limits)), 0))]
        for b in boundaries:
            if b.by_level is not None:
                normals.append(b.by_level.normals * b.stretch)
                limits.append(b.by_level.limits + normals[-1] @ b.middle)
                shifts.append(b.by_level.shifts)
        # The last column is the limit, and the last face is one that nothing comes near.
        faces = np.c_[np.vstack(normals), block_diag(*shifts), np.concatenate(limits)]
        is_movable = np.abs(faces[:, sites.mapped] * sites.span).sum(axis=1) > UPRIGHT
        far = np.eye(faces.shape[1])[-1:]
        self._movable, self._fixed = (np.r_[faces[k], far] for k in (is_movable, ~is_movable))

    def farthest(self, sites: Sites, u: Settings) -> tuple[Floats, Floats, Indices]:
        """For each point: the face it is farthest beyond, as distance, gradient and number.

        This is among the faces that the settings move it towards or away from.
        """
        distance, face = self._beyond(self._movable, sites.at(u))
        return distance, self._movable[face][:, sites.mapped] * sites.span, face

    def unavoidable(self, sites: Sites, u: Settings) -> Floats:
        """The distance beyond the other faces, such as a full-load curve; or -inf within them."""
        distance, _ = self._beyond(self._fixed, sites.at(u))
        return np.where(distance > 0, distance, -np.inf)

    def _beyond(self, faces: Floats, x: Floats) -> tuple[Floats, Indices]:
        flagged = np.hstack([x, *(each.indicators(x, np) for each in self._levels)])
        return _largest(flagged, faces[:, :-1], faces[:, -1])


@dataclass(frozen=True, eq=False)
class Nearness:
    """How far a point is beyond the ball around the nearest row, for a boundary that has them.

    It is quadratic in the settings, and equal to the distance near the ball's surface.
    """

    boundary: Boundary
    sites: Sites

    def value(self, u: Settings) -> Floats:
        return self.expansion(u).value

    def expansion(self, u: Settings) -> Expansion:
        b, sites = self.boundary, self.sites
        white = (sites.at(u) - b.middle) * b.stretch @ b.whitening
        _, nearest = _largest(white, b.anchors, np.vecdot(b.anchors, b.anchors) / 2)
        gaps = white - b.anchors[nearest]
        to_white = (b.stretch[:, None] * b.whitening)[sites.mapped] * sites.span[:, None]
        scale = b.radius * np.linalg.norm(b.whitening, axis=0).max()
        value = (np.vecdot(gaps, gaps) - b.radius**2) / (2 * scale)
        hessian = np.tile(to_white @ to_white.T / scale, (len(u), 1, 1))
        return Expansion(value, gaps @ to_white.T / scale, hessian)


class Region:
    """Where all the models have data."""

    def __init__(self, boundaries: Sequence[Boundary], rows: Floats, sites: Sites) -> None:
        """`rows` are inputs that were measured."""
        self.faces = Faces(boundaries, sites)
        self._with_balls = [b for b in boundaries if b.anchors is not None]
        self._stretch = boundaries[0].stretch.copy()
        self._stretch[sites.mapped] = 0.0
        self._tree = neighbour_tree(rows * self._stretch)
        self._settings = (rows[:, sites.mapped] - sites.low) / sites.span

    def nearnesses(self, sites: Sites) -> list[Nearness]:
        return [Nearness(boundary, sites) for boundary in self._with_balls]

    def distance(self, sites: Sites, u: Settings) -> tuple[Floats, Floats]:
        """The distance beyond the boundary, and its gradient by the settings."""
        distance, gradient, _ = self.faces.farthest(sites, u)
        for nearness in self.nearnesses(sites):
            beyond, slopes, _ = nearness.expansion(u)
            gradient = np.where((beyond > distance)[:, None], slopes, gradient)
            distance = np.maximum(beyond, distance)
        return np.maximum(distance, self.faces.unavoidable(sites, u)), gradient

    def nearby_settings(self, sites: Sites, count: int) -> Floats:
        """(points, count, maps): the settings of the rows nearest to each operating point."""
        ranks = np.arange(count) % len(self._settings) + 1
        return np.asarray(self._settings[self._tree.query(sites.inputs * self._stretch, ranks)[1]])

    def innermost(self, sites: Sites, low: Floats, high: Floats) -> tuple[Settings, Floats]:
        """Settings within bounds that are well inside, or as nearly as may be; and their distance.

        A distance above zero means that no settings put that operating point within the data.
        """
        nearby = self.nearby_settings(sites, NEIGHBOURS)
        best = nearby.mean(axis=1).clip(low, high)
        least, _ = self.distance(sites, best)

        def tried(chosen: Indices, u: Settings) -> Floats:
            distance, gradient = self.distance(sites[chosen], u)
            is_better = distance < least[chosen]
            best[chosen[is_better]] = u[is_better]
            least[chosen[is_better]] = distance[is_better]
            return gradient

        for settings in nearby.swapaxes(0, 1):
            (shallow,) = np.nonzero(least > -DEEP)
            tried(shallow, settings[shallow].clip(low, high))
        (shallow,) = np.nonzero(least > np.maximum(self.faces.unavoidable(sites, best), -DEEP))
        u = best[shallow]
        for step in SEARCH_STEPS:  # the subgradient method, for every point at once
            gradient = tried(shallow, u)
            length = np.linalg.norm(gradient, axis=1, keepdims=True)
            u = (u - step * gradient / np.where(length > 0, length, 1.0)).clip(low, high)
        return best, least
