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
KEYWORD_LINE = re.compile(rb"\n[ \t]*(?!nan|inf)[a-z]", re.IGNORECASE)
LINE_BYTES = 80  # of a text in a binary file


def read_ensight(path: Path, wanted: Wanted) -> Steps:
    """The steps of the case's time sets, read on demand; or its only one."""
    case = path.read_text(errors="replace")
    if not GOLD.search(case):
        raise InputError(f"{path.name} is not an EnSight Gold case. Export it as Gold")
    with reading(path, FAULT):
        times = listed_times(_reader(path))

    def parts(index: int) -> list[MeshBlock]:
        with reading(path, FAULT):
            return leaves_at(_reader(path), times, index)

    first = parts(0)
    _check_text_files(path.parent, case, first)

    @lru_cache(maxsize=1)
    def read(index: int) -> Places:
        return at_time(mesh_frames(joined(parts(index) if index else first, wanted)), times, index)

    return Steps(read, len(times), times) if len(times) > 1 else Steps(read)


def _reader(path: Path) -> Any:
    # VTK's older reader ends the process on a file that is cut short.
    reader = needed("vtkmodules.vtkIOEnSight", "vtk").vtkEnSightGoldCombinedReader()
    reader.SetCaseFileName(str(path.resolve()))
    return reader


def _check_text_files(folder: Path, case: str, parts: Sequence[MeshBlock]) -> None:
    """Refuse an ASCII file that is cut short, whose missing values VTK would make up."""
    geometry = [file for line in GEOMETRY.findall(case) for file in _files(folder, _words(line)[0])]
    for file in geometry[:1]:
        with file.open("rb") as stream:
            if b"binary" in stream.read(LINE_BYTES).lower():
                return
    lines_by_file = dict.fromkeys(geometry, 0)
    for *_, name, pattern in map(_words, VARIABLE.findall(case)):
        places = [
            arrays for part in parts for arrays in (part.mesh.point_data, part.mesh.cell_data)
        ]
        # A line for the part's number, and one for each value.
        lines = sum(1 + arrays[name].size for arrays in places if name in arrays)
        lines_by_file |= dict.fromkeys(_files(folder, pattern), lines)
    for file, lines in lines_by_file.items():
        if _is_cut_short(file.read_bytes(), lines):
            raise InputError(f"{file} is cut short. Export it again")


def _is_cut_short(text: bytes, lines_of_numbers: int) -> bool:
    body = text.rstrip()
    lines = body.rsplit(b"\n", 2)[-2:]
    ends_early = body == text and len(lines[-1]) < len(lines[0].rstrip())
    is_partial = b" partial" in body  # such a section lists only the values that it has
    found = body.count(b"\n") - len(KEYWORD_LINE.findall(body))
    return ends_early or (found < lines_of_numbers and not is_partial)


def _words(line: str) -> list[str]:
    return shlex.split(line.replace("\\", "/"), comments=True)


def _files(folder: Path, pattern: str) -> list[Path]:
    """Each star stands for a digit of the step."""
    digits = "[0-9]".join(map(glob.escape, pattern.split("*")))
    return [folder / name for name in glob.glob(digits, root_dir=folder)]
