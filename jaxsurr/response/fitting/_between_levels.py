"""The error between the levels of a grid, where no held-out row lies."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicSpline

from jaxsurr._types import Floats, Indices
from jaxsurr.response.fitting._learner import Sample, Solution
from jaxsurr.response.fitting._validation import closed_form
from jaxsurr.response.model._metrics import root_mean_square

# With more levels than this, they are about as close as scattered rows would be.
MOST_LEVELS = 15
# With fewer rows on a level, leaving a row out is much like leaving its level out.
LEAST_POINTS_PER_LEVEL = 3
LINES = 32


def is_coarse(level: Indices | None, group: Indices) -> bool:
    if level is None or level.max() >= MOST_LEVELS:
        return False
    points = len(np.unique(group * MOST_LEVELS + level))
    return bool(points >= LEAST_POINTS_PER_LEVEL * (level.max() + 1))


def error_between_levels(
    solution: Solution, sample: Sample, coarse: Sequence[tuple[int, Indices]]
) -> float | None:
    """The RMSE halfway between levels, of the input where it is greatest.

    `coarse` pairs an input's position with each row's level. Two levels give no figure.
    """
    errors = [_halfway(solution, sample, j, level) for j, level in coarse if level.max() > 1]
    return max(errors, default=None)


def _halfway(solution: Solution, sample: Sample, j: int, level: Indices) -> float:
    """The larger of two estimates, since neither sees every way to go wrong."""
    form = solution.form
    values = np.bincount(level, sample.u[:, j]) / np.bincount(level)
    middles = (values[:-1] + values[1:]) / 2

    def along(settings: Floats) -> Floats:
        """(settings, lines, inputs): some rows, with the input at each setting in turn."""
        u = np.tile(sample.u[:LINES], (len(settings), 1, 1))
        u[..., j] = settings[:, None]
        return u

    between = form.mean(along(middles), np)
    variances = solution.variance.at(form.basis(along(middles), np))
    expected = root_mean_square(np.ravel(form.slope(between) * np.sqrt(variances)))
    # Leaving a level out doubles the gap, so that error is scaled down as the model's own std is.
    (inner,) = np.nonzero((level > 0) & (level < level.max()))
    left_out = closed_form(solution, sample, level, inner)
    by_leaving_out = left_out.rmse * min(1.0, expected / root_mean_square(left_out.stds))

    # A spline meets the rows just as well, so the data cannot tell which of the two is right.
    spline = CubicSpline(values, form.mean(along(values), np))
    disagreement = root_mean_square(np.ravel(between - spline(middles)))
    return max(by_leaving_out, disagreement)
