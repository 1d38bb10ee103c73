"""The eigenvalues and leading eigenvectors of a record's cross-spectral density.

At each frequency, Q holds the segments' weighted Fourier transforms as rows. The small matrix Q Qᴴ
has the density's eigenvalues, and is a sum over cells. One pass over the cells forms it, and a
second mixes the segments into only the leading modes.

Both passes are in real arithmetic. They work on Y, whose rows are the real and imaginary parts of
the transforms of each part of the record, so that Q = C Y for a small complex matrix C.
"""

import math
import mmap
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Complex, Float

from jaxsurr._blas import serial_blas
from jaxsurr._errors import InputError
from jaxsurr.field.modal._record import Record
from jaxsurr.field.modal._tiles import Tiles
from jaxsurr.field.modal._welch import Segments

# Modes of more than this go to a scratch file.
MOST_MODE_BYTES = 2**30
# Of the small matrices Y Yᵀ together, which then take 512 MB.
MOST_PRODUCTS = 2**26
# An eigenvalue under this many roundings of the first at its frequency has no mode to speak of.
ROUNDINGS = 10

type Eigenvalues = Float[np.ndarray, "frequencies modes"]
type Eigenvectors = Complex[np.ndarray, "frequencies segments modes"]
type Shapes = Complex[np.ndarray, "frequencies values modes"]


class Half(NamedTuple):
    """The frequencies of one sign."""

    own: slice  # among all the frequencies
    of_y: slice  # among those of Y, which are not negative
    factors: Complex[np.ndarray, " groups"]  # C: what each group of Y's rows counts for in Q


def decomposed(record: Record, segments: Segments, modes: int) -> tuple[Eigenvalues, Shapes]:
    """All the eigenvalues of Q Qᴴ, falling, and the leading modes, NaN where masked."""
    tiles = Tiles(record, segments)
    halves = _halves(segments.length, record.is_complex)
    frequencies, rows, cells = tiles.shape
    if frequencies * rows * min(rows, cells) > MOST_PRODUCTS:
        raise InputError(
            f"{segments.count:,} segments of {segments.length:,} snapshots are too many for SPOD. "
            "Make segment longer or overlap smaller."
        )
    is_masked = ~record.grid.valid.ravel()
    modes = min(modes, segments.count, cells)
    dtype = np.result_type(tiles.dtype, np.complex64)
    shapes = _allocated((len(segments.bins(record.is_complex)), len(is_masked), modes), dtype)
    shapes[:, is_masked] = complex(np.nan, np.nan)
    with serial_blas(), ThreadPoolExecutor(tiles.threads) as pool:
        solve = _by_svd if cells <= rows else partial(_by_products, pool=pool)
        values, vectors = solve(tiles, halves)
        values = values * (values > ROUNDINGS * np.finfo(dtype).eps * values[:, :1])
        leading = values[:, None, :modes]
        mixtures = vectors[..., :modes].conj() / np.sqrt(np.where(leading, leading, np.inf))
        mixtures /= np.sqrt(tiles.unit_area)
        of_rows = [
            (half, np.kron(half.factors[:, None], mixtures[half.own]).astype(dtype, order="C"))
            for half in halves
        ]
        if modes:
            list(pool.map(partial(_mix, tiles, of_rows, shapes), tiles.bands))
    return values * tiles.unit_area, shapes


def _halves(length: int, is_complex: bool) -> list[Half]:
    if not is_complex:
        return [Half(slice(None), slice(None), np.array([1, 1j]))]
    # At a negative frequency, the transform of each real part is conjugated.
    zero = length // 2
    return [
        Half(slice(zero), slice(zero, 0, -1), np.kron([1, -1j], [1, 1j])),
        Half(slice(zero, None), slice(length - zero), np.kron([1, 1j], [1, 1j])),
    ]


def _combined(rows: Any, half: Half) -> Any:
    """C times matrices (frequencies, rows of Y, columns)."""
    groups = np.split(rows, len(half.factors), axis=1)
    return sum(factor * group for factor, group in zip(half.factors, groups, strict=True))


def _by_products(
    tiles: Tiles, halves: list[Half], pool: ThreadPoolExecutor
) -> tuple[Eigenvalues, Eigenvectors]:
    def of_band(band: slice) -> Any:
        total = np.zeros((tiles.shape[0], tiles.shape[1], tiles.shape[1]), tiles.dtype)
        product = np.empty_like(total)
        for _, y in tiles.transforms(band):
            total += np.matmul(y, y.mT, out=product)
        return total

    products: Any = sum(pool.map(of_band, tiles.bands), np.zeros(1))
    small = [_combined(_combined(products[half.of_y], half).conj().mT, half) for half in halves]
    solved = list(pool.map(np.linalg.eigh, np.array_split(np.concatenate(small), tiles.threads)))
    values, vectors = (np.concatenate(each)[..., ::-1] for each in zip(*solved, strict=True))
    return values[:, : tiles.shape[2]], vectors


def _by_svd(tiles: Tiles, halves: list[Half]) -> tuple[Eigenvalues, Eigenvectors]:
    """For a few probes and many segments, where Q itself is the smaller matrix."""
    y = np.empty(tiles.shape)
    for band in tiles.bands:
        for cells, tile in tiles.transforms(band):
            y[..., cells] = tile
    q = np.concatenate([_combined(y[half.of_y], half) for half in halves])
    vectors, singular, _ = np.linalg.svd(q, full_matrices=False)
    return singular**2, vectors


def _mix(tiles: Tiles, mixtures: list[tuple[Half, Any]], shapes: Shapes, band: slice) -> None:
    """Write the modes of a band of cells to their places among all the grid's values."""
    # Each complex number is two real ones side by side.
    parts = shapes.view(tiles.dtype)
    for cells, y in tiles.transforms(band):
        places = tiles.places[cells]
        has_gaps = places[-1] - places[0] >= len(places)
        for half, mixture in mixtures:
            factors = y[half.of_y].mT, mixture.view(tiles.dtype)
            if has_gaps:
                parts[half.own, places] = np.matmul(*factors)
            else:
                np.matmul(*factors, out=parts[half.own, places[0] : places[-1] + 1])
        if tiles.is_weighted:
            scales = np.zeros((places[-1] + 1 - places[0], parts.shape[2]), tiles.dtype)
            scales[places - places[0]] = 1 / tiles.sqrt_weights[cells, None]
            parts[:, places[0] : places[-1] + 1] *= scales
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
