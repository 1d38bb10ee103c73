"""The records of a Tecplot ASCII file: its variables, and each zone's options and numbers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data.tables.formats._text import as_utf8

TECPLOT = (".tec", ".tp", ".plt", ".szplt")
RECORDS = "TITLE|FILETYPE|VARIABLES|ZONE|TEXT|GEOMETRY|CUSTOMLABELS|DATASETAUXDATA|VARAUXDATA"
# A backslash escapes a quote, unless it ends a Windows path.
QUOTED = r""""(?:[^"\n\\]|\\.)*"(?![^\s,])|"[^"\n]*"|'[^'\n]*'"""
NUMBER = r"[-+]?(?:\.?\d|nan\b|inf(?:inity)?\b)"

COMMENT = re.compile(r"\n[ \t]*#.*")
GAP = re.compile(r"[\s,]*")
RECORD = re.compile(rf"({RECORDS})\b(?:\s*=)?", re.IGNORECASE)
NEXT_RECORD = re.compile(rf"\n[ \t]*+(?![-\d])(?=(?:{RECORDS})\b)", re.IGNORECASE)
NAME = re.compile(rf"{QUOTED}|(?!{NUMBER})[^\s,\"]+", re.IGNORECASE)
OPTION = re.compile(
    rf"((?:AUXDATA\s+|\d+\s+)?[a-z_][\w.]*)\s*=\s*({QUOTED}|\([^)]*\)|[^\s,]+)", re.IGNORECASE
)
WHOLE_NUMBER = r"(?:\d+\*)?[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[ed][-+]?\d+)?|nan|inf(?:inity)?)"
NOT_A_NUMBER = re.compile(rf"(?<![^\s,])(?!{WHOLE_NUMBER}(?![^\s,]))[^\s,]+", re.IGNORECASE)
REPEATED = re.compile(r"(\d+)\*([^\s,]+)")  # as in 37*120.5
MOST_REPEATS = 10**8
# A line for each number, and Fortran's 1D+05 as 1e+05.
AS_COLUMN = bytes.maketrans(b", \tdD", b"\n\n\nee")


class ZoneRecord(NamedTuple):
    options: dict[str, str]  # by their names in capitals
    numbers: Floats
    row_length: int  # how many numbers the first line has


def as_text(content: bytes) -> str:
    """Decoded, with one kind of line end."""
    return as_utf8(content).decode().replace("\r\n", "\n").replace("\r", "\n")


def is_tecplot(head: str, suffix: str) -> bool:
    """By the start of the text. Without a zone, `Variables =` could be a table's title."""
    found = re.search(r"(?im)^[ \t]*(?:TITLE\s*=.*?)?(VARIABLES)\s*=", head)
    has_zone = re.search(r"(?i)\bZONE\b[\s,]*\w+\s*=", head)
    return suffix in TECPLOT or bool(found and (has_zone or found[1].isupper()))


def records(text: str) -> tuple[list[str], list[ZoneRecord]]:
    """The variables' names and the zones. Texts, drawings and auxiliary data are passed over."""
    cursor = _Cursor(COMMENT.sub("\n", "\n" + text))
    names: list[str] = []
    zones: list[ZoneRecord] = []
    while not cursor.is_done:
        record = cursor.take(RECORD)
        match record[1].upper() if record else None:
            case "VARIABLES":
                found = [_unquoted(name[0]) for name in cursor.take_all(NAME)]
                if zones and found != names:
                    raise InputError(f"line {cursor.line} names other variables than the first")
                names = found
            case "ZONE":
                options = {o[1].upper(): _unquoted(o[2]) for o in cursor.take_all(OPTION)}
                zones.append(ZoneRecord(options, *cursor.numbers()))
            case "TITLE" | "FILETYPE":
                list(cursor.take_all(NAME))
            case "DATASETAUXDATA" | "VARAUXDATA":
                cursor.take(OPTION)
            case None if names and not zones:  # the first zone needs no header
                zones.append(ZoneRecord({}, *cursor.numbers()))
            case None:
                raise InputError(f"line {cursor.line} is not Tecplot: {cursor.rest_of_line()!r}")
            case _:
                cursor.take_record()
    if not names or not zones:
        raise InputError(f"it has no {'zone' if names else 'VARIABLES, to name its columns'}")
    return names, zones


def _unquoted(text: str) -> str:
    return text[1:-1].strip() if text[0] in "\"'" else text


class _Cursor:
    """A place in the text, which always rests at the start of a word."""

    place: int

    def __init__(self, text: str) -> None:
        self.text = text
        self._move(0)

    @property
    def is_done(self) -> bool:
        return self.place == len(self.text)

    @property
    def line(self) -> int:
        return self.text.count("\n", 0, self.place)

    def rest_of_line(self) -> str:
        return self.text[self.place : self.place + 40].partition("\n")[0].strip()

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.place):
            self._move(found.end())
        return found

    def take_all(self, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
        """Up to the next record."""
        while not RECORD.match(self.text, self.place) and (found := self.take(pattern)):
            yield found

    def take_record(self) -> str:
        """The text up to the next line that starts a record."""
        start = self.place
        end = NEXT_RECORD.search(self.text, start)
        self._move(end.end() if end else len(self.text))
        return self.text[start : self.place]

    def numbers(self) -> tuple[Floats, int]:
        """Those up to the next record, and how many of them are in the first line."""
        if self.is_done or RECORD.match(self.text, self.place):
            return np.empty(0), 0
        start = self.place
        written = self.take_record()
        try:
            text = REPEATED.sub(_repeated, written) if "*" in written else written
            first_line = text[: text.find("\n") + 1] or text
            return _floats(text), len(first_line.replace(",", " ").split())
        except ValueError:
            wrong = NOT_A_NUMBER.search(written)
            self.place = start + (wrong.start() if wrong else 0)
            raise InputError(
                f"line {self.line} has {self.rest_of_line()!r} where Tecplot has numbers"
            ) from None

    def _move(self, place: int) -> None:
        gap = GAP.match(self.text, place)
        self.place = gap.end() if gap else place


def _floats(text: str) -> Floats:
    """Arrow parses numbers several times as fast as NumPy does."""
    table = pyarrow.csv.read_csv(
        pa.py_buffer(text.encode().translate(AS_COLUMN)),
        pyarrow.csv.ReadOptions(column_names=["number"]),
        pyarrow.csv.ParseOptions(quote_char=False),
        pyarrow.csv.ConvertOptions(column_types={"number": pa.float64()}, null_values=[]),
    )
    return np.array(table["number"])


def _repeated(found: re.Match[str]) -> str:
    if int(found[1]) > MOST_REPEATS:
        raise ValueError(found[0])
    return f"{found[2]} " * int(found[1])
