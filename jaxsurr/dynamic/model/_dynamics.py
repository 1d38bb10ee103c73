"""One response as a function of the inputs' past: networks and a linear model, blended."""

import math
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxsurr._namespace import Namespace
from jaxsurr._types import Floats, Mask
from jaxsurr.dynamic.model._layout import Layout
from jaxsurr.dynamic.model._memory import Memory
from jaxsurr.dynamic.model._network import Weights, network
from jaxsurr.dynamic.model._sequences import CHUNK, free_run


@dataclass(frozen=True, eq=False)
class Dynamics:
    """y = middle + spread × (features · linear + Σ shareₘ networkₘ(features))."""

    memory: Memory
    networks: Weights  # each array is (members, rows, columns)
    shares: Float[np.ndarray, " members"]
    linear: Float[np.ndarray, " features"]
    middle: float
    spread: float

    @cached_property
    def state_shapes(self) -> list[tuple[int, ...]]:
        """The parts of the state: whether it has started, the memory, and each set of lags."""
        lags = [self.networks[name].shape for name in ("slowness", "output_slowness")]
        return [(1,), self.memory.history_shape, self.memory.filters_shape, *lags]

    @property
    def state_size(self) -> int:
        return sum(map(math.prod, self.state_shapes))

    @property
    def is_used(self) -> Mask:
        """For each feature, whether the response depends on it."""
        first_layers = self.networks["input"][self.shares > 0]
        return np.asarray(first_layers.any(axis=(0, 2)) | (self.linear != 0))

    def for_tracing(self) -> "Dynamics":
        """A copy. JAX remembers a NumPy constant's type, even if float64 is then switched."""
        return deepcopy(self)

    def starting_settled(self) -> "Dynamics":
        """The same, but a record starts as if its first input had been held for ever."""
        memory = replace(self.memory, is_unsettled=0 * self.memory.is_unsettled)
        networks = {**self.networks, "pull": 0 * self.networks["pull"]}
        return replace(self, memory=memory, networks=networks)

    def step(self, state: Any, u: Any, xp: Namespace) -> tuple[Any, Any]:
        """The next state (state_size,) and the response (1,), from the scaled inputs (inputs,).

        A state of zeros has not started. Stepping from it is how a record starts.
        """
        ends = np.cumsum([math.prod(shape) for shape in self.state_shapes]).tolist()
        is_started, history, filters, *lags = (
            state[first:end].reshape(*shape)
            for first, end, shape in zip([0, *ends], ends, self.state_shapes, strict=False)
        )
        history, filters, features = self.memory.step(history, filters, u, is_started, xp)
        after = [0 * is_started + 1, history, filters]

        def lag(rate: Any, target: Any, opening: Any) -> Any:
            before = is_started * lags.pop(0) + (1 - is_started) * opening
            after.append(before + rate * (target - before))
            return after[-1]

        y = self.blended(features, network(self.networks, features, lag, xp))
        return xp.concatenate([part.reshape(-1) for part in after], axis=0), y

    def blended(self, features: Any, paths: Any) -> Any:
        """The response (samples,), from the features and the paths (members, samples, paths)."""
        outputs = paths @ np.ones(self.networks["output"].shape[-1])
        return self.middle + self.spread * (features @ self.linear + self.shares @ outputs)

    def settled_paths(self, x: Any, xp: Namespace) -> tuple[Any, Any]:
        """What `blended` takes, once inputs (points, inputs) have been held for ever."""
        features = self.memory.settled(x, xp)
        return features, network(self.networks, features, lambda _, target, __: target, xp)

    def run(self, layout: Layout, features: Any = None) -> tuple[Floats, Floats]:
        """The response at the layout's samples, and the variance among the networks there."""
        features = layout.features(self.memory) if features is None else features
        chunks = features.reshape(-1, CHUNK, features.shape[1])
        opens, places = layout.opens, layout.places
        members = ({k: w[m] for k, w in self.networks.items()} for m in range(len(self.shares)))
        outputs = np.array([free_run(each, chunks, opens)[0].ravel()[places] for each in members])
        linear = (features @ self.linear.astype(np.float32))[places]
        y = self.middle + self.spread * (linear + self.shares @ outputs)
        return y, self.spread**2 * outputs.var(axis=0).astype(float)
