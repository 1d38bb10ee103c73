"""A network's weights: ridge regression by a Cholesky factorisation of [Φ y]ᵀ[Φ y] + S, in JAX."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float
from scipy.linalg import lapack

from jaxsurr._compiled import jit
from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats, Indices
from jaxsurr.response.families.rbf._basis import Basis, Design, tiled
from jaxsurr.response.fitting._learner import Sample, Solution
from jaxsurr.response.fitting._least_squares import regression_solution
from jaxsurr.response.fitting._left_out import RegressionSmoother, tiles
from jaxsurr.response.fitting._padding import padded
from jaxsurr.response.model._form import Form

# Each column's square grows by this share, so that even an exact fit can be factorised.
ROUNDING = 1e-13


class Regression(NamedTuple):
    """A network with everything chosen but its weights."""

    form: Form
    basis: Basis  # has the form's columns, tied and levelled
    mixing: Float[np.ndarray, "m m"]  # turns the basis's weights into the form's
    penalty: Float[np.ndarray, "m m"]
    # The variance, on the rows that the centres were chosen from. They are met more closely than
    # others, so a fold would have another noise than the whole if it counted all the rows.
    noise: float


def inverse_cholesky(matrix: Float[AnyArray, "m m"], xp: Namespace) -> Float[AnyArray, "m m"]:
    """L⁻¹, where the matrix is LLᵀ; or NaN, if it is not positive definite."""
    if xp is np:
        lower, failed = lapack.dpotrf(matrix, lower=True)
        return np.nan * matrix if failed else lapack.dtrtri(lower, lower=True)[0]
    lower = jax.lax.linalg.cholesky(jnp.asarray(matrix), symmetrize_input=False)
    return jax.scipy.linalg.solve_triangular(lower, jnp.eye(len(lower)), lower=True)


_compiled_inverse_cholesky = jit(lambda matrix: inverse_cholesky(matrix, jnp))


def solve_weights(regression: Regression, sample: Sample, tile_rows: int, about: str) -> Solution:
    """Minimise |y - Φw|² + wᵀSw. `about` is the solution's description."""
    form, basis, mixing, penalty, noise = regression
    m = len(penalty)
    width = len(basis.level)

    def design(rows: Indices) -> Design:
        return Design(basis, tiled(sample[rows], tile_rows))

    gram = np.zeros((width, width))
    for rows in tiles(np.arange(len(sample)), width):
        last = design(rows)
        gram += last.gram
    normal = padded(gram[:m, :m] + penalty * sample.redundancy, width, width)
    diagonal = normal.diagonal() * (1 + ROUNDING)
    np.fill_diagonal(normal, np.where(diagonal > 0, diagonal, 1.0))  # or padding would be singular
    with jax.enable_x64(True):
        whitening = np.asarray(_compiled_inverse_cholesky(normal))

    def whitened(wanted: Indices) -> Floats:
        """Rows of ΦL⁻ᵀ. Most tables are a single part, whose design matrix is still at hand."""
        part = last if np.array_equal(wanted, rows) else design(wanted)
        return part.times(whitening.T)[: len(wanted), :m]

    factor = whitening[:m, :m] @ mixing.T
    overlaps = whitening[:m, :m] @ gram[-1, :m]
    smoother = RegressionSmoother(sample.y, whitened, overlaps)
    return regression_solution(form, overlaps @ factor, factor, smoother, noise, about)
