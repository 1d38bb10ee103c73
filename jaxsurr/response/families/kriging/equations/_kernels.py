"""GPJax's kernels at any array of distances.

Which kernel applies is an argument of the compiled program, so that all share one compilation.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import gpjax as gpx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jaxsurr._compiled import jit
from jaxsurr._types import Floats, Indices
from jaxsurr.response.model._gpjax import GPJAX_KERNELS

KERNEL_NUMBERS = {name: np.int32(number) for number, name in enumerate(GPJAX_KERNELS)}
# NumPy's distances go to JAX in so many blocks of this length. XLA runs a loop over blocks this
# short in the caller's thread, where waking one of its own would take longer than the arithmetic.
BLOCKS, BLOCK = 384, 16

type Profile = Callable[[Any], Any]  # from distances r to k(r) and k'(r) / r


def profile(
    kernel: np.int32 | Int[Array, ""], distances: Float[Array, "..."]
) -> tuple[Array, Array]:
    """k(r) and k'(r) / r, in JAX."""
    branches = [partial(_profile, kind) for kind in GPJAX_KERNELS.values()]
    return jax.lax.switch(kernel, branches, distances)


def _profile(kind: type[gpx.kernels.AbstractKernel], distances: Array) -> tuple[Array, Array]:
    kernel = kind()
    at_each = jnp.vectorize(lambda r: kernel(r[None], jnp.zeros(1)))
    return jax.jvp(at_each, (distances,), (1 / distances,))


@jit
def _in_blocks(distances: Float[Array, "blocks block"]) -> tuple[Array, Array]:
    """A last row has the kernel's number and the count of blocks in use: each argument costs."""
    kernel, used = distances[-1, :2].astype(int)

    def looped(kind: type[gpx.kernels.AbstractKernel]) -> Any:
        def fill(block: Array, found: tuple[Array, Array]) -> tuple[Array, Array]:
            values, slopes = _profile(kind, distances[block])
            return found[0].at[block].set(values), found[1].at[block].set(slopes)

        return jax.lax.fori_loop(0, used, fill, (jnp.zeros((BLOCKS, BLOCK)),) * 2)

    return jax.lax.switch(kernel, [partial(looped, kind) for kind in GPJAX_KERNELS.values()])


def profile_on_host(kernel: str, distances: Float[np.ndarray, "... n n"]) -> Floats:
    """`profile` of NumPy's symmetric matrices. One small program serves every shape."""
    triangle, mirrored = _triangle(distances.shape[-1])
    flat = distances.reshape(-1, mirrored.size).take(triangle, axis=1).ravel()
    found = np.empty((2, len(flat)))
    for start in range(0, len(flat), BLOCKS * BLOCK):
        part = flat[start : start + BLOCKS * BLOCK]
        blocks = np.ones((BLOCKS + 1, BLOCK))
        blocks.ravel()[: len(part)] = part
        blocks[-1, :2] = KERNEL_NUMBERS[kernel], math.ceil(len(part) / BLOCK)
        with jax.enable_x64(True):
            results = _in_blocks(blocks)
        for row, result in zip(found, results, strict=True):
            row[start : start + len(part)] = np.asarray(result).ravel()[: len(part)]
    return found.reshape(2, *distances.shape[:-2], -1).take(mirrored, axis=-1)


@lru_cache(16)
def _triangle(size: int) -> tuple[Indices, Indices]:
    """The flat places of a matrix's lower triangle, and each entry's place in that triangle."""
    rows, columns = np.tril_indices(size)
    mirrored = np.empty((size, size), np.intp)
    mirrored[rows, columns] = mirrored[columns, rows] = np.arange(len(rows))
    return rows * size + columns, mirrored
