"""Type names shared by every layer."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]

type Progress = Callable[[str], None]


def silent(message: str) -> None:
    """The `Progress` that reports nothing."""


def prefixed(progress: Progress, prefix: str) -> Progress:
    return lambda stage: progress(prefix + stage)
