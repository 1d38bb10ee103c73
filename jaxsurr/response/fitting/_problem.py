"""A table made ready for learners, and the way back from a learner's solution to a model."""

import warnings
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from jaxsurr._display import figure
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.data import Observations, listed
from jaxsurr.doe import check_seed
from jaxsurr.response.fitting import _folds
from jaxsurr.response.fitting._between_levels import error_between_levels, is_coarse
from jaxsurr.response.fitting._categories import Categories
from jaxsurr.response.fitting._enclosure import varying
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.fitting._level_faces import boundary_with_levels
from jaxsurr.response.fitting._levels import is_count, levels
from jaxsurr.response.fitting._near_repeats import near_repeats
from jaxsurr.response.fitting._quasi_newton import ROWS_PER_HYPERPARAMETER
from jaxsurr.response.fitting._recall import Recall
from jaxsurr.response.fitting._validation import Fitted, HeldOut, closed_form
from jaxsurr.response.model._boundary import Boundary
from jaxsurr.response.model._details import Details, Summary
from jaxsurr.response.model._form import Form
from jaxsurr.response.model._metrics import Metrics, Residuals, fit_metrics
from jaxsurr.response.model._model import ResponseModel

MOST_ROWS = 2_000_000
MOST_INPUTS = 200
# A held-out RMSE above this share of the response's standard deviation is of no use.
USELESS = 0.95
# A warp whose slope changes by less than half is not worth a mention.
NOTABLE_BEND = 0.4
# The scaled range reaches this many rows' spacings past the data, two at each end. New points fall
# there, and a warp should be sound for them.
SPARE_SPACINGS = 4

type Bounds = tuple[float | None, float | None]


