"""`export`: write a model for another program, having checked it against Python."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

from jaxsurr import data, field
from jaxsurr._errors import InputError
from jaxsurr.deploy.exports._options import Options
from jaxsurr.deploy.exports._response import export_response
from jaxsurr.deploy.exports._result import Export
from jaxsurr.deploy.exports.dynamic._export import export_dynamic
from jaxsurr.dynamic import DynamicModel
from jaxsurr.response import ResponseSurrogate


@runtime_checkable
class HoldsMaps(Protocol):
    def write_maps(self, path: Path) -> None:
        """Write lookup tables, unless they would not read back exactly."""


def export(
    model: Any,
    path: str | os.PathLike[str],
    *,
    platform: str | Sequence[str] | None = None,
    fmi: int | None = None,
    precision: Literal["float64", "float32"] | None = None,
) -> Export:
    """Write a model for another program, in the format that the suffix names.

    `nox.c` comes with `nox.h`, which declares `double nox_predict(const double *x)`. `nox.fmu` is
    for co-simulation, and needs a C compiler or the `zig` extra. `nox.onnx` needs the `onnx` extra.

    For a dynamic model the header declares `nox_state`, `nox_start` and `nox_step`, the FMU keeps
    the state itself, and the ONNX graph is one step.

    For a field model, `wake.onnx` is the mean field, with `wake_decoder.onnx` beside it if the
    cases were unsteady. `car.c` and `car.fmu` are the forces and moments of `model.loads()`.

    Args:
        model: one or several response models, a dynamic model, a field model or its `loads`. Or
            the maps of `calibrate` or `read_maps`, written as `.dcm`, `.xlsx` or `.csv`.
        path: the file to write.
        platform: of an FMU's binaries, such as "win64" or ["win64", "linux64"]; or "source" for
            none. By default this machine's. Any other needs the `zig` extra.
        fmi: an FMU's standard: 2, by default, or 3.
        precision: of C. With "float32" it has no double, and its header states its error.

    Returns:
        The files written, and their largest difference from Python.

    Raises:
        InputError: if the suffix is none of those or does not suit an option, a needed compiler or
            extra is missing, or the result disagrees with Python. Nothing is written then.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"export takes a model and then a path, not a {type(path).__name__}.")
    path = Path(path)
    options = Options.checked(path, platform=platform, fmi=fmi, precision=precision)
    if isinstance(model, HoldsMaps):
        model.write_maps(path)
        return Export((path,), 0.0)
    data.check_suffix(path, "model")
    if isinstance(model, ResponseSurrogate | Mapping):
        return export_response(model, path, options)  # type: ignore[arg-type]
    if isinstance(model, DynamicModel):
        return export_dynamic(model, path, options)
    if isinstance(model, field.FieldModel | field.Loads):
        from jaxsurr.deploy.exports.field._export import export_field  # which takes a second

        return export_field(model, path, options)
    raise InputError(f"export takes a model and then a path, not a {type(model).__name__}.")
