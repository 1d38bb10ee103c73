"""A fitted response model, as users hold it."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsurr import data
from jaxsurr._display import Described, Facts, figure, first_few, listing, span
from jaxsurr._errors import InputError
from jaxsurr._float64 import mean_in_float64, on_device, on_host
from jaxsurr._types import Floats
from jaxsurr.data import Schema, as_points
from jaxsurr.response.model._batches import batch_mean, batch_std, std_from_basis
from jaxsurr.response.model._details import Details, Summary
from jaxsurr.response.model._form import Form
from jaxsurr.response.model._metrics import Metrics, Validation, validation_metrics

if TYPE_CHECKING:
    import pandas as pd

MOST_NAMED = 12


@jax.tree_util.register_pytree_node_class
class ResponseModel(Described):
    """An immutable pytree, from `fit`, `compare` or `load`.

    `predict`, `std` and `inside` take a DataFrame or a mapping, matched by name, or an array
    (n, d) in the order of `inputs`, and return a NumPy array (n,). One point, (d,) or a mapping of
    numbers, gives a Python scalar. A point with a NaN gives NaN, and is not inside. A column that
    states another unit than the model's is converted, or refused; an array is in the model's units.
    """

    summary: Summary
    _form: Form
    _read_details: Callable[[], Details]

    def __init__(self, summary: Summary, form: Form, details: Callable[[], Details]) -> None:
        vars(self).update(summary=summary, _form=form, _read_details=details)

    @property
    def inputs(self) -> list[str]:
        """The inputs' names, in the order that arrays use."""
        return list(self.summary.inputs)

    @property
    def response(self) -> str:
        return self.summary.response

    @property
    def name(self) -> str:
        """The model that was asked for, such as "auto" or "rbf-gaussian"."""
        return self.summary.name

    @property
    def description(self) -> str:
        """What the fit chose, in words."""
        return self.summary.description

    @property
    def metrics(self) -> Metrics:
        return self.summary.metrics

    @property
    def units(self) -> dict[str, str]:
        """By name, as the file's row of units stated them."""
        names = [*self.inputs, self.response]
        return {name: unit for name, unit in zip(names, self.summary.units, strict=False) if unit}

    @cached_property
    def schema(self) -> Schema:
        """The inputs' names and units, through which every table and named point is read."""
        return Schema.of(self.summary.inputs, self.summary.units)

    @property
    def response_schema(self) -> Schema:
        return Schema.of([self.response], self.summary.units[len(self.inputs) :])

    @cached_property
    def points(self) -> Floats:
        """The inputs of the rows; or, from a checkpoint without them, points in their boundary."""
        details = self.details
        return details.boundary.sample() if details.points is None else details.points

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """Of each input in the data."""
        points, boundary = self.details.points, self.details.boundary
        if points is None:
            ends = np.where(boundary.stretch > 0, [boundary.low, boundary.high], boundary.middle)
            ends[np.abs(ends) < 1e-6 * (ends[1] - ends[0])] = 0.0  # or the slack would show
        else:
            ends = np.array([points.min(axis=0), points.max(axis=0)])
        return dict(zip(self.inputs, zip(*ends.tolist(), strict=True), strict=True))

    @cached_property
    def typical(self) -> Floats:
        """The mean of the rows, or the row nearest to it if that is outside."""
        mean, boundary = self.points.mean(axis=0), self.details.boundary
        gaps = (self.points - mean) * boundary.stretch
        return mean if self.inside(mean) else self.points[np.vecdot(gaps, gaps).argmin()]

    @property
    def suspects(self) -> dict[int, float]:
        """The rows that the others contradict, worst first, with their studentized residuals."""
        scores = self.details.residuals.suspects() | self.outliers
        return dict(sorted(scores.items(), key=lambda pair: -abs(pair[1])))

    @property
    def outliers(self) -> dict[int, float]:
        """Those of the suspects that were left out of the fit."""
        rows = self.details.outliers
        return {} if rows is None else rows.scores(np.arange(len(rows.row)))

    @property
    def unconfirmed(self) -> dict[int, float]:
        """Lone rows that the others miss widely but are too far to judge, with those errors."""
        return self.details.residuals.unconfirmed()

    @property
    def residuals(self) -> "pd.DataFrame":
        """Observed less predicted for each row, indexed as messages number the rows.

        The outliers come last, and are marked in `left_out`.
        """
        import pandas as pd

        parts = {False: self.details.residuals, True: self.details.outliers}
        tables = [pd.DataFrame(vars(rows)).assign(left_out=k) for k, rows in parts.items() if rows]
        return pd.concat(tables).set_index("row")

    def predict(self, points: Any) -> Any:
        """The mean response."""
        x = as_points(points, self.schema)
        if x.ndim == 1:
            return float(self.form.mean(x, np))
        if x.shape[:-1] == (1,):
            return np.array([self.form.mean(x[0], np)])
        return batch_mean(self.device_form, x.reshape(-1, x.shape[-1])).reshape(x.shape[:-1])

    def std(self, points: Any) -> Any:
        """The standard deviation of a new observation: ±1.96 of it holds 95% of them."""
        x, details = as_points(points, self.schema), self.details
        form = details.original or self.form
        if x.size == x.shape[-1]:
            stds = std_from_basis(form, details, x, form.basis(x, np))
        else:
            stds = batch_std(form, self._device_basis, details, x.reshape(-1, x.shape[-1]))
        if lost := self.summary.compression_error:
            stds = np.hypot(stds, lost)
        return float(stds) if x.ndim == 1 else stds.reshape(x.shape[:-1])

    def inside(self, points: Any) -> Any:
        """False where the model would extrapolate."""
        x = as_points(points, self.schema)
        return self.details.boundary.contains(x)

    def __call__(self, x: Any) -> jax.Array:
        """The mean at (..., d) as a pure JAX function: float64 within, x's type without."""
        x = jnp.asarray(x)
        if x.shape[-1:] != (len(self.inputs),):
            raise InputError(f"x has shape {x.shape}, but its last axis must be {self.inputs}.")
        is_float = jnp.issubdtype(x.dtype, jnp.floating)
        return mean_in_float64(self.device_form, x if is_float else x.astype(float))

    def validate(self, table: Any, *, missing: list[float] | None = None) -> Validation:
        """The errors on another table, which has the inputs and the response."""
        observed = (self.schema + self.response_schema).observations(table, missing)
        return validation_metrics(observed.y, self.predict(observed.x))

    @cached_property
    def form(self) -> Form:
        """The mean's formula and its NumPy arrays."""
        return on_host(self._form)

    @cached_property
    def details(self) -> Details:
        return on_host(self._read_details())

    @cached_property
    def device_form(self) -> Form:
        """The same with JAX's arrays, for a program that runs in float64."""
        return on_device(self._form)

    @cached_property
    def _device_basis(self) -> Form:
        return on_device(self.details.original) if self.details.original else self.device_form

    @cached_property
    def _device_details(self) -> Details:
        return on_device(self._read_details())

    def tree_flatten(self) -> tuple[tuple[Form, Details], Summary]:
        return (self.device_form, self._device_details), self.summary

    @classmethod
    def tree_unflatten(cls, summary: Summary, children: tuple[Form, Details]) -> "ResponseModel":
        form, details = children
        return cls(summary, form, lambda: details)

    def __reduce__(self) -> tuple[Any, ...]:
        # For process pools. NumPy's arrays travel, since JAX's would arrive as float32.
        return self.tree_unflatten, (self.summary, (self.form, self.details))

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A fitted model cannot be changed. Fit another.")

    def label(self, name: str) -> str:
        """An input or the response, with its unit."""
        unit = self.units.get(name)
        return f"{name} [{unit}]" if unit and unit != data.bracketed_unit(name) else name

    def facts(self) -> Facts:
        metrics = self.metrics
        spans = [f"{self.label(n)}, {span(*ends)}" for n, ends in self.ranges.items()]
        outliers, between = self.outliers, metrics.between_levels_rmse
        scores = {row: f"{row} ({score:+.1f} std)" for row, score in self.suspects.items()}
        named_rows = {
            "Outliers left out": [scores[row] for row in outliers],
            "Suspect rows": [text for row, text in scores.items() if row not in outliers],
            "Unconfirmed rows": [f"{row} ({miss:+.3g})" for row, miss in self.unconfirmed.items()],
        }
        return [
            ("Response", self.label(self.response)),
            *listing("Inputs", spans),
            ("Model", f"{self.name}: {self.description}"),
            ("Rows", f"{metrics.rows}, for {metrics.parameters:.1f} effective parameters"),
            (
                "Held-out RMSE",
                f"{metrics.held_out_rmse:.4g}, leaving out {metrics.held_out_method}",
            ),
            *[("RMSE between levels", f"about {between or 0:.2g}")] * (between is not None),
            ("PRESS RMSE", figure(metrics.press_rmse)),
            ("RMSE", figure(metrics.rmse)),
            *[(label, first_few(rows, MOST_NAMED)) for label, rows in named_rows.items() if rows],
        ]

    def __repr__(self) -> str:
        return (
            f"<{self.response} from {', '.join(self.inputs)}: {self.description}; "
            f"held-out RMSE {self.metrics.held_out_rmse:.4g}>"
        )
