"""Closed-form cross-validation of a linear smoother with precision Q and weights α = Qy.

With a set B of rows left out, their residuals are (Q_BB)⁻¹ α_B, of covariance (Q_BB)⁻¹.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from jaxsurr._types import Floats, Indices

TILE_VALUES = 2**22


def tiles(rows: Indices, width: int) -> list[Indices]:
    """The rows, a few megabytes of their basis at a time."""
    size = 256 * max(1, TILE_VALUES // (256 * max(width, 1)))
    return np.split(rows, range(size, len(rows), size))


class Smoother(ABC):
    def __init__(self, weights: Floats, diagonal: Floats) -> None:
        self.weights, self.diagonal = weights, np.maximum(diagonal, 1e-14)

    def left_out(self, labels: Indices, rows: Indices) -> tuple[Floats, Floats]:
        """The residual and its variance at `rows`, with the rows of equal label left out."""
        residuals, variances = self.weights / self.diagonal, 1 / self.diagonal
        order = np.argsort(labels, kind="stable")
        wanted, sizes = np.unique(labels[rows]), np.bincount(labels)
        ends = np.cumsum(sizes)
        blocks = [
            order[ends[label] - sizes[label] : ends[label]] for label in wanted[sizes[wanted] > 1]
        ]
        for members, found in zip(blocks, self._blocks(blocks), strict=True):
            residuals[members], variances[members] = found
        return residuals[rows], np.abs(variances[rows])

    @abstractmethod
    def _blocks(self, blocks: list[Indices]) -> Iterable[tuple[Floats, Floats]]:
        """For each block B: (Q_BB)⁻¹ α_B and the diagonal of (Q_BB)⁻¹."""


class KernelSmoother(Smoother):
    """Q = -Fᵀ diag(signs) F, from a variance factor with a centre at every row."""

    def __init__(self, weights: Floats, factor: Floats, signs: Floats) -> None:
        self._factor, self._signs = factor[:, : len(weights)], signs
        super().__init__(weights, -np.einsum("ij,ij,i->j", self._factor, self._factor, signs))

    def _blocks(self, blocks: list[Indices]) -> Iterator[tuple[Floats, Floats]]:
        for rows in blocks:
            columns = self._factor[:, rows]
            inverse = _inverse(-(columns.T * self._signs) @ columns)
            yield inverse @ self.weights[rows], inverse.diagonal()


class RegressionSmoother(Smoother):
    """Q = I - RRᵀ, where `root` makes a tall R's rows on demand. The weights are the residuals."""

    def __init__(self, y: Floats, root: Callable[[Indices], Floats], overlaps: Floats) -> None:
        """`overlaps` is Rᵀy."""
        self._root, self._width = root, len(overlaps)
        parts = map(root, tiles(np.arange(len(y)), self._width))
        sums = [(np.einsum("ij,j->i", p, overlaps), np.einsum("ij,ij->i", p, p)) for p in parts]
        fitted, leverage = np.hstack(sums)
        super().__init__(y - fitted, 1 - leverage)

    def _blocks(self, blocks: list[Indices]) -> Iterator[tuple[Floats, Floats]]:
        short = [rows for rows in blocks if len(rows) <= self._width]
        # Many short blocks share one call of `root`.
        ready = map(self._root, tiles(np.concatenate(short), self._width) if short else [])
        waiting = np.empty((0, self._width))
        for rows in blocks:
            if len(rows) > self._width:
                yield self._long_block(rows)
                continue
            while len(waiting) < len(rows):
                waiting = np.vstack([waiting, next(ready)])
            root, waiting = waiting[: len(rows)], waiting[len(rows) :]
            inverse = _inverse(np.eye(len(rows)) - root @ root.T)
            yield inverse @ self.weights[rows], inverse.diagonal()

    def _long_block(self, rows: Indices) -> tuple[Floats, Floats]:
        """Woodbury's identity makes it as cheap as the basis is small."""
        rest, pull, parts = np.eye(self._width), np.zeros(self._width), tiles(rows, self._width)
        for part in parts:
            root = self._root(part)
            rest, pull = rest - root.T @ root, pull + self.weights[part] @ root
        inverse, found = _inverse(rest), []
        for root in map(self._root, parts):
            spread = root @ inverse
            found.append((spread @ pull, np.vecdot(spread, root)))
        shifts, excess = np.hstack(found)
        return self.weights[rows] + shifts, 1 + excess


def _inverse(block: Floats) -> Floats:
    """Finite even if the rows left out were the only ones to determine a term."""
    return np.asarray(np.linalg.inv(block + 1e-14 * np.diag(np.abs(block.diagonal()) + 1e-3)))
