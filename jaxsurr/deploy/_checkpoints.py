"""Saving and loading surrogates."""

import os
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxsurr import field, response, store
from jaxsurr._errors import InputError

if TYPE_CHECKING:
    from jaxsurr.field import FieldModel
    from jaxsurr.response import ResponseModel, ResponseModels


def save(
    model: "ResponseModel | ResponseModels | FieldModel", path: str | os.PathLike[str]
) -> None:
    """Write a model to the folder `path`, atomically. Only another jaxsurr model is replaced."""
    if isinstance(model, response.ResponseModel):
        metadata, mean, details = response.to_record(model)
        kind, parts = "response", {"mean": mean, "details": details}
    elif isinstance(model, response.ResponseModels):
        each, means, rest = zip(*map(response.to_record, model.values()), strict=True)
        kind, metadata = "responses", {"models": each}
        parts = {"mean": _numbered(means), "details": _numbered(rest)}
    elif isinstance(model, field.FieldModel):
        metadata, arrays = field.to_record(model)
        kind, parts = "field", {"field": arrays}
    else:
        raise InputError(
            f"save takes a fitted model and then a path, not a {type(model).__name__}."
        )
    store.write(Path(path), {"kind": kind, **metadata}, parts)


def check_destination(path: str | os.PathLike[str]) -> None:
    """Raise now what `save` would raise about the path after a long fit."""
    store.check_destination(Path(path))


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved model. It predicts bit for bit as it did, and no code in the files is run."""
    checkpoint = store.Checkpoint(Path(path))
    with checkpoint.reporting_damage():
        metadata = checkpoint.metadata
        if (kind := metadata.pop("kind")) == "responses":
            means, rest = checkpoint.read("mean"), cache(checkpoint.read_later("details"))
            return response.ResponseModels(
                response.from_record(each, _of(n, lambda: means), partial(_of, n, rest))
                for n, each in enumerate(metadata["models"])
            )
        if kind == "response":
            mean, details = checkpoint.read("mean"), checkpoint.read_later("details")
            return response.from_record(metadata, mean, details)
        if kind == "field":
            return field.from_record(metadata, checkpoint.read("field"))
    if kind == "training":
        raise InputError(f"{path} holds a training run. Repeat the fit to get its model.")
    raise InputError(f"{path} holds a model of kind {kind!r}. Upgrade jaxsurr to open it.")


def _numbered(parts: Sequence[store.Arrays]) -> store.Arrays:
    return {f"{n}_{name}": array for n, part in enumerate(parts) for name, array in part.items()}


def _of(number: int, read: Callable[[], store.Arrays]) -> store.Arrays:
    prefix = f"{number}_"
    return {k.removeprefix(prefix): array for k, array in read().items() if k.startswith(prefix)}
