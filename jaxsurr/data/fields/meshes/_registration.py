"""Bending one surface onto another, so that nose meets nose and edge meets edge.

This is non-rigid iterative closest points. The boxes about the two are matched first. Then a smooth
displacement is fitted to pairs of places that are close in both position and normal, again and
again, each time with finer detail.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve
from scipy.spatial.distance import cdist

from jaxsurr._neighbours import neighbour_tree
from jaxsurr._types import Floats
from jaxsurr.data.fields.meshes._mesh import Points
from jaxsurr.data.fields.meshes._projection import POINTS_AT_ONCE, Skin, blended, unit
from jaxsurr.data.fields.meshes._surface import vector_area

# Places on each surface that are paired.
SAMPLES = 3_000
# At each stage: the nodes of the displacement, and what a unit of normal counts as in distance,
# beside the square root of the area.
STAGES = ((24, 0.1), (96, 0.06), (320, 0.03))
PASSES = 4
# A node's reach, in spacings between nodes; and the ridge that keeps the displacement smooth.
REACH = 1.5
STIFFNESS = 1e-3
# Samples do not coincide, so only this share of a pair's gap along the surface is believed.
SLIDING = 0.5
# Beside the size of the body: a box this thin is flat, and surfaces this close are one shape.
FLAT = 1e-3
SAME_SHAPE = 0.05


def registered(reference: Skin, target: Skin) -> Skin:
    """The reference's mesh, moved close to the target."""

    def moved(skin: Skin, points: Points) -> Skin:
        return Skin(replace(skin.mesh, points=points), skin.surface)

    if _is_same_shape(reference, target):
        return reference
    skin = moved(reference, _boxed(reference, target))
    triangle, shares = target.scattered(SAMPLES)
    goals = blended(shares, target.corners[triangle]), target.normals[triangle]
    size = np.sqrt(target.areas.sum())
    for nodes, normal_weight in STAGES:
        skin = moved(skin, _bent(skin, *goals, nodes, normal_weight * size))
    return skin


def _is_same_shape(reference: Skin, target: Skin) -> bool:
    """Whether the gaps are no more than two meshes of one body would leave, a share of a cell."""
    for skin, other in ((reference, target), (target, reference)):
        triangle, shares = skin.scattered(SAMPLES)
        places = blended(shares, skin.corners[triangle])
        gaps = np.linalg.norm(other.feet(places, skin.normals[triangle]).points - places, axis=1)
        cell = np.sqrt(2 * max(np.mean(skin.areas), np.mean(other.areas)))
        if np.sqrt(np.mean(gaps**2)) > SAME_SHAPE * cell:
            return False
    return True


def _boxed(reference: Skin, target: Skin) -> Points:
    """The reference's points, stretched along each axis to fill the target's box."""
    own, other = (skin.corners.reshape(-1, 3) for skin in (reference, target))
    spans = np.ptp(own, axis=0)
    is_thick = spans > FLAT * spans.max()
    stretch = np.divide(np.ptp(other, axis=0), spans, out=np.ones(3), where=is_thick)
    return np.asarray(other.min(axis=0) + (reference.mesh.points - own.min(axis=0)) * stretch)


def _bent(skin: Skin, goals: Points, goal_normals: Floats, count: int, weight: float) -> Points:
    """The skin's points after a displacement with `count` nodes has drawn it to the goals."""
    triangle, shares = skin.scattered(SAMPLES)
    corners = skin.corners[triangle]
    places = blended(shares, corners)
    nodes, spacing = _spread_out(places, count)

    def basis(points: Points) -> Floats:
        return np.asarray(np.exp(-cdist(points, nodes, "sqeuclidean") / (REACH * spacing) ** 2))

    at_corners = basis(corners.reshape(-1, 3)).reshape(SAMPLES, 3, count)
    at_places = blended(shares, at_corners)
    features = np.hstack([goals, weight * goal_normals])
    goal_tree = neighbour_tree(features)
    controls = np.zeros((count, 3))
    for _ in range(PASSES):
        now = corners + at_corners @ controls
        current = blended(shares, now)
        own = np.hstack([current, weight * unit(vector_area(*now.swapaxes(0, 1)))])
        # Pairs in both directions, or a part of the target that nothing is near would be missed.
        place = np.r_[np.arange(SAMPLES), neighbour_tree(own).query(features)[1]]
        goal = np.r_[goal_tree.query(own)[1], np.arange(SAMPLES)]
        gaps = goals[goal] - current[place]
        across = goal_normals[goal] * np.vecdot(gaps, goal_normals[goal])[:, None]
        pulls = np.zeros((SAMPLES, 3))
        np.add.at(pulls, place, across + SLIDING * (gaps - across))
        gram = at_places.T @ (np.bincount(place)[:, None] * at_places)
        ridge = STIFFNESS * gram.diagonal().mean()
        right = at_places.T @ pulls - ridge * controls
        controls += solve(gram + ridge * np.eye(count), right, assume_a="pos")
    parts = np.array_split(skin.mesh.points, 1 + len(skin.mesh.points) // POINTS_AT_ONCE)
    return np.vstack([part + basis(part) @ controls for part in parts])


def _spread_out(places: Points, count: int) -> tuple[Points, float]:
    """`count` of the places, each the furthest from those before; and the spacing between them."""
    chosen = [0]
    gaps = np.full(len(places), np.inf)
    while len(chosen) < count:
        gaps = np.minimum(gaps, cdist(places, places[chosen[-1:]])[:, 0])
        chosen.append(int(np.argmax(gaps)))
    return places[chosen], float(gaps.max())
