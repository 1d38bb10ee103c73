"""The eigenvalues and amplitudes of DMD, from the snapshots in an orthonormal basis."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigh, lapack

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Array, Floats

# The Gram matrix squares the singular values, so those below this share of the first are rounding.
RESOLUTION = 1e-6
# Past this share of the fluctuation left unexplained, delay embedding is tried.
POOR_FIT = 0.3


class _Fit(NamedTuple):
    eigenvalues: Array
    mixtures: Array  # (modes, snapshots): each mode's term at t = 0, as a sum of snapshots
    mean_squares: Floats  # of each eigenvalue's powers over the record
    error: float
    delays: int


def orthonormal_states(gram: Floats) -> Floats:
    """The snapshots in an orthonormal basis of their span, by a pivoted Cholesky factorisation."""
    least = RESOLUTION**2 * gram.diagonal().max()
    lower, pivots, rank, _ = lapack.dpstrf(gram.T, tol=least, lower=True, overwrite_a=True)
    return np.asarray(np.tril(lower[:, :rank])[np.argsort(pivots)])


def best_fit(states: Floats, rank: int, delays: int | None) -> _Fit:
    if not states.any():
        raise InputError("The record is zero everywhere, so it has no modes.")
    best = _fit(states, rank, delays or 1)
    for more in () if delays else (2, 4, 8):
        if best.error > POOR_FIT and 3 * more <= len(states):
            other = _fit(states, rank, more)
            best = other if other.error < best.error / 2 else best
    return best


def _fit(states: Floats, rank: int, delays: int) -> _Fit:
    """`states` are the snapshots in any orthonormal basis."""
    count = len(states) - delays
    lags = [states[lag : lag + count] for lag in range(delays + 1)]
    gram: Any
    if is_wide := delays * states.shape[1] >= count:
        gram = sum(lagged @ lagged.T for lagged in lags[:-1])
    else:
        gram = (before := np.hstack(lags[:-1])).T @ before
    sizes, axes = eigh(
        gram.T, subset_by_index=[max(len(gram) - rank, 0), len(gram) - 1], overwrite_a=True
    )
    kept = np.flatnonzero(sizes > sizes[-1] * RESOLUTION**2)
    singular = np.sqrt(sizes[kept])
    inverse = (axes[:, kept] if is_wide else before @ axes[:, kept] / singular) / singular
    eigenvalues, vectors = np.linalg.eig(
        sum(a @ b.T for a, b in pairwise(inverse.T @ lagged for lagged in lags))
    )
    alive = np.abs(eigenvalues) > RESOLUTION
    eigenvalues = eigenvalues[alive].astype(complex)
    mixtures = np.pad((inverse @ vectors[:, alive]).T, ((0, 0), (1, delays - 1)))

    # Least squares over every snapshot. Growing powers count back from the end, to stay finite.
    shapes, logs = _times_real(mixtures, states), np.log(eigenvalues)[:, None]
    peak = np.maximum(logs.real, 0) * (len(states) - 1)
    powers = np.exp(logs * np.arange(len(states)) - peak)
    normal = (shapes.conj() @ shapes.T) * (powers.conj() @ powers.T)
    overlap = np.sum(shapes.conj() * _times_real(powers.conj(), states), axis=1)
    amplitudes = np.linalg.lstsq(normal, overlap)[0]
    terms, mean = powers.T * amplitudes, states.mean(axis=0)
    parts = ((states[r] - (terms[r] @ shapes).real, states[r] - mean) for r in data.runs(states))
    missed, fluctuation = np.linalg.norm(
        [list(map(np.linalg.norm, part)) for part in parts], axis=0
    )
    fluctuation = max(fluctuation, RESOLUTION * np.linalg.norm(states))
    peak = np.minimum(peak, 300)
    return _Fit(
        eigenvalues,
        mixtures * amplitudes[:, None] * np.exp(-peak),
        np.mean(np.abs(powers * np.exp(peak)) ** 2, axis=1),
        float(missed / fluctuation),
        delays,
    )


def _times_real(left: Array, right: Floats) -> Array:
    """Without the complex copy of `right` that @ would make."""
    return left.real @ right + 1j * (left.imag @ right)
