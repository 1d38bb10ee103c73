"""Each run's levels, such that levels, pairs of them and whole combinations are used equally.

Every allowed combination is used once before any is used again. Within such a round, the runs agree
with each other in as few inputs as can be. The sum of agreements is least when each input's levels
are balanced, and the sum of their squares when each pair's are: Xu (2002), "An algorithm for
constructing orthogonal and nearly-orthogonal arrays with mixed levels and small runs".
"""

import math

import numpy as np

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.doe.planning._exchange import exchanged
from jaxsurr.doe.planning._region import Region
from jaxsurr.doe.planning._tight import PROBE_ROUNDS, PROBES, probes

# With more combinations than the first of these, a sample of them is considered, up to the second.
LISTED, MOST_LISTED = 2**12, 2**14
# The exchange is begun afresh up to so often, within so much work in runs times combinations.
MOST_STARTS, WORK = 16, 2**20


def balanced(
    region: Region, sizes: list[int], taken: Indices, random: np.random.Generator
) -> Indices:
    """The codes of groups of `sizes` runs, each balanced together with all the runs before it.

    Raises:
        InputError: the constraint allows no combination.
    """
    if not region.levels:
        return np.empty((sum(sizes), 0), dtype=np.intp)
    listed = _combinations(region.level_counts, sum(sizes), random)
    is_sample = len(listed) < math.prod(region.level_counts)
    listed = listed[_is_possible(region, listed)]
    if not len(listed):
        raise region.nothing_allowed()
    codes = taken
    for size in sizes:
        group = _dealt(listed, size, codes, random)
        if is_sample:
            group = _evened(region, group, codes, random)
        codes = np.concatenate([codes, random.permutation(group)])
    return codes[len(taken) :]


def level_coordinates(codes: Indices, ranges: int) -> Floats:
    """Coordinates to set beside the `ranges` scaled inputs, in which unlike levels lie apart.

    The n runs are about n^(-1/ranges) from each other, and those of one level further. The gap
    between levels makes up the difference, so that a design spreads both equally well.
    """
    runs = len(codes)
    blocks = [np.empty((runs, 0))]
    for column in codes.T:
        used = np.unique(column)
        squared_gap = (runs / len(used)) ** (-2 / ranges) - runs ** (-2 / ranges)
        blocks.append((column[:, None] == used) * np.sqrt(squared_gap / 2))
    return np.hstack(blocks)


def _combinations(counts: list[int], runs: int, random: np.random.Generator) -> Indices:
    """All combinations of levels, or a sample if they are too many."""
    size = int(np.clip(2 * runs, LISTED, MOST_LISTED))
    if math.prod(counts) <= size:
        return np.indices(counts).reshape(len(counts), -1).T
    return np.unique(random.integers(counts, size=(size, len(counts))), axis=0)


def _is_possible(region: Region, listed: Indices) -> Mask:
    """At which combinations the constraint allows some point."""
    is_possible = np.full(len(listed), region.constraint is None)
    random = np.random.default_rng(0)
    for attempt in range(2 * PROBE_ROUNDS if region.ranged else 1):
        if not len(unknown := np.flatnonzero(~is_possible)):
            break
        tried = np.repeat(unknown, math.ceil(PROBES / len(unknown)))
        if attempt % 2:
            u = random.permutation(probes(region.low, region.high, len(tried), random))
        else:
            u = random.random((len(tried), len(region.low)))
        is_possible[tried[region.allows(u, listed[tried])]] = True
    return is_possible


def _dealt(listed: Indices, size: int, taken: Indices, random: np.random.Generator) -> Indices:
    """`size` more runs: whole rounds of the combinations used least, and then part of a round."""
    _, kinds = np.unique(np.concatenate([listed, taken]), axis=0, return_inverse=True)
    before = np.bincount(kinds[len(listed) :], minlength=kinds.max() + 1)[kinds[: len(listed)]]
    # Bringing every combination up to the next of the sorted counts takes so many runs.
    rising = np.sort(before)
    needed = rising * np.arange(1, len(rising) + 1) - np.cumsum(rising)
    raised = int(np.sum(needed <= size))
    least = rising[raised - 1] + (size - needed[raised - 1]) // raised
    whole = np.repeat(listed, np.maximum(least - before, 0), axis=0)
    so_far = np.concatenate([taken, whole])
    rest = _least_alike(listed[before <= least], size - len(whole), so_far, random)
    return np.concatenate([whole, rest])


def _least_alike(
    listed: Indices, size: int, taken: Indices, random: np.random.Generator
) -> Indices:
    """`size` different combinations, which agree least with each other and with the `taken`."""
    if not size:
        return listed[:0]
    inputs = listed.shape[1]
    columns = np.ascontiguousarray(listed.T, dtype=np.int16)
    choices = [slice(0, len(listed))] * size

    def agreements(combination: Indices) -> Floats:
        agree = columns == combination.astype(np.int16)[:, None]
        return np.asarray(agree.sum(axis=0, dtype=np.int16), dtype=float)

    with_taken = np.zeros((2, len(listed)))  # the sums of agreements, and of their squares
    for combination, count in zip(*np.unique(taken, axis=0, return_counts=True), strict=True):
        with_taken += count * agreements(combination) ** np.array([[1], [2]])

    def improved(weight: float, start: Indices | None) -> tuple[float, Indices]:
        """The cost and the choice, where a sum of agreements has `weight` beside their squares."""

        def beside(candidate: int) -> Floats:
            shared = agreements(listed[candidate])
            return shared * (weight + shared)

        alone = weight * with_taken[0] + with_taken[1]
        ties = random.random(len(listed)) / 2  # the costs are whole numbers
        chosen = exchanged(alone + ties, beside, choices, start)
        return alone[chosen].sum() + sum(beside(each)[chosen].sum() for each in chosen) / 2, chosen

    # Balance in one input must outweigh that in its pairs. Held to from the start, it would leave
    # no single exchange open. So at first the pairs alone count.
    strict = 2 * (size + inputs) * inputs
    starts = np.clip(WORK // (size * len(listed)), 1, MOST_STARTS)
    attempts = [improved(strict, improved(-1, None)[1]) for _ in range(starts)]
    return listed[min(attempts, key=lambda attempt: attempt[0])[1]]


def _evened(region: Region, group: Indices, taken: Indices, random: np.random.Generator) -> Indices:
    """Move runs from the most used levels to the least, which a sample may have left uneven."""
    group = group.copy()
    for j, levels in enumerate(region.level_counts):
        while True:
            counts = np.bincount(np.concatenate([taken[:, j], group[:, j]]), minlength=levels)
            rows = random.permutation(np.flatnonzero(group[:, j] == counts.argmax()))[:LISTED]
            if np.ptp(counts) <= 1 or not len(rows):
                break
            moved = group[rows]
            moved[:, j] = counts.argmin()
            rows = rows[_is_possible(region, moved)][: np.ptp(counts) // 2]
            if not len(rows):
                break
            group[rows, j] = counts.argmin()
    return group
