"""Linear models of the features, with the penalty chosen on held-out stretches."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxsurr._types import Floats, Mask

PENALTIES = np.geomspace(1e-7, 10, 17)  # for each sample, on features of about unit size
BLOCK_ROWS = 2**15


class Ridge(NamedTuple):
    """For each fold, the weights that were fitted without it. The last weight is the constant."""

    weights: Float[np.ndarray, "folds features+1"]
    held_out_error: float  # the mean square

    def output(self, features: Floats) -> Float[np.ndarray, "samples folds"]:
        weights = self.weights.astype(features.dtype)
        return features @ weights[:, :-1].T + weights[:, -1]


def moments(
    features: Floats, y: Floats, parts: Int[np.ndarray, " samples"]
) -> Float[np.ndarray, "parts features+2 features+2"]:
    """The products of (features, 1, y), summed over each part. Part -1 is left out."""
    size = features.shape[1] + 2
    sums = np.zeros((parts.max() + 1, size, size))
    for part, total in enumerate(sums):
        rows = np.flatnonzero(parts == part)
        for some in np.array_split(rows, 1 + len(rows) // BLOCK_ROWS):
            table = np.column_stack([features[some], np.ones(len(some)), y[some]])
            total += table.T @ table
    return sums


def ridge(sums: Floats, folds: int, is_used: Mask | None = None) -> Ridge:
    """From `moments`, whose first parts are the folds."""
    size = sums.shape[1] - 2
    used = np.flatnonzero(np.r_[np.ones(size, bool) if is_used is None else is_used, True])
    is_penalised = np.diag((used < size).astype(float))
    weights = np.zeros((len(PENALTIES), folds, size + 2))
    weights[..., -1] = -1  # so that a quadratic form gives the squared error
    for fold in range(folds):
        rest = sums.sum(axis=0) - sums[fold]
        grams = (
            rest[np.ix_(used, used)] + rest[size, size] * PENALTIES[:, None, None] * is_penalised
        )
        weights[:, fold, used] = np.linalg.solve(grams, rest[used, -1])
    errors = np.einsum("pfi,fij,pfj->p", weights, sums[:folds], weights)
    best = errors.argmin()
    return Ridge(weights[best, :, :-1], float(errors[best] / sums[:folds, size, size].sum()))
