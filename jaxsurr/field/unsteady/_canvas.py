"""A 2-D field as the image that a convolutional network takes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from jaxtyping import Float

from jaxsurr._namespace import AnyArray
from jaxsurr._types import Floats, Indices
from jaxsurr.data import Grid
from jaxsurr.field._traced import Traced

# The paper's network halves an image five times, and that of the fluctuation twice.
PAPER_MULTIPLE = 2**5
FLUCTUATION_MULTIPLE = 2**2
# A step of training on an image of this many pixels takes about 10 ms on a CPU.
MOST_PIXELS = 64 * 64


@dataclass(frozen=True, eq=False)
class Canvas(Traced):
    """The image is standardised, and zero where it is masked or padded.

    A pixel holds a patch of cells as its channels, so a fine grid makes a small image and loses
    nothing.
    """

    grid: Grid
    middle: Floats  # for each cell, what is subtracted from it
    spread: Floats  # and what it is then divided by
    patch: tuple[int, ...] = (1, 1)
    multiple: int = PAPER_MULTIPLE  # of the image's height and width

    traced = ("middle", "spread", "_pixels")

    @classmethod
    def of_fluctuation(cls, grid: Grid, spread: Floats, patch: tuple[int, ...]) -> Self:
        return cls(grid, np.zeros(()), spread, patch, FLUCTUATION_MULTIPLE)

    @property
    def shape(self) -> tuple[int, ...]:
        channels = math.prod(self.patch) * (len(self.grid.channels) or 1)
        return *_sides(self.grid.space, self.patch, self.multiple), channels

    def placed(self, cells: Float[np.ndarray, "n cells"]) -> Float[np.ndarray, " n *shape"]:
        """The cells' values in their pixels, as they are."""
        return self._arranged(self.grid.fields(np.asarray(cells, np.float32), 0.0))

    def images(self, cells: Float[np.ndarray, "n cells"]) -> Float[np.ndarray, " n *shape"]:
        centred = cells - self.middle.astype(cells.dtype)
        return self.placed(centred / self.spread.astype(cells.dtype))

    def cells(self, images: Float[AnyArray, " n *shape"]) -> Float[AnyArray, "n cells"]:
        standardised = images.reshape(len(images), -1).take(self._pixels, axis=1)
        return standardised * self.spread.astype(np.float32) + self.middle.astype(np.float32)

    def _arranged(self, fields: np.ndarray) -> np.ndarray:
        rows, columns = self.grid.space
        height, width, _ = self.shape
        down, across = self.patch
        fields = fields.reshape(len(fields), rows, columns, -1)
        padded = np.zeros(
            (len(fields), height * down, width * across, fields.shape[-1]), fields.dtype
        )
        padded[:, :rows, :columns] = fields
        patches = padded.reshape(len(fields), height, down, width, -1).swapaxes(2, 3)
        return patches.reshape(len(fields), *self.shape)

    @cached_property
    def _pixels(self) -> Indices:
        """Each cell's place in the flattened image."""
        numbers = np.cumsum(self.grid.valid).reshape(self.grid.shape) * self.grid.valid
        arranged = self._arranged(numbers[None]).ravel()
        places = np.flatnonzero(arranged)
        return places[np.argsort(arranged[places])]


def smallest_patch(space: tuple[int, ...]) -> tuple[int, ...]:
    """The patch that brings a fluctuation's image within MOST_PIXELS, by its longer side first."""
    patch = [1, 1]
    while math.prod(sides := _sides(space, tuple(patch), FLUCTUATION_MULTIPLE)) > MOST_PIXELS:
        patch[np.argmax(sides)] += 1
    return tuple(patch)


def _sides(space: tuple[int, ...], patch: tuple[int, ...], multiple: int) -> list[int]:
    pairs = zip(space, patch, strict=True)
    return [multiple * math.ceil(size / (cells * multiple)) for size, cells in pairs]
