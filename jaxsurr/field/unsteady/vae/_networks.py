"""The paper's network and the dense one.

Each encodes to a mean and a log variance, and decodes a latent vector.
Their parameters' names and shapes are part of the checkpoint format.
"""

import math

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.random import Generator

from jaxsurr.field.unsteady.vae._convolution import double, halve
from jaxsurr.field.unsteady.vae._normalisation import NormalisedTanh

# The paper's filters in each convolution, and the width of its dense layer.
FILTERS = (16, 32, 64, 128, 256)
WIDTH = 128
# The modal encoder starts with a standard deviation of 0.03, so that noise does not hide POD.
FIRST_LOG_VARIANCE = -7
# These only give the parameters their shapes. `first_kernel` draws the kernels, in NumPy.
ZEROS = nn.initializers.zeros

type Conditions = Float[Array, "batch d"]
type Latents = Float[Array, "batch latents"]
type Images = Float[Array, "batch height width channels"]
type Coefficients = Float[Array, "batch modes"]


class ConvolutionalVae(nn.Module):
    """Five strided convolutions and a dense layer, mirrored. It is not told the condition."""

    latents: int
    shape: tuple[int, ...]  # height and width, which are multiples of 32, and channels
    dtype: str = "float32"

    @nn.compact
    def encode(self, x: Images, condition: Conditions, training: bool) -> tuple[Latents, Latents]:
        x = x.astype(self.dtype)
        for depth, filters in enumerate(FILTERS):
            x = halve(x, self._kernel(f"halve_{depth}", x.shape[-1], filters))
            x = NormalisedTanh(name=f"halved_{depth}")(x, training)
        x = self._dense("narrow", x.reshape(len(x), -1), WIDTH, training)
        mean = nn.Dense(self.latents, name="mean")(x)
        return mean, nn.Dense(self.latents, name="log_variance")(x)

    @nn.compact
    def decode(self, z: Latents, condition: Conditions, training: bool) -> Images:
        *space, channels = self.shape
        coarsest = *(size // 2 ** len(FILTERS) for size in space), FILTERS[-1]
        x = self._dense("spread", z, WIDTH, training)
        x = self._dense("widen", x, math.prod(coarsest), training)
        x = x.reshape(len(x), *coarsest)
        for depth in (4, 3, 2, 1):
            kernel = self._kernel(f"double_{depth}", FILTERS[depth - 1], x.shape[-1])
            x = NormalisedTanh(name=f"doubled_{depth}")(double(x, kernel, training), training)
        x = double(x, self._kernel("double_0", channels, x.shape[-1]), training)
        return x + self.param("offset", ZEROS, (channels,), jnp.float32)

    @nn.nowrap
    def first_kernel(self, path: str, shape: tuple[int, ...], random: Generator) -> np.ndarray:
        """Uniform, as Glorot and Bengio (2010) scale it."""
        fans = math.prod(shape[:-2]) * sum(shape[-2:])
        return random.uniform(-1, 1, shape) * math.sqrt(6 / fans)

    def _kernel(self, name: str, fine: int, coarse: int) -> Array:
        return self.param(name, ZEROS, (4, 4, fine, coarse), jnp.float32).astype(self.dtype)

    def _dense(self, name: str, x: Array, width: int, training: bool) -> Array:
        # Batch normalisation would cancel a bias.
        layer = nn.Dense(width, use_bias=False, dtype=self.dtype, name=name)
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
    def encode(
        self, x: Coefficients, condition: Conditions, training: bool
    ) -> tuple[Latents, Latents]:
        outputs = self._layers("encoder", x, condition, 2, 2 * self.latents)
        shift, log_variance = jnp.split(outputs, 2, axis=1)
        return x[:, : self.latents] + shift, log_variance + FIRST_LOG_VARIANCE

    @nn.compact
    def decode(self, z: Latents, condition: Conditions, training: bool) -> Coefficients:
        direct = jnp.pad(z, ((0, 0), (0, self.shape[0] - self.latents)))
        return direct + self._layers("decoder", z, condition, 3, self.shape[0])

    @nn.nowrap
    def first_kernel(self, path: str, shape: tuple[int, ...], random: Generator) -> np.ndarray:
        """Normal, with a variance of one over the inputs; but zero in the last layers."""
        return np.zeros(shape) if "_out" in path else random.normal(0, shape[0] ** -0.5, shape)

    def _layers(self, name: str, x: Array, condition: Array, depth: int, outputs: int) -> Array:
        x = jnp.concatenate([x, condition], axis=1)
        for layer in range(depth):
            x = nn.silu(nn.Dense(WIDTH, dtype=self.dtype, name=f"{name}_{layer}")(x))
        return nn.Dense(outputs, name=f"{name}_out")(x)
