"""Types for a formula that is written once and runs in NumPy, in JAX or on an export's symbols.

It takes the namespace as `xp`, with arrays that belong to it: `Float[AnyArray, "n d"]`.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

type AnyArray = np.ndarray | jax.Array
# numpy, jax.numpy, or the symbols that record a formula for export. They share no base class.
type Namespace = Any


def holds_jax(given: Any) -> bool:
    """Whether an argument is a JAX array, or a mapping or list that has one."""
    return any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(given))


def jax_floats(given: Any) -> jax.Array:
    """A JAX array that keeps its floating type, or else takes the default one."""
    values = jnp.asarray(given)
    return values if jnp.issubdtype(values.dtype, jnp.floating) else values.astype(float)
