"""How far a predicted field is from the truth, and how far to expect it to be."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri

from jaxsurr._types import Floats, Indices
from jaxsurr.data import Grid
from jaxsurr.field._products import bands
from jaxsurr.field._statistics import channel_moments
from jaxsurr.field.mean import Blend, LeftOut, Linear, Nearest

METHODS = ("model", "spline", "linear", "nearest")
# `std` is scaled so that its intervals would have held this share of the errors of cases left out.
COVERAGE = 0.95
# About so many cells settle that one factor.
CALIBRATED_CELLS = 5_000
# A squared error under this share of the largest is rounding.
ROUNDING = 1e-30
# Cases that vary by less than this share of their level are one constant.
UNIFORM = 1e-12
# A field's level hides an error that is this many times larger beside the variation alone.
HIDDEN = 2.0


@dataclass(frozen=True)
class FieldError:
    """Measures of a field's error. All weigh each cell by its area.

    Attributes:
        relative_l2: ‖predicted - true‖ / ‖true‖.
        pointwise: the mean of |predicted - true| / |true|. It is huge if the field crosses zero.
        of_variation: ‖predicted - true‖ over the `variation` of the model's cases.
            Unlike the others, it does not shrink when a constant is added to a pressure.
    """

    relative_l2: float
    pointwise: float
    of_variation: float


@dataclass(frozen=True, eq=False)
class Uncertainty:
    floor: Float[np.ndarray, " cells"]  # the variance that is left even at a case
    level: Float[np.ndarray, " cells"]  # the signal variance

    def std(self, kriging_variance: float) -> Float[np.ndarray, " cells"]:
        return np.sqrt(self.floor + self.level * kriging_variance)


def variation(values: Float[np.ndarray, "cases cells"], grid: Grid, sqrt_weights: Floats) -> float:
    """The RMS norm of the cases about each channel's mean over all of them. NaN if it is zero."""
    level, variance = channel_moments(grid, values, np.zeros((len(values), 1)))
    squares = sqrt_weights**2
    size = np.sqrt(variance @ squares)
    return float(size) if size > UNIFORM * np.sqrt(level**2 @ squares) else np.nan


def field_error(
    predicted: Floats, true: Floats, grid: Grid, sqrt_weights: Floats, variation: float
) -> FieldError:
    areas = grid.cell_areas * (true != 0)
    ratios = np.abs((predicted - true) / np.where(true != 0, true, 1.0))
    pointwise = areas @ ratios / areas.sum() if areas.any() else np.nan
    distance = float(np.linalg.norm((predicted - true) * sqrt_weights))
    size = float(np.linalg.norm(true * sqrt_weights))
    relative_l2 = distance / size if size else np.nan
    return FieldError(relative_l2, float(pointwise), distance / variation)


def assess(
    blend: Blend, left_out: LeftOut | None, sqrt_weights: Floats, floor: Floats
) -> tuple[Floats, Uncertainty]:
    """The errors of the cases left out, and the uncertainty that they imply.

    For each condition, the errors say whether the others surround it, then give each of METHODS'.
    """
    if left_out is None:
        return np.empty((0, 1 + len(METHODS))), Uncertainty(floor, np.zeros_like(floor))
    cases, cells = blend.values.shape
    plain = [method(blend.u, blend.values) for method in (Linear, Nearest)]
    variances = blend.kriging.left_out_variances[:, None]
    some = np.arange(0, cells, 1 + cells // CALIBRATED_CELLS)
    norms = np.zeros((1 + len(METHODS), cases))
    totals, sampled = [], []
    for band in bands(len(METHODS) * cases, cells):
        known = blend.values[:, band].astype(float)
        fields = [left_out.blend[:, band], left_out.spline[:, band]]
        squares = [(each - known) ** 2 for each in fields + [m.left_out(band) for m in plain]]
        norms += [each @ sqrt_weights[band] ** 2 for each in (known**2, *squares)]
        scaled = squares[0] / variances
        totals.append(scaled.sum(axis=0))
        sampled.append(scaled[:, some[(band.start <= some) & (some < band.stop)] - band.start])
    errors = np.sqrt(norms[1:] / np.where(norms[0] > 0, norms[0], np.nan))
    level = _level(blend.grid, np.concatenate(totals), some, np.hstack(sampled))
    return np.column_stack([left_out.interior, *errors]), Uncertainty(floor, level)


def _level(
    grid: Grid,
    total: Float[np.ndarray, " cells"],
    some: Indices,
    squares: Float[np.ndarray, "cases some"],
) -> Float[np.ndarray, " cells"]:
    """Each cell's signal variance, from its cases' squared errors over Kriging's variance.

    `total` sums those for every cell, and `squares` holds them for `some`.
    """
    cases = len(squares)
    # A few cases are a noisy judge of one cell, so the whole field counts as one case more.
    typical = grid.channel_means(total / cases)
    expected = (np.maximum(total[some] - squares, 0) + typical[some]) / cases
    scores = squares / np.maximum(expected, ROUNDING * total.max() or 1.0)
    factor = np.quantile(scores, COVERAGE) / ndtri((1 + COVERAGE) / 2) ** 2
    return np.asarray(factor * (total + typical) / (cases + 1))
