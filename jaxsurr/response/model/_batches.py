"""Evaluating a formula at any number of points, in tiles that share one compilation."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxsurr._compiled import jit
from jaxsurr._placement import accelerator_for, on_cpu
from jaxsurr._types import Floats
from jaxsurr.response.model._details import Details
from jaxsurr.response.model._form import Form, Formula

# A block of points times the centres is about this many values, which stay in cache.
BLOCK_VALUES = 2**15
BLOCKS_PER_TILE = 16
# A block is a whole number of vectors of this many points, and at most so many vectors.
VECTOR, MOST_VECTORS = 16, 16
NUMPY_PART = 128
STD_TILE = 256
# On an accelerator, a tile of points times the centres is about this many values.
ACCELERATED_VALUES = 2**25
OPERATIONS_PER_VALUE = 100  # as many as a CPU does in the time of a root and an exponential

# XLA runs a loop over blocks on one core. The threads start on first use.
THREADS = min(os.cpu_count() or 1, 16)
_POOL = ThreadPoolExecutor(THREADS, thread_name_prefix="jaxsurr")


@jit
def _mean(
    formula: Formula, blocks: Float[Array, "blocks points d"], used: Int[Array, ""]
) -> Float[Array, "blocks points"]:
    """Only the blocks in use are computed, each by the same code wherever it lies."""

    def fill(index: Array, means: Array) -> Array:
        return means.at[index].set(formula.mean(blocks[index], jnp))

    return jax.lax.fori_loop(0, used, fill, jnp.zeros(blocks.shape[:2]))


@jit
def _mean_at_once(formula: Formula, x: Float[Array, "n d"]) -> Float[Array, " n"]:
    return formula.mean(x, jnp)


@jit
def _basis(form: Form, x: Float[Array, "n d"]) -> Float[Array, "n basis"]:
    return form.basis(x, jnp)


def batch_mean(formula: Formula, x: Float[np.ndarray, "n d"]) -> Float[np.ndarray, " n"]:
    block = VECTOR * int(np.clip(BLOCK_VALUES // VECTOR // formula.basis_size, 1, MOST_VECTORS))
    tile = block * BLOCKS_PER_TILE
    means = np.empty(len(x))

    def fill(start: int) -> None:
        part = x[start : start + tile]
        blocks = _padded(part, tile).reshape(BLOCKS_PER_TILE, block, -1)
        values = _mean(formula, blocks, math.ceil(len(part) / block))
        means[start : start + tile] = np.asarray(values).ravel()[: len(part)]

    _on_every_core(fill, range(0, len(x), tile))
    return means


def accelerator_for_points(formula: Formula, count: int) -> Any:
    return accelerator_for(count * formula.basis_size * OPERATIONS_PER_VALUE)


def accelerated_mean(formula: Formula, x: Float[np.ndarray, "n d"], device: Any) -> Floats:
    """The points go to the device together, and their means come back together."""
    tile = VECTOR * math.ceil(ACCELERATED_VALUES / VECTOR / max(formula.basis_size, STD_TILE))
    tiles = [_padded(x[start : start + tile], tile) for start in range(0, len(x), tile)]
    with jax.enable_x64(True):
        means = [_mean_at_once(formula, each) for each in jax.device_put(tiles, device)]
    return np.concatenate(jax.device_get(means))[: len(x)]


def mean_in_parts(form: Form, x: Floats) -> Floats:
    """In NumPy, for a form that is used too briefly to repay compiling."""
    parts = np.array_split(x, 1 + len(x) // NUMPY_PART)
    return np.concatenate([form.mean(part, np) for part in parts])


def batch_std(form: Form, device_form: Form, details: Details, x: Floats) -> Floats:
    from jaxsurr._blas import serial_blas  # SciPy is slow to import

    stds = np.empty(len(x))

    def fill(start: int) -> None:
        part = x[start : start + STD_TILE]
        basis = np.asarray(_basis(device_form, _padded(part, STD_TILE)))[: len(part)]
        stds[start : start + STD_TILE] = std_from_basis(form, details, part, basis)

    with serial_blas():
        _on_every_core(fill, range(0, len(x), STD_TILE))
    return stds


def _on_every_core(fill: Callable[[int], None], starts: range) -> None:
    def work(share: range) -> None:
        with jax.enable_x64(True), on_cpu():
            for start in share:
                fill(start)

    workers = max(1, min(len(starts), THREADS))
    others = [_POOL.submit(work, starts[worker::workers]) for worker in range(1, workers)]
    work(starts[::workers])
    for share in others:
        share.result()


def std_from_basis(form: Form, details: Details, x: Floats, basis: Floats) -> Floats:
    """To first order in the response transform, which keeps it finite far from the data."""
    mean = form.untransformed(basis @ np.r_[form.weights, form.coefficients], np)
    return form.slope(mean) * np.sqrt(details.variance.at(basis, details.relative_noise(x)))


def _padded(x: Floats, rows: int) -> Floats:
    return np.concatenate([x, np.zeros((rows - len(x), x.shape[1]))])
