"""Matching the names that users type to the names that a table has."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from difflib import get_close_matches

from jaxsurr._errors import InputError
from jaxsurr.data.units._spellings import is_same_unit
from jaxsurr.data.units._stated import split_unit


def match(
    wanted: Sequence[Hashable], available: Iterable[Hashable], where: str = "", noun: str = "column"
) -> list[Hashable]:
    """Each wanted name as `available` spells it.

    Case, spacing and underscores may differ, and either name may leave out its unit. Names in
    different units do not match here, since nothing would convert them: a `Schema` does.

    Args:
        wanted: the names as the user typed them.
        available: the names that there are.
        where: the start of an error's message, such as "bench.csv: ".
        noun: what that message calls one of `available`.

    Raises:
        InputError: a name has no match, or several.
    """
    names = list(available)
    found = []
    for name, others in zip(wanted, namesakes(wanted, names), strict=True):
        matches = [other for other in others if other == name or not _differ_in_unit(name, other)]
        found.append(only(name, matches, names, where, noun))
    return found


def namesakes(wanted: Sequence[Hashable], names: Sequence[Hashable]) -> list[list[Hashable]]:
    """For each wanted name, the names most like it, whatever their units.

    A name that is the closer match of another wanted name is left to that one.
    """
    found: list[list[Hashable]] = [[] for _ in wanted]
    for key in (str, _normalised, _stem, _normalised_stem, _run_together):
        taken = {other for others in found for other in others}
        by_key: dict[str, list[Hashable]] = defaultdict(list)
        for other in names:
            if other not in taken:
                by_key[key(other)].append(other)
        found = [others or by_key[key(name)] for name, others in zip(wanted, found, strict=True)]
        if all(found):
            break
    return found


def only(
    name: Hashable, matches: Sequence[Hashable], names: Sequence[Hashable], where: str, noun: str
) -> Hashable:
    """The one match of a name, or an error that says what there is."""
    name = str(name)
    if len(set(map(str, matches))) > 1:
        raise InputError(
            f"{where}{len(matches)} {noun}s are called {name!r}: {listed(matches)}. "
            "Give the whole name, or rename all but one."
        )
    if len(matches) > 1:
        raise InputError(f"{where}{len(matches)} {noun}s are called {name!r}. Rename all but one.")
    if not matches:
        close = get_close_matches(name, list(map(str, names)))
        hint = f"Did you mean {listed(close, ' or ')}? " if close else ""
        raise InputError(
            f"{where}there is no {noun} {name!r}. {hint}The {noun}s are {listed(names)}."
        )
    return matches[0]


def listed(names: Iterable[Hashable], separator: str = ", ") -> str:
    """The names in quotes, for a message."""
    return separator.join(repr(str(name)) for name in names)


def _normalised(name: Hashable) -> str:
    return " ".join(str(name).casefold().replace("_", " ").split())


def _stem(name: Hashable) -> str:
    stem, unit = split_unit(name)
    return stem if stem and unit else str(name)


def _normalised_stem(name: Hashable) -> str:
    """The name without unit or case. A lone letter keeps its case: T is not t."""
    return stem if len(stem := _stem(name)) == 1 else _normalised(stem)


def _run_together(name: Hashable) -> str:
    """So that FuelCut is fuel_cut. Two numbers stay apart: x_1_2 is not x12."""
    return re.sub(r"(?<!\d) | (?!\d)", "", _normalised_stem(name))


def _differ_in_unit(name: Hashable, other: Hashable) -> bool:
    unit, other_unit = split_unit(name)[1], split_unit(other)[1]
    return bool(unit and other_unit) and not is_same_unit(unit, other_unit)
