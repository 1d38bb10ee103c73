"""Rows so alike that one would give the other away in cross-validation.

They are repeats of a point whose inputs scatter, or the neighbouring samples of a log. Only
distances between inputs count, so the order of the rows changes nothing.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csgraph, csr_array
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform

from jaxsurr._neighbours import neighbour_tree
from jaxsurr._types import Floats, Indices

# Near-repeats differ by at most this in every input, where an input's range is 2.
MOST_DISTANCE = 0.1
# The share of evenly scattered rows that would have a neighbour within the radius by chance.
# The wider radius is used only if it finds well more than that.
CHANCES = (0.15, 0.001)
# Inputs move together, so rows seldom fill more dimensions than this.
MOST_DIMENSIONS = 3
# The rows' density is taken from the distance to an eighth of them, on a subset.
NEIGHBOURHOOD = 1 / 8
SUBSET = 256
LINKS = 6  # from each row, to its nearest
# Along a sweep, the mean square step of this many rows is under that share of each variance.
SWEEP_ROWS = 64
SWEEP_STEP = 0.05
# The cosine of a path's sharpest turn.
STRAIGHT = 0.9
# The share of a log's rows that lie on paths. Of rows scattered in a plane, about 14% do by chance.
LEAST_ON_PATHS = 0.35
# A chain of near-repeats is cut into stretches of at most this share of the rows.
LONGEST_STRETCH = 1 / 10


def near_repeats(u: Floats, site: Indices, levels: Sequence[Indices | None]) -> Indices:
    """A label shared by near-repeats. `levels` has each input's, or None where it has none."""
    first = np.unique(site, return_index=True)[1]
    free = [j for j, level in enumerate(levels) if level is None]
    # Rows on different levels were set apart on purpose, however close the levels are.
    columns = [u[:, j] if level is None else level for j, level in enumerate(levels)]
    points = np.column_stack(columns)[first].astype(float)
    if not free:
        return np.unique(points, axis=0, return_inverse=True)[1][site]

    tree = neighbour_tree(points)
    subset = slice(None, None, 1 + len(points) // SUBSET)
    dimensions = 1 if _is_one_sweep(u[first]) else min(len(free), MOST_DIMENSIONS)
    neighbourhood = _neighbourhood_radius(u[first[subset]])
    found = []
    for chance in CHANCES:
        neighbours = max(NEIGHBOURHOOD * len(points), 1.0)
        radius = min(neighbourhood * (chance / neighbours) ** (1 / dimensions), MOST_DISTANCE)
        nearest = tree.query(points[subset], [2], p=np.inf, distance_upper_bound=radius)[0]
        if np.isfinite(nearest).mean() > 2 * chance:
            found.append(_close_pairs(tree, radius))
            break
    on_paths = len(_pairs_on_paths(tree, subset)[0]) / 2 / len(points[subset])
    if dimensions > 1 and on_paths > LEAST_ON_PATHS:
        found.append(_pairs_on_paths(tree, slice(None)))
    return _stretches(points, *np.hstack(found))[site] if found else site


def _is_one_sweep(u: Floats) -> bool:
    """Whether all the inputs follow one of them. New points then lie between these rows too."""
    some = u[:: 1 + len(u) // SWEEP_ROWS]
    steps = (np.diff(some[np.argsort(column)], axis=0) for column in some.T)
    return any((np.mean(step**2, axis=0) <= SWEEP_STEP * some.var(axis=0)).all() for step in steps)


def _neighbourhood_radius(subset: Floats) -> float:
    """The radius of a neighbourhood, where the rows are fairly dense."""
    distances = np.sort(squareform(pdist(subset, "chebyshev")), axis=1)
    return float(np.quantile(distances[:, int(np.ceil(NEIGHBOURHOOD * (len(subset) - 1)))], 0.25))


def _close_pairs(tree: KDTree, radius: float) -> Indices:
    """(2, pairs): each point with its nearest few within the radius."""
    distances, others = tree.query(tree.data, 1 + LINKS, p=np.inf, distance_upper_bound=radius)
    own, place = np.nonzero(np.isfinite(distances))
    return np.array([own, others[own, place]])


def _pairs_on_paths(tree: KDTree, some: slice) -> Indices:
    """(2, pairs): each point that lies in line between its two nearest, with each of them.

    A line along one input is a grid's, and does not count.
    """
    own = np.arange(tree.n)[some]
    others = tree.query(tree.data[own], [2, 3], p=np.inf, distance_upper_bound=MOST_DISTANCE)[1]
    own, others = (each[others[:, 1] < tree.n] for each in (own, others))
    ahead, behind = (tree.data[other] - tree.data[own] for other in others.T)
    lengths = np.linalg.norm(ahead, axis=1) * np.linalg.norm(behind, axis=1)
    is_in_line = np.vecdot(ahead, behind) < -STRAIGHT * lengths
    is_on_path = is_in_line & (np.count_nonzero(ahead, axis=1) > 1)
    return np.array([own[is_on_path].repeat(2), others[is_on_path].ravel()])


def _stretches(points: Floats, own: Indices, other: Indices) -> Indices:
    """Linked points. A log links up from end to end, and is cut along its shortest links."""
    own, other = np.divmod(np.unique(own * len(points) + other), len(points))
    # A sparse graph has no link of length zero, and ties must not depend on rounding.
    lengths = 1 + np.abs(points[own] - points[other]).max(axis=1).round(9)
    links = csr_array((lengths, (own, other)), shape=(len(points), len(points)))
    label = csgraph.connected_components(links, directed=False)[1].astype(np.intp)
    longest = max(1 + LINKS, LONGEST_STRETCH * len(points))
    for chain in np.flatnonzero(np.bincount(label) > longest):
        (members,) = np.nonzero(label == chain)
        if np.ptp(points[members], axis=0).max() > MOST_DISTANCE:
            path = csgraph.minimum_spanning_tree(links[members][:, members])
            walk = members[csgraph.depth_first_order(path, 0, directed=False)[0]]
            pieces = int(np.ceil(len(walk) / longest))
            label[walk] = label.max() + 1 + np.arange(len(walk)) * pieces // len(walk)
    return np.unique(label, return_inverse=True)[1]
