"""Type names shared by every layer."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]

# A formula written once takes the namespace `xp`, numpy or jax.numpy, and arrays that belong to it.
type Namespace = Any
type Array = Any

type Progress = Callable[[str], None]


def silent(message: str) -> None:
    """The `Progress` that reports nothing."""
