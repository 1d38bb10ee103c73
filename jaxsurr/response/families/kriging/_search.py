"""The search for the most probable hyperparameters."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import batched, islice
from typing import Any

import numpy as np

from jaxsurr._types import Floats, Indices
from jaxsurr.response.families.kriging._coordinates import Coordinates
from jaxsurr.response.families.kriging._evaluator import (
    Answer,
    Evaluator,
    by_stretching,
    expansion,
    value,
)
from jaxsurr.response.families.kriging._latent import MOST_COORDINATES, Columns
from jaxsurr.response.families.kriging._newton import Search, newton
from jaxsurr.response.families.kriging._parameters import (
    Parameters,
    Prior,
    Structure,
    free_directions,
)
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.fitting._quasi_newton import FAILED, Optimum
from jaxsurr.response.fitting._validation import Folds

# Where a search on few rows gets close at little cost: two tiles of the covariance.
PILOT_ROWS = 320
# A pilot on most of the rows would save nothing. Each later stage has three times the rows.
LEAST_PILOTED_ROWS = 400
GROWTH = 3
PATCHES = 12  # enough to sample the table, at a cost of twelve pilots
# Long, middling and short length scales, as shifts in log scale and log noise from the prior's.
FRESH_STARTS = ((0.3, 0), (1.5, 2), (3.0, 1))
# Under this log noise its gradient vanishes, so a search on more rows first tries these levels.
NOISE_FREE = -12
TRIED_LOG_NOISES = (-16, -12, -8, -4)
CLEARLY_WORSE = 5.0  # in the log posterior
# Tried for a new latent coordinate.
MOVED_SHARES = (0.2, 0.6, 0.9)


def freedom(structure: Structure, columns: Columns) -> int:
    """The number of hyperparameters, but for the latent coordinates: those pay in the prior."""
    return int(_directions(structure, columns, (False,) * columns.entries).shape[1])


_directions = lru_cache(256)(free_directions)


class Posterior:
    """Minus the log posterior of a sample, or of `parts` of it."""

    def __init__(self, structure: Structure, sample: Sample, parts: Sequence[Sample] = ()) -> None:
        self._parts = parts or [sample]
        self.prior = Prior(sample)
        self._known_noise = sample.noise is not None
        self._structure = structure
        self._sample = sample
        self._columns = Columns.of(sample)

    @cached_property
    def _evaluate(self) -> Evaluator:
        return Evaluator(self._structure, self._parts)

    def named(self, vector: Floats) -> Parameters:
        return Coordinates.of(self._structure, self._columns).named(vector)

    def costs(self, vectors: Sequence[Floats]) -> Floats:
        return self.with_prior(self._evaluate(value, [0] * len(vectors), vectors), vectors)

    def with_prior(self, answers: Iterable[Answer], vectors: Sequence[Floats]) -> Floats:
        """The costs, from the likelihood's `value` at each vector."""
        values = [answer[0] for answer in answers]
        return np.fmin(np.add(values, [self.prior.penalty(each)[0] for each in vectors]), FAILED)

    def best_of(self, vectors: Sequence[Floats]) -> Floats:
        return vectors[int(self.costs(vectors).argmin())]

    def with_noise_raised(self, vector: Floats) -> Floats:
        """To the best of the tried levels. Past one that is clearly too high, none is better."""
        theta = self.named(vector)
        least = self.costs([vector])[0]
        for level in (level for level in TRIED_LOG_NOISES if level > theta.log_noise):
            raised = theta._replace(log_noise=level).vector()
            cost = self.costs([raised])[0]
            if cost > least + CLEARLY_WORSE:
                break
            if cost < least:
                vector = raised
                least = cost
        return vector

    def fresh_starts(self) -> list[Floats]:
        """Long, middling and short length scales.

        From long ones alone, a quickly varying response can pass for noise about its mean.
        """
        typical = self.named(self.prior.mean)
        return [
            typical._replace(
                log_scale=typical.log_scale + shorter,
                log_noise=typical.log_noise + (0 if self._known_noise else noisier),
            ).vector()
            for shorter, noisier in FRESH_STARTS
        ]

    def descend(self, start: Floats) -> Optimum:
        return _descend(self._evaluate, [0], [self.search(start, len(self._sample))])[0]

    def descend_on_all_parts(self, start: Floats) -> Optimum:
        """One optimum for them all, as if they were independent."""
        places = range(len(self._parts))

        def summed(_: Indices, at: Floats) -> list[Any]:
            answers = self._evaluate(expansion, places, [at[0]] * len(places))
            return [tuple(map(sum, zip(*answers, strict=True)))]

        return newton([self.search(start, sum(map(len, self._parts)))], summed)[0]

    def search(self, start: Floats, rows: int) -> Search:
        """With whatever the structure does not free put at the prior's mean."""
        is_latent_free = tuple((self.named(start).latent != 0).tolist())
        free = _directions(self._structure, self._columns, is_latent_free)
        origin = self.prior.mean + free @ (free.T @ (start - self.prior.mean))
        return Search(self.prior, origin, free, rows, stiffness=len(self._sample))

    def with_latent_coordinates(self, best: Optimum) -> Optimum:
        """One more for each category at a time, for as long as they are worth their price."""
        for _ in range(MOST_COORDINATES if self._columns.entries else 0):
            if best.cost >= FAILED or not (starts := self._stretched(best.vector)):
                break
            found = self.descend(self.best_of(starts))
            if found.cost >= best.cost:
                break
            best = found
        return best

    def _stretched(self, vector: Floats) -> list[Floats]:
        """Starts with a new coordinate for each category that has one to spare."""
        columns = self._columns
        theta = self.named(vector)
        likelihood, gradient, *_ = self._evaluate(by_stretching, [0], [vector])[0]
        if not np.isfinite(likelihood):
            return []
        in_use = columns.matrix(theta.latent)
        added = np.zeros_like(in_use)
        for j in range(columns.numeric, columns.inputs):
            own = columns.input_of == j
            for k in np.flatnonzero(columns.is_entry[own].any(axis=0) & ~in_use.any(axis=0))[:1]:
                direction = np.linalg.eigh(gradient[np.ix_(own, own)])[1][:, 0]
                added[own, k] = direction * np.exp(theta.log_scale[j]) * np.sqrt(own.sum())
        is_changed = np.bincount(columns.input_of, added.any(axis=1)) > 0
        # A share of the levels' squared distances moves from the simplex to the new coordinate.
        return [
            theta._replace(
                log_scale=theta.log_scale + is_changed * np.log(1 - share) / 2,
                latent=(in_use + np.sqrt(share) * added)[columns.is_entry],
            ).vector()
            for share in (MOVED_SHARES if added.any() else ())
        ]


