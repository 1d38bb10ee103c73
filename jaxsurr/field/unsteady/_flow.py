"""What a fit of the snapshots is given, and what it returns."""

import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices
from jaxsurr.data import Grid
from jaxsurr.field._products import Snapshots
from jaxsurr.field.unsteady._coders import Coder
from jaxsurr.field.unsteady._pod import Tail


@dataclass(frozen=True, eq=False)
class Flow:
    """Every case's snapshots, with their statistics and scaled conditions."""

    grid: Grid
    records: list[Snapshots]
    means: Float[np.ndarray, "cases cells"]
    rms: Float[np.ndarray, "cases cells"]
    u: Float[np.ndarray, "cases d"]
    sqrt_weights: Float[np.ndarray, " cells"]

    @property
    def case(self) -> Indices:
        """The case that each snapshot belongs to."""
        return np.repeat(np.arange(len(self.records)), list(map(len, self.records)))

    def fingerprint(self) -> str:
        """Tells a checkpoint of these data from one of others."""
        # The weights' last digits depend on the machine.
        arrays: tuple[Snapshots, ...] = (
            *self.records,
            self.u,
            self.sqrt_weights[None].astype("f4"),
        )
        rows = (array[row] for array in arrays for row in range(len(array)))
        return str([zlib.crc32(np.ascontiguousarray(row).data) for row in rows])


class Unsteady(NamedTuple):
    coder: Coder
    latents: Float[np.ndarray, "snapshots latents"]
    explained: float  # the share of the held-out fluctuation's variance
    history: Floats | None
    tail: Tail | None = None
