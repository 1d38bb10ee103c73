"""Which runs of a plan are finished, in memory and in a journal."""

import os
import time
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Indices
from jaxsurr.doe._identity import run_hashes
from jaxsurr.doe._journal import Journal, Outcome
from jaxsurr.doe._results import Finished

# Work that is quicker than this to repeat needs no rescue journal.
CHEAP_SECONDS = 1.0


@contextmanager
def rescuing(journal: str | os.PathLike[str] | None) -> Iterator[Path]:
    """The journal's path. Without one, a new name, whose file outlives only unfinished work."""
    path = Path(journal or f"jaxsurr-unfinished-{uuid.uuid4().hex[:8]}.jsonl").absolute()
    try:
        yield path
    except BaseException as error:
        note = f"Finished runs are kept. Resume with journal={str(path)!r}."
        if path.exists() and note not in getattr(error, "__notes__", ()):
            error.add_note(note)
        raise
    if not journal and path.exists():
        path.unlink()


class Ledger:
    def __init__(self, plan: pd.DataFrame, journal: Journal, is_named: bool) -> None:
        self.finished: list[Finished] = []
        self.count = 0
        self._plan, self._journal, self._is_named = plan, journal, is_named
        self._is_open, self._written = False, 0
        self._write_from = 0.0 if is_named else time.monotonic() + CHEAP_SECONDS

    @cached_property
    def hashes(self) -> Any:
        return run_hashes(self._plan)

    def resume(self, retry: bool, reuse: bool) -> Indices:
        """Take what the journal holds of this plan. Returns the runs still to do."""
        todo = np.ones(len(self._plan), dtype=bool)
        if self._is_named:
            position = pd.Index(self.hashes)
            for hashes, outcome in reversed(self._journal.read(reuse)):
                rows = position.get_indexer(np.array(hashes, np.uint64, ndmin=1))
                wanted = (rows >= 0) & todo[rows]
                if not wanted.any() or (retry and outcome.failure):
                    continue
                todo[rows[wanted]] = False
                if np.ndim(hashes):
                    results = {name: values[wanted] for name, values in outcome.results.items()}
                    self.finished.append((rows[wanted], Outcome(results)))
                else:
                    self.finished.append((int(rows[0]), outcome))
            self.finished.reverse()
            self.count, self._written = int(np.sum(~todo)), len(self.finished)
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
                self._journal.open()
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
