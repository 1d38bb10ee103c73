"""Trees of meshes, as VTK's readers give them, and VTK's own files of such trees."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from jaxsurr._extras import needed
from jaxsurr._types import Floats
from jaxsurr.data.fields.formats._assembly import Places
from jaxsurr.data.fields.formats._mesh_frames import TIMES, mesh_frames
from jaxsurr.data.fields.formats._steps import Steps
from jaxsurr.data.fields.formats._vtk import reading
from jaxsurr.data.fields.formats.blocks._choice import MeshBlock, Wanted, joined

READERS = {
    ".vtm": "vtkXMLMultiBlockDataReader",
    ".vtmb": "vtkXMLMultiBlockDataReader",
    ".vtpc": "vtkXMLPartitionedDataSetCollectionReader",
    ".vtpd": "vtkXMLPartitionedDataSetReader",
}
MULTIBLOCK = tuple(READERS)


def read_multiblock(path: Path, wanted: Wanted) -> Steps:
    places = mesh_frames(joined(multiblock_leaves(path), wanted))
    return Steps(lambda _: places)


def multiblock_leaves(path: Path) -> list[MeshBlock]:
    with reading(path, "is damaged, or a file that it lists is damaged or missing"):
        reader = getattr(needed("vtkmodules.vtkIOXML", "vtk"), READERS[path.suffix.lower()])()
        reader.SetFileName(str(path.resolve()))
        reader.Update()
    tree = reader.GetOutputDataObject(0)
    blocks = list(leaves(tree))
    for clock in filter(None, map(tree.GetFieldData().GetArray, TIMES)):
        for block in blocks:
            block.mesh.GetFieldData().AddArray(clock)
    return blocks


def leaves(tree: Any, name: str = "") -> Iterator[MeshBlock]:
    """The meshes in a tree of VTK's. The pieces that several processors wrote share a name."""
    if tree is None:
        return
    if tree.IsA("vtkDataSet"):
        if tree.GetNumberOfPoints():
            yield MeshBlock(name or "block 0", needed("pyvista", "vtk").wrap(tree))
    elif tree.IsA("vtkPartitionedDataSet"):
        for index in range(tree.GetNumberOfPartitions()):
            yield from leaves(tree.GetPartition(index), name)
    elif tree.IsA("vtkDataObjectTree"):
        for index in range(tree.GetNumberOfChildren()):
            own = (tree.GetChildMetaData(index).Get(tree.NAME()) or f"block {index}").strip()
            yield from leaves(tree.GetChild(index), f"{name}/{own}" if name else own)


def listed_times(reader: Any) -> Floats:
    """The times that one of VTK's readers offers; none if its file is steady."""
    reader.UpdateInformation()
    times = reader.GetOutputInformation(0).Get(reader.GetExecutive().TIME_STEPS())
    return np.array(times or (), float)


def leaves_at(reader: Any, times: Floats, index: int) -> list[MeshBlock]:
    if len(times):
        reader.UpdateTimeStep(times[index])
    else:
        reader.Update()
    return list(leaves(reader.GetOutputDataObject(0)))


def at_time(places: Places, times: Floats, index: int) -> Places:
    """The frames with their time, if there is one."""
    time = float(times[index]) if len(times) else None
    return {place: replace(frame, time=time) for place, frame in places.items()}
