"""A fitted field surrogate, as users hold it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from jaxtyping import Array, Float

from jaxsurr import data
from jaxsurr._display import Facts, span
from jaxsurr._errors import InputError
from jaxsurr._namespace import AnyArray, holds_jax, jax_floats
from jaxsurr._surrogate import TrialCalls
from jaxsurr._types import Floats
from jaxsurr.field._conditions import only_point
from jaxsurr.field._errors import METHODS, FieldError, field_error
from jaxsurr.field._options import check_whole
from jaxsurr.field._record import FieldParts
from jaxsurr.field._start_up import checked_discards, settled
from jaxsurr.field._statistics import statistics
from jaxsurr.field.mean import Linear
from jaxsurr.field.unsteady._fluctuation import Fluctuation
from jaxsurr.field.unsteady._line import LatentLine

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@jax.tree_util.register_pytree_node_class
class FieldModel(FieldParts, kind="field"):
    """An immutable pytree, from `fit_field` or `load`.

    A condition is a mapping such as {"yaw": 7.5}, or an array in the order of `conditions`. One
    that states another unit than the model's is converted, or refused. Fields are NumPy arrays with
    NaN in the masked cells. Calling the model, and `decode`, also work under JAX's transforms.
    """

    @property
    def conditions(self) -> list[str]:
        """The conditions' names, in the order that arrays use."""
        return list(self.schema.names)

    @property
    def schema(self) -> data.Schema:
        """The conditions' names and units, through which every named condition is read."""
        return self.cases.schema

    @property
    def latents(self) -> int:
        """How many numbers describe a snapshot's fluctuation; 0 for steady cases."""
        return self.fluctuation.latents.shape[1] if self.fluctuation else 0

    @property
    def explained(self) -> float | None:
        """The share of the fluctuation's variance that the latents keep, on held-out time."""
        return self.fluctuation.explained if self.fluctuation else None

    @property
    def description(self) -> str:
        """Which part supplies what, in words."""
        mean = f"mean by {(self.line or self.blend).description}"
        if not self.fluctuation:
            return f"{mean}; steady"
        kept = f"{self.latents} latent(s) keep {self.explained:.1%} of its variance"
        return f"{mean}; fluctuation by {self.name.upper()}, whose {kept}"

    @property
    def errors(self) -> "pd.DataFrame":
        """The relative L2 error of each condition's mean as the other conditions predict it.

        `interior` is false where that extrapolates. Beside the model stand plain interpolations.
        """
        return self._by_condition(self.left_out, ["interior", *METHODS]).astype({"interior": bool})

    @property
    def history(self) -> "pd.DataFrame":
        """A VAE's losses after each epoch. Any other model raises an `InputError`."""
        losses = self.fluctuation.history if self.fluctuation else None
        if losses is None:
            raise InputError("Only a VAE of unsteady cases has a history of training.")
        names = ["training", "validation", "squared_error", "kl"]
        return data.as_table(dict(zip(names, losses.T, strict=True))).rename_axis("epoch")

    @property
    def encoded_means(self) -> "pd.DataFrame":
        """The latents of each condition's mean field. Only the paper preset has them."""
        return self._by_condition(self._paper.encoded, [f"z{j + 1}" for j in range(self.latents)])

    @property
    def r_squared(self) -> Float[np.ndarray, " latents"]:
        """For each latent of the paper preset, how well a line fits `encoded_means`."""
        return self._paper.r_squared

    def predict(self, condition: Any) -> Floats:
        """The time-mean field.

        Args:
            condition: one; or several, as a DataFrame, a mapping of lists or an array (n, c).

        Returns:
            An array (*space), or (n, *space) for several conditions.

        Raises:
            InputError: if a condition is missing, is not a number, or has a unit of another kind.
        """
        return self._fields(self._mean, condition)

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

    def std(self, condition: Any) -> Floats:
        """The standard deviation of the error of `predict`, in each cell.

        Args:
            condition: one or several, as for `predict`.

        Returns:
            An array like that of `predict`. A model of one condition gives NaN at any other.

        Raises:
            InputError: as `predict` does.
        """
        kriging = self.blend.kriging
        stds = self._fields(lambda point: self.uncertainty.std(kriging.variance(point)), condition)
        if len(self.cases.u) == 1:
            stds[~np.asarray(self.inside(condition))] = np.nan
        return stds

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
            A number, with an axis for several conditions and a last one for channels.

        Raises:
            InputError: if the cells' sizes are not known, or as `predict` does.
        """
        if self.grid.areas is None:
            raise InputError("An integral needs the cells' sizes. Fit with coords or weights.")
        fields = np.nan_to_num(self.predict(condition))
        if self.grid.channels:
            fields = np.moveaxis(fields, -1, -len(self.grid.shape))
        return np.tensordot(fields, self.grid.areas, len(self.grid.dims))[()]

    def error(self, predicted: Any, true: Any) -> FieldError:
        """The error of any one field against another, in the measure that `errors` uses.

        Args:
            predicted: a field on the model's grid.
            true: another.

        Returns:
            The `relative_l2` and the `pointwise` relative error.

        Raises:
            InputError: if either is not one field on the model's grid.
        """
        cells = []
        for field, who in ((predicted, "The predicted field"), (true, "The true field")):
            values, is_lone = data.as_fields(field, self.grid, who)
            if not is_lone:
                raise InputError(f"{who} is {len(values)} snapshots, not one field.")
            cells.append(self.grid.cells(values[0]).astype(float))
        return field_error(cells[0], cells[1], self.grid, self.sqrt_weights)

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

    def encode(self, snapshots: Any, condition: Any) -> Floats:
        """The latents of snapshots. A VAE gives its encoder's mean.

        Args:
            snapshots: (time, *space), or one snapshot.
            condition: the one that they belong to.

        Returns:
            An array (time, latents), or (latents,) for one snapshot.

        Raises:
            InputError: if the cases were steady, or the snapshots are on another grid.
        """
        coder = self._unsteady.coder
        point = self.cases.one(condition)
        fields, is_lone = data.as_fields(snapshots, self.grid, "The record")
        z = coder.encode(self.grid.cells(fields), self._centre(point), point)
        return z[0] if is_lone else z

    def decode(self, z: Any, condition: Any) -> Float[AnyArray, "..."]:
        """Snapshots from latents. Given a JAX array, this is a pure JAX function of both arguments.

        Args:
            z: latents (..., latents).
            condition: one. Use `jax.vmap` for several.

        Returns:
            An array (..., *space): JAX's if either argument holds one or the model is being
            traced, and otherwise NumPy's.

        Raises:
            InputError: if the cases were steady, z has another last axis, or, in NumPy, z is not
                finite.
        """
        coder = self._unsteady.coder
        is_jax = holds_jax((z, condition, self.sqrt_weights))
        z = jax_floats(z) if is_jax else np.asarray(z)
        if z.shape[-1:] != (self.latents,) or not z.size:
            raise InputError(f"z has shape {z.shape}, not (time, {self.latents}).")
        if is_jax:
            return self._on_device[1].decode(z, only_point(self.cases.jax_points(condition)))
        if z.dtype.kind not in "fiu" or not np.isfinite(z).all():
            raise InputError("z holds something other than finite numbers.")
        point = self.cases.one(condition)
        cells = coder.decode(z.reshape(-1, self.latents).astype(float), self._centre(point), point)
        return self.grid.fields(np.asarray(cells).reshape(*z.shape[:-1], -1))

    def sample(self, condition: Any, count: int = 1, *, seed: int = 0) -> Floats:
        """Plausible snapshots, independent of each other.

        Each is a fluctuation of a neighbouring case, rescaled to the RMS and set on the mean that
        are predicted here. A draw from the prior would miss the ring that shedding traces.

        Args:
            condition: one.
            count: how many snapshots to draw.
            seed: decides the draws.

        Returns:
            An array (count, *space).

        Raises:
            InputError: if the cases were steady, or `count` or `seed` is not a whole number.
        """
        unsteady = self._unsteady
        point = self.cases.one(condition)
        check_whole("count", count, 1)
        check_whole("seed", seed, 0)
        random = np.random.default_rng(seed)
        nearness = np.maximum(Linear(self.cases.u, self.blend.values).weights(point), 0)
        drawn = random.choice(len(nearness), count, p=nearness / nearness.sum())
        rms = self._rms(point)
        cells = np.empty((count, len(rms)))
        for site in np.unique(drawn).tolist():
            rows = np.flatnonzero(drawn == site)
            cells[rows] = unsteady.draw(site, self.cases.sites[1] == site, rms, len(rows), random)
        return self.grid.fields(cells + self._mean(point))

    def labelled(self, fields: Float[AnyArray, "..."], leading: str = "time") -> "xr.DataArray":
        """Attach the cases' coordinates and units to values on the model's grid.

        Args:
            fields: one field (*space), or several (n, *space).
            leading: the name of the first axis, if there are several.

        Returns:
            A DataArray.
        """
        return self.grid.labelled(np.asarray(fields), leading)

    def trial_calls(self, count: int, random: np.random.Generator) -> TrialCalls:
        """The arguments of `count` calls of each method that `latency` times, between the cases."""
        one, other = random.choice(self.cases.values, (2, count))
        between = one + random.random((count, 1)) * (other - one)
        conditions = [dict(zip(self.conditions, at, strict=True)) for at in between.tolist()]
        calls: TrialCalls = {call: [(at,) for at in conditions] for call in ("predict", "std")}
        if self.fluctuation:
            calls["decode"] = [(random.choice(self.fluctuation.latents), at) for at in conditions]
        return calls

    def facts(self) -> Facts:
        """The lines that printing the model shows."""
        grid = self.grid
        axes = ", ".join(f"{size} {dim}" for dim, size in zip(grid.dims, grid.space, strict=True))
        spans = "; ".join(f"{name} {span(low, high)}" for name, low, high in self.cases.ranges)
        facts = [
            ("Field", f"{', '.join(grid.channels) or grid.name} on {axes}"),
            ("Cases", f"{len(self.cases.values)}: {spans}"),
            ("Model", self.description),
        ]
        if self.line:
            facts.append(("R² of the line", ", ".join(f"{r:.4f}" for r in self.r_squared)))
        if len(errors := self.errors):
            meaning = "relative L2 error of a case's mean, as the others predict it"
            facts.append(("Left out", meaning))
        for interior, label in ((True, "  interior"), (False, "  extrapolated")):
            if len(folds := errors[errors["interior"] == interior].drop(columns="interior")):
                means = ", ".join(f"{name} {100 * e:.3g}%" for name, e in folds.mean().items())
                facts.append((label, f"{len(folds)} case(s): {means}"))
        return facts

    def __repr__(self) -> str:
        names = ", ".join(self.conditions)
        return f"<{self.grid.name} {self.grid.shape} by {names}: {self.description}>"

    def _mean(self, point: Floats) -> AnyArray:
        return (self.line or self.blend).at(point)

    def _centre(self, point: Floats) -> Any:
        """What the coder's fluctuation is about. The paper preset codes whole snapshots."""
        return None if self.line else self.blend.at(point)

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
    def _unsteady(self) -> Fluctuation:
        if self.fluctuation is None:
            raise InputError("The cases were steady, so there are no latents or snapshots.")
        return self.fluctuation

    @property
    def _paper(self) -> LatentLine:
        if self.line is None:
            raise InputError("Only preset='paper' regresses encoded means on the condition.")
        return self.line
