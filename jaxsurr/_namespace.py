"""Types for a formula that is written once and runs in NumPy, in JAX or on an export's symbols.

It takes the namespace as `xp`, with arrays that belong to it: `Float[AnyArray, "n d"]`.
"""

from typing import Any

import jax
import numpy as np

type AnyArray = np.ndarray | jax.Array
# numpy, jax.numpy, or the symbols that record a formula for export. They share no base class.
type Namespace = Any
