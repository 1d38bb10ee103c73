"""Converting between stated units, through Pint."""

import math
import re
from collections.abc import Hashable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from jaxsurr._errors import InputError
from jaxsurr.data.units._spellings import DEFINITIONS, LOGARITHMIC, Powers, is_same_unit, powers
from jaxsurr.data.units._stated import split_unit

# A rise of 10 K is one of 10 °C, so a name that says it is a difference converts without offset.
DIFFERENCE = re.compile(
    r"[Δ∆]|^d_?T(?![a-z])|(?i:(?<![a-z])(delta|(difference|rise)(?![a-z]))|"
    r"^(t|temp|temperature)[ _]?diff$|^diff[ _]?(t|temp|temperature)$)"
)
# These may name a difference, or a place: the oil in a differential, or superheated steam.
MAY_BE_DIFFERENCE = re.compile(
    r"(?<![a-z])(diff|differential|superheat|subcool|subcooling|drop|spread|offset|error|deviation|"
    r"margin|approach)(?![a-z])",
    re.IGNORECASE,
)


class Conversion(NamedTuple):
    """A change of unit, as value × gain + offset. Call it on numbers or an array."""

    gain: float = 1.0
    offset: float = 0.0

    def __call__(self, values: Any) -> Any:
        return values if self == UNCHANGED else values * self.gain + self.offset


UNCHANGED = Conversion()


@lru_cache(maxsize=1024)
def conversion(source: str, target: str) -> Conversion | None:
    """The gain and offset that take values from the unit `source` to the unit `target`.

    Returns:
        The conversion, or None if a unit is unknown or the two measure different things.

    Example:
        >>> conversion("°C", "K")(20.0), conversion("1/min", "RPM"), conversion("barg", "bar")
        (293.15, Conversion(gain=1.0, offset=0.0), None)
    """
    if is_same_unit(source, target):
        return UNCHANGED
    old, new = powers(source), powers(target)
    if old is None or new is None:
        return None
    return None if any(name in LOGARITHMIC for name, _ in old + new) else _by_pint(old, new)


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
        old, new = _pint_unit(source), _pint_unit(target)
        offset = quantity(0.0, old).m_as(new)
        step, unit_step = (quantity(1.0, unit) - quantity(0.0, unit) for unit in (old, new))
        gain = step.m_as(unit_step.units)
    except (pint.PintError, ValueError, TypeError, ArithmeticError):
        return None
    # To Pint all ratios are alike, but ppm count moles, g/kg weigh, and degrees do neither.
    if old.dimensionless and _cancelled(source) != _cancelled(target):
        return None
    if radians := _radians(new) - _radians(old):
        # Pint takes a hertz for a radian a second, where a bench means a turn. Against rad/s,
        # 1/s may mean either.
        is_in_doubt = {source, target} == {powers("1/s"), powers("rad/s")}
        if is_in_doubt or set(old.dimensionality) != {"[time]"}:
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


def column_conversion(key: Hashable, unit: str, name: str, wanted: str, where: str) -> Conversion:
    """From a column called `key`, in `unit`, to the quantity `name`, in the `wanted` unit.

    Values are left as they are unless both sides state a unit.

    Raises:
        InputError: if the two units measure different things, or the names leave open whether a
            temperature is a difference.
    """
    found = conversion(unit, wanted) if unit and wanted else UNCHANGED
    if found is None:
        raise InputError(
            f"{where}{str(key)!r} is in {unit}, which cannot be converted to the {wanted} of "
            f"{name!r}. Give the values in {wanted}, or correct the unit in the name, in the "
            "file's row of units, or in the DataFrame's attrs['units']."
        )
    if not found.offset:
        return found
    readings = {is_difference(name), is_difference(str(key))}
    if True in readings:
        return Conversion(found.gain)
    if None in readings:
        raise InputError(
            f"{where}{str(key)!r} is in {unit}, and its name leaves open whether it is a "
            f"temperature or a difference of two, which convert differently. Give it in {wanted}."
        )
    return found


def is_difference(name: str) -> bool | None:
    """Whether a temperature's name says that it converts without an offset. None if it may."""
    stem = split_unit(name)[0]
    if DIFFERENCE.search(stem):
        return True
    return None if MAY_BE_DIFFERENCE.search(stem) else False
