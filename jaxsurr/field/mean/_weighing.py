"""Each method's share of each cell, by how well it predicts the cases when they are left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import gcd
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Mask
from jaxsurr.field._products import CACHE_DIVISOR, bands
from jaxsurr.field.mean._interpolators import Interpolator, barycentric

# A method's share falls as this power of its squared error in a cell × that over all cells.
SHARPNESS = 4
# The model is asked to interpolate, so a case that the others do not surround counts less.
EXTRAPOLATION_WEIGHT = 0.5
# Keeps quotients finite where every method is exact. Its square does not underflow.
TINY = 1e-150
# About so many cells, evenly spread, tell how good a method is over the whole field.
JUDGED_CELLS = 100_000
# The cases left out are held whole up to so many values, which is 128 MB.
MOST_HELD = 2**24


@dataclass(frozen=True)
class Banded:
    """A matrix (cases, cells) that is too large to hold. `[:, band]` computes those columns."""

    columns: Callable[[slice], Floats]
    shape: tuple[int, int]

    def __getitem__(self, index: tuple[Any, slice]) -> Floats:
        rows, band = index
        return self.columns(band)[rows]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        whole = np.empty(self.shape, dtype)
        for band in bands(*self.shape):
            whole[:, band] = self.columns(band)
        return whole


type Folds = Float[np.ndarray, "cases cells"] | Banded


class LeftOut(NamedTuple):
    """Each case as the others predict it, and whether they surround it."""

    blend: Folds
    spline: Folds
    interior: Mask


def folds(columns: Callable[[slice], Floats], values: Floats) -> Folds:
    """The cases left out: as an array, unless that would be large."""
    banded = Banded(columns, (len(values), values.shape[1]))
    return np.asarray(banded) if values.size <= MOST_HELD else banded


def judged_step(cells: int, most: int) -> int:
    """A stride that takes at most so many of the cells, and meets every channel."""
    step = 1 + cells // most
    while gcd(step, cells) > 1:
        step += 1
    return step


def interior_cases(u: Float[np.ndarray, "cases d"]) -> Mask:
    """Whether each case lies within the hull of the others."""
    others = ~np.eye(len(u), dtype=bool)
    return np.array([barycentric(u[rest], u[case]) is not None for case, rest in enumerate(others)])


@dataclass(frozen=True, eq=False)
class Weighing:
    """The methods' errors on the cases left out, and the shares that follow from them."""

    methods: Sequence[Interpolator]
    values: Float[np.ndarray, "cases cells"]
    sqrt_weights: Float[np.ndarray, " cells"]
    interior: Mask

    @cached_property
    def by_case(self) -> Float[np.ndarray, "methods cases"]:
        """Each case's squared error over the whole field, times its vote."""
        return np.asarray(self._squared_norms * self._votes)

    @cached_property
    def by_cell(self) -> Float[np.ndarray, "methods cells"]:
        """Each cell's squared error, summed over the cases by their votes."""
        squares = np.empty((len(self.methods), self.values.shape[1]))
        for band in self._bands():
            squares[:, band] = self._votes @ self._errors(band) ** 2
        return squares

    def shares(self) -> Float[np.ndarray, "methods cells"]:
        overall = self.by_case.sum(axis=1, keepdims=True)
        shares = np.empty_like(self.by_cell)
        for band in self._bands():
            shares[:, band] = _shares(self.by_cell[:, band] * self._handicaps[:, None], overall)
        return shares

    def forget_cells(self) -> None:
        """Free `by_cell`, which the cases left out do without."""
        vars(self).pop("by_cell", None)

    def left_out(self, cells: slice) -> Float[np.ndarray, "cases cells"]:
        """Each case as the others predict it, with shares that are set by those others too."""
        factors = (self._handicaps[:, None] * self._votes)[..., None]
        overall = _of_others(self.by_case[..., None])
        errors = self._errors(cells)
        blended = self.values[:, cells].astype(float)
        for band in bands(CACHE_DIVISOR * factors.size, blended.shape[1]):
            error = errors[..., band]
            shares = _shares(_of_others(error * error * factors), overall)
            blended[:, band] += np.einsum("mnc,mnc->nc", shares, error)
        return blended

    @cached_property
    def _squared_norms(self) -> Float[np.ndarray, "methods cases"]:
        step = judged_step(self.values.shape[1], JUDGED_CELLS)
        parts = (slice(band.start * step, band.stop * step, step) for band in self._bands(step))
        squares = (self._errors(part) ** 2 @ self.sqrt_weights[part] ** 2 for part in parts)
        return step * sum(squares, np.zeros(1))

    @cached_property
    def _votes(self) -> Float[np.ndarray, " cases"]:
        """An extrapolated case counts no more than a typical one, however large its error."""
        size = np.median(self._squared_norms, axis=0) + TINY
        capped = np.minimum(1.0, np.median(size) / size)
        return np.where(self.interior, 1.0, EXTRAPOLATION_WEIGHT * capped)

    @cached_property
    def _handicaps(self) -> Float[np.ndarray, " methods"]:
        return np.array([each.handicap for each in self.methods])

    def _errors(self, cells: slice) -> Float[np.ndarray, "methods cases cells"]:
        known = self.values[:, cells]
        errors = np.empty((len(self.methods), *known.shape))
        for error, method in zip(errors, self.methods, strict=True):
            np.subtract(method.left_out(cells), known, out=error)
        return errors

    def _bands(self, step: int = 1) -> list[slice]:
        cases, cells = self.values.shape
        return list(bands(cases * len(self.methods), -(-cells // step)))


def _of_others(squares: Float[np.ndarray, "methods cases cells"]) -> Floats:
    """For each case, the sum over the other cases."""
    return np.maximum(squares.sum(axis=1, keepdims=True) - squares, 0)


def _shares(local: Floats, overall: Floats) -> Floats:
    """Along the first axis, in proportion to (local × overall) to the power of -SHARPNESS."""
    ratios = local + TINY
    ratios *= (overall + TINY) / (overall + TINY).max(axis=0) + TINY
    np.divide(ratios.min(axis=0), ratios, out=ratios)
    shares = ratios.copy()
    for _ in range(SHARPNESS - 1):  # `power` takes ten times as long
        shares *= ratios
    shares /= shares.sum(axis=0)
    return shares
