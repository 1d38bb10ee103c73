"""Packages that only an extra installs."""

from importlib import import_module
from typing import Any

from jaxsurr._errors import ToolMissing


def needed(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ToolMissing(
            f"This needs {error.name}. In jaxsurr's folder, run: pip install '.[{extra}]'"
        ) from error
