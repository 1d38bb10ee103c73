"""How alike the levels of a category are: a few latent coordinates for each, which are learned.

The levels start evenly apart, at the corners of a simplex with one length scale. Latent
coordinates then set some further apart than others, as in Zhang, Tao, Chen and Apley (2020), "A
latent variable approach to Gaussian process modeling with qualitative and quantitative factors".
They are linear in the simplex's columns, and follow them as further columns of u.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from jaxtyping import Bool
from scipy.linalg import block_diag

from jaxsurr._namespace import Namespace
from jaxsurr._types import Indices
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.model._form import Blocks

# With the simplex, two give any arrangement of four levels. Rows seldom determine a third.
MOST_COORDINATES = 2


@dataclass(frozen=True)
class Columns:
    """The kernel's columns: the numeric inputs, each simplex, then the latent coordinates."""

    numeric: int
    widths: tuple[int, ...] = ()  # of each simplex

    @staticmethod
    def of(sample: Sample) -> "Columns":
        return _shared(sample.u.shape[1] - sum(sample.categories), sample.categories)

    @property
    def inputs(self) -> int:
        return self.numeric + len(self.widths)

    @cached_property
    def input_of(self) -> Indices:
        """For each of the sample's columns."""
        return np.repeat(np.arange(self.inputs), [1] * self.numeric + list(self.widths))

    @cached_property
    def is_entry(self) -> Bool[np.ndarray, "d k"]:
        """Where the matrix from the sample's columns to the latent coordinates has a parameter."""
        parts = [np.ones((width, min(MOST_COORDINATES, width - 1))) for width in self.widths]
        return np.asarray(block_diag(np.ones((self.numeric, 0)), *parts) > 0)

    @cached_property
    def entries(self) -> int:
        return int(self.is_entry.sum())

    @cached_property
    def blocks(self) -> Blocks:
        """Each category's columns."""
        input_of = np.r_[self.input_of, self.input_of[self.is_entry.argmax(axis=0)]]
        found = (np.flatnonzero(input_of == j) for j in range(self.numeric, self.inputs))
        return tuple(tuple(columns.tolist()) for columns in found)

    def matrix(self, latent: Any, xp: Namespace = np) -> Any:
        """(..., d, k), from its entries."""
        place = np.maximum(self.is_entry.cumsum().reshape(self.is_entry.shape) - 1, 0)
        return xp.where(self.is_entry, latent[..., place], 0.0)

    def scales(self, log_scale: Any, xp: Namespace = np) -> Any:
        """For each of the kernel's columns. The latent coordinates carry their own size."""
        if not self.widths:
            return xp.exp(log_scale)
        ones = xp.ones((*log_scale.shape[:-1], self.is_entry.shape[1]))
        return xp.concatenate([xp.exp(log_scale)[..., self.input_of], ones], axis=-1)


_shared = cache(Columns)
