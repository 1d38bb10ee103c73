"""The search for the most probable hyperparameters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxsurr._types import Floats
from jaxsurr.response.families.kriging._likelihood import Likelihood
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


class Posterior:
    """Minus the log posterior of a sample; or of `parts` of it, taken to be independent."""

    def __init__(self, structure: Structure, sample: Sample, parts: Sequence[Sample] = ()) -> None:
        self._likelihoods = [Likelihood(structure, part) for part in parts or [sample]]
        self.prior = Prior(sample)
        self._known_noise = sample.noise is not None
        self.rows = sum(len(each.sample) for each in self._likelihoods)
        self.directions = free_directions(structure, sample.u.shape[1])

    def cost(self, vector: Floats) -> float:
        try:
            values = [each.value(Parameters.of(vector)) for each in self._likelihoods]
            return sum(values) + self.prior.penalty(vector)[0]
        except np.linalg.LinAlgError:
            return FAILED

    def cost_and_gradient(self, vector: Floats) -> tuple[float, Floats]:
        penalty, prior_gradient = self.prior.penalty(vector)
        safe = np.clip(vector, self.prior.low - OVERSHOOT, self.prior.high + OVERSHOOT)
        try:
            pairs = [each.value_and_gradient(Parameters.of(safe)) for each in self._likelihoods]
        except np.linalg.LinAlgError:
            return FAILED, prior_gradient
        value, gradient = map(sum, zip(*pairs, strict=True))
        return value + penalty, gradient * (safe == vector) + prior_gradient

    def fresh_starts(self) -> list[Floats]:
        """Long, middling and short length scales.

        From long ones alone, a quickly varying response can pass for noise about its mean.
        """
        typical = Parameters.of(self.prior.mean)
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
        free = self.directions
        origin = self.prior.mean + free @ (free.T @ (start.vector - self.prior.mean))
        guess = np.diag(1 / (self.prior.spread**-2 + self.rows / ROWS_PER_CURVATURE))
        start = replace(start, vector=origin)
        return descend(self.cost_and_gradient, start, free, guess, self.rows)


def search_locally(structure: Structure, sample: Sample, start: Optimum) -> Optimum:
    """On patches of neighbouring rows, which are as dense as the whole table at a small cost."""
    points = sample.u * np.exp(Parameters.of(start.vector).log_scale)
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
        return min(optima, key=lambda optimum: optimum.cost)
    if len(sample) <= start.rows:
        return posterior.descend(start)

    # Few rows can pass for noise-free, and at no noise the gradient by its logarithm vanishes.
    theta = Parameters.of(start.vector)
    if theta.log_noise < NOISE_FREE and sample.noise is None:
        raised = [theta._replace(log_noise=level).vector() for level in TRIED_LOG_NOISES]
        vector = min([start.vector, *raised], key=posterior.cost)
        start = start if vector is start.vector else Optimum(vector, np.inf, start.rows)
    found = posterior.descend(start)

    # Few rows can also miss detail that more of them resolve.
    short = posterior.fresh_starts()[-1]
    if posterior.cost(short) < found.cost:
        return posterior.descend_from(short)
    return found
