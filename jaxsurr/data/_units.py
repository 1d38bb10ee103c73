"""Units, as a column's name or a file's row of units states them. Values are never a hint."""

import math
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple

from jaxsurr._errors import InputError
from jaxsurr.data._names import listed
from jaxsurr.data._spellings import DEFINITIONS, LOGARITHMIC, Powers, powers
from jaxsurr.data._spellings import KINDS as MEASURES

_SECONDS = {"s": 1.0, "sec": 1.0, "min": 60.0, "h": 3600.0, "hr": 3600.0}
_GRAMS = {"µg": 1e-6, "ug": 1e-6, "mg": 1e-3, "g": 1.0, "kg": 1e3}
# Each unit's size in the first of its kind.
KINDS = {
    "time": {**_SECONDS, "ms": 1e-3, "seconds": 1.0},
    "road speed": {"m/s": 1.0, "mps": 1.0, "km/h": 1 / 3.6, "kmh": 1 / 3.6, "kph": 1 / 3.6}
    | {"kmph": 1 / 3.6, "mph": 0.44704},
    "mass flow": {"g/s": 1.0, "kgh": 1 / 3.6}
    | {f"{mass}/{time}": g / s for mass, g in _GRAMS.items() for time, s in _SECONDS.items()},
    "concentration": {"ppm": 1.0, "ppmv": 1.0, "ppb": 1e-3, "vol%": 1e4, "%vol": 1e4},
    "engine speed": {"rpm": 1.0, "1/min": 1.0, "min-1": 1.0, "r/min": 1.0, "rad/s": 30 / math.pi},
    "torque": {"nm": 1.0, "n m": 1.0, "n.m": 1.0, "n·m": 1.0, "lbft": 1.3558179483314004},
}
BRACKETED = re.compile(r"(.*?)[\s_]*[\[(]\s*([^\[\]()]*?)\s*[\])]\s*")


@dataclass(frozen=True)
class Unit:
    text: str
    kind: str
    size: float


def unit_of(text: str) -> Unit | None:
    spelled = re.sub(r"[ _]*(/|_per_|_)[ _]*", "/", text.strip(" []()").lower()).replace("μ", "µ")
    return next(
        (Unit(spelled, k, sizes[spelled]) for k, sizes in KINDS.items() if spelled in sizes), None
    )


def split_unit(name: Hashable) -> tuple[str, Unit | None]:
    """A name such as `nox_g_s`, `Speed (km/h)` or `NOx [ppm]` as its stem and its unit."""
    text = str(name)
    if bracketed := BRACKETED.fullmatch(text):
        return bracketed[1], unit_of(bracketed[2])
    for gap in re.finditer(r"^|[ _]+|/", text):  # the longest ending first
        unit = unit_of(text[gap.end() :])
        stem = text[: gap.start()]
        # The s of `particles_1_s` and the min of `nox_min` are not the units of a time.
        if unit and (unit.kind != "time" or re.search(r"^t$|time|zeit|elapsed", stem.lower())):
            return stem, unit
    return text, None


def bracketed_unit(name: str) -> str:
    """What a name such as `NOx [µg/m³]` has in brackets, known or not."""
    return found[2] if (found := BRACKETED.fullmatch(name)) else ""


class Units:
    """What is stated about a table's columns: by the user first, then by its file or its names."""

    def __init__(self, given: Mapping[Hashable, str], in_file: Mapping[Hashable, str]) -> None:
        self._given, self._in_file = dict(given), in_file
        for name, text in given.items():
            if not unit_of(str(text)):
                known = listed(next(iter(sizes)) for sizes in KINDS.values())
                raise InputError(
                    f"{text!r}, given for {name!r}, is not a known unit such as {known}."
                )

    def of(self, name: Hashable) -> Unit | None:
        stated = self._given.get(name) or self._in_file.get(name, "")
        return unit_of(stated) or split_unit(name)[1]

    def size(self, name: Hashable, kind: str) -> float:
        """Of a column that must be of this kind."""
        unit, usual = self.of(name), {"road speed": "km/h", "mass flow": "kg/h"}
        example = usual.get(kind, next(iter(KINDS[kind])))
        if unit is None or unit.kind != kind:
            found = f"is in {unit.text}, which is not a {kind}" if unit else "has no stated unit"
            raise InputError(
                f"Column {str(name)!r} {found}. State it in the name, as in '{split_unit(name)[0]} "
                f"[{example}]', or pass units={{{str(name)!r}: {example!r}}} "
                f"(--units {name}={example})."
            )
        return unit.size


def is_unit(text: str) -> bool:
    """Whether this is a unit as benches write it, such as `kPa`, `[ft.lb]`, `mg/cycle` or `-`."""
    found = powers(text)
    return found is not None and all(name in MEASURES for name, _ in found)


class Conversion(NamedTuple):
    """From one unit to another: call it on numbers or an array."""

    gain: float = 1.0
    offset: float = 0.0

    def __call__(self, values: Any) -> Any:
        return values if self == UNCHANGED else values * self.gain + self.offset


UNCHANGED = Conversion()


@lru_cache(maxsize=1024)
def conversion(source: str, target: str) -> Conversion | None:
    """None if the units are unknown or measure different things.

    Example:
        >>> conversion("°C", "K")(20.0), conversion("1/min", "RPM")(800), conversion("barg", "bar")
        (293.15, 800.0, None)
    """
    ours, theirs = powers(source), powers(target)
    if source == target or (ours is not None and ours == theirs):
        return UNCHANGED
    if ours is None or theirs is None:
        return None
    return None if any(name in LOGARITHMIC for name, _ in ours + theirs) else _by_pint(ours, theirs)


@cache
def _registry() -> Any:
    """Built on the first conversion between two different units, as it takes 0.4 s."""
    import pint

    registry: Any = pint.UnitRegistry(on_redefinition="ignore")
    for definition in DEFINITIONS:
        registry.define(definition)
    return registry


def _by_pint(source: Powers, target: Powers) -> Conversion | None:
    import pint

    quantity = _registry().Quantity
    try:
        ours, theirs = _pint_unit(source), _pint_unit(target)
        offset = quantity(0.0, ours).m_as(theirs)
        step, unit_step = (quantity(1.0, unit) - quantity(0.0, unit) for unit in (ours, theirs))
        gain = step.m_as(unit_step.units)
    except (pint.PintError, ValueError, TypeError, ArithmeticError):
        return None
    # To Pint all ratios are alike, but ppm count moles, g/kg weigh, and degrees do neither.
    if ours.dimensionless and _cancelled(source) != _cancelled(target):
        return None
    if radians := _radians(theirs) - _radians(ours):
        # Pint takes 1/min for radians a minute, and a bench means turns. Of 1/s against rad/s,
        # either may be meant.
        is_in_doubt = {source, target} == {powers("1/s"), powers("rad/s")}
        if is_in_doubt or set(ours.dimensionality) != {"[time]"}:
            return None
        gain *= math.tau**radians
    # Without the rounding of Pint's chain of definitions, 100 kPa are exactly 1 bar.
    return Conversion(float(f"{gain:.15g}"), float(f"{offset:.15g}"))


def _pint_unit(unit: Powers) -> Any:
    return _registry().parse_units(" * ".join(f"{name} ** {power}" for name, power in unit))


def _radians(unit: Any) -> int:
    return int(dict(_registry().Quantity(1.0, unit).to_root_units().unit_items()).get("radian", 0))


def _cancelled(unit: Powers) -> set[str]:
    """The dimensions above and below the line of a ratio."""
    return {dimension for factor in unit for dimension in _pint_unit((factor,)).dimensionality}
