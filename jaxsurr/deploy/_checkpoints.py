"""Saving and loading surrogates."""

import os
from pathlib import Path

from jaxsurr import store
from jaxsurr._errors import InputError
from jaxsurr.response import ResponseModel, from_record, to_record


def save(model: ResponseModel, path: str | os.PathLike[str]) -> None:
    """Write a model to the folder `path`, atomically. Only another jaxsurr model is replaced."""
    if not isinstance(model, ResponseModel):
        raise InputError(
            f"save takes a fitted model and then a path, not a {type(model).__name__}."
        )
    metadata, mean, details = to_record(model)
    store.write(Path(path), {"kind": "response", **metadata}, {"mean": mean, "details": details})


def check_destination(path: str | os.PathLike[str]) -> None:
    """Raise now what `save` would raise about the path after a long fit."""
    store.check_destination(Path(path))


def load(path: str | os.PathLike[str]) -> ResponseModel:
    """Open a saved model. It predicts bit for bit as it did, and no code in the files is run."""
    checkpoint = store.Checkpoint(Path(path))
    with checkpoint.reporting_damage():
        metadata = checkpoint.metadata
        if (kind := metadata.pop("kind")) != "response":
            raise InputError(f"{path} holds a model of kind {kind!r}. Upgrade jaxsurr to open it.")
        return from_record(metadata, checkpoint.read("mean"), checkpoint.read_later("details"))
