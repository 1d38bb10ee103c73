"""Models of several responses to the same inputs."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, reduce
from operator import add, and_
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsurr._display import Described, Facts
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data import Schema, as_points, match
from jaxsurr.response.model._boundary import Boundary
from jaxsurr.response.model._details import Details
from jaxsurr.response.model._model import ResponseModel


@jax.tree_util.register_pytree_node_class
class ResponseModels(Described, Mapping[str, ResponseModel]):
    """Models by their responses' names: from `fit` with a list of responses, or from a list.

    `predict`, `std` and a call are those of each model, along a last axis in the order of
    `responses`. A point is `inside` if it is so for all of them. A model that has an input in
    another unit than the models before it is restated in theirs.
    """

    def __init__(self, models: Iterable[ResponseModel]) -> None:
        self._models = tuple(models)
        if not self._models or not all(isinstance(m, ResponseModel) for m in self._models):
            raise InputError("This takes a response model, or a list of them.")
        if len(set(self.responses)) < len(self._models):
            raise InputError(f"The responses {self.responses} repeat a name.")
        self.schema = _shared_schema(self._models)
        self._models = tuple(_restated(model, self.schema) for model in self._models)

    @classmethod
    def of(cls, models: Any) -> "ResponseModels":
        """From one model, or from any collection of them."""
        if isinstance(models, Mapping):
            return cls(models.values())
        return cls(models if isinstance(models, list | tuple) else [models])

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
        each = (model.details.boundary for model in self._models)
        return list({np.r_[b.low, b.high, np.sort(b.limits)].tobytes(): b for b in each}.values())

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

    def _each(self, call: str, points: Any) -> Any:
        x = as_points(points, self.schema)
        return np.stack([getattr(model, call)(x) for model in self._models], axis=-1)

    def __getitem__(self, response: str) -> ResponseModel:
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
    __eq__, __hash__ = object.__eq__, object.__hash__

    def tree_flatten(self) -> tuple[tuple[ResponseModel, ...], None]:
        return self._models, None

    @classmethod
    def tree_unflatten(cls, _: None, models: Iterable[ResponseModel]) -> "ResponseModels":
        return cls(models)

    def facts(self) -> Facts:
        return [fact for model in self._models for fact in [("", ""), *model.facts()]][1:]

    def __repr__(self) -> str:
        return "\n".join(map(repr, self._models))


def _shared_schema(models: tuple[ResponseModel, ...]) -> Schema:
    """The first model's names, each in the first unit that a model states for it."""
    first = models[0]
    for model in models:
        if model.inputs != first.inputs and not model.schema.is_named_like(first.schema):
            raise InputError(
                f"Models that go together need the same inputs in the same order, but "
                f"{model.response!r} has {model.inputs}, not {first.inputs}."
            )
    each_input = zip(*(model.schema.units for model in models), strict=True)
    return Schema(first.schema.names, tuple(next(filter(None, u), "") for u in each_input))


def _restated(model: ResponseModel, schema: Schema) -> ResponseModel:
    """The same function, of inputs with the schema's names and units."""
    if model.schema == schema:
        return model
    where = f"The model of {model.response!r}: "
    conversions = [
        schema.conversion(position, name, unit, where)
        for position, (name, unit) in enumerate(zip(model.inputs, model.schema.units, strict=True))
    ]
    gain, offset = np.transpose(conversions)
    units = (*schema.units, model.units.get(model.response, ""))
    summary = replace(model.summary, inputs=schema.names, units=units)

    def rescaled(part: Any, inputs: Any) -> Any:
        """A form or a boundary, both of which start from (x - middle) × stretch."""
        inputs = slice(None) if inputs is None else inputs
        middle = part.middle * gain[inputs] + offset[inputs]
        return replace(part, middle=middle, stretch=part.stretch / gain[inputs])

    def details() -> Details:
        old = model.details
        low, high = (end * gain + offset for end in (old.boundary.low, old.boundary.high))
        if noise := old.noise:
            knots = noise.knots * gain[noise.inputs, None] + offset[noise.inputs, None]
            noise = replace(noise, knots=knots)
        return old._replace(
            noise=noise,
            boundary=replace(rescaled(old.boundary, None), low=low, high=high),
            points=None if old.points is None else old.points * gain + offset,
            original=old.original and rescaled(old.original, old.original.active),
        )

    return ResponseModel(summary, rescaled(model.form, model.form.active), details)
