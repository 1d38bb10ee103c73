"""Exact RBF interpolation in JAX: a centre at every distinct row, and a polynomial.

The equations are [[K, P], [Pᵀ, 0]] (w, β) = (y, 0); see Wendland (2005), "Scattered Data
Approximation", section 8.5. The identity pads them, so that similar sizes share programs.
"""

from dataclasses import dataclass, replace
from functools import partial
from math import ceil

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsurr._compiled import jit
from jaxsurr._types import Floats, Indices
from jaxsurr.response.families.rbf._basis import radial
from jaxsurr.response.families.rbf._network import KERNEL_NAMES
from jaxsurr.response.fitting._learner import Sample, Solution
from jaxsurr.response.fitting._left_out import LEAST_PRECISION, LEAST_VARIANCE, KernelSmoother
from jaxsurr.response.fitting._padding import padded
from jaxsurr.response.model._form import Form, Variance
from jaxsurr.response.model._monomials import monomials, terms_up_to

# The widths to try, widest first, over the spacing of rows that fill the space evenly.
TRIED_WIDTHS = 2.0 ** np.arange(4.5, -14.5, -0.5)
# The search ends once the width has about halved since the best so far.
PAST_THE_BEST = 1.9
# A width is safe if float64 resolves its equations, and their solution meets the rows this closely.
WORST_CONDITION = 1e16
LARGEST_MISS = 1e-9
# The work is cubic in the size, so a large system is padded by less than a sixteenth.
LEAST_PADDING_STEP = 64
SIZES_PER_DOUBLING = 16


@dataclass(frozen=True)
class Interpolation:
    """A learner whose only setting is the kernel's width."""

    kernel: str
    degree: int
    width: float | None = None  # as a share of each input's range
    search_rows: int = 5000

    @jax.enable_x64(True)
    def search(self, sample: Sample, start: float | None = None) -> float:
        """The width with the least leave-one-out error, among those that are safe to solve."""
        if self.width is not None or self.kernel == "thinplate":
            return self.width or 1.0
        widths = TRIED_WIDTHS * len(sample) ** (-1 / sample.u.shape[1])
        best = widths[-1]
        least = np.inf
        for width in widths:
            form, matrix, sides = self._equations(sample, width)
            error = np.linalg.norm(np.asarray(_left_out_errors(matrix, sides))[: len(form.centres)])
            if error < least:
                best = width
                least = error
            elif np.isfinite(error) and width < best / PAST_THE_BEST:
                break
        return float(best)

    @jax.enable_x64(True)
    def solve(self, sample: Sample, settings: float) -> Solution:
        form, matrix, sides = self._equations(sample, settings)
        _, first, site = np.unique(sample.site, return_index=True, return_inverse=True)
        m = len(first)
        size = m + len(form.terms)
        solved, factor, signs = jax.device_get(_solve(matrix, sides))
        weights, coefficients = np.split(solved[:size], [m])
        matters = factor[:, :size].any(axis=1)  # not a direction of the padding
        factor = factor[matters, :size]
        smoother = KernelSmoother(weights, factor, signs[matters])
        level = max(weights @ sides[:m] / max(m - len(form.terms), 1), LEAST_VARIANCE)
        scatter = sample.y - sides[site]
        noise = scatter @ scatter / max(len(sample) - m, 1)

        def left_out(labels: Indices, rows: Indices) -> tuple[Floats, Floats]:
            errors, variances = smoother.left_out(labels[first], site[rows])
            return errors + scatter[rows], level * variances + noise

        at_centre = float(radial(self.kernel, np.zeros(()), np)[1])
        return Solution(
            form=replace(form, weights=weights, coefficients=coefficients),
            variance=Variance(factor, signs[matters], at_centre, noise=noise / level, level=level),
            target=sample.y,
            residuals=scatter,
            parameters=m,
            left_out=left_out,
            description=(
                f"RBF interpolation, {KERNEL_NAMES[self.kernel]} kernel, width {settings:.4g}, "
                f"polynomial of degree {self.degree}"
            ),
        )

    def _equations(self, sample: Sample, width: float) -> tuple[Form, Float[Array, "n n"], Floats]:
        """The form, the matrix and its right-hand side. Replicates are met at their mean."""
        _, first, site, count = np.unique(sample.site, True, True, True)
        centres = sample.u[first]
        scale = np.full(centres.shape[1], 1 / (width * np.ptp(centres, axis=0).max()))
        form = Form.unfitted(self.kernel, scale, centres, terms_up_to(self.degree, centres))
        size = len(centres) + len(form.terms)
        step = max(LEAST_PADDING_STEP, 2 ** int(np.log2(size)) // SIZES_PER_DOUBLING)
        size = step * ceil(size / step)
        points = padded(centres * scale, size)
        polynomial = padded(monomials(centres, form.terms, np), size)
        matrix = _matrix(self.kernel, points, polynomial, len(centres))
        return form, matrix, padded(np.bincount(site, sample.y) / count, size)


@partial(jit, static_argnums=0)
def _matrix(
    kernel: str, points: Float[Array, "n d"], polynomial: Float[Array, "n p"], m: int
) -> Float[Array, "n n"]:
    """[[K, P], [Pᵀ, 0]] for the first m of the scaled points, then the identity."""
    chex.assert_equal_shape_prefix([points, polynomial], 1)
    lengths = jnp.sum(points**2, axis=1)
    _, kernels = radial(kernel, lengths + lengths[:, None] - 2 * points @ points.T, jnp)
    index = jnp.arange(len(points))
    placing = (index == m + jnp.arange(polynomial.shape[1])[:, None]).astype(float)
    border = jnp.hstack([polynomial, placing.T]) @ jnp.vstack([placing, polynomial.T])
    is_padding = (index == index[:, None]) & (index >= m + polynomial.shape[1])
    return jnp.where((index < m) & (index[:, None] < m), kernels, border + is_padding)


@jit
def _left_out_errors(matrix: Float[Array, "n n"], sides: Float[Array, " n"]) -> Float[Array, " n"]:
    """Each row's error had it been left out, wᵢ / A⁻¹ᵢᵢ (Rippa 1999); infinite if A is unsafe."""
    factors = jax.scipy.linalg.lu_factor(matrix)
    solved = jax.scipy.linalg.lu_solve(factors, sides)

    def errors() -> Float[Array, " n"]:
        inverse = jax.scipy.linalg.lu_solve(factors, jnp.eye(len(sides)))
        condition = jnp.linalg.norm(matrix, 1) * jnp.linalg.norm(inverse, 1)
        found = solved / jnp.maximum(inverse.diagonal(), LEAST_PRECISION)
        return jnp.where(condition <= WORST_CONDITION, found, jnp.inf)

    meets_rows = jnp.abs(matrix @ solved - sides).max() <= LARGEST_MISS
    return jax.lax.cond(meets_rows, errors, lambda: jnp.full_like(sides, jnp.inf))


@jit
def _solve(
    matrix: Float[Array, "n n"], sides: Float[Array, " n"]
) -> tuple[Float[Array, " n"], Float[Array, "n n"], Float[Array, " n"]]:
    """The solution; and F and s, where the inverse is -Fᵀ diag(s) F."""
    values, vectors = jnp.linalg.eigh(matrix, symmetrize_input=False)
    # Directions lost in rounding, as when the user's width is far too great, get no weight.
    is_lost = jnp.abs(values) * WORST_CONDITION < jnp.abs(values).max()
    values = jnp.where(is_lost, jnp.inf, values)
    factor = (vectors / jnp.sqrt(jnp.abs(values))).T
    return vectors @ (sides @ vectors / values), factor, -jnp.sign(values)
