"""The mean as a pure JAX function, in float64 under any outer transform."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_derivatives import SymbolicZero

from jaxsurr.response._compiled import with_numpy_rules
from jaxsurr.response._form import Form


@jax.custom_jvp
def mean_in_float64(form: Form, x: Array) -> Array:
    """The mean at (..., inputs), rounded to x's type only at the end."""
    with jax.enable_x64(True):
        return _mean(form, x.astype(jnp.float64)).astype(x.dtype)


@partial(mean_in_float64.defjvp, symbolic_zeros=True)
def _mean_tangent(primals: tuple[Form, Array], tangents: tuple[Form, Array]) -> tuple[Array, Array]:
    # A backward pass would run after float64 has been switched off again, and lose the sum of large
    # weights to rounding. So the gradient is formed here, forwards, and only applied outside.
    (form, x), (form_tangent, x_tangent) = primals, tangents
    if not all(isinstance(leaf, SymbolicZero) for leaf in jax.tree.leaves(form_tangent)):
        raise TypeError("A fitted model is differentiable in its inputs, not in its own arrays.")
    with jax.enable_x64(True):
        gradient = _gradient(form, x.astype(jnp.float64)).astype(x.dtype)
    return mean_in_float64(form, x), jnp.sum(gradient * x_tangent, axis=-1)


@jax.jit
@with_numpy_rules
def _mean(form: Form, x: Array) -> Array:
    return form.mean(x, jnp)


@jax.jit
@with_numpy_rules
def _gradient(form: Form, x: Array) -> Array:
    def along(direction: Array) -> Array:
        return jax.jvp(partial(_mean, form), (x,), (jnp.broadcast_to(direction, x.shape),))[1]

    return jax.vmap(along, out_axes=-1)(jnp.eye(x.shape[-1]))
