"""Batch normalisation (Ioffe and Szegedy, 2015) and tanh, with a gradient in two passes."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

# The running statistics remember about ten batches, so they keep up with a short training.
MOMENTUM = 0.9
# Added to a variance, as in Flax and PyTorch, so that a constant channel stays finite.
EPSILON = 1e-5


class NormalisedTanh(nn.Module):
    """tanh(BatchNorm(x)) over the last axis. The statistics are float32 whatever x's type."""

    @nn.compact
    def __call__(self, x: Float[Array, "*batch c"], training: bool) -> Float[Array, "*batch c"]:
        shape = x.shape[-1:]
        scale = self.param("scale", nn.initializers.ones, shape, jnp.float32)
        bias = self.param("bias", nn.initializers.zeros, shape, jnp.float32)
        mean = self.variable("batch_stats", "mean", jnp.zeros, shape, jnp.float32)
        variance = self.variable("batch_stats", "var", jnp.ones, shape, jnp.float32)
        if not training:
            return _activate(x, scale, bias, mean.value, variance.value)
        constant = jax.lax.stop_gradient(x).astype(jnp.float32)
        batch_mean = _average(constant)
        batch_variance = jnp.maximum(_average(constant * constant) - batch_mean**2, 0)
        mean.value += (1 - MOMENTUM) * (batch_mean - mean.value)
        variance.value += (1 - MOMENTUM) * (batch_variance - variance.value)
        return _activate_batch(x, scale, bias, batch_mean, batch_variance)


def _average(x: Array) -> Array:
    return x.mean(axis=range(x.ndim - 1))


def _activate(x: Array, scale: Array, bias: Array, mean: Array, variance: Array) -> Array:
    gain = scale * jax.lax.rsqrt(variance + EPSILON)
    return jnp.tanh(x * gain + (bias - mean * gain)).astype(x.dtype)


def _forward(*inputs: Array) -> tuple[Array, tuple[Array, ...]]:
    y = _activate(*inputs)
    return y, (y, *inputs)


def _backward(saved: tuple[Array, ...], cotangent: Array) -> tuple[Array | None, ...]:
    """Includes the way that the batch's statistics depend on x."""
    y, x, scale, _, mean, variance = saved
    inverse_std = jax.lax.rsqrt(variance + EPSILON)
    count = x.size // x.shape[-1]
    by_output = cotangent * (1 - jnp.square(y.astype(jnp.float32)))
    by_bias = _average(by_output)
    by_scale = (_average(by_output * x) - mean * by_bias) * inverse_std
    by_x = (by_output - by_bias - (x - mean) * (inverse_std * by_scale)) * (inverse_std * scale)
    return by_x.astype(x.dtype), count * by_scale, count * by_bias, None, None


_activate_batch = jax.custom_vjp(_activate)
_activate_batch.defvjp(_forward, _backward)
