"""DCM, the text format in which INCA and CANape exchange calibration data.

Its keywords are German. A KENNFELD is a map, ST/X and ST/Y are breakpoints, WERT is values, and
EINHEIT is a unit. Each ST/Y is followed by that breakpoint's values along X.
"""

import re
import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from jaxsurr import data
from jaxsurr._display import printable
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.calibration.formats._map import UNNAMED, Axis, DcmHeader, Map

MAPS = ("KENNFELD", "FESTKENNFELD", "GRUPPENKENNFELD")
SHARED_AXIS = "STUETZSTELLENVERTEILUNG"
OTHERS = ("FESTWERT", "FESTWERTEBLOCK", "KENNLINIE", "FESTKENNLINIE", "GRUPPENKENNLINIE")
DESCRIPTIONS = ("LANGNAME", "DISPLAYNAME", "FUNKTION")
AXIS_SOURCES = ("*SSTX", "*SSTY")
SIGNS = {"outside the data": "o", "beyond a limit": "!"}
LINE_LENGTH = 120  # older tools read only short lines
# The format has no place for an axis's name, so that goes in a comment within the map.
AXIS_COMMENT = re.compile(r"\* ([XY]) axis: (.+)")
# Tools disagree on the encoding, so only ASCII is written. Nor is there a way to escape a quote.
SPELLED_OUT = str.maketrans({"°": "deg"} | dict(zip('μ·×−"\\', "u*x-'/", strict=True)))
LABEL = re.compile(r"[A-Za-z_][\w.]*(\[\d+\][\w.]*)*", re.ASCII)


def plain_text(text: str) -> str:
    """One line of ASCII, which stays text between quotes or in a comment."""
    spelled = unicodedata.normalize("NFKD", printable(text)).translate(SPELLED_OUT)
    unaccented = "".join(each for each in spelled if not unicodedata.combining(each))
    return unaccented.encode("ascii", "replace").decode()


def label_of(name: str) -> str:
    """A name as DCM can hold it.

    >>> label_of("Rail pressure [bar]"), label_of("AirCtl.rEgr[0]"), label_of("2nd pilot")
    ('Rail_pressure', 'AirCtl.rEgr[0]', '_2nd_pilot')
    """
    if LABEL.fullmatch(name):
        return name
    stem, unit = data.split_unit(name)
    words = re.sub(r"\W+", "_", plain_text(stem if unit else name)).strip("_")
    return words if LABEL.fullmatch(words) else f"_{words}"


def dcm_text(maps: Sequence[Map], status: Map | None, notes: Sequence[str]) -> str:
    """The maps, with their first axis as X, under the notes and each cell's status as comments."""
    labels = [label_of(each.name) for each in maps]
    if alike := [m.name for m, label in zip(maps, labels, strict=True) if labels.count(label) > 1]:
        raise InputError(
            f"In DCM, {data.listed(alike, ' and ')} would have the same name. Give each its own "
            "with labels= (--label)."
        )
    notes = [*notes, *(_picture(status) if status else [])]
    lines = [line for note in notes for line in _wrapped("* ", plain_text(note))]
    lines += ["", "KONSERVIERUNG_FORMAT 2.0"]
    for each, label in zip(maps, labels, strict=True):
        x, y = each.axes
        lines += ["", *_heading(each, label)]
        lines += [f"* X axis: {plain_text(x.name)}", f"* Y axis: {plain_text(y.name)}"]
        lines += _numbers("ST/X", x.values)
        for breakpoint_, values in zip(y.values[:, None], each.values.T, strict=True):
            lines += [*_numbers("ST/Y", breakpoint_), *_numbers("WERT", values)]
        lines.append("END")
    return "\r\n".join([*lines, ""])


def _heading(table: Map, label: str) -> list[str]:
    """A map's lines before its numbers, with what it had in the DCM file that it came from."""
    x, y = table.axes
    old = table.dcm or DcmHeader(kind=MAPS[0], entries={}, breakpoints=[])
    entries = {"LANGNAME": table.name} | old["entries"]
    # Fixed breakpoints cannot change, and shared ones would change other maps too.
    has_same_axes = old["breakpoints"] == [x.values.tolist(), y.values.tolist()]
    lines = [f"{old['kind'] if has_same_axes else MAPS[0]} {label} {len(x.values)} {len(y.values)}"]
    for keyword in filter(entries.__contains__, DESCRIPTIONS):
        text = plain_text(entries[keyword])
        lines.append(f'   {keyword} "{text}"' if keyword == "LANGNAME" else f"   {keyword} {text}")
    units = zip("XYW", (x.unit, y.unit, table.unit), strict=True)
    lines += [f'   EINHEIT_{letter} "{plain_text(unit)}"' for letter, unit in units]
    sources = filter(entries.__contains__, AXIS_SOURCES if has_same_axes else ())
    return lines + [f"{keyword}\t{plain_text(entries[keyword])}" for keyword in sources]


