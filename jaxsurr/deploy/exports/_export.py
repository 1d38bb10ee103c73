"""`export`: write a model for another program, having checked it against Python."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from jaxsurr._errors import InputError
from jaxsurr.deploy.exports._response import export_response
from jaxsurr.deploy.exports._result import Export
from jaxsurr.deploy.exports.dynamic._export import export_dynamic
from jaxsurr.dynamic import DynamicModel
from jaxsurr.response import ResponseSurrogate


@runtime_checkable
class HoldsMaps(Protocol):
    def write_maps(self, path: Path) -> None:
        """Write lookup tables, unless they would not read back exactly."""


def export(model: Any, path: str | os.PathLike[str]) -> Export:
    """Write the mean of one or several response models, in the format that the suffix names.

    `nox.c` comes with `nox.h`, which declares `double nox_predict(const double *x)`. `nox.fmu` is
    for FMI 2.0 co-simulation, and needs a C compiler. `nox.onnx` needs the `onnx` extra.
    The maps of `calibrate` or `read_maps` are written as `.dcm`, `.xlsx` or `.csv`.

    For a dynamic model the header declares `nox_state`, `nox_start` and `nox_step`, the FMU keeps
    the state itself, and the ONNX graph is one step.

    Returns:
        The files written, and their largest difference from Python.

    Raises:
        InputError: if the suffix is none of those, a needed compiler or extra is missing, or the
            result disagrees with Python. Nothing is written then.
    """
    if isinstance(model, HoldsMaps):
        model.write_maps(Path(path))
        return Export((Path(path),), 0.0)
    if isinstance(model, ResponseSurrogate | Mapping):
        return export_response(model, Path(path))  # type: ignore[arg-type]
    if isinstance(model, DynamicModel):
        return export_dynamic(model, Path(path))
    raise InputError(
        f"export takes a response model and then a path, not a {type(model).__name__}."
    )
