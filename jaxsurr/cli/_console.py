"""What the commands say on stderr: progress, warnings and errors."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import typer

from jaxsurr import DataWarning, InputError

# In a log file, work that is over sooner than this leaves no lines of progress.
QUIET_SECONDS = 2.0


def tell(message: str) -> None:
    """Print a line on stderr."""
    print(message, file=sys.stderr, flush=True)


def reporting(command: Callable[..., None]) -> Callable[..., None]:
    """A warning becomes one line, and an `InputError` one line and exit status 2."""

    @wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("always", DataWarning)
            warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
            try:
                command(*args, **kwargs)
            except InputError as error:
                tell(f"Error: {error}")
                raise typer.Exit(2) from None

    return run


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, and timed lines elsewhere."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("starting") as status:
            yield lambda stage: status.update(Text(stage))
        return

    start = time.monotonic()
    quiet = QUIET_SECONDS

    def line(stage: str) -> None:
        nonlocal quiet
        if (elapsed := time.monotonic() - start) > quiet:
            quiet = elapsed + QUIET_SECONDS / 2
            tell(f"[{elapsed:4.0f} s] {stage}")

    yield line
