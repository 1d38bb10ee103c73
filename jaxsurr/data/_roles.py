"""What a name in a field file says that its values are: a time, a position or a cell's size."""

import re
from collections.abc import Hashable, Iterable

from jaxsurr.data._units import kind_of, split_unit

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


def stem(name: Hashable) -> str:
    """A name without its unit."""
    return split_unit(str(name))[0].strip()


def is_time(name: Hashable) -> bool:
    return any(pattern.fullmatch(stem(name)) for pattern in (CLOCK, COUNTER))


def is_time_dimension(name: Hashable) -> bool:
    return name == "T" or is_time(name)


def best_clock(names: Iterable[Hashable]) -> Hashable | None:
    """Of the names that tell the time, a clock comes before a count of steps."""
    return min(filter(is_time, names), key=lambda n: not CLOCK.fullmatch(stem(n)), default=None)


def is_size(name: Hashable) -> bool:
    return SIZE.fullmatch(stem(name)) is not None


def axis_of(name: Hashable) -> str | None:
    """x, y or z, for a coordinate such as `X [mm]`."""
    return letter if (letter := stem(name).lower()) in AXES else None


def positions_among(names: Iterable[str]) -> list[str]:
    """Beside a small x alone, a capital Y or Z is a field, unless it is said to be a length."""
    stems = {name: stem(name) for name in names if axis_of(name)}
    is_small = "x" in stems.values() and "X" not in stems.values()
    lengths = [name for name in stems if kind_of(split_unit(name)[1]) == "length"]
    return [n for n, letter in stems.items() if letter.islower() or not is_small or n in lengths]
