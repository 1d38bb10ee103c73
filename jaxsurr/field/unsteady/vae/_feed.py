"""Examples on their way to the devices: once if they fit there, and otherwise every epoch."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from jaxsurr._compiled import jit
from jaxsurr._types import Floats, Indices
from jaxsurr.field.unsteady.vae._devices import Devices

# Examples are sent in chunks of about this many values. Two chunks are in memory at once.
CHUNK_VALUES = 2**25
FLOAT32_BYTES = 4


class Examples(NamedTuple):
    """Rows are fetched as they are needed, so the network's inputs need not fit in memory."""

    take: Callable[[Indices], Any]
    conditions: Floats
    training: Indices
    validation: Indices
    weights: Floats  # of each value in the squared error
    fingerprint: str
    # All the inputs, if they are coefficients in a basis that rounding can turn. Every host then
    # trains on the first host's, and a resumed run on those that it began with.
    coefficients: Any = None


class Batches(NamedTuple):
    """What one call of a compiled program works through."""

    x: Array  # all the examples; or, without `rows`, (steps, batch, *shape)
    conditions: Array  # likewise
    rows: Int[Array, "steps batch"] | None
    wanted: Int[Array, ""]  # how many of the examples count; the rest are padding

    @property
    def size(self) -> int:
        return (self.x if self.rows is None else self.rows).shape[1]

    def at(self, step: Array) -> tuple[Array, Float[Array, "batch d"]]:
        index = step if self.rows is None else self.rows[step]
        return self.x[index], self.conditions[index]


class Feed:
    """Deals the examples into batches, in whatever order is asked for."""

    def __init__(self, examples: Examples, shape: tuple[int, ...], devices: Devices) -> None:
        self._examples = examples
        self._devices = devices
        self._in_chunk = max(1, CHUNK_VALUES // math.prod(shape))
        whole = (len(examples.conditions), *shape)
        fits = FLOAT32_BYTES * math.prod(whole) <= devices.room()
        self._stored = self._store(whole) if fits else None
        self._validation = list(self.batches(examples.validation)) if fits else None

    def batches(self, order: Indices) -> Iterator[Batches]:
        """Stored examples are gathered on the device, so only their order is sent."""
        devices = self._devices
        steps = math.ceil(len(order) / devices.batch_size)
        if self._stored:
            rows = np.resize(order, (steps, devices.batch_size))
            wanted = devices.replicated(np.int32(len(order)))
            yield Batches(*self._stored, devices.split(rows, np.int32), wanted)
            return
        # Chunks are equal, so that they share one program.
        chunks = math.ceil(steps / max(1, self._in_chunk // devices.batch_size))
        each = math.ceil(steps / chunks)
        for start in range(0, len(order), each * devices.batch_size):
            rows = np.resize(order[start:], (each, devices.batch_size))
            x = devices.split(rows, self._images)
            conditions = devices.split(rows, np.float32(self._examples.conditions).__getitem__)
            wanted = devices.replicated(np.int32(min(rows.size, len(order) - start)))
            yield Batches(x, conditions, None, wanted)

    def validation(self) -> Iterable[Batches]:
        return self._validation or self.batches(self._examples.validation)

    def _images(self, rows: Indices) -> np.ndarray:
        return np.asarray(self._examples.take(rows), np.float32)

    def _store(self, shape: tuple[int, ...]) -> tuple[Array, Array]:
        """A chunk at a time, since a GPU may hold more than its host can."""
        replicated = self._devices.replicated
        conditions = replicated(np.float32(self._examples.conditions))
        count = shape[0]
        if count <= self._in_chunk:
            return replicated(self._images(np.arange(count))), conditions
        stored = self._devices.zeros(shape)
        for start in range(0, count, self._in_chunk):
            first = min(start, count - self._in_chunk)  # the last chunk overlaps, to be as long
            chunk = self._images(np.arange(first, first + self._in_chunk))
            stored = _written(stored.block_until_ready(), *replicated((chunk, np.int32(first))))
        return stored, conditions


@partial(jit, donate_argnums=0)
def _written(stored: Array, chunk: Array, start: Array) -> Array:
    return jax.lax.dynamic_update_slice_in_dim(stored, chunk, start, axis=0)


def prefetched(program: Callable[[Batches], Array], chunks: Iterable[Batches]) -> list[Array]:
    """Start a program on each chunk. The host reads the next while the devices work on one."""
    results: list[Array] = []
    for chunk in chunks:
        if results:  # or the host would run ahead, and fill the memory with chunks
            results[-1].block_until_ready()
        results.append(program(chunk))
    return results
