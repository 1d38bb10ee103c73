"""Filling one region with runs: first their levels, then the inputs that have a range."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from jaxsurr._types import Floats, Indices
from jaxsurr.doe.planning._balance import balanced, level_coordinates
from jaxsurr.doe.planning._exchange import exchanged
from jaxsurr.doe.planning._hypercube import hypercube
from jaxsurr.doe.planning._region import TIGHT_SHARE, Region, Runs

# Support points are chosen among so many allowed points, and at least so many for each run.
CANDIDATES, CANDIDATES_A_RUN = 4096, 4
CROWDING = 10  # the cost of being closer than the usual spacing, beside that of distance itself
BLOCK = 256  # candidates whose distances to all the others are held at once


def filled(
    region: Region, sizes: list[int], fixed: Runs, method: str, random: np.random.Generator
) -> Runs:
    """Groups of `sizes` runs that fill the region, together with the `fixed` ones."""
    codes = balanced(region, sizes, fixed.codes, random)
    if not region.ranged:
        return Runs(np.empty((len(codes), 0)), codes)
    if method == "sobol":
        return Runs(_sobol(region, codes, fixed.codes, random), codes)
    every = np.concatenate([codes, fixed.codes])
    if region.levels:
        # Many a constraint only rules out combinations, and leaves the ranges whole.
        whole = replace(region, names=region.ranged, constraint=None, levels={})
        u = hypercube(whole, sizes, fixed.u, every, random)
        if region.allows(u, codes).all():
            return Runs(u, codes)
    elif region.allowed_share >= TIGHT_SHARE:
        return Runs(hypercube(region, sizes, fixed.u, every, random), codes)
    return Runs(_support_points(region, sizes, fixed.u, every, random), codes)


def _by_combination(codes: Indices) -> Iterator[Indices]:
    """The positions of the runs of each combination."""
    if not codes.size:
        return iter([np.arange(len(codes))])
    _, kinds, counts = np.unique(codes, axis=0, return_inverse=True, return_counts=True)
    return iter(np.split(np.argsort(kinds, kind="stable"), np.cumsum(counts)[:-1]))


def _sobol(region: Region, codes: Indices, taken: Indices, random: np.random.Generator) -> Floats:
    """Each combination has a sequence of its own, which goes on after its earlier runs."""
    u = np.empty((len(codes), len(region.low)))
    # Drawing this would make the sequences depend on how many runs there are.
    root = cast(np.random.SeedSequence, random.bit_generator.seed_seq).generate_state(2).tolist()
    for rows in _by_combination(codes):
        combination = codes[rows[0]]
        own = np.random.default_rng([*root, *combination]) if region.levels else random
        made = int(np.all(taken == combination, axis=1).sum())
        u[rows] = region.at(combination).sobol(made + len(rows), own)[made:]
    return u


def _support_points(
    region: Region, sizes: list[int], fixed: Floats, codes: Indices, random: np.random.Generator
) -> Floats:
    """Allowed points that lie far from each other, and near to all the rest on average.

    They stand for the uniform distribution on a region of any shape, as a Latin hypercube does on
    a box: Mak and Joseph (2018), "Support points". `codes` is as `hypercube` has it.
    """
    runs = sum(sizes)
    a_run = max(CANDIDATES_A_RUN, math.ceil(CANDIDATES / runs))
    parts: list[Floats] = []
    owners = []  # for each candidate, a run with its levels
    choices = [slice(0)] * runs
    for rows in _by_combination(codes[:runs]):
        start = sum(len(part) for part in parts)
        parts.append(region.at(codes[rows[0]]).sample(a_run * len(rows), random))
        owners.append(np.repeat(rows, a_run))
        for row in rows:
            choices[row] = slice(start, start + len(parts[-1]))
    candidates = np.concatenate(parts)

    # The fixed runs come last. Each input counts by how much of its range is allowed.
    extent = np.maximum(np.ptp(candidates, axis=0), np.finfo(np.float32).eps)
    scaled = (np.concatenate([candidates, fixed]) - candidates.mean(axis=0)) / extent
    offsets = level_coordinates(codes, len(extent))
    points = np.hstack([scaled, offsets[np.concatenate([*owners, np.arange(runs, len(codes))])]])
    selection = _Selection(points.astype(np.float32), len(candidates))
    chosen = np.arange(len(candidates), len(points))
    for size, end in zip(sizes, np.cumsum(sizes), strict=True):
        chosen = np.concatenate([chosen, selection.beside(chosen, choices[end - size : end])])
    return candidates[chosen[len(fixed) :]]


class _Selection:
    """Chooses support points among the first `count` of the points."""

    def __init__(self, points: Floats, count: int) -> None:
        self._points = points
        self._lengths = np.vecdot(points, points)
        self._count = count
        blocks = np.array_split(np.arange(count), math.ceil(count / BLOCK))
        self._remoteness = sum(self._distances(block).sum(axis=0) for block in blocks) / count

    def _distances(self, rows: Indices | int) -> Floats:
        """From some points to every candidate."""
        products = self._points[rows] @ self._points[: self._count].T
        squared = self._lengths[: self._count] + self._lengths[rows, None] - 2 * products
        return np.asarray(np.sqrt(np.maximum(squared, 0)))

    def beside(self, earlier: Indices, choices: list[slice]) -> Indices:
        """A candidate from each of the choices, given the earlier points."""
        chosen = self._improved(earlier, choices, 0.0, None)
        if len(chosen) < 2:
            return chosen
        # In many inputs a close pair costs too little, so it is then charged for.
        nearest = [np.partition(self._distances(each)[chosen], 1)[1] for each in chosen]
        return self._improved(earlier, choices, float(np.median(nearest)), chosen)

    def _improved(
        self, earlier: Indices, choices: list[slice], spacing: float, start: Indices | None
    ) -> Indices:
        def pair_cost(point: int) -> Floats:
            distances = self._distances(point)
            return CROWDING * np.maximum(spacing - distances, 0) - distances

        others = len(earlier) + len(choices) - 1
        cost = sum(map(pair_cost, earlier), np.asarray(others * self._remoteness))
        cost[earlier[earlier < self._count]] = np.inf
        return exchanged(cost, pair_cost, choices, start)
