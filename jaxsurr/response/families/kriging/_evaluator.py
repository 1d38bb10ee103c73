"""The likelihoods of some samples, each evaluated in the way that is fastest for its size."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxsurr._compiled import jit
from jaxsurr._types import Floats, Indices
from jaxsurr.response.families.kriging._coordinates import Coordinates
from jaxsurr.response.families.kriging._latent import Columns
from jaxsurr.response.families.kriging._likelihood import Likelihood, Rows
from jaxsurr.response.families.kriging._parameters import Structure
from jaxsurr.response.families.kriging.equations._accelerated import (
    accelerator_for_rows,
    in_jax,
    padded_size,
)
from jaxsurr.response.families.kriging.equations._covariance import TILE, TiledSystem
from jaxsurr.response.families.kriging.equations._dense import DenseSystem
from jaxsurr.response.families.kriging.equations._kernels import profile_on_host
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.model._monomials import terms_up_to

# Short samples are evaluated together while their matrices hold this many values, to stay in cache.
BATCH_VALUES = 2**15

type Answer = tuple[Any, ...]
type Question = Callable[[Likelihood], Answer]


def value(at: Likelihood) -> tuple[Any]:
    return (at.value(),)


def expansion(at: Likelihood) -> tuple[Any, Any, Any]:
    """The value, the gradient and the curvature."""
    return at.value(), *at.derivatives()


def solved(at: Likelihood) -> tuple[Any, Any, Any, Any]:
    """The weights, T⁻¹, each row's noise and the signal's variance."""
    return at.system.weights, at.system.inverse_factor(), at.noise, at.signal_variance


def by_stretching(at: Likelihood) -> tuple[Any, Any]:
    return at.value(), at.by_stretching()


class Evaluator:
    """For samples with the same columns. Where K cannot be factorised, the value is NaN."""

    def __init__(
        self,
        structure: Structure,
        samples: Sequence[Sample],
        rows_of: Callable[[Sample, Indices], Rows] = Rows.of,
    ) -> None:
        self.coordinates = Coordinates.of(structure, Columns.of(samples[0]))
        self._kernel = structure.kernel
        self._rows = [rows_of(s, terms_up_to(structure.trend_degree, s.u)) for s in samples]
        size = max(map(len, samples))
        self._device = accelerator_for_rows(size)
        if self._device is not None:
            with jax.enable_x64(True):
                self._rows = jax.device_put(self._padded(padded_size(size)), self._device)
            self._answers = Evaluator._accelerated
        elif size <= TILE and len({rows.trend.shape[1] for rows in self._rows}) == 1:
            self._stacked = Rows(*map(np.array, zip(*self._padded(size), strict=True)))
            factors = self.coordinates.columns.inputs if structure.product else 1
            self._batch = max(1, BATCH_VALUES // (factors * size**2))
            self._answers = Evaluator._in_batches
        else:
            self._answers = Evaluator._in_tiles

    def __call__(
        self, question: Question, samples: Sequence[int], vectors: Sequence[Floats]
    ) -> list[Answer]:
        """The answer for each of these samples, at its own vector of hyperparameters."""
        return list(self._answers(self, question, samples, vectors))

    def _padded(self, size: int) -> list[Rows]:
        return [rows.padded(size) for rows in self._rows]

    def _in_batches(
        self, question: Question, samples: Sequence[int], vectors: Sequence[Floats]
    ) -> Iterator[Answer]:
        solve = partial(DenseSystem, partial(profile_on_host, self._kernel), xp=np)
        for start in range(0, len(samples), self._batch):
            span = slice(start, start + self._batch)
            chosen = np.array(samples[span])
            rows = Rows(*(each.take(chosen, axis=0) for each in self._stacked))
            theta = self.coordinates.named(np.array(vectors[span]))
            yield from zip(*question(Likelihood(self.coordinates, rows, theta, solve)), strict=True)

    def _in_tiles(
        self, question: Question, samples: Sequence[int], vectors: Sequence[Floats]
    ) -> Iterator[Answer]:
        solve = partial(TiledSystem, self._kernel)
        for sample, theta in zip(samples, map(self.coordinates.named, vectors), strict=True):
            try:
                yield question(Likelihood(self.coordinates, self._rows[sample], theta, solve))
            except np.linalg.LinAlgError:
                size = len(theta.vector())
                yield np.nan, np.zeros(size), np.zeros((size, size))

    def _accelerated(
        self, question: Question, samples: Sequence[int], vectors: Sequence[Floats]
    ) -> Iterator[Answer]:
        """Only hyperparameters go to the device, and only answers come back, all at once."""
        with jax.enable_x64(True):
            pairs = zip(samples, jax.device_put(vectors, self._device), strict=True)
            found = [_answered(question, self.coordinates, self._rows[i], at) for i, at in pairs]
        return iter(jax.device_get(found))


@partial(jit, static_argnums=(0, 1))
def _answered(question: Question, coordinates: Coordinates, rows: Rows, vector: Array) -> Answer:
    solve = partial(in_jax, coordinates.structure.kernel)
    return question(Likelihood(coordinates, rows, coordinates.named(vector), solve, jnp))
