"""Exporting response models, each file checked against Python before it is written."""

import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats
from jaxsurr.deploy.exports import _c, _compiler, _fmu, _onnx
from jaxsurr.deploy.exports._result import Export, Made, c_files, checked_and_written
from jaxsurr.response import ResponseModels, ResponseSurrogate

TOLERANCE = 1e-7  # of the response's range
# A sum in another order may differ by this share of its terms.
ROUNDING = 16 * np.finfo(float).eps
CHECKED_POINTS = 256


def export_response(model: ResponseSurrogate | ResponseModels, path: Path) -> Export:
    models = ResponseModels.of(model)
    several = isinstance(model, Mapping)
    x = _trial_points(models)
    return checked_and_written(
        path, partial(_made, models, several, path, x), partial(_disagreement, models, x)
    )


def _made(models: ResponseModels, several: bool, path: Path, x: Floats, scratch: Path) -> Made:
    if path.suffix.lower() == ".fmu":
        archive, predicted = _fmu.fmu(models, path.stem, x, scratch)
        return {path: archive}, lambda: predicted
    if path.suffix.lower() == ".onnx":
        content = _onnx.serialised(models, several)
        return {path: content}, partial(_onnx.predictions, content, x)

    files = c_files(path)
    sources = _c.sources(models, path.stem, several)

    def predict() -> Floats:
        library = _compiler.built(sources, scratch)
        responses = len(models) if several else None
        return _compiler.predictions(library, _c.identifier(path.stem), x, responses)

    return dict(zip(files, map(str.encode, sources.values()), strict=True)), predict


def _trial_points(models: ResponseModels) -> Floats:
    """Rows, where kernels are least smooth, and points from a little beyond the data's box."""
    random = np.random.default_rng(0)
    low, high = models.box
    rows = random.choice(next(iter(models.values())).points, CHECKED_POINTS // 2)
    scattered = low + (high - low) * random.uniform(-0.05, 1.05, rows.shape)
    return models.schema.on_levels(np.vstack([rows, scattered]))


def _disagreement(models: ResponseModels, x: Floats, found: Floats) -> float:
    """An export is refused if it is further off than the tolerance and than rounding explains."""
    worst = 0.0
    for model, theirs in zip(models.values(), found.T, strict=True):
        ours = model.formula.mean(x, np)
        spread = np.ptp(np.r_[ours, model.rows.observed]) or abs(ours[0]) or 1.0
        errors = np.abs(theirs - ours) / spread
        rounding = ROUNDING * (model.formula.cancellation(x) + np.abs(ours)) / spread
        if not (errors <= np.maximum(TOLERANCE, rounding)).all():
            raise InputError(
                f"The export of {model.response!r} is off by {errors.max():.2g} "
                "of its range, so nothing was written. Check CC and CFLAGS, or the runtime."
            )
        worst = max(worst, float(errors.max()))
    if worst > TOLERANCE:
        message = f"The model's sums cancel, so that rounding moves it by {worst:.1g} of its range."
        warnings.warn(message, DataWarning, stacklevel=5)
    return worst
