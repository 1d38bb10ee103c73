"""Checking a numeric option against its limits."""

from numbers import Integral
from typing import Any

from jaxsurr._errors import InputError


def check_range(name: str, value: Any, kind: Any, low: float, high: float) -> None:
    """`kind` is `numbers.Integral` or `numbers.Real`. None, an option not given, passes."""
    if value is not None and not (isinstance(value, kind) and low <= float(value) <= high):
        number, style = ("a whole number", ",") if kind is Integral else ("a number", "g")
        raise InputError(f"{name} is {number} from {low:{style}} to {high:{style}}, not {value!r}.")
