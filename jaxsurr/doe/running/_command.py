"""An external program as a simulator. No shell is involved."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

import psutil

from jaxsurr import data
from jaxsurr._errors import InputError

PLACEHOLDER = re.compile(r"\{(\{[^{}]+\})\}|\{([^{}]+)\}")  # {{name}} is a plain {name}
PRINTED = re.compile(r"^\s*([^\W\d][^=:\n]*?)\s*[=:]\s*(\S+)\s*$", re.MULTILINE)
TAIL_BYTES = 2**20  # of a program's output, whose results come last


class RunError(Exception):
    """A failure whose message is the whole reason."""


class StoppedError(RunError):
    """The run was stopped from outside, and says nothing about its inputs."""


@dataclass(frozen=True)
class Command:
    """A program's arguments, with placeholders such as {maf}. Calling it makes one run."""

    words: tuple[str, ...]
    columns: dict[str, Any]  # that each placeholder names
    is_seeded: bool

    @classmethod
    def parse(cls, command: Any, columns: Sequence[Any]) -> "Command":
        """From a command line or its words, and the plan's columns.

        Raises:
            InputError: it has no placeholder, or one that names no column.
        """
        try:
            words = shlex.split(command) if isinstance(command, str) else [*map(os.fspath, command)]
        except (TypeError, ValueError) as error:
            message = f"The simulator is a function or a command's words: {error}."
            raise InputError(message) from None
        # Braces about anything else, such as JSON, are the command's own.
        named = {
            name
            for word in words
            for _, name in PLACEHOLDER.findall(word)
            if name in map(str, columns) or re.fullmatch(r"[^\W\d][\w ]*", name)
        }
        is_seeded = "seed" in named and "seed" not in columns
        wanted = sorted(named - {"seed"} if is_seeded else named)
        if not wanted:
            raise InputError(
                f"The command names no column of the plan. Write {{{columns[0]}}} where that "
                "column's value goes."
            )
        found = data.match(wanted, columns, "The command has a {placeholder}, but ")
        return cls(tuple(words), dict(zip(wanted, found, strict=True)), is_seeded)

    def __call__(
        self, row: Mapping[Any, Any], seed: int | None = None, timeout: float | None = None
    ) -> dict[str, Any]:
        values = {"seed": seed} | {name: row[column] for name, column in self.columns.items()}

        def filled(found: re.Match[str]) -> str:
            return found[1] or str(values.get(found[2], found[0]))

        arguments = [PLACEHOLDER.sub(filled, word) for word in self.words]
        # Files, unlike pipes, hold any amount and are not kept open by a child that lingers.
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
            status = _run(arguments, out, errors, timeout)
            if status:
                last = (_tail(errors).strip() or _tail(out).strip()).rpartition("\n")[2]
                kind = StoppedError if -status in (signal.SIGINT, signal.SIGTERM) else RunError
                raise kind(f"exit status {status}: {last[-300:]}".rstrip(": "))
            return _results(_tail(out))


def _run(arguments: list[str], out: IO[bytes], errors: IO[bytes], timeout: float | None) -> int:
    try:
        process = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=out, stderr=errors)
    except OSError as error:
        raise StoppedError(f"cannot start {arguments[0]}: {error.strerror}") from None
    try:
        return process.wait(timeout)
    except subprocess.TimeoutExpired:
        raise RunError(f"timed out after {timeout:g} s") from None
    finally:
        if process.poll() is None:
            # A wrapper script's solver would otherwise keep its cores and its licence.
            parent = psutil.Process(process.pid)
            for member in [parent, *parent.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
            process.wait()


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL_BYTES))
    return file.read().decode(errors="replace")


def _results(printed: str) -> dict[str, Any]:
    """The last JSON object that starts a line, or else every line `name = number`."""
    for start in list(re.finditer(r"^\{", printed, re.MULTILINE))[-1:]:
        with contextlib.suppress(ValueError):
            return dict(json.JSONDecoder().raw_decode(printed, start.start())[0])
    results = {}
    for name, value in PRINTED.findall(printed):
        with contextlib.suppress(ValueError):
            results[name] = float(re.sub(r"(?<=[\d.])[dD](?=[-+]?\d)", "e", value))  # Fortran's
    if not results:
        raise RunError("it printed neither a JSON object nor a line such as nox = 412.5")
    return results
