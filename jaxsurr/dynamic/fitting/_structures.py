"""The networks that are tried for a response, and how much of each the blend takes."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Mask
from jaxsurr.dynamic.fitting._folds import Extent
from jaxsurr.dynamic.fitting._training import Plan
from jaxsurr.dynamic.model._memory import QUICK_SAMPLES, Memory

# Training takes this many steps at this many samples, and grows with their square root.
USUAL_STEPS, USUAL_SAMPLES = 1000, 50_000
LEAST_STEPS, LEAST_STEPS_IF_LONG = 400, 700
BLEND_PICKS = 6
# A slow filter can serve as a clock, by which a network recalls the stretches next to a held-out
# one. So structures with slow filters must lower the squared error by this share to be blended.
SLOW_GAIN = 0.15


class Structure(NamedTuple):
    name: str
    is_used: Mask  # for each feature
    is_slow: bool = False
    plan: Plan | None = None  # None for a linear model


def structures(memory: Memory, extent: Extent) -> list[Structure]:
    samples, longest, main = extent
    is_tap = np.arange(memory.feature_count) < memory.lags.size
    quick = memory.is_quick
    every = quick | (memory.time_scales < 2 * longest)
    few = (is_tap & (memory.time_scales != 4)) | memory.is_resonant

    is_short = extent.is_short
    width, states = (12, 6) if is_short else (32, 12)
    least = LEAST_STEPS if is_short else LEAST_STEPS_IF_LONG
    steps = max(least, round(USUAL_STEPS * np.sqrt(samples / USUAL_SAMPLES)))
    # In a short record a needlessly slow lag never forgets its start, and so serves as a clock.
    slowest = max(2 * main, min(5 * main if is_short else 300, longest / 8))

    def network(name: str, is_used: Mask, window: int, has_inner_lags: bool = True) -> Structure:
        plan = Plan(width, states, steps, window, slowest, main, is_used, has_inner_lags)
        return Structure(f"networks {name}", is_used, is_used is every, plan)

    on_quick = network("on quick filters", quick, 1)
    plain = network("behind plain lags", few, 16, has_inner_lags=False)  # a Hammerstein model
    return [
        # A long record has time for three kinds of network, so it gets the likelier of these.
        *([on_quick, plain] if is_short else [on_quick] if main < 2 * QUICK_SAMPLES else [plain]),
        network("on slow filters", every, 4),
        network("with lags of their own", few, 16),
        Structure("a linear model of quick filters", quick),
        Structure("a linear model of slow filters", every, is_slow=True),
    ]


def blend(errors: Float[np.ndarray, "structures samples"], is_slow: Mask) -> Floats:
    """Each structure's share, from their held-out errors."""
    products = errors @ errors.T
    safe, free = _picked(products, ~is_slow), _picked(products, np.ones_like(is_slow))
    return free if free @ products @ free < (1 - SLOW_GAIN) * (safe @ products @ safe) else safe


def _picked(products: Floats, is_allowed: Mask) -> Floats:
    """Ensemble selection (Caruana et al. 2004): add, again and again, whichever helps the most.

    Shares come in coarse steps, which cannot fit the held-out noise as least squares would.
    """
    counts = np.zeros(len(products))
    for _ in range(BLEND_PICKS):
        options = counts + np.eye(len(products))[is_allowed]
        counts = options[np.vecdot(options @ products, options).argmin()]
    return counts / BLEND_PICKS
