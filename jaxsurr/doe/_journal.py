"""Finished runs on disk: one line of JSON for each run, or for each chunk of a vectorised plan.

A run is known by a hash of its values, so a plan may be reordered, extended or partly changed.
"""

import base64
import contextlib
import io
import json
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from jaxsurr._errors import InputError

FORMAT = "jaxsurr journal 1"
START = json.dumps({"format": FORMAT})[:-1].encode()
SYNC_SECONDS = 1.0


@dataclass(frozen=True)
class Outcome:
    """What one run, or one chunk of runs, came to."""

    results: dict[str, Any]  # a value for each name; for a chunk, an array
    failure: str | None = None
    interrupted: bool = False  # the failure is not the simulator's, so the run is still to do


class Journal:
    def __init__(self, path: Path, simulator: str) -> None:
        self.path, self._simulator = path, simulator
        self._file: io.BufferedWriter | None = None
        self._synced = 0.0

    def read(self, reuse: bool) -> list[tuple[Any, Outcome]]:
        """Each entry's hashes and outcome. A line that a crash cut short is passed over."""
        try:
            content = self.path.read_bytes() if self.path.exists() else b""
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}.") from error
        if content[: len(START)] != START[: len(content)]:
            raise InputError(f"{self.path} is not a journal of runs. Choose another name.")
        entries, writer = [], self._simulator
        for line in content.splitlines():
            try:
                entry = json.loads(line, object_hook=_decoded)
            except ValueError:
                continue
            if "format" in entry:
                writer = entry["simulator"]
            else:
                entries.append((entry["runs"], Outcome(entry["results"], entry["failure"])))
        if entries and writer != self._simulator and not reuse:
            raise InputError(
                f"{self.path} holds runs of another simulator or seed: {writer}, where this is "
                f"{self._simulator}. Delete it or name another journal; or, if those results still "
                "hold, pass reuse=True (--reuse)."
            )
        return entries

    def open(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self.path.open("ab")
        if self._file.tell():
            self._file.write(b"\n")  # after a line that may have been cut short
        self._write({"format": FORMAT, "simulator": self._simulator})

    def add(self, hashes: Any, outcome: Outcome) -> None:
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
