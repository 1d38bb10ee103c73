"""Matching the names that users type to the names that a table has."""

import os
from collections.abc import Hashable, Iterable, Sequence
from difflib import get_close_matches

from jaxsurr._errors import InputError

WRITTEN_AS = {"report": (".html", ".htm"), "model": (".c", ".fmu", ".onnx")}


def match(
    wanted: Sequence[Hashable], available: Iterable[Hashable], where: str = "", noun: str = "column"
) -> list[Hashable]:
    """Each wanted name as `available` spells it: case, spacing and underscores may differ."""
    names = list(available)
    exact = set(map(str, wanted))
    found = []
    for name in map(str, wanted):
        matches = [other for other in names if str(other) == name] or [
            other for other in names if _plain(other) == _plain(name) and str(other) not in exact
        ]
        if len(matches) > 1:
            raise InputError(
                f"{where}{len(matches)} {noun}s are called {name!r}. Rename all but one."
            )
        if not matches:
            close = get_close_matches(name, list(map(str, names)))
            hint = f"Did you mean {listed(close, ' or ')}? " if close else ""
            raise InputError(
                f"{where}there is no {noun} {name!r}. {hint}The {noun}s are {listed(names)}."
            )
        found += matches
    return found


def check_suffix(path: str | os.PathLike[str], what: str, suffixes: Sequence[str] = ()) -> None:
    """A slip on the command line must not replace a table with something else."""
    suffixes = suffixes or WRITTEN_AS[what]
    if os.path.splitext(path)[1].lower() not in suffixes:
        raise InputError(f"{path}: a {what} is written as {', '.join(suffixes)}.")


def listed(names: Iterable[Hashable], separator: str = ", ") -> str:
    return separator.join(repr(str(name)) for name in names)


def _plain(name: Hashable) -> str:
    return " ".join(str(name).casefold().replace("_", " ").split())
