"""Reading VTK files, through PyVista."""

import warnings
from pathlib import Path

from jaxsurr._errors import InputError
from jaxsurr._extras import needed
from jaxsurr.data.fields.formats._frames import Frame
from jaxsurr.data.fields.formats._mesh_frames import mesh_frames

# Each of these joins the pieces that several processors wrote.
PARALLEL = (".pvtu", ".pvtp", ".pvtr", ".pvti")
VTK = (".vtk", ".vtp", ".vtu", ".vts", ".vtr", ".vti", *PARALLEL)


def read_vtk(path: Path) -> dict[str, Frame]:
    """What the file holds at its "cell" centres and at its "point"s, without the ghosts."""
    pyvista = needed("pyvista", "vtk")
    path.open("rb").close()
    with (
        warnings.catch_warnings(action="ignore"),
        pyvista.vtk_verbosity("off"),
        pyvista.VtkErrorCatcher(send_to_logging=False) as caught,
    ):
        mesh = pyvista.read(path.resolve())
    if caught.events or not mesh.n_points:
        raise InputError(f"{path.name} is damaged, or is not a VTK file")
    return mesh_frames(mesh)
