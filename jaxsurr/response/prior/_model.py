"""The model that `fit` gives when it has a prior."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import jax
import numpy as np

from jaxsurr._display import Facts, figure
from jaxsurr._float64 import on_device
from jaxsurr._surrogate import Record, SavedParts
from jaxsurr._types import Floats
from jaxsurr.data import Schema, as_points
from jaxsurr.response.model._batches import mean_in_parts
from jaxsurr.response.model._boundary import Boundary
from jaxsurr.response.model._form import Formula
from jaxsurr.response.model._interface import Posterior, ResponseSurrogate
from jaxsurr.response.model._joint_record import joint_record, models_in
from jaxsurr.response.model._metrics import Residuals
from jaxsurr.response.model._model import ResponseModel
from jaxsurr.response.prior._formula import Blend, Link
from jaxsurr.response.prior._matching import Translation, supported

# Points whose `std` is computed at a time, which bounds the memory.
STD_PART = 2**13
PREDICTION = "the prior's prediction"  # the name of a correction's last input


@dataclass(frozen=True)
class Mixing:
    """How the parts of a model go together."""

    translation: Translation
    links: tuple[Link, ...]
    weights: tuple[float, ...]  # of the corrections, the greatest first; and last of the rows alone
    usual_std: float  # the prior's, at the new rows
    alone_rmse: float  # held out
    prior_rmse: float  # of the prior unchanged, at the new rows

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Mixing":
        way: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in saved["translation"].items()
        }
        return replace(
            cls(**saved),
            translation=Translation(**way),
            links=tuple(Link(**link) for link in saved["links"]),
            weights=tuple(saved["weights"]),
        )


@jax.tree_util.register_pytree_node_class
class TransferModel(ResponseSurrogate, kind="transfer"):
    """A prior carried over to new rows. It is an immutable pytree, and holds a copy of the prior.

    It is used as a `ResponseModel` is. `prior_weight` says how much it rests on the prior.
    """

    # The formula and variance of the rows alone, with the whole's summary, rows and boundary.
    _own: ResponseModel
    _mixing: Mixing
    _members: tuple[Any, ...]  # the prior and then its corrections; or none, if it is not used

    def __init__(self, own: ResponseModel, mixing: Mixing, members: tuple[Any, ...]) -> None:
        vars(self).update(summary=own.summary, _own=own, _mixing=mixing, _members=members)

    @property
    def prior_weight(self) -> float:
        """The share of the mean that comes through the prior, from 0 to 1.

        The rest is the model of the new rows alone.
        """
        return 1.0 - self._mixing.weights[-1]

    @cached_property
    def formula(self) -> Formula:
        return self._blend("formula")

    @cached_property
    def device_formula(self) -> Formula:
        return on_device(self._blend("device_formula"))

    def _blend(self, which: str) -> Any:
        alone = getattr(self._own, which)
        if not self._members:
            return alone
        prior, *corrections = (getattr(member, which) for member in self._members)
        mixing = self._mixing
        return Blend(
            alone=alone if mixing.weights[-1] else None,
            prior=mixing.translation.of(prior, self.schema, self._members[0].schema),
            links=mixing.links,
            corrections=tuple(corrections),
            weights=np.array(mixing.weights),
            floor=alone.floor,
            ceiling=alone.ceiling,
        )

    @property
    def boundary(self) -> Boundary:
        return self._own.boundary

    @property
    def device_boundary(self) -> Boundary:
        return self._own.device_boundary

    @property
    def points(self) -> Floats:
        return self._own.points

    @property
    def rows(self) -> Residuals:
        return self._own.rows

    @property
    def outlier_rows(self) -> Residuals | None:
        return self._own.outlier_rows

    @cached_property
    def known_points(self) -> Floats:
        """What the boundary encloses: the new rows, and the prior's among them."""
        if not self._members:
            return self.points
        prior = self._members[0]
        way = self._mixing.translation
        return supported(self.points, self.schema, known_points(prior), prior.schema, way)

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        columns = zip(self.inputs, self.known_points.T, strict=True)
        return {name: (float(values.min()), float(values.max())) for name, values in columns}

    def std(self, points: Any) -> Any:
        """The standard deviation of a new observation: ±1.96 of it holds 95% of them.

        It takes, returns and raises what `predict` does.
        """
        if not self._members:
            return self._own.std(points)
        x = as_points(points, self.schema)
        rows = x.reshape(-1, x.shape[-1])
        stds = np.full(len(rows), np.nan)
        (complete,) = np.nonzero(~np.isnan(rows).any(axis=1))
        for start in range(0, len(complete), STD_PART):
            part = complete[start : start + STD_PART]
            stds[part] = self._std(rows[part])
        return float(stds[0]) if x.ndim == 1 else stds.reshape(x.shape[:-1])

    def _std(self, x: Floats) -> Floats:
        """The parts' errors are taken to go together, so their standard deviations add."""
        blend: Any = self.formula
        prior, *corrections = self._members
        mixing = self._mixing
        f = mean_in_parts(blend.prior, x)
        stds = mixing.weights[-1] * self._own.std(x) if mixing.weights[-1] else np.zeros(len(x))
        for weight, link, model in zip(mixing.weights, mixing.links, corrections, strict=False):
            stds += weight * model.std(link.appended(x, f, np))
        # Those hold the prior's errors as they are at the new rows, but it may be less sure here.
        of_prior = abs(blend.prior.gain) * prior.std(blend.prior.arguments(x, np))
        excess = np.sqrt(np.maximum(of_prior**2 - mixing.usual_std**2, 0))
        passed_on = blend.corrected(x, f + excess, np) - blend.corrected(x, f - excess, np)
        return np.asarray(np.hypot(stds, passed_on / 2))

    def posterior(self, x: Floats) -> Posterior:
        """That of the part with the greatest weight."""
        weights = self._mixing.weights
        if weights[-1] >= weights[0]:
            return self._own.posterior(x)
        blend: Any = self.formula
        extended = blend.links[0].appended(x, mean_in_parts(blend.prior, x), np)
        first: ResponseModel = self._members[1]
        return first.posterior(extended)

    def restated(self, schema: Schema) -> "TransferModel":
        own = self._own.restated(schema)
        named = enumerate(zip(self.inputs, self.schema.units, strict=True))
        gain, offset = np.transpose([schema.conversion(j, *each) for j, each in named])
        mixing = replace(self._mixing, translation=self._mixing.translation.converted(gain, offset))
        extended = schema + Schema.of([PREDICTION])
        corrections = (model.restated(extended) for model in self._members[1:])
        return TransferModel(own, mixing, (*self._members[:1], *corrections))

    def trial_points(self, count: int, random: np.random.Generator) -> Floats:
        return self._own.trial_points(count, random)

    def facts(self) -> Facts:
        mixing = self._mixing
        use = (
            f"{self.prior_weight:.0%} of the weight. Unchanged, its RMSE at these rows is "
            f"{figure(mixing.prior_rmse)}; the rows alone give {figure(mixing.alone_rmse)} held out"
        )
        facts = super().facts()
        after = [label for label, _ in facts].index("Held-out RMSE") + 1
        return [*facts[:after], ("Prior", use), *facts[after:]]

    def to_record(self) -> Record:
        return joint_record([self._own, *self._members], mixing=asdict(self._mixing))

    @classmethod
    def from_record(cls, metadata: dict[str, Any], parts: SavedParts) -> Self:
        models = models_in(metadata, parts)
        return cls(models[0], Mixing.from_json(metadata["mixing"]), tuple(models[1:]))

    def tree_flatten(self) -> tuple[tuple[Any, ...], Mixing]:
        return (self._own, *self._members), self._mixing

    @classmethod
    def tree_unflatten(cls, mixing: Mixing, children: tuple[Any, ...]) -> "TransferModel":
        return cls(children[0], mixing, tuple(children[1:]))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._own, self._mixing, self._members)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A fitted model cannot be changed. Fit another.")


def known_points(model: ResponseSurrogate) -> Floats:
    """The points that a model has learned from, which may include those of its own prior."""
    return model.known_points if isinstance(model, TransferModel) else model.points
