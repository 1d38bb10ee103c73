"""The unsteady part of a field model, and snapshots drawn from it."""

from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float

from jaxsurr._namespace import AnyArray
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.field.mean import Blend
from jaxsurr.field.unsteady._coders import Coder
from jaxsurr.field.unsteady._pod import Tail

# A cell that the latents barely move would show their errors if it were magnified more than this.
MOST_GAIN = 4.0


@dataclass(frozen=True, eq=False)
class Fluctuation:
    rms: Blend
    case: Indices  # of every snapshot that the model was fitted to
    times: Floats | None  # of each of those, on its case's clock; None unless all cases had one
    time_unit: str
    coder: Coder
    latents: Float[np.ndarray, "snapshots latents"]
    explained: float  # the share of the variance that the latents keep, on held-out time
    history: Floats | None  # of a VAE's training
    tail: Tail | None = None  # early checkpoints have none
    _moments: dict[int, tuple[AnyArray, Floats]] = field(default_factory=dict, init=False)

    def draw(
        self, site: int, is_own: Mask, rms: Floats, count: int, random: np.random.Generator
    ) -> Float[np.ndarray, "count cells"]:
        """Fluctuations with a mean of zero and the given RMS, from those at one fitted condition.

        Args:
            site: the condition's place among the distinct ones.
            is_own: for each case, whether it lies at that condition.
        """
        z = self.latents[is_own[self.case]]
        point = self.rms.u[site]
        if site not in self._moments:
            self._moments[site] = self.coder.moments(z, point)
        middle, decoded_rms = self._moments[site]
        gain = rms / np.maximum(decoded_rms, rms / MOST_GAIN + np.finfo(float).tiny)
        decoded = self.coder.decode(random.choice(z, count), np.zeros_like(rms), point)
        cells = np.asarray((decoded - middle) * gain)
        # What the latents cannot supply is independent from cell to cell.
        short = np.flatnonzero(MOST_GAIN * decoded_rms < rms)
        rest = np.sqrt(rms[short] ** 2 - (MOST_GAIN * decoded_rms[short]) ** 2)
        cells[:, short] += rest * random.standard_normal((count, len(short)))
        return cells
