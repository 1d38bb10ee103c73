"""A mesh as plain arrays, and how it travels with a labelled array."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int

from jaxsurr._types import Floats, Indices, Mask

type Points = Float[np.ndarray, "points 3"]
type Place = Literal["point", "cell"]

# VTK's numbers for the kinds of cell.
TRIANGLE, POLYGON, QUAD = 5, 7, 9
# For the faces whose corners VTK does not list in order around them: that order.
RINGS = {
    8: (0, 1, 3, 2),
    22: (0, 3, 1, 4, 2, 5),
    23: (0, 4, 1, 5, 2, 6, 3, 7),
    28: (0, 4, 1, 5, 2, 6, 3, 7),
    34: (0, 3, 1, 4, 2, 5),
}
FACES = (TRIANGLE, POLYGON, QUAD, *RINGS)
# The key in the `encoding` of a coordinate x. Unlike an attribute, it is not written to netCDF.
MESH = "mesh"


@dataclass(frozen=True, eq=False)
class Mesh:
    """Cells in VTK's layout. A field has a value for each point, or for each cell, in order."""

    points: Points
    corners: Int[np.ndarray, " corners"]  # the points of one cell after another
    offsets: Int[np.ndarray, " cells+1"]  # where each cell starts in `corners`
    types: Int[np.ndarray, " cells"]
    place: Place
    polyhedra: dict[str, Indices] = field(default_factory=dict)  # their faces, as VTK holds them

    @classmethod
    def of_faces(cls, points: Points, faces: Int[np.ndarray, "cells n"], place: Place) -> Self:
        """Of faces that all have as many corners."""
        count, sides = faces.shape
        types = np.full(count, {3: TRIANGLE, 4: QUAD}.get(sides, POLYGON), np.uint8)
        return cls(points, faces.ravel(), sides * np.arange(count + 1), types, place)

    def __len__(self) -> int:
        """How many values a field has."""
        return len(self.points if self.place == "point" else self.types)

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    @cached_property
    def is_surface(self) -> bool:
        return bool(np.isin(self.types, FACES).all())

    @property
    def positions(self) -> Points:
        """Where the values are: at the points, or at the mean of each cell's corners."""
        if self.place == "point":
            return self.points
        sums = np.add.reduceat(self.points[self.corners], self.offsets[:-1])
        return np.asarray(sums / np.diff(self.offsets)[:, None])

    def has_cells_of(self, other: "Mesh") -> bool:
        """Whether the two differ at most in where their points are."""
        pairs = [(self.corners, other.corners), (self.offsets, other.offsets)]
        return (
            self.place == other.place
            and len(self.points) == len(other.points)
            and all(own is theirs or np.array_equal(own, theirs) for own, theirs in pairs)
        )

    def taken(self, rows: Indices) -> "Mesh | None":
        """The mesh of those values, in that order. None if that leaves no whole cell."""
        if np.array_equal(rows, np.arange(len(self))):
            return self
        if self.place == "cell":
            return self.of_cells(rows)
        numbers = np.full(len(self.points), -1)
        numbers[rows] = np.arange(len(rows))
        return self.renumbered(self.points[rows], numbers)

    def of_cells(self, cells: Indices) -> "Mesh | None":
        """With those cells alone, and all the points."""
        if np.array_equal(cells, np.arange(len(self.types))):
            return self
        if self.polyhedra or not len(cells):
            return None
        sizes = np.diff(self.offsets)[cells]
        offsets = np.r_[0, np.cumsum(sizes)]
        kept = np.repeat(self.offsets[cells] - offsets[:-1], sizes) + np.arange(offsets[-1])
        return replace(self, corners=self.corners[kept], offsets=offsets, types=self.types[cells])

    def renumbered(self, points: Points, numbers: Indices) -> "Mesh | None":
        """On new points. `numbers` has each old point's new number, or -1 to drop its cells."""
        if self.polyhedra:
            return None
        corners = numbers[self.corners]
        is_whole: Mask = np.minimum.reduceat(corners, self.offsets[:-1]) >= 0
        return replace(self, points=points, corners=corners).of_cells(np.flatnonzero(is_whole))


@dataclass(frozen=True, eq=False)
class Located:
    """A mesh with the coordinates that its values were given, to tell if those have changed."""

    mesh: Mesh | None
    axes: tuple[Floats, ...]  # x, y and z
    sizes: Floats | None = None  # the area or volume that each value stands for

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def mesh_at(self, axes: tuple[Floats, ...]) -> Mesh | None:
        """The mesh of values at these coordinates, which may be a selection of the original."""
        from jaxsurr._neighbours import neighbour_tree

        if self.mesh is None or len(axes) != len(self.axes):
            return None
        if all(map(np.array_equal, axes, self.axes)):
            return self.mesh
        given = np.column_stack(axes)
        if not np.isfinite(given).all():
            return None
        gaps, rows = neighbour_tree(np.column_stack(self.axes)).query(given)
        return None if gaps.any() or len(np.unique(rows)) < len(rows) else self.mesh.taken(rows)


class MappingError(NamedTuple):
    """What a case lost on the reference mesh. Each is a share, and 0 on the same cells."""

    gap: float = 0.0  # RMS distance from its own surface to the mapped one, over √area
    area: float = 0.0  # gained
    field: float = 0.0  # relative L2 error after mapping there and back, of the worst channel


def mesh_of(array: Any) -> Mesh | None:
    """The mesh that a Dataset or DataArray was read with, unless its points have been moved."""
    if "x" not in array.coords or MESH not in array["x"].encoding or array["x"].ndim != 1:
        return None
    axes = tuple(array[name].values for name in "xyz" if name in array.coords)
    located: Located = array["x"].encoding[MESH]
    return located.mesh_at(axes)
