"""Newton's method for the most probable hyperparameters, with several searches in lockstep.

A search is a generator: it yields a vector, and is sent the likelihood's value, gradient and
curvature there. So searches that take different paths can still be evaluated in one batch.
"""

import math
from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.linalg import lapack

from jaxsurr._types import Floats
from jaxsurr.response.families.kriging._parameters import Prior
from jaxsurr.response.fitting._quasi_newton import (
    FAILED,
    LEAST_GAIN,
    LEAST_GAIN_PER_ROW,
    MOST_STEPS,
    Optimum,
)

# The most that a step changes any hyperparameter, at first and at all.
FIRST_REACH, MOST_REACH = 1.0, 4.0
# The reach doubles after a step that gains this share of its promise, and shrinks after a loss.
GOOD_SHARE = 0.5
SHRINKAGE = 0.3
# The likelihood is evaluated no further than this beyond a soft limit, where exp would overflow.
OVERSHOOT = 2
# The last step is taken on trust if it is no longer than this, and promises under so much a row.
# It leaves about a tenth of its gain undone, which no error would show.
TRUSTED_STEP = 0.5
TRUSTED_GAIN_PER_ROW = 2e-3

type Search = Generator[Floats, tuple[Any, ...], Optimum]


class _Point(NamedTuple):
    """The slopes are along the free directions."""

    vector: Floats
    cost: float
    gradient: Floats
    curvature: Floats


def in_lockstep(
    searches: Sequence[Search], evaluate: Callable[[list[int], list[Floats]], Sequence[Any]]
) -> list[Optimum]:
    """Each search's result. `evaluate` takes the places and the vectors of those still going."""
    wanted = dict(enumerate(map(next, searches)))
    optima = {}
    while wanted:
        places = list(wanted)
        for place, answer in zip(places, evaluate(places, list(wanted.values())), strict=True):
            try:
                wanted[place] = searches[place].send(answer)
            except StopIteration as end:
                optima[place] = end.value
                del wanted[place]
    return [optima[place] for place in range(len(searches))]


def newton(
    prior: Prior, start: Floats, free: Float[np.ndarray, "k free"], rows: int, stiffness: float
) -> Search:
    """Lower minus the log posterior of so many `rows`, along the columns of `free`."""
    least_gain = LEAST_GAIN + LEAST_GAIN_PER_ROW * rows
    lowest, highest = prior.low - OVERSHOOT, prior.high + OVERSHOOT
    of_prior = free.T * prior.spread**-2 @ free

    def point_at(vector: Floats) -> Generator[Floats, tuple[Any, ...], _Point]:
        value, gradient, curvature = yield vector
        if not math.isfinite(value):
            return _Point(vector, FAILED, free[0], of_prior)
        penalty, slope = prior.penalty(vector)
        curvature = free.T @ curvature @ free + of_prior
        return _Point(vector, float(value) + penalty, (gradient + slope) @ free, curvature)

    here = yield from point_at(start.clip(lowest, highest))
    reach = FIRST_REACH
    for _ in range(MOST_STEPS * (here.cost < FAILED)):
        step, promised = _step(here, prior, free, reach, stiffness)
        vector = np.minimum(np.maximum(here.vector + free @ step, lowest), highest)
        length = np.abs(step).max()
        if promised < LEAST_GAIN + TRUSTED_GAIN_PER_ROW * rows and length <= TRUSTED_STEP:
            return Optimum(vector, here.cost - promised, rows)
        there = yield from point_at(vector)
        gain = here.cost - there.cost
        if gain > 0:
            here = _corrected(there, step, there.gradient - here.gradient)
        if max(promised, gain) < least_gain:
            break
        if gain > GOOD_SHARE * promised:
            reach = min(2 * reach, MOST_REACH)
        elif gain <= 0:
            reach = SHRINKAGE * length
    return Optimum(here.vector, here.cost, rows)


def _step(
    here: _Point, prior: Prior, free: Floats, reach: float, stiffness: float
) -> tuple[Floats, float]:
    """Newton's step, within `reach`, and the gain that it promises."""
    gradient, curvature = here.gradient, here.curvature
    # This damps a direction that is steep but has little curvature, and vanishes at the optimum.
    damping = np.diag(np.abs(gradient) / reach)
    step = -lapack.dgesv(curvature + damping, gradient)[2]

    # The soft limits that the step would end beyond are walls, whose curvature it must allow for.
    ahead = here.vector + free @ step
    if (is_held := (ahead < prior.low) | (ahead > prior.high)).any():
        gap = here.vector.clip(prior.low, prior.high) - ahead.clip(prior.low, prior.high)
        walls = 2 * stiffness * free.T * is_held
        gradient = gradient + walls @ gap
        step = -lapack.dgesv(curvature + walls @ free + damping, gradient)[2]
        return _within(reach, step, here.gradient, curvature + walls @ free * (not gap.any()))
    return _within(reach, step, gradient, curvature)


def _within(
    reach: float, step: Floats, gradient: Floats, curvature: Floats
) -> tuple[Floats, float]:
    step *= reach / max(np.abs(step).max(), reach)
    return step, -float(step @ (gradient + curvature @ step / 2))


def _corrected(point: _Point, step: Floats, change: Floats) -> _Point:
    """With a curvature that agrees with the gradient's `change` over the last step, as in BFGS."""
    expected = point.curvature @ step
    found = step @ change
    if found <= 0:
        return point
    update = change[:, None] * (change / found) - expected[:, None] * (expected / (step @ expected))
    return point._replace(curvature=point.curvature + update)
