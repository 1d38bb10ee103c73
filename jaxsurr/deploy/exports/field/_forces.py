"""A field's forces and moments as C, whose size and time do not depend on the mesh."""

from functools import cached_property
from pathlib import Path

import numpy as np

from jaxsurr._display import Facts, span
from jaxsurr._types import Floats
from jaxsurr.deploy.exports import _compiler
from jaxsurr.deploy.exports._c import Style
from jaxsurr.deploy.exports._native import SMALL_BESIDE_ERROR, Subject, Trial
from jaxsurr.deploy.exports._result import off_by
from jaxsurr.deploy.exports._statements import C, Language
from jaxsurr.deploy.exports.field._forces_c import sources
from jaxsurr.deploy.exports.field._points import checked_points, inner_points
from jaxsurr.deploy.exports.field._remainder import Kriged, approximated
from jaxsurr.deploy.exports.fmu import Interface
from jaxsurr.field import FieldModel, Loads
from jaxsurr.field.loads._collapse import Kernels, Part

# Of the largest force, or of the largest moment.
TOLERANCE = 1e-6
# A sum in another order may differ by this share of its terms, which in Kriging are large.
ROUNDING = 4 * np.finfo(float).eps
# Over several conditions, an approximation aims at the less of these shares of the model's own
# error and of the largest load. Over one, samples gain more, so it aims higher.
GOAL_BESIDE_ERROR = 0.02
GOAL_BESIDE_LOAD = 1e-3
HIGHER_AIM = 0.01
# A model that is all but exact may be approximated to this share of its largest force or moment.
SMALL_BESIDE_LOAD = 1e-3
# Loads that cancel by symmetry count as this share of what they would add up to.
LEAST_SIZE = 1e-6
CHECKED_POINTS = 48
# An approximation's largest errors are rare, so it is measured at as many points as this number of
# cells in all allows.
MEASURED_CELLS = 3 * 10**7
MEASURED_POINTS = (128, 1024)


