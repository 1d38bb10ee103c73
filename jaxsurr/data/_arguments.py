"""Checks of arguments that many calls share: a number's range, and a file's suffix."""

import os
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from jaxsurr._errors import InputError

WRITTEN_AS = {"report": (".html", ".htm"), "model": (".c", ".fmu", ".onnx")}


def check_range(name: str, value: Any, kind: Any, low: float, high: float) -> None:
    """Raise an InputError unless `value` is a number from `low` to `high`, or None.

    `kind` is `numbers.Integral` or `numbers.Real`, and `name` starts the message.
    """
    if value is not None and not (isinstance(value, kind) and low <= float(value) <= high):
        number, style = ("a whole number", ",") if kind is Integral else ("a number", "g")
        raise InputError(f"{name} is {number} from {low:{style}} to {high:{style}}, not {value!r}.")


def check_suffix(path: str | os.PathLike[str], what: str, suffixes: Sequence[str] = ()) -> None:
    """Raise an InputError unless `path` has a suffix that suits `what` is written there.

    This keeps a slip on the command line from replacing a table with something else.
    """
    suffixes = suffixes or WRITTEN_AS[what]
    if os.path.splitext(path)[1].lower() not in suffixes:
        raise InputError(f"{path}: a {what} is written as {', '.join(suffixes)}.")
