"""Recognising times, positions, cell sizes and units by their names in a field file."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from jaxsurr._errors import InputError
from jaxsurr.data._names import listed
from jaxsurr.data.units._conversion import UNCHANGED, Conversion, conversion
from jaxsurr.data.units._spellings import kind_of
from jaxsurr.data.units._stated import bracketed_unit, split_unit, stated_unit

# A capital T is a temperature, unless it names a dimension.
CLOCK = re.compile(r"t|(?i:t_s|zeit|((flow|physical|solution)[-_ ]?)?time(s|_?s|_?stamps?|value)?)")
COUNTER = re.compile(r"(times?[-_ ]?)?steps?|snapshots?|frames?", re.IGNORECASE)
CHANNEL = re.compile(r"channels?|components?|variables?", re.IGNORECASE)
SIZE = re.compile(
    r"((cell|face|surface)[-_ ]?)?(areas?|volumes?|weights?)(\W*mag(nitude)?)?|magsf", re.IGNORECASE
)
AXES = ("x", "y", "z")
# The position along a sampled line, where a file gives no other.
DISTANCE = "distance"
# An attribute of the coordinate x: 2 if a file's mesh is of faces, and 3 if it is of volumes.
CELL_DIMENSION = "cell_dimension"
MOST_CONDITIONS = 30


def stem(name: Hashable) -> str:
    """A name without its unit."""
    return split_unit(str(name))[0].strip()


def is_time(name: Hashable) -> bool:
    return any(pattern.fullmatch(stem(name)) for pattern in (CLOCK, COUNTER))


def is_time_dimension(name: Hashable) -> bool:
    return name == "T" or is_time(name)


def best_clock(names: Iterable[Hashable]) -> Hashable | None:
    """The name that best tells the time: a clock comes before a count of steps."""
    return min(filter(is_time, names), key=lambda n: not CLOCK.fullmatch(stem(n)), default=None)


def is_size(name: Hashable) -> bool:
    return SIZE.fullmatch(stem(name)) is not None


def axis_of(name: Hashable) -> str | None:
    """x, y or z, for a coordinate such as `X [mm]`."""
    return letter if (letter := stem(name).lower()) in AXES else None


def positions_among(names: Iterable[str]) -> list[str]:
    """The names that are x, y or z.

    Beside a small x alone, a capital Y or Z is a field, unless its unit is a length.
    """
    stems = {name: stem(name) for name in names if axis_of(name)}
    is_small = "x" in stems.values() and "X" not in stems.values()
    lengths = [name for name in stems if kind_of(split_unit(name)[1]) == "length"]
    return [n for n, letter in stems.items() if letter.islower() or not is_small or n in lengths]


def field_unit(name: Hashable, attribute: Any = "") -> str:
    """The unit in a `units` attribute or else in the name, even one such as the D of `x [D]`."""
    text = str(name)
    is_set_apart = text.startswith(f"{stem(text)} ")  # unlike the p of grad(p)
    return stated_unit(text, attribute) or (bracketed_unit(text) if is_set_apart else "")


def first_stated(units: Iterable[str]) -> str:
    return next(filter(None, units), "")


def to_unit(unit: str, wanted: str, who: str, name: Hashable) -> Conversion:
    """The conversion from `unit` to `wanted`. If either is not stated, values are unchanged."""
    found = conversion(unit, wanted) if unit and wanted else UNCHANGED
    if found is None:
        raise InputError(
            f"{who} has {str(name)!r} in {unit!r}, which does not convert to {wanted!r}. "
            "State one unit in both."
        )
    return found


def in_one_unit(items: Sequence[Any], name: str) -> list[Any]:
    """Each case's value of a condition, in the unit of the first that has a `units` attribute."""
    units = [str(getattr(item, "attrs", {}).get("units", "")) for item in items]
    wanted = first_stated(units)
    return [
        to_unit(unit, wanted, f"Case {index}", name)(item)
        for index, (item, unit) in enumerate(zip(items, units, strict=True))
    ]


def counterparts(wanted: Sequence[str], available: Sequence[str], who: str) -> list[str]:
    """For each wanted channel, the available one of that name, whatever its unit."""
    spare = {stem(name): name for name in available if name not in wanted}
    found = [name if name in available else spare.pop(stem(name), "") for name in wanted]
    if not all(found):
        raise InputError(f"{who} has {listed(available)}, not {listed(wanted)}.")
    return found
