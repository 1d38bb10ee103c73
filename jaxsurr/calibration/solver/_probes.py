"""Probes, and the band matrix that they make.

A probe is a weighted sum of a few neighbouring cells, taken in every map at once: the settings at
an operating point, the step between two cells, or a curvature. It reads one number from each map.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np
from jaxtyping import Bool, Float
from scipy import sparse
from scipy.linalg import LinAlgError, cho_solve_banded, cholesky_banded

from jaxsurr._types import Floats, Indices, Mask

# The diagonal is raised by the first of these shares with which rounding leaves it positive.
JITTERS = (1e-14, 1e-11, 1e-8, 1e-4)


@dataclass(frozen=True)
class Rows:
    """Linear limits, each on one probe: normal · reading + constant <= 0.

    A row may be broken, at its `penalty` for each unit. Its `owner` is the caller's number for the
    limit that it belongs to.
    """

    probe: Indices
    normal: Float[np.ndarray, "rows maps"]
    constant: Floats
    penalty: Floats
    owner: Indices

    @classmethod
    def none(cls, maps: int) -> "Rows":
        whole = np.empty(0, np.intp)
        return cls(whole, np.empty((0, maps)), np.empty(0), np.empty(0), whole)

    def __len__(self) -> int:
        return len(self.probe)

    def __add__(self, other: "Rows") -> "Rows":
        names = [field.name for field in fields(self)]
        return Rows(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))

    def __getitem__(self, chosen: Mask) -> "Rows":
        return Rows(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def values(self, readings: Float[np.ndarray, "probes maps"]) -> Floats:
        return np.asarray(np.vecdot(self.normal, readings[self.probe]) + self.constant)


class Probes:
    """S (probes, cells), which reads S z. Only the values of z that are `free` may change."""

    def __init__(self, weights: sparse.csr_array, free: Bool[np.ndarray, "cells maps"]) -> None:
        self.weights = weights
        self.free = free
        self.count, cells = weights.shape
        self.maps = maps = free.shape[1]
        of_every_map = sparse.kron(weights, sparse.eye_array(maps), format="csr")
        self.flat = sparse.csr_array(of_every_map @ sparse.diags_array(1.0 * free.ravel()))

        # Each probe couples each pair of its cells, by the product of their weights.
        entries = weights.tocoo()
        numbers = np.arange(entries.nnz)
        members = sparse.csr_array((np.ones(entries.nnz), (numbers, entries.row)))
        one, other = (members @ members.T).nonzero()
        is_lower = entries.col[one] >= entries.col[other]
        one, other = one[is_lower], other[is_lower]
        codes = entries.col[one].astype(np.intp) * cells + entries.col[other]
        pairs, pair = np.unique(codes, return_inverse=True)
        products = entries.data[one] * entries.data[other]
        shape = len(pairs), self.count
        self._coupling = sparse.csr_array((products, (pair, entries.row[one])), shape)

        # Where each value of each pair's block goes in LAPACK's storage of a lower band.
        down, across = np.divmod(np.arange(maps * maps), maps)
        row = (pairs // cells)[:, None] * maps + down
        column = (pairs % cells)[:, None] * maps + across
        self._kept = (row >= column) & free.ravel()[row] & free.ravel()[column]
        self._places = (row - column)[self._kept], column[self._kept]
        self._bands = int(self._places[0].max(initial=0)) + 1

    def matrix(self, rows: Rows) -> sparse.csr_array:
        """(rows, cells × maps): the rows' gradients by the free values."""
        return sparse.csr_array(self._by_probe(rows.probe, rows.normal) @ self.flat)

    def outer_products(self, rows: Rows) -> sparse.csr_array:
        """The matrix that takes a weight for each row to Σ weight × normal normalᵀ by probe."""
        products = rows.normal[:, :, None] * rows.normal[:, None, :]
        return self._by_probe(rows.probe, products.reshape(len(rows), self.maps**2)).T

    def solver(
        self, blocks: Float[np.ndarray, "probes maps maps"], diagonal: Floats
    ) -> Callable[[Floats], Floats]:
        """Factorise Sᵀ blocks S + diag(diagonal), and return the function that solves with it."""
        band = np.zeros((self._bands, self.free.size), order="F")
        band[self._places] = (self._coupling @ blocks.reshape(self.count, -1))[self._kept]
        diagonal = np.where(self.free.ravel(), band[0] + diagonal, 1.0)
        for jitter in JITTERS:
            band[0] = diagonal * (1 + jitter)
            try:
                factor = cholesky_banded(band, lower=True, check_finite=False)
            except LinAlgError:
                continue
            return lambda right: cho_solve_banded((factor, True), right, check_finite=False)
        raise LinAlgError("The maps' Newton system is not positive definite.")

    def _by_probe(self, probe: Indices, values: Floats) -> sparse.csr_array:
        """A row for each probe that is named, with its values in that probe's columns."""
        count, width = values.shape
        columns = probe[:, None] * width + np.arange(width)
        starts = np.arange(count + 1) * width
        shape = count, self.count * width
        return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape)
