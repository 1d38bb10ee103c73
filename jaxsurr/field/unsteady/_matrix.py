"""The matrix that POD decomposes, on the CPU. `DeviceMatrix` is the same on an accelerator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from jaxtyping import Float
from scipy.linalg import eigh

from jaxsurr._blas import serial_blas
from jaxsurr._types import Floats, Mask
from jaxsurr.field._products import Snapshots, gram_matrix, projections, scaled_bands


@dataclass(frozen=True, eq=False)
class Matrix:
    """(snapshot - its record's mean) × sqrt_weights, with a row for each snapshot.

    An array typed `Any` stays where the matrix is, for `run` to work on, until it is `fetched`.
    """

    records: Sequence[Snapshots]
    means: Sequence[Floats]
    sqrt_weights: Float[np.ndarray, " cells"]

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.result_type(*{record.dtype for record in self.records})

    @cached_property
    def shape(self) -> tuple[int, int]:
        return sum(map(len, self.records)), len(self.sqrt_weights)

    def streaming(self, records: Sequence[Snapshots]) -> Self:
        """The matrix of other snapshots of the same cases, for a single pass."""
        return replace(self, records=records)

    def run(self, formula: Callable[..., Any], *arrays: Any, **settings: Any) -> Any:
        """A formula that takes a namespace first."""
        return formula(np, *arrays, **settings)

    def fetched(self, arrays: Any) -> Any:
        return arrays

    def gram(self) -> tuple[Any, Floats]:
        """Each row's inner product with each other, summed in float64, and with itself."""
        gram = gram_matrix(self.records, self.sqrt_weights, self.dtype, self.means)
        return gram, gram.diagonal()

    def leading(self, gram: Any, is_used: Mask, count: int) -> tuple[Floats, Any]:
        """The largest eigenvalues among some rows, and eigenvectors that are 0 for the rest."""
        size = np.count_nonzero(is_used)
        among = gram[np.ix_(is_used, is_used)].T
        wanted = [max(size - count, 0), size - 1]
        with serial_blas():  # SciPy has a BLAS of its own, whose threads would compete with NumPy's
            values, found = eigh(
                among, subset_by_index=wanted, overwrite_a=True, check_finite=False
            )
        vectors = np.zeros((len(gram), len(values)))
        vectors[is_used] = found[:, ::-1]
        return values[::-1], vectors

    def combined(self, weights: Any) -> Any:
        """weights.T @ matrix, in the matrix's type."""
        weights = weights.T.astype(self.dtype)
        sums = np.empty((len(weights), self.shape[1]), self.dtype)
        for band, part in scaled_bands(self.records, self.sqrt_weights, self.dtype, self.means):
            sums[:, band] = weights @ part
        return sums

    def projected(self, *bases: Any) -> tuple[Floats, Floats]:
        """Each row's coefficients in the bases' modes, side by side, and its squared length."""
        modes = np.vstack(bases) if len(bases) > 1 else bases[0]
        pairs = zip(self.records, self.means, strict=True)
        found = [projections(record, mean, self.sqrt_weights, modes) for record, mean in pairs]
        z, energies = map(np.concatenate, zip(*found, strict=True))
        return z, energies
