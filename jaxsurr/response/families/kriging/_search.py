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
PATCHES = 12


class Posterior:
    """Of a sample; or of `parts` of it, taken to be independent."""

    def __init__(self, structure: Structure, sample: Sample, parts: Sequence[Sample] = ()) -> None:
        self._likelihoods = [Likelihood(structure, part) for part in parts or [sample]]
        self.prior, self._known_noise = Prior(sample), sample.noise is not None
        self.rows = sum(len(each.sample) for each in self._likelihoods)
        self.directions = free_directions(structure, sample.u.shape[1])

    def cost(self, vector: Floats) -> float:
        try:
            values = [each.value(Parameters.of(vector)) for each in self._likelihoods]
            return sum(values) + self.prior.penalty(vector)[0]
        except np.linalg.LinAlgError:
            return FAILED

    def cost_and_gradient(self, vector: Floats) -> tuple[float, Floats]:
        penalty, pull = self.prior.penalty(vector)
        safe = np.clip(vector, self.prior.low - 2, self.prior.high + 2)
        try:
            pairs = [each.value_and_gradient(Parameters.of(safe)) for each in self._likelihoods]
        except np.linalg.LinAlgError:
            return FAILED, pull
        value, gradient = map(sum, zip(*pairs, strict=True))
        return value + penalty, gradient * (safe == vector) + pull

    def fresh_starts(self) -> list[Floats]:
        """Long, middling and short length scales.

        From long ones alone, a quickly varying response can pass for noise about its mean.
        """
        typical = Parameters.of(self.prior.mean)
        noise_steps = (0, 0, 0) if self._known_noise else (0, 2, 1)
        return [
            typical._replace(
                log_scale=typical.log_scale + shorter, log_noise=typical.log_noise + noisier
            ).vector()
            for shorter, noisier in zip((0.3, 1.5, 3.0), noise_steps, strict=True)
        ]

    def descend_from(self, vector: Floats) -> Optimum:
        return self.descend(Optimum(vector, np.inf, self.rows))

    def descend(self, start: Optimum) -> Optimum:
        free = self.directions
        origin = self.prior.mean + free @ (free.T @ (start.vector - self.prior.mean))
        guess = np.diag(1 / (self.prior.spread**-2 + self.rows / 10))
        return descend(
            self.cost_and_gradient, replace(start, vector=origin), free, guess, self.rows
        )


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
    if start is None and len(sample) > PILOT_ROWS * 1.25:
        start = search(structure, sample[: max(PILOT_ROWS, len(sample) // 3)])
    if start is None:
        *longer, short = posterior.fresh_starts()
        optima = map(posterior.descend_from, (min(longer, key=posterior.cost), short))
        return min(optima, key=lambda optimum: optimum.cost)
    if len(sample) <= start.rows:
        return posterior.descend(start)

    # Few rows can pass for noise-free, and at no noise the gradient by its logarithm vanishes.
    theta = Parameters.of(start.vector)
    if theta.log_noise < -12 and sample.noise is None:
        raised = [theta._replace(log_noise=level).vector() for level in (-16, -12, -8, -4)]
        vector = min([start.vector, *raised], key=posterior.cost)
        start = start if vector is start.vector else Optimum(vector, np.inf, start.rows)
    found = posterior.descend(start)

    # Few rows can also miss detail that more of them resolve.
    short = posterior.fresh_starts()[-1]
    if posterior.cost(short) < found.cost:
        return posterior.descend_from(short)
    return found
