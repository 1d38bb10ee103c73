"""Trained VAEs between cells and latents. Like `Pod`, they are given the condition and its mean.

`decode` takes NumPy's arrays or JAX's, and returns the same kind.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from jaxsurr._namespace import AnyArray
from jaxsurr._types import Floats
from jaxsurr.data import runs
from jaxsurr.field._products import Snapshots
from jaxsurr.field._traced import Traced
from jaxsurr.field.unsteady import vae
from jaxsurr.field.unsteady._canvas import Canvas
from jaxsurr.field.unsteady._pod import Latents, Pod

# Whole snapshots are large, so their statistics are summed this many at a time.
DECODED_AT_ONCE = 32
# The networks by the kinds that checkpoints name. "convolutional" is the paper preset's.
NETWORKS = {"modal": "ModalVae", "keypoint": "KeypointVae", "convolutional": "ConvolutionalVae"}


@dataclass(frozen=True, eq=False)
class Vae(Traced):
    """A trained network. Flax is imported when it is first run."""

    kind: str  # a key of NETWORKS
    latents: int
    shape: tuple[int, ...]  # of one example
    variables: dict[str, Any]

    traced = ("variables",)
    static = ("kind", "latents", "shape")

    def encode(self, x: Float[np.ndarray, " time *shape"], point: Floats) -> Floats:
        """The encoder's mean."""
        conditions = np.tile(point, (len(x), 1))
        return vae.encoded(self._network, self._on_device, x, conditions)[:, 0].astype(float)

    def decode(self, z: Latents, point: AnyArray) -> Float[AnyArray, " time *shape"]:
        conditions = point + np.zeros((len(z), 1), np.float32)
        if isinstance(z, jax.Array):
            return vae.decode(self._network, self.variables, z, conditions)
        return vae.decoded(self._network, self._on_device, z, conditions)

    @cached_property
    def _network(self) -> "vae.Network":
        network: type[vae.Network] = getattr(vae, NETWORKS[self.kind])
        return network(self.latents, self.shape)

    @cached_property
    def _on_device(self) -> dict[str, Any]:
        with jax.core.eval_context():  # or a caller's `jit` would leave its tracers here
            return jax.device_put(self.variables)


@dataclass(frozen=True, eq=False)
class ModalCoder(Traced):
    """A VAE of the fluctuation's POD coefficients, in units of `size`."""

    pod: Pod
    size: Floats
    vae: Vae

    traced = ("pod", "size", "vae")

    def encode(self, cells: Snapshots, mean: Floats, point: Floats) -> Floats:
        return self.vae.encode(self.pod.encode(cells, mean, point) / self.size, point)

    def decode(self, z: Latents, mean: AnyArray, point: AnyArray) -> Float[AnyArray, "time cells"]:
        return self.pod.decode(self.vae.decode(z, point) * self.size, mean, point)

    def moments(self, z: Floats, point: Floats) -> tuple[AnyArray, Floats]:
        """Each cell's mean and standard deviation over the fluctuations that `z` decode to."""
        return self.pod.moments(np.asarray(self.vae.decode(z, point) * self.size), point)


@dataclass(frozen=True, eq=False)
class ConvolutionalCoder(Traced):
    """A VAE of the fluctuation as an image."""

    canvas: Canvas
    vae: Vae

    traced = ("canvas", "vae")

    def encode(self, cells: Snapshots, mean: Floats, point: Floats) -> Floats:
        parts = (np.asarray(cells[rows]) - mean.astype(cells.dtype) for rows in runs(cells))
        return np.vstack([self.vae.encode(self.canvas.images(part), point) for part in parts])

    def decode(self, z: Latents, mean: AnyArray, point: AnyArray) -> Float[AnyArray, "time cells"]:
        return self.canvas.cells(self.vae.decode(z, point)) + mean

    def moments(self, z: Floats, point: Floats) -> tuple[AnyArray, Floats]:
        """Each cell's mean and standard deviation over the fluctuations that `z` decode to."""
        return _decoded_moments(self.canvas, self.vae, z, point)


@dataclass(frozen=True, eq=False)
class ImageCoder(Traced):
    """A VAE of whole snapshots. These include their mean, so the one that it is given is unused."""

    canvas: Canvas
    vae: Vae

    traced = ("canvas", "vae")

    def encode(self, cells: Snapshots, mean: Floats | None, point: Floats) -> Floats:
        parts = (np.asarray(cells[rows]) for rows in runs(cells))
        return np.vstack([self.vae.encode(self.canvas.images(part), point) for part in parts])

    def decode(
        self, z: Latents, mean: AnyArray | None, point: AnyArray
    ) -> Float[AnyArray, "time cells"]:
        return self.canvas.cells(self.vae.decode(z, point))

    def moments(self, z: Floats, point: Floats) -> tuple[AnyArray, Floats]:
        """Each cell's mean and standard deviation over the snapshots that `z` decode to."""
        return _decoded_moments(self.canvas, self.vae, z, point)


def _decoded_moments(canvas: Canvas, vae: Vae, z: Floats, point: Floats) -> tuple[AnyArray, Floats]:
    origin = canvas.cells(vae.decode(z[:1], point))[0]
    shift, square = np.zeros((2, len(origin)))
    for start in range(0, len(z), DECODED_AT_ONCE):
        offsets = canvas.cells(vae.decode(z[start : start + DECODED_AT_ONCE], point)) - origin
        shift += offsets.sum(axis=0) / len(z)
        square += np.sum(offsets**2, axis=0) / len(z)
    return origin + shift, np.sqrt(np.maximum(square - shift**2, 0.0))


type Coder = Pod | ModalCoder | ConvolutionalCoder | ImageCoder
