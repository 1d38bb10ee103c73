"""Exporting response models."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from jaxsurr._display import printable
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.deploy.exports import _compiler, _onnx
from jaxsurr.deploy.exports._c import Style, distinct, identifier
from jaxsurr.deploy.exports._native import Subject, Trial, export_native
from jaxsurr.deploy.exports._options import Options
from jaxsurr.deploy.exports._result import Export, off_by, tried, warn, written
from jaxsurr.deploy.exports._statements import routine
from jaxsurr.deploy.exports.fmu import Interface
from jaxsurr.response import ResponseModels, ResponseSurrogate

TOLERANCE = 1e-7  # of the response's range
# A sum in another order may differ by this share of its terms.
ROUNDING = 16 * np.finfo(float).eps
CHECKED_POINTS = 256
MEASURED_POINTS = 4000
# An approximation is also tried where the response is furthest from its middle, among so many.
SEARCHED_POINTS = 40_000
EXTREME_POINTS = 500


def export_response(
    model: ResponseSurrogate | ResponseModels, path: Path, options: Options
) -> Export:
    subject = Responses(ResponseModels.of(model), is_array=isinstance(model, Mapping))
    if path.suffix.lower() != ".onnx":
        return export_native(subject, path, options)
    content = _onnx.serialised(subject.models, subject.is_array)
    error = tried(path, lambda: subject.disagreement(_onnx.predictions(content, subject.x)))
    return Export(written({path: content}), error)


class Responses(Subject):
    remedy = (
        "Its weights cancel. Make it smaller with `compress` (--centres), fit a polynomial, or "
        "export it in float64."
    )

    def __init__(self, models: ResponseModels, is_array: bool) -> None:
        self.models = models
        self.is_array = is_array
        self._first = next(iter(models.values()))
        # Rows, where kernels are least smooth, and points from a little beyond the data's box.
        random = np.random.default_rng(0)
        low, high = models.box
        rows = random.choice(self._first.points, CHECKED_POINTS // 2)
        scattered = low + (high - low) * random.uniform(-0.05, 1.05, rows.shape)
        self.x = models.schema.on_levels(np.vstack([rows, scattered]))

    def sources(self, style: Style) -> dict[str, str]:
        models, prefix = self.models, style.prefix
        self._check_levels(style.language.dtype)
        names = [f"{prefix}_{identifier(y)}" if style.is_array else prefix for y in models]
        functions = [
            {
                "name": name,
                "model": model,
                "routine": routine(model.formula, len(model.inputs), style.language),
            }
            for name, model in zip(distinct(names), models.values(), strict=True)
        ]
        context = {"extents": self._extents(), "level_macros": self._level_macros(prefix)}
        return style.sources("model", models=models, functions=functions, **context)

    def run(self, sources: dict[str, str], style: Style, x: Floats, scratch: Path) -> Floats:
        responses = len(self.models) if style.is_array else None
        return _compiler.predictions(_compiler.built(sources, scratch), style.prefix, x, responses)

    def disagreement(self, found: Floats) -> float:
        """An export is refused if it is further off than the tolerance and rounding explain."""
        worst = 0.0
        for model, theirs in zip(self.models.values(), found.T, strict=True):
            ours = model.formula.mean(self.x, np)
            spread = np.ptp(np.r_[ours, model.rows.observed]) or abs(ours[0]) or 1.0
            errors = np.abs(theirs - ours) / spread
            rounding = ROUNDING * (model.formula.cancellation(self.x) + np.abs(ours)) / spread
            if not (errors <= np.maximum(TOLERANCE, rounding)).all():
                raise off_by(model.response, errors.max())
            worst = max(worst, float(errors.max()))
        if worst > TOLERANCE:
            warn(f"The model's sums cancel, so that rounding moves it by {worst:.1g} of its range.")
        return worst

    def trial(self) -> Trial:
        """At rows, on the way from one to another, and out to the boundary."""
        random = np.random.default_rng(0)
        one, other = random.choice(self._first.points, (2, MEASURED_POINTS))
        shares = np.maximum(random.uniform(-0.25, 1, (MEASURED_POINTS, 1)), 0)
        x = self.models.schema.on_levels(one + shares * (other - one))
        x = np.vstack([x, self._extremes(random)])
        own_errors = {name: model.metrics.held_out_rmse for name, model in self.models.items()}
        return Trial.of(x, self.models.predict(x).reshape(len(x), -1), own_errors)

    def interface(self) -> Interface:
        models = self.models
        extents = zip(self._extents(), models.schema.levels, strict=True)
        inputs = [printable(f"One of {e}" if own else f"The data span {e}") for e, own in extents]
        outputs = [f"Held-out RMSE {m.metrics.held_out_rmse:.4g}" for m in models.values()]
        return Interface(
            names=[*models.inputs, *models.responses],
            units=models.units,
            descriptions=[*inputs, *outputs],
            start=models.schema.on_levels(self._first.typical).tolist(),
            has_levels=bool(models.schema.discrete),
        )

    def _extremes(self, random: np.random.Generator) -> Floats:
        """The rounding of a transformed response grows with it, and is largest past the rows."""
        one, other, third = random.choice(self._first.points, (3, SEARCHED_POINTS // 2))
        low, high = self.models.box
        stepped = np.clip(one + random.random(one.shape) * (other - third), low, high)
        scattered = random.uniform(low, high, one.shape)
        x = self.models.schema.on_levels(np.vstack([stepped, scattered]))
        x = x[self._first.inside(x)]
        if not len(x):
            return x
        ranked = np.argsort(self.models.predict(x).reshape(len(x), -1), axis=0)
        ends = ranked[: EXTREME_POINTS // 2], ranked[-EXTREME_POINTS // 2 :]
        return x[np.unique(ends)]

    def _check_levels(self, dtype: Any) -> None:
        for j, levels in self.models.schema.discrete.items():
            if len(np.unique(np.asarray(levels.values, dtype))) < len(levels.values):
                raise InputError(
                    f"In {np.dtype(dtype)}, some levels of {self.models.inputs[j]!r} are the same "
                    "number. Fit them as text or as smaller numbers, or export in float64."
                )

    def _extents(self) -> list[str]:
        """Each input's range, or its levels with the numbers that stand for them."""
        extents = [f"{low:.6g} to {high:.6g}" for low, high in self.models.box.T]
        for j, levels in self.models.schema.discrete.items():
            extents[j] = levels.legend() if levels.is_text else ", ".join(map(str, levels.labels))
        return extents

    def _level_macros(self, prefix: str) -> dict[str, float]:
        """A name for the value of each level of text."""
        named = [
            (identifier(f"{prefix}_{self.models.inputs[j]}_is_{label}").upper(), value)
            for j, levels in self.models.schema.discrete.items()
            if levels.is_text
            for label, value in zip(levels.labels, levels.values, strict=True)
        ]
        return dict(zip(distinct(name for name, _ in named), (v for _, v in named), strict=True))
