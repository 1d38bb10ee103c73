"""Trained VAEs between cells and latents. Like `Pod`, they are given the condition and its mean."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from jaxsurr._types import Array, Floats
from jaxsurr.data import Grid, runs
from jaxsurr.field.unsteady._pod import Pod

if TYPE_CHECKING:
    from jaxsurr.field.unsteady.vae import Network

DECODED_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Vae:
    """Flax is imported when the network is first run."""

    kind: str  # "modal" or "convolutional"
    latents: int
    shape: tuple[int, ...]
    variables: dict[str, Any]

    def encode(self, x: Array, point: Floats) -> Floats:
        from jaxsurr.field.unsteady.vae import encoded

        return np.asarray(encoded(*self._ready, x, np.tile(point, (len(x), 1)))[:, 0], float)

    def decode(self, z: Floats, point: Floats) -> Array:
        from jaxsurr.field.unsteady.vae import decoded

        return decoded(*self._ready, z, np.tile(point, (len(z), 1)))

    @cached_property
    def _ready(self) -> tuple["Network", dict[str, Any]]:
        from jaxsurr.field.unsteady.vae import ConvolutionalVae, ModalVae

        network = ModalVae if self.kind == "modal" else ConvolutionalVae
        return network(self.latents, self.shape), jax.device_put(self.variables)


@dataclass(frozen=True, eq=False)
class ModalCoder:
    """A VAE of the fluctuation's POD coefficients, in units of `size`."""

    pod: Pod
    size: Floats
    vae: Vae

    def encode(self, cells: Array, mean: Floats, point: Floats) -> Floats:
        return self.vae.encode(self.pod.encode(cells, mean, point) / self.size, point)

    def decode(self, z: Floats, mean: Floats, point: Floats) -> Array:
        return self.pod.decode(self.vae.decode(z, point) * self.size, mean, point)

    def spread(self, z: Floats, point: Floats) -> tuple[Floats, Floats]:
        return self.pod.spread(np.asarray(self.vae.decode(z, point) * self.size), point)


@dataclass(frozen=True, eq=False)
class Canvas:
    """A 2-D field as an image: standardised, and zero where it is masked or padded."""

    grid: Grid
    middle: Floats  # for each cell, its channel's
    spread: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        return *(size + -size % 32 for size in self.grid.space), len(self.grid.channels) or 1

    def placed(self, cells: Array) -> Array:
        height, width = self.grid.space
        fields = self.grid.fields(np.asarray(cells, np.float32), 0.0)
        images = fields.reshape(len(cells), height, width, -1)
        return np.pad(images, ((0, 0), (0, -height % 32), (0, -width % 32), (0, 0)))

    def images(self, cells: Array) -> Array:
        return self.placed(
            (cells - self.middle.astype(cells.dtype)) / self.spread.astype(cells.dtype)
        )

    def cells(self, images: Array) -> Array:
        height, width = self.grid.space
        fields = images[:, :height, :width].reshape(len(images), *self.grid.shape)
        return self.grid.cells(fields) * np.float32(self.spread) + np.float32(self.middle)


@dataclass(frozen=True, eq=False)
class ImageCoder:
    """A VAE of whole snapshots, mean and all."""

    canvas: Canvas
    vae: Vae

    def encode(self, cells: Array, mean: Floats, point: Floats) -> Floats:
        parts = (np.asarray(cells[rows]) for rows in runs(cells))
        return np.vstack([self.vae.encode(self.canvas.images(part), point) for part in parts])

    def decode(self, z: Floats, mean: Floats, point: Floats) -> Array:
        return self.canvas.cells(self.vae.decode(z, point))

    def spread(self, z: Floats, point: Floats) -> tuple[Floats, Floats]:
        origin = self.decode(z[:1], np.zeros(0), point)[0]
        shift, square = np.zeros((2, len(origin)))
        for part in np.array_split(z, -(-len(z) // DECODED_AT_ONCE)):
            offsets = self.decode(part, np.zeros(0), point) - origin
            shift += offsets.sum(axis=0) / len(z)
            square += np.sum(offsets**2, axis=0) / len(z)
        return origin + shift, np.sqrt(np.maximum(square - shift**2, 0.0))


Coder = Pod | ModalCoder | ImageCoder
