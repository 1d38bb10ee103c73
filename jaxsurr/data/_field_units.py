"""Bringing what several cases or snapshots state in different units to one unit."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from jaxsurr._errors import InputError
from jaxsurr.data._names import listed
from jaxsurr.data._roles import stem
from jaxsurr.data._units import UNCHANGED, Conversion, bracketed_unit, conversion, stated_unit


def field_unit(name: Hashable, attribute: Any = "") -> str:
    """From a `units` attribute or else the name, where it may be one such as the D of `x [D]`."""
    text = str(name)
    is_set_apart = text.startswith(f"{stem(text)} ")  # unlike the p of grad(p)
    return stated_unit(text, attribute) or (bracketed_unit(text) if is_set_apart else "")


def first_stated(units: Iterable[str]) -> str:
    return next(filter(None, units), "")


def to_unit(theirs: str, ours: str, who: str, name: Hashable) -> Conversion:
    """Where only one side states a unit, the other is taken to share it."""
    found = conversion(theirs, ours) if theirs and ours else UNCHANGED
    if found is None:
        raise InputError(
            f"{who} has {str(name)!r} in {theirs!r}, which does not convert to {ours!r}. "
            "State one unit in both."
        )
    return found


def in_one_unit(items: Sequence[Any], name: str) -> list[Any]:
    """Each case's value of a condition, in the unit of the first that has a `units` attribute."""
    units = [str(getattr(item, "attrs", {}).get("units", "")) for item in items]
    ours = first_stated(units)
    return [
        to_unit(unit, ours, f"Case {index}", name)(item)
        for index, (item, unit) in enumerate(zip(items, units, strict=True))
    ]


def counterparts(ours: Sequence[str], theirs: Sequence[str], who: str) -> list[str]:
    """For each of our channels, theirs of the same name, whatever unit that name ends in."""
    spare = {stem(name): name for name in theirs if name not in ours}
    found = [name if name in theirs else spare.pop(stem(name), "") for name in ours]
    if not all(found):
        raise InputError(f"{who} has {listed(theirs)}, not {listed(ours)}.")
    return found
