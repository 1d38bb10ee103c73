"""Saving and loading surrogates."""

import os
from pathlib import Path
from typing import Any

from jaxsurr import store
from jaxsurr._errors import InputError
from jaxsurr._surrogate import Surrogate, kind_named


def save(model: Surrogate, path: str | os.PathLike[str]) -> None:
    """Write a model to a folder, atomically.

    Args:
        model: a fitted or loaded model of any kind.
        path: the folder. Only another jaxsurr model, or an empty folder, is replaced.

    Raises:
        InputError: if `model` is not a model, or `path` holds something else or cannot be written.
    """
    if not isinstance(model, Surrogate):
        raise InputError(
            f"save takes a fitted model and then a path, not a {type(model).__name__}."
        )
    metadata, parts = model.to_record()
    store.write(Path(path), {"kind": model.kind, **metadata}, parts)


def check_destination(path: str | os.PathLike[str]) -> None:
    """Raise now what `save` would raise about the path after a long fit."""
    store.check_destination(Path(path))


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved model. No code in the files is run.

    Args:
        path: a folder that `save` wrote, in this release or an earlier one.

    Returns:
        A model of the kind that was saved. It predicts bit for bit as it did.

    Raises:
        InputError: if there is no model at `path`, or it is damaged or from a later release.
    """
    checkpoint = store.Checkpoint(Path(path))
    with checkpoint.reporting_damage():
        metadata = checkpoint.metadata
        if (kind := metadata.pop("kind")) == "training":
            raise InputError(f"{path} holds a training run. Repeat the fit to get its model.")
        return kind_named(kind).from_record(metadata, checkpoint)