class Problem:
    """Scaled, shuffled and folded rows. `ordered` says that they are a log in time order.

    The responses of one table can share a `recall`.
    """

    def __init__(
        self, observed: Observations, ordered: bool, seed: int, recall: Recall | None = None
    ) -> None:
        check_seed(seed)
        self._recall = recall or Recall()
        self.observed = observed
        self.is_log = bool(ordered) and observed.groups is None
        self._seed = seed
        x, y = observed.x, observed.y
        if len(y) > MOST_ROWS or x.shape[1] > MOST_INPUTS:
            raise InputError(
                f"{observed.where}{len(y):,} rows of {x.shape[1]} inputs is past the limit of "
                f"{MOST_ROWS:,} rows and {MOST_INPUTS} inputs."
            )
        self._discrete = {j: each for j, each in enumerate(observed.levels) if each}
        self._is_category = np.zeros(x.shape[1], dtype=bool)
        self._is_category[[j for j, each in self._discrete.items() if not each.is_ordered]] = True
        self._varies = varying(x)
        self._active = np.flatnonzero(self._varies & ~self._is_category)
        self.is_constant = not varying(y[:, None])[0]
        if not self._varies.any():
            raise InputError(f"{observed.where}no input varies over the {len(y)} row(s).")

        self._middle, half = _middle_and_half(x[:, self._active])
        self._stretch = 1 / (half * (1 + SPARE_SPACINGS / len(y)))
        u = (x[:, self._active] - self._middle) * self._stretch
        self._offset, self._gain = _middle_and_half(y)
        scaled = np.zeros(len(y)) if self.is_constant else (y - self._offset) / self._gain
        noise = None if observed.noise is None else (observed.noise / (self._gain or 1.0)) ** 2

        self._categories = categories = Categories(self._discrete, x, u, scaled)
        self._levels = self._recall(_levels_of_each, u)
        ranked = np.column_stack(
            [u, *(2 * rank / rank.max(initial=1) - 1 for rank in categories.ranks)]
        )
        site = self._recall(_folds.sites, ranked)
        group, self._held_out_by = self._groups(ranked, site)
        u = np.hstack([u, categories.columns]) if categories.widths else u

        # Sorted before it is shuffled, so that the order of the table's rows changes nothing.
        random = np.random.default_rng(seed)
        self._order: Indices = random.permutation(np.lexsort((y, site)))
        if self.is_log:
            self._order = _folds.evenly_spread(len(y), random)
        fold = _folds.folds(group, random)
        sample = Sample(u, scaled, noise, site, group, fold, categories=categories.widths)
        self.sample = sample[self._order]
        inputs = int(self._varies.sum())
        self.require_rows(inputs + 2, f"a model of {inputs} input(s)")

    def _groups(self, u: Floats, site: Indices) -> tuple[Indices, str]:
        """The rows that are held out together, and the same in words."""
        if (groups := self.observed.groups) is not None:
            if groups.max() < 1:
                where = self.observed.where
                raise InputError(f"{where}groups has 1 group; holding one out takes 2.")
            return groups, "one group at a time"
        if self.is_log:
            return _folds.blocks(site), "in blocks of consecutive rows"
        if self._has_only_one_category:  # no point but those measured can be asked for
            return np.argsort(np.lexsort((self.observed.y, site))), "one row at a time"
        groups = self._recall(near_repeats, u, site, [*self._levels, *self._categories.ranks])
        alike = "replicates" if groups.max() == site.max() else "near-repeats"
        return groups, f"one row and its {alike} at a time"

    @property
    def _has_only_one_category(self) -> bool:
        return not len(self._active) and len(self._categories.widths) == 1

    def without(self, rows: Mask) -> "Problem":
        """`rows` is in the table's order."""
        return Problem(self.observed[~rows], self.is_log, self._seed)

    def in_table_order(self, values: Any) -> Any:
        """Of values for the sample's rows."""
        return values[np.argsort(self._order)]

    @property
    def unscaled_inputs(self) -> Floats:
        """Of the sample's rows. A category is 0, since the order of its labels means nothing."""
        return np.where(self._is_category, 0.0, self.observed.x[self._order])

    def is_most_of_a_level(self, rows: Mask) -> Mask:
        """Which of these rows, in the table's order, are half or more of one of their levels."""
        found = np.zeros_like(rows)
        for rank in self._categories.ranks:
            found |= (2 * np.bincount(rank, rows) >= np.bincount(rank))[rank]
        return found & rows

    def left_out_errors(self, fitted: Fitted) -> Floats:
        """Each row's error when only its own point is left out, as the table has them."""
        errors = closed_form(fitted.solution, self.sample, self.sample.site).errors
        return np.asarray(self._gain * self.in_table_order(errors))

    @property
    def has_few_rows(self) -> bool:
        """Whether a length scale for each input, and a noise level, could flatter these rows."""
        is_grouped = self.observed.groups is not None
        points = len(self.sample) if is_grouped else len(np.unique(self.sample.group))
        return points < ROWS_PER_HYPERPARAMETER * (self.sample.u.shape[1] + 1)

    def limit_rows(self, most: int, what: str) -> None:
        if len(self.sample) > most:
            raise InputError(
                f"{self.observed.where}{what} takes at most {most:,} rows, and there are "
                f"{len(self.sample):,}. Fit a sample of them, or drop that option."
            )

    def require_rows(self, needed: int, what: str) -> None:
        distinct = len(self.sample if self._has_only_one_category else self.sample.distinct())
        if distinct < needed:
            raise InputError(
                f"{self.observed.where}{what} needs at least {needed} distinct rows, "
                f"and there are {distinct}."
            )

    def model(self, name: str, fitted: Fitted, bounds: Bounds = (None, None)) -> ResponseModel:
        """The solution in the table's own units, with its errors and its boundary."""
        observed = self.observed
        solution = fitted.solution
        form = replace(
            solution.form,
            active=None if len(self._active) == len(observed.inputs) else self._active,
            middle=self._middle,
            stretch=self._stretch,
            encoding=self._categories.encoding(),
            offset=float(self._offset + self._gain * solution.form.offset),
            gain=float(self._gain * solution.form.gain),
            floor=bounds[0],
            ceiling=bounds[1],
        )
        held_out = self._with_local_noise(fitted.held_out, fitted)
        rows = self._residuals(fitted, form)
        knots = 0 if fitted.noise_profile is None else fitted.noise_profile.knots.size
        level = solution.variance.level * held_out.std_factor(knots) ** 2
        variance = replace(solution.variance, level=level)
        details = Details(variance, self._boundary, rows, observed.x, noise=fitted.noise_profile)
        description = "; ".join([solution.description, *self._remarks(form, fitted)])
        metrics = self._metrics(fitted, rows)
        names = observed.inputs, observed.response
        summary = Summary(
            name, description, *names, metrics, observed.units, levels=observed.levels
        )
        return ResponseModel(summary, form, lambda: details)

    def _residuals(self, fitted: Fitted, form: Form) -> Residuals:
        """In the table's order and units, of predictions held within the form's bounds."""
        solution = fitted.solution

        def unscaled(errors: Floats) -> Floats:
            errors = self._gain * self.in_table_order(errors)
            predicted = self.observed.y - errors
            return np.asarray(errors + (predicted - form.bounded(predicted, np)))

        press = closed_form(solution, self.sample, np.arange(len(self.sample)))
        stds = self.in_table_order(self._with_local_noise(press, fitted).stds) * (self._gain or 1)
        predicted = solution.form.untransformed(solution.target - solution.residuals, np)
        nested = fitted.held_out.nested_errors
        return Residuals(
            row=self.observed.rows,
            observed=self.observed.y,
            residual=unscaled(self.sample.y - predicted),
            studentized=unscaled(press.errors) / stds,
            press=unscaled(press.errors),
            held_out=unscaled(fitted.held_out.errors if nested is None else nested),
        )

    def _with_local_noise(self, held_out: HeldOut, fitted: Fitted) -> HeldOut:
        if fitted.noise_profile is None:
            return held_out
        form, variance = fitted.solution.form, fitted.solution.variance
        slopes = form.slope(self.sample.y - held_out.errors)
        even = np.minimum(slopes**2 * variance.level * variance.noise, held_out.stds**2)
        extra = even * (fitted.noise_profile.at(self.unscaled_inputs) - 1)
        return replace(held_out, stds=np.sqrt(held_out.stds**2 + extra))

    def _metrics(self, fitted: Fitted, rows: Residuals) -> Metrics:
        method = self._held_out_by + (", on refitted folds" if fitted.held_out.refitted else "")
        coarse = [] if self.is_constant else self._coarse_inputs
        if coarse:
            names = listed(self.observed.inputs[self._active[j]] for j, _ in coarse)
            method += f", at the tested levels of {names}"
        solution = fitted.solution
        metrics = fit_metrics(rows, solution.parameters, method)
        if (between := error_between_levels(solution, self.sample, coarse)) is None:
            return metrics
        between = max(float(self._gain * between), metrics.held_out_rmse)
        return replace(metrics, between_levels_rmse=between)

    @cached_property
    def _coarse_inputs(self) -> list[tuple[int, Indices]]:
        """Inputs on a few levels, with the sample's. A count has nothing between its levels."""
        columns = self.observed.x.T[self._active]
        found = [(j, each[self._order]) for j, each in enumerate(self._levels) if each is not None]
        return [
            (j, own)
            for j, own in found
            if is_coarse(own, self.sample.group)
            and not is_count(columns[j])
            and self._active[j] not in self._discrete
        ]

    def warn_of_constant_inputs(self) -> None:
        if ignored := self._constant_inputs():
            self.warn(f"ignored {ignored}: constant over the rows that were fitted.")

    def warn_if_useless(self, model: ResponseModel) -> None:
        error = model.metrics.held_out_rmse
        spread = model.rows.observed.std()
        if error > USELESS * spread and not self.is_constant:
            self.warn(
                f"the model predicts {model.response!r} little or no better than its mean does "
                f"(held-out RMSE {error:.4g}, standard deviation {spread:.4g}). "
                "An input may be missing, or the rows too few."
            )

    @cached_property
    def _boundary(self) -> Boundary:
        points = self.observed.x[self._order[self.sample.distinct()]]
        return self._recall(boundary_with_levels, points, self._discrete)

    def _remarks(self, form: Form, fitted: Fitted) -> list[str]:
        remarks = []
        if form.bend is not None and len(form.bend):
            warped = [
                self.observed.inputs[j] for j in self._active[np.abs(form.bend) > NOTABLE_BEND]
            ]
            remarks.append(f"warped {', '.join(warped)}" if warped else "inputs slightly warped")
        if form.exponential:
            name = self.observed.response
            pole = float(form.offset)
            size = figure(abs(pole), np.ptp(self.observed.y))
            shifted = f"{name} {'-' if pole > 0 else '+'} {size}"
            reflected = f"{'-' if pole < 0 else ''}{size} - {name}"
            remarks.append(f"fitted to log({shifted if form.gain > 0 else reflected})")
        if fitted.noise_profile is not None:
            names = ", ".join(self.observed.inputs[j] for j in fitted.noise_profile.inputs)
            remarks.append(f"noise varies with {names}")
        for side, bound in (("below", form.floor), ("above", form.ceiling)):
            remarks += [] if bound is None else [f"never {side} {bound:.6g}"]
        if ignored := self._constant_inputs():
            remarks.append(f"ignores constant {ignored}")
        return remarks

    def _constant_inputs(self) -> str:
        return ", ".join(repr(n) for j, n in enumerate(self.observed.inputs) if not self._varies[j])

    def warn(self, message: str) -> None:
        warnings.warn(self.observed.where + message, DataWarning, stacklevel=4)


def _levels_of_each(u: Floats) -> list[Indices | None]:
    return [levels(column) for column in u.T]


def _middle_and_half(values: Floats) -> tuple[Floats, Floats]:
    low, high = values.min(axis=0), values.max(axis=0)
    return (low + high) / 2, (high - low) / 2
