"""A fitted formula as a pure JAX function, in float64 under any outer transform.

A transform applied from outside runs after float64 has been switched off again, and would round
the sum of large weights. So no transform gets to look inside: differentiating asks for the next
derivative, and batching asks for more points, each computed afresh with float64 on.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import custom_vmap
from jax.custom_derivatives import SymbolicZero
from jaxtyping import Array, Float

from jaxsurr._compiled import with_numpy_rules
from jaxsurr._namespace import Namespace


class HasMean(Protocol):
    """A pytree of fitted arrays. Its mean at each point is a number or an array."""

    def mean(self, x: Any, xp: Namespace, /) -> Any: ...


type Function = Callable[[HasMean, Array], Array]


def mean_in_float64(form: HasMean, x: Float[Array, "*points d"]) -> Array:
    """`form.mean(x, jnp)`, rounded to x's type only at the end."""
    return _derivative(0)(form, x)


def on_host[Tree](tree: Tree) -> Tree:
    """Read-only NumPy arrays in one memory order, since that decides the last bit of a product."""

    def host(leaf: Any) -> Any:
        array = np.asarray(leaf, order="C").view()
        array.flags.writeable = False
        return array[()]

    return jax.tree.map(host, tree)


def on_device[Tree](tree: Tree) -> Tree:
    """JAX arrays that keep their float64. Any `jit` or `scan` would round NumPy's to float32."""
    leaves, structure = jax.tree.flatten(tree)
    # An array that several parts share is copied once.
    known = {id(leaf): leaf for leaf in leaves if isinstance(leaf, np.ndarray | np.generic | float)}
    with jax.enable_x64(True), jax.ensure_compile_time_eval():
        placed = jax.device_put(known)
    return jax.tree.unflatten(structure, [placed.get(id(leaf), leaf) for leaf in leaves])


@cache
def _derivative(order: int) -> Function:
    """A function of points (..., d) whose result has a leading axis of d for each order."""
    derivative = jax.custom_jvp(_sealed(jax.jit(with_numpy_rules(partial(_forwards, order)))))

    @with_numpy_rules
    def tangent(primals: tuple[HasMean, Array], tangents: tuple[HasMean, Array]) -> Any:
        by_form, by_x = tangents
        if not all(isinstance(leaf, SymbolicZero) for leaf in jax.tree.leaves(by_form)):
            raise TypeError("A fitted model is differentiable in its inputs, not in its arrays.")
        value = derivative(*primals)
        slopes = jnp.moveaxis(_derivative(order + 1)(*primals), 0, -1)
        output_axes = range(by_x.ndim - 1, value.ndim - order)
        return value, jnp.sum(slopes * jnp.expand_dims(by_x, output_axes), axis=-1)

    derivative.defjvp(tangent, symbolic_zeros=True)
    return derivative


def _forwards(order: int, form: HasMean, x: Array) -> Array:
    """The derivative of that order, by forward mode along each input."""
    if order == 0:
        return form.mean(x, jnp)

    def along(direction: Array) -> Array:
        lower = partial(_forwards, order - 1, form)
        return jax.jvp(lower, (x,), (jnp.broadcast_to(direction, x.shape),))[1]

    return jax.vmap(along)(jnp.eye(x.shape[-1]))


def _sealed(function: Function) -> Function:
    """`function` in float64, however many times it is vmapped."""

    def in_float64(form: HasMean, x: Array) -> Array:
        with jax.enable_x64(True):
            return function(form, x.astype(jnp.float64)).astype(x.dtype)

    sealed = custom_vmap(in_float64)

    @sealed.def_vmap
    def batched(size: int, is_batched: list[Any], form: HasMean, x: Array) -> tuple[Array, bool]:
        axes = tuple(jax.tree.map(lambda flag: 0 if flag else None, is_batched))
        return _sealed(jax.vmap(function, axes, axis_size=size))(form, x), True

    return sealed
