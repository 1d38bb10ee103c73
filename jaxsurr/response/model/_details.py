"""What a response model keeps beside its formula."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np

from jaxsurr._types import Array, Floats, Indices, Mask
from jaxsurr.response.model._boundary import Boundary
from jaxsurr.response.model._form import Form, NoiseProfile, Variance
from jaxsurr.response.model._metrics import Metrics

# Of normal errors, one in 16,000 lies further out than this many standard deviations.
SUSPECT = 4.0
# A row is unconfirmed if it is missed by this many times the other rows' RMS error.
MISSED = 5.0
MEDIAN_OF_NORMAL = 0.6745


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

    def scores(self, rows: Indices) -> dict[int, float]:
        """Studentized residuals by row number, the largest first."""
        order = rows[np.argsort(-np.abs(self.studentized[rows]))]
        return dict(zip(self.row[order].tolist(), self.studentized[order].tolist(), strict=True))

    def suspects(self) -> dict[int, float]:
        return self.scores(np.flatnonzero(self._are_suspect()))

    def unconfirmed(self) -> dict[int, float]:
        """Rows that are missed widely, but where the model did not expect to do better."""
        squares = self.press**2
        of_others = (squares.sum() - squares) / (len(squares) - 1)
        usual = np.maximum(np.sqrt(np.abs(of_others)), 1e-4 * np.ptp(self.observed))
        (rows,) = np.nonzero((np.abs(self.press) > MISSED * usual) & ~self._are_suspect())
        order = rows[np.argsort(-squares[rows])]
        return dict(zip(self.row[order].tolist(), self.press[order].tolist(), strict=True))

    def _are_suspect(self) -> Mask:
        """Where a model underrates all its errors, as it can without noise, no row is to blame."""
        sizes = np.abs(self.studentized)
        spread = np.median(sizes) / MEDIAN_OF_NORMAL
        return np.asarray(sizes > SUSPECT * max(1.0, spread / 2))


class Details(NamedTuple):
    """What `predict` does not need. A loaded model reads it on first use."""

    variance: Variance
    boundary: Boundary
    residuals: Residuals
    points: Array = None  # the rows' inputs, which format version 1 did not keep
    original: Form | None = None  # of a compressed model: the basis that `variance` is over
    noise: NoiseProfile | None = None
    outliers: Residuals | None = None  # the rows that were left out of the fit

    def relative_noise(self, x: Floats) -> Floats | float:
        return 1.0 if self.noise is None else self.noise.at(x)
