"""From integrals in a field's own units to newtons, or to coefficients."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr.field._conditions import Conditions
from jaxsurr.field.loads._stresses import KINEMATIC, Stresses, in_pascals

# A number in the data's units, or a function of the conditions by name that gives one.
type Plain = float | Callable[[Mapping[str, Any]], Any]
# Or else a number with its unit.
type Reference = Plain | str
# The powers of each of these in a force and in a moment.
type Factor = tuple[Plain, int, int]

FORCES = ("fx", "fy", "fz", "mx", "my", "mz")
COEFFICIENTS = ("cx", "cy", "cz", "cmx", "cmy", "cmz")


@dataclass(frozen=True)
class Scales:
    conditions: tuple[str, ...]
    factors: tuple[Factor, ...]
    names: tuple[str, ...]
    units: tuple[str, ...]

    def at(self, c: Float[AnyArray, " c"], xp: Namespace) -> Float[AnyArray, " 6"]:
        """What the three forces and the three moments are multiplied by."""
        named = dict(zip(self.conditions, c, strict=True))
        force = moment = 1.0
        for factor, in_force, in_moment in self.factors:
            value = factor(named) if callable(factor) else float(factor)
            force, moment = force * value**in_force, moment * value**in_moment
        return xp.asarray([force] * 3 + [moment] * 3)


def scales(
    cases: Conditions,
    stress: Stresses,
    length_unit: str,
    references: Mapping[str, Reference | None],
) -> Scales:
    """`references` has `density`, `dynamic_pressure`, `area` and `length`, or None for each.

    Raises:
        InputError: one is not positive, is missing, or would have no effect.
    """
    conditions = cases.schema.names
    pressure_unit = stress.unit if in_pascals(stress.unit) else ""
    own_and_base = {
        "density": ("kg/m^3" if stress.unit else "", "kg/m^3"),
        "dynamic_pressure": (pressure_unit, "Pa"),
        "area": (length_unit and f"{length_unit}^2", "m^2"),
        "length": (length_unit, "m"),
    }
    given = {
        name: _plain(name, value, *own_and_base[name], cases)
        for name, value in references.items()
        if value is not None
    }
    _check_complete(set(given), stress)
    powers = {"density": (1, 1), "dynamic_pressure": (-1, -1), "area": (-1, -1), "length": (0, -1)}
    if stress.is_coefficient:
        powers["dynamic_pressure"] = (1, 1)
    factors = [(value, *powers[name]) for name, value in given.items()]
    if "area" in given:
        if "length" in given:
            return Scales(conditions, tuple(factors), COEFFICIENTS, ("",) * 6)
        names = *COEFFICIENTS[:3], *(f"{name}_times_length" for name in COEFFICIENTS[3:])
        return Scales(conditions, tuple(factors), names, ("",) * 3 + (length_unit,) * 3)

    metres = data.conversion(length_unit, "m") if length_unit else None
    kinematic = data.conversion(stress.unit, KINEMATIC) if stress.unit else None
    pascals = kinematic.gain if kinematic and "density" in given else in_pascals(stress.unit)
    units = ("",) * 6
    if metres and pascals:
        factors += [(pascals, 1, 1), (metres.gain, 2, 3)]
        units = ("N",) * 3 + ("N*m",) * 3
    return Scales(conditions, tuple(factors), FORCES, units)


def _plain(name: str, given: Reference, own: str, base: str, cases: Conditions) -> Plain:
    """In the data's `own` unit. If that is not SI's `base`, a bare number could mean either."""
    if callable(given):
        try:
            given(dict(zip(cases.schema.names, cases.values[0], strict=True)))
        except KeyError as error:
            conditions = data.listed(cases.schema.names)
            raise InputError(
                f"{name} asks for {error}, but the conditions are {conditions}."
            ) from None
        return given
    text, _, unit = (
        (f"{given:~C}" if hasattr(given, "units") else str(given)).strip().partition(" ")
    )
    try:
        number = float(text)
    except ValueError:
        number = np.nan
    if not 0 < number < np.inf:
        raise InputError(
            f"{name} is a positive number, one with a unit, or a function; not {given!r}."
        )
    if unit:
        if not own or (found := data.conversion(unit.strip(), own)) is None:
            state = f"need {own!r}" if own else "state no unit, so give a bare number"
            raise InputError(f"{name} is in {unit!r}, but the data {state}.")
        return number * found.gain
    if own and (to_base := data.conversion(own, base)) and not np.isclose(to_base.gain, 1):
        raise InputError(f"Is {name} in {own} or in {base}? Say so, as in '{text} {base}'.")
    return number


def _check_complete(given: set[str], stress: Stresses) -> None:
    if "density" in given and (stress.is_coefficient or in_pascals(stress.unit)):
        raise InputError("density would have no effect: it is for a kinematic pressure, p/ρ.")
    if "length" in given and "area" not in given:
        raise InputError("length makes a moment a coefficient, which needs area (--area) too.")
    has = {"area", "dynamic_pressure"} & given
    if stress.is_coefficient and len(has) == 2:
        raise InputError("dynamic_pressure would have no effect: the pressure is a coefficient.")
    if not stress.is_coefficient and len(has) == 1:
        raise InputError(
            "A coefficient needs both area (--area) and dynamic_pressure (--dynamic-pressure). "
            "If the field is already a coefficient, the dynamic pressure is 1."
        )
