"""A model's arrays as NumPy's or as JAX's, in float64 either way."""

from typing import Any, TypeVar

import jax
import numpy as np

from jaxsurr._types import Array, Floats

Tree = TypeVar("Tree")


def on_host[Tree](tree: Tree) -> Tree:
    """Read-only, and in one memory order, since that decides the last bit of a product."""

    def host(leaf: Array) -> Floats:
        array = np.asarray(leaf, order="C").view()
        array.flags.writeable = False
        return array[()]

    return jax.tree.map(host, tree)


def on_device[Tree](tree: Tree) -> Tree:
    """NumPy leaves would be rounded to float32 by any `jit` or `scan` outside the context."""

    def device(leaf: Any) -> Any:
        return jax.device_put(leaf) if isinstance(leaf, np.ndarray | np.generic | float) else leaf

    with jax.enable_x64(True), jax.ensure_compile_time_eval():
        return jax.tree.map(device, tree)
