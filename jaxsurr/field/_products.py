"""Products of snapshots, a band of cells at a time, so that they are never copied whole."""

from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float
from numpy.typing import DTypeLike

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats
from jaxsurr.data import Spool, runs

# One case's unmasked cells over time, in memory or on disk.
type Snapshots = Float[np.ndarray, "time cells"] | Spool

# A band of 32 MB in float64 is small beside the data, and large enough for BLAS to run at speed.
BAND_VALUES = 2**22
LEAST_WIDTH = 256
# Bands this many times smaller stay in cache through several passes.
CACHE_DIVISOR = 16
# With narrower bands, adding up their products takes as long as forming them.
GRAM_WIDTH = 4096


def bands(rows: int, cells: int, least: int = LEAST_WIDTH) -> Iterator[slice]:
    """Ranges of cells, for a matrix with that many rows."""
    width = max(least, BAND_VALUES // max(rows, 1))
    return (slice(start, start + width) for start in range(0, cells, width))


def scaled_bands(
    records: Sequence[Snapshots],
    sqrt_weights: Float[np.ndarray, " cells"],
    dtype: DTypeLike,
    means: Sequence[Floats] | None = None,
    least: int = LEAST_WIDTH,
) -> Iterator[tuple[slice, Float[np.ndarray, "snapshots band"]]]:
    """(snapshot - its record's mean) × sqrt_weights, stacked. Each band overwrites the last."""
    ends = np.cumsum([len(record) for record in records])
    buffer = None
    for band in bands(ends[-1], len(sqrt_weights), least):
        width = len(sqrt_weights[band])
        buffer = np.empty(ends[-1] * width, dtype) if buffer is None else buffer
        stacked = buffer[: ends[-1] * width].reshape(-1, width)
        for index, part in enumerate(np.split(stacked, ends[:-1])):
            record = records[index][:, band]
            if means is None:
                part[:] = record
            else:
                np.subtract(record, means[index][band].astype(record.dtype), out=part)
        if (sqrt_weights[band] != 1).any():
            stacked *= sqrt_weights[band].astype(dtype)
        yield band, stacked


def gram_matrix(
    records: Sequence[Snapshots],
    sqrt_weights: Float[np.ndarray, " cells"],
    dtype: DTypeLike,
    means: Sequence[Floats] | None = None,
) -> Float[np.ndarray, "snapshots snapshots"]:
    """The weighted inner product of each snapshot with each other, formed in `dtype`."""
    total = np.zeros((sum(map(len, records)),) * 2)
    for _, stacked in scaled_bands(records, sqrt_weights, dtype, means, GRAM_WIDTH):
        total += stacked @ stacked.T
    return total


def projections(
    cells: Snapshots,
    mean: Floats,
    sqrt_weights: Float[np.ndarray, " cells"],
    modes: Float[np.ndarray, "modes cells"],
) -> tuple[Float[np.ndarray, "time modes"], Float[np.ndarray, " time"]]:
    """Each snapshot's coefficients, and its whole squared distance from the mean."""
    z = np.zeros((len(cells), len(modes)))
    energies = np.zeros(len(cells))
    for rows in runs(cells):
        for band, part in scaled_bands([cells[rows]], sqrt_weights, modes.dtype, [mean]):
            z[rows] += part @ modes[:, band].T
            energies[rows] += np.vecdot(part, part)
    return z, energies


def combined(
    weights: Float[AnyArray, "*n cases"], values: Float[AnyArray, "cases cells"], xp: Namespace = np
) -> Float[AnyArray, "*n cells"]:
    """weights @ values in float64. NumPy would first copy the whole of float32 values."""
    if xp is not np or values.dtype == np.float64:
        return weights @ values
    result = np.empty((*weights.shape[:-1], values.shape[1]))
    for band in bands(CACHE_DIVISOR * len(values), values.shape[1]):
        result[..., band] = weights @ values[:, band].astype(float)
    return result


def squared_norms(
    weights: Float[np.ndarray, "n cases"],
    values: Float[np.ndarray, "cases cells"],
    sqrt_weights: Float[np.ndarray, " cells"],
) -> Float[np.ndarray, " n"]:
    """Of each row of (weights @ values) × sqrt_weights."""
    parts = bands(CACHE_DIVISOR * len(values), values.shape[1])
    squares = ((weights @ values[:, band]) ** 2 @ sqrt_weights[band] ** 2 for band in parts)
    return sum(squares, np.zeros(len(weights)))
