"""Cases that lie close together, through all of which a curve would magnify their noise."""

import numpy as np

from jaxsurr._types import Floats, Indices
from jaxsurr.field.mean._interpolators import Interpolator, Spline, about

# A spline's gain is the most by which it multiplies the cases' noise. That of linear interpolation
# is 0.71 in the middle of a gap, so this is within twice as much.
HARMLESS_GAIN = 1.3
# Past this gain, a parabola through three cases is not believed.
DOUBTFUL_GAIN = 5.0
# Between knots, no gap is this share of a neighbouring one or less.
CLOSE = 0.5


class Thinned(Interpolator):
    """A curve through the `knots` alone, plus the linear interpolation of what that misses."""

    def __init__(
        self, u: Floats, values: Floats, curve: type[Interpolator], knots: Indices
    ) -> None:
        super().__init__(u, values)
        self._curve, self._knots = curve, knots
        self.can_ring = curve.can_ring

    def at(self, point: Floats) -> Floats:
        return self._at(point, None, slice(None))

    def left_out(self, cells: slice) -> Floats:
        return np.array([self._at(point, case, cells) for case, point in enumerate(self.u)])

    def _at(self, point: Floats, without: int | None, cells: slice) -> Floats:
        cases, values = self._others(without), self.values[:, cells]
        knots = about(self.u, self._knots, point, Spline.REACH)
        if without in knots:  # the nearest case takes its place
            nearest = cases[np.abs(self.u[cases, 0] - self.u[without, 0]).round(9).argmin()]
            knots = np.union1d(knots[knots != without], [nearest])
        if len(knots) == 1:
            return np.asarray(values[knots[0]])
        curve = self._curve(self.u[knots], values[knots])
        along, result = self.u[cases, 0], curve.at(point)
        right = np.clip(np.searchsorted(along, point[0]), 1, len(cases) - 1)
        share = np.clip((point[0] - along[right - 1]) / (along[right] - along[right - 1]), 0, 1)
        for case, weight in ((cases[right - 1], 1 - share), (cases[right], share)):
            if case not in knots:
                result = result + weight * (values[case] - curve.at(self.u[case]))
        return result


def safe_knots(
    u: Floats, values: Floats, root: Floats, noise: float, stride: int
) -> Indices | None:
    """The cases for a curve over one condition to pass through, or None if all are safe.

    Args:
        noise: the norm of a case's known sampling error, after multiplying by `root`.
        stride: from a cell to its neighbour in the same channel.
    """
    if u.shape[1] > 1 or len(u) < 3:
        return None
    spline, middles = Spline(u, values), (u[1:] + u[:-1]) / 2
    weights = np.array([spline.weights(point) for point in middles])
    gains = np.linalg.norm(weights, axis=1)
    if gains.max() <= HARMLESS_GAIN:
        return None
    # What the others miss of a case is its noise and more, so it bounds the noise from above.
    contrasts = (np.eye(len(u)) - spline.left_out_weights)[1:-1]
    contrasts /= np.linalg.norm(contrasts, axis=1, keepdims=True)
    missed = contrasts @ values * root
    bound = float(np.quantile(np.linalg.norm(missed, axis=1), 0.25))
    if len(u) == 3 and gains.max() < DOUBTFUL_GAIN:
        # Any three cases lie on a parabola, so only a known or a speckled error counts as noise.
        speckle = _roughness(missed[0], stride) - _roughness(values.mean(axis=0) * root, stride)
        bound = min(bound, max(noise, bound * np.sqrt(max(speckle, 0.0))))
    loud = np.flatnonzero(gains > HARMLESS_GAIN)
    weights[loud, loud] -= 0.5
    weights[loud, loud + 1] -= 0.5
    bends = weights[loud] @ values * root
    # Where noise can be at most half of the spline's bend, it still beats a straight line.
    if np.linalg.norm(bound * gains[loud]) <= np.linalg.norm(bends) / 2:
        return None
    return _spread_out(u[:, 0])


def _roughness(cells: Floats, stride: int) -> float:
    """The share of the variance that is independent from one cell to the next."""
    second = cells[2 * stride :] - 2 * cells[stride:-stride] + cells[: -2 * stride]
    return float(np.sum(second**2) / (6 * np.sum((cells - cells.mean()) ** 2) or 1.0))


def _spread_out(along: Floats) -> Indices:
    """Both ends, and the cases left once no gap is much shorter than a neighbouring one."""
    knots = np.arange(len(along))
    while len(knots) > 2:
        gaps = np.pad(np.diff(along[knots]), 1)
        ratios = (gaps[1:-1] / np.maximum(gaps[:-2], gaps[2:])).round(6)
        if ratios[gap := ratios.argmin()] > CLOSE:
            break
        # Of the gap's two cases, the one beside the shorter gap goes; never an end.
        is_right = gap == 0 or 0 < gaps[gap + 2].round(9) <= gaps[gap].round(9)
        knots = np.delete(knots, gap + is_right)
    return knots
