"""Inputs with levels, as arithmetic: which level a point is on, and what follows from that."""

from dataclasses import dataclass, replace
from typing import Any, Self

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr.data import Levels

# Less than a whole indicator, and more than rounding in their sum, even in an export's float32.
SLACK = 1e-4


@dataclass(frozen=True, eq=False)
class Indicators:
    """Every level of every input that has any, one input after another."""

    inputs: Int[AnyArray, " levels"]  # the position of each level's input
    values: Float[AnyArray, " levels"]
    tolerances: Float[AnyArray, " levels"]

    def indicators(self, x: Float[AnyArray, "*points inputs"], xp: Namespace) -> Any:
        """(*points, levels): 1 on a level and 0 off it, with no slope in either place.

        It needs no comparison, so it exports as any other arithmetic does.
        """
        apart = xp.abs(x[..., self.inputs] - self.values) / self.tolerances
        return xp.minimum(xp.maximum(2.0 - apart, 0.0), 1.0)

    def restated(self, discrete: dict[int, Levels]) -> Self:
        """For the same levels with other values, as after a change of unit."""
        return replace(self, **listing(discrete))


def listing(discrete: dict[int, Levels]) -> dict[str, Any]:
    """The fields of `Indicators`, from each input's levels by its position."""
    counts = list(map(len, discrete.values()))
    return {
        "inputs": np.repeat(list(discrete), counts),
        "values": np.concatenate([levels.values for levels in discrete.values()]),
        "tolerances": np.repeat([levels.tolerance for levels in discrete.values()], counts),
    }


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Encoding(Indicators):
    """The columns that stand for the categories in a formula."""

    coordinates: Float[AnyArray, "levels columns"]
    count: float  # of the inputs with levels

    def columns(self, x: Float[AnyArray, "*points inputs"], xp: Namespace) -> Any:
        return self.indicators(x, xp).dot(self.coordinates)

    def nan_if_unseen(self, x: Float[AnyArray, "*points inputs"], xp: Namespace) -> Any:
        """0 where each input is on one of its levels, and 0/0 elsewhere: `jit` cannot raise."""
        found = self.indicators(x, xp).sum(axis=-1)
        return 0.0 / xp.maximum(found - (self.count - SLACK), 0.0)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class LevelFaces(Indicators):
    """Faces of a boundary that move with the levels: normals @ t + shifts @ indicators <= limits.

    They say that an input is on one of its levels, that a level was run only in a part of the
    range, or that two levels were never run together.
    """

    normals: Float[np.ndarray, "faces inputs"]
    shifts: Float[np.ndarray, "faces levels"]
    limits: Float[np.ndarray, " faces"]

    def excess(self, x: AnyArray, t: AnyArray, xp: Namespace) -> Any:
        """(*points, faces): how far past each face, in units of t."""
        return t @ self.normals.T + self.indicators(x, xp) @ self.shifts.T - self.limits
