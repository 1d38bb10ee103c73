"""Snapshots that stay on disk: read once from their source, then from a scratch file, a spool."""

import copy
import math
import mmap
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxsurr._errors import InputError
from jaxsurr._types import Indices, Mask

type Fields = Float[np.ndarray, " time *shape"]

RUN_VALUES = 2**22
# Sources of more than this, together, are spooled.
MOST_LOADED_BYTES = 2**30


@dataclass(frozen=True)
class Source:
    """Snapshots that have not been read."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[slice], Fields]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def runs(values: Any) -> Iterator[slice]:
    """Slices that cover the snapshots, a few megabytes at a time."""
    step = max(1, RUN_VALUES // math.prod(values.shape[1:]))
    return (slice(start, start + step) for start in range(0, values.shape[0], step))


def mapped_file(array: Any) -> mmap.mmap | None:
    """The file behind a memory-mapped array, unless it has changes that the file lacks."""
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and array.mode == "c":
            return None
        array = array.base
    return array if isinstance(array, mmap.mmap) else None


class Spool:
    """Snapshots in a scratch file, with as much of an array's interface as fitting needs.

    `spool[rows]` is another spool, which `np.asarray` reads. `spool[3]` is a snapshot. Once it is
    flat, `spool[:, band]` is some cells of every snapshot.
    """

    def __init__(self, source: Source, order: Indices) -> None:
        """`order` has the shape of a snapshot, and says which of the source's cells goes where."""
        self.dtype = source.dtype
        self._shape = order.shape
        self._stride = order.size  # values in one snapshot of the file
        self._rows, self._columns = np.arange(source.shape[0]), np.arange(order.size)
        is_in_order = np.array_equal(order.ravel(), self._columns)
        try:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115  (it lives as long as its spools)
            for rows in runs(source):
                flat = source.read(rows).reshape(-1, order.size)
                flat = flat if is_in_order else flat[:, order.ravel()]
                self._file.write(np.ascontiguousarray(flat, self.dtype).data)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"Cannot keep {source.nbytes / 2**30:.1f} GiB of snapshots in "
                f"{tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a folder with room."
            ) from error

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self._rows), *self._shape

    def __len__(self) -> int:
        return len(self._rows)

    def cells(self, valid: Mask) -> "Spool":
        """A flat view (time, cells) of the `valid` cells."""
        columns = np.flatnonzero(valid)
        return self._with(_columns=columns, _shape=columns.shape)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple):
            return self._read(self._rows[key[0]], self._columns[key[1]])
        rows = self._rows[key]
        if rows.ndim:
            return self._with(_rows=rows)
        return self._read(rows[None], self._columns).reshape(self._shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Fields:
        return np.asarray(self._read(self._rows, self._columns).reshape(self.shape), dtype)

    def _with(self, **changes: Any) -> "Spool":
        vars(view := copy.copy(self)).update(changes)
        return view

    def _read(self, rows: Indices, columns: Indices) -> Fields:
        """The values (rows, columns), in one read a row. `columns` must be in rising order."""
        values = np.empty((len(rows), len(columns)), self.dtype)
        span = np.empty(columns[-1] - columns[0] + 1, self.dtype)
        starts = (rows * self._stride + columns[0]) * self.dtype.itemsize
        has_gaps = len(span) > len(columns)
        within = columns - columns[0]
        for row, start in zip(values, starts.tolist(), strict=True):
            self._file.raw.seek(start)
            self._file.raw.readinto((span if has_gaps else row).data)
            if has_gaps:
                span.take(within, out=row, mode="clip")
        return values
