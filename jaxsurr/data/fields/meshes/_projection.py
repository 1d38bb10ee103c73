"""The nearest places on a surface to given points, and a field's values there."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.sparse import csr_array

from jaxsurr._neighbours import neighbour_tree
from jaxsurr._types import Floats, Indices
from jaxsurr.data.fields.meshes._mesh import Mesh, Points
from jaxsurr.data.fields.meshes._orientation import outward
from jaxsurr.data.fields.meshes._surface import NORMAL, Surface, vector_area

# So many triangles near a point are measured exactly, for so many points at a time.
CANDIDATES = 12
POINTS_AT_ONCE = 20_000
# A triangle that faces away by more than this cosine is the other side of a thin part.
FACING_AWAY = -0.3

type Corners = Float[np.ndarray, "*n 3 3"]


class Feet(NamedTuple):
    points: Points  # on the surface
    interpolation: csr_array  # (feet, the surface's values)


class Skin:
    """A surface mesh as triangles, with outward normals if it has an outside."""

    def __init__(self, mesh: Mesh, surface: Surface | None = None) -> None:
        self.mesh = mesh
        if surface is None:
            as_wound = Surface.of(mesh)
            surface = outward(as_wound, mesh.points) or as_wound
        self.surface = surface
        # Each edge makes a triangle with its face's first corner, but for the two that touch it.
        first = surface.start[mesh.offsets[:-1]][surface.face]
        is_used = (surface.start != first) & (surface.end != first)
        self.triangles = np.column_stack([first, surface.start, surface.end])[is_used]
        self.faces = surface.face[is_used]
        self.corners: Corners = mesh.points[self.triangles]
        areas = vector_area(*self.corners.swapaxes(0, 1))
        self.areas = np.linalg.norm(areas, axis=1)
        self.normals = unit(areas)

    @cached_property
    def weights(self) -> Floats:
        """Those of `Surface.weights`."""
        return np.asarray(self.surface.weights(self.mesh.points))

    @property
    def value_normals(self) -> Floats:
        return unit(self.weights[:, NORMAL])

    @property
    def point_normals(self) -> Floats:
        if self.mesh.place == "point":
            return self.value_normals
        normals = np.zeros_like(self.mesh.points)
        np.add.at(normals, self.triangles, (self.normals * self.areas[:, None])[:, None])
        return unit(normals)

    def scattered(self, count: int) -> tuple[Indices, Floats]:
        """Places spread by area: their triangles, and the weights of those triangles' corners."""
        marks = (np.arange(count) + 0.5) / count * self.areas.sum()
        shares = np.random.default_rng(0).dirichlet(np.ones(3), count)
        return np.searchsorted(np.cumsum(self.areas), marks), shares

    def feet(self, points: Points, normals: Floats) -> Feet:
        """The nearest place to each point, among the triangles that do not face away from it."""
        parts = range(0, len(points), POINTS_AT_ONCE)
        found = [
            self._nearest(points[i : i + POINTS_AT_ONCE], normals[i : i + POINTS_AT_ONCE])
            for i in parts
        ]
        triangle, shares = map(np.concatenate, zip(*found, strict=True))
        if self.mesh.place == "point":
            entries = shares.flatten(), self.triangles[triangle].ravel()
        else:
            entries = np.ones(len(points)), self.faces[triangle]
        starts = np.linspace(0, len(entries[0]), len(points) + 1).round().astype(int)
        interpolation = csr_array((*entries, starts), (len(points), len(self.mesh)))
        interpolation.eliminate_zeros()  # or a masked corner would mask what takes nothing from it
        return Feet(blended(shares, self.corners[triangle]), interpolation)

    @cached_property
    def _index(self) -> tuple[object, Indices, float]:
        """A tree of positions and normals, each entry's triangle, and the normals' weight.

        It holds every triangle's centre, and as many places again to cover the large ones.
        """
        extra, shares = self.scattered(len(self.areas))
        owners = np.r_[np.arange(len(self.areas)), extra]
        places = np.vstack([self.corners.mean(axis=1), blended(shares, self.corners[extra])])
        weight = float(np.sqrt(np.median(self.areas))) / 2
        return neighbour_tree(np.hstack([places, weight * self.normals[owners]])), owners, weight

    def _nearest(self, points: Points, normals: Floats) -> tuple[Indices, Floats]:
        tree, owners, weight = self._index
        wanted = np.arange(1, 1 + min(CANDIDATES, len(owners)))
        near = owners[tree.query(np.hstack([points, weight * normals]), wanted)[1]]  # type: ignore[attr-defined]
        shares, squares = closest_in_triangles(points[:, None], self.corners[near])
        is_away = np.vecdot(self.normals[near], normals[:, None]) < FACING_AWAY
        best = np.argmin(squares + is_away * squares.max(axis=1, keepdims=True), axis=1)
        rows = np.arange(len(points))
        return near[rows, best], shares[rows, best]


def closest_in_triangles(points: Floats, corners: Corners) -> tuple[Floats, Floats]:
    """The corners' weights at the closest place in each triangle, and its squared distance."""
    offsets = points[..., None, :] - corners
    edges = np.roll(corners, -1, axis=-2) - corners
    tiny = np.finfo(float).tiny
    along = np.clip(np.vecdot(offsets, edges) / (np.vecdot(edges, edges) + tiny), 0, 1)
    gaps = offsets - along[..., None] * edges
    edge = np.argmin(np.vecdot(gaps, gaps), axis=-1)[..., None]
    along = np.take_along_axis(along, edge, -1)
    on_edge = (1 - along) * (np.arange(3) == edge) + along * (np.arange(3) == (edge + 1) % 3)

    # A corner's weight is the area that the point makes with the opposite edge.
    normal = np.cross(edges[..., 0, :], edges[..., 1, :])[..., None, :]
    areas = np.roll(np.vecdot(np.cross(edges, offsets), normal), -1, axis=-1)
    total = areas.sum(axis=-1, keepdims=True)
    is_within = (areas >= 0).all(axis=-1, keepdims=True) & (total > 0)
    shares = np.where(is_within, areas / np.where(is_within, total, 1.0), on_edge)
    gap = points - blended(shares, corners)
    return shares, np.vecdot(gap, gap)


def blended(shares: Floats, corners: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...ij->...j", shares, corners))


def unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1.0))
