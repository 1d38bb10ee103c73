"""How far measurements lie from a dynamic model's free run."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats
from jaxsurr.dynamic.model._memory import filtered

# The lags, in samples, by which a quick change and a recent one are measured.
QUICK, RECENT = 2.0, 20.0
# What came before a record is not known. It is taken to have moved the response by this share of
# its standard deviation.
UNKNOWN_START = 0.5


@dataclass(frozen=True, eq=False)
class Scatter:
    """A variance that rises with the response's level and with how fast it moves."""

    weights: Float[np.ndarray, " terms"]
    low: float  # the usual ends of the response
    high: float
    spread: float  # its standard deviation
    start_variance: float = 0.0
    forgetting: float = 1.0  # the samples in which the start's effect falls to 1/e

    def settled_terms(self, y: Floats) -> Float[np.ndarray, "3 samples"]:
        above, below = np.maximum(y - self.low, 0), np.maximum(self.high - y, 0)
        return np.array([np.full_like(y, self.spread**2), above**2, below**2])

    def terms(self, y: Floats) -> Float[np.ndarray, "terms samples"]:
        """For the predictions along one stretch. None looks ahead."""
        changes = (y - _lagged(y, QUICK)) ** 2
        moving = [changes, _lagged(changes, RECENT), (y - _lagged(y, RECENT)) ** 2]
        return np.vstack([self.settled_terms(y), moving])

    def along(self, y: Floats) -> Floats:
        """The variance at each sample of a stretch."""
        remaining = np.exp(-2 * np.arange(len(y)) / self.forgetting)
        return self.weights @ self.terms(y) + self.start_variance * remaining

    def settled(self, y: Floats) -> Floats:
        terms = self.settled_terms(y)
        return self.weights[: len(terms)] @ terms


def _lagged(signal: Floats, samples: float) -> Floats:
    return filtered(signal, 1 / (1 + samples))
