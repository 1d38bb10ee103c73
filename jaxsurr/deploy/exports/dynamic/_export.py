"""Exporting a dynamic model, each file checked against Python before it is written."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np

from jaxsurr._display import span
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats
from jaxsurr.deploy.exports import _fmu
from jaxsurr.deploy.exports._c import identifier
from jaxsurr.deploy.exports._result import Export, Made, c_files, checked_and_written
from jaxsurr.deploy.exports.dynamic import _c, _onnx
from jaxsurr.dynamic import DynamicModel

# Of the response's range. Python's networks keep their states in float32.
TOLERANCE = 2e-4
CHECKED_SAMPLES = 5000


def export_dynamic(model: DynamicModel, path: Path) -> Export:
    # The held-out inputs are a record as the system gave it, with a jump between two stretches.
    longest_lag = max(int(channel.dynamics.memory.lags.max()) for channel in model.channels)
    shape = (CHECKED_SAMPLES + longest_lag, len(model.inputs))
    x = np.resize(model.channels[0].held_out.x, shape)
    return checked_and_written(
        path, partial(_made, model, path, x), partial(_disagreement, model, x)
    )


def _made(model: DynamicModel, path: Path, x: Floats, scratch: Path) -> Made:
    if path.suffix.lower() == ".fmu":
        archive, predicted = _packed_fmu(model, path, x, scratch)
        return {path: archive}, lambda: predicted
    if path.suffix.lower() == ".onnx":
        content = _onnx.serialised(model)
        return {path: content}, partial(_onnx.free_run, content, x, model.state_size)
    files = c_files(path)
    sources = _c.sources(model, path.stem)
    contents = dict(zip(files, map(str.encode, sources.values()), strict=True))
    return contents, partial(_c.free_run, sources, path.stem, x, len(model.responses), scratch)


def _packed_fmu(model: DynamicModel, path: Path, x: Floats, scratch: Path) -> tuple[bytes, Floats]:
    if not model.clock.is_timed:
        warnings.warn(
            f"{model.clock.column!r} stated no unit, so the FMU's time is in the records' unit. "
            f"To state it, fit with units={{{model.clock.column!r}: 's'}}.",
            DataWarning,
            stacklevel=6,
        )
    descriptions = [f"The data span {span(*ends)}" for ends in model.ranges.values()]
    descriptions += [f"Held-out RMSE {f.held_out_rmse:.4g}" for f in model.findings.values()]
    prefix = identifier(path.stem)
    sources = _c.sources(model, f"{prefix}_model", is_internal=True)
    context = {"start": model.middle.tolist(), "descriptions": descriptions, "step": model.dt}
    return _fmu.packed(model, prefix, sources, "dynamic_fmu.c", context, x, scratch)


def _disagreement(model: DynamicModel, x: Floats, found: Floats) -> float:
    ours = model.predict(x).reshape(found.shape)
    spreads = [np.ptp(channel.held_out.measured) for channel in model.channels]
    ranges = np.maximum(np.ptp(ours, axis=0), spreads)
    errors = np.abs(found - ours).max(axis=0) / np.where(ranges > 0, ranges, 1.0)
    for name, error in zip(model.responses, errors, strict=True):
        if not error <= TOLERANCE:
            raise InputError(
                f"The export of {name!r} is off by {error:.2g} of its range, so nothing was "
                "written. Check CC and CFLAGS, or the runtime."
            )
    return float(errors.max())
