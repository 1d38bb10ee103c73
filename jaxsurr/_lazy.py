"""Names that a package imports on first use, so that `--help` and `load` stay quick."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def on_first_use(package: str, homes: dict[str, list[str]]) -> Callable[[str], Any]:
    """A module `__getattr__` that finds each name in the submodule listed as its home."""

    def find(name: str) -> Any:
        for home, names in homes.items():
            if name in names:
                return getattr(import_module(home, package), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
