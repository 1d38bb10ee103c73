"""How the error's variance changes over the conditions: with the gaps, and from end to end.

Over conditions that span decades, the cases crowd at one end and the errors differ by orders of
magnitude, so a variance that depends on plain distance alone is wrong nearly everywhere.
"""

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Mask
from jaxsurr.field.mean._kriging import LOG_NOISE_BOUNDS, WARP_BOUNDS, Kriging
from jaxsurr.response import warp

# Any three cases are evenly spaced under some warp, so it takes four to show a logarithmic design.
FEWEST_FOR_WARP = 4
# The warps that are tried stretch one end at least 20 times more than the other, so far apart.
LEAST_BEND = 3.0
BEND_STEP = 0.25
# A design is even if no gap is this many times another.
EVEN = 2.0
# A trend is fitted to so many inner cases for each of its coefficients, and believed if it leaves
# at most this share of the variance of those cases, each left out.
CASES_PER_COEFFICIENT = 2
MOST_LEFT = 0.7
# A squared error under this share of the largest is rounding.
ROUNDING = 1e-20


class TrendingKriging(Kriging):
    """Its variances are multiplied by exp(trend · the warped condition), within the cases."""

    def __init__(
        self, u: Floats, values: Floats, kernel: str, hyperparameters: Floats, trend: Floats
    ) -> None:
        super().__init__(u, values, kernel, hyperparameters)
        self._trend = trend

    def variance(self, point: Floats) -> float:
        return super().variance(point) * float(self._factor(point))

    @property
    def left_out_variances(self) -> Float[np.ndarray, " cases"]:
        return super().left_out_variances * self._factor(self.u)

    def _factor(self, points: Floats) -> Floats:
        return np.exp(self.warped(np.clip(points, -1, 1)) @ self._trend)


def unfitted_hyperparameters(d: int, bend: float = 0.0) -> Floats:
    """For cases that are too few to fit Kriging to."""
    return np.r_[np.zeros(d), np.full(d, bend), min(LOG_NOISE_BOUNDS)]


def evening_bend(u: Float[np.ndarray, "cases d"]) -> float | None:
    """The strong warp under which cases over one condition are evenly spaced, if there is one."""
    if u.shape[1] > 1 or len(u) < FEWEST_FOR_WARP:
        return None
    bends = np.outer([-1, 1], np.arange(LEAST_BEND, 2 * max(WARP_BOUNDS), BEND_STEP)).ravel()
    gaps = np.diff(warp(u, bends, np), axis=0)
    unevenness = gaps.max(axis=0) / gaps.min(axis=0)
    return float(bends[unevenness.argmin()]) if unevenness.min() < EVEN else None


def variance_trend(
    kriging: Kriging, squares: Float[np.ndarray, " cases"], interior: Mask
) -> Float[np.ndarray, " d"] | None:
    """The slopes of log(a left-out case's squared error / Kriging's variance), if they are real."""
    scores = (squares / kriging.left_out_variances)[interior]
    design = np.c_[np.ones(len(scores)), kriging.warped(kriging.u[interior])]
    if len(scores) < CASES_PER_COEFFICIENT * design.shape[1] or not scores.any():
        return None
    logs = np.log(scores + ROUNDING * scores.max())
    inverse = np.linalg.pinv(design)
    leverages = np.einsum("ij,ji->i", design, inverse)
    missed = (logs - design @ inverse @ logs) / np.maximum(1 - leverages, ROUNDING)
    by_mean = (logs - logs.mean()) / (1 - 1 / len(logs))
    if not missed @ missed < MOST_LEFT * by_mean @ by_mean:
        return None
    # Shrunk by the share that chance explains.
    return np.asarray((inverse @ logs)[1:] * (1 - missed @ missed / (by_mean @ by_mean)))
