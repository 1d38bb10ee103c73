"""The cases' conditions, and the scaled coordinates in which they are interpolated."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._namespace import AnyArray, holds_jax, jax_floats
from jaxsurr._types import Indices
from jaxsurr.data import Schema
from jaxsurr.field._traced import Traced
from jaxsurr.response import Boundary, boundary_of, varying

# Scaled conditions that agree to this many decimals are one: files often keep them as float32.
SAME_DECIMALS = 7


@dataclass(frozen=True, eq=False)
class Conditions(Traced):
    schema: Schema
    values: Float[np.ndarray, "cases c"]

    traced = ("_scaling",)

    def points(self, given: Any) -> Float[np.ndarray, "*n c"]:
        """One point or several in the schema's units, from what a user passes."""
        points = data.as_points([given] if isinstance(given, Real) else given, self.schema)
        if np.isnan(points).any() or points.ndim > 2:
            raise InputError(f"A condition is a number for each of {', '.join(self.schema.names)}.")
        return points

    def jax_points(self, given: Any) -> Float[Array, "*n c"]:
        """Likewise for values that JAX may be tracing, whose shape alone can be checked."""
        if hasattr(given, "keys") and not holds_jax(given):
            given = self.points(given)
        elif hasattr(given, "keys"):
            found = self.schema.locate(given.keys(), data.units_of(given))
            columns = (convert(jnp.asarray(given[key])) for key, convert in found)
            given = jnp.stack(jnp.broadcast_arrays(*columns), axis=-1)
        points = jnp.atleast_1d(jax_floats(given))
        if points.shape[-1] != len(self.schema.names):
            raise InputError(
                f"The conditions have shape {points.shape}, but their last axis must be "
                f"{list(self.schema.names)}."
            )
        return points

    def one(self, given: Any) -> Float[np.ndarray, " d"]:
        """A single condition, scaled."""
        return self.scaled(only_point(self.points(given)))

    def scaled[A: AnyArray](self, points: A) -> A:
        """The conditions that vary, each mapped to [-1, 1]; or a lone 0 if none does."""
        varies, middle, stretch = self._scaling
        return (points.take(varies, axis=-1) - middle) * stretch

    @cached_property
    def _scaling(self) -> tuple[Indices, Any, Any]:
        varies = np.flatnonzero(varying(self.values))
        if not len(varies):
            return np.zeros(1, int), np.zeros(1), np.zeros(1)
        span = np.ptp(self.values[:, varies], axis=0)
        return varies, self.values[:, varies].min(axis=0) + span / 2, 2 / span

    @cached_property
    def sites(self) -> tuple[Indices, Indices]:
        """A case for each distinct condition, in sorted order; and each case's place among them."""
        rounded = self.scaled(self.values).round(SAME_DECIMALS) + 0.0  # which turns -0 into 0
        return np.unique(rounded, axis=0, return_index=True, return_inverse=True)[1:]

    @cached_property
    def u(self) -> Float[np.ndarray, "sites d"]:
        """The distinct conditions, scaled."""
        return self.scaled(self.values[self.sites[0]])

    @cached_property
    def boundary(self) -> Boundary:
        return boundary_of(self.values[self.sites[0]])

    @property
    def ranges(self) -> list[tuple[str, float, float]]:
        """Each condition's name with its unit, and its lowest and highest value."""
        pairs = zip(self.schema.names, self.schema.units, strict=True)
        names = [n if unit in ("", data.split_unit(n)[1]) else f"{n} [{unit}]" for n, unit in pairs]
        return list(zip(names, self.values.min(axis=0), self.values.max(axis=0), strict=True))

    def labels(self) -> list[str]:
        """Each case's conditions, in words."""
        rows = (zip(self.schema.names, row, strict=True) for row in self.values)
        return [", ".join(f"{name} = {value:.12g}" for name, value in row) for row in rows]


def split_units(conditions: Any) -> tuple[Any, list[str]]:
    """A fit's conditions without their units, each in the first unit that it states; and those."""
    if not hasattr(conditions, "keys"):
        return conditions, []
    plain = {}
    units: list[str] = []
    for name, given in conditions.items():
        items = given if isinstance(given, list | tuple) else [given]
        stated = [data.units_of({name: item}).get(name, "") for item in items]
        schema = Schema.of([str(name)], [next(filter(None, stated), "")])
        plain[name] = [
            schema.conversion(0, name, unit)(np.asarray(getattr(item, "magnitude", item)))
            for item, unit in zip(items, stated, strict=True)
        ]
        units += schema.units
    return plain, units


def only_point[A: AnyArray](points: A) -> Any:
    """The point (c,), for a call that takes one condition."""
    if points.size != points.shape[-1]:
        raise InputError(f"Give one condition here, not {points.size // points.shape[-1]}.")
    return points.ravel()
