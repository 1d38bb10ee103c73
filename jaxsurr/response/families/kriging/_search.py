"""The search for the most probable hyperparameters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxsurr._types import Floats
from jaxsurr.response.families.kriging._latent import MOST_COORDINATES, Columns
from jaxsurr.response.families.kriging._likelihood import Likelihood, warped
from jaxsurr.response.families.kriging._parameters import (
    Parameters,
    Prior,
    Structure,
    free_directions,
)
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.fitting._quasi_newton import FAILED, Optimum, descend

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
# The likelihood is evaluated no further than this beyond a soft limit, where exp would overflow.
OVERSHOOT = 2
# BFGS's first guess is that so many rows add one to the curvature along each hyperparameter.
ROWS_PER_CURVATURE = 10
# Tried for a new latent coordinate.
MOVED_SHARES = (0.2, 0.6, 0.9)


class Posterior:
    """Minus the log posterior of a sample; or of `parts` of it, taken to be independent."""

    def __init__(self, structure: Structure, sample: Sample, parts: Sequence[Sample] = ()) -> None:
        self._likelihoods = [Likelihood(structure, part) for part in parts or [sample]]
        self.prior = Prior(sample)
        self._known_noise = sample.noise is not None
        self.rows = sum(len(each.sample) for each in self._likelihoods)
        self._structure = structure
        self._sample = sample
        self._columns = Columns.of(sample)

    @property
    def freedom(self) -> int:
        """The number of hyperparameters, but for the latent coordinates: those pay in the prior."""
        return int(free_directions(self._structure, self._columns).shape[1])

    def named(self, vector: Floats) -> Parameters:
        return Parameters.of(vector, self._sample)

    def cost(self, vector: Floats) -> float:
        try:
            values = [each.value(self.named(vector)) for each in self._likelihoods]
            return sum(values) + self.prior.penalty(vector)[0]
        except np.linalg.LinAlgError:
            return FAILED

    def cost_and_gradient(self, vector: Floats) -> tuple[float, Floats]:
        penalty, prior_gradient = self.prior.penalty(vector)
        safe = np.clip(vector, self.prior.low - OVERSHOOT, self.prior.high + OVERSHOOT)
        try:
            pairs = [each.value_and_gradient(self.named(safe)) for each in self._likelihoods]
        except np.linalg.LinAlgError:
            return FAILED, prior_gradient
        value, gradient = map(sum, zip(*pairs, strict=True))
        return value + penalty, gradient * (safe == vector) + prior_gradient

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

    def descend_from(self, vector: Floats) -> Optimum:
        return self.descend(Optimum(vector, np.inf, self.rows))

    def descend(self, start: Optimum) -> Optimum:
        """From `start`, with whatever the structure does not free put at the prior's mean."""
        latent = self.named(start.vector).latent
        free = free_directions(self._structure, self._columns, latent)
        origin = self.prior.mean + free @ (free.T @ (start.vector - self.prior.mean))
        guess = 1 / (self.prior.spread**-2 + self.rows / ROWS_PER_CURVATURE)
        if latent.any():  # the others are logarithms, so these too take steps in their own size
            matrix = self._columns.matrix(latent)
            sizes = np.mean(matrix**2, axis=0, where=self._columns.is_entry)
            guess[-len(latent) :] *= np.broadcast_to(sizes, matrix.shape)[self._columns.is_entry]
        start = replace(start, vector=origin)
        return descend(self.cost_and_gradient, start, free, np.diag(guess), self.rows)

    def with_latent_coordinates(self, best: Optimum) -> Optimum:
        """One more for each category at a time, for as long as they are worth their price."""
        for _ in range(MOST_COORDINATES if self._columns.entries else 0):
            if best.cost >= FAILED or not (starts := self._stretched(best.vector)):
                break
            found = self.descend_from(min(starts, key=self.cost))
            if found.cost >= best.cost:
                break
            best = found
        return best

    def _stretched(self, vector: Floats) -> list[Floats]:
        """Starts with a new coordinate for each category that has one to spare."""
        columns = self._columns
        theta = self.named(vector)
        gradient = self._likelihoods[0].by_stretching(theta)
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
    unwarped = warped(replace(structure, warped=False), theta, sample)[0]
    points = unwarped * Columns.of(sample).scales(theta.log_scale)
    size = min(PILOT_ROWS, len(sample))
    nearest = (
        np.argpartition(np.sum((points - p) ** 2, axis=1), size - 1)[:size]
        for p in points[:PATCHES]
    )
    # A patch in which the response does not vary would prove that there is no noise.
    patches = [sample[rows] for rows in nearest if np.ptp(sample.y[rows])]
    return Posterior(structure, sample, [sample[:size], *patches]).descend_from(start.vector)


def search(structure: Structure, sample: Sample, start: Optimum | None = None) -> Optimum:
    """From `start`, or else from a search on a third of the rows."""
    posterior = Posterior(structure, sample)
    if start is None and len(sample) > LEAST_PILOTED_ROWS:
        start = search(structure, sample[: max(PILOT_ROWS, len(sample) // GROWTH)])
    if start is None:
        *longer, short = posterior.fresh_starts()
        optima = map(posterior.descend_from, (min(longer, key=posterior.cost), short))
        return posterior.with_latent_coordinates(min(optima, key=lambda optimum: optimum.cost))
    if len(sample) <= start.rows:
        return posterior.descend(start)

    # Few rows can pass for noise-free, and at no noise the gradient by its logarithm vanishes.
    theta = posterior.named(start.vector)
    if theta.log_noise < NOISE_FREE and sample.noise is None:
        raised = [theta._replace(log_noise=level).vector() for level in TRIED_LOG_NOISES]
        vector = min([start.vector, *raised], key=posterior.cost)
        start = start if vector is start.vector else Optimum(vector, np.inf, start.rows)
    found = posterior.descend(start)

    # Few rows can also miss detail that more of them resolve.
    short = posterior.fresh_starts()[-1]
    if posterior.cost(short) < found.cost:
        found = posterior.descend_from(short)
    return posterior.with_latent_coordinates(found)
