"""Reading a field between scattered points, which may fill a region or lie on a curve or surface.

Reading is a fixed sequence of gathers and arithmetic, so that JAX can trace and export it.
"""

import math

import numpy as np
from jaxtyping import Float, Int

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._neighbours import neighbour_tree
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.field._traced import Traced

# A point's stencil is itself and its nearest neighbours: two rings of them on a surface.
STENCIL = 13
# A point's spacing is the distance to this neighbour, which chance pairs of points do not upset.
SPACING_RANK = 4
# A stencil is flat along a direction in which its variance is under this share of the largest.
FLAT = 0.02
# From a leaf of the tree, so many steps to a nearer neighbour almost always end at the nearest.
WALKED_STEPS = 2
# A position is outside the cloud once it is about so many spacings from every point.
REACH = 1.5
# Of the cloud's size: points this close coincide, and those so many times further apart do not.
COINCIDENT = 1e-9
APART = 100


class Cloud(Traced):
    """Points (axes, points) with no connectivity, scaled so that they or the `frame` span 1."""

    traced = ("points", "stencils", "spacings", "_normals", "_splits", "_leaves")

    def __init__(self, points: Floats, frame: Floats | None = None) -> None:
        frame = points if frame is None else frame
        self.points = (points - frame.min(axis=1, keepdims=True)) / np.ptp(frame, axis=1).max()
        gaps, stencils = neighbour_tree(self.points.T).query(self.points.T, STENCIL)
        self.stencils = np.ascontiguousarray(stencils.T)
        self.spacings = gaps[:, SPACING_RANK] + COINCIDENT
        offsets = self.points.T[stencils] - self.points.T[:, None]
        variances, axes = np.linalg.eigh(offsets.mT @ offsets)
        normals = axes * (variances < FLAT * variances[:, -1:])[:, None]
        normals = normals @ normals.mT  # projects on the directions that leave the surface
        # Points that fill their region are flat here and there by chance.
        is_surface = np.mean(normals.any(axis=(1, 2))) > 1 / 2
        self._normals = np.ascontiguousarray(normals.T) if is_surface else None
        tangents = offsets - offsets @ normals if is_surface else offsets
        self._differences = _least_squares(tangents, gaps, self.spacings)
        self._splits, self._leaves = _kd_tree(self.points)

    def slopes(self, values: Float[np.ndarray, "points c"]) -> Float[np.ndarray, "axes points c"]:
        """The gradient at each point, along the surface if there is one."""
        changes = values[self.stencils.T] - values[:, None]
        return np.ascontiguousarray(np.moveaxis(self._differences @ changes, 1, 0))

    def read(
        self,
        values: Float[AnyArray, "points c"],
        slopes: Float[AnyArray, "axes points c"],
        origins: Int[AnyArray, " n"],
        shifts: Float[AnyArray, "axes n"],
        xp: Namespace = np,
    ) -> tuple[Float[AnyArray, "n c"], Float[AnyArray, " n"]]:
        """The values at some points plus their shifts, and how far each is inside, from 0 to 1.

        This is Shepard's method with weights of distance⁻⁴. Each nearby point's value is carried
        to the target by the mean of the gradients at both ends, which cancels most curvature.
        """
        targets = xp.take(self.points, origins, axis=1) + self._along(origins, shifts, xp)
        nearest = self.nearest(targets, xp)
        if self._normals is not None:  # a straight shift leaves a curved surface
            feet = xp.take(self.points, nearest, axis=1)
            targets = feet + self._along(nearest, targets - feet, xp)
            nearest = self.nearest(targets, xp)
        stencils, offsets, squares = self._around(nearest, targets, xp)
        closeness = squares.min(axis=0) / squares
        weights = closeness * closeness
        weights = weights / weights.sum(axis=0)
        levers = weights * offsets
        levers = (levers + weights * levers.sum(axis=1, keepdims=True)) / 2
        found = xp.einsum("sn,snc->nc", weights, xp.take(values, stencils, axis=0))
        found = found + xp.einsum("asn,asnc->nc", levers, xp.take(slopes, stencils, axis=1))
        reach = REACH * (weights * xp.take(self.spacings, stencils)).sum(axis=0)
        beyond = (squares.min(axis=0) / reach**2) ** 2
        return found, 1 / (1 + beyond * beyond)

    def nearest(self, targets: Float[AnyArray, "axes n"], xp: Namespace = np) -> AnyArray:
        """The point nearest to each target, by a walk from its leaf of the tree."""
        node = xp.zeros(targets.shape[1], int)
        for axes, levels in self._splits:
            axis = xp.take(axes, node)
            along = targets[0]
            for other in range(1, len(targets)):
                along = xp.where(axis == other, targets[other], along)
            node = 2 * node + (along > xp.take(levels, node))
        found = xp.take(self._leaves, node)
        for _step in range(WALKED_STEPS):
            stencils, _, squares = self._around(found, targets, xp)
            # JAX's `argmin` cannot be compiled in a local float64 context.
            found = xp.where(squares == squares.min(axis=0), stencils, 0).max(axis=0)
        return found

    def is_distinct(self, rows: Indices) -> Mask:
        """Whether each of these points is found at its own position, with no other as close."""
        own = self.points[:, rows]
        squares = self._around(rows, own, np)[2]
        return np.asarray((self.nearest(own) == rows) & (squares[1] > (APART * COINCIDENT) ** 2))

    def _around(
        self, centres: AnyArray, targets: AnyArray, xp: Namespace
    ) -> tuple[AnyArray, AnyArray, AnyArray]:
        """The centres' stencils, the targets' offsets from their points, and those squared."""
        stencils = xp.take(self.stencils, centres, axis=1)
        offsets = targets[:, None] - xp.take(self.points, stencils, axis=1)
        return stencils, offsets, (offsets * offsets).sum(axis=0) + COINCIDENT**2

    def _along(self, at: AnyArray, vectors: AnyArray, xp: Namespace) -> AnyArray:
        """The part of each vector that lies along the surface at its point."""
        if self._normals is None:
            return vectors
        return vectors - (xp.take(self._normals, at, axis=2) * vectors).sum(axis=1)


