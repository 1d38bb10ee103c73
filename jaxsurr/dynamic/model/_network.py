"""The network behind the features, written once for training, stepping, steady state and export.

Two dense layers alternate with two sets of first-order lags. The first set has rates that depend
on the inputs, as a heat transfer does on a flow (Feng et al. 2024, "Were RNNs All We Needed?").
No lag feeds back on itself, and each is a weighted mean of its past targets, so the output is
bounded whatever the weights are, and constant inputs lead to one steady state.
"""

from collections.abc import Callable, Mapping
from typing import Any

from jaxsurr._namespace import Namespace

# Arrays by name. An ensemble's have a first axis of members. Checkpoints hold the names.
type Weights = Mapping[str, Any]
# From (rate, target, opening) to the lag's value. `opening` is where it starts a record.
type Lag = Callable[[Any, Any, Any], Any]

# A lag's time constant is exp(slowness) samples. The stored number is scaled by this, so that it
# moves through decades in as many training steps as a weight needs to settle.
SLOWNESS_SCALE = 4.0
# float32 cannot follow a slower lag than about 60,000 samples.
MOST_SLOWNESS = 11.0


def weight_shapes(features: int, width: int, states: int, paths: int) -> dict[str, tuple[int, int]]:
    return {
        "input": (features, width),
        "input_bias": (1, width),
        "target": (width, states),
        "gate": (width, states),
        "slowness": (1, states),
        "pull": (1, states),
        "usual_start": (1, states),
        "mix": (width + states, width),
        "mix_bias": (1, width),
        "output": (width + states, paths),
        "direct": (features, paths),
        "output_bias": (1, paths),
        "output_slowness": (1, paths),
    }


def network(w: Weights, features: Any, lag: Lag, xp: Namespace) -> Any:
    """Paths (..., samples, paths) that add up to the scaled response."""
    hidden = _swish(features @ w["input"] + w["input_bias"], xp)
    target = hidden @ w["target"]
    rate = _rate(SLOWNESS_SCALE * w["slowness"] - hidden @ w["gate"], xp)
    # The training records may not have started at rest. `pull` learns how far from it they were.
    states = lag(rate, target, target + w["pull"] * (w["usual_start"] - target))

    mixed = _swish(xp.concatenate([hidden, states], axis=-1) @ w["mix"] + w["mix_bias"], xp)
    paths = xp.concatenate([mixed, states], axis=-1) @ w["output"]
    paths = paths + features @ w["direct"] + w["output_bias"]
    return lag(_rate(SLOWNESS_SCALE * w["output_slowness"], xp), paths, paths)


def _swish(x: Any, xp: Namespace) -> Any:
    """x times a sigmoid of x. An algebraic one is cheaper than the logistic, in C above all."""
    return x * (0.5 + 0.5 * x / xp.sqrt(x * x + 2))


def _rate(slowness: Any, xp: Namespace) -> Any:
    return 1 / (1 + xp.exp(xp.minimum(slowness, MOST_SLOWNESS)))
