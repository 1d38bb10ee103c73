"""Forward selection of columns by regularised orthogonal least squares, on their Gram matrix.

The method is that of Chen, Cowan and Grant (1991), with the ridge penalty inside the selection as
in Orr (1995), "Regularization in the selection of radial basis function centers".
"""

from functools import partial
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxsurr._compiled import jit
from jaxsurr._namespace import AnyArray

# Columns added without a better score before the selection stops. A pair may pay where one did not.
PATIENCE = 12
# A column is a combination of those chosen if they leave less than this share of its square.
DEPENDENT = 1e-11
# A misfit under this share of yᵀy is rounding, and must not look like progress.
LEAST_MISFIT = 1e-14
# Among wide kernels many columns gain alike, and rounding must not choose between them.
# So the first column with this share of the greatest gain is taken.
NEAR_TIE = 0.99

# Indexing without the checks of `x[i]` and `x.at[i]`, which take long to compile.
_at = partial(jax.lax.dynamic_index_in_dim, keepdims=False, allow_negative_indices=False)
_put = partial(jax.lax.dynamic_update_index_in_dim, axis=0, allow_negative_indices=False)


class _Path(NamedTuple):
    """A partial Cholesky factorisation of the Gram matrix, whose last column is the response."""

    order: Int[AnyArray, " most"]
    factor: Float[AnyArray, "most m"]  # each column's component along each orthonormalised choice
    squares: Float[AnyArray, " m"]  # of what the choices leave of each column
    overlaps: Float[AnyArray, " m"]  # of what they leave of each column with the response
    length: Int[Array, ""] | int = 0
    best_count: Int[Array, ""] | int = 1
    best_score: Float[Array, ""] | float = np.inf


def forward_selection(
    gram: Float[np.ndarray, "m m"],
    allowed: Bool[np.ndarray, " m-1"],
    first: int | np.integer,
    price: float,
    most: int,
    room: int,
) -> tuple[Int[np.ndarray, " room"], int, float]:
    """Add, one at a time, the column that most lowers the misfit |y - Φw|² + wᵀSw.

    Args:
        gram: [Φ y]ᵀ[Φ y], with the penalty S added to the block of Φ.
        allowed: Which columns of Φ may be chosen.
        first: The column to start with.
        price: What a column must take off the logarithm of the misfit to be worth having.
        most: How many columns may be chosen.
        room: The length of the result, at least `most`. Each value compiles a program.

    Returns:
        The columns in order, padded with zeros; how many are worth having; and their misfit.
    """
    chex.assert_shape(gram, (len(allowed) + 1,) * 2)
    squares = gram.diagonal()
    least = np.where(np.append(allowed, False), DEPENDENT * squares, np.inf)
    start = _Path(np.zeros(room, int), np.zeros((room, len(gram))), squares, gram[-1])
    with jax.enable_x64(True):
        path = _select(start, gram, least, LEAST_MISFIT * gram[-1, -1], first, price, most)
    count = int(path.best_count)
    return np.asarray(path.order), count, float(np.exp(float(path.best_score) - price * count))


@jit
def _select(
    start: _Path,
    gram: Float[Array, "m m"],
    least_squares: Float[Array, " m"],
    least_misfit: float,
    first: int,
    price: float,
    most: int,
) -> _Path:
    def add_column(path: _Path) -> _Path:
        gains = jnp.where(path.squares > least_squares, path.overlaps**2 / path.squares, -1.0)
        greatest = _at(gains, jnp.argmax(gains))
        chosen = jnp.where(path.length == 0, first, jnp.argmax(gains >= NEAR_TIE * greatest))
        row = _at(gram, chosen) - _at(path.factor, chosen, axis=1) @ path.factor
        row *= jax.lax.rsqrt(_at(path.squares, chosen))
        squares = path.squares - row**2
        count = path.length + 1
        score = jnp.log(jnp.maximum(squares[-1], least_misfit)) + price * count
        is_better = (greatest >= 0) & (score < path.best_score)
        return _Path(
            order=_put(path.order, chosen, path.length),
            factor=_put(path.factor, row, path.length),
            squares=squares,
            overlaps=path.overlaps - row * row[-1],
            length=count,
            best_count=jnp.where(is_better, count, path.best_count),
            best_score=jnp.where(is_better, score, path.best_score),
        )

    def is_promising(path: _Path) -> Bool[Array, ""]:
        return jnp.less(path.length, jnp.minimum(most, path.best_count + PATIENCE))

    return jax.lax.while_loop(is_promising, add_column, start)
