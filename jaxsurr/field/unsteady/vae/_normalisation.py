"""Batch normalisation followed by tanh, with a gradient that takes two passes over the batch."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

MOMENTUM, EPSILON = 0.9, 1e-5


class NormalisedTanh(nn.Module):
    """tanh(BatchNorm(x)) over the last axis. The statistics are float32 whatever x's type."""

    @nn.compact
    def __call__(self, x: Array, training: bool) -> Array:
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


def _backward(saved: tuple[Array, ...], pull: Array) -> tuple[Array | None, ...]:
    """Includes the way that the batch's statistics depend on x."""
    y, x, scale, _, mean, variance = saved
    inverse, count = jax.lax.rsqrt(variance + EPSILON), x.size // x.shape[-1]
    pull = pull * (1 - jnp.square(y.astype(jnp.float32)))
    by_bias = _average(pull)
    by_scale = (_average(pull * x) - mean * by_bias) * inverse
    by_x = (pull - by_bias - (x - mean) * (inverse * by_scale)) * (inverse * scale)
    return by_x.astype(x.dtype), count * by_scale, count * by_bias, None, None


_activate_batch = jax.custom_vjp(_activate)
_activate_batch.defvjp(_forward, _backward)
