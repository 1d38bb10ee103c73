"""Newton's method for the most probable hyperparameters, with several searches in lockstep.

Every array has a leading axis for the searches that are still going. None affects another.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.response.families.kriging._parameters import Prior
from jaxsurr.response.fitting._padding import padded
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

# From some searches' places and vectors, the likelihood's value, gradient and curvature for each.
type Evaluate = Callable[[Indices, Floats], Sequence[tuple[Any, ...]]]


class Search(NamedTuple):
    """To lower minus the log posterior of so many `rows`, along the columns of `free`."""

    prior: Prior
    start: Floats
    free: Float[np.ndarray, "k free"]
    rows: int
    stiffness: float  # of the prior's soft limits


class _Terms(NamedTuple):
    """What stays the same throughout each search."""

    place: Indices
    free: Float[np.ndarray, "searches k free"]
    of_prior: Float[np.ndarray, "searches free free"]  # its curvature
    low: Floats
    high: Floats
    rows: Floats
    stiffness: Floats

    @classmethod
    def of(cls, searches: Sequence[Search]) -> "_Terms":
        priors, _, directions, rows, stiffness = zip(*searches, strict=True)
        shape = max(each.shape for each in directions)
        free = np.array([padded(each, *shape) for each in directions])
        spread, low, high = np.array([(p.spread, p.low, p.high) for p in priors]).swapaxes(0, 1)
        # A direction of padding gets a curvature, so that no step is taken along it.
        of_prior = free.mT / spread[:, None] ** 2 @ free + _diagonal(~free.any(axis=1))
        return cls(np.arange(len(free)), free, of_prior, low, high, *np.array([rows, stiffness]))

    def allowed(self, vectors: Floats) -> Floats:
        return np.minimum(np.maximum(vectors, self.low - OVERSHOOT), self.high + OVERSHOOT)


class _Points(NamedTuple):
    """The slopes are along the free directions."""

    vector: Floats
    cost: Floats
    gradient: Floats
    curvature: Floats


def newton(searches: Sequence[Search], evaluate: Evaluate) -> list[Optimum]:
    """Each search's result."""

    def points_at(terms: _Terms, vectors: Floats) -> _Points:
        value, gradient, curvature = _stacked(evaluate(terms.place, vectors))
        pairs = zip(terms.place.tolist(), vectors, strict=True)
        penalty, slope = _stacked([searches[k].prior.penalty(vector) for k, vector in pairs])
        cost = value + penalty
        if (has_failed := ~np.isfinite(cost)).any():
            cost[has_failed], gradient[has_failed], curvature[has_failed] = FAILED, 0.0, 0.0
        curvature = terms.free.mT @ curvature @ terms.free + terms.of_prior
        return _Points(vectors, cost, np.vecmat(gradient + slope, terms.free), curvature)

    terms = _Terms.of(searches)
    here = points_at(terms, terms.allowed(np.array([search.start for search in searches])))
    vectors, costs = here.vector.copy(), here.cost.copy()  # the best so far, by place
    reach = np.full(len(searches), FIRST_REACH)
    is_going = here.cost < FAILED
    for _ in range(MOST_STEPS):
        step, promised = _step(here, terms, reach)
        vector = terms.allowed(here.vector + np.matvec(terms.free, step))
        length = np.abs(step).max(axis=1)
        is_small = promised < LEAST_GAIN + TRUSTED_GAIN_PER_ROW * terms.rows
        is_trusted = is_going & is_small & (length <= TRUSTED_STEP)
        is_going &= ~is_trusted
        if not is_going.all():
            ended = terms.place[is_trusted]
            vectors[ended], costs[ended] = vector[is_trusted], (here.cost - promised)[is_trusted]
            if not is_going.any():
                break
            terms, here = _Terms(*_kept(is_going, *terms)), _Points(*_kept(is_going, *here))
            vector, step, promised, length, reach = _kept(
                is_going, vector, step, promised, length, reach
            )

        there = points_at(terms, vector)
        gain = here.cost - there.cost
        here = _either(gain > 0, _corrected(there, step, there.gradient - here.gradient), here)
        vectors[terms.place], costs[terms.place] = here.vector, here.cost
        is_going = np.maximum(promised, gain) >= LEAST_GAIN + LEAST_GAIN_PER_ROW * terms.rows
        reach = np.where(gain > 0, reach, SHRINKAGE * length)
        reach = np.where(gain > GOOD_SHARE * promised, np.minimum(2 * reach, MOST_REACH), reach)
    return list(map(Optimum, vectors, costs.tolist(), [search.rows for search in searches]))


def _step(here: _Points, terms: _Terms, reach: Floats) -> tuple[Floats, Floats]:
    """Newton's step, within `reach`, and the gain that it promises."""
    gradient, curvature = here.gradient, here.curvature
    free, low, high = terms.free, terms.low, terms.high
    # This damps a direction that is steep but has little curvature, and vanishes at the optimum.
    damped = curvature + _diagonal(np.abs(gradient) / reach[:, None])
    step = _solved(damped, -gradient)

    # The soft limits that the step would end beyond are walls, whose curvature it must allow for.
    ahead = here.vector + np.matvec(free, step)
    if (is_held := (ahead < low) | (ahead > high)).any():
        gap = here.vector.clip(low, high) - ahead.clip(low, high)
        walls = 2 * terms.stiffness[:, None, None] * free.mT * is_held[:, None]
        step = _solved(damped + walls @ free, -gradient - np.matvec(walls, gap))
        curvature = curvature + walls @ free * ~gap.any(axis=1)[:, None, None]

    step *= (reach / np.maximum(np.abs(step).max(axis=1), reach))[:, None]
    return step, -np.vecdot(step, gradient + np.matvec(curvature, step) / 2)


def _corrected(points: _Points, step: Floats, change: Floats) -> _Points:
    """With a curvature that agrees with the gradient's `change` over the last step, as in BFGS."""
    expected = np.matvec(points.curvature, step)
    found = np.vecdot(step, change)
    with np.errstate(divide="ignore", invalid="ignore"):
        update = _outer(change, found) - _outer(expected, np.vecdot(step, expected))
    update[found <= 0] = 0.0
    return points._replace(curvature=points.curvature + update)


def _either(is_first: Mask, first: _Points, second: _Points) -> _Points:
    if is_first.all():
        return first
    return _Points(*(np.where(is_first, a.T, b.T).T for a, b in zip(first, second, strict=True)))


def _kept(is_kept: Mask, *arrays: Any) -> list[Any]:
    return [each[is_kept] for each in arrays]


def _stacked(answers: Sequence[tuple[Any, ...]]) -> list[Any]:
    return list(map(np.array, zip(*answers, strict=True)))


def _solved(matrices: Floats, vectors: Floats) -> Floats:
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]


def _diagonal(vectors: Any) -> Any:
    return vectors[..., None] * np.eye(vectors.shape[-1])


def _outer(vectors: Floats, divisors: Floats) -> Floats:
    return vectors[:, :, None] * (vectors / divisors[:, None])[:, None]
