"""Which stretches of time are held out from which networks."""

from typing import NamedTuple

import numpy as np

from jaxsurr._types import Indices

# Each part is this many blocks, spread through the records so that it meets every kind of driving.
BLOCKS_IN_A_PART = 3
# Records are short if they have fewer measured samples, or last fewer time constants, than this.
SHORT_SAMPLES, SHORT_TIME_CONSTANTS = 4000, 30


class Extent(NamedTuple):
    """How much there is to learn from. All are in samples."""

    measured: int
    longest: int  # of the stretches
    main_time_constant: float

    @property
    def is_short(self) -> bool:
        return self.measured < max(SHORT_SAMPLES, SHORT_TIME_CONSTANTS * self.main_time_constant)


class Folds(NamedTuple):
    """The measured samples are cut into blocks of time, which are dealt into parts in turn.

    Each of the first `held_out` parts is held out from one network of each structure.
    """

    blocks: Indices  # for each measured sample
    parts: Indices
    held_out: int


def folds_of(extent: Extent) -> Folds:
    """A short record has every sample held out once. A long one can spare fewer networks."""
    order = np.arange(5) if extent.is_short else np.array([3, 0, 4, 5, 1, 6, 7, 2])
    samples = extent.measured
    blocks = np.arange(samples) * (BLOCKS_IN_A_PART * len(order)) // samples
    return Folds(blocks, order[blocks % len(order)], 5 if extent.is_short else 3)
