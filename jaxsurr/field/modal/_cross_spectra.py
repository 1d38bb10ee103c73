"""The eigenvalues and leading eigenvectors of a record's cross-spectral density.

At each frequency, Q holds the segments' Fourier transforms as rows. With the cells' areas W, the
small matrix Q W Qᴴ has the density's eigenvalues, and is a sum over cells. So cells are transformed
a tile at a time, in cache, and a second pass mixes the segments into only the leading modes.
"""

import math
import mmap
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from jaxtyping import Complex, Float

from jaxsurr._blas import serial_blas
from jaxsurr._errors import InputError
from jaxsurr.field._products import BAND_VALUES
from jaxsurr.field.modal._record import Record
from jaxsurr.field.modal._welch import Segments

# A tile of about this many values stays in cache. With fewer cells, the products run slowly.
TILE_VALUES = 2**17
LEAST_TILE = 96
# Transforms up to this size are kept for the second pass. Larger ones are computed again.
MOST_KEPT_BYTES = 2**30
# Modes of more than this go to a scratch file.
MOST_MODE_BYTES = 2**30
# Of the small matrices together, which then take 256 MB.
MOST_PRODUCTS = 2**24
MOST_THREADS = 8
# An eigenvalue under this many roundings of the first at its frequency has no mode to speak of.
ROUNDINGS = 10

type Transforms = Complex[np.ndarray, "frequencies segments cells"]
type Eigenvalues = Float[np.ndarray, "frequencies modes"]
type Mixtures = Complex[np.ndarray, "frequencies modes segments"]
type Shapes = Complex[np.ndarray, "frequencies modes values"]


def decomposed(record: Record, segments: Segments, modes: int) -> tuple[Eigenvalues, Shapes]:
    """All the eigenvalues of Q W Qᴴ, falling, and the leading modes, NaN where masked."""
    passes = _Passes(record, segments)
    frequencies, count, cells = passes.shape
    if frequencies * min(count, cells) ** 2 > MOST_PRODUCTS:
        raise InputError(
            f"{count:,} segments of {segments.length:,} snapshots are too many for SPOD. Make "
            "segment longer or overlap smaller."
        )
    is_masked = ~record.grid.valid.ravel()
    shapes = _allocated((frequencies, min(modes, count, cells), len(is_masked)), passes.dtype)
    shapes[..., is_masked] = complex(np.nan, np.nan)
    with serial_blas(), ThreadPoolExecutor(passes.threads) as pool:
        if cells <= count:  # a few probes, for which Q is the smaller matrix
            whole = np.concatenate([q for b in passes.bands for q in passes.transforms(b)], axis=2)
            vectors, singular, _ = np.linalg.svd(
                whole * np.sqrt(passes.weights, dtype=float), full_matrices=False
            )
            values = singular**2
        else:
            products = sum(pool.map(passes.products, passes.bands), np.zeros((), complex))
            solved = list(pool.map(np.linalg.eigh, np.array_split(products, passes.threads)))
            values = np.concatenate([each.eigenvalues for each in solved])[:, ::-1]
            vectors = np.concatenate([each.eigenvectors for each in solved])[..., ::-1]
        values = values * (values > ROUNDINGS * np.finfo(passes.dtype).eps * values[:, :1])
        leading = values[:, :modes, None]
        norms = np.sqrt(np.where(leading > 0, leading, np.inf) * passes.mean_area)
        mixtures = np.ascontiguousarray(vectors[..., :modes].conj().mT / norms, passes.dtype)
        if modes:
            list(pool.map(lambda band: passes.mix(band, mixtures, shapes), passes.bands))
    return values * passes.mean_area, shapes


class _Passes:
    """The two passes over a record. Each thread takes a band of cells, and works in tiles."""

    def __init__(self, record: Record, segments: Segments) -> None:
        self.record = record
        self.segments = segments
        self.dtype = np.result_type(record.parts[0].dtype, np.complex64)
        areas = record.grid.cell_areas
        self.mean_area = areas.mean()
        self.weights = (areas / self.mean_area).astype(record.parts[0].dtype)
        self.shape = len(segments.bins(record.is_complex)), segments.count, len(areas)
        self.threads = min(os.cpu_count() or 1, MOST_THREADS)
        self.tile = max(TILE_VALUES // len(record.times), LEAST_TILE)
        rounds = math.ceil(len(areas) * len(record.times) / (BAND_VALUES * self.threads))
        width = max(math.ceil(len(areas) / (rounds * self.threads)), LEAST_TILE)
        self.bands = [slice(start, start + width) for start in range(0, len(areas), width)]
        self._keeps = math.prod(self.shape) * self.dtype.itemsize <= MOST_KEPT_BYTES
        self._kept: dict[int, list[Transforms]] = {}
        self._places = np.flatnonzero(record.grid.valid)
        self._reading = threading.Lock()  # a spool has one position in its file

    def transforms(self, band: slice) -> Iterator[Transforms]:
        """Of the fluctuation, tile by tile."""
        with self._reading:
            values = self.record.columns(band)
        for start in range(0, values.shape[1], self.tile):
            cells = slice(start, start + self.tile)
            # Taking the first snapshot off is exact, so a huge mean costs no digits.
            tile = np.subtract(values[:, cells], values[0, cells], order="C")
            tile -= np.full(len(tile), 1 / len(tile), tile.dtype) @ tile
            yield self.segments.transform(tile)

    def products(self, band: slice) -> Complex[np.ndarray, "frequencies segments segments"]:
        total = np.zeros((*self.shape[:2], self.segments.count), self.dtype)
        # Weighting and conjugating in one step, with real and imaginary parts side by side.
        factors = np.outer(self.weights[band], np.array([1, -1], self.weights.dtype))
        for index, tile in enumerate(self.transforms(band)):
            own = factors[index * self.tile : (index + 1) * self.tile].ravel()
            total += tile @ (tile.view(own.dtype) * own).view(self.dtype).mT
            if self._keeps:
                self._kept.setdefault(band.start, []).append(tile)
        return total

    def mix(self, band: slice, mixtures: Mixtures, shapes: Shapes) -> None:
        """Write the modes of a band of cells to their places among all the grid's values."""
        places = self._places[band]
        for index, tile in enumerate(self._kept.pop(band.start, None) or self.transforms(band)):
            own = places[index * self.tile : (index + 1) * self.tile]
            if own[-1] - own[0] < len(own):  # no masked cell among them
                np.matmul(mixtures, tile, out=shapes[..., own[0] : own[-1] + 1])
            else:
                shapes[..., own] = mixtures @ tile
        if isinstance(shapes.base, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            shapes.base.madvise(mmap.MADV_DONTNEED)  # or the pages would stay in the process


def _allocated(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Shapes:
    """In memory, or else in a scratch file that lasts as long as the array."""
    size = math.prod(shape) * dtype.itemsize
    if size <= MOST_MODE_BYTES:
        return np.empty(shape, dtype)
    folder = tempfile.gettempdir()
    if size > shutil.disk_usage(folder).free:
        raise InputError(
            f"Cannot keep {size / 2**30:.1f} GiB of modes in {folder}. Ask for fewer modes, or set "
            "TMPDIR to a folder with room."
        )
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, dtype, "w+", shape=shape)
