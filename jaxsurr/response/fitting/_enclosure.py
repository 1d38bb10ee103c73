"""Finding the boundary of a table's inputs."""

from itertools import combinations

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial import ConvexHull

from jaxsurr._neighbours import neighbour_tree
from jaxsurr._types import Floats, Mask
from jaxsurr.response.model._boundary import Boundary

# Above this a hull has too many faces, and too many new points of the same design fall outside it.
MOST_HULL_DIMENSIONS = 4
MOST_ANCHORS = 3000
MOST_PAIRED_INPUTS = 30
ROUNDING = 1e-7  # of a value that has been through float32
# The box is widened by that rounding, but by at most this share of half its range.
MOST_SLACK = 1e-4
FACE_SLACK = 1e-9  # of the sums that test a face
# A direction in which the scaled points spread less than this is flat.
FLAT = 1e-6
# Full whitening would blow a nearly flat direction up into pure noise, so every spread is taken
# as at least this share of the widest.
LEAST_SPREAD = 0.05
BLOCK_VALUES = 2**22
DIAGONALS = np.array([[1.0, 1.0], [1.0, -1.0]])


def boundary_of(x: Floats) -> Boundary:
    """The boundary of distinct points (n, inputs), given in random order."""
    low, high = x.min(axis=0), x.max(axis=0)
    middle = (low + high) / 2
    half = (high - low) / 2
    varies = varying(x)
    stretch = np.divide(1.0, half, out=np.zeros_like(half), where=varies)
    slack = ROUNDING * np.maximum(np.abs(low), np.abs(high))
    slack = np.where(varies, np.minimum(slack, MOST_SLACK * half), slack)
    t = (x - middle) * stretch

    # Inputs that depend linearly on others leave flat directions, which get a thin slab each.
    _, sizes, axes = np.linalg.svd(t - t.mean(axis=0), full_matrices=False)
    spreads = sizes / np.sqrt(len(t))
    solid, flat = axes[spreads > FLAT], axes[spreads <= FLAT]
    distance_rule = {}
    if len(solid) <= MOST_HULL_DIMENSIONS:
        normals = _hull_normals(t @ solid.T) @ solid
    else:
        normals = _cut_corners(t)
        whitening = solid.T / np.hypot(spreads[: len(solid)], LEAST_SPREAD * spreads[0])
        anchors = t @ whitening
        radius = _linking_radius(anchors)
        distance_rule = {
            "whitening": whitening,
            "anchors": _thinned(anchors, radius),
            "radius": radius,
        }

    normals = np.vstack([normals, flat, -flat])
    bands = np.array_split(normals, 1 + len(normals) * len(t) // BLOCK_VALUES)
    limits = np.concatenate([(band @ t.T).max(axis=1) for band in bands])
    limits += np.abs(normals) @ (slack * stretch) + FACE_SLACK
    return Boundary(low - slack, high + slack, middle, stretch, normals, limits, **distance_rule)


def varying(x: Floats) -> Mask:
    """Whether each column moves by more than rounding."""
    return np.ptp(x, axis=0) > 1e-13 * np.abs(x).max(axis=0)


def _hull_normals(points: Floats) -> Floats:
    if points.shape[1] < 2:
        return np.vstack([np.eye(points.shape[1]), -np.eye(points.shape[1])])
    # Joggling copes with the coplanar points of a grid. The limits come from the true points.
    spreads = points.std(axis=0)
    normals = ConvexHull(points / spreads, qhull_options="QJ").equations[:, :-1] / spreads
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return normals[np.unique(normals.round(7) + 0.0, axis=0, return_index=True)[1]]


def _cut_corners(t: Floats) -> Floats:
    """The hull of each pair of inputs that leaves more of its box empty than chance would.

    This keeps a full-load curve sharp however many other inputs there are.
    """
    # About twice what the hull of n uniform points is expected to miss of a square.
    by_chance = min(0.45, 6 * np.log(len(t)) / len(t))
    normals = [np.empty((0, t.shape[1]))]
    for pair in map(list, combinations(np.flatnonzero(t.any(axis=0))[:MOST_PAIRED_INPUTS], 2)):
        if 1 - _inscribed_area(t[:, pair]) / 4 < by_chance:
            continue
        hull = ConvexHull(t[:, pair], qhull_options="QJ")
        if 1 - hull.volume / 4 > by_chance:
            normals.append(hull.equations[:, :2] @ np.eye(t.shape[1])[pair])
    return np.vstack(normals)


def _inscribed_area(points: Floats) -> float:
    """Of the four points furthest towards the corners. Their hull's is no less, and costs more."""
    along = DIAGONALS @ points.T
    (a, b), (c, d) = (points[along.argmax(axis=1)] - points[along.argmin(axis=1)]).tolist()
    return float(abs(a * d - b * c) / 2)


def _thinned(anchors: Floats, radius: float) -> Floats:
    """Later rows are needed only where the first leave a gap."""
    first, later = anchors[:MOST_ANCHORS], anchors[MOST_ANCHORS:]
    if not len(later):
        return first
    return np.vstack([first, later[neighbour_tree(first).query(later, eps=1.0)[0] > 0.75 * radius]])


def _linking_radius(anchors: Floats) -> float:
    """The longest step needed to walk between all the points, stragglers aside.

    Clusters, such as local designs about operating points, are thereby joined, as in a hull.
    """
    points = anchors[:MOST_ANCHORS]
    neighbour = neighbour_tree(points).query(points, 2)[0][:, 1]
    usual = points[neighbour <= 2 * np.quantile(neighbour, 0.9)]
    return float(linkage(usual, "single")[-1, 2])