class Forces(Subject):
    """A transient's last input is the time, along which the loads are interpolated linearly."""

    remedy = "Export the field as ONNX, which is exact, or fit a response model to its forces."

    def __init__(self, loads: Loads, language: Language) -> None:
        self.loads = loads
        self.model: FieldModel = loads.model  # type: ignore[assignment]
        self._language = language
        self._collapse = loads.collapse
        self._exact = [part for part in self._collapse.parts if not self._cancels(part)]
        self.is_exact = self._collapse.is_exact and len(self._exact) == len(self._collapse.parts)
        if self.is_exact:
            self.x = self._with_times(checked_points(self.model, CHECKED_POINTS))
        else:
            self.x = self._measured_points()

    def sources(self, style: Style) -> dict[str, str]:
        outputs = [
            f"{name}{f' [{unit}]' if unit else ''}{about}"
            for name, unit, about in zip(
                self.loads.names, self.loads.units, self._abouts, strict=True
            )
        ]
        return sources(
            self.loads, self._collapse.constant, self._parts, style, self._ranges, outputs
        )

    def run(self, sources: dict[str, str], style: Style, x: Floats, scratch: Path) -> Floats:
        library = _compiler.built(sources, scratch)
        return _compiler.predictions(library, style.prefix, x, len(self.loads.names))

    def disagreement(self, found: Floats) -> float:
        differences = found - self._expected
        errors = np.abs(differences).max(axis=0) / self._sizes
        if self.is_exact:
            is_close = errors <= self._rounding / self._sizes
        else:
            is_close = self.judged(differences) <= self._allowed
        if not is_close.all():
            raise off_by(self.loads.names[is_close.argmin()], errors[is_close.argmin()])
        return float(errors.max())

    def judged(self, differences: Floats) -> Floats:
        """The RMS. The largest lies at some kink, where the model itself is least certain."""
        return np.asarray(np.sqrt(np.mean(differences**2, axis=0)))

    def trial(self) -> Trial:
        if self.is_exact:
            x = self._measured_points()
            expected = self._predicted(x)
        else:
            x, expected = self.x, self._expected
        own_errors = dict(zip(self.loads.names, self._own_errors, strict=True))
        return Trial(x, expected, own_errors, self._allowed, self._sizes)

    def interface(self) -> Interface:
        model, loads = self.model, self.loads
        inputs = dict(zip(model.schema.names, model.schema.units, strict=True))
        names = list(inputs)
        if model.times is not None:  # an importer has a time of its own
            names.append(f"{model.grid.dims[0]}_in_transient")
            inputs[names[-1]] = model.grid.unit(model.grid.dims[0])
        spans = [f"The data span {span(low, high)}" for _, low, high in self._ranges]
        return Interface(
            names=[*names, *loads.names],
            units=inputs | dict(zip(loads.names, loads.units, strict=True)),
            descriptions=[*spans, *(f"From {loads.description}{about}" for about in self._abouts)],
            start=[
                *model.cases.values.mean(axis=0).tolist(),
                *(r[1] for r in self._ranges[len(model.conditions) :]),
            ],
        )

    def notes(self) -> Facts:
        how = "summed exactly" if self.is_exact else "approximated"
        return [("Loads", f"{', '.join(self.loads.names)} from {self.loads.description}, {how}")]

    def _cancels(self, part: Part) -> bool:
        """Kernels whose weights float32 cannot carry are smooth, and left to the approximation."""
        if self._language == C or not isinstance(part, Kernels):
            return False
        return bool((self._epsilon * np.abs(part.table).sum(axis=0) > self._goals).any())

    @property
    def _epsilon(self) -> float:
        return float(np.finfo(self._language.dtype).eps)

    @cached_property
    def _goals(self) -> Floats:
        """For each column of the tables, which are unscaled."""
        goals = np.minimum(GOAL_BESIDE_ERROR * self._own_errors, GOAL_BESIDE_LOAD * self._sizes)
        goals *= HIGHER_AIM if self.model.cases.u.shape[1] == 1 else 1.0
        goals = np.maximum(goals, self._rounding)
        return np.resize(goals / self._scales, len(self._collapse.constant))

    @cached_property
    def _parts(self) -> list[Part | Kriged]:
        if self.is_exact:
            return [*self._exact]
        integrand, constant = self.loads.integrand, self._collapse.constant

        def remainder(u: Floats) -> Floats:
            whole = np.array([np.ravel(integrand.unscaled(point)) for point in u])
            return whole - constant - sum(part.at(u) for part in self._exact)

        return [*self._exact, approximated(remainder, self.model, self._goals, self._epsilon)]

    @cached_property
    def _ranges(self) -> list[tuple[str, float, float]]:
        ranges = self.model.cases.ranges
        if (times := self.model.times) is None:
            return ranges
        axis = self.model.grid.dims[0]
        unit = self.model.grid.unit(axis)
        return [*ranges, (f"{axis} [{unit}]" if unit else axis, float(times[0]), float(times[-1]))]

    def _measured_points(self) -> Floats:
        count = int(np.clip(MEASURED_CELLS // self.model.grid.valid.size, *MEASURED_POINTS))
        return self._with_times(inner_points(self.model, count, seed=0))

    def _with_times(self, conditions: Floats) -> Floats:
        if (times := self.model.times) is None:
            return conditions
        return np.c_[conditions, np.random.default_rng(0).choice(times, len(conditions))]

    def _predicted(self, x: Floats) -> Floats:
        """Summed over the cells, since `loads.predict` is collapsed as the export is."""
        loads = np.array([self.loads.integrand.at(c) for c in x[:, : len(self.model.conditions)]])
        if (times := self.model.times) is None:
            return loads
        return loads[np.arange(len(x)), np.searchsorted(times, x[:, -1])]

    @cached_property
    def _expected(self) -> Floats:
        return self._predicted(self.x)

    @cached_property
    def _left_out(self) -> tuple[Floats, Floats]:
        true, predicted = self.loads.left_out()
        return true.reshape(-1, 6), predicted.reshape(-1, 6)

    @cached_property
    def _own_errors(self) -> Floats:
        """The median, since a case that the others do not surround may be missed by far."""
        true, predicted = self._left_out
        return np.median(np.abs(predicted - true), axis=0) if len(predicted) else np.zeros(6)

    @cached_property
    def _sizes(self) -> Floats:
        """For each force, the largest of them; and likewise for the moments."""
        least = LEAST_SIZE * self._largest(self._collapse.gross)
        largest = np.maximum(np.abs(self._left_out[0]).max(axis=0), least)
        sizes = largest.reshape(2, 3).max(axis=1).repeat(3)
        return np.where(sizes > 0, sizes, 1.0)

    def _largest(self, unscaled: Floats) -> Floats:
        """For each load, from a value for each column."""
        return np.asarray(unscaled.reshape(-1, 6).max(axis=0) * self._scales)

    @cached_property
    def _scales(self) -> Floats:
        """The most that each load is multiplied by."""
        scales = [self.loads.integrand.scales.at(c, np) for c in self.model.cases.values]
        return np.asarray(np.abs(scales).max(axis=0))

    @property
    def _rounding(self) -> Floats:
        terms = self._collapse.gross + sum(
            np.abs(p.table).sum(axis=0) for p in self._collapse.parts
        )
        return TOLERANCE * self._sizes + ROUNDING * self._largest(terms)

    @property
    def _allowed(self) -> Floats:
        return np.maximum(SMALL_BESIDE_ERROR * self._own_errors, SMALL_BESIDE_LOAD * self._sizes)

    @property
    def _abouts(self) -> list[str]:
        if not len(self._left_out[1]):
            return [""] * 6
        return [
            f", with a median error of {error:.3g} at cases left out" for error in self._own_errors
        ]
