"""Work on a table's inputs that is done once for all the responses that have the same rows."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np


class Recall:
    """Calls pure functions, but repeats a function's last result if its arguments are the same."""

    def __init__(self) -> None:
        self._last: dict[Callable[..., Any], tuple[tuple[Any, ...], Any]] = {}

    def __call__[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        if function not in self._last or not _is_same(arguments, self._last[function][0]):
            self._last[function] = arguments, function(*arguments)
        result: Result = self._last[function][1]
        return result


def _is_same(a: Any, b: Any) -> bool:
    """A table is the same only as itself."""
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(_is_same, a, b))
    if isinstance(a, np.ndarray):
        return np.array_equal(a, b)
    return isinstance(a, Hashable | dict) and a == b
