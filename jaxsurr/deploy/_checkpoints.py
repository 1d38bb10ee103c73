"""Saving and loading surrogates."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxsurr import field, response, store
from jaxsurr._errors import InputError

if TYPE_CHECKING:
    from jaxsurr.field import FieldModel
    from jaxsurr.response import ResponseModel


def save(model: "ResponseModel | FieldModel", path: str | os.PathLike[str]) -> None:
    """Write a model to the folder `path`, atomically. Only another jaxsurr model is replaced."""
    if isinstance(model, response.ResponseModel):
        metadata, mean, details = response.to_record(model)
        kind, parts = "response", {"mean": mean, "details": details}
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
        if (kind := metadata.pop("kind")) == "response":
            mean, details = checkpoint.read("mean"), checkpoint.read_later("details")
            return response.from_record(metadata, mean, details)
        if kind == "field":
            return field.from_record(metadata, checkpoint.read("field"))
    if kind == "training":
        raise InputError(f"{path} holds a training run. Repeat the fit to get its model.")
    raise InputError(f"{path} holds a model of kind {kind!r}. Upgrade jaxsurr to open it.")
