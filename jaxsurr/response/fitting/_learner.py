"""What a model family supplies to `fit`, in units where inputs and response span [-1, 1]."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Protocol

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.response.model._form import Form, Variance
from jaxsurr.response.model._monomials import term_count

# Scaled responses, which span 2, that differ by less than this are the same.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Sample:
    """Rows in a shuffled order, so that the first few are a fair subset."""

    u: Float[np.ndarray, "n d"]
    y: Float[np.ndarray, " n"]
    noise: Floats | None  # each row's known variance
    site: Indices  # equal for replicates
    group: Indices  # rows that are held out together
    fold: Indices  # whole groups, for repeating the choice of settings
    independent_rows: int | None = None  # what a log is worth, its neighbouring rows being alike
    relative_noise: Floats | None = None  # each row's learned variance over the rows' mean
    categories: tuple[int, ...] = ()  # how many of the last columns of u stand for each category

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice | Mask | Indices) -> "Sample":
        noise = None if self.noise is None else self.noise[rows]
        labels = self.site[rows], self.group[rows], self.fold[rows]
        relative = None if self.relative_noise is None else self.relative_noise[rows]
        others = self.independent_rows, relative, self.categories
        return Sample(self.u[rows], self.y[rows], noise, *labels, *others)

    def for_search(self, most: int) -> "Sample":
        """At most so many rows, without those that tell a search nothing new."""
        keep = self.copies() == 1
        keep[self.distinct()] = True
        return self[np.flatnonzero(keep)[: min(most, self.independent_rows or most)]]

    def copies(self) -> Floats:
        """For each row, how many replicates it has if all of them agree exactly, or else 1.

        Such rows are one observation written down again; as replicates they would prove zero noise.
        """
        if not self._has_replicates:
            return np.ones(len(self))
        _, first, site, count = np.unique(self.site, True, True, True)
        disagreement = np.bincount(site, np.abs(self.y - self.y[first][site]))
        return np.where(disagreement < ROUNDING, count, 1.0)[site]

    @property
    def redundancy(self) -> float:
        """How many rows make one independent observation."""
        return max(1.0, len(self) / (self.independent_rows or len(self)))

    def term_count(self, degree: int) -> int:
        """Of a full polynomial. Within a category, products of columns give nothing new."""
        numeric = self.u.shape[1] - sum(self.categories)
        by_degree = reduce(np.convolve, ([1.0, width] for width in self.categories), np.ones(1))
        kinds = enumerate(by_degree[: degree + 1])
        return sum(int(count) * term_count(numeric, degree - used) for used, count in kinds)

    def distinct(self) -> Indices:
        """The first row of each set of replicates."""
        if not self._has_replicates:
            return np.arange(len(self))
        return np.sort(np.unique(self.site, return_index=True)[1])

    @cached_property
    def _has_replicates(self) -> bool:
        return bool(np.bincount(self.site).max(initial=0) > 1)


@dataclass(frozen=True)
class Solution:
    """Weights fitted to a sample. Everything but `form` is in terms of the transformed response."""

    form: Form
    variance: Variance
    target: Floats
    residuals: Floats
    parameters: float  # the trace of the smoother
    # The residual and its variance for each of some rows, with the rows of equal label left out.
    left_out: Callable[[Indices, Indices], tuple[Floats, Floats]]
    description: str


class Learner[Settings](Protocol):
    """Fitting in two steps: a search for settings, then a linear solve for the weights."""

    @property
    def search_rows(self) -> int:
        """How many rows the search is given at most."""

    def search(self, sample: Sample, start: Settings | None = None) -> Settings:
        """Choose length scales, centres or a degree. `start` comes from a similar sample."""

    def solve(self, sample: Sample, settings: Settings) -> Solution: ...
