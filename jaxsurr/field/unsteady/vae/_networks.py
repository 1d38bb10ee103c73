"""The two networks. Each encodes to a mean and a log variance, and decodes a latent vector.

Their parameters' names and shapes are part of the checkpoint format.
"""

from functools import partial

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from jaxsurr.field.unsteady.vae._convolution import double, halve
from jaxsurr.field.unsteady.vae._normalisation import NormalisedTanh

FILTERS = (16, 32, 64, 128, 256)
WIDTH = 128
XAVIER = nn.initializers.xavier_uniform()
ZEROS = nn.initializers.zeros


class ConvolutionalVae(nn.Module):
    """Five strided convolutions and a dense layer, mirrored. It is not told the condition."""

    latents: int
    shape: tuple[int, ...]  # height and width, which are multiples of 32, and channels
    dtype: str = "float32"

    @nn.compact
    def encode(self, x: Array, condition: Array, training: bool) -> tuple[Array, Array]:
        x = x.astype(self.dtype)
        for depth, filters in enumerate(FILTERS):
            x = halve(x, self._kernel(f"halve_{depth}", x.shape[-1], filters))
            x = NormalisedTanh(name=f"halved_{depth}")(x, training)
        x = self._dense("narrow", x.reshape(len(x), -1), WIDTH, training)
        head = partial(nn.Dense, self.latents, kernel_init=XAVIER)
        return head(name="mean")(x), head(name="log_variance")(x)

    @nn.compact
    def decode(self, z: Array, condition: Array, training: bool) -> Array:
        height, width, channels = self.shape
        coarsest = height // 32, width // 32, FILTERS[-1]
        x = self._dense("spread", z, WIDTH, training)
        x = self._dense("widen", x, coarsest[0] * coarsest[1] * coarsest[2], training)
        x = x.reshape(len(x), *coarsest)
        for depth in (4, 3, 2, 1):
            x = double(x, self._kernel(f"double_{depth}", FILTERS[depth - 1], x.shape[-1]))
            x = NormalisedTanh(name=f"doubled_{depth}")(x, training)
        x = double(x, self._kernel("double_0", channels, x.shape[-1]))
        return x + self.param("offset", ZEROS, (channels,), jnp.float32)

    def _kernel(self, name: str, fine: int, coarse: int) -> Array:
        return self.param(name, XAVIER, (4, 4, fine, coarse), jnp.float32).astype(self.dtype)

    def _dense(self, name: str, x: Array, width: int, training: bool) -> Array:
        # Batch normalisation would cancel a bias.
        layer = nn.Dense(width, use_bias=False, dtype=self.dtype, kernel_init=XAVIER, name=name)
        return NormalisedTanh(name=f"{name}_norm")(layer(x), training)


class ModalVae(nn.Module):
    """Dense layers on POD coefficients and the condition.

    They start as nothing beside a direct path for the leading modes, so training starts from POD
    and the latents keep the meaning of its coefficients.
    """

    latents: int
    shape: tuple[int, ...]  # the number of modes
    dtype: str = "float32"

    @nn.compact
    def encode(self, x: Array, condition: Array, training: bool) -> tuple[Array, Array]:
        outputs = self._layers("encoder", x, condition, 2, 2 * self.latents)
        shift, log_variance = jnp.split(outputs, 2, axis=1)
        return x[:, : self.latents] + shift, log_variance - 7

    @nn.compact
    def decode(self, z: Array, condition: Array, training: bool) -> Array:
        direct = jnp.pad(z, ((0, 0), (0, self.shape[0] - self.latents)))
        return direct + self._layers("decoder", z, condition, 3, self.shape[0])

    def _layers(self, name: str, x: Array, condition: Array, depth: int, outputs: int) -> Array:
        x = jnp.concatenate([x, condition], axis=1)
        for layer in range(depth):
            x = nn.silu(nn.Dense(WIDTH, dtype=self.dtype, name=f"{name}_{layer}")(x))
        return nn.Dense(outputs, kernel_init=ZEROS, name=f"{name}_out")(x)


Network = ConvolutionalVae | ModalVae
