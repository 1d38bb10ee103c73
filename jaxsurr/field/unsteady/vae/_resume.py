"""Checkpoints of a run in progress."""

import hashlib
import time
from pathlib import Path

import jax
import numpy as np

from jaxsurr import store
from jaxsurr._errors import InputError

# Training runs this many times as long as the last save took before it saves again.
WORK_PER_SAVE = 20


class Journal:
    """Does nothing without a path. The `repr` of `identity` holds all that decides the run."""

    def __init__(self, path: Path | None, identity: object) -> None:
        self._path = path
        self._due = 0.0
        digest = hashlib.sha256(repr(identity).encode()).hexdigest()
        self._metadata = {"kind": "training", "run": digest}

    def restore[Tree](self, fresh: Tree) -> Tree:
        """The saved run, or `fresh` if there is none."""
        if self._path is None or not store.check_destination(self._path):
            return fresh
        checkpoint = store.Checkpoint(self._path)
        if checkpoint.metadata != self._metadata:
            is_run = checkpoint.metadata.get("kind") == "training"
            what = "a run on other data or settings" if is_run else "a saved model"
            raise InputError(f"{self._path} holds {what}. Move it away to start afresh.")
        with checkpoint.reporting_damage():
            arrays = checkpoint.read("run")
            leaves = [arrays[f"leaf_{i}"] for i in range(len(arrays))]
            return jax.tree.unflatten(jax.tree.structure(fresh), leaves)

    def record(self, run: object, *, is_last: bool) -> None:
        """Save the run from the first host, if enough work has been done since the last save."""
        is_due = is_last or time.monotonic() >= self._due
        if self._path is not None and is_due and jax.process_index() == 0:
            start = time.monotonic()
            leaves = {f"leaf_{i}": np.array(leaf) for i, leaf in enumerate(jax.tree.leaves(run))}
            store.write(self._path, self._metadata, {"run": leaves})
            self._due = time.monotonic() + WORK_PER_SAVE * (time.monotonic() - start)
