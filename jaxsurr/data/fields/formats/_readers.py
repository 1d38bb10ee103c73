"""Which reader a file of points or cells needs."""

from pathlib import Path

from jaxsurr._errors import InputError
from jaxsurr.data.fields.formats._mesh_frames import mesh_frames
from jaxsurr.data.fields.formats._steps import Steps
from jaxsurr.data.fields.formats._vtk import VTK, read_vtk
from jaxsurr.data.fields.formats.blocks._cgns import read_cgns
from jaxsurr.data.fields.formats.blocks._choice import Wanted, refuse_blocks
from jaxsurr.data.fields.formats.blocks._ensight import ENSIGHT, read_ensight
from jaxsurr.data.fields.formats.blocks._multiblock import MULTIBLOCK, read_multiblock
from jaxsurr.data.fields.formats.blocks._tecplot import read_tecplot
from jaxsurr.data.fields.formats.blocks._tecplot_records import TECPLOT, as_text, is_tecplot
from jaxsurr.data.fields.formats.piv._exports import read_points_table

BINARY_TABLES = (".parquet", ".xlsx")
TABLES = (".raw", ".csv", ".tsv", ".txt", ".dat", ".xy", *BINARY_TABLES)
PIV = (".vec", ".v3d", ".tab", ".vc7")
SUFFIXES = (*VTK, *MULTIBLOCK, *ENSIGHT, ".cgns", *TECPLOT, *PIV, *TABLES)
HEAD_BYTES = 2**16  # that tell a text's format
BINARY_TECPLOT = (b"#!TDV", b"#!SZPLT")


def read_steps(path: Path, blocks: Wanted) -> Steps:
    """The snapshots in a file. Text is told by its content, since any of it may be called .dat."""
    suffix = path.suffix.lower()
    if suffix in MULTIBLOCK:
        return read_multiblock(path, blocks)
    if suffix in ENSIGHT:
        return read_ensight(path, blocks)
    if suffix == ".cgns":
        return read_cgns(path, blocks)
    if suffix in VTK:
        refuse_blocks(blocks)
        places = mesh_frames(read_vtk(path))
        return Steps(lambda _: places)
    head = _head(path)
    if is_tecplot(head, suffix):
        return read_tecplot(path, blocks)
    refuse_blocks(blocks)
    return read_points_table(path, head)


def _head(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if head.startswith(BINARY_TECPLOT):
        raise InputError(
            f"{path.name} is binary Tecplot. Write it as ASCII (.dat), or as CGNS, VTK or EnSight"
        )
    if path.suffix.lower() == ".vc7":
        raise InputError(f"{path.name} is in DaVis's own format. Export it as text or Tecplot")
    return "" if path.suffix.lower() in BINARY_TABLES else as_text(head)
