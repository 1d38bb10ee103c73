"""The mean as a pure JAX function, in float64 under any outer transform.

A transform applied from outside runs after float64 has been switched off again, and would round
the sum of large weights. So no transform gets to look inside: differentiating asks for the next
derivative, and batching asks for more points, each computed afresh with float64 on.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_batching import custom_vmap
from jax.custom_derivatives import SymbolicZero

from jaxsurr._compiled import with_numpy_rules
from jaxsurr.response.model._form import Form


def mean_in_float64(form: Form, x: Array) -> Array:
    """The mean at (..., inputs), rounded to x's type only at the end."""
    return _derivative(0)(form, x)


@cache
def _derivative(order: int) -> Callable[[Form, Array], Array]:
    """A function of points (..., d) whose result has a leading axis of d for each order."""
    sealed = _sealed(jax.jit(with_numpy_rules(partial(_forwards, order))))
    derivative = jax.custom_jvp(sealed)

    @with_numpy_rules
    def tangent(primals: tuple[Form, Array], tangents: tuple[Form, Array]) -> tuple[Array, Array]:
        if not all(isinstance(leaf, SymbolicZero) for leaf in jax.tree.leaves(tangents[0])):
            raise TypeError("A fitted model is differentiable in its inputs, not in its arrays.")
        slopes = jnp.moveaxis(_derivative(order + 1)(*primals), 0, -1)
        return derivative(*primals), jnp.sum(slopes * tangents[1], axis=-1)

    derivative.defjvp(tangent, symbolic_zeros=True)
    return derivative


def _forwards(order: int, form: Form, x: Array) -> Array:
    if order == 0:
        return form.mean(x, jnp)

    def along(direction: Array) -> Array:
        lower = partial(_forwards, order - 1, form)
        return jax.jvp(lower, (x,), (jnp.broadcast_to(direction, x.shape),))[1]

    return jax.vmap(along)(jnp.eye(x.shape[-1]))


def _sealed(function: Callable[[Form, Array], Array]) -> Callable[[Form, Array], Array]:
    """`function` in float64, however many times it is vmapped."""

    def in_float64(form: Form, x: Array) -> Array:
        with jax.enable_x64(True):
            return function(form, x.astype(jnp.float64)).astype(x.dtype)

    sealed = custom_vmap(in_float64)

    @sealed.def_vmap
    def batched(size: int, is_batched: list[Any], form: Form, x: Array) -> tuple[Array, bool]:
        axes = tuple(jax.tree.map(lambda flag: 0 if flag else None, is_batched))
        return _sealed(jax.vmap(function, axes, axis_size=size))(form, x), True

    return sealed
