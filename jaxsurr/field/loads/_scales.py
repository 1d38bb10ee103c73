"""From integrals in a field's own units to newtons, or to coefficients."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr.field.loads._stresses import KINEMATIC, Stresses, in_pascals

# A number, or a function of the conditions by name.
type Reference = float | Callable[[Mapping[str, Any]], Any]
# The powers of each of these in a force and in a moment.
type Factor = tuple[Reference, int, int]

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
    conditions: tuple[str, ...],
    stress: Stresses,
    length_unit: str,
    references: Mapping[str, Reference | None],
) -> Scales:
    """`references` has `density`, `dynamic_pressure`, `area` and `length`, or None for each.

    Raises:
        InputError: one is not positive, is missing, or would have no effect.
    """
    given = {name: value for name, value in references.items() if value is not None}
    for name, value in given.items():
        if not callable(value) and not (isinstance(value, Real) and 0 < float(value) < np.inf):
            raise InputError(f"{name} is a positive number or a function, not {value!r}.")
    _check_complete(set(given), stress)
    powers = {"density": (1, 1), "dynamic_pressure": (-1, -1), "area": (-1, -1), "length": (0, -1)}
    if stress.is_coefficient:
        powers["dynamic_pressure"] = (1, 1)
    factors = [(value, *powers[name]) for name, value in given.items()]
    if "area" in given:
        # Without a reference length, a moment is left as a length.
        units = ("",) * 3 + ("" if "length" in given else length_unit,) * 3
        return Scales(conditions, tuple(factors), COEFFICIENTS, units)

    metres = data.conversion(length_unit, "m") if length_unit else None
    kinematic = data.conversion(stress.unit, KINEMATIC) if stress.unit else None
    pascals = kinematic.gain if kinematic and "density" in given else in_pascals(stress.unit)
    units = ("",) * 6
    if metres and pascals:
        factors += [(pascals, 1, 1), (metres.gain, 2, 3)]
        units = ("N",) * 3 + ("N*m",) * 3
    return Scales(conditions, tuple(factors), FORCES, units)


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
