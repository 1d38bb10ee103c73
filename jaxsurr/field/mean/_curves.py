"""Piecewise cubic curves over one condition: the spline, and one that does not overshoot."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache

import numpy as np
from jaxtyping import Float
from scipy.interpolate import CubicSpline

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.field._products import CACHE_DIVISOR, bands
from jaxsurr.field._traced import Traced
from jaxsurr.field.mean._interpolators import RINGING, Interpolator, Point, Weighted

# How many knots on each side of a point decide the curve there. A spline's weights fall by 0.27 a
# knot, so beyond these they are below rounding.
SPLINE_REACH = 30
MONOTONE_REACH = 2
# Past so many values, slopes would double the memory, so those about a point are found afresh.
MOST_TABULATED = 2**25
# Gaps are compared to this many decimals, so that rounding does not choose between equal ones.
GAP_DECIMALS = 9


class Curve(Traced):
    """A cubic Hermite curve through some of the cases, the knots, continued by its end pieces.

    What it misses of the other cases is interpolated linearly, so every case is reproduced.
    """

    traced = ("along", "knots", "heights", "slopes", "misses")

    def __init__(
        self,
        along: Float[np.ndarray, " cases"],
        values: Float[np.ndarray, "cases columns"],
        is_knot: Mask,
        slopes: Callable[[Floats, Floats], Floats],
    ) -> None:
        self.along = along
        self.knots = along[is_knot]
        self.heights = values if is_knot.all() else values[is_knot]
        self.slopes = slopes(self.knots, self.heights)
        self.misses = None
        if not is_knot.all():
            self.misses = np.zeros_like(values)
            self.misses[~is_knot] = values[~is_knot] - [self._cubic(x, np) for x in along[~is_knot]]

    def at(self, x: Float[AnyArray, ""], xp: Namespace = np) -> Float[AnyArray, " columns"]:
        if self.misses is None:
            return self._cubic(x, xp)
        left, _, t = _interval(self.along, x, xp)
        t = xp.where(t < 0, 0.0, xp.where(t > 1, 1.0, t))  # `clip` halves the slope at its limits
        return self._cubic(x, xp) + (1 - t) * self.misses[left] + t * self.misses[left + 1]

    def _cubic(self, x: Float[AnyArray, ""], xp: Namespace) -> Float[AnyArray, " columns"]:
        left, width, t = _interval(self.knots, x, xp)
        rise = t * t * (3 - 2 * t)
        bulge = width * t * (1 - t)
        level = (1 - rise) * self.heights[left] + rise * self.heights[left + 1]
        return level + bulge * (1 - t) * self.slopes[left] - bulge * t * self.slopes[left + 1]


class _Cubic(Interpolator):
    """`knots` are the cases that the cubic passes through; by default all of them."""

    def __init__(self, u: Floats, values: Floats, knots: Indices | None = None) -> None:
        super().__init__(u, values)
        self._is_knot = np.full(len(u), knots is None)
        self._is_knot[[] if knots is None else knots] = True

    def _folds(self, reach: int) -> Iterator[tuple[int, Indices, Mask]]:
        """For each case left out: the others that decide the curve there, and which are knots."""
        along = self.u[:, 0]
        for case, others in enumerate(~np.eye(len(along), dtype=bool)):
            is_knot = self._is_knot & others
            if self._is_knot[case]:  # the nearest case takes its place
                gaps = np.abs(along - along[case]).round(GAP_DECIMALS)
                is_knot[np.where(others, gaps, np.inf).argmin()] = True
            used = _deciding(is_knot, others, case, reach)
            yield case, used, is_knot[used]


class Spline(_Cubic, Weighted):
    """The not-a-knot cubic spline, which through three cases is a parabola."""

    handicap = RINGING
    traced = ("values", "_cardinal")

    def weights(self, point: Point, xp: Namespace = np) -> Float[AnyArray, " cases"]:
        return self._cardinal.at(point[0], xp)

    @cached_property
    def left_out_weights(self) -> Float[np.ndarray, "cases cases"]:
        if len(self.u) == 2:
            return 1 - np.eye(2)
        weights = np.zeros((len(self.u),) * 2)
        for case, used, is_knot in self._folds(SPLINE_REACH):
            curve = Curve(self.u[used, 0], np.eye(len(used)), is_knot, _spline_slopes)
            weights[case, used] = curve.at(self.u[case, 0])
        return weights

    @cached_property
    def _cardinal(self) -> Curve:
        """For each case, the curve that is 1 there and 0 at the others."""
        return Curve(self.u[:, 0], np.eye(len(self.u)), self._is_knot, _spline_slopes)


class Monotone(_Cubic):
    """PCHIP (Fritsch and Butland, 1984), which does not overshoot where a shock passes a cell."""

    traced = ("_curve",)

    def at(self, point: Point, xp: Namespace = np) -> Float[AnyArray, " cells"]:
        if xp is not np or self.values.size <= MOST_TABULATED:
            return self._curve.at(point[0], xp)
        following = int(np.count_nonzero(self.u[:, 0] < point[0]))
        used = _deciding(self._is_knot, np.ones_like(self._is_knot), following, MONOTONE_REACH)
        parts = bands(CACHE_DIVISOR * len(used), self.values.shape[1])
        pieces = (self._piece(used, self._is_knot[used], part) for part in parts)
        return np.concatenate([piece.at(point[0]) for piece in pieces])

    def left_out(self, cells: slice = slice(None)) -> Float[np.ndarray, "cases cells"]:
        predicted = np.empty(self.values[:, cells].shape)
        for case, used, is_knot in self._monotone_folds:
            predicted[case] = self._piece(used, is_knot, cells).at(self.u[case, 0])
        return predicted

    @cached_property
    def _monotone_folds(self) -> list[tuple[int, Indices, Mask]]:
        return list(self._folds(MONOTONE_REACH))

    @cached_property
    def _curve(self) -> Curve:
        return self._piece(slice(None), self._is_knot, slice(None))

    def _piece(self, cases: Indices | slice, is_knot: Mask, cells: slice) -> Curve:
        heights = self.values[cases, cells].astype(float, copy=False)
        return Curve(self.u[cases, 0], heights, is_knot, _monotone_slopes)


def _interval(knots: Floats, x: Float[AnyArray, ""], xp: Namespace) -> tuple[int, float, float]:
    """The interval that holds x or is nearest to it, its width, and x as a share of that."""
    left = xp.count_nonzero(knots[1:-1] < x)
    width = knots[left + 1] - knots[left]
    return left, width, (x - knots[left]) / width


def _deciding(is_knot: Mask, is_known: Mask, case: int, reach: int) -> Indices:
    """The cases that decide a curve just before a case: its knots, and the two known beside it."""
    return np.union1d(_about(is_knot, case, reach), _about(is_known, case, 1))


def _about(is_chosen: Mask, case: int, reach: int) -> Indices:
    """Up to `reach` of the chosen cases on each side of the interval nearest to a case."""
    chosen = np.flatnonzero(is_chosen)
    place = 1 + np.count_nonzero(chosen[1:-1] < case)
    return chosen[max(place - reach, 0) : place + reach]


def _spline_slopes(knots: Floats, heights: Floats) -> Floats:
    return _cardinal_slopes(tuple(knots)) @ heights


@lru_cache(maxsize=16)  # the mean, the RMS and the baselines all ask for the same knots
def _cardinal_slopes(knots: tuple[float, ...]) -> Floats:
    return CubicSpline(knots, np.eye(len(knots)))(knots, 1)


def _monotone_slopes(knots: Floats, heights: Floats) -> Floats:
    """Those of SciPy's `PchipInterpolator`, which takes five times as long to give them."""
    widths = np.diff(knots)[:, None]
    secants = np.diff(heights, axis=0) / widths
    if len(knots) == 2:
        return np.repeat(secants, 2, axis=0)
    # Inside, a weighted harmonic mean of the two secants, or zero if they differ in sign.
    before, after = secants[:-1], secants[1:]
    share = (2 * widths[1:] + widths[:-1]) / (3 * (widths[1:] + widths[:-1]))
    product = np.maximum(before * after, 0)
    inner = product / np.where(product > 0, share * after + (1 - share) * before, 1.0)
    # At each end, the slope of a parabola, held between 0 and 3 times the end's secant.
    own, beside = secants[[0, -1]], secants[[1, -2]]
    ends = own + (own - beside) * (widths[[0, -1]] / (widths[[0, -1]] + widths[[1, -2]]))
    ends = np.clip(ends, np.minimum(3 * own, 0), np.maximum(3 * own, 0))
    return np.vstack([ends[0], inner, ends[1]])
