"""The mean field of the paper preset: the decoding of a straight line through the encoded means."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats
from jaxsurr.field._traced import Traced
from jaxsurr.field.unsteady._coders import ImageCoder


@dataclass(frozen=True, eq=False)
class LatentLine(Traced):
    coder: ImageCoder
    u: Float[np.ndarray, "cases d"]
    encoded: Float[np.ndarray, "cases latents"]

    traced = ("coder", "_regression")
    description = "the decoder, on a linear regression of the encoded means"

    def at(self, point: Float[AnyArray, " d"], xp: Namespace = np) -> Float[AnyArray, " cells"]:
        return self.coder.decode(self.latents(point)[None], None, point)[0].astype(point.dtype)

    def latents(self, points: Float[AnyArray, "*points d"]) -> Float[AnyArray, "*points latents"]:
        intercept, slopes = self._regression
        return intercept + points @ slopes

    @property
    def r_squared(self) -> Floats:
        missed = np.mean((self.encoded - self.latents(self.u)) ** 2, axis=0)
        return 1 - missed / np.maximum(self.encoded.var(axis=0), np.finfo(float).tiny)

    def left_out(self) -> Float[np.ndarray, "cases cells"]:
        """The line is refitted without each condition, but the network has seen them all."""
        others = ~np.eye(len(self.u), dtype=bool)
        lines = (LatentLine(self.coder, self.u[rest], self.encoded[rest]) for rest in others)
        return np.array(list(map(LatentLine.at, lines, self.u)))

    @cached_property
    def _regression(self) -> tuple[Floats, Floats]:
        middle = self.u.mean(axis=0)
        level = self.encoded.mean(axis=0)
        slopes = np.linalg.lstsq(self.u - middle, self.encoded - level)[0]
        return level - middle @ slopes, slopes
