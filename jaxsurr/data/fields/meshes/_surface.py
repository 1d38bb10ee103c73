"""Integrals over a surface mesh, exact for values that are linear or constant over each face."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import jax
import numpy as np
from jaxtyping import Float

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats, Indices
from jaxsurr.data.fields.meshes._mesh import RINGS, Mesh

# The integrals of a field f, along the last axis: ∫f dA, ∫f r dA, ∫f n dA and ∫f r × n dA.
AREA, POSITION, NORMAL, TURNING = 0, slice(1, 4), slice(4, 7), slice(7, 10)
# Under a square root, so that a face of no area has a gradient.
TINY = 1e-300

type Vectors = Float[AnyArray, "n 3"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Surface:
    """Each face as a fan of triangles: one from each of its edges to the mean of its corners."""

    start: Indices  # the point at which each edge starts
    end: Indices
    face: Indices  # that each edge belongs to
    sides: Indices  # of each face
    is_at_points: bool = field(metadata={"static": True})

    @classmethod
    def of(cls, mesh: Mesh) -> Self:
        start, sides = mesh.corners, np.diff(mesh.offsets)
        if (is_listed := np.isin(mesh.types, list(RINGS))).any():
            start = start.copy()
            for kind in np.unique(mesh.types[is_listed]).tolist():
                own = mesh.offsets[:-1][mesh.types == kind, None]
                count = sides[mesh.types == kind][0]
                # A node in the middle of a face is left out, by repeating the last on its edge.
                ring = np.pad(RINGS[kind], (0, count - len(RINGS[kind])), "edge")
                start[own + np.arange(count)] = mesh.corners[own + ring]
        end = np.roll(start, -1)
        end[mesh.offsets[1:] - 1] = start[mesh.offsets[:-1]]
        face = np.repeat(np.arange(len(sides)), sides)
        return cls(start, end, face, sides, mesh.place == "point")

    def reversed(self, faces: Any) -> Self:
        """With the normals of those faces, a mask, turned round."""
        is_turned = faces[self.face]
        start = np.where(is_turned, self.end, self.start)
        return replace(self, start=start, end=np.where(is_turned, self.start, self.end))

    def centres(self, points: Vectors, xp: Namespace = np) -> Vectors:
        return summed(points[self.start], self.face, len(self.sides), xp) / self.sides[:, None]

    def triangles(self, points: Vectors, xp: Namespace = np) -> tuple[Vectors, Vectors, Vectors]:
        return points[self.start], points[self.end], self.centres(points, xp)[self.face]

    def vector_areas(self, points: Floats) -> Floats:
        """Each face's area times its normal."""
        return summed(vector_area(*self.triangles(points)), self.face, len(self.sides), np)

    def weights(self, points: Vectors, xp: Namespace = np) -> Float[AnyArray, "values 10"]:
        """A field's values times this matrix are its integrals."""
        a, b, centre = self.triangles(points, xp)
        normal = vector_area(a, b, centre, xp)
        area = xp.sqrt((normal**2).sum(axis=1, keepdims=True) + TINY)
        total = a + b + centre

        def shares(part: float, moment: Vectors, owner: Indices, count: int) -> AnyArray:
            """`part` and `moment` are the means of a shape function N, and of N r."""
            terms = part * area, moment * area, part * normal, xp.cross(moment, normal)
            return xp.concatenate([summed(term, owner, count, xp) for term in terms], axis=1)

        if not self.is_at_points:
            return shares(1.0, total / 3, self.face, len(self.sides))
        of_centres = shares(1 / 3, (total + centre) / 12, self.face, len(self.sides))
        return (
            shares(1 / 3, (total + a) / 12, self.start, len(points))
            + shares(1 / 3, (total + b) / 12, self.end, len(points))
            + summed((of_centres / self.sides[:, None])[self.face], self.start, len(points), xp)
        )


def vector_area(a: Vectors, b: Vectors, c: Vectors, xp: Namespace = np) -> Any:
    """Of triangles: the area times the normal, by the right-hand rule."""
    return xp.cross(a - c, b - c) / 2


def summed(rows: AnyArray, owner: Indices, count: int, xp: Namespace) -> Any:
    """The sum of the rows that belong to each of `count` owners."""
    if xp is np:
        return np.column_stack([np.bincount(owner, column, count) for column in rows.T])
    return xp.zeros((count, rows.shape[1]), rows.dtype).at[owner].add(rows)
