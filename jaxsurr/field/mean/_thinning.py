"""Cases that lie close together, through all of which a curve would magnify their noise."""

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices
from jaxsurr.field._products import squared_norms
from jaxsurr.field.mean._curves import GAP_DECIMALS, Spline

# A spline's gain is the factor by which it multiplies the cases' noise. That of linear
# interpolation is 0.71 in the middle of a gap, so this is within twice as much.
HARMLESS_GAIN = 1.3
# Past this gain, a parabola through three cases is not believed.
DOUBTFUL_GAIN = 5.0
# The noise is judged by the best-predicted cases, whose errors hold the least of anything else.
NOISE_QUANTILE = 0.25
# Between knots, no gap is this share of a neighbouring one or less, to so many decimals.
CLOSE = 0.5
RATIO_DECIMALS = 6


def safe_knots(
    u: Float[np.ndarray, "cases d"],
    values: Float[np.ndarray, "cases cells"],
    sqrt_weights: Float[np.ndarray, " cells"],
    noise: float,
    stride: int,
) -> Indices | None:
    """The cases for a curve over one condition to pass through, or None if all are safe.

    Args:
        noise: the weighted norm of a case's known sampling error.
        stride: from a cell to its neighbour in the same channel.
    """
    if u.shape[1] > 1 or len(u) < 3:
        return None
    spline = Spline(u, values)
    weights = np.array([spline.weights(middle) for middle in (u[1:] + u[:-1]) / 2])
    gains = np.linalg.norm(weights, axis=1)
    if gains.max() <= HARMLESS_GAIN:
        return None
    # What the others miss of a case is its noise and more, so it bounds the noise from above.
    contrasts = (np.eye(len(u)) - spline.left_out_weights)[1:-1]
    contrasts /= np.linalg.norm(contrasts, axis=1, keepdims=True)
    missed = np.sqrt(squared_norms(contrasts, values, sqrt_weights))
    bound = float(np.quantile(missed, NOISE_QUANTILE))
    if len(u) == 3 and gains.max() < DOUBTFUL_GAIN:
        # Any three cases lie on a parabola, so only a known or a speckled error counts as noise.
        usual = _roughness(values.mean(axis=0) * sqrt_weights, stride)
        speckle = max(_roughness(contrasts[0] @ values * sqrt_weights, stride) - usual, 0.0)
        bound = min(bound, max(noise, bound * np.sqrt(speckle)))
    # In the middle of each gap that magnifies noise: the spline less the straight line.
    gaps = np.flatnonzero(gains > HARMLESS_GAIN)
    weights[gaps, gaps] -= 0.5
    weights[gaps, gaps + 1] -= 0.5
    bends = np.sqrt(squared_norms(weights[gaps], values, sqrt_weights))
    # Where noise can be at most half of the spline's bend, it still beats a straight line.
    if np.linalg.norm(bound * gains[gaps]) <= np.linalg.norm(bends) / 2:
        return None
    return _spread_out(u[:, 0])


def _roughness(cells: Floats, stride: int) -> float:
    """The share of the variance that is independent from one cell to the next."""
    second = cells[2 * stride :] - 2 * cells[stride:-stride] + cells[: -2 * stride]
    # Of white noise, a second difference has 1 + 4 + 1 times the variance.
    return float(np.sum(second**2) / (6 * np.sum((cells - cells.mean()) ** 2) or 1.0))


def _spread_out(along: Floats) -> Indices:
    """Both ends, and the cases left once no gap is much shorter than a neighbouring one."""
    knots = np.arange(len(along))
    while len(knots) > 2:
        gaps = np.pad(np.diff(along[knots]), 1)
        ratios = (gaps[1:-1] / np.maximum(gaps[:-2], gaps[2:])).round(RATIO_DECIMALS)
        if ratios[gap := ratios.argmin()] > CLOSE:
            break
        # Of the gap's two cases, the one beside the shorter gap goes; never an end.
        before, _, after = gaps[gap : gap + 3].round(GAP_DECIMALS)
        knots = np.delete(knots, gap + 1 if gap == 0 or 0 < after <= before else gap)
    return knots
