"""A table of readings, whose columns may be named after their taps."""

import os
import re
import tempfile
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

from jaxsurr import data
from jaxsurr._errors import InputError

# Such as 83, tap_83 or p83.
LABEL = re.compile(r"(?:[^\W\d_]+[ _#-]*)?(\d+)")
# The first line that is neither blank nor a comment, and each whole number that heads a column.
FIRST_LINE = re.compile(rb"(?m)^(?!#)[ \t]*\S[^\r\n]*")
NUMBER = re.compile(rb"(?<![^\s,;|\"\xbf])\d+(?![^\s,;|\"])")
HEAD_BYTES = 2**16


def read_readings(path: str | os.PathLike[str], taps: Sequence[int], **options: Any) -> Any:
    """As `read_table`, which would take a header of the taps' bare numbers for a row of data."""
    path = Path(path)
    if options.get("names") or not os.access(path, os.R_OK) or not path.is_file():
        return data.read_table(path, **options)
    with path.open("rb") as file:
        line = FIRST_LINE.search(file.read(HEAD_BYTES))
    if not line or not set(taps) <= set(map(int, NUMBER.findall(line[0]))):
        return data.read_table(path, **options)
    whole = path.read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        renamed = Path(folder, path.name)
        header = NUMBER.sub(rb"tap_\g<0>", line[0])
        renamed.write_bytes(whole[: line.start()] + header + whole[line.end() :])
        return data.read_table(renamed, **options)


def tap_columns(table: Any, taps: Sequence[int]) -> list[Hashable]:
    """Each tap's column: by the numbers in their names, or else in their order.

    Raises:
        InputError: if only some of the names are those of taps, or a tap has no column.
    """
    clocks = data.time_columns(table)
    names = [name for name in table.columns if name not in clocks]
    numbers = [_number(name) for name in names]
    # Such as 0, 1, 2 or p1, p2, p3, which only count the columns.
    counts_up = any(numbers == list(range(first, first + len(taps))) for first in (0, 1))
    if len(names) == len(taps) and (counts_up or not set(numbers) & set(taps)):
        return names
    if all(numbers.count(tap) == 1 for tap in taps):
        return [names[numbers.index(tap)] for tap in taps]
    if numbers == list(taps):  # one is repeated
        return names
    if set(numbers) & set(taps):
        lacking = data.listed([tap for tap in taps if numbers.count(tap) != 1])
        raise InputError(
            f"{data.where(table)}the readings' columns are named after taps, {data.listed(names)}, "
            f"but there is not exactly one for {lacking}. Rename them, or pass a plain array."
        )
    raise InputError(
        f"{data.where(table)}the readings have {len(names)} column(s) beside any time, "
        f"{data.listed(names)}, but there are {len(taps)} taps."
    )


def _number(name: Hashable) -> int | None:
    found = LABEL.fullmatch(data.stem(name))
    return int(found[1]) if found else None
