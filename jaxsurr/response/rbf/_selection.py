"""Regularised orthogonal least squares and generalised cross-validation, on a Gram matrix."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxsurr._compiled import jit
from jaxsurr._types import Array, Namespace
from jaxsurr.response._form import Form

# A column that was picked from many candidates has cost more than one degree of freedom.
SELECTION_COST = 1.0
# Steps without a better score after which the selection stops.
PATIENCE = 12


@jit
def gram_matrix(candidates: Form, u: Array, y: Array, present: Array) -> Array:
    """[Φ y]ᵀ[Φ y] over the rows that are present."""
    columns = jnp.column_stack([candidates.basis(u, jnp), y]) * present[:, None]
    return columns.T @ columns


def gcv(misfit: Array, parameters: Array, rows: Array, xp: Namespace) -> Array:
    """Mean square residual / (1 - p/n)². The floor keeps rounding from looking like progress."""
    mean_square = xp.maximum(misfit / rows, 1e-13)
    return mean_square / xp.maximum(1 - parameters / rows, 1e-12) ** 2


class _Path(NamedTuple):
    step: Array
    directions: Array  # each candidate's component along each orthonormalised chosen column
    lengths: Array  # squared, of what is left of each candidate
    overlaps: Array  # of what is left of each candidate with the response
    misfit: Array
    order: Array
    scores: Array


@partial(jit, static_argnames="most")
def forward_selection(
    gram: Array, penalty: Array, allowed: Array, first: Array, rows: Array, most: int
) -> tuple[Array, Array]:
    """Add, one at a time, the column that most lowers |y - Φw|² + Σ penaltyⱼ wⱼ².

    Starts with column `first`. Returns the columns in order, and how many of them score best.
    """
    matrix = gram[:-1, :-1] + jnp.diag(penalty)

    def add_column(path: _Path) -> _Path:
        usable = allowed & (path.lengths > 1e-11 * jnp.diag(matrix))
        gains = jnp.where(usable, path.overlaps**2 / path.lengths, -1.0)
        best = jnp.where(path.step == 0, first, jnp.argmax(gains))
        length = jnp.sqrt(path.lengths[best])
        direction = (matrix[best] - path.directions[:, best] @ path.directions) / length
        misfit = path.misfit - gains[best]
        score = gcv(misfit, 1 + path.step * (1 + SELECTION_COST), rows, jnp)
        return _Path(
            path.step + 1,
            path.directions.at[path.step].set(direction),
            path.lengths - direction**2,
            path.overlaps - direction * path.overlaps[best] / length,
            misfit,
            path.order.at[path.step].set(best),
            path.scores.at[path.step].set(jnp.where(usable[best], score, jnp.inf)),
        )

    def promising(path: _Path) -> Array:
        return (path.step < most) & (path.step <= jnp.argmin(path.scores) + PATIENCE)

    empty = jnp.zeros((most, len(matrix))), jnp.diag(matrix), gram[-1, :-1], gram[-1, -1]
    start = _Path(jnp.array(0), *empty, jnp.zeros(most, int), jnp.full(most, jnp.inf))
    path = jax.lax.while_loop(promising, add_column, start)
    return path.order, jnp.argmin(path.scores) + 1
