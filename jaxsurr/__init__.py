"""Real-time surrogates of expensive simulations and test-bench data."""

from typing import TYPE_CHECKING

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.data import read_field, read_table
    from jaxsurr.deploy import load, save
    from jaxsurr.field import FieldModel, Modes, Spectra, dmd, fit_field, spectra
    from jaxsurr.response import Comparison, ResponseModel, compare, fit

__all__ = [
    "Comparison",
    "DataWarning",
    "FieldModel",
    "InputError",
    "Modes",
    "ResponseModel",
    "Spectra",
    "compare",
    "dmd",
    "fit",
    "fit_field",
    "load",
    "read_field",
    "read_table",
    "save",
    "spectra",
]

__getattr__ = on_first_use(
    __name__,
    {
        ".data": ["read_field", "read_table"],
        ".field": ["FieldModel", "Modes", "Spectra", "dmd", "fit_field", "spectra"],
        ".deploy": ["load", "save"],
        ".response": ["Comparison", "ResponseModel", "compare", "fit"],
    },
)


def __dir__() -> list[str]:
    return __all__
