"""The mean field of the paper preset: the decoding of a straight line through the encoded means."""

from dataclasses import dataclass

import numpy as np

from jaxsurr._types import Floats
from jaxsurr.field.unsteady._coders import Coder


@dataclass(frozen=True, eq=False)
class LatentLine:
    coder: Coder
    u: Floats
    encoded: Floats  # (conditions, latents)

    description = "the decoder, on a linear regression of the encoded means"

    def at(self, point: Floats) -> Floats:
        cells = self.coder.decode(self.latents(point)[None], np.zeros(0), point)
        return np.asarray(cells[0], dtype=float)

    def latents(self, points: Floats) -> Floats:
        middle, level = self.u.mean(axis=0), self.encoded.mean(axis=0)
        slopes = np.linalg.lstsq(self.u - middle, self.encoded - level)[0]
        return np.asarray(level + (points - middle) @ slopes)

    @property
    def r_squared(self) -> Floats:
        missed = np.mean((self.encoded - self.latents(self.u)) ** 2, axis=0)
        return np.asarray(1 - missed / np.maximum(self.encoded.var(axis=0), 1e-300))

    def left_out(self) -> Floats:
        """The line is refitted without each condition, but the network has seen them all."""
        others = ~np.eye(len(self.u), dtype=bool)
        return np.array(
            [
                LatentLine(self.coder, self.u[rest], self.encoded[rest]).at(point)
                for point, rest in zip(self.u, others, strict=True)
            ]
        )
