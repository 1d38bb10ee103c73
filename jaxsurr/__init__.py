"""Real-time surrogates of expensive simulations and test-bench data."""

from typing import TYPE_CHECKING

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.cycle import Replay, Vehicle, drive_cycle, replay
    from jaxsurr.data import read_field, read_table
    from jaxsurr.deploy import Latency, latency, load, save
    from jaxsurr.doe import Quality, design, design_quality, evaluate
    from jaxsurr.field import FieldModel, Modes, Spectra, dmd, fit_field, spectra
    from jaxsurr.response import (
        Comparison,
        Refinement,
        ResponseModel,
        compare,
        fit,
        next_runs,
        refine,
    )

__all__ = [
    "Comparison",
    "DataWarning",
    "FieldModel",
    "InputError",
    "Latency",
    "Modes",
    "Quality",
    "Refinement",
    "Replay",
    "ResponseModel",
    "Spectra",
    "Vehicle",
    "compare",
    "design",
    "design_quality",
    "dmd",
    "drive_cycle",
    "evaluate",
    "fit",
    "fit_field",
    "latency",
    "load",
    "next_runs",
    "read_field",
    "read_table",
    "refine",
    "replay",
    "save",
    "spectra",
]

__getattr__ = on_first_use(
    __name__,
    {
        ".cycle": ["Replay", "Vehicle", "drive_cycle", "replay"],
        ".data": ["read_field", "read_table"],
        ".deploy": ["Latency", "latency", "load", "save"],
        ".doe": ["Quality", "design", "design_quality", "evaluate"],
        ".field": ["FieldModel", "Modes", "Spectra", "dmd", "fit_field", "spectra"],
        ".response": [
            "Comparison",
            "Refinement",
            "ResponseModel",
            "compare",
            "fit",
            "next_runs",
            "refine",
        ],
    },
)


def __dir__() -> list[str]:
    return __all__
