"""SOAP: Adam in the eigenvectors of each matrix's gradients (Vyas et al. 2024).

Lagged copies of one signal are nearly collinear, which slows plain Adam severalfold.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import optax
from jaxtyping import Array

MOMENTUM, SQUARES_MOMENTUM, COVARIANCE_MOMENTUM = 0.9, 0.99, 0.98

type Tree = dict[str, Array]
type Pairs = dict[str, tuple[Array, Array]]  # for a matrix's rows, and for its columns


class SoapState(NamedTuple):
    taken: Array  # steps
    mean: Tree
    squares: Tree  # in the eigenvectors
    covariances: Pairs
    axes: Pairs


def scale_by_soap() -> optax.GradientTransformation:
    """A single row, such as a bias, gets plain Adam. Call `with_new_axes` now and then."""
    return optax.GradientTransformation(_initial, _update)


def with_new_axes(state: SoapState) -> SoapState:
    axes = {
        name: (jnp.linalg.eigh(rows)[1], jnp.linalg.eigh(columns)[1])
        for name, (rows, columns) in state.covariances.items()
    }
    return state._replace(axes=axes)


def _initial(weights: Tree) -> SoapState:
    zeros = optax.tree.zeros_like(weights)
    blank = {
        name: (jnp.zeros((len(w), len(w)), w.dtype), jnp.zeros((len(w.T), len(w.T)), w.dtype))
        for name, w in weights.items()
        if len(w) > 1
    }
    return SoapState(jnp.zeros((), jnp.float32), zeros, zeros, blank, blank)


def _update(gradients: Tree, state: SoapState, weights: Any = None) -> tuple[Tree, SoapState]:
    def rotated(tree: Tree) -> Tree:
        return tree | {k: rows.T @ tree[k] @ columns for k, (rows, columns) in state.axes.items()}

    count = state.taken + 1
    mean = optax.tree.update_moment(gradients, state.mean, MOMENTUM, 1)
    squares = optax.tree.update_moment(rotated(gradients), state.squares, SQUARES_MOMENTUM, 2)
    unbiasing = jnp.sqrt(1 - SQUARES_MOMENTUM**count) / (1 - MOMENTUM**count)
    steps = {k: unbiasing * m / (jnp.sqrt(squares[k]) + 1e-9) for k, m in rotated(mean).items()}
    steps |= {k: rows @ steps[k] @ columns.T for k, (rows, columns) in state.axes.items()}
    covariances = {
        name: (
            COVARIANCE_MOMENTUM * rows + gradients[name] @ gradients[name].T,
            COVARIANCE_MOMENTUM * columns + gradients[name].T @ gradients[name],
        )
        for name, (rows, columns) in state.covariances.items()
    }
    return steps, SoapState(count, mean, squares, covariances, state.axes)
