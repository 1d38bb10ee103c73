"""The snapshots of a file or a series, whatever its format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from jaxsurr._types import Floats
from jaxsurr.data.fields.formats._assembly import Places
from jaxsurr.data.fields.formats._frames import Frame


@dataclass(frozen=True)
class Steps:
    read: Callable[[int], Places]  # a snapshot, by its position in time
    count: int = 1
    times: Floats | None = None  # of several snapshots, if the file states them
    may_be_lattice: bool = False  # points in rows and columns are to come back as a grid
    files: Sequence[Path] = ()  # for messages, if each snapshot has its own

    @classmethod
    def of_frames(cls, frames: Sequence[Frame], may_be_lattice: bool = False) -> Self:
        """Of a table's frames, one for each time."""
        times = np.array([frame.time for frame in frames]) if len(frames) > 1 else None
        return cls(lambda index: {"point": frames[index]}, len(frames), times, may_be_lattice)
