"""Correlations between two sets of as many points, and how they change as the points move.

A kernel is a product of factors, each radial in some columns: one factor for each input, or just
one for them all. Points come divided by their length scales, and grouped by factor. Every array
may have leading axes, and may be NumPy's or JAX's.
"""

import operator
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr.response.families.kriging.equations._kernels import Profile
from jaxsurr.response.model._form import Blocks
from jaxsurr.response.model._kernels import TINY

type Shares = Float[AnyArray, "*batch factors"] | None  # None for a radial kernel
type Points = Float[AnyArray, "*batch factors columns n"]
type Matrix = Float[AnyArray, "*batch n n"]


class Grouping:
    """Rows of an array dealt out to the factors, and padded with zeros to an even number each."""

    def __init__(self, factor_of: Int[np.ndarray, " rows"]) -> None:
        self.factor_of = factor_of
        self._is_one = not factor_of.any()
        self._place = np.tril(factor_of[:, None] == factor_of, -1).sum(axis=1)
        self._rows = np.zeros((factor_of.max() + 1, self._place.max() + 1), np.intp)
        self._rows[factor_of, self._place] = np.arange(len(factor_of))
        self._is_used = np.zeros((*self._rows.shape, 1))
        self._is_used[factor_of, self._place] = 1.0

    @staticmethod
    @cache
    def of_columns(columns: int, blocks: Blocks, is_product: bool) -> "Grouping":
        """In a product, each of the `blocks` of columns is one of the last factors."""
        factor_of = np.arange(columns) * is_product
        for factor, block in enumerate(blocks, columns - sum(map(len, blocks))):
            factor_of[list(block)] = factor * is_product
        return Grouping(factor_of)

    def grouped(self, rows: Float[AnyArray, "*batch rows n"]) -> Any:
        return rows[..., None, :, :] if self._is_one else rows[..., self._rows, :] * self._is_used

    def ungrouped(self, grouped: Points) -> Any:
        return (
            grouped[..., 0, :, :] if self._is_one else grouped[..., self.factor_of, self._place, :]
        )


class Motions(NamedTuple):
    """Ways in which the points can move, each along one column, and the points' weights α.

    A motion at rates δ changes Rα by Σⱼ slopeᵢⱼ (aᵢ - aⱼ)(δᵢ - δⱼ) αⱼ. Multiplied out, that takes
    one matrix product of the slopes with some `terms`.
    """

    positions: Float[AnyArray, "*batch factors motions n"]  # a, along that column
    rates: Float[AnyArray, "*batch factors motions n"]
    weights: Float[AnyArray, "*batch n"]

    def terms(self, xp: Namespace) -> Any:
        a, rates, weights = self
        terms = with_ones(xp.concatenate([a, rates, a * rates], axis=-2), xp)
        return terms * weights[..., None, None, :]

    def images(self, sums: Any) -> Any:
        """∂R α for each motion, from the `terms` times the slopes."""
        a, rates, _ = self
        count = a.shape[-2]
        of_a, of_rates, of_both = (sums[..., k * count : (k + 1) * count, :] for k in range(3))
        return a * (rates * sums[..., -1:, :] - of_rates) - rates * of_a + of_both


class Correlations:
    """R = k(|a - b|); or, given shares, Π (1 - shareⱼ + shareⱼ kⱼ)."""

    def __init__(
        self, profile: Profile, share: Shares, a: Points, b: Points, xp: Namespace
    ) -> None:
        self._share = share
        values, self._slopes = profile(_distances(a, b, xp))
        if share is None:
            self.matrix: Any = values[..., 0, :, :]
        else:
            self._factors = 1 - share[..., None, None] + share[..., None, None] * values
            each = (self._factors[..., j, :, :] for j in range(share.shape[-1]))
            self.matrix = reduce(operator.mul, each)

    def slopes(self) -> tuple[Any, Any]:
        """For each factor (..., n, n): ∂R/∂r over r, and ∂R by its share's logit or else None."""
        if self._share is None:
            return self._slopes, None
        share = self._share[..., None, None]
        matrix = self.matrix[..., None, :, :]
        others = matrix / self._factors
        return others * self._slopes * share, (matrix - others) * (1 - share)


def _distances(a: Points, b: Points, xp: Namespace) -> Any:
    if a.shape[-2] == 1:
        return xp.maximum(xp.abs(a.mT - b), TINY**0.5)
    # |a|² + |b|² - 2ab, from one matrix product.
    of_a, of_b = ((each * each).sum(axis=-2, keepdims=True) for each in (a, b))
    ones = xp.ones(of_a.shape)
    left = xp.concatenate([-2 * a, of_a, ones], axis=-2)
    right = xp.concatenate([b, ones, of_b], axis=-2)
    return xp.sqrt(xp.abs(left.mT @ right) + TINY)


def with_ones(rows: Any, xp: Namespace) -> Any:
    return xp.concatenate([rows, xp.ones((*rows.shape[:-2], 1, rows.shape[-1]))], axis=-2)


def gradient_by_points(points: Points, sums: Any) -> Any:
    """Of ½ Σ CᵢⱼRᵢⱼ, which is Σⱼ Cᵢⱼ slopeᵢⱼ (aᵢ - aⱼ).

    `sums` is the points `with_ones`, times the matrix of each Cᵢⱼ slopeᵢⱼ.
    """
    return points * sums[..., -1:, :] - sums[..., :-1, :]
