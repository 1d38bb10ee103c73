"""The Kriging equations as whole matrices, with no loop over tiles.

In NumPy they serve many short tables at once, where Python's calls would take longer than the
arithmetic. In JAX they keep a long table's matrices on an accelerator.
"""

from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float
from scipy.linalg import blas, lapack

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr.response.families.kriging.equations._correlations import (
    Correlations,
    Matrix,
    Motions,
    Points,
    Shares,
    gradient_by_points,
    with_ones,
)
from jaxsurr.response.families.kriging.equations._kernels import Profile

type Vector = Float[AnyArray, "*batch n"]


class Slopes(NamedTuple):
    """The gradient of ½ tr((Q - ααᵀ/σ²) K), and the `images` ∂K α."""

    by_noises: Vector
    by_points: Points
    images: Float[AnyArray, "*batch factors motions n"]
    by_logits: Float[AnyArray, "*batch factors"] | None  # of the shares, if there are any
    logit_images: Float[AnyArray, "*batch factors n"] | None


class Equations(NamedTuple):
    """K = R + diag(noise), the trend P and the response z. A row of padding has P = 0 and z = 0."""

    points: Points
    share: Shares
    noise: Vector
    trend: Float[AnyArray, "*batch n p"]
    z: Vector
    is_used: Vector


class DenseSystem:
    """What `System` finds. All of it is NaN where K is not positive definite."""

    def __init__(self, profile: Profile, equations: Equations, xp: Namespace) -> None:
        self._xp = xp
        self._points, share, noise, trend, z, used = equations
        self._correlations = Correlations(profile, share, self._points, self._points, xp)
        # A row of padding becomes a row of the identity.
        self._identity = xp.eye(z.shape[-1])
        self._is_pair = used[..., None] * used[..., None, :] * (1 - self._identity)
        diagonal = (1 + used * noise)[..., None] * self._identity
        self.inverse = _inverse_factor(self._correlations.matrix * self._is_pair + diagonal, xp)

        self.basis, self.triangle = _orthonormal(self.inverse @ trend, xp)
        whitened = self.inverse @ z[..., None]
        self.along_trend = self.basis.mT @ whitened
        left = (whitened - self.basis @ self.along_trend).mT
        self.weights = (left @ self.inverse)[..., 0, :]
        self.misfit = (left @ left.mT)[..., 0, 0]
        of_trend = xp.log(xp.abs(_diagonal(self.triangle))).sum(axis=-1)
        self.half_log_determinant = of_trend - xp.log(_diagonal(self.inverse)).sum(axis=-1)

    def slopes(self, signal_variance: Any, motions: Motions) -> Slopes:
        xp = self._xp
        less = self.weights[..., None, :] / xp.sqrt(signal_variance)[..., None, None]
        excess = xp.concatenate([self.basis.mT @ self.inverse, less], axis=-2)
        self._precision = self.inverse.mT @ self.inverse - excess.mT @ excess
        between = (self._precision * self._is_pair)[..., None, :, :]
        slopes, by_logit = self._correlations.slopes()
        sums = with_ones(self._points, xp) @ (between * slopes)
        return Slopes(
            by_noises=_diagonal(self._precision) / 2,
            by_points=gradient_by_points(self._points, sums),
            images=motions.images(motions.terms(xp) @ slopes),
            by_logits=None if by_logit is None else _inner(between, by_logit, xp) / 2,
            logit_images=None if by_logit is None else _times(by_logit, self.weights),
        )

    def inverse_factor(self) -> Any:
        """The first n columns of T⁻¹, up to a rotation of the trend's rows."""
        return self._xp.concatenate([self.inverse, self.basis.mT @ self.inverse], axis=-2)

    def weighted(self, rows: Float[AnyArray, "*batch k n"]) -> Any:
        """The rows times Q - ααᵀ/σ², after `slopes`."""
        return rows @ self._precision


def _diagonal(matrices: Matrix) -> Any:
    return matrices.diagonal(0, -2, -1)


def _inner(a: Matrix, b: Matrix, xp: Namespace) -> Any:
    return xp.vecdot(a.reshape(*a.shape[:-2], -1), b.reshape(*b.shape[:-2], -1))


def _times(of_each_factor: Any, vector: Vector) -> Any:
    return (of_each_factor @ vector[..., None, :, None])[..., 0]


def _orthonormal(columns: Any, xp: Namespace) -> tuple[Any, Any]:
    """A QR factorisation. That of one column is ten times quicker by hand."""
    if columns.shape[-1] > 1:
        return tuple(xp.linalg.qr(columns))
    length = xp.sqrt(columns.mT @ columns)
    return columns / length, length


def _inverse_factor(matrices: Matrix, xp: Namespace) -> Any:
    """L⁻¹, where LLᵀ is the matrix. NumPy's come in a batch, and are overwritten."""
    if xp is not np:
        lower = jax.lax.linalg.cholesky(xp.asarray(matrices), symmetrize_input=False)
        return jax.scipy.linalg.solve_triangular(lower, xp.eye(len(lower)), lower=True)
    # In LAPACK's order L⁻¹ is L⁻ᵀ. Solving X Lᵀ = I for it is twice as fast as OpenBLAS's `dtrtri`.
    inverses = np.empty(matrices.shape)
    inverses[...] = np.eye(matrices.shape[-1])
    for matrix, inverse in zip(matrices.mT, inverses.mT, strict=True):
        lower, failed = lapack.dpotrf(matrix, lower=True, clean=False, overwrite_a=True)
        blas.dtrsm(1.0, lower, inverse, side=1, lower=True, trans_a=True, overwrite_b=True)
        if failed:
            inverse[...] = np.nan
    return inverses
