"""A fitted field surrogate, as users hold it."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import jax
import numpy as np

from jaxsurr import data
from jaxsurr._display import Facts, span
from jaxsurr._errors import InputError
from jaxsurr._surrogate import Record, SavedParts, Surrogate, TrialCalls
from jaxsurr._types import Array, Floats
from jaxsurr.data import Grid
from jaxsurr.field import _record
from jaxsurr.field._conditions import Conditions
from jaxsurr.field._errors import METHODS, FieldError, Uncertainty, field_error
from jaxsurr.field._options import check_whole
from jaxsurr.field._start_up import checked_discards, settled
from jaxsurr.field._statistics import statistics
from jaxsurr.field.mean import Blend, Linear
from jaxsurr.field.unsteady._fluctuation import Fluctuation
from jaxsurr.field.unsteady._line import LatentLine

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@jax.tree_util.register_pytree_node_class
@dataclass(frozen=True, eq=False, repr=False)
class FieldModel(Surrogate, kind="field"):
    """An immutable pytree, from `fit_field` or `load`.

    A condition is a mapping such as {"yaw": 7.5}. `predict`, `std`, `rms`, `inside` and `integral`
    also take several, as a DataFrame or a mapping of lists, and then add a first axis. Fields are
    NumPy arrays with NaN in the masked cells.
    """

    name: str  # "pod" or "vae"
    grid: Grid
    cases: Conditions
    root: Floats  # of each cell's weight in a norm
    blend: Blend
    line: LatentLine | None  # gives the mean in place of the blend, in the paper preset
    uncertainty: Uncertainty
    left_out: Floats
    fluctuation: Fluctuation | None
    discard: tuple[int, ...] = ()  # the distinct counts that the fit was told to drop

    @property
    def conditions(self) -> list[str]:
        """The conditions' names."""
        return list(self.cases.names)

    @property
    def latents(self) -> int:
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
        errors = self._by_condition(self.left_out, ["interior", *METHODS])
        return errors.astype({"interior": bool})

    @property
    def history(self) -> "pd.DataFrame":
        """A VAE's losses after each epoch."""
        losses = self.fluctuation.history if self.fluctuation else None
        if losses is None:
            raise InputError("Only a VAE of unsteady cases has a history of training.")
        names = ["training", "validation", "squared_error", "kl"]
        return data.as_table(dict(zip(names, losses.T, strict=True))).rename_axis("epoch")

    @property
    def encoded_means(self) -> "pd.DataFrame":
        """The paper preset's latents of each condition's mean field."""
        return self._by_condition(self._paper.encoded, [f"z{j + 1}" for j in range(self.latents)])

    @property
    def r_squared(self) -> Floats:
        """For each latent of the paper preset, how well a line fits `encoded_means`."""
        return self._paper.r_squared

    def predict(self, condition: Any) -> Floats:
        """The time-mean field."""
        return self._fields(self._mean, condition)

    def std(self, condition: Any) -> Floats:
        """The standard deviation of the error of `predict`, in each cell."""

        def at(point: Floats) -> Floats:
            doubt = self.blend.kriging.doubt(point)
            return np.sqrt(self.uncertainty.floor + self.uncertainty.level * doubt)

        stds = self._fields(at, condition)
        if len(self.cases.u) == 1:  # one condition says nothing about another
            stds[~np.asarray(self.inside(condition))] = np.nan
        return stds

    def rms(self, condition: Any) -> Floats:
        """The root mean square of the fluctuation about the mean, in each cell."""
        return self._fields(self._rms, condition)

    def inside(self, condition: Any) -> Any:
        """False where the model would extrapolate."""
        return self.cases.boundary.contains(self.cases.points(condition))

    def integral(self, condition: Any) -> Any:
        """The mean field's integral over its unmasked cells: of -Cp over a base, its drag area."""
        if self.grid.areas is None:
            raise InputError("An integral needs the cells' sizes. Fit with coords or weights.")
        fields, axes = np.nan_to_num(self.predict(condition)), len(self.grid.dims)
        if self.grid.channels:
            fields = np.moveaxis(fields, -1, -1 - axes)
        return np.tensordot(fields, self.grid.areas, axes)[()]

    def error(self, predicted: Any, true: Any) -> FieldError:
        """Of any one field against another, in the measure that `errors` uses."""
        cells = []
        for field, who in ((predicted, "The predicted field"), (true, "The true field")):
            values, lone = data.as_fields(field, self.grid, who)
            if not lone:
                raise InputError(f"{who} is {len(values)} snapshots, not one field.")
            cells.append(self.grid.cells(values[0]).astype(float))
        return field_error(cells[0], cells[1], self.grid, self.root)

    def mean_of(self, case: Any, *, discard: int | None = None, times: Any = None) -> Floats:
        """The time mean of snapshots on the model's grid, found as a fit finds it.

        Args:
            discard: how many snapshots to drop from the start. By default as many as the fit was
                told to drop; or none, if that differed between its cases.
            times: of the snapshots, if they are uneven and the case does not carry them.
        """
        fields, lone = data.as_fields(case := data.opened(case), self.grid, "The case")
        cells = self.grid.cells(fields)
        if not lone:
            times = data.as_snapshots(case, "The case", times=times).times
        if discard is None and len(self.discard) == 1 and len(cells) > 1:
            discard = self.discard[0]
        (count,) = checked_discards(discard, [len(cells)])
        record = settled(cells, times, self.grid, count, "The case", may_drop=not self.discard)
        return np.asarray(self.grid.fields(statistics(*record).mean))

    def baselines(self, condition: Any) -> dict[str, Floats]:
        """The mean field by a spline, by linear interpolation, and from the nearest case."""
        plain = self.blend.baselines(self.cases.one(condition))
        return {name: self.grid.fields(cells) for name, cells in plain.items()}

    def left_out_means(self) -> tuple[Floats, Floats]:
        """For each row of `errors`: the true mean field, and that predicted by the other cases."""
        predicted = self.line.left_out() if self.line else self.blend.left_out(self.root)
        return self.grid.fields(self.blend.recipe.values), self.grid.fields(predicted)

    def encode(self, snapshots: Any, condition: Any) -> Floats:
        """Latents (time, latents) of snapshots (time, *space). A VAE gives its encoder's mean."""
        coder, point = self._unsteady.coder, self.cases.one(condition)
        fields, lone = data.as_fields(snapshots, self.grid, "The record")
        z = coder.encode(self.grid.cells(fields), self._centre(point), point)
        return z[0] if lone else z

    def decode(self, z: Any, condition: Any) -> Array:
        """Snapshots (time, *space) from latents (time, latents)."""
        coder, point = self._unsteady.coder, self.cases.one(condition)
        z = np.asarray(z)
        if z.dtype.kind not in "fiu" or not np.isfinite(z).all():
            raise InputError("z holds something other than finite numbers.")
        z = z.astype(float)
        if z.shape[-1:] != (self.latents,) or not z.size:
            raise InputError(f"z has shape {z.shape}, not (time, {self.latents}).")
        cells = coder.decode(z.reshape(-1, self.latents), self._centre(point), point)
        return self.grid.fields(cells.reshape(*z.shape[:-1], -1))

    def sample(self, condition: Any, count: int = 1, *, seed: int = 0) -> Floats:
        """Plausible snapshots (count, *space), independent of each other.

        Each is a fluctuation of a neighbouring case, rescaled to the RMS and set on the mean that
        are predicted here. A draw from the prior would miss the ring that shedding traces.
        """
        unsteady, point, u = self._unsteady, self.cases.one(condition), self.cases.u
        check_whole("count", count, 1)
        check_whole("seed", seed, 0)
        random = np.random.default_rng(seed)
        nearness = np.maximum(Linear(u, u).weights(point), 0)
        drawn = random.choice(len(u), count, p=nearness / nearness.sum())
        cells, rms = np.empty((count, len(self.root))), self._rms(point)
        for near in np.unique(drawn):
            is_own, rows = self.cases.sites[1] == near, drawn == near
            cells[rows] = unsteady.draw(near, is_own, rms, rows.sum(), random)
        return self.grid.fields(cells + self._mean(point))

    def labelled(self, fields: Array, leading: str = "time") -> "xr.DataArray":
        """A field, or several along `leading`, as a DataArray with the cases' coordinates."""
        return self.grid.labelled(fields, leading)

    @property
    def schema(self) -> data.Schema:
        return data.Schema.of(self.cases.names)

    def trial_calls(self, count: int, random: np.random.Generator) -> TrialCalls:
        one, other = random.choice(self.cases.values, (2, count))
        between = one + random.random((count, 1)) * (other - one)
        conditions = [dict(zip(self.conditions, at, strict=True)) for at in between.tolist()]
        calls: TrialCalls = {call: [(at,) for at in conditions] for call in ("predict", "std")}
        if self.fluctuation:
            calls["decode"] = [(random.choice(self.fluctuation.latents), at) for at in conditions]
        return calls

    def to_record(self) -> Record:
        metadata, arrays = _record.to_record(self)
        return Record(metadata, {"field": arrays})

    @classmethod
    def from_record(cls, metadata: dict[str, Any], parts: SavedParts) -> Self:
        return cls(**_record.from_record(metadata, parts.read("field")))

    def tree_flatten(self) -> tuple[list[dict[str, Any]], str]:
        metadata, arrays = _record.to_record(self)
        return [arrays], json.dumps(metadata)

    @classmethod
    def tree_unflatten(cls, metadata: str, children: list[dict[str, Any]]) -> Self:
        return cls(**_record.from_record(json.loads(metadata), *children))

    def facts(self) -> Facts:
        grid, values, errors = self.grid, self.cases.values, self.errors
        axes = ", ".join(f"{size} {dim}" for dim, size in zip(grid.dims, grid.space, strict=True))
        spans = "; ".join(f"{name} {span(low, high)}" for name, low, high in self.cases.ranges)
        facts = [
            ("Field", f"{', '.join(grid.channels) or grid.name} on {axes}"),
            ("Cases", f"{len(values)}: {spans}"),
            ("Model", self.description),
        ]
        if self.line:
            facts.append(("R² of the line", ", ".join(f"{r:.4f}" for r in self.r_squared)))
        if len(errors):
            facts.append(
                ("Left out", "relative L2 error of a case's mean, as the others predict it")
            )
        for interior, label in ((True, "  interior"), (False, "  extrapolated")):
            if len(folds := errors[errors["interior"] == interior].drop(columns="interior")):
                means = ", ".join(f"{name} {100 * e:.3g}%" for name, e in folds.mean().items())
                facts.append((label, f"{len(folds)} case(s): {means}"))
        return facts

    def __repr__(self) -> str:
        names = ", ".join(self.conditions)
        return f"<{self.grid.name} {self.grid.shape} by {names}: {self.description}>"

    def _mean(self, point: Floats) -> Floats:
        return (self.line or self.blend).at(point)

    def _centre(self, point: Floats) -> Floats:
        """What the coder's fluctuation is about. The paper preset codes whole snapshots."""
        return np.zeros_like(self.root) if self.line else self.blend.at(point)

    def _rms(self, point: Floats) -> Floats:
        rms = self.fluctuation.rms.at(point) if self.fluctuation else np.zeros_like(self.root)
        return np.maximum(rms, 0.0)

    def _fields(self, cells_at: Callable[[Floats], Floats], condition: Any) -> Floats:
        points = self.cases.scaled(self.cases.points(condition))
        cells = np.empty((*points.shape[:-1], len(self.root)))
        for index in np.ndindex(points.shape[:-1]):
            cells[index] = cells_at(points[index])
        return np.asarray(self.grid.fields(cells))

    def _by_condition(self, rows: Floats, names: list[str]) -> "pd.DataFrame":
        import pandas as pd

        at = pd.DataFrame(
            self.cases.values[self.cases.sites[0]][: len(rows)], columns=self.conditions
        )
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
