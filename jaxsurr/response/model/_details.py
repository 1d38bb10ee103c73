"""What a response model keeps beside its formula."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats
from jaxsurr.data import Levels
from jaxsurr.response.model._boundary import Boundary
from jaxsurr.response.model._form import Form, NoiseProfile, Variance
from jaxsurr.response.model._metrics import Metrics, Residuals


@dataclass(frozen=True)
class Summary:
    """What a model says of itself in words and figures."""

    name: str
    description: str
    inputs: tuple[str, ...]
    response: str
    metrics: Metrics
    units: tuple[str, ...] = ()  # from a file's row of units: the inputs', then the response's
    compression_error: float = 0.0  # RMS, from the model that this one is a compression of
    levels: tuple[Levels | None, ...] = ()  # of each input, if any has them


class Details(NamedTuple):
    """What `predict` does not need. A loaded model reads it on first use."""

    variance: Variance
    boundary: Boundary
    residuals: Residuals
    points: Float[np.ndarray, "rows inputs"] | None = None  # format version 1 did not keep them
    original: Form | None = None  # of a compressed model: the basis that `variance` is over
    noise: NoiseProfile | None = None
    outliers: Residuals | None = None  # the rows that were left out of the fit

    def relative_noise(self, x: Floats) -> Floats | float:
        return 1.0 if self.noise is None else self.noise.at(x)

    def converted(
        self, gain: Floats, offset: Floats, old: dict[int, Levels], new: dict[int, Levels]
    ) -> "Details":
        """For inputs in which x becomes gain × x + offset, and the `old` levels the `new`."""
        points = None
        if self.points is not None:
            points = self.points * gain + offset
            for j, levels in new.items():
                points[:, j] = np.take(levels.values, old[j].positions(self.points[:, j]))
        if noise := self.noise:
            knots = noise.knots * gain[noise.inputs, None] + offset[noise.inputs, None]
            noise = replace(noise, knots=knots)
        return self._replace(
            noise=noise,
            boundary=self.boundary.converted(gain, offset, new),
            points=points,
            original=self.original and self.original.converted(gain, offset, new),
        )
