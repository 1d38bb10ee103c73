"""The unsteady part of a field model, and snapshots drawn from it."""

from dataclasses import dataclass, field

import numpy as np

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.field.mean import Blend
from jaxsurr.field.unsteady._coders import Coder

# A cell that the latents barely move would show their errors if it were magnified more than this.
MOST_GAIN = 4.0


@dataclass(frozen=True, eq=False)
class Fluctuation:
    rms: Blend
    coder: Coder
    latents: Floats  # of every snapshot that the model was fitted to
    case: Indices  # of each of them
    explained: float
    history: Floats | None
    _spreads: dict[int, tuple[Floats, Floats]] = field(default_factory=dict, init=False)

    def draw(
        self, site: int, is_own: Mask, rms: Floats, count: int, random: np.random.Generator
    ) -> Floats:
        """Fluctuations with a mean of zero and the given RMS, from those at one fitted condition.

        Args:
            site: the condition's place among the distinct ones.
            is_own: for each case, whether it lies at that condition.
        """
        z, point = self.latents[is_own[self.case]], self.rms.recipe.u[site]
        if site not in self._spreads:
            self._spreads[site] = self.coder.spread(z, point)
        middle, theirs = self._spreads[site]
        gain = rms / np.maximum(theirs, rms / MOST_GAIN + 1e-300)
        cells = (
            self.coder.decode(random.choice(z, count), np.zeros_like(rms), point) - middle
        ) * gain
        # What the latents cannot supply is independent from cell to cell.
        short = np.flatnonzero(MOST_GAIN * theirs < rms)
        rest = np.sqrt(rms[short] ** 2 - (MOST_GAIN * theirs[short]) ** 2)
        cells[:, short] += rest * random.standard_normal((count, len(short)))
        return np.asarray(cells)
