"""The convolutional VAE of a fluctuation, built so that a structure's position is easy to learn.

A plain convolutional VAE passes its feature maps through dense layers, and so has to learn a
structure anew at every position. Here the encoder also reads off where its features lie, as
*keypoints* (a spatial soft-argmax), and the decoder draws its features as Gaussian *spots* whose
centres follow the latents. Beside both runs a linear path through the POD modes.

The parameters' names and shapes, and the constants here, are part of the checkpoint format.
"""

import math
from typing import Any

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float
from numpy.random import Generator

from jaxsurr.field.unsteady.vae._convolution import double, halve
from jaxsurr.field.unsteady.vae._networks import (
    FIRST_LOG_VARIANCE,
    ZEROS,
    Conditions,
    Images,
    Latents,
)

# Two convolutions each halve the image. The maps that they end with have this many features.
REDUCTION = 4
FEATURES = 24
# The widths of the dense layers, and of those that mix the spots in each pixel.
WIDTH = 96
MIXED = 48
LEAST_KEYPOINTS = 8
LEAST_SPOTS = 32
# The encoder sums each map against this many of the smoothest cosines.
COSINES = 20
# Positions run from -1 to 1 along the longer side. The first spots are this wide, the last a pixel.
WIDEST_SPOT = 2 / 3
# A position times this has about the variance of the prior.
LATENT_PER_POSITION = 2.0
# Along an axis with fewer pixels in its maps than this, a position is not worth a latent.
LEAST_TRAVEL = 3
# Adam moves every weight at one pace. These factors set the pace of what the weights stand for.
POOLING_GAIN = 8.0
CONTRAST_GAIN = 2.0
SHIFT_GAIN = 0.3
SHARPNESS_GAIN = 3.0

type Maps = Float[Array, "batch pixels features"]


