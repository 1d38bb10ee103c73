"""Which runs of a plan are finished, in memory and in a journal."""

import os
import time
import uuid
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Indices, Mask
from jaxsurr.doe.running._identity import run_hashes
from jaxsurr.doe.running._journal import Journal, Outcome
from jaxsurr.doe.running._results import Finished

# Work that is quicker than this to repeat needs no rescue journal.
CHEAP_SECONDS = 1.0


@contextmanager
def evaluation(journal: str | os.PathLike[str] | Journal | None) -> Iterator[Journal]:
    """A journal whose runs count as unfinished until the block ends without an error.

    Calls of `evaluate` that are given it are all parts of this one evaluation. Without a path it
    gets a new name, and its file outlives only unfinished work.
    """
    if isinstance(journal, Journal):
        yield journal
        return
    path = Path(journal or f"jaxsurr-unfinished-{uuid.uuid4().hex[:8]}.jsonl").absolute()
    with closing(Journal(path)) as opened:
        try:
            yield opened
        except BaseException as error:
            if path.exists():
                error.add_note(f"Finished runs are kept. Resume with journal={str(path)!r}.")
            raise
        if journal:
            opened.finish()
    if not journal and path.exists():
        path.unlink()


class Ledger:
    """The finished runs of one plan.

    They go to a journal that the user named at once, and to a rescue journal once they would be
    slow to repeat.
    """

    def __init__(self, plan: pd.DataFrame, journal: Journal, name: str, is_named: bool) -> None:
        """`name` is the simulator's, and `is_named` whether the user chose the journal."""
        self.finished: list[Finished] = []
        self.count = 0
        self._plan = plan
        self._journal = journal
        self._is_named = is_named
        self._simulator = name
        self._is_open = False
        self._written = 0
        self._write_from = 0.0 if is_named else time.monotonic() + CHEAP_SECONDS

    @cached_property
    def hashes(self) -> Any:
        return run_hashes(self._plan)

    def resume(self, retry: bool, reuse: bool) -> Indices:
        """Take what the journal holds of this plan. Returns the runs still to do."""
        todo = np.ones(len(self._plan), dtype=bool)
        if self._is_named:
            position = pd.Index(self.hashes)
            unseen = todo.copy()
            for hashes, outcome in reversed(self._journal.read(self._simulator, reuse, retry)):
                rows = position.get_indexer(np.array(hashes, np.uint64, ndmin=1))
                wanted = (rows >= 0) & unseen[rows]
                unseen[rows[wanted]] = False  # only a run's latest outcome counts
                if retry:
                    wanted &= ~_failed(outcome, len(rows), is_chunk=bool(np.ndim(hashes)))
                if not wanted.any():
                    continue
                todo[rows[wanted]] = False
                if np.ndim(hashes):
                    results = {name: values[wanted] for name, values in outcome.results.items()}
                    self.finished.append((rows[wanted], Outcome(results)))
                else:
                    self.finished.append((int(rows[0]), outcome))
            self.finished.reverse()
            self.count = int(np.sum(~todo))
            self._written = len(self.finished)
            self._write()  # a journal that cannot be written shows now, not after the first run
        return np.flatnonzero(todo)

    def add(self, rows: int | Indices, outcome: Outcome) -> None:
        self.finished.append((rows, outcome))
        self.count += 1 if isinstance(rows, int) else len(rows)
        if time.monotonic() >= self._write_from:
            self._write()

    def _write(self) -> None:
        try:
            if not self._is_open:
                self._journal.open(self._simulator)
                self._is_open = True
            for rows, outcome in self.finished[self._written :]:
                hashes = self.hashes[rows]
                self._journal.add(int(hashes) if isinstance(rows, int) else hashes, outcome)
            self._written = len(self.finished)
        except OSError as error:
            message = f"Cannot write {self._journal.path}: {error.strerror}."
            if self._is_named and not self._is_open:
                raise InputError(message) from error
            # Stopping would lose more: the runs under way, and the table.
            self._write_from = np.inf
            warnings.warn(f"{message} The runs go on in memory.", DataWarning, stacklevel=4)


def _failed(outcome: Outcome, runs: int, is_chunk: bool) -> Mask:
    """Which runs failed. As in the table's `failure`, a result that is not finite counts."""
    failed = np.full(runs, bool(outcome.failure))
    for values in map(np.asarray, outcome.results.values()):
        if values.dtype.kind == "f" and values.ndim == is_chunk:
            failed |= ~np.isfinite(values)
    return failed
