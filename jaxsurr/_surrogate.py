"""What every kind of model offers: a schema, a pure function and arrays.

Saving, loading, latency and reports see only this, so a new kind needs no change in them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import jax
import numpy as np

from jaxsurr._display import Described
from jaxsurr._errors import InputError
from jaxsurr.data import Schema

type Arrays = dict[str, Any]
# For each method that can be timed, the arguments of some calls of it.
type TrialCalls = dict[str, list[tuple[Any, ...]]]

# The kinds by the name that a checkpoint gives them. The package's own are listed by their place,
# so that loading one imports no other. A checkpoint can name nothing outside this table.
KINDS: dict[str, "str | type[Surrogate]"] = {
    "response": "jaxsurr.response:ResponseModel",
    "responses": "jaxsurr.response:ResponseModels",
    "transfer": "jaxsurr.response:TransferModel",
    "dynamic": "jaxsurr.dynamic:DynamicModel",
    "steady state": "jaxsurr.dynamic:SteadyState",
    "field": "jaxsurr.field:FieldModel",
}


class Record(NamedTuple):
    """A model as it is saved: JSON, and named arrays in parts that can be read separately."""

    metadata: dict[str, Any]
    parts: dict[str, Arrays]


class SavedParts(Protocol):
    """The parts of a record, on disk."""

    def read(self, part: str) -> Arrays: ...

    def read_later(self, part: str) -> Callable[[], Arrays]:
        """For a part that `predict` does not need. It may be read after the files are replaced."""


class Surrogate(Described, ABC):
    """A fitted model. `class Mine(Surrogate, kind="mine")` registers a new kind."""

    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None) -> None:
        super().__init_subclass__()
        if kind is not None:
            cls.kind = kind
            KINDS[kind] = cls

    @property
    @abstractmethod
    def schema(self) -> Schema:
        """The inputs' names and units, through which every table and named point is read."""

    @abstractmethod
    def __call__(self, x: Any) -> jax.Array:
        """The mean at points (..., inputs), as a pure JAX function."""

    @abstractmethod
    def to_record(self) -> Record: ...

    @classmethod
    @abstractmethod
    def from_record(cls, metadata: dict[str, Any], parts: SavedParts) -> Self: ...

    @abstractmethod
    def trial_calls(self, count: int, random: np.random.Generator) -> TrialCalls:
        """`count` calls of each method that `latency` can time, at points among the data."""


def kind_named(kind: str) -> type[Surrogate]:
    if kind not in KINDS:
        raise InputError(
            f"The model is of kind {kind!r}. Upgrade jaxsurr to open it, or first import the "
            "module that defines that kind."
        )
    found = KINDS[kind]
    return resolve_name(found) if isinstance(found, str) else found
