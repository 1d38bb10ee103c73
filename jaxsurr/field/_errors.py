"""How far a predicted field is from the truth, and how far to expect it to be."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from jaxsurr._types import Floats
from jaxsurr.data import Grid
from jaxsurr.field.mean import Blend, LeftOut, Linear, Nearest

METHODS = ("model", "spline", "linear", "nearest")
# `std` is scaled so that its intervals would have held this share of the errors of cases left out.
COVERAGE = 0.95
# About so many cells settle that one factor.
CALIBRATED_CELLS = 5_000
# A squared error under this share of the largest is rounding.
ROUNDING = 1e-30


@dataclass(frozen=True)
class FieldError:
    """Two measures of a field's error. Both weigh each cell by its area.

    Attributes:
        relative_l2: ‖predicted - true‖ / ‖true‖.
        pointwise: the mean of |predicted - true| / |true|. It is huge if the field crosses zero.
    """

    relative_l2: float
    pointwise: float


@dataclass(frozen=True, eq=False)
class Uncertainty:
    floor: Float[np.ndarray, " cells"]  # the variance that is left even at a case
    level: Float[np.ndarray, " cells"]  # the signal variance

    def std(self, kriging_variance: float) -> Float[np.ndarray, " cells"]:
        return np.sqrt(self.floor + self.level * kriging_variance)


def field_error(predicted: Floats, true: Floats, grid: Grid, sqrt_weights: Floats) -> FieldError:
    areas = grid.cell_areas * (true != 0)
    ratios = np.abs((predicted - true) / np.where(true != 0, true, 1.0))
    pointwise = areas @ ratios / areas.sum() if areas.any() else np.nan
    return FieldError(relative_l2(predicted, true, sqrt_weights), float(pointwise))


def relative_l2(predicted: Floats, true: Floats, sqrt_weights: Floats) -> float:
    size = np.linalg.norm(true * sqrt_weights)
    return float(np.linalg.norm((predicted - true) * sqrt_weights) / size) if size else np.nan


def left_out_errors(blend: Blend, left_out: LeftOut | None, sqrt_weights: Floats) -> Floats:
    """For each condition: whether the others surround it, then the error of each of METHODS."""
    if left_out is None:
        return np.empty((0, 1 + len(METHODS)))
    plain = (method(blend.u, blend.values).left_out() for method in (Linear, Nearest))
    errors = [
        [relative_l2(*pair, sqrt_weights) for pair in zip(fields, blend.values, strict=True)]
        for fields in chain([left_out.blend, left_out.spline], plain)
    ]
    return np.column_stack([left_out.interior, *errors])


def fit_uncertainty(blend: Blend, left_out: LeftOut | None, floor: Floats) -> Uncertainty:
    """Each cell's signal variance, from the errors of the cases left out."""
    if left_out is None:
        return Uncertainty(floor, np.zeros_like(floor))
    squares = (left_out.blend - blend.values) ** 2 / blend.kriging.left_out_variances[:, None]
    cases = len(squares)
    total = squares.sum(axis=0)
    # A few cases are a noisy judge of one cell, so the whole field counts as one case more.
    typical = blend.grid.channel_means(total / cases)
    some = slice(None, None, 1 + len(total) // CALIBRATED_CELLS)
    expected = (np.maximum(total[some] - squares[:, some], 0) + typical[some]) / cases
    scores = squares[:, some] / np.maximum(expected, ROUNDING * total.max() or 1.0)
    factor = np.quantile(scores, COVERAGE) / ndtri((1 + COVERAGE) / 2) ** 2
    return Uncertainty(floor, factor * (total + typical) / (cases + 1))


def assess(
    blend: Blend, left_out: LeftOut | None, sqrt_weights: Floats, floor: Floats
) -> tuple[Floats, Uncertainty]:
    """The errors of the cases left out, and the uncertainty that they imply."""
    return left_out_errors(blend, left_out, sqrt_weights), fit_uncertainty(blend, left_out, floor)
