"""`Loads`: a field model's forces and moments as a function of its conditions."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from jaxtyping import Array, Float
from scipy.special import ndtri, stdtrit

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._float64 import mean_in_float64, on_device
from jaxsurr._placement import on_cpu
from jaxsurr._types import Floats
from jaxsurr.field._errors import COVERAGE
from jaxsurr.field.loads._collapse import Collapse
from jaxsurr.field.loads._integrand import Integrand
from jaxsurr.field.model._means import MeanMethods

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Loads:
    """Three forces and three moments, from `FieldModel.loads`.

    Each call takes one condition or several, as `FieldModel.predict` does, and returns (..., 6) in
    the order of `names`. A transient model adds an axis of time before the last.
    """

    model: MeanMethods
    integrand: Integrand
    surface: data.Surface
    description: str  # the channels that act
    is_named: bool  # whether the pressure's name says that it is one
    about: tuple[float, ...]  # the point that moments are taken about

    @property
    def names(self) -> tuple[str, ...]:
        """fx, fy, fz, mx, my and mz; or as coefficients, cx to cmz."""
        return self.integrand.scales.names

    @property
    def units(self) -> tuple[str, ...]:
        """Of each; "" unless the pressure and the positions both state theirs."""
        return self.integrand.scales.units

    @property
    def schema(self) -> data.Schema:
        return self.model.schema

    @cached_property
    def collapse(self) -> Collapse:
        return Collapse(self.integrand, self.model.blend)

    def __call__(self, c: Any) -> Float[Array, "*n 6"]:
        """The loads as a pure JAX function of conditions (..., c), computed in float64."""
        return mean_in_float64(self._on_device, self.model.cases.jax_points(c))

    def predict(self, condition: Any) -> Floats:
        """The loads of the predicted mean field, on the predicted shape."""
        scaled, scales = self.model.cases.scaled, self.integrand.scales
        return self._each(lambda c: self.collapse.at(scaled(c)) * scales.at(c, np), condition)

    def inside(self, condition: Any) -> Any:
        """False where the model would extrapolate."""
        return self.model.inside(condition)

    def std(self, condition: Any) -> Floats:
        """The standard deviation of the error of `predict`, from that of the cases left out."""
        cases, kriging = self.model.cases, self.model.blend.kriging
        floor, level = self._variances

        def at(c: Floats) -> Floats:
            variance = floor + level * kriging.variance(cases.scaled(c))
            is_unknown = len(cases.u) == 1 and not self.inside(c)
            return np.sqrt(variance) * (np.nan if is_unknown else self.integrand.scales.at(c, np))

        return self._each(at, condition)

    def gradient(self, condition: Any) -> Floats:
        """Each load's change per unit of each condition: (..., 6, conditions)."""
        try:
            with jax.enable_x64(True), on_cpu():
                return self._each(lambda c: np.asarray(self._jacobian(c)), condition)
        except (jax.errors.TracerArrayConversionError, jax.errors.ConcretizationTypeError) as error:
            message = "A reference's function cannot be differentiated. Write it with jax.numpy."
            raise InputError(message) from error

    def of(self, fields: Any, condition: Any) -> Floats:
        """The loads of any field or snapshots on the model's grid, such as a test case or samples.

        They act on their own mesh's shape if they bring one, or else on that at `condition`.
        """
        grid, integrand = self.model.grid, self.integrand
        values, is_lone, points = data.as_shaped_fields(fields, grid, "The field")
        point = self.model.cases.one(condition)
        if points is None:
            weights = integrand.weights(integrand.shape.at(point) if integrand.shape else None)
        else:
            weights = self.surface.weights(points)
        cells = grid.cells(values)
        loads = np.array([integrand.of(np.asarray(cells[i]), weights) for i in range(len(cells))])
        loads *= integrand.scales.at(self.model.cases.points(condition).ravel(), np)
        return loads[0] if is_lone else loads

    def left_out(self) -> tuple[Floats, Floats]:
        """For each distinct condition: the case's own loads, and those predicted by the others."""
        cases = self.model.cases
        scales = np.array([self.integrand.scales.at(c, np) for c in cases.values[cases.sites[0]]])
        scales = scales[:, None] if self.model.grid.transient else scales
        true, predicted = self._left_out
        return true * scales, predicted * scales[: len(predicted)]

    def table(self, condition: Any, *, gradient: bool = False) -> "pd.DataFrame":
        """A row for each condition and time, with the loads, their `std` and `inside`."""
        points = np.atleast_2d(self.model.cases.points(condition))
        times = self.model.times
        count = 1 if times is None else len(times)
        names = self.schema.names
        columns: dict[str, Any] = dict(zip(names, points.repeat(count, axis=0).T, strict=True))
        units = dict(zip(names, self.schema.units, strict=True))
        parts = {"{}": self.predict(points), "{}_std": self.std(points)}
        if gradient:
            slopes = zip(names, np.moveaxis(self.gradient(points), -1, 0), strict=True)
            parts |= {f"d{{}}_d{name}": slope for name, slope in slopes}
        added: dict[str, Any] = {} if times is None else {"time": np.tile(times, len(points))}
        for index, (pattern, values) in enumerate(parts.items()):
            keys = [pattern.replace("{}", name, 1) for name in self.names]
            added |= dict(zip(keys, values.reshape(-1, len(keys)).T, strict=True))
            units |= dict(zip(keys, self.units, strict=True)) if index < 2 else {}
        added["inside"] = np.repeat(self.inside(points), count)
        if taken := sorted(set(columns) & set(added)):
            raise InputError(f"A condition is named {taken[0]!r}, like a column of the loads.")
        stated = {name: unit for name, unit in units.items() if unit}
        return data.with_units(data.as_table(columns | added), stated)

    def __repr__(self) -> str:
        return f"<{', '.join(self.names)} of {self.description} by {', '.join(self.schema.names)}>"

    def _each(self, at: Any, condition: Any) -> Floats:
        points = self.model.cases.points(condition)
        return np.asarray(at(points) if points.ndim == 1 else list(map(at, points)))

    @cached_property
    def _on_device(self) -> Integrand:
        return on_device(self.integrand)

    @cached_property
    def _jacobian(self) -> Any:
        jacobian = jax.jit(jax.jacfwd(mean_in_float64, 1))
        with on_cpu():
            integrand = on_device(self.integrand)
        return lambda c: jacobian(integrand, c)

    @cached_property
    def _left_out(self) -> tuple[Floats, Floats]:
        """The shape is left out with the field."""
        integrand, grid = self.integrand, self.model.grid
        shapes: list[Any] = [[None] * len(self.model.cases.u)] * 2
        if (shape := integrand.shape) is not None:
            shapes = [shape.values, shape.left_out(np.ones(shape.values.shape[1]))]
        true, predicted = (
            [integrand.of(grid.cells(f), integrand.weights(p)) for f, p in zip(*pair, strict=False)]
            for pair in zip(self.model.left_out_means(), shapes, strict=True)
        )
        return np.array(true), np.reshape(predicted, (-1, *true[0].shape))

    @cached_property
    def _variances(self) -> tuple[Floats, Any]:
        """What is left even at a case; and the signal variance, which Kriging's is a share of."""
        integrand, shape = self.integrand, self.integrand.shape
        weights = integrand.weights(shape.values.mean(axis=0) if shape else None)
        floor = np.asarray(integrand.bound(np.sqrt(self.model.uncertainty.floor), weights)) ** 2
        true, predicted = self._left_out
        if not len(predicted):
            return floor, 0.0
        squares = (predicted - true).T ** 2 / self.model.blend.kriging.left_out_variances
        # A variance from a few cases is itself uncertain, as Student's t allows for.
        quantile = (1 + COVERAGE) / 2
        few = stdtrit(len(true), quantile) / ndtri(quantile)
        return floor, few**2 * squares.mean(axis=-1).T
