"""The Fourier transforms of a record's segments, a tile of cells at a time.

A tile is centred, weighted, windowed and transformed while it is in cache, and in place: fresh
memory for each step would cost more than the arithmetic.
"""

import math
import os
import threading
from collections.abc import Iterator

import numpy as np
from jaxtyping import Float
from scipy import fftpack

from jaxsurr.field._products import BAND_VALUES
from jaxsurr.field.modal._record import Record
from jaxsurr.field.modal._welch import Segments

# A tile of about this many values stays in cache. With fewer cells, its products run slowly.
TILE_VALUES = 2**17
LEAST_TILE = 168
# Transforms up to this size are kept for a second pass. Larger ones are computed again.
MOST_KEPT_BYTES = 2**30
MOST_THREADS = 8
# Of the mean weight. A cell of no weight then counts for nothing, but still gets its modes.
LEAST_WEIGHT = 1e-20
# Values outside these sizes are scaled, or their squares could leave float32's range.
PLAIN_SIZES = (1e-8, 1e8)

# The rows are the real parts, then the imaginary; within each, by the record's parts and segments.
type Transforms = Float[np.ndarray, "frequencies rows cells"]


class Tiles:
    """Each thread takes one of the `bands` of cells, and goes through it in tiles."""

    def __init__(self, record: Record, segments: Segments) -> None:
        areas = record.grid.cell_areas
        cells = len(areas)
        self.dtype = record.parts[0].dtype
        self.shape = segments.length // 2 + 1, 2 * len(record.parts) * segments.count, cells
        self.places = np.flatnonzero(record.grid.valid)
        self.unit_area = float(areas.mean()) * _scale(record) ** 2
        weights = np.maximum(areas, LEAST_WEIGHT * areas.mean()) / self.unit_area
        self.sqrt_weights = np.sqrt(weights).astype(self.dtype)
        self.is_weighted = bool((self.sqrt_weights != 1).any())
        self.threads = min(os.cpu_count() or 1, MOST_THREADS)
        rounds = math.ceil(cells * len(record.times) / (BAND_VALUES * self.threads))
        width = max(math.ceil(cells / (rounds * self.threads)), LEAST_TILE)
        self.bands = [slice(at, min(at + width, cells)) for at in range(0, cells, width)]

        self._record = record
        self._segments = segments
        self._width = max(TILE_VALUES // len(record.times), LEAST_TILE)
        fits = math.prod(self.shape) * self.dtype.itemsize <= MOST_KEPT_BYTES
        self._kept = np.empty((cells, math.prod(self.shape[:2])), self.dtype) if fits else None
        self._done: set[int] = set()
        self._reading = threading.Lock()  # a spool has one position in its file

    def transforms(self, band: slice) -> Iterator[tuple[slice, Transforms]]:
        """Each tile's cells, and their weighted transforms, which the next tile may overwrite."""
        starts = range(band.start, band.stop, self._width)
        tiles = [slice(start, min(start + self._width, band.stop)) for start in starts]
        if self._kept is not None and band.start in self._done:
            yield from ((cells, self._kept[cells].reshape(*self.shape[:2], -1)) for cells in tiles)
            return
        with self._reading:
            parts = [part[:, band] for part in self._record.parts]
        spare = np.empty((self._width, math.prod(self.shape[:2])), self.dtype)
        scratch = np.empty(self._width * len(self._record.times), self.dtype)
        for cells in tiles:
            memory = spare[: cells.stop - cells.start] if self._kept is None else self._kept[cells]
            within = slice(cells.start - band.start, cells.stop - band.start)
            rows = memory.reshape(2 * self.shape[0], len(parts), self._segments.count, -1)
            for index, part in enumerate(parts):
                fluctuation = self._fluctuation(part[:, within], cells, scratch)
                self._segments.taper(fluctuation, rows[1 : self._segments.length + 1, index])
            _transform(rows, self._segments.length)
            yield cells, memory.reshape(*self.shape[:2], -1)
        self._done.add(band.start)

    def _fluctuation(
        self, values: Float[np.ndarray, "time cells"], cells: slice, scratch: np.ndarray
    ) -> Float[np.ndarray, "time cells"]:
        # Taking the first snapshot off is exact, so a huge mean costs no digits.
        tile = np.subtract(values, values[0], out=scratch[: values.size].reshape(values.shape))
        tile -= np.full(len(tile), 1 / len(tile), tile.dtype) @ tile
        if self.is_weighted:
            tile *= self.sqrt_weights[cells]
        return np.asarray(tile)


def _scale(record: Record) -> float:
    """1, or the size of values that are huge or tiny, such as a number density."""
    last = len(record.times) - 1
    size = float(np.abs(record.columns(slice(None), np.array([0, last // 2, last]))).max())
    return 1.0 if not size or PLAIN_SIZES[0] < size < PLAIN_SIZES[1] else size


def _transform(rows: Float[np.ndarray, "rows ..."], length: int) -> None:
    """From a segment in rows 1 to `length`, to each frequency's real and imaginary row in turn.

    Only `fftpack` transforms real data in place. It omits the imaginary parts that are zero.
    """
    transformed = fftpack.rfft(rows[1 : length + 1], axis=0, overwrite_x=True)
    if not np.may_share_memory(transformed, rows):  # SciPy does not promise it
        rows[1 : length + 1] = transformed
    rows[0] = rows[1]
    rows[1] = 0
    rows[length + 1 :] = 0