def _least_squares(
    offsets: Float[np.ndarray, "points stencil axes"], gaps: Floats, spacings: Floats
) -> Float[np.ndarray, "points axes stencil"]:
    """The weights that turn a stencil's changes into a gradient. Near neighbours count most."""
    scaled = offsets / spacings[:, None, None]
    weighted = scaled.mT / (1 / 4 + (gaps / spacings[:, None]) ** 2)[:, None] ** 3
    # The ridge leaves no slope along a direction that the stencil does not span.
    ridge = FLAT**2 * np.eye(offsets.shape[-1])
    return np.linalg.solve(weighted @ scaled + ridge, weighted) / spacings[:, None, None]


def _kd_tree(
    points: Float[np.ndarray, "axes points"],
) -> tuple[list[tuple[Indices, Floats]], Indices]:
    """A balanced tree: for each depth, its nodes' axes and levels; and the point in each leaf.

    Some points are repeated, so that every leaf is at the same depth.
    """
    depth = math.ceil(math.log2(points.shape[1]))
    members = np.linspace(0, points.shape[1], 2**depth, endpoint=False).astype(int)[None]
    splits = []
    for _ in range(depth):
        placed = points[:, members]
        axes = np.ptp(placed, axis=2).argmax(axis=0)
        along = placed[axes, np.arange(len(members))]
        order = along.argsort(axis=1, kind="stable")
        half = members.shape[1] // 2
        splits.append((axes, np.take_along_axis(along, order[:, half - 1 : half + 1], 1).mean(1)))
        members = np.take_along_axis(members, order, 1).reshape(-1, half)
    return splits, members.ravel()
