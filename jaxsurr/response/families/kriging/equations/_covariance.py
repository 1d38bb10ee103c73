"""The Kriging equations of a long table on a CPU: LAPACK, and correlations a tile at a time.

Tiles of one size need one compilation whatever the number of rows, stay in cache, and let the
upper triangle be skipped. Points come already divided by their length scales.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsurr._compiled import jit
from jaxsurr._types import Floats
from jaxsurr.response.families.kriging.equations._correlations import (
    Correlations,
    Grouping,
    Matrix,
    Motions,
    Points,
    Shares,
    gradient_by_points,
    with_ones,
)
from jaxsurr.response.families.kriging.equations._dense import Equations, Slopes
from jaxsurr.response.families.kriging.equations._kernels import (
    KERNEL_NUMBERS,
    profile,
    profile_on_host,
)
from jaxsurr.response.families.kriging.equations._system import System
from jaxsurr.response.fitting._padding import padded
from jaxsurr.response.model._form import Blocks

# The side of a tile. A larger one saves calls, and wastes more on padding and the upper triangle.
TILE = 160
CROSS_TILE = 256  # between a long table and its inducing points


@partial(jit, is_narrow=True)
def _tile(kernel: Array, share: Shares, a: Points, b: Points) -> Matrix:
    return Correlations(partial(profile, kernel), share, a, b, jnp).matrix


@partial(jit, is_narrow=True)
def _tile_slopes(kernel: Array, share: Shares, a: Points, b: Points) -> Any:
    return Correlations(partial(profile, kernel), share, a, b, jnp).slopes()


def _tiled(points: Any, size: int) -> list[tuple[slice, Floats]]:
    """Each tile's rows, and their points, padded."""
    *shape, rows = points.shape
    spans = [slice(i, min(i + size, rows)) for i in range(0, rows, size)]
    return [(span, padded(points[..., span], *shape, size)) for span in spans]


def _strip(program: Any, kernel: str, share: Shares, a: Floats, others: list) -> list[Any]:
    """A program's results for tile `a` with each of the `others`. None is awaited."""
    with jax.enable_x64(True):
        return [(span, program(KERNEL_NUMBERS[kernel], share, a, b)) for span, b in others]


def _cut(tile: Array, rows: slice, columns: slice) -> Floats:
    """Without its padding."""
    return np.asarray(tile)[..., : rows.stop - rows.start, : columns.stop - columns.start]


def cross_covariance(
    kernel: str,
    share: Floats | None,
    a: Float[np.ndarray, "n d"],
    b: Float[np.ndarray, "m d"],
    blocks: Blocks = (),
) -> Float[np.ndarray, "n m"]:
    """The correlations between any two sets of points."""
    matrix = np.empty((len(a), len(b)))
    grouping = Grouping.of_columns(a.shape[1], blocks, share is not None)
    others = _tiled(grouping.grouped(b.T), CROSS_TILE)
    for rows, points in _tiled(grouping.grouped(a.T), CROSS_TILE):
        for columns, tile in _strip(_tile, kernel, share, points, others):
            matrix[rows, columns] = _cut(tile, rows, columns)
    return matrix


class TiledSystem(System):
    """A `System` of one kernel's correlations, which also has the slopes of a `DenseSystem`."""

    def __init__(self, kernel: str, equations: Equations) -> None:
        self._kernel = kernel
        self._share = equations.share
        self._points = equations.points
        noise, trend, z = map(np.asarray, (equations.noise, equations.trend, equations.z))
        super().__init__(self, noise, trend, z)

    def write(self, out: Floats, noise: Float[np.ndarray, " n"]) -> None:
        """Put R + diag(noise) on and below the diagonal of `out`, a column-major array."""
        n = len(noise)
        if n <= TILE:  # which then needs no program for this number of inputs
            kernel = partial(profile_on_host, self._kernel)
            out.T[:n, :n] = Correlations(kernel, self._share, self._points, self._points, np).matrix
        else:
            for across, down, tile in self._lower_tiles(_tile):
                out.T[across, down] = _cut(tile, across, down)
        np.einsum("ii->i", out)[:n] += noise

    def slopes(self, signal_variance: float, motions: Motions) -> Slopes:
        self._lower = lower = self.precision(less=self.weights / np.sqrt(signal_variance))
        diagonal = lower.diagonal().copy()
        np.fill_diagonal(lower, 0.0)
        lifted, terms = with_ones(self._points, np), motions.terms(np)
        of_points, of_terms = np.zeros_like(lifted), np.zeros_like(terms)
        by_logits = np.zeros(len(lifted))
        logit_images = np.zeros((len(lifted), len(diagonal)))
        for across, down, (slopes, by_logit) in self._lower_tiles(_tile_slopes):
            slopes = _cut(slopes, across, down)
            between = np.ascontiguousarray(lower.T[across, down])
            weighted = between * slopes
            of_points[..., down] += lifted[..., across] @ weighted
            of_points[..., across] += lifted[..., down] @ weighted.mT
            is_mirrored = across != down  # a tile on the diagonal is its own mirror image
            of_terms[..., down] += terms[..., across] @ slopes
            if is_mirrored:
                of_terms[..., across] += terms[..., down] @ slopes.mT
            if by_logit is not None:
                by_logit = _cut(by_logit, across, down)
                by_logits += by_logit.reshape(len(by_logit), -1) @ between.ravel()
                logit_images[:, down] += self.weights[across] @ by_logit
                if is_mirrored:
                    logit_images[:, across] += by_logit @ self.weights[down]
        np.fill_diagonal(lower, diagonal)
        by_points = gradient_by_points(self._points, of_points)
        return Slopes(diagonal / 2, by_points, motions.images(of_terms), by_logits, logit_images)

    def weighted(self, rows: Float[np.ndarray, "k n"]) -> Floats:
        """The rows times Q - ααᵀ/σ², after `slopes`."""
        return np.asarray(rows @ self._lower + rows @ self._lower.T - rows * self._lower.diagonal())

    def _lower_tiles(self, program: Any) -> Iterator[tuple[slice, slice, Any]]:
        tiles = _tiled(self._points, TILE)
        for i, (across, a) in enumerate(tiles):
            for down, result in _strip(program, self._kernel, self._share, a, tiles[i:]):
                yield across, down, result
