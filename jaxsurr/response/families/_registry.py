"""The families by the names that `fit` takes."""

from collections.abc import Mapping
from dataclasses import Field, fields
from typing import Any

from jaxsurr._errors import InputError
from jaxsurr.response.families._family import Family
from jaxsurr.response.families.auto._family import Auto
from jaxsurr.response.families.kriging._family import KrigingFamily
from jaxsurr.response.families.polynomial._family import PolynomialFamily
from jaxsurr.response.families.rbf._family import RbfFamily

FAMILIES: list[type[Family]] = [Auto, KrigingFamily, RbfFamily, PolynomialFamily]


def register_family[Kind: type[Family]](family: Kind) -> Kind:
    """Add a family from outside the package."""
    FAMILIES.append(family)
    return family


def model_names() -> list[str]:
    return [name for family in FAMILIES for name in family.names]


def family_options() -> dict[str, tuple[Field[Any], str]]:
    """For each option, a field that declares it, and what it means to each family that takes it."""
    declared: dict[str, Field[Any]] = {}
    takers: dict[str, dict[str, list[str]]] = {}
    for family in FAMILIES:
        for each in fields(family)[1:]:
            declared[each.name] = each
            meanings = takers.setdefault(each.name, {})
            meanings.setdefault(each.metadata["meaning"], []).append(family.title)
    return {
        name: (each, " ".join(f"{', '.join(t)}: {meaning}" for meaning, t in takers[name].items()))
        for name, each in declared.items()
    }


def family_named(name: str, options: Mapping[str, Any]) -> Family:
    """The family with its options checked. One that is None or False counts as not given."""
    family = next((family for family in FAMILIES if name in family.names), None)
    if family is None:
        raise InputError(f"There is no model {name!r}. The models are {', '.join(model_names())}.")
    every = family_options()
    if unknown := sorted(options.keys() - every):
        raise InputError(f"fit has no option {unknown[0]!r}. The models' are {', '.join(every)}.")
    given = {
        key: value for key, value in options.items() if value is not None and value is not False
    }
    if foreign := sorted(given.keys() - {each.name for each in fields(family)}):
        raise InputError(f"{foreign[0]} does not apply to {name}. For {every[foreign[0]][1]}")
    return family(name, **given)
