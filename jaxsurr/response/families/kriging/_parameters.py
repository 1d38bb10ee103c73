"""Kriging's hyperparameters as one vector: its layout, which entries are free, and their prior."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jaxsurr._types import Floats
from jaxsurr.response.fitting._learner import Sample


@dataclass(frozen=True)
class Structure:
    """The choices that are made before any hyperparameter is fitted."""

    kernel: str
    product: bool = False
    warped: bool = False
    transformed: bool = False
    shared_scale: bool = False
    trend_degree: int = 0


class Parameters(NamedTuple):
    log_scale: Floats  # -log of each length scale
    bend: Floats
    share_logit: Floats
    log_noise: float  # over the signal variance; with known noise, -log of the signal variance
    response_bend: float

    @classmethod
    def of(cls, vector: Floats) -> "Parameters":
        log_scale, bend, share_logit = vector[:-2].reshape(3, -1)
        return cls(log_scale, bend, share_logit, vector[-2], vector[-1])

    def vector(self) -> Floats:
        return np.hstack(self, dtype=float)


def free_directions(structure: Structure, inputs: int) -> Floats:
    """Orthonormal columns along which the vector may move."""
    flags = [not structure.shared_scale, structure.warped, structure.product]
    free = np.r_[np.repeat(flags, inputs), True, structure.transformed]
    directions = np.eye(len(free))[:, free]
    if structure.shared_scale:
        together = (np.arange(len(free)) < inputs) / np.sqrt(inputs)
        directions = np.column_stack([together, directions])
    return directions


class Prior:
    """Independent normal priors, weak beside any real table, inside soft limits."""

    def __init__(self, sample: Sample) -> None:
        inputs = sample.u.shape[1]
        log_noise = -5.0 if sample.noise is None else 1.0

        def each(scale: float, bend: float, share: float, noise: float, response: float) -> Floats:
            return np.r_[np.repeat([scale, bend, share], inputs), noise, response]

        self.mean = each(-np.log(2 * np.sqrt(inputs)), 0, 0, log_noise, 0)
        self.spread = each(1.75, 1.2, 1.5, 8, 2)
        self.low = each(-10, -10, -10, -26, -_largest_bend(-sample.y))
        self.high = each(6, 10, 10, 8, _largest_bend(sample.y))
        self._stiffness = len(sample)

    def penalty(self, vector: Floats) -> tuple[float, Floats]:
        score = (vector - self.mean) / self.spread
        beyond = vector - np.clip(vector, self.low, self.high)
        value = score @ score / 2 + self._stiffness * (beyond @ beyond)
        return float(value), score / self.spread + 2 * self._stiffness * beyond


def _largest_bend(y: Floats) -> float:
    """Keeps the logarithm's pole away from the lowest values, where the likelihood is unbounded.

    The more rows share the lowest value, as zeros of soot do, the further away it stays.
    """
    ordered = np.sort(y)
    ties = int(np.sum(ordered < ordered[0] + 1e-12))
    gap = ordered[min(2 * ties, len(y) - 1)] - ordered[0]
    return float(np.log1p(8 / max(gap, 1e-12)))
