"""Covariance matrices from GPJax, a tile at a time.

Tiles of one size need one compilation whatever the number of rows, stay in cache, and let the
upper triangle be skipped. Points come already divided by their length scales.
"""

import operator
from functools import partial, reduce

import chex
import gpjax as gpx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxsurr._compiled import jit
from jaxsurr._types import Floats
from jaxsurr.response.model._kernels import TINY

SMALL_TILE, TILE, CROSS_TILE = 64, 160, 256
GPJAX_KERNELS = {
    "matern32": gpx.kernels.Matern32,
    "matern52": gpx.kernels.Matern52,
    "gaussian": gpx.kernels.RBF,
}


def _at_distances(kernel: gpx.kernels.AbstractKernel, distances: Array) -> Array:
    return jax.vmap(jax.vmap(lambda r: kernel(r[None], jnp.zeros(1))))(distances)


class _ByDistance(gpx.kernels.computations.AbstractKernelComputation):
    """A stationary kernel's matrix, with the distances from one matrix product."""

    def _cross_covariance(self, kernel: gpx.kernels.AbstractKernel, x: Array, y: Array) -> Array:
        def lengths(points: Array) -> Array:
            return jnp.sum(points * points, axis=1, keepdims=True)

        left = jnp.hstack([-2 * x, lengths(x), jnp.ones((len(x), 1))])
        right = jnp.hstack([y, jnp.ones((len(y), 1)), lengths(y)])
        return _at_distances(kernel, jnp.sqrt(jnp.abs(left @ right.T) + TINY))


class _ProductOverInputs(gpx.kernels.AbstractKernel):
    """Π (1 - shareⱼ + shareⱼ k(xⱼ, yⱼ)): nearly additive in the inputs whose share is small."""

    factor: gpx.kernels.AbstractKernel
    share: Array

    def __init__(self, factor: gpx.kernels.AbstractKernel, share: Array) -> None:
        super().__init__()
        self.factor, self.share = factor, share

    def __call__(self, x: Array, y: Array) -> Array:
        each = (1 - s + s * self.factor(x[j, None], y[j, None]) for j, s in enumerate(self.share))
        return reduce(operator.mul, each)


def _prior(kernel: str, share: Array | None) -> gpx.gps.Prior:
    stationary = GPJAX_KERNELS[kernel](compute_engine=_ByDistance())
    chosen = stationary if share is None else _ProductOverInputs(stationary, share)
    return gpx.gps.Prior(kernel=chosen, mean_function=gpx.mean_functions.Zero())


@partial(jit, static_argnums=0)
def _tile(kernel: str, share: Array | None, a: Array, b: Array, noise: Array) -> Array:
    chex.assert_equal_shape([a, b])
    model = _prior(kernel, share) * gpx.likelihoods.Gaussian(obs_stddev=jnp.sqrt(noise))
    covariance = model.prior.kernel.cross_covariance(a.T, b.T)
    return covariance + jnp.diag(model.likelihood.noise_vector(len(noise)))


@partial(jit, static_argnums=0)
def _tile_gradient(
    kernel: str, share: Array | None, a: Array, b: Array, weights: Array
) -> tuple[Array, Array, Array | None]:
    def weighted(a: Array, b: Array, share: Array | None) -> Array:
        return jnp.sum(weights * _prior(kernel, share).kernel.cross_covariance(a.T, b.T))

    return jax.grad(weighted, argnums=(0, 1, 2))(a, b, share)


@partial(jit, static_argnums=0)
def _cross_tile(kernel: str, share: Array | None, a: Array, b: Array) -> Array:
    return _prior(kernel, share).kernel.cross_covariance(a.T, b.T)


def cross_covariance(kernel: str, share: Floats | None, a: Floats, b: Floats) -> Floats:
    """Between any two sets of points."""

    def split(points: Floats) -> list[Floats]:
        padded = np.pad(points, ((0, -len(points) % CROSS_TILE), (0, 0)))
        return [part.T.copy() for part in np.split(padded, len(padded) // CROSS_TILE)]

    matrix, columns = np.empty((len(a), len(b))), split(b)
    with jax.enable_x64(True):
        for i, down in enumerate(split(a)):
            for j, tile in enumerate(
                [_cross_tile(kernel, share, down, across) for across in columns]
            ):
                target = matrix[i * CROSS_TILE :, j * CROSS_TILE :][:CROSS_TILE, :CROSS_TILE]
                target[:] = np.asarray(tile)[: target.shape[0], : target.shape[1]]
    return matrix


def compile_ahead(kernel: str, product: bool, points: Floats) -> None:
    """Run both programs once, so that a spare core can compile them before they are needed."""
    points = points[: SMALL_TILE + 1]
    covariance = Covariance(kernel, np.ones(points.shape[1]) if product else None, points)
    matrix = np.zeros((len(points),) * 2, order="F")
    covariance.write(matrix, np.ones(len(points)))
    covariance.gradient(matrix)


class Covariance:
    """The correlation matrix R of some points under one kernel."""

    def __init__(self, kernel: str, share: Floats | None, points: Floats) -> None:
        rows = len(points)
        self._kernel, self._share, self._shape = kernel, share, points.shape
        self._size = size = SMALL_TILE if rows <= SMALL_TILE else TILE
        self._spans = [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
        self._points = [
            self._padded(points[span].T, (points.shape[1], size)) for span in self._spans
        ]

    def write(self, out: Floats, noise: Floats) -> None:
        """Put R + diag(noise) on and below the diagonal of `out`, a column-major array."""
        silent = np.zeros(self._size)
        with jax.enable_x64(True):
            for i, across in enumerate(self._spans):
                tile = partial(_tile, self._kernel, self._share, self._points[i])
                tiles = [tile(self._points[i], self._padded(noise[across], silent.shape))]
                tiles += [tile(points, silent) for points in self._points[i + 1 :]]
                for down, values in zip(self._spans[i:], tiles, strict=True):
                    target = out.T[across, down]
                    target[:] = np.asarray(values)[: target.shape[0], : target.shape[1]]

    def gradient(self, lower: Floats) -> tuple[Floats, Floats]:
        """The gradient of Σ lowerᵢⱼ Rᵢⱼ by the points and by the shares."""
        by_points, by_share = np.zeros(self._shape), np.zeros(self._shape[1])
        with jax.enable_x64(True):
            for i, across in enumerate(self._spans):
                tile = partial(_tile_gradient, self._kernel, self._share, self._points[i])
                tiles = [
                    tile(points, self._padded(lower.T[across, down], (self._size, self._size)))
                    for points, down in zip(self._points[i:], self._spans[i:], strict=True)
                ]
                for down, (by_a, by_b, by_s) in zip(self._spans[i:], tiles, strict=True):
                    for span, part in ((across, by_a), (down, by_b)):
                        by_points[span] += np.asarray(part).T[: span.stop - span.start]
                    if by_s is not None:
                        by_share += np.asarray(by_s)
        return by_points, by_share

    @staticmethod
    def _padded(values: Floats, shape: tuple[int, ...]) -> Floats:
        padded = np.zeros(shape)
        padded[tuple(map(slice, values.shape))] = values
        return padded
