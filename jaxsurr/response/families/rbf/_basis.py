"""A network's design matrix [Φ y], evaluated in JAX a tile of rows at a time.

Rows and columns are padded with zeros to fixed sizes, so another number of rows, centres or terms
needs no compilation. XLA compiles a matrix product at once and every other loop slowly, so
distances and polynomial terms are written as matrix products.
"""

from dataclasses import dataclass, field
from functools import reduce
from math import ceil
from typing import NamedTuple, Self

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsurr._compiled import jit
from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats, Indices
from jaxsurr.response.families.rbf._roughness import Centres
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.fitting._padding import padded
from jaxsurr.response.model._kernels import KERNELS, TINY


def powers(u: Float[np.ndarray, "n d"]) -> Float[np.ndarray, "n 3*d"]:
    """u², u and 1 for each input."""
    return np.hstack([u**2, u, np.ones_like(u)])


def expansion(centres: Centres, scale: AnyArray, xp: Namespace) -> Float[AnyArray, "3*d m"]:
    """s², -2s²c and s²c² for scales s, which turn a point's `powers` into Σ s² (u - c)²."""
    c = centres.points.T
    stacked = xp.stack([xp.ones_like(c), -2 * c, c**2]) * scale[:, None] ** 2
    return stacked.reshape(-1, c.shape[1])


def radial(kernel: str, squared: AnyArray, xp: Namespace) -> tuple[AnyArray, AnyArray]:
    """The squared distances, kept above zero, and the kernel at them."""
    squared = xp.maximum(squared, TINY)
    return squared, KERNELS[kernel](xp.sqrt(squared), squared, xp)


class Tile(NamedTuple):
    """Rows of a table, followed by rows of zeros."""

    powers: Float[np.ndarray, "rows 3*d"]
    factors: Float[np.ndarray, "rows d+2"]  # u, 1 and y


def tiled(sample: Sample, rows: int) -> list[Tile]:
    """The sample in tiles of so many rows."""
    count = ceil(len(sample) / rows)
    parts = powers(sample.u), np.column_stack([sample.u, np.ones(len(sample)), sample.y])
    return list(map(Tile, *(padded(part, count * rows).reshape(count, rows, -1) for part in parts)))


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Basis:
    """A column for each centre, then for each term, then columns of zeros. The last is y."""

    kernel: str = field(metadata={"static": True})
    selectors: tuple[Float[np.ndarray, "d+2 width"], ...]  # pick each term's three factors
    expansion: Float[np.ndarray, "3*d width"]
    is_centre: Float[np.ndarray, " width"]
    # Taken off each kernel. Wide kernels are nearly constant, and would lose digits in ΦᵀΦ.
    level: Float[np.ndarray, " width"]
    ties: Float[np.ndarray, "anchors width"]

    @classmethod
    def of(cls, kernel: str, centres: Centres, scale: Floats, terms: Indices, width: int) -> Self:
        """Each kernel's level is its value at the mean square distance to the other centres."""
        count, inputs = centres.points.shape
        expanded = expansion(centres, scale, np)
        _, level = radial(kernel, powers(centres.points).mean(axis=0) @ expanded, np)
        selectors = np.zeros((3, inputs + 2, width))
        selectors[np.arange(3), terms, count + np.arange(len(terms))[:, None]] = 1.0
        selectors[np.arange(3), [inputs, inputs, inputs + 1], -1] = 1.0  # 1 × 1 × y
        of_centres = map(np.asarray, (expanded, np.ones(count), level, centres.ties))
        return cls(kernel, tuple(selectors), *(padded(p, *p.shape[:-1], width) for p in of_centres))

    def picked(self, columns: Indices, width: int) -> Self:
        """The basis of only these columns, and y's."""

        def pick(part: Floats) -> Floats:
            first = padded(part[..., columns], *part.shape[:-1], width - 1)
            return np.concatenate([first, part[..., -1:]], axis=-1)

        return jax.tree.map(pick, self)


class Design:
    """The design matrix of some tiles, and its Gram matrix [Φ y]ᵀ[Φ y]."""

    @jax.enable_x64(True)
    def __init__(self, basis: Basis, tiles: list[Tile]) -> None:
        self._parts, grams = zip(*[_columns(basis, tile) for tile in tiles], strict=True)
        self.gram: Float[np.ndarray, "width width"] = reduce(np.add, map(np.asarray, grams))

    def first_rows(self, count: int) -> Float[np.ndarray, "count width"]:
        return np.concatenate(self._parts[: ceil(count / len(self._parts[0]))])[:count]

    @jax.enable_x64(True)
    def times(self, right: Float[np.ndarray, "width width"]) -> Float[np.ndarray, "n width"]:
        """[Φ y] @ `right`, with the rows of padding."""
        return np.concatenate([_product(part, right) for part in self._parts])


@jit
def _columns(basis: Basis, tile: Tile) -> tuple[Float[Array, "rows m"], Float[Array, "m m"]]:
    """A tile of the design matrix, and its Gram matrix."""
    chex.assert_shape(tile.powers, (len(tile.factors), len(basis.expansion)))
    is_row = tile.factors[:, -2:-1]
    _, kernels = radial(basis.kernel, tile.powers @ basis.expansion, jnp)
    kernels = (kernels - basis.level) * basis.is_centre * is_row
    of_anchors = kernels @ np.eye(len(basis.level), len(basis.ties))
    first, second, third = (tile.factors @ selector for selector in basis.selectors)
    columns = kernels + of_anchors @ basis.ties + first * second * third
    return columns, columns.T @ columns


_product = jit(jnp.matmul)
