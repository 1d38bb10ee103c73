"""What a field model says of the time mean, and how well it knows that."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Array, Float

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._namespace import AnyArray
from jaxsurr._types import Floats
from jaxsurr.field._errors import METHODS, FieldError, field_error, variation
from jaxsurr.field._start_up import checked_discards, settled
from jaxsurr.field._statistics import statistics
from jaxsurr.field.model._histories import at_own_times, labelled_at, leading_name, times_of
from jaxsurr.field.model._record import FieldParts
from jaxsurr.field.unsteady._line import LatentLine

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


class MeanMethods(FieldParts):
    @property
    def conditions(self) -> list[str]:
        """The conditions' names, in the order that arrays use."""
        return list(self.schema.names)

    @property
    def schema(self) -> data.Schema:
        """The conditions' names and units, through which every named condition is read."""
        return self.cases.schema

    @property
    def times(self) -> Floats | None:
        """The times of the history that a transient model predicts; None for any other model."""
        return times_of(self.grid)

    @property
    def errors(self) -> "pd.DataFrame":
        """The relative L2 error of each condition's mean as the other conditions predict it.

        `interior` is false where that extrapolates. Beside the model stand plain interpolations.
        """
        return self._by_condition(self.left_out, ["interior", *METHODS]).astype({"interior": bool})

    @property
    def errors_of_variation(self) -> "pd.DataFrame":
        """As `errors`, but over how much the cases vary, which no constant level can hide."""
        errors = self.errors
        sizes = [np.linalg.norm(case * self.sqrt_weights) for case in self.blend.values]
        errors[list(METHODS)] *= np.c_[sizes[: len(errors)]] / self._variation
        return errors

    @cached_property
    def _variation(self) -> float:
        return variation(self.blend.values, self.grid, self.sqrt_weights)

    @property
    def encoded_means(self) -> "pd.DataFrame":
        """The latents of each condition's mean field. Only the paper preset has them."""
        encoded = self._paper.encoded
        return self._by_condition(encoded, [f"z{j + 1}" for j in range(encoded.shape[1])])

    @property
    def r_squared(self) -> Float[np.ndarray, " latents"]:
        """For each latent of the paper preset, how well a line fits `encoded_means`."""
        return self._paper.r_squared

    def predict(self, condition: Any, *, times: Any = None) -> Floats:
        """The time-mean field; or of a transient model, the whole history.

        Args:
            condition: one; or several, as a DataFrame, a mapping of lists or an array (n, c).
            times: at which a transient is wanted, within the model's own `times`.

        Returns:
            An array (*space), or (time, *space) of a transient. Several conditions add a first
            axis.

        Raises:
            InputError: if a condition is missing, is not a number, or has a unit of another kind.
        """
        return at_own_times(self._fields(self._mean, condition), self.grid, times)

    def __call__(self, c: Any) -> Float[Array, "..."]:
        """The time-mean field as a pure JAX function, for `jit`, `vmap` and `grad`.

        Args:
            c: conditions (..., c), or a mapping of them. One number serves for a single condition.

        Returns:
            An array (..., *space), computed in float64 and rounded to c's type. Masked cells are
            NaN, and take no part in a gradient.

        Raises:
            InputError: if the last axis or the names do not match `conditions`.
        """
        return self._on_device[1].predict(self.cases.jax_points(c))

    def std(self, condition: Any, *, times: Any = None) -> Floats:
        """The standard deviation of the error of `predict`, in each cell.

        Args:
            condition: one or several, as for `predict`.
            times: as for `predict`.

        Returns:
            An array like that of `predict`. A model of one condition gives NaN at any other.

        Raises:
            InputError: as `predict` does.
        """
        kriging = self.blend.kriging
        stds = self._fields(lambda point: self.uncertainty.std(kriging.variance(point)), condition)
        if len(self.cases.u) == 1:
            stds[~np.asarray(self.inside(condition))] = np.nan
        return np.abs(at_own_times(stds, self.grid, times))

    def rms(self, condition: Any) -> Floats:
        """The root mean square of the fluctuation about the mean, in each cell.

        Args:
            condition: one or several, as for `predict`.

        Returns:
            An array like that of `predict`; zero for steady cases.

        Raises:
            InputError: as `predict` does.
        """
        return self._fields(self._rms, condition)

    def inside(self, condition: Any) -> Any:
        """Whether a condition lies within the boundary of the cases' conditions.

        Args:
            condition: one or several, as for `predict`.

        Returns:
            A bool, or an array (n,) of them: False where the model would extrapolate.

        Raises:
            InputError: as `predict` does.
        """
        return self.cases.boundary.contains(self.cases.points(condition))

    def integral(self, condition: Any) -> Any:
        """The mean field's integral over its unmasked cells: of -Cp over a base, its drag area.

        Args:
            condition: one or several, as for `predict`.

        Returns:
            A number, with axes for several conditions, a transient's times and the channels.

        Raises:
            InputError: if the cells' sizes are not known, or as `predict` does.
        """
        if self.grid.areas is None:
            raise InputError("An integral needs the cells' sizes. Fit with coords or weights.")
        points = self.cases.points(condition)
        if self.shape and points.ndim > 1:
            return np.array(list(map(self.integral, points)))
        fields = np.nan_to_num(self.predict(points))
        if self.grid.channels:
            fields = np.moveaxis(fields, -1, -len(self.grid.shape))
        areas: Any = data.instant(self.grid_at(points) if self.shape else self.grid).areas
        totals = np.tensordot(fields, areas, areas.ndim)
        return totals.swapaxes(-1, -2) if self.grid.transient and self.grid.channels else totals[()]

    def error(self, predicted: Any, true: Any) -> FieldError:
        """The error of any one field against another, in the measure that `errors` uses.

        Args:
            predicted: a field on the model's grid.
            true: another.

        Returns:
            The `relative_l2`, the `pointwise` relative error, and the share `of_variation`.

        Raises:
            InputError: if either is not one field on the model's grid.
        """
        cells = []
        for field, who in ((predicted, "The predicted field"), (true, "The true field")):
            values, is_lone = data.as_fields(field, self.grid, who)
            if not is_lone:
                raise InputError(f"{who} is {len(values)} snapshots, not one field.")
            cells.append(self.grid.cells(values[0]).astype(float))
        return field_error(cells[0], cells[1], self.grid, self.sqrt_weights, self._variation)

    def mean_of(self, case: Any, *, discard: int | None = None, times: Any = None) -> Floats:
        """The time mean of snapshots, found as a fit finds it.

        Args:
            case: snapshots (time, *space) on the model's grid, or their file.
            discard: how many snapshots to drop from the start. By default as many as the fit was
                told to drop; or none, if that differed between its cases.
            times: of the snapshots, if they are uneven and the case does not carry them.

        Returns:
            An array (*space).

        Raises:
            InputError: if the case is on another grid, or `discard` would leave no snapshot.
        """
        case = data.opened(case)
        fields, is_lone = data.as_fields(case, self.grid, "The case")
        cells = self.grid.cells(fields)
        if not is_lone:
            times = data.as_snapshots(case, "The case", times=times).times
        if discard is None and len(self.discard) == 1 and len(cells) > 1:
            discard = self.discard[0]
        (count,) = checked_discards(discard, [len(cells)])
        record = settled(cells, times, self.grid, count, "The case", may_drop=not self.discard)
        return self.grid.fields(statistics(*record).mean)

    def baselines(self, condition: Any) -> dict[str, Floats]:
        """The mean field by plain interpolations, to judge the model against.

        Args:
            condition: one.

        Returns:
            Arrays (*space) named "spline", "linear" and "nearest"; only the last for one case.

        Raises:
            InputError: for several conditions, or as `predict` does.
        """
        plain = self.blend.baselines(self.cases.one(condition))
        return {name: self.grid.fields(np.asarray(cells)) for name, cells in plain.items()}

    def left_out_means(self) -> tuple[Floats, Floats]:
        """The fields behind `errors`.

        Returns:
            For each row of `errors`: the true mean field, and that predicted by the other cases.
        """
        predicted = self.line.left_out() if self.line else self.blend.left_out(self.sqrt_weights)
        return self.grid.fields(self.blend.values), self.grid.fields(predicted)

    def labelled(
        self,
        fields: Float[AnyArray, "..."],
        leading: str = "time",
        *,
        at: Any = None,
        times: Any = None,
    ) -> "xr.DataArray":
        """Attach the cases' coordinates, units and mesh to values on the model's grid.

        Args:
            fields: one field (*space), or several (n, *space).
            leading: the name of the first axis, if there are several. Several histories of a
                transient lie along "case", unless another name is given.
            at: their condition, or one for each. It is needed if the shape changes.
            times: of a transient, those that were given to `predict` or `std`.

        Returns:
            A DataArray.

        Raises:
            InputError: if the fields have another shape.
        """
        if self.shape is None:
            return labelled_at(np.asarray(fields), self.grid, leading, times)
        if at is None:
            raise InputError("The shape changes, so pass the fields' condition as at.")
        points = np.atleast_2d(self.cases.points(at))
        if len(points) == 1:
            return labelled_at(np.asarray(fields), self.grid_at(points[0]), leading, times)
        if len(fields) != len(points):
            raise InputError(f"There are {len(fields)} fields, but {len(points)} conditions in at.")
        import xarray as xr

        pairs = zip(fields, points, strict=True)
        each = [self.labelled(field, at=c, times=times) for field, c in pairs]
        leading = leading_name(self.grid, leading)
        return xr.concat(each, leading, coords="different", compat="equals", join="override")

    def grid_at(self, condition: Any) -> data.Grid:
        """The model's grid, in the shape that it has at one condition."""
        point = self.cases.one(condition)
        return data.with_points(self.grid, self._mesh_points(point)) if self.shape else self.grid

    def _mesh_points(self, point: Floats) -> Any:
        mesh: Any = self.grid.mesh
        return self.shape.at(point).reshape(-1, 3) if self.shape else mesh.points

    def _mean(self, point: Floats) -> AnyArray:
        return (self.line or self.blend).at(point)

    def _rms(self, point: Floats) -> Floats:
        if self.fluctuation is None:
            return np.zeros_like(self.sqrt_weights)
        return np.maximum(self.fluctuation.rms.at(point), 0.0)

    def _fields(self, cells_at: Callable[[Floats], AnyArray], condition: Any) -> Floats:
        points = self.cases.scaled(self.cases.points(condition))
        cells = np.empty((*points.shape[:-1], len(self.sqrt_weights)))
        for index in np.ndindex(points.shape[:-1]):
            cells[index] = cells_at(points[index])
        return self.grid.fields(cells)

    def _by_condition(self, rows: Floats, names: Sequence[str]) -> "pd.DataFrame":
        import pandas as pd

        distinct = self.cases.values[self.cases.sites[0]]
        at = pd.DataFrame(distinct[: len(rows)], columns=self.conditions)
        return pd.DataFrame(rows, at.set_index(self.conditions).index, names)

    @property
    def _paper(self) -> LatentLine:
        if self.line is None:
            raise InputError("Only preset='paper' regresses encoded means on the condition.")
        return self.line
