"""CGNS files, in HDF5 or ADF, through VTK."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._extras import needed
from jaxsurr.data.fields.formats._assembly import Places
from jaxsurr.data.fields.formats._mesh_frames import mesh_frames
from jaxsurr.data.fields.formats._steps import Steps
from jaxsurr.data.fields.formats._vtk import reading
from jaxsurr.data.fields.formats.blocks._choice import MeshBlock, Wanted, joined
from jaxsurr.data.fields.formats.blocks._multiblock import at_time, leaves_at, listed_times

FAULT = "is damaged or is not CGNS, or a file that it links to is missing"


def read_cgns(path: Path, wanted: Wanted) -> Steps:
    """The solutions that the file's iterative data list, read on demand; or its only one."""
    with reading(path, FAULT):
        times = listed_times(_reader(path))

    @lru_cache(maxsize=1)
    def read(index: int) -> Places:
        with reading(path, FAULT):
            blocks = leaves_at(_reader(path), times, index)
        return at_time(mesh_frames(joined(_without_repeats(blocks), wanted)), times, index)

    if len(times) < 2:
        return Steps(read)
    # Where the file does not say which solution belongs to which time, VTK repeats one.
    others = (read(index) for index in {1, len(times) - 1})
    first = read(0)
    if all(_has_same_values(first, other) for other in others):
        raise InputError(
            f"{path.name} lists {len(times)} times, but they lead to the same values. Write it "
            "with FlowSolutionPointers, or as one file for each time"
        )
    return Steps(read, len(times), times)


def _reader(path: Path) -> Any:
    """VTK's, set to load every base, boundary and array."""
    reader = needed("vtkmodules.vtkIOCGNSReader", "vtk").vtkCGNSReader()
    reader.SetFileName(str(path.resolve()))
    reader.SetLoadBndPatch(True)
    reader.SetLoadSurfacePatch(True)
    reader.UpdateInformation()
    reader.EnableAllBases()
    reader.EnableAllFamilies()
    reader.EnableAllPointArrays()
    reader.EnableAllCellArrays()
    reader.EnableAllFaceArrays()
    return reader


def _without_repeats(blocks: list[MeshBlock]) -> list[MeshBlock]:
    """A zone's faces come as boundary conditions and again as sections of elements.

    The first are kept. VTK gives them only if they belong to a family.
    """
    patched = {
        block.name.partition("/Patches/")[0] for block in blocks if "/Patches/" in block.name
    }
    return [block for block in blocks if block.name.partition("/Surfaces/")[0] not in patched]


def _has_same_values(first: Places, other: Places) -> bool:
    return all(
        place in other and np.array_equal(values, other[place].values.get(name, ()))
        for place, frame in first.items()
        for name, values in frame.values.items()
    )
