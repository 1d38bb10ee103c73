"""A unit in terms of SI's base units and the radian, as other programs need it to convert."""

from typing import NamedTuple

from jaxsurr.data.units._conversion import _pint_unit, _registry
from jaxsurr.data.units._spellings import KINDS, LOGARITHMIC, powers

SYMBOLS = {
    "kilogram": "kg",
    "meter": "m",
    "second": "s",
    "ampere": "A",
    "kelvin": "K",
    "mole": "mol",
    "candela": "cd",
    "radian": "rad",
}


class InSI(NamedTuple):
    """A value × factor + offset is in the product of the base units to these powers."""

    exponents: dict[str, int]
    factor: float
    offset: float


def in_si(unit: str) -> InSI | None:
    """None for a unit that is unknown, or that no factor converts: dB, barg or mg/stroke.

    >>> in_si("°C")
    InSI(exponents={'K': 1}, factor=1.0, offset=273.15)
    """
    import pint

    factors = powers(unit)
    if factors is None or any(name in LOGARITHMIC for name, _ in factors):
        return None
    # To Pint a hertz is a radian a second. On a bench, and in FMI's examples, it is a turn.
    turns = sum(power for name, power in factors if KINDS.get(name) == "frequency")
    try:
        parsed = _pint_unit((*factors, ("turn", turns)) if turns else factors)
        zero, one = (_registry().Quantity(value, parsed) for value in (0.0, 1.0))
        origin, step = zero.to_base_units(), (one - zero).to_base_units()
    except (pint.PintError, ValueError, TypeError, ArithmeticError):
        return None
    bases = dict(origin.unit_items())
    if not all(name in SYMBOLS and power == int(power) for name, power in bases.items()):
        return None
    exponents = {symbol: int(bases[name]) for name, symbol in SYMBOLS.items() if name in bases}
    # Without the rounding of Pint's chain of definitions.
    return InSI(exponents, *(float(f"{each.magnitude:.15g}") for each in (step, origin)))
