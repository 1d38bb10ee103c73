"""How a grid is drawn: as a line, a plane, a slice through a volume, or a body from two sides."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from jaxsurr import data
from jaxsurr._neighbours import neighbour_tree
from jaxsurr._types import Floats, Indices
from jaxsurr.report._figures import label
from jaxsurr.report.field._rendering import Raster, rasterised

# A picture's height over its width stays within these, and a line's is fixed.
ASPECTS = (0.3, 1.4)
LINE_ASPECT = 0.7
# In square points: what scattered markers cover together, and the limits on one.
MARKERS_AREA = 30_000
MARKER_AREAS = (1, 20)
# Towards the viewer: from ahead and above, then from behind and above on the other side.
CAMERAS = ((-0.9, -1.0, 0.65), (0.9, 1.0, 0.65))
# The gap between those two pictures, beside the height of one.
GAP = 0.08
# A face seen edge on is darkened by this much, so that a body has relief.
SHADOW = 0.45
# Beside its length, a surface this thin is drawn as a plane.
FLAT = 1e-4


class View(Protocol):
    @property
    def aspect(self) -> float:
        """The picture's height over its width."""

    @property
    def is_line(self) -> bool: ...

    def draw(self, axis: Any, values: Floats, **colours: Any) -> Any:
        """One channel (*space). Returns what a colour bar describes; None for a line."""


def view_of(grid: data.Grid) -> View:
    """For the grid of one snapshot."""
    plain = Plain(_positions(grid))
    if grid.mesh is not None and grid.mesh.is_surface:
        return _surface(grid.mesh)
    if len(grid.dims) > 1 or plain.is_line:
        return plain
    if grid.mesh is not None:
        return _slice(grid.mesh) or plain
    points = np.column_stack([values for _, values in plain.place])
    varying = [n for n, (_, values) in grid.coords.items() if data.axis_of(n) and np.ptp(values)]
    if len(varying) > 2 or not data.could_fill(points):
        return plain  # an outline, or a cloud in three dimensions
    triangles = data.Triangles(points).solid()
    raster = rasterised(np.pad(points, [(0, 0), (0, 1)])[triangles])
    names = [name for name, _ in plain.place]
    return Filled(raster, triangles[raster.triangles], raster.shares, names)


@dataclass(frozen=True)
class Plain:
    """A line, a structured grid, or dots where the points have no cells between them."""

    place: list[tuple[str, Floats]]

    @property
    def is_line(self) -> bool:
        return len(self.place) == 1

    @property
    def aspect(self) -> float:
        ratio = np.ptp(self.place[-1][1]) / (np.ptp(self.place[0][1]) or 1.0)
        return LINE_ASPECT if self.is_line else float(np.clip(ratio, *ASPECTS))

    def draw(self, axis: Any, values: Floats, **colours: Any) -> Any:
        values = _sliced(values)
        names, positions = zip(*self.place, strict=True)
        _name_axes(axis, names)
        if self.is_line:
            order = positions[0].argsort(axis=None)
            axis.plot(positions[0].ravel()[order], values.ravel()[order])
            return None
        if values.ndim == 2:
            return axis.pcolormesh(
                *positions, values, shading="gouraud", rasterized=True, **colours
            )
        size = np.clip(MARKERS_AREA / len(values), *MARKER_AREAS)
        return axis.scatter(*positions, size, values, linewidths=0, rasterized=True, **colours)


@dataclass(frozen=True)
class Filled:
    """Faces filled with their values. Each covered pixel mixes a few of them."""

    raster: Raster
    sources: Indices  # (pixels, few)
    shares: Floats
    names: list[str]  # of the page's axes; none for a body seen at an angle
    shadow: Floats | None = None  # for each covered pixel
    is_line = False

    @property
    def aspect(self) -> float:
        left, right, bottom, top = self.raster.extent
        return float(np.clip((top - bottom) / (right - left), *ASPECTS))

    def draw(self, axis: Any, values: Floats, **colours: Any) -> Any:
        image = np.full(self.raster.shape, np.nan)
        image.flat[self.raster.pixels] = np.vecdot(values[self.sources], self.shares)
        placed = {"origin": "lower", "extent": self.raster.extent}
        drawn = axis.imshow(image, aspect="auto" if self.names else "equal", **placed, **colours)
        if self.shadow is None:
            _name_axes(axis, self.names)
            return drawn
        shade = np.zeros((image.size, 4))
        shade[self.raster.pixels, 3] = self.shadow
        axis.imshow(shade.reshape(*image.shape, 4), **placed)
        axis.set_axis_off()
        return drawn


