"""Optimal Latin hypercubes in the unit cube.

Swapping two coordinates at a time improves one pair of points a step. Here every point is pushed
away from its neighbours at once, and each column is then put back on its levels by rank.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from jaxsurr._types import Array, Floats, Namespace
from jaxsurr.doe.planning._region import Region

SQUARINGS = 4  # of 1 / distance², so that a neighbour's push falls as the 32nd power
MOMENTUM = 0.6
RANKED_SHARE = 0.85  # of the steps; in the rest, points move only within their strata
CORRELATION = 0.01  # below this it is left alone
# Within a stratum a point keeps clear of the edges, and so of its neighbours in that input.
STRATUM = np.array([0.1, 0.5, 0.9])
BLOCK = 512
# With so few pairs of points, NumPy is done before a call of JAX would have begun.
FEW_PAIRS = 160**2


def hypercube(
    region: Region, sizes: Sequence[int], fixed: Floats, random: np.random.Generator
) -> Floats:
    """Groups of `sizes` points, each Latin, that fill the region jointly with the `fixed` ones."""
    groups = [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes), strict=True)]
    taken = [fixed] + [fixed[:0]] * (len(sizes) - 1)
    strata = [_strata(region, size, old, random) for size, old in zip(sizes, taken, strict=True)]
    x = region.sample(sum(sizes), random)
    (runs, inputs), columns = x.shape, np.arange(x.shape[1])
    steps = min(45 + 1500 * inputs // runs, 200)  # few points in many inputs settle slowest
    cells, velocity = np.empty((3, *x.shape)), np.zeros_like(x)
    allowed, best, best_merit = x, x, -np.inf

    for step in range(steps):
        if step < RANKED_SHARE * steps:
            for group, levels in zip(groups, strata, strict=True):
                cells[:, np.argsort(x[group], axis=0) + group.start, columns] = levels
            x = cells[1].copy()
        else:
            x = np.clip(x, cells[0], cells[2])
        x = allowed = np.where(region.allows(x)[:, None], x, allowed)

        push, nearest = _pushes(x, fixed)
        crowding = np.minimum((nearest.mean() / nearest) ** 4, 3.0)
        rate = 0.075 * np.sqrt(inputs) * (1.02 - step / steps)
        velocity = MOMENTUM * velocity + rate * crowding[:, None] * push
        moved, merit = x + velocity, np.log(nearest.min()) / 2
        if not region.constraint:  # a constrained region is itself correlated
            for end in {sizes[0], runs}:
                merit -= 10 * max(np.abs(_excess(x[:end], fixed)).max() - CORRELATION, 0.0)
                moved[:end] -= 0.8 * (moved[:end] - 0.5) @ _excess(moved[:end], fixed)
        if len(fixed) and step % 8 == 7 and step < RANKED_SHARE * steps - 8:
            # A point behind a fixed one cannot push it aside, so it jumps to a gap.
            spots = region.sample(256, random)
            moved[nearest.argmin()] = _loneliest(spots, np.concatenate([x, fixed]))
        if merit > best_merit:
            best, best_merit = x, merit
        x = moved
    return best


def _loneliest(spots: Floats, points: Floats) -> Floats:
    from scipy.spatial import KDTree  # slow to import, and only an extension needs it

    return np.asarray(spots[KDTree(points).query(spots)[0].argmax()])


def _strata(region: Region, size: int, fixed: Floats, random: np.random.Generator) -> Floats:
    """(low, middle, high) of `size` strata of each input, as far as can be from the taken ones."""
    count, chosen = size + len(fixed), []
    for taken in np.clip(region.shares(fixed) * count, 0, count - 1).astype(int).T:
        empty = np.setdiff1d(np.arange(count), taken)
        evenly = (np.arange(size) + random.random()) * (len(empty) / size)
        chosen.append(empty[evenly.astype(int)])
    return region.quantiles((np.transpose(chosen) + STRATUM[:, None, None]) / count)


def _excess(x: Floats, fixed: Floats) -> Floats:
    """Correlations between the inputs, less what is tolerated."""
    centred = np.concatenate([x, fixed])
    centred -= np.ones(len(centred)) @ centred / len(centred)
    products = centred.T @ centred
    sizes = np.sqrt(products.diagonal()) + 1e-12
    correlation = products / sizes / sizes[:, None]
    correlation.flat[:: len(sizes) + 1] = 0.0
    return np.asarray(correlation - np.minimum(np.maximum(correlation, -CORRELATION), CORRELATION))


def _pushes(x: Floats, fixed: Floats) -> tuple[Floats, Floats]:
    """Each point's offset from its neighbours' weighted mean, and the nearest's distance²."""
    every = (np.concatenate([x, fixed]) - 0.5).astype(np.float32)
    # With |a|² and 1 appended, one product gives the distances and another the weighted means.
    lengths, ones = np.vecdot(every, every)[:, None], np.ones((len(every), 1), np.float32)
    left = np.concatenate([-2 * every, lengths, ones], axis=1)
    right = np.concatenate([every, ones, lengths], axis=1)
    neighbours = partial(_neighbours, np) if len(x) * len(every) <= FEW_PAIRS else _compiled()
    size = -(-len(x) // -(-len(x) // BLOCK))
    sums, nearest = np.empty((len(x), right.shape[1])), np.empty(len(x))
    for start in (*range(0, len(x) - size, size), len(x) - size):
        block = slice(start, start + size)
        sums[block], nearest[block] = neighbours(left[block], right, start)
    return every[: len(x)] - sums[:, :-2] / sums[:, -2:-1], nearest


@cache
def _compiled() -> Callable[..., Any]:
    import jax  # slow to import

    from jaxsurr._compiled import jit

    return jax.default_matmul_precision("highest")(jit(partial(_neighbours, jax.numpy)))


def _neighbours(xp: Namespace, left: Array, right: Array, start: Array) -> tuple[Array, Array]:
    itself = xp.arange(len(left))[:, None] + start == xp.arange(len(right))
    squared = xp.where(itself, 1e4, xp.maximum(left @ right.T, 1e-7))
    nearest = squared.min(axis=1)
    # The floor keeps the powers normal numbers, which processors are far quicker with.
    weights = xp.maximum(nearest[:, None] / squared, 0.02)
    for _ in range(SQUARINGS):
        weights = weights * weights
    return weights @ right, nearest
