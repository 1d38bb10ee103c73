"""What a step in one input does, and the delay and settling time that this shows."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats
from jaxsurr.dynamic.model._dynamics import Dynamics
from jaxsurr.dynamic.model._layout import Layout

STEP_SIZE = 0.5  # of the input's standard deviation
# The response has begun when it moves at this share of its greatest rate.
ONSET_SHARE = 0.25
SETTLED_SHARE = 0.05
FIRST_HORIZON, HORIZON_GROWTH, LONGEST_HORIZON = 255, 4, 70_000


class Timing(NamedTuple):
    """In samples."""

    delay: int
    forgetting: int  # until all but 1/e of the move is done
    settling: int | None


def step_ends(dynamics: Dynamics, bases: Floats) -> Float[np.ndarray, "bases inputs inputs"]:
    """Each point with each input in turn stepped towards the middle of the data."""
    memory = dynamics.memory
    sizes = STEP_SIZE / np.where(memory.stretch > 0, memory.stretch, np.inf)
    signs = np.where(bases > memory.middle, -1, 1)
    return bases[:, None] + signs[:, None] * np.diag(sizes)


def step_responses(
    dynamics: Dynamics, bases: Floats, samples: int
) -> Float[np.ndarray, "bases inputs samples"]:
    """The change from the steady state at each point, from the sample of the step on."""
    ends = step_ends(dynamics, bases)
    inputs = [
        np.vstack([base, np.tile(end, (samples - 1, 1)), end])
        for base, each in zip(bases, ends, strict=True)
        for end in each
    ]
    y = dynamics.starting_settled().run(Layout.of(inputs))[0].reshape(*ends.shape[:2], -1)
    return y[..., 1:] - y[..., :1]


def timing(dynamics: Dynamics, bases: Floats, longest_record: int) -> Timing:
    """From the root mean square of the step responses, so that the strong inputs decide."""

    def settled(x: Floats) -> Floats:
        return np.asarray(dynamics.blended(*dynamics.settled_paths(x, np)))

    ends = step_ends(dynamics, bases)
    finals = settled(ends.reshape(-1, bases.shape[1])).reshape(bases.shape)
    finals -= settled(bases)[:, None]
    limit = min(longest_record, LONGEST_HORIZON)
    horizon = min(FIRST_HORIZON + int(dynamics.memory.lags.max()), limit)
    while True:
        moves = step_responses(dynamics, bases, horizon)
        size = np.linalg.norm(np.abs(moves).max(axis=-1))
        if not size:
            return Timing(0, 0, 0)
        remaining = np.linalg.norm(moves - finals[..., None], axis=(0, 1)) / size
        # The greatest from here on, since an oscillation passes through its final value.
        remaining = np.maximum.accumulate(remaining[::-1])[::-1]
        settling = int((remaining > SETTLED_SHARE).sum())
        if settling < 0.9 * horizon or horizon == limit:
            break
        horizon = min(HORIZON_GROWTH * horizon, limit)

    rates = np.linalg.norm(np.diff(moves, prepend=0), axis=(0, 1))
    delay = int(np.argmax(rates >= ONSET_SHARE * rates.max()))
    forgetting = int((remaining > np.exp(-1)).sum())
    return Timing(delay, forgetting, settling if settling < horizon else None)
