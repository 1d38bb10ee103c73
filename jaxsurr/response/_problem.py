"""A table made ready for learners, and the way back from a learner's solution to a model."""

import warnings
from dataclasses import replace
from functools import cached_property

import numpy as np

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats, Indices
from jaxsurr.data import Observations
from jaxsurr.response import _folds
from jaxsurr.response._boundary import Boundary
from jaxsurr.response._details import Details, Residuals, Summary
from jaxsurr.response._form import Form
from jaxsurr.response._learner import Sample, Solution
from jaxsurr.response._metrics import fit_metrics
from jaxsurr.response._model import ResponseModel
from jaxsurr.response._outline import outline, varying
from jaxsurr.response._validation import HeldOut, closed_form

MOST_ROWS = 2_000_000
MOST_INPUTS = 200


class Problem:
    """Scaled, shuffled and folded rows. `ordered` says whether they are a log; None finds out."""

    def __init__(
        self, observed: Observations, ordered: bool | None, has_clock: bool, seed: int
    ) -> None:
        self.observed, x, y = observed, observed.x, observed.y
        if len(y) > MOST_ROWS or x.shape[1] > MOST_INPUTS:
            raise InputError(
                f"{observed.where}{len(y):,} rows of {x.shape[1]} inputs is past the limit of "
                f"{MOST_ROWS:,} rows and {MOST_INPUTS} inputs."
            )
        self._active = np.flatnonzero(varying(x))
        self.is_constant = not varying(y[:, None])[0]
        if not len(self._active):
            raise InputError(f"{observed.where}no input varies over the {len(y)} row(s).")

        # New points fall about a row's spacing past the data, and a warp should be sound there.
        self._middle, half = _middle_and_half(x[:, self._active])
        self._stretch = 1 / (half * (1 + 4 / len(y)))
        u = (x[:, self._active] - self._middle) * self._stretch
        self._offset, self._gain = _middle_and_half(y)
        scaled = np.zeros(len(y)) if self.is_constant else (y - self._offset) / self._gain
        noise = None if observed.noise is None else (observed.noise / (self._gain or 1.0)) ** 2

        site, self.is_log = _folds.sites(u), False
        if observed.groups is not None:
            group, self._held_out_by = observed.groups, "one group at a time"
            if group.max() < 1:
                raise InputError(f"{observed.where}groups has 1 group; holding one out takes 2.")
        elif _folds.looks_like_a_log(u, has_clock) if ordered is None else ordered:
            group, self._held_out_by = _folds.blocks(site), "in blocks of consecutive rows"
            self.is_log = True
        else:
            group, self._held_out_by = site, "one row and its replicates at a time"

        # Sorted before it is shuffled, so that the order of the table's rows changes nothing.
        random = np.random.default_rng(seed)
        self._order: Indices = random.permutation(np.lexsort((y, site)))
        if self.is_log:
            self._order = _folds.evenly_spread(len(y), random)
        fold = _folds.folds(group, random)
        self.sample = Sample(u, scaled, noise, site, group, fold)[self._order]
        self.require_rows(len(self._active) + 2, f"a model of {len(self._active)} input(s)")
        if ignored := self._constant_inputs():
            self._warn(f"ignored {ignored}: constant over the rows that were fitted.")

    def require_rows(self, needed: int, what: str) -> None:
        if (distinct := len(self.sample.distinct())) < needed:
            raise InputError(
                f"{self.observed.where}{what} needs at least {needed} distinct rows, "
                f"and there are {distinct}."
            )

    def model(self, name: str, solution: Solution, held_out: HeldOut | None) -> ResponseModel:
        """Without `held_out` from refitted folds, the closed form stands in for it."""
        sample, observed, unit = self.sample, self.observed, solution.form
        held_out = held_out or closed_form(solution, sample, sample.group)
        press = closed_form(solution, sample, np.arange(len(sample)))
        residuals = sample.y - unit.untransformed(solution.target - solution.residuals, np)
        back = np.argsort(self._order)
        rows = Residuals(
            row=observed.rows,
            observed=observed.y,
            residual=self._gain * residuals[back],
            studentized=press.scores[back],
            press=self._gain * press.errors[back],
            held_out=self._gain * held_out.errors[back],
        )
        method = self._held_out_by + (", on refitted folds" if held_out.refitted else "")
        metrics = fit_metrics(
            observed.y, rows.residual, rows.press, rows.held_out, solution.parameters, method
        )
        form = replace(
            unit,
            active=None if len(self._active) == len(observed.inputs) else self._active,
            middle=self._middle,
            stretch=self._stretch,
            offset=self._offset + self._gain * unit.offset,
            gain=self._gain * unit.gain,
        )
        level = solution.variance.level * held_out.std_factor() ** 2
        details = Details(replace(solution.variance, level=level), self._boundary, rows, observed.x)
        description = "; ".join([solution.description, *self._remarks(form)])
        summary = Summary(
            name, description, observed.inputs, observed.response, metrics, observed.units
        )
        return ResponseModel(summary, form, lambda: details)

    def warn_if_useless(self, model: ResponseModel) -> None:
        error, spread = model.metrics.held_out_rmse, self.observed.y.std()
        if error > 0.95 * spread and not self.is_constant:
            self._warn(
                f"the model predicts {model.response!r} little or no better than its mean does "
                f"(held-out RMSE {error:.4g}, standard deviation {spread:.4g}). "
                "An input may be missing, or the rows too few."
            )

    @cached_property
    def _boundary(self) -> Boundary:
        return outline(self.observed.x[self._order[self.sample.distinct()]])

    def _remarks(self, form: Form) -> list[str]:
        remarks = []
        if form.bend is not None:
            # A map whose slope changes by less than half is not worth a mention.
            bent = [self.observed.inputs[j] for j in self._active[np.abs(form.bend) > 0.4]]
            remarks.append(f"warped {', '.join(bent)}" if bent else "inputs slightly warped")
        if form.exponential:
            name, pole = self.observed.response, form.offset
            shifted = f"{name} {'-' if pole > 0 else '+'} {abs(pole):.4g}"
            remarks.append(f"fitted to log({shifted if form.gain > 0 else f'{pole:.4g} - {name}'})")
        if ignored := self._constant_inputs():
            remarks.append(f"ignores constant {ignored}")
        return remarks

    def _constant_inputs(self) -> str:
        return ", ".join(
            repr(n) for j, n in enumerate(self.observed.inputs) if j not in self._active
        )

    def _warn(self, message: str) -> None:
        warnings.warn(self.observed.where + message, DataWarning, stacklevel=4)


def _middle_and_half(values: Floats) -> tuple[Floats, Floats]:
    low, high = values.min(axis=0), values.max(axis=0)
    return (low + high) / 2, (high - low) / 2
