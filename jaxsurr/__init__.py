"""Real-time surrogates of expensive simulations and test-bench data."""

from typing import TYPE_CHECKING

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.data import read_table
    from jaxsurr.deploy import load, save
    from jaxsurr.response import Comparison, ResponseModel, compare, fit

__all__ = [
    "Comparison",
    "DataWarning",
    "InputError",
    "ResponseModel",
    "compare",
    "fit",
    "load",
    "read_table",
    "save",
]

__getattr__ = on_first_use(
    __name__,
    {
        ".data": ["read_table"],
        ".deploy": ["load", "save"],
        ".response": ["Comparison", "ResponseModel", "compare", "fit"],
    },
)


def __dir__() -> list[str]:
    return __all__
