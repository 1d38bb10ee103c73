"""What depends on the settings at each operating point, with its first and second derivatives."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxsurr._compiled import jit
from jaxsurr._float64 import on_device
from jaxsurr._placement import on_cpu
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.response import Formula, ResponseSurrogate

# Points are evaluated in blocks that stay in cache, and in tiles that share one compilation.
BLOCK, BLOCKS_PER_TILE = 32, 64
# Shares of an input's range. Curvature is the change of the exact gradient over the first, and
# is kept until a point has moved by the second. `std` has no gradient, and is noisier.
CURVATURE_STEP, STALE = 1e-3, 0.02
STD_STEP = 2e-3
# The corner of max(y, 0) is rounded over this share of the response's spread.
CORNER = 3e-4

type Settings = Float[np.ndarray, "points maps"]


class Expansion(NamedTuple):
    value: Float[np.ndarray, " points"]
    gradient: Float[np.ndarray, "points maps"]
    hessian: Float[np.ndarray, "points maps maps"]


class Quantity(Protocol):
    def value(self, u: Settings) -> Floats: ...

    def expansion(self, u: Settings) -> Expansion: ...


@dataclass(frozen=True, eq=False)
class Sites:
    """Operating points as the models' inputs. Those that maps set are `low + span × u`."""

    inputs: Float[np.ndarray, "points inputs"]
    mapped: Indices
    low: Floats
    span: Floats

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, chosen: Indices | Mask | slice) -> "Sites":
        return Sites(self.inputs[chosen], self.mapped, self.low, self.span)

    def at(self, u: Settings) -> Float[np.ndarray, "points inputs"]:
        x = self.inputs.copy()
        x[:, self.mapped] = self.low + self.span * u
        return x


@jit
def _values_and_slopes(
    formula: Formula, blocks: Float[Array, "blocks points d"], used: Int[Array, ""]
) -> Float[Array, "blocks points d+1"]:
    def fill(index: Array, results: Array) -> Array:
        values, pull_back = jax.vjp(lambda x: formula.mean(x, jnp), blocks[index])
        (slopes,) = pull_back(jnp.ones_like(values))
        return results.at[index].set(jnp.column_stack([slopes, values]))

    count, points, inputs = blocks.shape
    return jax.lax.fori_loop(0, used, fill, jnp.zeros((count, points, inputs + 1)))


def values_and_slopes(formula: Formula, x: Floats) -> tuple[Floats, Floats]:
    """The mean (points,) and its exact gradient (points, inputs)."""
    tile = BLOCK * BLOCKS_PER_TILE
    results = np.empty((len(x), x.shape[1] + 1))
    with jax.enable_x64(True), on_cpu():
        for start in range(0, len(x), tile):
            part = x[start : start + tile]
            blocks = np.resize(part, (BLOCKS_PER_TILE, BLOCK, x.shape[1]))
            found = _values_and_slopes(formula, blocks, math.ceil(len(part) / BLOCK))
            results[start : start + tile] = np.asarray(found).reshape(tile, -1)[: len(part)]
    return results[:, -1], results[:, :-1]


class Mean:
    """A model's mean. It remembers its last results, which several limits may ask for."""

    def __init__(self, model: ResponseSurrogate, sites: Sites) -> None:
        self.model = model
        self.sites = sites
        with on_cpu():
            self._formula = on_device(model.formula)
        maps = len(sites.mapped)
        self._at = np.full((len(sites), maps), np.inf)
        self._curved_at = self._at.copy()
        self._hessian = np.empty((len(sites), maps, maps))

    def value(self, u: Settings) -> Floats:
        if not np.array_equal(u, self._at):
            self._at = u
            self._value, self._gradient = self._first_order(self.sites, u)
        return self._value

    def expansion(self, u: Settings) -> Expansion:
        value = self.value(u)
        stale = np.abs(u - self._curved_at).max(axis=1) > STALE
        self._curved_at[stale] = u[stale]
        for j, step in enumerate(CURVATURE_STEP * np.eye(u.shape[1])):
            _, further = self._first_order(self.sites[stale], u[stale] + step)
            self._hessian[stale, j] = (further - self._gradient[stale]) / CURVATURE_STEP
        return Expansion(value, self._gradient, (self._hessian + self._hessian.mT) / 2)

    def _first_order(self, sites: Sites, u: Settings) -> tuple[Floats, Floats]:
        value, slopes = values_and_slopes(self._formula, sites.at(u))
        return value, slopes[:, sites.mapped] * sites.span


@dataclass(frozen=True, eq=False)
class Prediction:
    """A model's mean plus `caution` times its `std`, and if `is_floored` never below zero."""

    mean: Mean
    caution: float
    is_floored: bool

    def value(self, u: Settings) -> Floats:
        value = self.mean.value(u)
        if self.caution:
            value = value + self.caution * self._std(u)
        return (value + self._rounded_size(value)) / 2 if self.is_floored else value

    def expansion(self, u: Settings) -> Expansion:
        value, gradient, hessian = self.mean.expansion(u)
        if self.caution:
            std = self._std_expansion(u)
            value = value + self.caution * std.value
            gradient = gradient + self.caution * std.gradient
            hessian = hessian + self.caution * std.hessian
        if not self.is_floored:
            return Expansion(value, gradient, hessian)
        size = self._rounded_size(value)
        slope = (1 + value / size) / 2
        bend = (1 - (value / size) ** 2) / (2 * size)
        outer = gradient[:, :, None] * gradient[:, None, :]
        hessian = slope[:, None, None] * hessian + bend[:, None, None] * outer
        return Expansion((value + size) / 2, slope[:, None] * gradient, hessian)

    def _rounded_size(self, value: Floats) -> Floats:
        return np.asarray(np.hypot(value, CORNER * (self.mean.model.rows.observed.std() or 1.0)))

    def _std(self, u: Settings) -> Floats:
        return np.asarray(self.mean.model.std(self.mean.sites.at(u)))

    def _std_expansion(self, u: Settings) -> Expansion:
        """By central differences."""
        steps = STD_STEP * np.eye(u.shape[1])
        middle = self._std(u)
        above = np.transpose([self._std(u + step) for step in steps]) - middle[:, None]
        below = np.transpose([self._std(u - step) for step in steps]) - middle[:, None]
        hessian = (above + below)[:, :, None] * np.eye(len(steps))
        for i, j in combinations(range(len(steps)), 2):
            across = self._std(u + steps[i] + steps[j]) - middle - above[:, i] - above[:, j]
            hessian[:, i, j] = hessian[:, j, i] = across
        return Expansion(middle, (above - below) / (2 * STD_STEP), hessian / STD_STEP**2)
