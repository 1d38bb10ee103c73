"""Optimal Latin hypercubes in the unit cube.

Swapping two coordinates at a time improves one pair of points a step. Here every point is pushed
away from its neighbours at once, and each column is then put back in its strata by rank.

The aim is the maximin Latin hypercube of Morris and Mitchell (1995), "Exploratory designs for
computational experiments", with low correlations as a second criterion. Where other inputs have
levels, the runs of each combination are Latin too, as in Qian (2012), "Sliced Latin hypercube
designs".
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxsurr._types import Floats, Indices
from jaxsurr.doe.planning._balance import level_coordinates
from jaxsurr.doe.planning._region import Region

if TYPE_CHECKING:  # JAX is slow to import, and small designs do without it
    from jaxtyping import Float

    from jaxsurr._namespace import AnyArray, Namespace

SQUARINGS = 4  # of 1 / distance², so that a neighbour's push falls as the 32nd power
LEAST_RATIO = 0.02  # its powers stay normal numbers, which processors are far quicker with
NEAREST, FARTHEST = 1e-7, 1e4  # squared distances: float32's rounding, and beyond any in the cube
TINY = 1e-12  # added to a divisor, so that a constant input has no correlation
MOMENTUM = 0.6  # carries points through the ranking, which undoes small moves
RATE, LAST_SHARE = 0.075, 0.02  # the step size falls linearly to this share, so that points settle
MOST_CROWDING = 3.0  # a point with a close neighbour moves up to this many times as far
RANKED_SHARE = 0.85  # of the steps; in the rest, points move only within their strata
CORRELATION = 0.01  # below this it is left alone
CORRELATION_PENALTY = 10  # 0.01 more of it costs as much as a tenth of the least distance
DECORRELATION = 0.8  # the share of the excess that a step removes; all of it would overshoot
JUMP_EVERY, JUMP_CANDIDATES = 8, 256  # steps, which leaves points time to settle; and places
# Within a stratum a point keeps clear of the edges, and so of its neighbours in that input.
STRATUM = np.array([0.1, 0.5, 0.9])
BLOCK = 512  # points whose distances to all the others are held at once
# With so few pairs of points, NumPy is done before a call of JAX would have begun.
FEW_PAIRS = 160**2


def hypercube(
    region: Region, sizes: Sequence[int], fixed: Floats, codes: Indices, random: np.random.Generator
) -> Floats:
    """Groups of `sizes` points, each Latin, that fill the region jointly with the `fixed` ones.

    `codes` has the levels of the new points, and then of the fixed ones.
    """
    groups = [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes), strict=True)]
    taken = [fixed] + [fixed[:0]] * (len(sizes) - 1)
    strata = [_strata(region, size, old, random) for size, old in zip(sizes, taken, strict=True)]
    x = region.sample(sum(sizes), random)
    runs, inputs = x.shape
    offsets = level_coordinates(codes, inputs)
    slices = [_Slices(codes[group]) for group in groups]
    steps = min(45 + 1500 * inputs // runs, 200)  # few points in many inputs settle slowest
    cells = np.empty((3, *x.shape))  # the low end, middle and high end of each point's strata
    velocity = np.zeros_like(x)
    allowed = best = x
    best_merit = -np.inf
    # Removing more effects than the runs can spare would only crowd them together.
    indicators = offsets[:runs] - offsets[:runs].mean(axis=0)
    indicators = indicators[:, : indicators.shape[1] * (2 * indicators.shape[1] <= runs)]
    to_levels = np.linalg.pinv(indicators)

    for step in range(steps):
        if step < RANKED_SHARE * steps:
            for group, sliced, places in zip(groups, slices, strata, strict=True):
                cells[:, sliced.order(x[group]) + group.start, np.arange(inputs)] = places
            x = cells[1].copy()
        else:
            x = np.clip(x, cells[0], cells[2])
        x = allowed = np.where(region.allows(x)[:, None], x, allowed)

        push, nearest = _repulsion(x, fixed, offsets)
        crowding = np.minimum((nearest.mean() / nearest) ** 4, MOST_CROWDING)
        rate = RATE * np.sqrt(inputs) * (1 + LAST_SHARE - step / steps)
        velocity = MOMENTUM * velocity + rate * crowding[:, None] * push
        moved = x + velocity
        merit = np.log(nearest.min()) / 2
        if not region.constraint:  # a constrained region is itself correlated
            for end in {sizes[0], runs}:
                worst = np.abs(_excess_correlation(x[:end], fixed)).max()
                merit -= CORRELATION_PENALTY * max(worst - CORRELATION, 0.0)
                moved[:end] -= (
                    DECORRELATION * (moved[:end] - 0.5) @ _excess_correlation(moved[:end], fixed)
                )
        if codes.size:  # so that no level has its runs mostly at one end of a range
            moved -= DECORRELATION * indicators @ (to_levels @ (moved - moved.mean(axis=0)))
        if len(fixed) and (step + 1) % JUMP_EVERY == 0 and step + JUMP_EVERY < RANKED_SHARE * steps:
            # A point behind a fixed one cannot push it aside, so it jumps to a gap.
            candidates = region.sample(JUMP_CANDIDATES, random)
            moved[nearest.argmin()] = _farthest(candidates, np.concatenate([x, fixed]))
        if merit > best_merit:
            best, best_merit = x, merit
        x = moved
    return best


class _Slices:
    """Ranks points so that each combination of levels has one in every part of each range."""

    def __init__(self, codes: Indices) -> None:
        _, self._combination, counts = np.unique(
            codes, axis=0, return_inverse=True, return_counts=True
        )
        self._is_sliced = len(counts) > 1 and counts.min() > 1
        shares = np.concatenate([(np.arange(count) + 0.5) / count for count in counts])
        self._parts = np.floor(shares * counts.min())[:, None]  # by combination, and then by rank

    def order(self, x: Floats) -> Indices:
        """For each input, the points from its lowest stratum to its highest."""
        if not self._is_sliced:
            return np.argsort(x, axis=0)
        by_combination = np.lexsort((x, np.broadcast_to(self._combination[:, None], x.shape)), 0)
        parts = np.empty_like(x)
        np.put_along_axis(parts, by_combination, self._parts, axis=0)
        return np.lexsort((x, parts), axis=0)


def _farthest(candidates: Floats, points: Floats) -> Floats:
    from jaxsurr._neighbours import neighbour_tree  # slow to import, and only an extension needs it

    return np.asarray(candidates[neighbour_tree(points).query(candidates)[0].argmax()])


def _strata(region: Region, size: int, fixed: Floats, random: np.random.Generator) -> Floats:
    """(low, middle, high) of `size` strata of each input, as far as can be from the taken ones."""
    count = size + len(fixed)
    chosen = []
    for taken in np.clip(region.shares(fixed) * count, 0, count - 1).astype(int).T:
        empty = np.setdiff1d(np.arange(count), taken)
        evenly = (np.arange(size) + random.random()) * (len(empty) / size)
        chosen.append(empty[evenly.astype(int)])
    return region.quantiles((np.transpose(chosen) + STRATUM[:, None, None]) / count)


def _excess_correlation(x: Floats, fixed: Floats) -> Floats:
    """Correlations between the inputs, less what is tolerated."""
    centred = np.concatenate([x, fixed])
    centred -= np.ones(len(centred)) @ centred / len(centred)
    products = centred.T @ centred
    norms = np.sqrt(products.diagonal()) + TINY  # a constant input has r = 0
    correlation = products / norms / norms[:, None]
    correlation.flat[:: len(norms) + 1] = 0.0
    return np.asarray(correlation - np.minimum(np.maximum(correlation, -CORRELATION), CORRELATION))


def _repulsion(x: Floats, fixed: Floats, offsets: Floats) -> tuple[Floats, Floats]:
    """Each point's offset from its neighbours' weighted mean, and the nearest's distance²."""
    every = np.hstack([np.concatenate([x, fixed]) - 0.5, offsets]).astype(np.float32)
    # With |a|² and 1 appended, one product gives the distances and another the weighted means.
    lengths = np.vecdot(every, every)[:, None]
    ones = np.ones_like(lengths)
    left = np.concatenate([-2 * every, lengths, ones], axis=1)
    right = np.concatenate([every, ones, lengths], axis=1)
    neighbours = partial(_neighbours, np) if len(x) * len(every) <= FEW_PAIRS else _compiled()
    size = math.ceil(len(x) / math.ceil(len(x) / BLOCK))  # equal blocks are compiled once
    sums = np.empty((len(x), right.shape[1]))
    nearest = np.empty(len(x))
    for start in (*range(0, len(x) - size, size), len(x) - size):
        block = slice(start, start + size)
        sums[block], nearest[block] = neighbours(left[block], right, start)
    push = every[: len(x)] - sums[:, :-2] / sums[:, -2:-1]
    return push[:, : x.shape[1]], nearest


@cache
def _compiled() -> Callable[..., Any]:
    import jax  # slow to import

    from jaxsurr._compiled import jit
    from jaxsurr._placement import on_cpu

    program = jit(partial(_neighbours, jax.numpy))

    def neighbours(*arguments: Any) -> Any:
        with on_cpu():  # the host waits for each block
            return program(*arguments)

    return neighbours


def _neighbours(
    xp: "Namespace", left: "Float[AnyArray, 'block k']", right: "Float[AnyArray, 'n k']", start: int
) -> "tuple[Float[AnyArray, 'block k'], Float[AnyArray, ' block']]":
    """For the points from `start` on: the others' weighted sum, and the least squared distance."""
    itself = xp.arange(len(left))[:, None] + start == xp.arange(len(right))
    squared = xp.where(itself, FARTHEST, xp.maximum(left @ right.T, NEAREST))
    nearest = squared.min(axis=1)
    weights = xp.maximum(nearest[:, None] / squared, LEAST_RATIO)
    for _ in range(SQUARINGS):
        weights = weights * weights
    return weights @ right, nearest
