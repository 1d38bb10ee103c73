"""Which way is out of a body, whichever way its file wound the faces."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.data.fields.meshes._surface import Surface, summed

# A surface's vector areas add up to a share of its area: 0 for a closed body or an extruded
# section, 1/2 for half a sphere, and 1 for a flat panel. Under the first share it is a body with a
# few holes. Up to the second it may be half a body or a hollow, so its file's winding must agree.
NEARLY_CLOSED, MOST_OPEN = 0.15, 0.7
# A direction tells a panel's sides apart if the panel faces it with at least this cosine.
LEAST_FACING = 0.1
# It must also hold a volume: this share of what it would if no face's part cancelled another's.
LEAST_VOLUME = 0.02
# A piece with under this share of the area may come and go with the meshing.
SPECK = 1e-3
# Points this close, beside the body's size, are one point that two patches both list.
SAME_POINT = 1e-6


def outward(surface: Surface, points: Floats, facing: Floats | None = None) -> Surface | None:
    """The surface with its normals out of the body, or None if a part has no certain outside.

    Each connected piece is judged alone. Those that are open take the side that is `facing` a
    direction; or without one, they are judged together.
    """
    is_turned, piece = _consistent(surface, points)
    areas = surface.vector_areas(points) * np.where(is_turned, -1, 1)[:, None]
    centres = np.asarray(surface.centres(points))
    signs, openness = _enclosed(areas, centres, piece)
    is_open = (signs == 0) | (openness > NEARLY_CLOSED)
    if facing is not None:
        sizes = np.bincount(piece, np.linalg.norm(areas, axis=1)) * np.linalg.norm(facing)
        along = np.bincount(piece, areas @ facing)
        signs[is_open] = (np.sign(along) * (np.abs(along) > LEAST_FACING * sizes))[is_open]
    elif is_open.any():
        faces = is_open[piece]
        (sign,), (share,) = _enclosed(areas[faces], centres[faces], np.zeros(faces.sum(), int))
        is_certain = share <= NEARLY_CLOSED or (share < MOST_OPEN and sign > 0)
        signs[is_open] = sign * is_certain
    return surface.reversed(is_turned ^ (signs[piece] < 0)) if signs.all() else None


def body_count(surface: Surface, points: Floats) -> int:
    """How many of the connected pieces are closed bodies, other than specks."""
    is_turned, piece = _consistent(surface, points)
    areas = surface.reversed(is_turned).vector_areas(points)
    signs, openness = _enclosed(areas, np.asarray(surface.centres(points)), piece)
    sizes = np.bincount(piece, np.linalg.norm(areas, axis=1))
    is_body = (signs != 0) & (openness <= NEARLY_CLOSED) & (sizes > SPECK * sizes.sum())
    return int(np.count_nonzero(is_body))


def _enclosed(areas: Floats, centres: Floats, piece: Indices) -> tuple[Floats, Floats]:
    """For each piece: the sign of its volume, or 0 if it has none; and how open it is."""
    sizes = np.linalg.norm(areas, axis=1)
    area = np.bincount(piece, sizes) + np.finfo(float).tiny
    middles = summed(centres * sizes[:, None], piece, len(area), np) / area[:, None]
    cones = np.vecdot(centres - middles[piece], areas)
    volume = np.bincount(piece, cones)
    has_volume = np.abs(volume) > LEAST_VOLUME * np.bincount(piece, np.abs(cones))
    openness = np.linalg.norm(summed(areas, piece, len(area), np), axis=1) / area
    return np.sign(volume) * has_volume, openness


def _consistent(surface: Surface, points: Floats) -> tuple[Mask, Indices]:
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
