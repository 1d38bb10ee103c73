"""The Kriging equations [[K, P], [Pᵀ, 0]] (α, β) = (z, 0), factorised in place.

P holds the trend's terms. See Rasmussen and Williams (2006), section 2.7.
"""

from typing import Any, Protocol

import numpy as np
from jaxtyping import Float
from scipy.linalg import blas, lapack

from jaxsurr._types import Floats

# Between these sizes, inverting a triangle by halves is up to 1.5 times as fast as OpenBLAS is.
HALVED_SIZES = range(65, 801)


class Covariance(Protocol):
    def write(self, out: Floats, noise: Floats) -> None:
        """Put K, noise included, on and below the diagonal of `out`'s leading rows."""


class System:
    """The matrix as T S Tᵀ: T lower triangular, S = +1 for each row and -1 for each trend term.

    z is (n,), or (n, k) for k responses that share K. Each then has its own weights and misfit.

    Raises `LinAlgError` if K is not positive definite. `inverse_factor` and `precision` reuse
    T's memory, so only one of them can be called, once.
    """

    def __init__(self, covariance: Covariance, noise: Floats, trend: Floats, z: Floats) -> None:
        self._rows = n = len(z)
        size = n + trend.shape[1]
        matrix = np.zeros((size, size), order="F")
        covariance.write(matrix, noise)
        np.fill_diagonal(matrix[n:, n:], 1.0)
        self._factor, failed = lapack.dpotrf(matrix, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("The covariance matrix is not positive definite.")

        sides = np.zeros((size, size - n + z.size // n), order="F")
        sides[:n, : size - n] = trend
        sides[:n, size - n :] = z.reshape(n, -1)
        whitened = lapack.dtrtrs(self._factor, sides, lower=True)[0][:n]
        trend = whitened[:, : size - n]
        z = whitened[:, size - n :].reshape(z.shape)
        # On short tables NumPy's and SciPy's wrappers would take longer than LAPACK does.
        reflections, gains, *_ = lapack.dgeqrf(trend)
        basis = lapack.dorgqr(reflections, gains)[0]
        self._factor[n:, :n] = trend.T
        self._factor[n:, n:] = np.triu(reflections[: size - n]).T
        along_trend = basis.T @ z
        both = np.concatenate([z, along_trend])
        solved = lapack.dtrtrs(self._factor, both, lower=True, trans=1)[0]
        self.weights = solved[:n]
        self.coefficients = solved[n:]
        left = z - basis @ along_trend
        self.misfit: Any = np.vecdot(left, left, axis=0)  # zᵀQz
        self.half_log_determinant = float(np.log(np.abs(self._factor.diagonal())).sum())
        self.freedom = n - trend.shape[1]

    def inverse_factor(self, *, by_halves: bool = True) -> Float[np.ndarray, "n+p n+p"]:
        """T⁻¹. By halves is faster, but too inexact to solve with when K is nearly singular."""
        return _invert_in_place(self._factor, by_halves)

    def precision(self, less: Float[np.ndarray, " n"]) -> Float[np.ndarray, "n n"]:
        """The lower triangle of Q - less lessᵀ, where Q = K⁻¹ - K⁻¹P (PᵀK⁻¹P)⁻¹ PᵀK⁻¹."""
        n = self._rows
        inverse = self.inverse_factor()
        # `lauum` adds the trend's rows where Q subtracts them, so they come off twice.
        excess = np.zeros((len(inverse) - n + 1, len(inverse)))
        excess[:-1] = np.sqrt(2) * inverse[n:]
        excess[-1, :n] = less
        product = lapack.dlauum(inverse, lower=True, overwrite_c=True)[0]
        lower: Floats = blas.dsyrk(-1.0, excess.T, 1.0, product, lower=True, overwrite_c=True)
        return lower[:n, :n]


def _invert_in_place(lower: Floats, by_halves: bool = True) -> Floats:
    """[[A, 0], [B, C]]⁻¹ is [[A⁻¹, 0], [-C⁻¹BA⁻¹, C⁻¹]]."""
    if not (by_halves and len(lower) in HALVED_SIZES):
        return np.asarray(lapack.dtrtri(lower, lower=True, overwrite_c=True)[0])
    top, bottom = slice(len(lower) // 2), slice(len(lower) // 2, None)
    first, second = (_invert_in_place(lower[half, half].copy("F")) for half in (top, bottom))
    corner = blas.dtrmm(1.0, first, lower[bottom, top], side=1, lower=True)
    lower[bottom, top] = blas.dtrmm(-1.0, second, corner, lower=True, overwrite_b=True)
    lower[top, top] = first
    lower[bottom, bottom] = second
    return lower
