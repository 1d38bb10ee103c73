"""Surface meshes whose integrals are known in closed form."""

import numpy as np
import pytest

pv = pytest.importorskip("pyvista")


def ellipsoid(radii=(1, 1, 1), resolution=20, centre=(0, 0, 0)):
    mesh = pv.Sphere(radius=1, theta_resolution=resolution, phi_resolution=resolution)
    return pv.PolyData(mesh.points.astype(float) * radii + centre, mesh.faces)


def box(bounds=(0, 2, 0, 1, 0, 1), level=2):
    """Of quadrilaterals."""
    mesh = pv.Box(bounds=bounds, level=level)
    return pv.PolyData(mesh.points.astype(float), mesh.faces)


def holding(mesh, place="point", **fields):
    """A copy of the mesh with fields that are functions of position."""
    mesh = mesh.copy()
    at = mesh.points if place == "point" else mesh.cell_centers().points
    for name, field in fields.items():
        getattr(mesh, f"{place}_data")[name] = field(np.asarray(at, float))
    return mesh


def with_faces_turned(mesh, share, seed=0):
    faces = mesh.regular_faces.copy()
    is_turned = np.random.default_rng(seed).random(len(faces)) < share
    faces[is_turned] = faces[is_turned, ::-1]
    return pv.PolyData.from_regular_faces(mesh.points, faces)
