"""A Tecplot zone's values and cells, from its options and its run of numbers."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Int

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data.fields.formats.blocks._tecplot_records import ZoneRecord

# For each finite element: its dimension, its corners (0 if they vary) and VTK's number for it.
ELEMENTS = {
    "LINESEG": (1, 2, 3),
    "TRIANGLE": (2, 3, 5),
    "QUADRILATERAL": (2, 4, 9),
    "POLYGON": (2, 0, 7),
    "TETRAHEDRON": (3, 4, 10),
    "BRICK": (3, 8, 12),
    "POLYHEDRON": (3, 0, 42),
}
ORDERED = "ORDERED"
# As in ([1-3,5]=CELLCENTERED, [4]=NODAL), or without brackets in ([1,2]=1, 4=2).
LISTED = re.compile(r"(?:\[([^\]]*)\]|(\d+))\s*(?:=\s*(\w+))?")

type Corners = Int[np.ndarray, "cells corners"]


@dataclass(frozen=True)
class Zone:
    name: str
    kind: str  # ORDERED, or one of ELEMENTS
    shape: tuple[int, ...]  # of its nodes: (I, J, K) if it is ordered
    nodal: dict[str, Floats]
    centred: dict[str, Floats]
    corners: Corners | None  # from 0. A cell with fewer than others repeats its last.
    time: float | None
    strand: int | None

    @property
    def dimension(self) -> int:
        if self.kind != ORDERED:
            return ELEMENTS[self.kind][0]
        axes = sum(size > 1 for size in self.shape)
        return axes if axes > 1 or self.centred else 0  # I alone mostly counts loose points

    @property
    def variables(self) -> frozenset[str]:
        return frozenset(self.nodal | self.centred)


def as_zones(names: list[str], records: Sequence[ZoneRecord]) -> list[Zone]:
    """Raises an InputError unless each zone has exactly the numbers that its header promises."""
    if len(set(names)) < len(names):
        raise InputError(f"two variables are called {max(names, key=names.count)!r}")
    zones: list[Zone] = []
    for number, record in enumerate(records, 1):
        name = record.options.get("T") or f"zone {number}"
        try:
            zones.append(_zone(name, names, record, zones))
        except InputError as error:
            raise InputError(f"zone {number} {error}") from None
        except (KeyError, IndexError, ValueError) as error:
            raise InputError(f"zone {number} has a wrong or incomplete header ({error})") from None
    return zones


def _zone(name: str, names: list[str], record: ZoneRecord, earlier: list[Zone]) -> Zone:
    options = {key: value.upper() for key, value in record.options.items()}
    kind = _kind(options)
    locations = _by_variable(options.get("VARLOCATION", ""), names)
    is_centred = {each: locations.get(each) == "CELLCENTERED" for each in names}
    values = {}
    sharing = options.get("VARSHARELIST", options.get("D", ""))
    for each, source in _by_variable(sharing, names).items():
        zone = earlier[int(source or 0) - 1]
        is_centred[each] = each in zone.centred
        values[each] = (zone.nodal | zone.centred)[each]
    passive = _by_variable(options.get("PASSIVEVARLIST", ""), names)
    own = [each for each in names if each not in values and each not in passive]

    shape, cells = _sizes(options, kind, len(record.numbers) // max(len(own), 1))
    counts = {each: cells if is_centred[each] else math.prod(shape) for each in [*values, *own]}
    if any(len(values[each]) != counts[each] for each in values):
        raise InputError("shares a variable with a zone of another size")
    ends = np.cumsum([0, *(counts[each] for each in own)])
    source = options.get("CONNECTIVITYSHAREZONE", "0" if "FECONNECT" in sharing else "")
    _check_count(len(record.numbers), ends[-1], "" if source else kind, cells, options)
    numbers, rest = np.split(record.numbers, [ends[-1]])
    if own and _is_by_point(options, record, own, any(is_centred[each] for each in own)):
        values |= dict(zip(own, numbers.reshape(-1, len(own)).T, strict=True))
    else:
        values |= dict(zip(own, np.split(numbers, ends[1:-1]), strict=False))
    corners = earlier[int(source) - 1].corners if source else _corners(rest, kind, cells, options)
    if corners is not None and not (corners.min() >= 0 and corners.max() < shape[0]):
        raise InputError(f"has elements whose nodes are not among its {shape[0]:,}")
    time = options.get("SOLUTIONTIME")
    return Zone(
        name,
        kind,
        shape,
        {each: values[each] for each in names if each in values and not is_centred[each]},
        {each: values[each] for each in names if each in values and is_centred[each]},
        corners,
        None if time is None else float(time.replace("D", "E")),
        int(options["STRANDID"]) if "STRANDID" in options else None,
    )


def _kind(options: dict[str, str]) -> str:
    usual = "QUADRILATERAL" if options.get("F", "").startswith("FE") else ORDERED
    kind = options.get("ZONETYPE", options.get("ET", usual)).removeprefix("FE")
    if kind != ORDERED and kind not in ELEMENTS:
        raise InputError(f"is of the type {kind}, which is not read. Export it as CGNS or VTK")
    if "NV" in options:
        raise InputError("numbers its nodes by a variable (NV). Save it again from Tecplot")
    return kind


def _by_variable(text: str, names: list[str]) -> dict[str, str]:
    """What an option that lists variables by number says of each; "" if it only lists it."""
    found: dict[str, str] = {}
    for numbers, number, value in LISTED.findall(text):
        for first, last in re.findall(r"(\d+)(?:\s*-\s*(\d+))?", numbers or number):
            found |= dict.fromkeys(names[int(first) - 1 : int(last or first)], value)
    # An older form has a word for each variable.
    return found or dict(zip(names, re.findall(r"NODAL|CELLCENTERED", text), strict=False))


def _sizes(options: dict[str, str], kind: str, rows: int) -> tuple[tuple[int, ...], int]:
    """The shape of the nodes, and the count of cells."""
    if kind == ORDERED:
        is_stated = any(key in options for key in "IJK")
        shape = tuple(int(options.get(key, 1)) for key in "IJK") if is_stated else (rows, 1, 1)
        cells = math.prod(max(size - 1, 1) for size in shape)
    else:
        shape = (int(options.get("NODES") or options.get("I") or options["N"]),)
        cells = int(options.get("ELEMENTS") or options.get("J") or options["E"])
    if min(*shape, cells) < 1:
        raise InputError("is empty")
    return shape, cells


def _check_count(found: int, values: int, kind: str, cells: int, options: dict[str, str]) -> None:
    expected = values + (cells * ELEMENTS[kind][1] if kind in ELEMENTS else 0)
    if kind == "POLYGON":
        expected += 4 * int(options["FACES"])
    # Lists of faces and of neighbours may follow, which are not needed.
    lists = ("FACENEIGHBORCONNECTIONS", "NUMCONNECTEDBOUNDARYFACES")
    may_go_on = kind == "POLYHEDRON" or any(int(options.get(key, 0)) for key in lists)
    if found < expected or (found > expected and not may_go_on):
        cause = "It may be cut short" if found < expected else "Check its sizes and decimal marks"
        raise InputError(f"has {found:,} numbers, but its header calls for {expected:,}. {cause}")


def _is_by_point(
    options: dict[str, str], record: ZoneRecord, own: list[str], has_centred: bool
) -> bool:
    """Whether the numbers come a node at a time. Versions of Tecplot differ in their default."""
    stated = options.get("DATAPACKING", options.get("F", "")).removeprefix("FE")
    if has_centred and stated == "POINT":
        raise InputError("has cell-centred variables, which need DATAPACKING=BLOCK")
    if stated in ("POINT", "BLOCK"):
        return stated == "POINT"
    if has_centred or "FACES" in options:
        return False
    if record.row_length != len(own):
        raise InputError("does not state its order. Add DATAPACKING=POINT or BLOCK to its header")
    return True


def _corners(numbers: Floats, kind: str, cells: int, options: dict[str, str]) -> Corners | None:
    if kind in (ORDERED, "POLYHEDRON"):
        return None
    whole = np.nan_to_num(numbers).astype(np.int64)
    if not np.array_equal(whole, numbers):
        raise InputError("has fractions among its elements' nodes. Check its sizes")
    if kind == "POLYGON":
        return _polygons(whole - 1, int(options["FACES"]), cells)
    return whole[: cells * ELEMENTS[kind][1]].reshape(cells, -1) - 1


def _polygons(numbers: Int[np.ndarray, " n"], edges: int, cells: int) -> Corners:
    """Rings of corners, from the edges' ends and then the cells to their left and right."""
    ends = numbers[: 2 * edges].reshape(-1, 2)
    owner = numbers[2 * edges : 4 * edges]
    # An edge runs forwards around its left cell, and backwards around its right one.
    start, end = np.concatenate([ends, ends[:, ::-1]])[owner >= 0].T
    owner = owner[owner >= 0]
    stride = ends.max() + 1
    order = np.argsort(keys := owner * stride + start)
    sides = np.bincount(owner, minlength=cells)
    is_closed = np.array_equal(keys[order], np.sort(owner * stride + end))
    if len(sides) > cells or sides.min() < 3 or not is_closed:
        raise InputError("has polygons whose edges do not join up")
    corners = [start[order][np.cumsum(sides) - sides]]
    for step in range(1, sides.max()):
        edge = order[np.searchsorted(keys[order], np.arange(cells) * stride + corners[-1])]
        corners.append(np.where(step < sides, end[edge], corners[-1]))
    return np.column_stack(corners)
