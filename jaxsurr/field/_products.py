"""Products of snapshots, a band of cells at a time, so that they are never copied whole."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import DTypeLike

from jaxsurr._types import Array, Floats

BAND_VALUES = 2**22
# With narrower bands, adding up their products takes as long as forming them.
GRAM_WIDTH = 4096


def bands(rows: int, cells: int, least: int = 256) -> Iterator[slice]:
    width = max(least, BAND_VALUES // max(rows, 1))
    return (slice(start, start + width) for start in range(0, cells, width))


def scaled_bands(
    records: Sequence[Array],
    root: Floats,
    dtype: DTypeLike,
    means: Sequence[Floats] | None = None,
    least: int = 256,
) -> Iterator[tuple[slice, Array]]:
    """(snapshot - its record's mean) × root, the records stacked. Each band overwrites the last."""
    ends = np.cumsum([len(record) for record in records])
    buffer = None
    for band in bands(ends[-1], len(root), least):
        width = len(root[band])
        buffer = np.empty(ends[-1] * width, dtype) if buffer is None else buffer
        stacked = buffer[: ends[-1] * width].reshape(-1, width)
        for index, part in enumerate(np.split(stacked, ends[:-1])):
            record = records[index][:, band]
            if means is None:
                part[:] = record
            else:
                np.subtract(record, means[index][band].astype(record.dtype), out=part)
        if (root[band] != 1).any():
            stacked *= root[band].astype(dtype)
        yield band, stacked


def gram_matrix(
    records: Sequence[Array], root: Floats, dtype: DTypeLike, means: Sequence[Floats] | None = None
) -> Floats:
    total = np.zeros((sum(map(len, records)),) * 2)
    for _, stacked in scaled_bands(records, root, dtype, means, GRAM_WIDTH):
        total += stacked @ stacked.T
    return total
