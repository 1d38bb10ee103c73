"""Ways to interpolate between cases. Conditions u are (cases, d), in [-1, 1], sorted if d is 1."""

from abc import ABC, abstractmethod
from functools import cached_property, lru_cache

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.optimize import nnls

from jaxsurr._types import Floats, Indices


class Interpolator(ABC):
    can_ring = False

    def __init__(self, u: Floats, values: Floats) -> None:
        self.u, self.values = u, values

    @abstractmethod
    def at(self, point: Floats) -> Floats:
        """The cells' values at one condition."""

    @abstractmethod
    def left_out(self, cells: slice) -> Floats:
        """Each case as the others predict it."""

    def _others(self, case: int | None) -> Indices:
        return np.flatnonzero(np.arange(len(self.u)) != case)


class Weighted(Interpolator):
    """A sum of the cases, with the same weights in every cell."""

    @abstractmethod
    def weights(self, point: Floats, without: int | None = None) -> Floats: ...

    def at(self, point: Floats) -> Floats:
        return self.weights(point) @ self.values

    def left_out(self, cells: slice) -> Floats:
        return self.left_out_weights @ self.values[:, cells]

    @cached_property
    def left_out_weights(self) -> Floats:
        return np.array([self.weights(point, case) for case, point in enumerate(self.u)])

    def _spread(self, cases: Indices, weights: Floats) -> Floats:
        return np.asarray(np.bincount(cases, weights, len(self.u)), dtype=float)


class Nearest(Weighted):
    def weights(self, point: Floats, without: int | None = None) -> Floats:
        cases = self._others(without)
        nearest = np.linalg.norm(self.u[cases] - point, axis=1).argmin()
        return self._spread(cases[[nearest]], np.ones(1))


class Linear(Weighted):
    """Within the Delaunay simplex about a point. Outside the cases, a plane through the nearest."""

    def weights(self, point: Floats, without: int | None = None) -> Floats:
        cases = self._others(without)
        if (shares := self.simplex(point, without)) is not None:
            return self._spread(cases, shares)
        nearest = np.linalg.norm(self.u[cases] - point, axis=1).argsort()[: 3 * len(point) - 1]
        middle = self.u[cases[nearest]].mean(axis=0)
        slopes = np.linalg.pinv(self.u[cases[nearest]] - middle, rcond=1e-6)
        return self._spread(cases[nearest], 1 / len(nearest) + (point - middle) @ slopes)

    def simplex(self, point: Floats, without: int | None = None) -> Floats | None:
        """Of all the mixtures of cases that average to the point, the one that stays closest."""
        offsets = (self.u[self._others(without)] - point).T
        balance = np.vstack([offsets, np.ones(offsets.shape[1])])
        wanted = np.r_[np.zeros(len(point)), 1.0]
        cost = 1e-5 * np.sum(offsets**2, axis=0)
        shares = nnls(np.vstack([balance, cost]), np.r_[wanted, 0.0], maxiter=50 * len(self.u))[0]
        return shares if np.abs(balance @ shares - wanted).max() < 1e-6 else None


class Spline(Weighted):
    """Cubic and not-a-knot, over one condition: a parabola through three cases."""

    can_ring = True
    # A case this many places away has a weight below rounding.
    REACH = 30

    def weights(self, point: Floats, without: int | None = None) -> Floats:
        cases = about(self.u, self._others(without), point, self.REACH)
        if len(cases) == 1:
            return self._spread(cases, np.ones(1))
        return self._spread(cases, _cardinal(tuple(self.u[cases, 0]))(point[0]))


@lru_cache(maxsize=64)
def _cardinal(knots: tuple[float, ...]) -> CubicSpline:
    """For each knot, the spline that is 1 there and 0 at the others."""
    return CubicSpline(knots, np.eye(len(knots)))


class Monotone(Interpolator):
    """Cubic, over one condition, without overshoot where a shock or a front passes a cell."""

    def at(self, point: Floats) -> Floats:
        return self._at(point, None, slice(None))

    def left_out(self, cells: slice) -> Floats:
        return np.array([self._at(point, case, cells) for case, point in enumerate(self.u)])

    def _at(self, point: Floats, without: int | None, cells: slice) -> Floats:
        cases = about(self.u, self._others(without), point, 2)
        with np.errstate(over="ignore"):  # slopes that all but vanish
            curve = PchipInterpolator(self.u[cases, 0], self.values[cases, cells])
        return np.asarray(curve(point[0]))


def about(u: Floats, cases: Indices, point: Floats, reach: int) -> Indices:
    """Up to `reach` of the cases on each side of a point."""
    place = np.clip(np.searchsorted(u[cases, 0], point[0]), 1, max(len(cases) - 1, 1))
    return cases[max(place - reach, 0) : place + reach]
