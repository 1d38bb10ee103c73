"""Stretches laid end to end, each in whole chunks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.dynamic.model._memory import Memory
from jaxsurr.dynamic.model._sequences import CHUNK


@dataclass(frozen=True)
class Layout:
    """A stretch's first sample is there twice, since `start` takes it before `step` does."""

    inputs: list[Floats]
    firsts: Indices  # the chunk that opens each stretch, and then the number of chunks

    @classmethod
    def of(cls, inputs: list[Floats]) -> "Layout":
        return cls(inputs, np.cumsum([0, *(len(x) // CHUNK + 1 for x in inputs)]))

    @property
    def size(self) -> int:
        return int(self.firsts[-1]) * CHUNK

    @property
    def opens(self) -> Mask:
        return np.isin(np.arange(self.firsts[-1]), self.firsts)

    @property
    def places(self) -> Indices:
        """Where the stretches' own samples are."""
        pairs = zip(self.firsts, self.inputs, strict=False)
        return np.concatenate([first * CHUNK + 1 + np.arange(len(x)) for first, x in pairs])

    def spread_out(self, values: Any, padding: float) -> Any:
        """Values for the stretches' own samples, in their places."""
        laid = np.full(self.size, padding, values.dtype)
        laid[self.places] = values
        return laid

    def split(self, values: Any) -> list[Any]:
        """Values for the stretches' own samples, by stretch."""
        return np.split(values, np.cumsum([len(x) for x in self.inputs[:-1]], dtype=int))

    def features(self, memory: Memory) -> Float[np.ndarray, "size features"]:
        laid = np.zeros((self.size, memory.feature_count), np.float32)
        for first, x in zip(self.firsts * CHUNK, self.inputs, strict=False):
            memory.features(np.vstack([x[:1], x]), out=laid[first : first + len(x) + 1])
        return laid
