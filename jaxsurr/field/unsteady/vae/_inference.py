"""Encoding and decoding by a trained network."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxsurr._compiled import jit
from jaxsurr.field.unsteady.vae._steps import PRECISION, Network, Variables

# Inference runs in tiles of about this many values, so any number of examples shares one program.
TILE_VALUES = 2**19
MOST_IN_TILE = 256


@partial(jit, static_argnums=0)
def _encode(network: Network, variables: Variables, x: Array, condition: Array) -> Array:
    code: Any = network.apply(variables, x, condition, False, method="encode")
    return jnp.stack(code, axis=1)


def decode(network: Network, variables: Variables, z: Any, condition: Any) -> Any:
    """The decoder as a pure function, for a caller's own transforms."""
    with jax.default_matmul_precision(PRECISION):
        return network.apply(variables, z, condition, False, method="decode")


_decode = jit(decode, static_argnums=0)


def encoded(network: Network, variables: Variables, x: Any, conditions: Any) -> Any:
    """(examples, 2, latents): the means, and the log variances."""
    return _in_tiles(partial(_encode, network, variables), network, x, conditions)


def decoded(network: Network, variables: Variables, z: Any, conditions: Any) -> Any:
    """(examples, *shape), in NumPy."""
    return _in_tiles(partial(_decode, network, variables), network, z, conditions)


def _in_tiles(program: Callable[..., Array], network: Network, *arrays: Any) -> np.ndarray:
    """Run a program on equal tiles of the examples, the last one padded with copies."""
    count = len(arrays[0])
    tile = int(np.clip(TILE_VALUES // math.prod(network.shape), 1, MOST_IN_TILE))
    tile = 1 if count == 1 else tile  # a control loop should not wait for the padding
    rows = np.minimum(np.arange(count + -count % tile), count - 1).reshape(-1, tile)
    # The results are wanted now, even while a caller's `jit` is tracing.
    with jax.default_matmul_precision(PRECISION), jax.core.eval_context():
        parts = [np.asarray(program(*(np.float32(array[r]) for array in arrays))) for r in rows]
    return np.concatenate(parts)[:count]
