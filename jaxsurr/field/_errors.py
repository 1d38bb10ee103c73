"""How far a predicted field is from the truth, and how far to expect it to be."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.special import ndtri

from jaxsurr._types import Floats
from jaxsurr.data import Grid
from jaxsurr.field.mean import Blend, LeftOut, Linear, Nearest

METHODS = ("model", "spline", "linear", "nearest")


@dataclass(frozen=True)
class FieldError:
    """Both weigh each cell by its area.

    Attributes:
        relative_l2: ‖predicted - true‖ / ‖true‖.
        pointwise: the mean of |predicted - true| / |true|. It is huge if the field crosses zero.
    """

    relative_l2: float
    pointwise: float


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """A cell's variance is floor + level × Kriging's variance at the condition."""

    floor: Floats
    level: Floats


def field_error(predicted: Floats, true: Floats, grid: Grid, root: Floats) -> FieldError:
    areas = grid.cell_areas * (true != 0)
    ratios = np.abs((predicted - true) / np.where(true != 0, true, 1.0))
    pointwise = areas @ ratios / areas.sum() if areas.any() else np.nan
    return FieldError(relative_l2(predicted, true, root), float(pointwise))


def relative_l2(predicted: Floats, true: Floats, root: Floats) -> float:
    size = np.linalg.norm(true * root)
    return float(np.linalg.norm((predicted - true) * root) / size) if size else np.nan


def left_out_errors(blend: Blend, left_out: LeftOut, root: Floats) -> Floats:
    """For each condition: whether the others surround it, then the error of each of METHODS."""
    u, means = blend.recipe.u, blend.recipe.values
    plain = (method(u, means).left_out(slice(None)) for method in (Linear, Nearest))
    errors = [
        [relative_l2(*pair, root) for pair in zip(fields, means, strict=True)]
        for fields in chain([left_out.blend, left_out.spline], plain)
    ]
    return np.column_stack([left_out.interior, *errors])


def uncertainty(blend: Blend, left_out: LeftOut | None, floor: Floats, grid: Grid) -> Uncertainty:
    """The errors of cases left out, scaled so that their 95% intervals would have held."""
    if left_out is None:
        return Uncertainty(floor, np.zeros_like(floor))
    squares = (left_out.blend - blend.recipe.values) ** 2 / blend.kriging.left_out_doubts[:, None]
    cases, total = len(squares), squares.sum(axis=0)
    # A few cases are a noisy judge of one cell, so the whole field counts as one case more.
    typical = grid.channel_means(total / cases)
    some = slice(None, None, 1 + len(total) // 5_000)
    expected = (np.maximum(total[some] - squares[:, some], 0) + typical[some]) / cases
    scores = squares[:, some] / np.maximum(expected, 1e-30 * total.max() + 1e-300)
    factor = np.quantile(scores, 0.95) / ndtri(0.975) ** 2
    return Uncertainty(floor, factor * (total + typical) / (cases + 1))
