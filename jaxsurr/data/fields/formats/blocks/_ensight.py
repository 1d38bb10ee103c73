"""EnSight Gold cases, binary or ASCII, through VTK."""

import glob
import re
import shlex
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from jaxsurr._errors import InputError
from jaxsurr._extras import needed
from jaxsurr.data.fields.formats._assembly import Places
from jaxsurr.data.fields.formats._mesh_frames import mesh_frames
from jaxsurr.data.fields.formats._steps import Steps
from jaxsurr.data.fields.formats._vtk import reading
from jaxsurr.data.fields.formats.blocks._choice import MeshBlock, Wanted, joined
from jaxsurr.data.fields.formats.blocks._multiblock import at_time, leaves_at, listed_times

ENSIGHT = (".case", ".encas")
FAULT = "is damaged, or a file that it lists is cut short or missing"
GOLD = re.compile(r"^\s*type:\s*ensight\s+gold", re.IGNORECASE | re.MULTILINE)
# The line ends with a variable's name and its files, or with the geometry's files.
VARIABLE = re.compile(r"^\s*(?:scalar|vector|tensor \w+) per (?:node|element):(.+)", re.MULTILINE)
GEOMETRY = re.compile(r"^\s*model:(?:\s+\d+(?=\s))*(.+)", re.MULTILINE)
# A last line that lacks its colon, on which VTK never returns.
UNFINISHED = re.compile(r"\n[ \t]*(?!(?:VARIABLE|TIME|FILE)\s*\Z)[A-Za-z][^:\n]*\s*\Z")
KEYWORD_LINE = re.compile(rb"\n[ \t]*(?!nan|inf)[a-z]", re.IGNORECASE)
LINE_BYTES = 80  # of a text in a binary file
TAIL_BYTES = 2**12


def read_ensight(path: Path, wanted: Wanted) -> Steps:
    """The steps of the case's time sets, read on demand; or its only one."""
    case = path.read_text(errors="replace")
    if not GOLD.search(case):
        raise InputError(f"{path.name} is not an EnSight Gold case. Export it as Gold")
    if UNFINISHED.search(case):
        raise _cut_short(path)
    geometry = [f for line in GEOMETRY.findall(case) for f in _files(path.parent, _words(line)[0])]
    is_text = any(map(_is_text, geometry[:1]))
    for file in geometry if is_text else ():
        _check_end(file)
    with reading(path, FAULT):
        times = listed_times(_reader(path))

    def parts(index: int) -> list[MeshBlock]:
        with reading(path, FAULT):
            return leaves_at(_reader(path), times, index)

    first = parts(0)
    if first and not first[-1].mesh.n_cells:
        raise InputError(f"the last part, {first[-1].name!r}, has no cells. It may be cut short")
    if is_text:
        _check_values(path.parent, case, first)

    @lru_cache(maxsize=1)
    def read(index: int) -> Places:
        return at_time(mesh_frames(joined(parts(index) if index else first, wanted)), times, index)

    return Steps(read, len(times), times) if len(times) > 1 else Steps(read)


def _reader(path: Path) -> Any:
    # VTK's older reader ends the process on a file that is cut short.
    reader = needed("vtkmodules.vtkIOEnSight", "vtk").vtkEnSightGoldCombinedReader()
    reader.SetCaseFileName(str(path.resolve()))
    return reader


def _is_text(geometry: Path) -> bool:
    with geometry.open("rb") as file:
        return b"binary" not in file.read(LINE_BYTES).lower()


def _check_values(folder: Path, case: str, parts: Sequence[MeshBlock]) -> None:
    """Refuse an ASCII file of values that is cut short, since VTK would make up the rest."""
    places = [arrays for part in parts for arrays in (part.mesh.point_data, part.mesh.cell_data)]
    for *_, name, pattern in map(_words, VARIABLE.findall(case)):
        # A line for the part's number, and one for each value.
        expected = sum(1 + arrays[name].size for arrays in places if name in arrays)
        for file in _files(folder, pattern):
            text = file.read_bytes()
            found = text.rstrip().count(b"\n") - len(KEYWORD_LINE.findall(text))
            is_partial = b" partial" in text  # such a section lists only the values that it has
            if _ends_within_line(text) or (found < expected and not is_partial):
                raise _cut_short(file)


def _check_end(geometry: Path) -> None:
    """Refuse an ASCII geometry that ends before its numbers do, on which VTK may never return."""
    with geometry.open("rb") as file:
        file.seek(max(0, geometry.stat().st_size - TAIL_BYTES))
        tail = file.read()
    if _ends_within_line(tail) or not re.search(rb"\n[-+.\deE\s]*\d\s*\Z", tail):
        raise _cut_short(geometry)


def _ends_within_line(text: bytes) -> bool:
    """Lines of numbers have a fixed width, but the last one may lack its line end."""
    *_, before, last = b"", b"", *text.rsplit(b"\n", 2)
    return 0 < len(last) < len(before.rstrip())


def _cut_short(file: Path) -> InputError:
    return InputError(f"{file} is cut short. Export it again")


def _words(line: str) -> list[str]:
    return shlex.split(line.replace("\\", "/"), comments=True)


def _files(folder: Path, pattern: str) -> list[Path]:
    """Each star stands for a digit of the step."""
    digits = "[0-9]".join(map(glob.escape, pattern.split("*")))
    return [folder / name for name in glob.glob(digits, root_dir=folder)]
