"""Closed-form cross-validation of a linear smoother with precision Q and weights α = Qy.

With a set B of rows left out, their residuals are (Q_BB)⁻¹ α_B, of covariance (Q_BB)⁻¹.
"""

from abc import ABC, abstractmethod

import numpy as np

from jaxsurr._types import Floats, Indices


class Smoother(ABC):
    def __init__(self, weights: Floats, diagonal: Floats) -> None:
        self.weights, self.diagonal = weights, np.maximum(diagonal, 1e-14)

    def left_out(self, labels: Indices, rows: Indices) -> tuple[Floats, Floats]:
        """The residual and its variance at `rows`, with the rows of equal label left out."""
        residuals, variances = self.weights / self.diagonal, 1 / self.diagonal
        order = np.argsort(labels, kind="stable")
        wanted, sizes = np.unique(labels[rows]), np.bincount(labels)
        ends = np.cumsum(sizes)
        for label in wanted[sizes[wanted] > 1]:
            members = order[ends[label] - sizes[label] : ends[label]]
            residuals[members], variances[members] = self._block(members)
        return residuals[rows], np.abs(variances[rows])

    @abstractmethod
    def _block(self, rows: Indices) -> tuple[Floats, Floats]:
        """(Q_BB)⁻¹ α_B and the diagonal of (Q_BB)⁻¹."""


class KernelSmoother(Smoother):
    """Q = -Fᵀ diag(signs) F, from a variance factor with a centre at every row."""

    def __init__(self, weights: Floats, factor: Floats, signs: Floats) -> None:
        self._factor, self._signs = factor[:, : len(weights)], signs
        super().__init__(weights, -np.einsum("ij,ij,i->j", self._factor, self._factor, signs))

    def _block(self, rows: Indices) -> tuple[Floats, Floats]:
        columns = self._factor[:, rows]
        inverse = _inverse(-(columns.T * self._signs) @ columns)
        return inverse @ self.weights[rows], inverse.diagonal()


class RegressionSmoother(Smoother):
    """Q = I - root rootᵀ, for a tall `root`. Its weights are the residuals."""

    def __init__(self, y: Floats, root: Floats) -> None:
        self._root = root
        super().__init__(y - root @ (y @ root), 1 - np.vecdot(root, root))

    def _block(self, rows: Indices) -> tuple[Floats, Floats]:
        root, weights = self._root[rows], self.weights[rows]
        if len(rows) <= root.shape[1]:
            inverse = _inverse(np.eye(len(rows)) - root @ root.T)
            return inverse @ weights, inverse.diagonal()
        # Woodbury's identity makes a long block as cheap as the basis is small.
        spread = root @ _inverse(np.eye(root.shape[1]) - root.T @ root)
        return weights + spread @ (weights @ root), 1 + np.vecdot(spread, root)


def _inverse(block: Floats) -> Floats:
    """Finite even if the rows left out were the only ones to determine a term."""
    return np.asarray(np.linalg.inv(block + 1e-14 * np.diag(np.abs(block.diagonal()) + 1e-3)))
