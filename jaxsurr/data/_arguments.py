"""Checking a numeric option against its limits."""

import os
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from jaxsurr._errors import InputError

WRITTEN_AS = {"report": (".html", ".htm"), "model": (".c", ".fmu", ".onnx")}


def check_range(name: str, value: Any, kind: Any, low: float, high: float) -> None:
    """`kind` is `numbers.Integral` or `numbers.Real`. None, an option not given, passes."""
    if value is not None and not (isinstance(value, kind) and low <= float(value) <= high):
        number, style = ("a whole number", ",") if kind is Integral else ("a number", "g")
        raise InputError(f"{name} is {number} from {low:{style}} to {high:{style}}, not {value!r}.")


def check_suffix(path: str | os.PathLike[str], what: str, suffixes: Sequence[str] = ()) -> None:
    """A slip on the command line must not replace a table with something else."""
    suffixes = suffixes or WRITTEN_AS[what]
    if os.path.splitext(path)[1].lower() not in suffixes:
        raise InputError(f"{path}: a {what} is written as {', '.join(suffixes)}.")