def search_locally(structure: Structure, sample: Sample, start: Optimum) -> Optimum:
    """On patches of neighbouring rows, which are as dense as the whole table at a small cost."""
    theta = Parameters.of(start.vector, sample)
    columns = Columns.of(sample)
    unwarped = Coordinates.of(replace(structure, warped=False), columns)
    points = unwarped.warped(theta, sample.u, sample.y)[0] * columns.scales(theta.log_scale)
    size = min(PILOT_ROWS, len(sample))
    nearest = (
        np.argpartition(np.sum((points - p) ** 2, axis=1), size - 1)[:size]
        for p in points[:PATCHES]
    )
    # A patch in which the response does not vary would prove that there is no noise.
    patches = [sample[rows] for rows in nearest if np.ptp(sample.y[rows])]
    return Posterior(structure, sample, [sample[:size], *patches]).descend_on_all_parts(
        start.vector
    )


def _descend(evaluate: Evaluator, samples: Sequence[int], searches: list[Search]) -> list[Optimum]:
    """Each search on its own one of the evaluator's samples."""
    owners = np.array(samples)
    return newton(
        searches, lambda places, at: evaluate(expansion, owners[places].tolist(), list(at))
    )


def search_folds(structure: Structure, each: Sequence[Folds[Optimum]]) -> list[Optimum]:
    """For each fold of each sample in turn, from the optimum of the whole."""
    searches = []
    for folds in each:
        posterior = Posterior(structure, folds.searched)
        searches += [posterior.search(folds.start.vector, len(part)) for part in folds.trainings]
    trainings = [part for folds in each for part in folds.trainings]
    return _descend(Evaluator(structure, trainings), range(len(trainings)), searches)


def search_afresh(structure: Structure, samples: Sequence[Sample]) -> list[Optimum]:
    """For each sample, from the better of its longer fresh starts and from its short one."""
    evaluate = Evaluator(structure, samples)
    posteriors = [Posterior(structure, sample) for sample in samples]
    starts = [posterior.fresh_starts() for posterior in posteriors]
    twice = np.arange(len(samples)).repeat(2).tolist()
    values = iter(evaluate(value, twice, [vector for own in starts for vector in own[:-1]]))
    searches = []
    for posterior, sample, (*longer, short) in zip(posteriors, samples, starts, strict=True):
        costs = posterior.with_prior(islice(values, len(longer)), longer)
        best = longer[int(costs.argmin())]
        searches += [posterior.search(start, len(sample)) for start in (best, short)]
    pairs = batched(_descend(evaluate, twice, searches), 2)
    return [
        posterior.with_latent_coordinates(min(pair, key=lambda optimum: optimum.cost))
        for posterior, pair in zip(posteriors, pairs, strict=True)
    ]


def search(structure: Structure, sample: Sample, start: Optimum | None = None) -> Optimum:
    """From `start`, or else from a search on a third of the rows."""
    if start is None and len(sample) > LEAST_PILOTED_ROWS:
        start = search(structure, sample[: max(PILOT_ROWS, len(sample) // GROWTH)])
    if start is None:
        return search_afresh(structure, [sample])[0]
    posterior = Posterior(structure, sample)
    vector = start.vector
    if len(sample) <= start.rows:
        return posterior.descend(vector)

    # Few rows can pass for noise-free, and at no noise the gradient by its logarithm vanishes.
    if posterior.named(vector).log_noise < NOISE_FREE and sample.noise is None:
        vector = posterior.with_noise_raised(vector)
    found = posterior.descend(vector)

    # Few rows can also miss detail that more of them resolve.
    short = posterior.fresh_starts()[-1]
    if posterior.costs([short])[0] < found.cost:
        found = posterior.descend(short)
    return posterior.with_latent_coordinates(found)
