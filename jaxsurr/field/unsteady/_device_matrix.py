"""The matrix that POD decomposes, on an accelerator, in equal bands of cells.

The bands are sent once if they fit there, and otherwise for each pass, one ahead of the work.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from jaxsurr._compiled import jit
from jaxsurr._namespace import Namespace
from jaxsurr._placement import accelerator_for, free_bytes
from jaxsurr._types import Floats, Mask
from jaxsurr.field._products import Snapshots
from jaxsurr.field.unsteady._matrix import Matrix

BAND_VALUES = 2**25
# A POD's programs are compiled for one use, so it must be this many times as large as other jobs.
COMPILATION_FACTOR = 100
# Of the device's free memory, the snapshots may take the first share and the modes the second.
# The modes are held up to three times over while they are joined and made orthonormal.
SNAPSHOTS_SHARE, MODES_SHARE = 0.5, 0.125

type Band = Float[Array, "snapshots width"]


def placed(matrix: Matrix, modes: int) -> Matrix:
    """On an accelerator, if that repays compiling and has room for so many modes."""
    rows, cells = matrix.shape
    device = accelerator_for(rows**2 * cells / COMPILATION_FACTOR)
    if device is None:
        return matrix
    free_rows = free_bytes(device) / (cells * matrix.dtype.itemsize)
    if min(modes, rows) > MODES_SHARE * free_rows:
        return matrix
    fits = rows <= SNAPSHOTS_SHARE * free_rows
    return DeviceMatrix(matrix.records, matrix.means, matrix.sqrt_weights, device, fits)


@partial(jit, static_argnums=(0, 1))
def _program(formula: Callable[..., Any], settings: tuple[Any, ...], *arrays: Any) -> Any:
    with jax.default_matmul_precision("highest"):  # a GPU would otherwise keep three digits
        return formula(jax.numpy, *arrays, **dict(settings))


@dataclass(frozen=True, eq=False)
class DeviceMatrix(Matrix):
    device: Any
    keeps_bands: bool

    def streaming(self, records: Sequence[Snapshots]) -> Self:
        return replace(self, records=records, keeps_bands=False)

    def run(self, formula: Callable[..., Any], *arrays: Any, **settings: Any) -> Any:
        with jax.enable_x64(True):
            arrays = jax.device_put(arrays, self.device)
            return _program(formula, tuple(settings.items()), *arrays)

    def fetched(self, arrays: Any) -> Any:
        return jax.tree.map(np.array, jax.device_get(arrays))  # JAX's are read-only

    def gram(self) -> tuple[Any, Floats]:
        gram = self._zeros(self.shape[0], self.shape[0])
        for band in self._bands():
            gram, diagonal = self.run(_add_to_gram, gram, band)
        return gram, self.fetched(diagonal)

    def leading(self, gram: Any, is_used: Mask, count: int) -> tuple[Floats, Any]:
        values, vectors = self.run(_leading, gram, np.flatnonzero(is_used), count=count)
        return self.fetched(values), vectors

    def combined(self, weights: Any) -> Any:
        parts = [self.run(_combined, weights, band) for band in self._bands()]
        return self.run(_joined, parts, cells=self.shape[1])

    def projected(self, *bases: Any) -> tuple[Floats, Floats]:
        sums = self._zeros(self.shape[0], sum(map(len, bases))), self._zeros(self.shape[0])
        parts = self.run(_in_bands, bases, width=self._width)
        for band, modes in zip(self._bands(), parts, strict=True):
            sums = self.run(_add_projections, *sums, band, modes)
        z, energies = self.fetched(sums)
        return z, energies

    def _zeros(self, *shape: int) -> Array:
        with jax.default_device(self.device):
            return self.run(_zeros, shape=shape)

    @cached_property
    def _width(self) -> int:
        """The bands are equal, so that they share their programs."""
        rows, cells = self.shape
        return math.ceil(cells / math.ceil(rows * cells / BAND_VALUES))

    def _bands(self) -> Iterable[Band]:
        return self._kept if self.keeps_bands else self._sent()

    @cached_property
    def _kept(self) -> list[Band]:
        return list(self._sent())

    def _sent(self) -> Iterator[Band]:
        """The host reads a band while the device works on the one before."""
        record_of_row = np.repeat(np.arange(len(self.records)), list(map(len, self.records)))
        band = None
        for start in range(0, self.shape[1], self._width):
            cells = slice(start, start + self._width)
            snapshots = self._stacked([record[:, cells] for record in self.records])
            means = self._stacked([mean[None, cells] for mean in self.means])
            sqrt_weights = self._stacked([self.sqrt_weights[None, cells]])
            if band is not None:  # or the host would run ahead, and fill the memory with bands
                band.block_until_ready()
            band = self.run(_scaled, snapshots, means, record_of_row, sqrt_weights)
            yield band

    def _stacked(self, parts: list[np.ndarray]) -> Float[np.ndarray, "rows width"]:
        """With zeros beyond the last cell."""
        stacked = np.zeros((sum(map(len, parts)), self._width), self.dtype)
        np.concatenate(parts, out=stacked[:, : parts[0].shape[1]])
        return stacked


def _zeros(xp: Namespace, shape: tuple[int, ...]) -> Any:
    return xp.zeros(shape)


def _scaled(
    xp: Namespace, snapshots: Band, means: Array, record_of_row: Array, sqrt_weights: Array
) -> Band:
    return (snapshots - means[record_of_row]) * sqrt_weights


def _add_to_gram(xp: Namespace, gram: Array, band: Band) -> tuple[Array, Array]:
    gram = gram + band @ band.T
    return gram, gram.diagonal()


def _leading(xp: Namespace, gram: Array, used: Int[Array, " used"], count: int) -> tuple[Any, Any]:
    values, found = xp.linalg.eigh(gram[xp.ix_(used, used)])
    values, found = values[::-1][:count], found[:, ::-1][:, :count]
    return values, xp.zeros((len(gram), len(values))).at[used].set(found, unique_indices=True)


def _combined(xp: Namespace, weights: Float[Array, "snapshots modes"], band: Band) -> Array:
    return weights.T.astype(band.dtype) @ band


def _joined(xp: Namespace, parts: list[Array], cells: int) -> Any:
    return xp.hstack(parts)[:, :cells]


def _in_bands(xp: Namespace, bases: tuple[Array, ...], width: int) -> Any:
    modes = xp.vstack(bases)
    modes = xp.pad(modes, ((0, 0), (0, -modes.shape[1] % width)))
    return xp.hsplit(modes, modes.shape[1] // width)


def _add_projections(
    xp: Namespace, z: Array, energies: Array, band: Band, modes: Float[Array, "modes width"]
) -> tuple[Array, Array]:
    return z + band @ modes.T, energies + xp.vecdot(band, band)
