"""Correlation matrices from GPJax's kernels, a tile at a time.

Tiles of one size need one compilation whatever the number of rows, stay in cache, and let the
upper triangle be skipped. Points come already divided by their length scales.
"""

import operator
from functools import partial, reduce
from typing import NamedTuple

import chex
import gpjax as gpx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsurr._compiled import jit
from jaxsurr._types import Floats
from jaxsurr.response.families.kriging._latent import Columns
from jaxsurr.response.fitting._padding import padded
from jaxsurr.response.model._form import Blocks
from jaxsurr.response.model._gpjax import GPJAX_KERNELS
from jaxsurr.response.model._kernels import TINY

# The side of a tile. A larger one saves calls, and wastes more on padding and the upper triangle.
SMALL_TILE = 64  # for a table that fits in one
TILE = 160
CROSS_TILE = 256  # between a long table and its inducing points

type Shares = Float[Array, " d"] | None  # of a product kernel; None for a radial one
type Points = Float[Array, "d tile"]  # a row for each input, which vectorises better


class _ByDistance(gpx.kernels.computations.AbstractKernelComputation):
    """A stationary kernel's matrix, with the distances from one matrix product."""

    def _cross_covariance(
        self, kernel: gpx.kernels.AbstractKernel, x: Float[Array, "n d"], y: Float[Array, "m d"]
    ) -> Float[Array, "n m"]:
        left = jnp.hstack([-2 * x, jnp.sum(x * x, 1, keepdims=True), jnp.ones((len(x), 1))])
        right = jnp.hstack([y, jnp.ones((len(y), 1)), jnp.sum(y * y, 1, keepdims=True)])
        distances = jnp.sqrt(jnp.abs(left @ right.T) + TINY)
        return jax.vmap(jax.vmap(lambda r: kernel(r[None], jnp.zeros(1))))(distances)


class _ProductOverInputs(gpx.kernels.AbstractKernel):
    """Π (1 - shareⱼ + shareⱼ k(xⱼ, yⱼ)): nearly additive in the inputs whose share is small."""

    factor: gpx.kernels.AbstractKernel
    share: Float[Array, " d"]

    def __init__(self, factor: gpx.kernels.AbstractKernel, share: Float[Array, " d"]) -> None:
        super().__init__()
        self.factor = factor
        self.share = share

    def __call__(self, x: Float[Array, " d"], y: Float[Array, " d"]) -> Float[Array, ""]:
        each = (1 - s + s * self.factor(x[j, None], y[j, None]) for j, s in enumerate(self.share))
        return reduce(operator.mul, each)


class Kernel(NamedTuple):
    """What a program is compiled for. In a product, each of the `blocks` is one last factor."""

    name: str
    blocks: Blocks


def _correlations(kernel: Kernel, share: Shares, a: Points, b: Points) -> Float[Array, "tile tile"]:
    chex.assert_equal_shape([a, b])
    stationary = GPJAX_KERNELS[kernel.name](compute_engine=_ByDistance())
    if share is None:
        return stationary.cross_covariance(a.T, b.T)
    numeric = len(share) - len(kernel.blocks)
    factors = [
        1 - share[j] + share[j] * stationary.cross_covariance(a[block].T, b[block].T)
        for j, block in enumerate(map(np.array, kernel.blocks), numeric)
    ]
    if numeric:
        factors.append(_ProductOverInputs(stationary, share[:numeric]).cross_covariance(a.T, b.T))
    return reduce(operator.mul, factors)


_tile = jit(_correlations, static_argnums=0)


@partial(jit, static_argnums=0)
def _tile_gradient(
    kernel: Kernel, share: Shares, a: Points, b: Points, cotangent: Float[Array, "tile tile"]
) -> tuple[Shares, Points, Points]:
    """The gradient of Σ cotangentᵢⱼ Rᵢⱼ by the shares and by both sets of points."""
    return jax.vjp(partial(_correlations, kernel), share, a, b)[1](cotangent)


def _tiled(points: Float[np.ndarray, "n d"], size: int) -> list[tuple[slice, Floats]]:
    """Each tile's rows, and their points, transposed and padded."""
    spans = [slice(i, min(i + size, len(points))) for i in range(0, len(points), size)]
    return [(span, padded(points[span].T, points.shape[1], size)) for span in spans]


def _fill(strip: Floats, kernel: Kernel, share: Floats | None, a: Floats, others: list) -> None:
    """Write the correlations of tile `a` with the `others`. All start before any is awaited."""
    with jax.enable_x64(True):
        results = [(span, _tile(kernel, share, a, b)) for span, b in others]
    for span, values in results:
        strip[:, span] = np.asarray(values)[: len(strip), : span.stop - span.start]


def cross_covariance(
    kernel: str,
    share: Floats | None,
    a: Float[np.ndarray, "n d"],
    b: Float[np.ndarray, "m d"],
    blocks: Blocks = (),
) -> Float[np.ndarray, "n m"]:
    """The correlations between any two sets of points."""
    matrix = np.empty((len(a), len(b)))
    columns = _tiled(b, CROSS_TILE)
    for span, points in _tiled(a, CROSS_TILE):
        _fill(matrix[span], Kernel(kernel, blocks), share, points, columns)
    return matrix


def compile_ahead(kernel: str, product: bool, columns: Columns, rows: int) -> None:
    """Run both programs once, so that a spare core can compile them before they are needed."""
    points = np.zeros((min(rows, SMALL_TILE + 1), sum(columns.is_entry.shape)))
    share = np.ones(columns.inputs) if product else None
    covariance = Covariance(kernel, share, points, columns.blocks)
    matrix = np.zeros((len(points),) * 2, order="F")
    covariance.write(matrix, np.ones(len(points)))
    covariance.gradient(matrix)


class Covariance:
    """The correlation matrix R of some points under one kernel."""

    def __init__(
        self,
        kernel: str,
        share: Floats | None,
        points: Float[np.ndarray, "n d"],
        blocks: Blocks = (),
    ) -> None:
        self._kernel = Kernel(kernel, blocks)
        self._share = share
        self._shape = points.shape
        self._size = SMALL_TILE if len(points) <= SMALL_TILE else TILE
        self._tiles = _tiled(points, self._size)

    def write(self, out: Floats, noise: Float[np.ndarray, " n"]) -> None:
        """Put R + diag(noise) on and below the diagonal of `out`, a column-major array."""
        for i, (span, points) in enumerate(self._tiles):
            _fill(out.T[span], self._kernel, self._share, points, self._tiles[i:])
        out[np.diag_indices(len(noise))] += noise

    @jax.enable_x64(True)
    def gradient(self, lower: Float[np.ndarray, "n n"]) -> tuple[Floats, Floats]:
        """The gradient of Σ lowerᵢⱼ Rᵢⱼ by the points and by the shares."""
        by_points = np.zeros(self._shape)
        by_share = np.zeros(self._shape[1] - sum(len(own) - 1 for own in self._kernel.blocks))
        for i, (across, a) in enumerate(self._tiles):
            pullback = partial(_tile_gradient, self._kernel, self._share, a)
            results = [
                (down, pullback(b, padded(lower.T[across, down], self._size, self._size)))
                for down, b in self._tiles[i:]
            ]
            for down, (by_s, by_a, by_b) in results:
                for span, part in ((across, by_a), (down, by_b)):
                    by_points[span] += np.asarray(part).T[: span.stop - span.start]
                if by_s is not None:
                    by_share += np.asarray(by_s)
        return by_points, by_share
