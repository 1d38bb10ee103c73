"""Exporting a dynamic model, each file checked against Python along a record."""

from pathlib import Path

import numpy as np

from jaxsurr._display import span
from jaxsurr._types import Floats
from jaxsurr.deploy.exports._c import Style
from jaxsurr.deploy.exports._native import Subject, Trial, export_native
from jaxsurr.deploy.exports._options import Options
from jaxsurr.deploy.exports._result import Export, off_by, tried, warn, written
from jaxsurr.deploy.exports.dynamic import _c, _onnx
from jaxsurr.deploy.exports.fmu import Interface
from jaxsurr.dynamic import DynamicModel

# Of the response's range. Python's networks keep their states in float32.
TOLERANCE = 2e-4
CHECKED_SAMPLES = 5000
# In float32 a slow lag stops short of its target, which shows only once an input has been held.
HELD_SAMPLES = 50_000


def export_dynamic(model: DynamicModel, path: Path, options: Options) -> Export:
    subject = Dynamic(model)
    if path.suffix.lower() != ".onnx":
        return export_native(subject, path, options)
    content = _onnx.serialised(model)
    error = tried(
        path, lambda: subject.disagreement(_onnx.free_run(content, subject.x, model.state_size))
    )
    return Export(written({path: content}), error)


class Dynamic(Subject):
    def __init__(self, model: DynamicModel) -> None:
        self.model = model
        # The held-out inputs are a record as the system gave it, with a jump between two stretches.
        longest_lag = max(int(channel.dynamics.memory.lags.max()) for channel in model.channels)
        shape = (CHECKED_SAMPLES + longest_lag, len(model.inputs))
        self.x = np.resize(model.channels[0].held_out.x, shape)

    def sources(self, style: Style) -> dict[str, str]:
        return _c.sources(self.model, style)

    def run(self, sources: dict[str, str], style: Style, x: Floats, scratch: Path) -> Floats:
        return _c.free_run(sources, style, x, len(self.model.responses), scratch)

    def disagreement(self, found: Floats) -> float:
        ours = self.model.predict(self.x).reshape(found.shape)
        spreads = [np.ptp(channel.held_out.measured) for channel in self.model.channels]
        ranges = np.maximum(np.ptp(ours, axis=0), spreads)
        errors = np.abs(found - ours).max(axis=0) / np.where(ranges > 0, ranges, 1.0)
        for name, error in zip(self.model.responses, errors, strict=True):
            if not error <= TOLERANCE:
                raise off_by(name, error)
        return float(errors.max())

    def trial(self) -> Trial:
        x = np.pad(self.x, ((0, HELD_SAMPLES), (0, 0)), "edge")
        own_errors = {name: found.held_out_rmse for name, found in self.model.findings.items()}
        return Trial.of(x, self.model.predict(x).reshape(len(x), -1), own_errors)

    def interface(self) -> Interface:
        model = self.model
        if not model.clock.is_timed:
            warn(
                f"{model.clock.column!r} stated no unit, so the FMU's time is in the records' "
                f"unit. To state it, fit with units={{{model.clock.column!r}: 's'}} "
                f"(--units {model.clock.column}=s)."
            )
        inputs = [f"The data span {span(*ends)}" for ends in model.ranges.values()]
        outputs = [f"Held-out RMSE {found.held_out_rmse:.4g}" for found in model.findings.values()]
        return Interface(
            names=[*model.inputs, *model.responses],
            units=model.units,
            descriptions=[*inputs, *outputs],
            start=model.middle.tolist(),
            sample_time=model.dt,
        )