class KeypointVae(nn.Module):
    """Its collection "pod" holds the modes, their variances and the weights of their norm."""

    latents: int
    shape: tuple[int, ...]  # height and width, which are multiples of REDUCTION, and channels
    dtype: str = "float32"

    def setup(self) -> None:
        values = math.prod(self.shape)
        self.modes = self._constant("modes", self.latents, values)
        self.variances = self._constant("variances", self.latents)
        self.weights = self._constant("weights", values)

    @nn.compact
    def encode(self, x: Images, condition: Conditions, training: bool) -> tuple[Latents, Latents]:
        coefficients = (x.reshape(len(x), -1) * self.weights) @ self.modes.T / self.variances
        direct = self._gain("from_modes") * coefficients
        maps = self._maps(x)
        pooled = POOLING_GAIN * jnp.einsum("kp,bpf->bkf", cosines(*self._coarse), maps)
        keypoints = self._keypoints(maps)
        hidden = jnp.concatenate([pooled.reshape(len(x), -1), keypoints, direct, condition], axis=1)
        hidden = nn.silu(nn.Dense(WIDTH, name="encoder_0")(hidden))
        hidden += nn.silu(nn.Dense(WIDTH, name="encoder_1")(hidden))
        outputs = nn.Dense(2 * self.latents, name="encoder_out")(hidden)
        shift, log_variance = jnp.split(outputs, 2, axis=1)
        tracked = self._gain("from_keypoints") * (keypoints @ self._following(self._points).T)
        return direct + tracked + shift, log_variance + FIRST_LOG_VARIANCE

    @nn.compact
    def decode(self, z: Latents, condition: Conditions, training: bool) -> Images:
        given = jnp.concatenate([z, condition], axis=1)
        hidden = nn.silu(nn.Dense(WIDTH, name="decoder_0")(given))
        hidden = nn.silu(nn.Dense(WIDTH, name="decoder_1")(hidden))
        hidden = jnp.concatenate([given, hidden], axis=1)
        mixed = self._each_pixel("mix_0", self._spots(z, hidden), MIXED)
        mixed += nn.Dense(MIXED, dtype=self.dtype, name="mix_bias")(hidden)[:, None]
        maps = nn.silu(self._each_pixel("mix_1", nn.silu(mixed), FEATURES))
        x = maps.reshape(len(z), *self._coarse, FEATURES)
        x = nn.silu(double(x, self._kernel("double_1", self._filters, FEATURES), training))
        x = double(x, self._kernel("double_out", self.shape[-1], self._filters), training)
        coefficients = self._gain("to_modes") * z + nn.Dense(self.latents, name="modes_out")(hidden)
        return x + (coefficients @ self.modes).reshape(x.shape)

    @nn.nowrap
    def first_kernel(self, path: str, shape: tuple[int, ...], random: Generator) -> np.ndarray:
        """Normal, and scaled to keep the variance; but zero in the last layers."""
        if "_out" in path or path.endswith("sharpness"):
            return np.zeros(shape)
        if path.endswith("offsets"):
            return random.uniform(-1, 1, shape) * np.sqrt(self._spot_widths / 5)
        if "double" in path:  # each pixel gets a quarter of the kernel
            return random.normal(0, math.sqrt(2 / (4 * shape[-1])), shape)
        if "halve" in path:  # the first layer's input has been divided by its channels
            gain = shape[2] if path.endswith("halve_0") else 1
            return random.normal(0, gain * math.sqrt(2 / math.prod(shape[:-1])), shape)
        return random.normal(0, shape[0] ** -0.5, shape)

    @nn.nowrap
    def gains(self, *, as_pod: bool) -> dict[str, Any]:
        """The parameters that start the network as exactly POD, or with keypoints as latents."""
        starts = {"from_modes": as_pod, "to_modes": as_pod, "from_keypoints": not as_pod}
        return {name: np.full(self.latents, is_on, np.float32) for name, is_on in starts.items()}

    def _maps(self, x: Images) -> Maps:
        # The channels of a patch of cells are alike, so their weights' steps would add up.
        x = (x / self.shape[-1]).astype(self.dtype)
        x = nn.silu(halve(x, self._kernel("halve_0", self.shape[-1], self._filters)))
        x = nn.silu(halve(x, self._kernel("halve_1", self._filters, FEATURES)))
        return x.reshape(len(x), -1, FEATURES).astype(jnp.float32)

    def _keypoints(self, maps: Maps) -> Float[Array, "batch 2*points"]:
        """Where each of some features is strong: all the rows, then all the columns."""
        strength = nn.Dense(self._points, use_bias=False, name="keypoints")(maps)
        shares = nn.softmax(CONTRAST_GAIN * strength, axis=1)
        positions = np.reshape(np.meshgrid(*self._axes, indexing="ij"), (2, -1))
        centres = jnp.einsum("ap,bpk->bak", positions, shares)
        return LATENT_PER_POSITION * centres.reshape(len(maps), -1)

    def _spots(self, z: Latents, hidden: Array) -> Maps:
        """Gaussians, each with its own centre and height for each snapshot."""
        count = len(self._spot_widths)
        shifts = SHIFT_GAIN * nn.Dense(2 * count, name="shifts")(hidden)
        moved = shifts + z @ (self._following(count, repeats=True) / LATENT_PER_POSITION)
        centres = moved.reshape(len(z), 2, count) + self._param("offsets", 2, count)
        sharpness = jnp.exp(SHARPNESS_GAIN * self._param("sharpness", 2, count)) / self._spot_widths
        down, across = (
            jnp.exp(-jnp.square((axis[:, None] - centres[:, a : a + 1]) * sharpness[a]))
            for a, axis in enumerate(self._axes)
        )
        down *= 1 + nn.Dense(count, name="heights")(hidden)[:, None]
        return (down[:, :, None] * across[:, None]).reshape(len(z), -1, count)

    def _following(self, count: int, repeats: bool = False) -> Float[np.ndarray, "latents 2*count"]:
        """1 where a latent starts as a point's row or column. Further points may repeat those."""
        longer = int(np.argmax(self._coarse))
        axes = [longer, 1 - longer] if min(self._coarse) >= LEAST_TRAVEL else [longer]
        points = math.ceil(self.latents / len(axes))
        ones = np.zeros((self.latents, 2, count), np.float32)
        for latent in range(self.latents):
            point, axis = divmod(latent, len(axes))
            ones[latent, axes[axis], point :: points if repeats else count] = 1
        return ones.reshape(self.latents, -1)

    def _each_pixel(self, name: str, maps: Maps, width: int) -> Maps:
        rows = nn.Dense(width, dtype=self.dtype, name=name)(maps.reshape(-1, maps.shape[-1]))
        return rows.reshape(len(maps), -1, width)

    def _kernel(self, name: str, fine: int, coarse: int) -> Array:
        return self._param(name, 4, 4, fine, coarse).astype(self.dtype)

    def _gain(self, name: str) -> Array:
        return self._param(name, self.latents)

    def _param(self, name: str, *shape: int) -> Array:
        return self.param(name, ZEROS, shape, jnp.float32)

    def _constant(self, name: str, *shape: int) -> Array:
        return jnp.asarray(self.variable("pod", name, jnp.zeros, shape, jnp.float32).value)

    @property
    def _filters(self) -> int:
        """Of the outer convolutions. Several channels need more than one does."""
        return 8 if self.shape[-1] == 1 else 16

    @property
    def _points(self) -> int:
        return max(LEAST_KEYPOINTS, self.latents)

    @property
    def _coarse(self) -> tuple[int, int]:
        return self.shape[0] // REDUCTION, self.shape[1] // REDUCTION

    @property
    def _axes(self) -> list[np.ndarray]:
        """The positions of the maps' rows and columns."""
        longest = max(self._coarse)
        return [(2 * np.arange(n, dtype=np.float32) + 1 - n) / longest for n in self._coarse]

    @property
    def _spot_widths(self) -> np.ndarray:
        count = max(LEAST_SPOTS, 2 * self.latents)
        return np.geomspace(WIDEST_SPOT, 2 / max(self._coarse), count, dtype=np.float32)


def cosines(height: int, width: int) -> Float[np.ndarray, "cosines pixels"]:
    """Weights that average a map smoothly. Finer ones are damped, to be learnt last."""
    down, across = np.indices((height, width)).reshape(2, -1)
    squared_wavenumber = (down * width) ** 2 + (across * height) ** 2
    kept = np.argsort(squared_wavenumber, kind="stable")[:COSINES, None]
    waves = np.cos(np.pi * down[kept] * (down + 0.5) / height)
    waves *= np.cos(np.pi * across[kept] * (across + 0.5) / width)
    damping = np.maximum(1, squared_wavenumber[kept] / min(height, width) ** 2)
    return (waves / damping / (height * width)).astype(np.float32)
