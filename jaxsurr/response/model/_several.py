"""Models of several responses to the same inputs."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, reduce
from itertools import chain
from operator import add, and_
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from jaxsurr._display import Facts
from jaxsurr._errors import InputError
from jaxsurr._surrogate import Record, SavedParts, Surrogate, TrialCalls
from jaxsurr._types import Floats
from jaxsurr.data import Levels, Schema, as_points, match
from jaxsurr.response.model._boundary import Boundary
from jaxsurr.response.model._interface import ResponseSurrogate
from jaxsurr.response.model._joint_record import joint_record, models_in


@jax.tree_util.register_pytree_node_class
class ResponseModels(Surrogate, Mapping[str, ResponseSurrogate], kind="responses"):
    """Models by their responses' names: from `fit` with a list of responses, or from a list.

    `predict`, `std` and a call are those of each model, along a last axis in the order of
    `responses`. A point is `inside` if it is so for all of them. A model that has an input in
    another unit than the models before it is restated in theirs. Together they take only the
    levels that all of them know.
    """

    def __init__(self, models: Iterable[ResponseSurrogate]) -> None:
        self._models = tuple(models)
        if not self._models or not all(isinstance(m, ResponseSurrogate) for m in self._models):
            raise InputError(
                "This takes a response model, or a list of them. For a dynamic one: model.steady."
            )
        if len(set(self.responses)) < len(self._models):
            raise InputError(f"The responses {self.responses} repeat a name.")
        schema = _shared_schema(self._models)
        self._models = tuple(m if _suits(m, schema) else m.restated(schema) for m in self._models)
        each_input = zip(*(model.schema.levels for model in self._models), strict=True)
        common = map(_common_levels, schema.names, each_input)
        self._schema = Schema(schema.names, schema.units, tuple(common))

    @classmethod
    def of(cls, models: Any) -> "ResponseModels":
        """From one model, or from any collection of them."""
        if isinstance(models, Mapping):
            return cls(models.values())
        return cls(models if isinstance(models, list | tuple) else [models])

    @property
    def schema(self) -> Schema:
        return self._schema

    @property
    def inputs(self) -> list[str]:
        return self._models[0].inputs

    @property
    def responses(self) -> list[str]:
        return [model.response for model in self._models]

    @property
    def response_schema(self) -> Schema:
        return reduce(add, (model.response_schema for model in self._models))

    @property
    def units(self) -> dict[str, str]:
        return {name: unit for model in self._models for name, unit in model.units.items()}

    @cached_property
    def boundaries(self) -> list[Boundary]:
        """The distinct ones: models of the same rows have the same."""
        return list({_fingerprint(m.boundary): m.boundary for m in self._models}.values())

    @property
    def box(self) -> Floats:
        """(2, inputs): the ranges that every boundary allows."""
        ends = np.array([(boundary.low, boundary.high) for boundary in self.boundaries])
        return np.array([ends[:, 0].max(axis=0), ends[:, 1].min(axis=0)])

    def predict(self, points: Any) -> Any:
        return self._each("predict", points)

    def std(self, points: Any) -> Any:
        return self._each("std", points)

    def inside(self, points: Any) -> Any:
        x = as_points(points, self.schema)
        return reduce(and_, (boundary.contains(x) for boundary in self.boundaries))

    def __call__(self, x: Any) -> jax.Array:
        return jnp.stack([model(x) for model in self._models], axis=-1)

    def signed_distance(self, x: Any) -> Any:
        """The greatest of the models' signed distances from their data."""
        distances = [model.signed_distance(x) for model in self._models]
        return reduce((jnp if isinstance(distances[0], jax.Array) else np).maximum, distances)

    def trial_calls(self, count: int, random: np.random.Generator) -> TrialCalls:
        return self._models[0].trial_calls(count, random)

    def to_record(self) -> Record:
        return joint_record(self._models)

    @classmethod
    def from_record(cls, metadata: dict[str, Any], parts: SavedParts) -> Self:
        return cls(models_in(metadata, parts))

    def _each(self, call: str, points: Any) -> Any:
        x = as_points(points, self.schema)
        return np.stack([getattr(model, call)(x) for model in self._models], axis=-1)

    def __getitem__(self, response: str) -> ResponseSurrogate:
        name = str(match([response], self.responses, noun="response")[0])
        return self._models[self.responses.index(name)]

    def get(self, response: str, default: Any = None) -> Any:
        try:
            return self[response]
        except InputError:
            return default

    def __contains__(self, response: object) -> bool:
        return self.get(str(response)) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self.responses)

    def __len__(self) -> int:
        return len(self._models)

    # By identity, as a single model is, so that `jax.jit` takes it.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def tree_flatten(self) -> tuple[tuple[ResponseSurrogate, ...], None]:
        return self._models, None

    @classmethod
    def tree_unflatten(cls, _: None, models: Iterable[ResponseSurrogate]) -> "ResponseModels":
        return cls(models)

    def facts(self) -> Facts:
        return [fact for model in self._models for fact in [("", ""), *model.facts()]][1:]

    def __repr__(self) -> str:
        return "\n".join(map(repr, self._models))


def _shared_schema(models: tuple[ResponseSurrogate, ...]) -> Schema:
    """The first model's names, each in the first unit that a model states for it.

    A category of text has the levels of all the models, so that an array means the same to each.
    """
    first = models[0]
    for model in models:
        if model.inputs != first.inputs and not model.schema.is_named_like(first.schema):
            raise InputError(
                f"Models that go together need the same inputs in the same order, but "
                f"{model.response!r} has {model.inputs}, not {first.inputs}."
            )
    each_input = zip(*(model.schema.units for model in models), strict=True)
    units = tuple(next(filter(None, stated), "") for stated in each_input)
    levels = []
    for name, *each in zip(first.inputs, *(model.schema.levels for model in models), strict=True):
        texts = [own.labels for own in each if own and own.is_text]
        if 0 < len(texts) < len(each):
            raise InputError(f"{name!r} is text for some of the models, and a number for others.")
        levels.append(Levels.of(chain(*texts)) if texts else None)
    return Schema(first.schema.names, units, tuple(levels))


def _suits(model: ResponseSurrogate, shared: Schema) -> bool:
    """Whether the model reads an array as the shared schema does."""
    own = model.schema
    is_named_alike = (own.names, own.units) == (shared.names, shared.units)
    pairs = ((own.discrete[j], levels) for j, levels in shared.discrete.items())
    return is_named_alike and all(some == every.only(some.labels) for some, every in pairs)


def _common_levels(name: str, each: Iterable[Levels | None]) -> Levels | None:
    if not (known := list(filter(None, each))):
        return None
    first, *others = known
    labels = [n for n in first.labels if all(own.value_of(n) is not None for own in others)]
    if not labels:
        raise InputError(f"Models that go together need a level of {name!r} in common.")
    return first.only(labels)


def _fingerprint(boundary: Boundary) -> bytes:
    of_levels = np.empty(0) if boundary.by_level is None else np.sort(boundary.by_level.limits)
    return bytes(np.r_[boundary.low, boundary.high, np.sort(boundary.limits), of_levels].tobytes())
