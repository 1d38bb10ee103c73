"""Reading VTK files, through PyVista."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jaxsurr._errors import InputError
from jaxsurr._extras import needed

# Each of these joins the pieces that several processors wrote.
PARALLEL = (".pvtu", ".pvtp", ".pvtr", ".pvti")
VTK = (".vtk", ".vtp", ".vtu", ".vts", ".vtr", ".vti", *PARALLEL)


@contextmanager
def reading(path: Path, fault: str) -> Iterator[Any]:
    """PyVista, silenced. VTK only logs its errors, so here any of them raises `fault`."""
    pyvista = needed("pyvista", "vtk")
    path.open("rb").close()
    with (
        warnings.catch_warnings(action="ignore"),
        pyvista.vtk_verbosity("off"),
        pyvista.VtkErrorCatcher(send_to_logging=False) as caught,
    ):
        yield pyvista
    if caught.events:
        raise InputError(f"{path.name} {fault}")


def read_vtk(path: Path) -> Any:
    """The file's mesh, as a PyVista dataset."""
    fault = "is damaged, or is not a VTK file"
    with reading(path, fault) as pyvista:
        mesh = pyvista.read(path.resolve())
    if not mesh.n_points:
        raise InputError(f"{path.name} {fault}")
    return mesh
