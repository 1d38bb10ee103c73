"""Data parallelism: each batch is split over every host's devices, which all hold the weights."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxsurr._errors import InputError
from jaxsurr._placement import free_bytes
from jaxsurr._types import Indices

# Examples may take this share of an accelerator's free memory. The rest is for the network.
DEVICE_SHARE = 0.5
# A CPU's memory is the host's, which holds as much again in snapshots.
HOST_ROOM = 2**30
MEBIBYTE = 2**20


class Devices:
    """As many devices as share a batch equally, and the random key that they all hold."""

    def __init__(self, batch_size: int, seed: int) -> None:
        self.batch_size = batch_size
        self._hosts = jax.process_count()
        devices = jax.devices()
        if self._hosts > 1 and batch_size % len(devices):
            raise InputError(f"batch_size must be a multiple of the {len(devices)} devices.")
        count = max(n for n in range(1, len(devices) + 1) if batch_size % n == 0)
        mesh = Mesh(np.array(devices[:count]), ("batch",))
        self._whole = NamedSharding(mesh, PartitionSpec())
        self._split = NamedSharding(mesh, PartitionSpec(None, "batch"))
        bits = jax.random.key_data(jax.random.key(seed))
        self.key = jax.random.wrap_key_data(self.replicated(bits))

    def replicated(self, tree: Any) -> Any:
        """A whole copy of each leaf on every device."""

        def place(leaf: Any) -> jax.Array:
            return jax.make_array_from_process_local_data(self._whole, np.array(leaf))

        return jax.tree.map(place, tree)

    def zeros(self, shape: tuple[int, ...]) -> jax.Array:
        """Replicated, and never in the host's memory."""
        return jnp.zeros(shape, jnp.float32, device=self._whole)

    def split(self, rows: Indices, take: Callable[[Indices], Any]) -> jax.Array:
        """Batches (steps, batch, ...). A host reads only the examples of its own devices."""
        own = np.split(rows, self._hosts, axis=1)[jax.process_index()]
        values = take(own.ravel())
        values = values.reshape(*own.shape, *values.shape[1:])
        return jax.make_array_from_process_local_data(self._split, values)

    def room(self) -> int:
        """How many bytes of examples may stay on each device."""
        devices = jax.local_devices()
        free = [free_bytes(device) for device in devices]
        is_counted = np.isfinite(free).all()
        room = int(DEVICE_SHARE * min(free)) if is_counted else HOST_ROOM // len(devices)
        # In mebibytes, since hosts exchange 32-bit numbers.
        return MEBIBYTE * int(self.agreed(np.int32(room // MEBIBYTE)))

    def agreed[Tree](self, values: Tree) -> Tree:
        """The first host's, so that rounding cannot set the hosts apart."""
        is_shared = self._hosts > 1
        return multihost_utils.broadcast_one_to_all(values) if is_shared else values

    def check_alike(self, *counts: int) -> None:
        """Raise an `InputError` unless every host has the same counts."""
        gather = multihost_utils.process_allgather
        if self._hosts > 1 and np.ptp(gather(np.array(counts)), axis=0).any():
            raise InputError("Every host needs the same cases, and must see the same checkpoint.")
