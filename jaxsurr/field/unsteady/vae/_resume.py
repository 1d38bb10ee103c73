"""Checkpoints of a run in progress."""

import hashlib
import time
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import jax
import numpy as np

from jaxsurr import store
from jaxsurr._errors import InputError

if TYPE_CHECKING:
    from jaxsurr.field.unsteady.vae._training import Plan

Tree = TypeVar("Tree")
# Training runs this many times as long as the last save took before it saves again.
WORK_PER_SAVE = 20


class Journal:
    """Does nothing unless the plan names a checkpoint. `identity` is what else decides a run."""

    def __init__(self, plan: "Plan", identity: object) -> None:
        self._path, self._due = plan.checkpoint, 0.0
        decisive = repr((replace(plan, checkpoint=None), identity))
        self._metadata = {"kind": "training", "run": hashlib.sha256(decisive.encode()).hexdigest()}

    def restore(self, fresh: Tree) -> Tree:
        if self._path is None:
            return fresh
        if not store.check_destination(self._path):
            return fresh
        checkpoint = store.Checkpoint(self._path)
        if checkpoint.metadata != self._metadata:
            is_run = checkpoint.metadata.get("kind") == "training"
            what = "a run on other data or settings" if is_run else "a saved model"
            raise InputError(f"{self._path} holds {what}. Move it away to start afresh.")
        with checkpoint.reporting_damage():
            arrays, structure = checkpoint.read("run"), jax.tree.structure(fresh)
            leaves = [arrays[f"leaf_{i}"] for i in range(len(arrays))]
            restored: Tree = jax.tree.unflatten(structure, leaves)
        return restored

    def record(self, run: object, surely: bool) -> None:
        is_due = surely or time.monotonic() >= self._due
        if self._path is not None and is_due and jax.process_index() == 0:
            start = time.monotonic()
            leaves = {f"leaf_{i}": np.array(leaf) for i, leaf in enumerate(jax.tree.leaves(run))}
            store.write(self._path, self._metadata, {"run": leaves})
            self._due = time.monotonic() + WORK_PER_SAVE * (time.monotonic() - start)
