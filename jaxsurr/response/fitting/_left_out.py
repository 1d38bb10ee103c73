"""Closed-form cross-validation of a linear smoother with precision Q and weights α = Qy.

With a set B of rows left out, their residuals are (Q_BB)⁻¹ α_B, of covariance (Q_BB)⁻¹. For one
row, see Rasmussen and Williams (2006), "Gaussian Processes for Machine Learning", equation 5.12.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices

# A part of a long table's basis takes 32 MiB, in whole multiples of the compiled programs' rows.
TILE_VALUES = 2**22
ROW_MULTIPLE = 256
# Keeps an error finite where the rows left out were the only ones to determine a term.
LEAST_PRECISION = 1e-14
LEAST_DIAGONAL = 1e-3  # what that floor is relative to, in a block of Q that is all zeros
# Keeps a variance positive after an exact fit. It is far below rounding in a response of size one.
LEAST_VARIANCE = 1e-24


def tiles(rows: Indices, width: int) -> list[Indices]:
    """The rows in parts whose basis, of so many columns, takes a bounded amount of memory."""
    size = ROW_MULTIPLE * max(1, TILE_VALUES // (ROW_MULTIPLE * max(width, 1)))
    return np.split(rows, range(size, len(rows), size))


class Smoother(ABC):
    """Holds α as `weights`, and the `diagonal` of Q."""

    def __init__(self, weights: Float[np.ndarray, " n"], diagonal: Float[np.ndarray, " n"]) -> None:
        self.weights = weights
        self.diagonal = np.maximum(diagonal, LEAST_PRECISION)

    def left_out(self, labels: Indices, rows: Indices) -> tuple[Floats, Floats]:
        """The residual and its variance at `rows`, with the rows of equal label left out."""
        residuals = self.weights / self.diagonal
        variances = 1 / self.diagonal
        sizes = np.bincount(labels)
        if sizes.max() == 1:
            return residuals[rows], variances[rows]
        order = np.argsort(labels, kind="stable")
        ends = np.cumsum(sizes)
        wanted = np.unique(labels[rows])
        blocks = [order[ends[k] - sizes[k] : ends[k]] for k in wanted[sizes[wanted] > 1]]
        for members, found in zip(blocks, self._blocks(blocks), strict=True):
            residuals[members], variances[members] = found
        return residuals[rows], np.abs(variances[rows])

    @abstractmethod
    def _blocks(self, blocks: list[Indices]) -> Iterable[tuple[Floats, Floats]]:
        """For each block B: (Q_BB)⁻¹ α_B and the diagonal of (Q_BB)⁻¹."""


class KernelSmoother(Smoother):
    """Q = -Fᵀ diag(signs) F, from a variance factor F with a centre at every row."""

    def __init__(self, weights: Floats, factor: Float[np.ndarray, "k n+p"], signs: Floats) -> None:
        self._factor = factor[:, : len(weights)]
        self._signs = signs
        super().__init__(weights, -np.einsum("ij,ij,i->j", self._factor, self._factor, signs))

    def _blocks(self, blocks: list[Indices]) -> Iterator[tuple[Floats, Floats]]:
        for rows in blocks:
            columns = self._factor[:, rows]
            inverse = _inverse(-(columns.T * self._signs) @ columns)
            yield inverse @ self.weights[rows], inverse.diagonal()


class RegressionSmoother(Smoother):
    """Q = I - WWᵀ, where WWᵀ is the hat matrix. The weights are then the residuals."""

    def __init__(self, y: Floats, whitened: Callable[[Indices], Floats], overlaps: Floats) -> None:
        """`whitened` makes rows of the tall matrix W on demand, and `overlaps` is Wᵀy."""
        self.target = y
        self._whitened = whitened
        self._width = len(overlaps)
        parts = map(whitened, tiles(np.arange(len(y)), self._width))
        sums = [(np.einsum("ij,j->i", p, overlaps), np.einsum("ij,ij->i", p, p)) for p in parts]
        fitted, leverage = np.hstack(sums)
        super().__init__(y - fitted, 1 - leverage)

    def _blocks(self, blocks: list[Indices]) -> Iterator[tuple[Floats, Floats]]:
        short = [rows for rows in blocks if len(rows) <= self._width]
        # Many short blocks share one call of `whitened`.
        ready = map(self._whitened, tiles(np.concatenate(short), self._width) if short else [])
        waiting = np.empty((0, self._width))
        for rows in blocks:
            if len(rows) > self._width:
                yield self._long_block(rows)
                continue
            while len(waiting) < len(rows):
                waiting = np.vstack([waiting, next(ready)])
            part, waiting = waiting[: len(rows)], waiting[len(rows) :]
            inverse = _inverse(np.eye(len(rows)) - part @ part.T)
            yield inverse @ self.weights[rows], inverse.diagonal()

    def _long_block(self, rows: Indices) -> tuple[Floats, Floats]:
        """By Woodbury's identity, (I - WWᵀ)⁻¹ = I + W (I - WᵀW)⁻¹ Wᵀ, whose inverse is small."""
        parts = tiles(rows, self._width)
        inner = np.eye(self._width)
        projected = np.zeros(self._width)  # Wᵀα
        for members, part in zip(parts, map(self._whitened, parts), strict=True):
            inner -= part.T @ part
            projected += self.weights[members] @ part
        inverse = _inverse(inner)
        pairs = ((part, part @ inverse) for part in map(self._whitened, parts))
        shifts, excess = np.hstack([(b @ projected, np.vecdot(a, b)) for a, b in pairs])
        return self.weights[rows] + shifts, 1 + excess


def _inverse(block: Float[np.ndarray, "b b"]) -> Float[np.ndarray, "b b"]:
    """Finite even if the block is singular, or all zeros."""
    sizes = np.maximum(np.abs(block.diagonal()), LEAST_DIAGONAL)
    return np.linalg.inv(block + np.diag(LEAST_PRECISION * sizes))