def _picture(status: Map) -> list[str]:
    """A sign for each cell, laid out as the values are."""
    x, y = status.axes
    legend = ", ".join(f"{sign} {word}" for word, sign in SIGNS.items())
    rows = ["".join(SIGNS.get(word, ".") for word in row) for row in status.values.T]
    return [f"Cells, with {x.name} across and {y.name} down: {legend}", *rows]


def _numbers(keyword: str, values: Floats) -> list[str]:
    return _wrapped(f"   {keyword} ", " ".join(map(repr, values.tolist())))


def _wrapped(start: str, text: str) -> list[str]:
    lines = textwrap.wrap(text, LINE_LENGTH - len(start), break_on_hyphens=False)
    return [start + line for line in lines]


@dataclass
class _Block:
    """From a line such as `KENNFELD name 16 12` to its END."""

    line: int
    head: list[str]
    axis_names: dict[str, str] = field(default_factory=dict)
    entries: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def text(self, keyword: str) -> str:
        return " ".join(self.entries[keyword]).strip('" ')

    def numbers(self, keyword: str) -> Floats:
        words = " ".join(self.entries[keyword]).split()
        try:
            return np.array(words, dtype=float)
        except ValueError as error:
            raise self.error(f"has something other than numbers in {keyword} ({error})") from None

    def error(self, what: str) -> InputError:
        return InputError(f"{' '.join(self.head[:2])}, at line {self.line}, {what}")


def dcm_maps(text: str) -> list[Map]:
    """The maps of numbers. Scalars, curves and maps of text are passed over."""
    blocks = list(_blocks(text))
    shared = {block.head[1]: block for block in blocks if block.head[0] == SHARED_AXIS}
    of_maps = [block for block in blocks if block.head[0] in MAPS]
    has_text = {"TEXT", "ST_TX/X", "ST_TX/Y"}.intersection
    return [_map(block, shared) for block in of_maps if not has_text(block.entries)]


def _blocks(text: str) -> Iterator[_Block]:
    block = None
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1):
        keyword, rest = [*line.split(None, 1), "", ""][:2]
        keyword = keyword.upper()
        if keyword in (*MAPS, SHARED_AXIS, *OTHERS):
            if block:
                break
            block = _Block(number, [keyword, *(rest.split() or [""])])
        elif block and keyword == "END":
            yield block
            block = None
        elif block and (axis := AXIS_COMMENT.fullmatch(line)):
            block.axis_names[axis[1]] = axis[2]
        elif block:
            block.entries[keyword].append(rest)
    if block:
        raise block.error("has no END")


def _map(block: _Block, shared: dict[str, _Block]) -> Map:
    sizes = block.head[2:4]
    if len(sizes) < 2 or not all(map(str.isdecimal, sizes)):
        raise block.error("does not state its two sizes")
    axes = []
    for letter, size in zip(UNNAMED, map(int, sizes), strict=True):
        values, unit = block.numbers(f"ST/{letter}"), block.text(f"EINHEIT_{letter}")
        if source := shared.get(block.text(f"*SST{letter}")):
            values = values if len(values) else source.numbers("ST/X")
            unit = unit or source.text("EINHEIT_X")
        if len(values) != size:
            raise block.error(f"has {len(values)} breakpoints in ST/{letter}, not {size}")
        axes.append(Axis(block.axis_names.get(letter, letter), unit, values))
    x, y = axes
    cells = block.numbers("WERT")
    if len(cells) != len(x.values) * len(y.values):
        raise block.error(f"has {len(cells)} values, not {' × '.join(sizes)}")
    values = cells.reshape(len(y.values), len(x.values)).T
    kind, name = block.head[:2]
    entries = {key: text for key in (*DESCRIPTIONS, *AXIS_SOURCES) if (text := block.text(key))}
    header = DcmHeader(kind=kind, entries=entries, breakpoints=[a.values.tolist() for a in axes])
    is_plain = kind == MAPS[0] and entries == {"LANGNAME": name}
    return Map(name, block.text("EINHEIT_W"), (x, y), values, None if is_plain else header)
