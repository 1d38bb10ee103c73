"""What an export writes, and writing it only once it has been checked."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from jaxsurr import data
from jaxsurr._display import Described, Facts, listing
from jaxsurr._errors import DataWarning, InputError, ToolMissing

# Within this many bytes of its start, each file that jaxsurr writes names it.
HEAD_BYTES = 80


@dataclass(frozen=True, repr=False)
class Export(Described):
    """The result of `export`.

    Attributes:
        error: the largest difference from Python, over the response's range. None if no compiler
            or runtime was there to try it.
        differences: for an export that approximates the model, as float32 does, how far from
            Python to expect each output to be at most, in its own unit.
        notes: labelled lines on what was built, and how.
    """

    files: tuple[Path, ...]
    error: float | None
    differences: Mapping[str, float] = field(default_factory=dict)
    notes: Sequence[tuple[str, str]] = ()

    def facts(self) -> Facts:
        agreement = f"agrees with Python to {self.error or 0:.1e} of the response's range"
        return [
            *listing("Wrote", list(map(str, self.files))),
            *self.notes,
            ("Checked", "no" if self.error is None else agreement),
            *listing("Off by up to", [f"{d:.2g} in {y}" for y, d in self.differences.items()]),
        ]

    __repr__ = Described.__str__


def warn(message: str) -> None:
    """At the line that called `export`."""
    warnings.warn(message, DataWarning, skip_file_prefixes=(os.path.dirname(__file__),))


def tried(path: Path, disagreement: Callable[[], float]) -> float | None:
    """How far off an export is; or None, with a warning, if nothing here can run it."""
    try:
        return disagreement()
    except ToolMissing as missing:
        warn(f"{path.name} was not checked. {missing}")
        return None


def off_by(name: str, share: float) -> InputError:
    return InputError(
        f"The export of {name!r} is off by {share:.2g} of its range, so nothing was written. "
        "Check CC and CFLAGS, or the runtime."
    )


def check_replaceable(file: Path, mark: str) -> None:
    if file.is_file():
        with file.open("rb") as stream:
            head = stream.read(HEAD_BYTES)
        if head and mark.encode() not in head:
            raise InputError(f"Not replacing {file}, which jaxsurr did not write.")


def written(contents: Mapping[Path, bytes]) -> tuple[Path, ...]:
    with ExitStack() as all_or_none:
        for file, content in contents.items():
            all_or_none.enter_context(data.replacing(file)).write_bytes(content)
    return tuple(contents)
