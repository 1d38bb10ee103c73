"""Type names shared by every layer."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

# A formula written once takes the namespace `xp`, numpy or jax.numpy, and arrays that belong to it.
Namespace: TypeAlias = Any
Array: TypeAlias = Any

Progress: TypeAlias = Callable[[str], None]
