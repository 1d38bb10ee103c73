"""Reading a history between its snapshots, for a transient that runs early or late."""

import math

import numpy as np
from jaxtyping import Float, Int
from scipy.interpolate import CubicSpline

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr.field._traced import Traced


class Timeline(Traced):
    """Rising times (1, times), scaled to [0, 1]. It is read as a `Cloud` is."""

    traced = ("points",)

    def __init__(self, points: Float[np.ndarray, "1 times"]) -> None:
        self.points = (points - points[0, 0]) / np.ptp(points)

    def slopes(self, values: Float[np.ndarray, "times c"]) -> Float[np.ndarray, "1 times c"]:
        return CubicSpline(self.points[0], values)(self.points, 1)

    def read(
        self,
        values: Float[AnyArray, "times c"],
        slopes: Float[AnyArray, "1 times c"],
        origins: Int[AnyArray, " times"],
        shifts: Float[AnyArray, "1 times"],
        xp: Namespace = np,
    ) -> tuple[Float[AnyArray, "times c"], Float[AnyArray, " times"]]:
        """The cubic spline at each time plus its shift, and how far each is inside, from 0 to 1."""
        times = self.points[0]
        wanted = xp.take(times, origins) + _compounded(times, shifts[0], xp)
        left = xp.zeros(len(wanted), int)
        for power in reversed(range(math.ceil(math.log2(len(times))))):  # bisection
            further = xp.minimum(left + 2**power, len(times) - 2)
            left = xp.where(xp.take(times, further) <= wanted, further, left)
        width = xp.take(times, left + 1) - xp.take(times, left)
        share = (wanted - xp.take(times, left)) / width
        t = xp.where(share < 0, 0.0, xp.where(share > 1, 1.0, share))
        beyond = share - t  # in steps, past either end, where the end's tangent is followed

        def at(array: AnyArray, after: int) -> AnyArray:
            return xp.take(array, left + after, axis=0)

        rise = (t * t * (3 - 2 * t))[:, None]
        tangent = beyond / (1 + beyond * beyond)
        first = (width * (1 - t) * (t * (1 - t) + tangent))[:, None]
        second = (width * t * (tangent - t * (1 - t)))[:, None]
        level = (1 - rise) * at(values, 0) + rise * at(values, 1)
        inside = 1 / (1 + (4 * beyond * beyond) ** 2)
        return level + first * at(slopes[0], 0) + second * at(slopes[0], 1), inside


def _compounded(times: AnyArray, shifts: AnyArray, xp: Namespace) -> AnyArray:
    """Shifts add up between cases, whereas the stretches of time that they stand for multiply.

    So a shift v that grows at the rate s is followed as a velocity, to v (eˢ - 1) / s.
    """
    rates = (shifts[1:] - shifts[:-1]) / (times[1:] - times[:-1])
    s = xp.concatenate([rates[:1], (rates[1:] + rates[:-1]) / 2, rates[-1:]])
    return shifts * (1 + s / 2 * (1 + s / 3 * (1 + s / 4 * (1 + s / 5))))
