"""Cases whose shapes or meshes differ, put on the cells of one reference mesh."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats
from jaxsurr.data.fields._spool import Fields
from jaxsurr.data.fields.meshes._mesh import MappingError, Mesh, Points
from jaxsurr.data.fields.meshes._orientation import body_count
from jaxsurr.data.fields.meshes._projection import Skin
from jaxsurr.data.fields.meshes._registration import registered
from jaxsurr.data.fields.meshes._surface import AREA, NORMAL, POSITION, TURNING

# Bodies whose sizes differ by this factor are in different units, which no file stated.
MOST_GROWTH = 8.0
# Beside the largest: a spread of points under this share is none, so they lie in a plane.
FLAT = 1e-4
# Beside the strongest, an integral this weakly tied to the field is left alone, as a sphere's
# moments about its centre are: restoring it would take a large change.
WEAKEST_INTEGRAL = 1e-3
# Past these shares of a body's size and of its area, a mapped surface is not that body.
MOST_GAP = 0.02
MOST_AREA_CHANGE = 0.2
# A field that comes back with more error than this is worth a warning.
LARGE_ERROR = 0.25


def check_size(mesh: Mesh, reference: Mesh, who: str) -> None:
    own, other = (np.linalg.norm(np.ptp(each.points, axis=0)) for each in (mesh, reference))
    if not other / MOST_GROWTH < own < other * MOST_GROWTH:
        raise InputError(
            f"{who} is on another grid, {own / other:.3g} times the size of the others. Give all "
            "positions in one unit."
        )


def is_curved_surface(mesh: Mesh) -> bool:
    """Planes and volumes are not mapped: `resample` keeps their points where they are."""
    spread = mesh.points - mesh.points.mean(axis=0)
    return mesh.is_surface and np.linalg.matrix_rank(spread.T @ spread, rtol=FLAT**2) == 3


def finest(meshes: Sequence[Mesh]) -> int:
    """Which mesh the others go onto: the first if they share its cells, or else the finest."""
    if all(mesh.has_cells_of(meshes[0]) for mesh in meshes):
        return 0
    return max(range(len(meshes)), key=lambda i: (len(meshes[i]), meshes[i].points[:8].tolist()))


class SurfaceMap:
    """From the values on one surface to the reference mesh, once that is bent onto it."""

    def __init__(self, mesh: Mesh, reference: Skin, who: str) -> None:
        self._own = own = Skin(mesh)
        counts = [body_count(skin.surface, skin.mesh.points) for skin in (own, reference)]
        if counts[0] != counts[1]:
            raise InputError(
                f"{who} has {counts[0]} separate bodies, but the finest mesh has {counts[1]}. The "
                "cases must have the same parts."
            )
        bent = registered(reference, own)
        feet = own.feet(bent.mesh.points, bent.point_normals)
        self.points: Points = feet.points
        self._mapped = mapped = Skin(replace(reference.mesh, points=feet.points), reference.surface)
        if mapped.mesh.place == "cell":
            feet = own.feet(mapped.mesh.positions, mapped.value_normals)
        self._there = feet.interpolation
        self._back = mapped.feet(mesh.positions, own.value_normals)

        areas = own.weights[:, AREA]
        squares = np.sum((self._back.points - mesh.positions) ** 2, axis=1)
        self._gap = float(np.sqrt(areas @ squares) / areas.sum())
        self._gained = float(mapped.weights[:, AREA].sum() / areas.sum() - 1)
        if self._gap > MOST_GAP or abs(self._gained) > MOST_AREA_CHANGE:
            raise InputError(
                f"{who} is too unlike the reference surface to be mapped onto it: it is missed by "
                f"{self._gap:.1%} of its size, and its area changes by {self._gained:+.0%}. The "
                "cases must be one body, with the same parts and along the same axes."
            )

    def __call__(self, values: Fields) -> Fields:
        """Snapshots (time, values, ...) on the reference, with their forces and moments kept.

        Interpolation alone rounds off peaks and edges, which costs a bluff body's drag a few
        percent. So the least change that restores ∫f n dA and ∫f r × n dA is added.
        """
        columns = np.moveaxis(values, 1, 0).reshape(values.shape[1], -1).astype(float)
        mapped = self._there @ columns
        own, new = self._integrals(self._own), self._integrals(self._mapped)
        areas = self._own.weights[:, AREA]
        level = areas @ columns / areas.sum()  # so that a constant stays one
        missed = np.nan_to_num(own.T @ (columns - level) - new.T @ (mapped - level))
        shapes = new / self._mapped.weights[:, AREA, None]
        mapped += shapes @ (np.linalg.pinv(new.T @ shapes, WEAKEST_INTEGRAL) @ missed)
        shaped = mapped.reshape(len(mapped), len(values), *values.shape[2:])
        return np.ascontiguousarray(np.moveaxis(shaped, 0, 1), values.dtype)

    def error(self, snapshot: Floats, who: str) -> MappingError:
        own = snapshot.reshape(len(snapshot), -1).astype(float)
        returned = self._back.interpolation @ self(own[None])[0]
        areas = self._own.weights[:, AREA]
        # About the mean, or an absolute pressure's level would hide the loss.
        varying = own - areas @ np.nan_to_num(own) / areas.sum()
        missed, size = (areas @ np.nan_to_num(each) ** 2 for each in (returned - own, varying))
        # A component that is uniform, or that symmetry all but cancels, is no measure.
        counts = size > (areas @ np.nan_to_num(own) ** 2).max() * np.finfo(np.float32).eps ** 2
        field = np.sqrt(np.max(missed[counts] / size[counts], initial=0.0))
        if field > LARGE_ERROR:
            message = (
                f"{who} loses {field:.0%} of a channel in being mapped onto the reference mesh."
            )
            warnings.warn(message, DataWarning, stacklevel=4)
        return MappingError(self._gap, self._gained, float(field))

    def _integrals(self, skin: Skin) -> Floats:
        """The weights of ∫f n dA, and of its moment about the body's middle over its size."""
        total = self._own.weights.sum(axis=0)
        normals = skin.weights[:, NORMAL]
        turning = skin.weights[:, TURNING] - np.cross(total[POSITION] / total[AREA], normals)
        return np.hstack([normals, turning / np.sqrt(total[AREA])])
