"""Which way is out of a body, whichever way its file wound the faces."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.data.fields.meshes._surface import Surface, summed

# A surface wraps round a body if its vector areas add up to under this share of its area. That is
# 0 for a closed body or an extruded section, 1/2 for half a sphere, and 1 for a flat panel.
MOST_OPEN = 0.6
# It must also hold a volume: this share of what it would if no face's part cancelled another's.
LEAST_VOLUME = 0.02
# Points this close, beside the body's size, are one point that two patches both list.
SAME_POINT = 1e-6


def outward(surface: Surface, points: Floats) -> Surface | None:
    """The surface with its normals out of the body, or None if it has no certain inside.

    Each connected piece is judged alone. The panels that cannot be are judged together, or else
    follow the convention that all the other pieces have.
    """
    is_turned, piece = consistent(surface, points)
    areas = surface.vector_areas(points) * np.where(is_turned, -1, 1)[:, None]
    centres = np.asarray(surface.centres(points))
    signs = _volume_signs(areas, centres, piece)
    if (is_panel := signs == 0).any():
        panels = is_panel[piece]
        (together,) = _volume_signs(areas[panels], centres[panels], np.zeros(panels.sum(), int))
        others = np.unique(signs[~is_panel])
        if not together and len(others) != 1:
            return None
        signs[is_panel] = together or others[0]
    return surface.reversed(is_turned ^ (signs[piece] < 0))


def _volume_signs(areas: Floats, centres: Floats, piece: Indices) -> Floats:
    """For each piece: 1 if its normals point out, -1 if in, and 0 if it encloses nothing."""
    sizes = np.linalg.norm(areas, axis=1)
    area = np.bincount(piece, sizes) + np.finfo(float).tiny
    middles = summed(centres * sizes[:, None], piece, len(area), np) / area[:, None]
    cones = np.vecdot(centres - middles[piece], areas)
    volume = np.bincount(piece, cones)
    reach = np.bincount(piece, np.abs(cones))
    wraps = np.linalg.norm(summed(areas, piece, len(area), np), axis=1) < MOST_OPEN * area
    return np.sign(volume) * (wraps & (np.abs(volume) > LEAST_VOLUME * reach))


def consistent(surface: Surface, points: Floats) -> tuple[Mask, Indices]:
    """The fewest faces to turn so that neighbours agree, and each face's connected piece.

    Two faces agree if they run along their shared edge in opposite ways. Each face is two nodes of
    a graph, as it is and turned, and nodes that agree are joined.
    """
    numbers = _merged(points)
    start, end = numbers[surface.start], numbers[surface.end]
    edges = np.flatnonzero(start != end)
    keys = (np.minimum(start, end) * len(points) + np.maximum(start, end))[edges]
    order = np.argsort(keys)
    is_shared = np.r_[False, np.diff(keys[order]) == 0, False]
    # Where three faces meet, as at the foot of a fin, the edge says nothing.
    pairs = np.flatnonzero(is_shared[1:-1] & ~is_shared[:-2] & ~is_shared[2:])
    one, other = edges[order[pairs]], edges[order[pairs + 1]]

    count = len(surface.sides)
    near = surface.face[one]
    far = surface.face[other] + count * (start[one] == start[other])
    links = np.r_[near, near + count], np.r_[far, (far + count) % (2 * count)]
    graph = coo_array((np.ones(len(links[0]), bool), links), (2 * count, 2 * count))
    as_is, turned = connected_components(graph, directed=False)[1].reshape(2, count)
    piece = np.unique(np.minimum(as_is, turned), return_inverse=True)[1]
    is_turned = as_is > turned
    is_majority = 2 * np.bincount(piece, is_turned) > np.bincount(piece)
    return is_turned ^ is_majority[piece], piece


def _merged(points: Floats) -> Indices:
    """A number for each point, which points at one position share."""
    step = SAME_POINT * (np.ptp(points, axis=0).max() or 1.0)
    rounded = np.rint((points - points.min(axis=0)) / step).astype(np.int64)
    keys = np.ravel_multi_index(tuple(rounded.T), (int(1 / SAME_POINT) + 2,) * 3)
    return np.unique(keys, return_inverse=True)[1]
