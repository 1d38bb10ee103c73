"""What any model of one response offers, whatever its formula.

Export, replay, reports and studies see only this. A new kind of model supplies the abstract
members and inherits the rest.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float

from jaxsurr import data
from jaxsurr._display import Facts, figure, first_few, listing, span
from jaxsurr._errors import InputError
from jaxsurr._float64 import mean_in_float64, on_device
from jaxsurr._namespace import holds_jax, jax_floats
from jaxsurr._placement import on_cpu
from jaxsurr._surrogate import Record as Record
from jaxsurr._surrogate import Surrogate, TrialCalls
from jaxsurr._types import Floats
from jaxsurr.data import Schema, as_points
from jaxsurr.response.model._batches import accelerated_mean, accelerator_for_points, batch_mean
from jaxsurr.response.model._boundary import Boundary, SignedDistance
from jaxsurr.response.model._details import Summary
from jaxsurr.response.model._form import Formula
from jaxsurr.response.model._metrics import (
    Metrics,
    Residuals,
    Validation,
    root_mean_square,
    validation_metrics,
)

if TYPE_CHECKING:
    import pandas as pd

MOST_NAMED_ROWS = 12


class Posterior(NamedTuple):
    """What a model does not know at some points, on the scale of its transformed response."""

    variances: Float[np.ndarray, " n"]  # of the mean
    covariances: Callable[[int], Float[np.ndarray, " n"]]  # of one point with all of them
    noise: Float[np.ndarray, " n"]  # the variance that a run there would add
    slopes: Float[np.ndarray, " n"]  # of the response by the transformed response


class ResponseSurrogate(Surrogate):
    """A model of one number at each point.

    `predict`, `std` and `inside` take a DataFrame or a mapping, matched by name, or an array
    (n, d) in the order of `inputs`, and return a NumPy array (n,). One point, (d,) or a mapping of
    numbers, gives a Python scalar. A point with a NaN gives NaN, and is not inside. A column that
    states another unit than the model's is converted, or refused; an array is in the model's units.
    A level is given by its label, and an unseen one is refused.
    """

    summary: Summary

    @property
    @abstractmethod
    def formula(self) -> Formula:
        """The mean's formula, with NumPy's arrays."""

    @property
    @abstractmethod
    def boundary(self) -> Boundary:
        """Where the model has data."""

    @property
    @abstractmethod
    def points(self) -> Float[np.ndarray, "rows inputs"]:
        """The inputs of the rows that were fitted."""

    @property
    @abstractmethod
    def rows(self) -> Residuals:
        """The response in each row that was fitted, and the model's errors there."""

    @abstractmethod
    def std(self, points: Any) -> Any:
        """The standard deviation of a new observation: ±1.96 of it holds 95% of them."""

    @property
    def outlier_rows(self) -> Residuals | None:
        """The same as `rows`, for any that the fit left out."""
        return None

    def posterior(self, x: Float[np.ndarray, "n inputs"]) -> Posterior:
        """How the errors at some points go together, which `next_runs` needs."""
        raise InputError(f"A {self.kind} model does not say how its errors are correlated.")

    def restated(self, schema: Schema) -> "ResponseSurrogate":
        """The same function, of inputs with the schema's names and units."""
        raise InputError(f"Fit {self.response!r} to inputs in the units of the other models.")

    def with_formula(self, formula: Formula, difference: float) -> "ResponseSurrogate":
        """The model with a formula of fewer centres, which differs from its own by this RMS."""
        raise InputError(f"A {self.kind} model cannot be compressed.")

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
        return Schema.of(self.summary.inputs, self.summary.units, self.summary.levels)

    @property
    def levels(self) -> dict[str, list[Any]]:
        """The labels of each input that has levels. An array holds text by its position."""
        return {self.inputs[j]: list(each.labels) for j, each in self.schema.discrete.items()}

    @property
    def response_schema(self) -> Schema:
        return Schema.of([self.response], self.summary.units[len(self.inputs) :])

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The lowest and the highest value of each input in the data."""
        ends = zip(self.points.min(axis=0).tolist(), self.points.max(axis=0).tolist(), strict=True)
        return dict(zip(self.inputs, ends, strict=True))

    @cached_property
    def typical(self) -> Floats:
        """The mean of the rows, or the row nearest to it if that is outside.

        An input with levels is on the one that most rows have.
        """
        mean = self.points.mean(axis=0)
        for j in self.schema.discrete:
            values, counts = np.unique(self.points[:, j], return_counts=True)
            mean[j] = values[counts.argmax()]
        gaps = (self.points - mean) * self.boundary.stretch
        return mean if self.inside(mean) else self.points[np.vecdot(gaps, gaps).argmin()]

    @property
    def suspects(self) -> dict[int, float]:
        """The rows that the others contradict, worst first, with their studentized residuals."""
        scores = self.rows.suspects() | self.outliers
        return dict(sorted(scores.items(), key=lambda pair: -abs(pair[1])))

    @property
    def outliers(self) -> dict[int, float]:
        """Those of the suspects that were left out of the fit."""
        rows = self.outlier_rows
        return {} if rows is None else rows.largest_first(rows.studentized)

    @property
    def rmse_with_outliers(self) -> float:
        """The error to expect if the outliers are real, and will recur."""
        return root_mean_square(self.residuals["held_out"].to_numpy())

    @property
    def unconfirmed(self) -> dict[int, float]:
        """Lone rows that the others miss widely but are too far to judge, with those errors."""
        return self.rows.unconfirmed()

    @property
    def residuals(self) -> "pd.DataFrame":
        """Observed less predicted for each row, indexed as messages number the rows.

        The outliers come last, and are marked in `left_out`.
        """
        import pandas as pd

        parts = {False: self.rows, True: self.outlier_rows}
        tables = [pd.DataFrame(vars(rows)).assign(left_out=k) for k, rows in parts.items() if rows]
        return pd.concat(tables).set_index("row")

    def predict(self, points: Any) -> Any:
        """The mean response.

        Returns:
            An array (n,) for a table or an array of points, or a float for one point.

        Raises:
            InputError: if an input is missing, is not a number or one of its levels, or its unit
                does not convert.
        """
        x = as_points(points, self.schema)
        if x.ndim == 1:
            return float(self.formula.mean(x, np))
        if x.shape[:-1] == (1,):
            return np.array([self.formula.mean(x[0], np)])
        rows = x.reshape(-1, x.shape[-1])
        if (device := accelerator_for_points(self.formula, len(rows))) is None:
            return batch_mean(self._cpu_formula, rows).reshape(x.shape[:-1])
        return accelerated_mean(self.device_formula, rows, device).reshape(x.shape[:-1])

    def inside(self, points: Any) -> Any:
        """False where the model would extrapolate. It takes, and raises, what `predict` does."""
        return self.boundary.contains(as_points(points, self.schema))

    def __call__(self, x: Any) -> Float[Array, "..."]:
        """The mean at (..., inputs) as a pure JAX function.

        Returns:
            An array (...) of x's type. The sums within are in float64 whatever that is.
            It is NaN at an unseen level, since a compiled function cannot raise.

        Raises:
            InputError: if x's last axis is not the inputs.
        """
        return mean_in_float64(self.device_formula, self._as_jax(x))

    def signed_distance(self, x: Any) -> Float[Array, "..."]:
        """How far points (..., inputs) are outside the data, as a pure JAX function.

        Returns:
            An array (...) that is at most zero exactly where `inside` is true. Its unit is half of
            an input's range. An optimiser can take it, with its gradient, as a constraint.
            JAX's arrays give one of their own type. Anything else that `predict` takes gives
            NumPy's float64, which an optimiser's finite differences need.

        Raises:
            InputError: if x's last axis is not the inputs.
        """
        if holds_jax(x):
            return mean_in_float64(SignedDistance(self.device_boundary), self._as_jax(x))
        return SignedDistance(self.boundary).mean(as_points(x, self.schema), np)

    def validate(self, table: Any, *, missing: list[float] | None = None) -> Validation:
        """Compare the model with another table.

        Args:
            table: has the inputs and the response.
            missing: values that mean "no value", as in `fit`.

        Returns:
            The RMSE and the relative errors.

        Raises:
            InputError: if a column is missing or unreadable.
        """
        observed = (self.schema + self.response_schema).observations(table, missing)
        return validation_metrics(observed.y, self.predict(observed.x))

    @cached_property
    def device_formula(self) -> Formula:
        """The formula with JAX's arrays, for a program that runs in float64."""
        return on_device(self.formula)

    @cached_property
    def _cpu_formula(self) -> Formula:
        with on_cpu():
            return on_device(self.formula)

    @cached_property
    def device_boundary(self) -> Boundary:
        return on_device(self.boundary)

    def trial_points(self, count: int, random: np.random.Generator) -> Floats:
        return random.choice(self.points, count)

    def trial_calls(self, count: int, random: np.random.Generator) -> TrialCalls:
        arguments = [(point,) for point in self.trial_points(count, random)]
        return {"predict": arguments, "std": arguments}

    def label(self, name: str) -> str:
        """An input or the response, with its unit."""
        unit = self.units.get(name)
        return f"{name} [{unit}]" if unit and unit != data.bracketed_unit(name) else name

    def extent(self, name: str) -> str:
        """An input's range or levels, in words."""
        levels = self.schema.levels[self.inputs.index(name)]
        return f"one of {levels}" if levels else span(*self._ranges[name])

    @cached_property
    def _ranges(self) -> dict[str, tuple[float, float]]:
        return self.ranges

    def facts(self) -> Facts:
        metrics = self.metrics
        spans = [f"{self.label(name)}, {self.extent(name)}" for name in self.inputs]
        facts = [
            ("Response", self.label(self.response)),
            *listing("Inputs", spans),
            ("Model", f"{self.name}: {self.description}"),
            ("Rows", f"{metrics.rows}, for {metrics.parameters:.1f} effective parameters"),
            (
                "Held-out RMSE",
                f"{metrics.held_out_rmse:.4g}, leaving out {metrics.held_out_method}",
            ),
        ]
        if self.outliers:
            facts.append(("With outliers", f"{self.rmse_with_outliers:.4g}, if they are real"))
        if metrics.between_levels_rmse is not None:
            facts.append(("Between levels", f"RMSE of about {metrics.between_levels_rmse:.2g}"))
        facts += [("PRESS RMSE", figure(metrics.press_rmse)), ("RMSE", figure(metrics.rmse))]

        outliers = self.outliers
        scores = {row: f"{row} ({score:+.1f} std)" for row, score in self.suspects.items()}
        named = {
            "Outliers": [scores[row] for row in outliers],
            "Suspect rows": [text for row, text in scores.items() if row not in outliers],
            "Unconfirmed": [f"{row} (off by {by:+.3g})" for row, by in self.unconfirmed.items()],
        }
        return facts + [(label, first_few(r, MOST_NAMED_ROWS)) for label, r in named.items() if r]

    def __repr__(self) -> str:
        return (
            f"<{self.response} from {', '.join(self.inputs)}: {self.description}; "
            f"held-out RMSE {self.metrics.held_out_rmse:.4g}>"
        )

    def _as_jax(self, points: Any) -> jax.Array:
        is_named = hasattr(points, "keys")  # a table, one of its rows, or a mapping
        has_labels = self.schema.discrete and not holds_jax(points)
        x = jax_floats(as_points(points, self.schema) if is_named or has_labels else points)
        if x.shape[-1:] != (len(self.inputs),):
            raise InputError(f"x has shape {x.shape}, but its last axis must be {self.inputs}.")
        return x
