"""Finished runs on disk: one line of JSON for each run, or for each chunk of a vectorised plan.

A run is known by a hash of its values, so a plan may be reordered, extended or partly changed.
Lines are only ever added. Nothing can tell whether a simulator has changed, since it may depend on
any file or setting; so a line marks each evaluation's end, and finished runs are not trusted again.
"""

import base64
import contextlib
import io
import json
import os
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._suffixes import check_own_format

FORMAT = "jaxsurr journal 1"
START = json.dumps({"format": FORMAT})[:-1].encode()
SYNC_SECONDS = 1.0  # the most work that a power cut can lose


@dataclass(frozen=True)
class Outcome:
    """The results of one run, or of one chunk of runs."""

    results: dict[str, Any]  # a value for each name; for a chunk, an array
    failure: str | None = None
    interrupted: bool = False  # the failure is not the simulator's, so the run is still to do


class Journal:
    """The file of finished runs. It is read first, then opened, added to and closed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: io.BufferedWriter | None = None
        self._synced = 0.0
        self._afresh = True

    def read(self, simulator: str, reuse: bool, retry: bool) -> list[tuple[Any, Outcome]]:
        """The hashes and outcome of each entry that may stand in for a run, the oldest first.

        Those of an unfinished evaluation always may. `retry` adds the evaluations that it carries
        on from, and `reuse` all that there are.
        """
        entries: list[tuple[Any, Outcome]] = []
        writer = simulator
        unfinished_from = carried_on_from = 0
        for line in self._lines():
            if "format" in line:
                writer = line["simulator"]
                carried_on_from = len(entries) if line.get("afresh") else carried_on_from
            elif "finished" in line:
                unfinished_from = len(entries)
            else:
                entries.append((line["runs"], Outcome(line["results"], line["failure"])))
        if not reuse:
            entries = entries[carried_on_from if retry else unfinished_from :]
        if entries and writer != simulator and not reuse:
            raise InputError(
                f"{self.path} holds runs of another simulator or seed: {writer}, where this is "
                f"{simulator}. Name another journal; or, if those results still hold, pass "
                "reuse=True (--reuse)."
            )
        self._afresh = not entries
        return entries

    def _lines(self) -> Iterator[dict[str, Any]]:
        """The file's entries, without any line that a crash cut short."""
        try:
            content = self.path.read_bytes() if self.path.exists() else b""
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}.") from error
        if content[: len(START)] != START[: len(content)]:
            raise InputError(f"{self.path} is not a journal of runs. Choose another name.")
        if not content:
            check_own_format(self.path, "a journal", ".journal")
        for line in content.splitlines():
            with contextlib.suppress(ValueError):
                yield json.loads(line, object_hook=_decoded)

    def open(self, simulator: str) -> None:
        """Start this simulator's entries, unless the file is open already."""
        if self._file:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.path.open("ab")
        if self._file.tell():
            self._file.write(b"\n")  # after a line that may have been cut short
        self._write({"format": FORMAT, "simulator": simulator, "afresh": self._afresh})

    def finish(self) -> None:
        """Mark the evaluation as finished, so that its runs are reused only on request."""
        if not self._file:
            return
        try:
            self._write({"finished": True})
        except OSError as error:
            message = (
                f"Cannot mark {self.path} as finished: {error.strerror}. "
                "The next call with it will resume its runs."
            )
            warnings.warn(message, DataWarning, stacklevel=2)

    def add(self, hashes: Any, outcome: Outcome) -> None:
        """Record a run or a chunk, unless it was interrupted."""
        if not outcome.interrupted:
            self._write({"runs": hashes, "results": outcome.results, "failure": outcome.failure})

    def close(self) -> None:
        if self._file:
            with contextlib.suppress(OSError), self._file:  # a full disk has been reported
                os.fsync(self._file.fileno())

    def _write(self, entry: dict[str, Any]) -> None:
        assert self._file
        self._file.write(json.dumps(entry, default=_encoded).encode() + b"\n")
        self._file.flush()  # enough to outlive the process; outliving the machine takes longer
        if time.monotonic() > self._synced + SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced = time.monotonic()


def _encoded(array: Any) -> dict[str, str]:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return {"$npy": base64.b64encode(buffer.getbuffer()).decode()}


def _decoded(entry: dict[str, Any]) -> Any:
    if "$npy" not in entry:
        return entry
    return np.load(io.BytesIO(base64.b64decode(entry["$npy"])), allow_pickle=False)
