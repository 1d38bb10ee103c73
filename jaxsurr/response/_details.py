"""What a response model keeps beside its formula."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np

from jaxsurr._types import Array
from jaxsurr.response._boundary import Boundary
from jaxsurr.response._form import Form, Variance
from jaxsurr.response._metrics import Metrics

# Of normal errors, one in 16,000 lies further out than this many standard deviations.
SUSPECT = 4.0


@dataclass(frozen=True)
class Summary:
    name: str
    description: str
    inputs: tuple[str, ...]
    response: str
    metrics: Metrics
    units: tuple[str, ...] = ()  # from a file's row of units: the inputs', then the response's
    compression_error: float = 0.0  # RMS, from the model that this one is a compression of


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Residuals:
    row: Array
    observed: Array
    residual: Array
    studentized: Array
    press: Array
    held_out: Array

    def suspects(self) -> dict[int, float]:
        sizes = np.abs(self.studentized)
        order = np.argsort(-sizes)[: np.sum(sizes > SUSPECT)]
        return dict(zip(self.row[order].tolist(), self.studentized[order].tolist(), strict=True))


class Details(NamedTuple):
    """What `predict` does not need. A loaded model reads it on first use."""

    variance: Variance
    boundary: Boundary
    residuals: Residuals
    points: Array = None  # the rows' inputs, which format version 1 did not keep
    original: Form | None = None  # of a compressed model: the basis that `variance` is over
