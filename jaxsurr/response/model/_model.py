"""The response model that `fit` gives: the one fitted form, with its variance and its rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import jax
import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._float64 import on_device, on_host
from jaxsurr._placement import on_cpu
from jaxsurr._surrogate import Record, SavedParts
from jaxsurr._types import Floats
from jaxsurr.data import Schema, as_points
from jaxsurr.response.model import _record
from jaxsurr.response.model._batches import (
    batch_std,
    mean_in_parts,
    std_from_basis,
)
from jaxsurr.response.model._boundary import Boundary
from jaxsurr.response.model._details import Details, Residuals, Summary
from jaxsurr.response.model._form import Form, Formula
from jaxsurr.response.model._interface import Posterior, ResponseSurrogate
from jaxsurr.response.model._metrics import fit_metrics

if TYPE_CHECKING:
    import gpjax

COMPRESSED = ", plus the loss to compression"


@jax.tree_util.register_pytree_node_class
class ResponseModel(ResponseSurrogate, kind="response"):
    """Kriging, an RBF network or a polynomial, from `fit`, `compare` or `load`.

    It is an immutable pytree. `predict`, `std` and `inside` take a table, a mapping or an array.
    """

    _form: Form  # with NumPy's arrays, JAX's, or tracers
    _read_details: Callable[[], Details]

    def __init__(self, summary: Summary, form: Form, details: Callable[[], Details]) -> None:
        vars(self).update(summary=summary, _form=form, _read_details=details)

    @cached_property
    def formula(self) -> Form:
        return on_host(self._form)

    @cached_property
    def details(self) -> Details:
        return on_host(self._read_details())

    @property
    def boundary(self) -> Boundary:
        return self.details.boundary

    @property
    def rows(self) -> Residuals:
        return self.details.residuals

    @property
    def outlier_rows(self) -> Residuals | None:
        return self.details.outliers

    @cached_property
    def points(self) -> Floats:
        """The inputs of the rows; or, from a checkpoint without them, points in their boundary."""
        return self.boundary.sample() if self.details.points is None else self.details.points

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        if self.details.points is None:
            return dict(zip(self.inputs, self.boundary.ranges(), strict=True))
        return super().ranges

    def std(self, points: Any) -> Any:
        """The standard deviation of a new observation: ±1.96 of it holds 95% of them.

        It takes, returns and raises what `predict` does.
        """
        x = as_points(points, self.schema)
        form = self.details.original or self.formula
        if x.size == x.shape[-1]:
            stds = std_from_basis(form, self.details, x, form.basis(x, np))
        else:
            stds = batch_std(form, self._cpu_basis, self.details, x.reshape(-1, x.shape[-1]))
        if lost := self.summary.compression_error:
            stds = np.hypot(stds, lost)
        return float(stds) if x.ndim == 1 else stds.reshape(x.shape[:-1])

    def to_gpjax(self) -> "gpjax.conditioning.Posterior":
        """A Kriging model as a GPJax posterior, to be called inside `jax.enable_x64(True)`.

        Returns:
            An `ExactPosterior`, or a `SparsePosterior` for inducing points. Its mean at
            `to_latent(points)`, passed through `from_latent`, is `predict(points)`.

        Raises:
            InputError: The model is not Kriging, or has been compressed.
        """
        if not self.description.startswith("Kriging") or self.details.original:
            raise InputError(
                f"to_gpjax takes uncompressed Kriging, and this is: {self.description}. "
                "Fit with model='auto', 'matern32' or 'matern52'."
            )
        from jaxsurr.response.model._gpjax import gpjax_posterior  # GPJax is slow to import

        return gpjax_posterior(self.formula, self.details.variance)

    def to_latent(self, points: Any) -> Floats:
        """Points as the kernel sees them. It takes and raises what `predict` does.

        Returns:
            (n, d): the inputs that varied in the data, scaled to [-1, 1] and perhaps warped;
            then the coordinates of any categories' levels.
        """
        return np.atleast_2d(self.formula.coordinates(as_points(points, self.schema), np))

    def from_latent(self, values: Any) -> Floats:
        """Undo the response's scaling and any logarithm, and apply its bounds.

        Args:
            values: Means, quantiles or samples of the latent function, of any shape.

        Returns:
            The same in the response's own units.
        """
        return np.asarray(self.formula.untransformed(np.asarray(values, float), np))

    def posterior(self, x: Floats) -> Posterior:
        form = self.details.original or self.formula
        variance = self.details.variance
        features = form.basis(x, np) @ variance.factor.T
        u = form.coordinates(x, np)

        def covariances(point: int) -> Floats:
            learned = features @ (variance.signs * features[point])
            if (variance.signs > 0).all():
                return learned
            # Negative signs are what the data take away from a prior covariance, the kernel.
            about_point = replace(form, centres=u[[point]], weights=np.ones(1))
            return learned + about_point.kernels(u, np)[:, 0]

        return Posterior(
            variances=variance.prior + features**2 @ variance.signs,
            covariances=covariances,
            noise=np.full(len(x), variance.noise) * self.details.relative_noise(x),
            slopes=np.broadcast_to(form.slope(form.mean(x, np)), len(x)),
        )

    def restated(self, schema: Schema) -> "ResponseModel":
        where = f"The model of {self.response!r}: "
        own = enumerate(zip(self.inputs, self.schema.units, strict=True))
        gain, offset = np.transpose([schema.conversion(j, *named, where) for j, named in own])
        units = (*schema.units, self.units.get(self.response, ""))
        old = self.schema.discrete
        new = {j: old[j].restated(gain[j], offset[j], schema.levels[j]) for j in old}
        levels = tuple(map(new.get, range(len(gain)))) if new else ()
        summary = replace(self.summary, inputs=schema.names, units=units, levels=levels)
        form = self.formula.converted(gain, offset, new)
        return ResponseModel(summary, form, lambda: self.details.converted(gain, offset, old, new))

    def with_formula(self, formula: Formula, difference: float) -> "ResponseModel":
        """The boundary, the variance and the leave-one-out residuals stay the original's."""
        form = cast(Form, formula)
        rows, old = self.rows, self.metrics
        if self.details.points is not None:
            rows = replace(rows, residual=rows.observed - mean_in_parts(form, self.points))
        parameters = min(old.parameters, form.centres.size + len(form.weights) + len(form.terms))
        method = old.held_out_method.removesuffix(COMPRESSED) + COMPRESSED
        between = old.between_levels_rmse
        metrics = replace(
            fit_metrics(rows, parameters, method),
            held_out_rmse=float(np.hypot(old.held_out_rmse, difference)),
            between_levels_rmse=between and float(np.hypot(between, difference)),
        )
        summary = replace(
            self.summary,
            description=f"{self.description}; compressed to {len(form.weights)} centres",
            metrics=metrics,
            compression_error=float(np.hypot(self.summary.compression_error, difference)),
        )
        original = self.details.original or self.formula
        details = self.details._replace(residuals=rows, original=original)
        return ResponseModel(summary, form, lambda: details)

    def trial_points(self, count: int, random: np.random.Generator) -> Floats:
        """From the formula's own scaling, so that a cold start need not read the details."""
        form = self.formula
        points = np.zeros((count, len(self.inputs)))
        scaled = random.uniform(-0.9, 0.9, (count, np.size(form.middle)))  # the data span ±1
        points[:, form.used_inputs] = form.middle + scaled / form.stretch
        for j, levels in self.schema.discrete.items():
            points[:, j] = random.choice(levels.values, count)
        return points

    def to_record(self) -> Record:
        return _record.to_record(self.summary, self.formula, self.details)

    @classmethod
    def from_record(cls, metadata: dict[str, Any], parts: SavedParts) -> Self:
        return cls(*_record.from_record(metadata, parts))

    # These do not pass through NumPy, so they also serve a model that is an argument of `jit`.
    @cached_property
    def device_formula(self) -> Form:
        return on_device(self._form)

    @cached_property
    def device_boundary(self) -> Boundary:
        return on_device(self._read_details().boundary)

    @cached_property
    def _device_details(self) -> Details:
        return on_device(self._read_details())

    @cached_property
    def _cpu_basis(self) -> Form:
        with on_cpu():
            return on_device(self.details.original or self.formula)

    def tree_flatten(self) -> tuple[tuple[Form, Details], Summary]:
        return (self.device_formula, self._device_details), self.summary

    @classmethod
    def tree_unflatten(cls, summary: Summary, children: tuple[Form, Details]) -> "ResponseModel":
        form, details = children
        return cls(summary, form, lambda: details)

    def __reduce__(self) -> tuple[Any, ...]:
        # For process pools. NumPy's arrays travel, since JAX's would arrive as float32.
        return self.tree_unflatten, (self.summary, (self.formula, self.details))

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A fitted model cannot be changed. Fit another.")
