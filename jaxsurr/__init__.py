"""Real-time surrogates of expensive simulations and test-bench data."""

from typing import TYPE_CHECKING

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._lazy import on_first_use

if TYPE_CHECKING:
    from jaxsurr.cycle import Replay, Vehicle, drive_cycle, replay
    from jaxsurr.data import read_field, read_table, resample
    from jaxsurr.deploy import Export, Latency, export, latency, load, save
    from jaxsurr.doe import Quality, design, design_quality, evaluate
    from jaxsurr.field import FieldModel, Modes, Spectra, dmd, fit_field, spectra
    from jaxsurr.report import write_report
    from jaxsurr.response import (
        Comparison,
        Compression,
        Refinement,
        ResponseModel,
        ResponseModels,
        compare,
        compress,
        fit,
        next_runs,
        optimize,
        refine,
        sensitivity,
    )

__all__ = [
    "Comparison",
    "Compression",
    "DataWarning",
    "Export",
    "FieldModel",
    "InputError",
    "Latency",
    "Modes",
    "Quality",
    "Refinement",
    "Replay",
    "ResponseModel",
    "ResponseModels",
    "Spectra",
    "Vehicle",
    "compare",
    "compress",
    "design",
    "design_quality",
    "dmd",
    "drive_cycle",
    "evaluate",
    "export",
    "fit",
    "fit_field",
    "latency",
    "load",
    "next_runs",
    "optimize",
    "read_field",
    "read_table",
    "refine",
    "replay",
    "resample",
    "save",
    "sensitivity",
    "spectra",
    "write_report",
]

__getattr__ = on_first_use(
    __name__,
    {
        ".cycle": ["Replay", "Vehicle", "drive_cycle", "replay"],
        ".data": ["read_field", "read_table", "resample"],
        ".deploy": ["Export", "Latency", "export", "latency", "load", "save"],
        ".doe": ["Quality", "design", "design_quality", "evaluate"],
        ".field": ["FieldModel", "Modes", "Spectra", "dmd", "fit_field", "spectra"],
        ".report": ["write_report"],
        ".response": [
            "Comparison",
            "Compression",
            "Refinement",
            "ResponseModel",
            "ResponseModels",
            "compare",
            "compress",
            "fit",
            "next_runs",
            "optimize",
            "refine",
            "sensitivity",
        ],
    },
)


def __dir__() -> list[str]:
    return __all__