def _surface(mesh: data.Mesh) -> Filled:
    skin = data.Skin(mesh, data.Surface.of(mesh))
    spans = np.ptp(mesh.points, axis=0)
    shadow = None
    if spans.min() <= FLAT * spans.max():
        across = np.delete(np.arange(3), spans.argmin())
        raster = rasterised(skin.corners[..., [*across, spans.argmin()]])
        names = ["xyz"[axis] for axis in across]
    else:
        frames = np.array(list(map(_camera, CAMERAS)))
        upper, lower = (skin.corners @ frame.T for frame in frames)
        lower[..., 0] += upper[..., 0].min() - lower[..., 0].min()
        lower[..., 1] += upper[..., 1].min() - lower[..., 1].max() - GAP * np.ptp(upper[..., 1])
        raster = rasterised(np.vstack([upper, lower]))
        camera, triangle = np.divmod(raster.triangles, len(upper))
        raster = raster._replace(triangles=triangle)
        facing = np.vecdot(skin.normals[triangle], frames[camera, 2])
        shadow = SHADOW * (1 - np.abs(facing))
        names = []
    if mesh.place == "point":
        return Filled(raster, skin.triangles[raster.triangles], raster.shares, names, shadow)
    return Filled(raster, skin.faces[raster.triangles, None], np.ones(1), names, shadow)


def _camera(direction: tuple[float, float, float]) -> Floats:
    """The directions across the page, up it and out of it, with z upright."""
    across = np.cross([0, 0, 1], direction)
    frame = np.array([across, np.cross(direction, across), direction])
    return np.asarray(frame / np.linalg.norm(frame, axis=1, keepdims=True))


def _slice(mesh: data.Mesh) -> Filled | None:
    """Through the middle of a volume's shortest side. A pixel takes the nearest value."""
    normal = int(np.ptp(mesh.points, axis=0).argmin())
    cut = data.to_pyvista(mesh).slice("xyz"[normal], generate_triangles=True)
    if not cut.n_faces:
        return None
    across = np.delete(np.arange(3), normal)
    corners = np.asarray(cut.points, float)[cut.regular_faces]
    raster = rasterised(corners[..., [*across, normal]])
    places = np.einsum("ni,nij->nj", raster.shares, corners[raster.triangles])
    nearest = neighbour_tree(mesh.positions).query(places, [1])[1]
    return Filled(raster, nearest, np.ones(1), ["xyz"[axis] for axis in across])


def _name_axes(axis: Any, names: Any) -> None:
    axis.set_xlabel(label(names[0]))
    if len(names) > 1 and axis.get_subplotspec().is_first_col():
        axis.set_ylabel(label(names[1]))


def _positions(grid: data.Grid) -> list[tuple[str, Floats]]:
    """One or two named coordinates of every cell that is drawn."""
    blank = replace(grid, channels=(), valid=np.ones(grid.space, bool))
    zeros = blank.labelled(np.zeros(grid.space))
    axes = sorted(name for name in grid.coords if data.axis_of(name))
    found = {
        name: _sliced(zeros[name].broadcast_like(zeros).transpose(*grid.dims).values)
        for name in (axes if len(axes) >= len(grid.dims) else grid.dims)
    }
    widest = sorted(found, key=lambda name: -np.ptp(found[name]))[:2]
    return [(n, found[n]) for n in found if n in widest and (np.ptp(found[n]) or n == widest[0])]


def _sliced(values: Floats) -> Floats:
    """Through the middle of the shortest axes, until two are left."""
    while values.ndim > 2:
        values = values.take(min(values.shape) // 2, np.argmin(values.shape))
    return values
