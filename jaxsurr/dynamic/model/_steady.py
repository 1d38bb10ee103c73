"""What a dynamic model settles at, as a response model like any other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxsurr._display import Facts
from jaxsurr._namespace import Namespace
from jaxsurr._surrogate import Arrays, Record, SavedParts
from jaxsurr._types import Floats
from jaxsurr.data import as_points
from jaxsurr.dynamic.model._channel import Channel, put_together, taken_apart
from jaxsurr.dynamic.model._dynamics import Dynamics
from jaxsurr.response import Boundary, Formula, Residuals, ResponseSurrogate, Summary, fit_metrics

MOST_ROWS = 2000
BLOCK_POINTS = 4096


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False)
class Settled(Formula):
    """Its arrays are constants of any program that it is part of."""

    dynamics: Dynamics

    def mean(self, x: Any, xp: Namespace) -> Any:
        dynamics = self.dynamics.for_tracing() if xp is jnp else self.dynamics
        paths = dynamics.settled_paths(x.reshape(-1, x.shape[-1]), xp)
        return dynamics.blended(*paths).reshape(x.shape[:-1])

    @property
    def basis_size(self) -> int:
        return int(self.dynamics.networks["mix_bias"].size)

    def for_export(self, one_for_all: Callable[[Any, Any], tuple[Any, Any]]) -> "Settled":
        """The networks are the centres. Written out one by one, they take long to compile."""
        networks, shares = self.dynamics.networks, self.dynamics.shares
        flat = [w.reshape(len(shares), -1) for w in networks.values()]
        member, share = one_for_all(np.hstack(flat, dtype=float), shares)
        parts = np.split(member, np.cumsum([w.shape[1] for w in flat[:-1]]), axis=1)
        pairs = zip(networks.items(), parts, strict=True)
        symbolic = {name: part.reshape(1, *w.shape[1:]) for (name, w), part in pairs}
        return Settled(replace(self.dynamics, networks=symbolic, shares=share))


@jax.tree_util.register_static
class SteadyState(ResponseSurrogate, kind="steady state"):
    """The response once the inputs have been held for ever: `DynamicModel.steady`.

    Its rows are held-out samples, each with the predicted transient taken out of its measurement.
    """

    def __init__(
        self, channel: Channel, inputs: tuple[str, ...], response: str, units: tuple[str, ...]
    ) -> None:
        self._channel = channel
        self._some = slice(None, None, 1 + len(channel.held_out.x) // MOST_ROWS)
        method = "stretches of time, in free runs of the dynamic model"
        metrics = fit_metrics(self.rows, 0, method)
        description = channel.findings.structure
        self.summary = Summary("steady state", description, inputs, response, metrics, units)

    @cached_property
    def formula(self) -> Formula:
        return Settled(self._channel.dynamics)

    @property
    def boundary(self) -> Boundary:
        return self._channel.envelope.boundary

    @property
    def points(self) -> Floats:
        return self._channel.held_out.x[self._some]

    @cached_property
    def rows(self) -> Residuals:
        held_out = self._channel.held_out
        errors = (held_out.measured - held_out.predicted)[self._some]
        observed = self.formula.mean(self.points, np) + errors
        # A miss during a transient is the model's, and no reason to suspect a row.
        scores = np.zeros_like(errors)
        return Residuals(held_out.sample[self._some], observed, errors, scores, errors, errors)

    @property
    def unconfirmed(self) -> dict[int, float]:
        return {}

    def facts(self) -> Facts:
        """Without the figures that count parameters, which mean nothing for networks."""
        return [fact for fact in super().facts() if fact[0] not in ("Rows", "PRESS RMSE", "RMSE")]

    def std(self, points: Any) -> Any:
        x = as_points(points, self.schema)
        flat = x.reshape(-1, x.shape[-1])
        blocks = np.array_split(flat, 1 + len(flat) // BLOCK_POINTS)
        std = np.sqrt(np.concatenate([self._variance(block) for block in blocks]))
        return float(std[0]) if x.ndim == 1 else std.reshape(x.shape[:-1])

    def _variance(self, x: Floats) -> Floats:
        dynamics = self._channel.dynamics
        features, paths = dynamics.settled_paths(x, np)
        among_networks = dynamics.spread**2 * paths.sum(axis=-1).var(axis=0)
        return self._channel.scatter.settled(dynamics.blended(features, paths)) + among_networks

    def to_record(self) -> Record:
        arrays: Arrays = {}
        metadata = {
            "inputs": self.inputs,
            "response": self.response,
            "units": self.summary.units,
            "channel": taken_apart(self._channel, "channel", arrays),
        }
        return Record(metadata, {"dynamics": arrays})

    @classmethod
    def from_record(cls, metadata: dict[str, Any], parts: SavedParts) -> Self:
        channel = put_together(Channel, metadata["channel"], parts.read("dynamics"))
        inputs, units = tuple(metadata["inputs"]), tuple(metadata["units"])
        return cls(channel, inputs, metadata["response"], units)
