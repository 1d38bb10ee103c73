"""Choosing among a file's blocks, and joining them into one mesh."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Protocol

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._extras import needed
from jaxsurr.data._names import listed
from jaxsurr.data.fields.formats._frames import GHOST

# The names or patterns of blocks, if the user gave any.
type Wanted = Sequence[str] | None

KINDS = ("points", "lines", "surfaces", "volumes")  # by dimension
MOST_LISTED = 40  # of one kind, in a message


class Block(Protocol):
    @property
    def name(self) -> str:
        """With those of the groups that hold it, as in boundary/body."""

    @property
    def dimension(self) -> int:
        """Of its cells."""

    @property
    def variables(self) -> frozenset[str]: ...


@dataclass(frozen=True)
class MeshBlock:
    name: str
    mesh: Any  # a PyVista dataset

    @property
    def dimension(self) -> int:
        return int(self.mesh.max_cell_dimensionality) if self.mesh.n_cells else 0

    @property
    def variables(self) -> frozenset[str]:
        """Whole numbers are only labels."""
        arrays = [*self.mesh.point_data.items(), *self.mesh.cell_data.items()]
        return frozenset(name for name, values in arrays if values.dtype.kind == "f")


def refuse_blocks(wanted: Wanted) -> None:
    if wanted:
        raise InputError("it has no blocks to choose from, so leave out blocks= (--blocks)")


def chosen[Kind: Block](blocks: Sequence[Kind], wanted: Wanted) -> list[Kind]:
    """The `wanted` blocks in the file's order; by default all, if they make one field.

    Raises:
        InputError: a name fits no block, or the blocks differ in kind or in what they hold.
    """
    if not blocks:
        raise InputError("it holds no mesh")
    for pattern in wanted or ():
        if not any(_fits(block.name, pattern) for block in blocks):
            raise _question(f"it has no block {pattern!r}", blocks)
    if wanted:
        found = [block for block in blocks if any(_fits(block.name, each) for each in wanted)]
    else:
        found = [block for block in blocks if block.variables] or list(blocks)
    if len(kinds := sorted({block.dimension for block in found}, reverse=True)) > 1:
        mixed = " and ".join(KINDS[kind] for kind in kinds)
        raise _question(f"{mixed} do not make one field", blocks)
    if wanted and (bare := [block.name for block in found if not block.variables]):
        raise _question(f"it holds no values on {listed(bare[:MOST_LISTED])}", blocks)
    held = [block.variables for block in found]
    shared = frozenset.intersection(*held)
    if (uneven := frozenset.union(*held) - shared) and not (wanted and shared):
        raise _question(f"only some blocks hold {listed(sorted(uneven))}", blocks)
    return found


def _fits(name: str, pattern: str) -> bool:
    """Whether the pattern names the block or a group that holds it, in either case."""
    path, pattern = f"/{name}/".casefold(), pattern.strip("/").casefold()
    return f"/{pattern}/" in path or fnmatchcase(path, f"*/{pattern}/*")


def _question(cause: str, blocks: Sequence[Block]) -> InputError:
    lists = []
    for dimension, kind in reversed(list(enumerate(KINDS))):
        if names := list(dict.fromkeys(b.name for b in blocks if b.dimension == dimension)):
            more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
            lists.append(f"{kind} {listed(names[:MOST_LISTED])}{more}")
    return InputError(
        f"{cause}. Choose with blocks= (--blocks), by name or with *, among the {'; '.join(lists)}"
    )


def joined(blocks: Sequence[MeshBlock], wanted: Wanted) -> Any:
    """One mesh of the chosen blocks, with the arrays that they all have.

    Cells keep their order and winding. Points on a seam stay apart, since their values may differ.
    """
    blocks = chosen(blocks, wanted)
    meshes = [_without_loose_points(block.mesh) for block in blocks]
    if len(meshes) == 1:
        return meshes[0].copy(deep=False)
    places = {(mesh.n_cells, hash(np.asarray(mesh.points).tobytes())) for mesh in meshes}
    if len(places) < len(meshes) and not wanted:
        raise _question("some blocks lie on the same points", blocks)
    append = needed("vtkmodules.vtkFiltersCore", "vtk").vtkAppendFilter()
    meshes = [mesh.cast_to_unstructured_grid() for mesh in meshes]
    _make_alike([mesh.point_data for mesh in meshes])
    _make_alike([mesh.cell_data for mesh in meshes])
    for mesh in meshes:
        append.AddInputData(mesh)
    append.Update()
    whole = needed("pyvista", "vtk").wrap(append.GetOutput())
    whole.field_data.update(meshes[0].field_data)
    return whole


def _without_loose_points(mesh: Any) -> Any:
    """A boundary may come with all the points of its volume."""
    if not mesh.IsA("vtkUnstructuredGrid") or not mesh.n_cells:
        return mesh
    is_whole = np.bincount(mesh.cell_connectivity, minlength=mesh.n_points).all()
    return mesh if is_whole else mesh.remove_unused_points()


def _make_alike(blocks: list[Any]) -> None:
    """VTK drops an array whose type differs between blocks, and ghosts' flags that one lacks."""
    has_ghosts = any(GHOST in arrays for arrays in blocks)
    for arrays in blocks:
        if has_ghosts and GHOST not in arrays:
            arrays.set_array(np.zeros(arrays.valid_array_len, np.uint8), GHOST)
    for name in set.intersection(*(set(arrays.keys()) for arrays in blocks)):
        if len(types := {arrays[name].dtype for arrays in blocks}) > 1:
            for arrays in blocks:
                arrays.set_array(arrays[name].astype(np.result_type(*types)), name)
    # It also goes by which array is the active one.
    for arrays in blocks:
        for role in range(arrays.VTKObject.NUM_ATTRIBUTES):
            arrays.VTKObject.SetActiveAttribute(-1, role)
