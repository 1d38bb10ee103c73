"""Which channels are the pressure and the wall shear, and what they must be multiplied by."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from jaxsurr import data
from jaxsurr._errors import InputError

# Solvers add these to a name, for a time average.
MEAN = r"([-_ :]?(mean|avg|average))?"
PRESSURE = re.compile(
    rf"(mean[-_ ]?(of )?)?((static|gauge|absolute)[-_ ]?)?(p|pressure){MEAN}", re.IGNORECASE
)
COEFFICIENT = re.compile(
    rf"(mean[-_ ]?(of )?)?(c_?p|(static\(p\)|pressure)[-_ ]?coeff(icient)?){MEAN}", re.IGNORECASE
)
SHEAR = re.compile(
    rf"(mean[-_ ]?(of )?)?((wall[-_ ]?)?shear([-_ ]?stress)?|wss|tau_?w?){MEAN}", re.I
)
FRICTION = re.compile(rf"(c_?f|skin[-_ ]?friction([-_ ]?coeff(icient)?)?){MEAN}", re.IGNORECASE)
# OpenFOAM's function of this name gives the stress on the fluid, which points upstream.
OPENFOAM_SHEAR = re.compile(r"wallShearStress(Mean)?")
# Whatever has such a name is not left out unasked.
LIKE_SHEAR = re.compile(r"shear|friction|wss|^tau|^c_?f(?![a-w])", re.IGNORECASE)
KINEMATIC = "m^2/s^2"
NO_UNITS = ("", "-", "1")


type Shear = str | Sequence[str] | bool | None


class Stresses(NamedTuple):
    channels: list[int]  # the pressure, then any components of the shear
    shear_axes: list[int]  # of those components
    shear_gain: float  # to the pressure's unit, and to the stress on the wall
    unit: str  # of the pressure
    is_coefficient: bool
    description: str
    is_named: bool  # as a pressure or its coefficient


def stresses(grid: data.Grid, pressure: str | None, shear: Shear, shear_on: str | None) -> Stresses:
    """As stated, or else as the channels' names make certain.

    Raises:
        InputError: the names leave a choice, or the units are not those of a stress.
    """
    names = list(grid.channels or (grid.name,))
    name = _pressure(names, pressure)
    unit = grid.unit(name)
    if unit not in NO_UNITS and not (in_pascals(unit) or data.conversion(unit, KINEMATIC)):
        raise InputError(f"{name!r} is in {unit!r}, which is no pressure. Name one (pressure).")
    is_coefficient = bool(COEFFICIENT.fullmatch(data.stem(name))) or unit in NO_UNITS[1:]
    is_named = is_coefficient or bool(PRESSURE.fullmatch(data.stem(name)))
    vectors = data.vectors_among(names)
    if isinstance(shear, Sequence) and not isinstance(shear, str):
        if len(shear) not in (2, 3):
            raise InputError("shear is a vector's name, or those of its x, y and z components.")
        listed = list(map(str, data.match(list(shear), names, noun="channel")))
        shear = ", ".join(listed)
        vectors = {shear: dict(enumerate(listed))}
    others = [each for each in names if each != name]
    if (vector := _shear(list(vectors), others, shear, is_coefficient)) is None:
        if shear_on is not None:
            raise InputError("shear_on would have no effect: there is no wall shear. Name shear.")
        return Stresses([names.index(name)], [], 1.0, unit, is_coefficient, name, is_named)

    components = vectors[vector]
    shear_unit = grid.unit(next(iter(components.values())))
    sizes = [in_pascals(each) for each in (shear_unit, unit)]
    gain = sizes[0] / sizes[1] if sizes[0] and sizes[1] else 1.0
    if shear_unit and unit and not all(sizes) and not data.is_same_unit(shear_unit, unit):
        raise InputError(f"{vector!r} is in {shear_unit!r}, but {name!r} is in {unit!r}.")
    channels = [names.index(each) for each in (name, *components.values())]
    gain *= _shear_sign(vector, shear_on)
    both = f"{name} and {vector}"
    return Stresses(channels, list(components), gain, unit, is_coefficient, both, is_named)


def in_pascals(unit: str) -> float | None:
    """The size of a unit of pressure, gauge or absolute; None for any other."""
    if unit and (absolute := data.conversion(unit, "Pa")):
        return absolute.gain
    gauge = data.conversion(unit, "barg") if unit else None
    return gauge.gain * 1e5 if gauge else None


def _pressure(names: list[str], stated: str | None) -> str:
    if stated is not None:
        by_stem = {data.stem(name): name for name in names}
        return str(data.match([by_stem.get(stated, stated)], names, noun="channel")[0])
    if len(names) == 1:
        return names[0]
    found = [name for name in names if PRESSURE.fullmatch(data.stem(name))]
    found = found or [name for name in names if COEFFICIENT.fullmatch(data.stem(name))]
    if len(found) != 1:
        raise InputError(
            f"Which of {data.listed(found or names)} is the pressure? Pass pressure (--pressure)."
        )
    return found[0]


def _shear(
    vectors: list[str], channels: list[str], stated: Shear, is_coefficient: bool
) -> str | None:
    if stated is False:
        return None
    if isinstance(stated, str):
        name = stated if stated in vectors else data.stem(stated)
        return str(data.match([name], vectors, noun="vector")[0])
    fitting = FRICTION if is_coefficient else SHEAR
    found = list(filter(fitting.fullmatch, vectors))
    if len(found) == 1:
        return found[0]
    if unsure := found or list(filter(LIKE_SHEAR.search, channels)):
        raise InputError(
            f"Is {data.listed(unsure)} the wall shear, on the same scale as the pressure? Pass its "
            "name or its three components as shear (--shear), or shear=False (--shear none) for "
            "the pressure alone."
        )
    if stated:
        raise InputError("No vector is named as a wall shear. Pass its name as shear (--shear).")
    return None


def _shear_sign(vector: str, acts_on: str | None) -> float:
    if acts_on is None and OPENFOAM_SHEAR.fullmatch(vector):
        acts_on = "fluid"
    if acts_on not in ("wall", "fluid"):
        raise InputError(
            f"Solvers differ in the sign of {vector!r}. Pass shear_on='wall' (--shear-on) if it "
            "points with the flow, as in Fluent, or 'fluid' if against it, as in OpenFOAM."
        )
    return 1.0 if acts_on == "wall" else -1.0
