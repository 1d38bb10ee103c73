"""Regularised orthogonal least squares, on a Gram matrix."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxsurr._compiled import jit
from jaxsurr._types import Array

# Steps without a better score after which the selection stops.
PATIENCE = 12


class _Path(NamedTuple):
    step: Array
    directions: Array  # each candidate's component along each orthonormalised chosen column
    lengths: Array  # squared, of what is left of each candidate
    overlaps: Array  # of what is left of each candidate with the response
    order: Array
    misfits: Array


@partial(jit, static_argnames="room")
def forward_selection(
    gram: Array, allowed: Array, first: Array, price: Array, most: Array, room: int
) -> tuple[Array, Array, Array]:
    """Add, one at a time, the column that most lowers |y - Φw|² + wᵀSw, given [Φ y]ᵀ[Φ y] + S.

    Starts with column `first`. Returns up to `most` columns in order, in an array of size `room`,
    how many of them are worth having at `price`, a share of the misfit, and the misfit with those.
    """
    # The floor keeps rounding from looking like progress.
    matrix, floor = gram[:-1, :-1], 1e-14 * gram[-1, -1]

    def add_column(path: _Path) -> _Path:
        usable = allowed & (path.lengths > 1e-11 * jnp.diag(matrix))
        gains = jnp.where(usable, path.overlaps**2 / path.lengths, -1.0)
        # Among wide kernels many columns gain alike, and rounding must not choose between them.
        best = jnp.where(path.step == 0, first, jnp.argmax(gains >= 0.99 * gains.max()))
        length = jnp.sqrt(path.lengths[best])
        direction = (matrix[best] - path.directions[:, best] @ path.directions) / length
        misfit = jnp.where(path.step == 0, gram[-1, -1], path.misfits[path.step - 1]) - gains[best]
        return _Path(
            path.step + 1,
            path.directions.at[path.step].set(direction),
            path.lengths - direction**2,
            path.overlaps - direction * path.overlaps[best] / length,
            path.order.at[path.step].set(best),
            path.misfits.at[path.step].set(jnp.where(usable[best], misfit, jnp.inf)),
        )

    def worthwhile(path: _Path) -> Array:
        return jnp.argmin(jnp.log(jnp.maximum(path.misfits, floor)) + price * jnp.arange(room)) + 1

    def promising(path: _Path) -> Array:
        return (path.step < most) & (path.step < worthwhile(path) + PATIENCE)

    empty = jnp.zeros((room, len(matrix))), jnp.diag(matrix), gram[-1, :-1]
    start = _Path(jnp.array(0), *empty, jnp.zeros(room, int), jnp.full(room, jnp.inf))
    path = jax.lax.while_loop(promising, add_column, start)
    count = worthwhile(path)
    return path.order, count, jnp.maximum(path.misfits[count - 1], floor)
