"""The likelihoods of some samples, each evaluated in the way that is fastest for its size."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from jaxsurr._types import Floats
from jaxsurr.response.families.kriging._coordinates import Coordinates
from jaxsurr.response.families.kriging._latent import Columns
from jaxsurr.response.families.kriging._likelihood import Likelihood, Rows
from jaxsurr.response.families.kriging._parameters import Structure
from jaxsurr.response.families.kriging.equations._covariance import TILE, TiledSystem
from jaxsurr.response.families.kriging.equations._dense import DenseSystem
from jaxsurr.response.families.kriging.equations._kernels import profile_on_host
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.model._monomials import terms_up_to

# Short samples are evaluated together while their matrices hold this many values, to stay in cache.
BATCH_VALUES = 2**15

type Question = Callable[[Likelihood], tuple[Any, ...]]


def value(at: Likelihood) -> tuple[Any]:
    return (at.value(),)


def expansion(at: Likelihood) -> tuple[Any, Any, Any]:
    """The value, the gradient and the curvature."""
    return at.value(), *at.derivatives()


def by_stretching(at: Likelihood) -> tuple[Any, Any]:
    return at.value(), at.by_stretching()


class Evaluator:
    """For samples with the same columns. Where K cannot be factorised, the value is NaN."""

    def __init__(self, structure: Structure, samples: Sequence[Sample]) -> None:
        self.coordinates = Coordinates.of(structure, Columns.of(samples[0]))
        self._kernel = structure.kernel
        self._rows = [Rows.of(s, terms_up_to(structure.trend_degree, s.u)) for s in samples]
        size = max(map(len, samples))
        factors = self.coordinates.columns.inputs if structure.product else 1
        self._batch = max(1, BATCH_VALUES // (factors * size**2))
        self._stacked = None
        if size <= TILE and len({rows.trend.shape[1] for rows in self._rows}) == 1:
            each = (rows.padded(size) for rows in self._rows)
            self._stacked = Rows(*map(np.array, zip(*each, strict=True)))

    def __call__(
        self, question: Question, samples: Sequence[int], vectors: Sequence[Floats]
    ) -> list[tuple[Any, ...]]:
        """The answer for each of these samples, at its own vector of hyperparameters."""
        if self._stacked is None:
            return list(map(partial(self._in_tiles, question), samples, vectors))
        spans = (slice(i, i + self._batch) for i in range(0, len(samples), self._batch))
        batches = (self._together(question, samples[span], vectors[span]) for span in spans)
        return [answer for batch in batches for answer in zip(*batch, strict=True)]

    def _together(
        self, question: Question, samples: Sequence[int], vectors: Sequence[Floats]
    ) -> tuple[Any, ...]:
        assert self._stacked is not None
        rows = Rows(*(each.take(samples, axis=0) for each in self._stacked))
        theta = self.coordinates.named(np.array(vectors))
        solve = partial(DenseSystem, partial(profile_on_host, self._kernel), xp=np)
        return question(Likelihood(self.coordinates, rows, theta, solve))

    def _in_tiles(self, question: Question, sample: int, vector: Floats) -> tuple[Any, ...]:
        theta = self.coordinates.named(vector)
        solve = partial(TiledSystem, self._kernel)
        try:
            return question(Likelihood(self.coordinates, self._rows[sample], theta, solve))
        except np.linalg.LinAlgError:
            return np.nan, 0.0, 0.0
