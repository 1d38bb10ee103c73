"""Choosing an autoregression by its forecasts of stretches that it was not fitted to."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.field.ensemble._ensemble import principal_axes
from jaxsurr.field.ensemble._records import Rows, evenly
from jaxsurr.field.forecasting._autoregression import Autoregression, Groups, Moments, states

STRETCHES = 4
# Rows to learn from, and forecasts from each stretch of a record: more would only take longer.
MOST_ROWS = 2_000
STARTS = 32
# The longest lead is at most this share of a stretch, so that several starts reach it.
LONGEST_LEAD = 0.75
# The leading modes advance together. These are the numbers of them, and of delays, that are tried.
WIDTHS = (2, 6, 12, 24, 48, 96)
DELAYS = (1, 2, 4, 8, 16)
LARGEST_STATE = 96
ROWS_A_STATE = 2
# For a flow without noise, and for one with it.
RIDGES = (1e-12, 1e-3)
# Each other mode advances by itself, from so many delays.
LONE_DELAYS = 4
# A larger model must lower the squared error by this share, and not merely its rounding.
LEAST_GAIN = 0.01
ROUNDING = 1e-12
# A stretch is unlike the rest if, along its leading modes, it has this many times their variance.
UNLIKE = 1e4
COMPARED_MODES = 6

type Forecasts = Float[np.ndarray, "leads starts modes"]


class Layout(NamedTuple):
    """Some modes, and how they are regressed."""

    groups: Groups
    delays: int
    ridge: float


@dataclass(frozen=True, eq=False)
class Backtest:
    """Forecasts over 1, 2, 4 and so on steps, and what they should have been."""

    rows: Rows
    delays: int  # the most that a model may use
    learnt: Indices  # rows that have those before them, and one after
    is_learnt: list[Mask]  # of those, for each split
    starts: list[Indices]  # for each split
    weights: Float[np.ndarray, "leads starts"]  # zero where a lead would leave the split

    @classmethod
    def of(cls, rows: Rows, delays: int, novelty: float) -> Self | None:
        """None if the records are too short to hold anything out."""
        usable = np.flatnonzero((rows.before >= delays - 1) & (rows.after > 0))
        learnt = evenly(usable[rows.weights[usable] > 0], MOST_ROWS)
        record = np.cumsum(rows.before == 0)
        is_learnt, starts, reaches, weights = [], [], [], []
        for is_tested, weight in rows.splits(STRETCHES, novelty):
            is_free = ~is_tested[learnt] & ~is_tested[learnt + 1]
            tested = usable[is_tested[usable + 1]]
            if np.count_nonzero(is_free) <= ROWS_A_STATE or not len(tested):
                continue
            if _is_unique(rows, is_tested):
                continue
            runs = np.split(tested, 1 + np.flatnonzero(np.diff(record[tested])))
            chosen = [evenly(run, STARTS) for run in runs]
            is_learnt.append(is_free)
            starts.append(np.concatenate(chosen))
            for run, own in zip(runs, chosen, strict=True):
                reaches.append(run[-1] + 1 - own)
                weights.append(np.full(len(own), weight * len(run) / len(own)))
        if not starts:
            return None
        reach = np.concatenate(reaches)
        leads = 2 ** np.arange(int(np.log2(max(LONGEST_LEAD * reach.max(), 1))) + 1)
        within = np.concatenate(weights) * (leads[:, None] <= reach)
        return cls(rows, delays, learnt, is_learnt, starts, within)

    @cached_property
    def start(self) -> Indices:
        return np.concatenate(self.starts)

    @cached_property
    def truth(self) -> Forecasts:
        leads = 2 ** np.arange(len(self.weights))
        return self.rows.values.take(self.start + leads[:, None], axis=0, mode="clip")

    @cached_property
    def shares(self) -> Float[np.ndarray, "leads starts"]:
        """Of each forecast in a mean. Snapshots that are not learnt from count barely."""
        weights = self.weights * np.maximum(self.rows.weights[self.start], ROUNDING)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def chosen(self) -> list[Layout]:
        """The layouts, of the leading modes and of the rest, that forecast best over all leads."""
        modes = np.arange(self.rows.values.shape[1])
        lone = Layout(modes[:, None], min(LONE_DELAYS, self.delays), RIDGES[0])
        alone = self._errors(self.forecasts(lone)[0], len(modes))
        floor = ROUNDING * np.mean(self.truth**2) * len(modes) or 1.0
        best = [lone]
        least = np.log(alone.sum(axis=1) + floor).mean()
        for width, delays in self._sizes():
            groups = modes[None, :width]
            for ridge, models in self._fitted(groups, delays, RIDGES):
                with np.errstate(over="ignore", invalid="ignore"):  # an unstable one just loses
                    errors = self._errors(self._ahead(models)[0], width).sum(axis=1)
                    score = np.log(errors + alone[:, width:].sum(axis=1) + floor).mean()
                if score < least - LEAST_GAIN:
                    least = score
                    best = [
                        Layout(groups, delays, ridge),
                        lone._replace(groups=lone.groups[width:]),
                    ]
        return [layout for layout in best if layout.groups.size]

    def forecasts(self, layout: Layout) -> tuple[Forecasts, Forecasts]:
        """From each start; and their change in the step that follows."""
        ((_, models),) = self._fitted(layout.groups, layout.delays, [layout.ridge])
        return self._ahead([model.stable() for model in models], with_change=True)

    def final(self, layout: Layout, leads: int) -> tuple[Autoregression, Floats]:
        """The model of all the rows, and by its own noise the variance after 1, 2, 4... steps."""
        now, following, weights = self._regression(layout.groups, layout.delays)
        moments = Moments.of(now, following, weights)
        model = Autoregression.solved(layout.groups, moments, layout.ridge).stable()
        residuals = following - now @ model.advance[..., : following.shape[-1]]
        residuals *= np.sqrt(weights / weights.mean())[:, None]
        return model, model.error_growth(residuals, leads)

    def _sizes(self) -> list[tuple[int, int]]:
        """Widths and delays, by the rising size of their state."""
        fewest_rows = min(int(np.count_nonzero(each)) for each in self.is_learnt)
        largest = min(LARGEST_STATE, fewest_rows // ROWS_A_STATE)
        widths = sorted({min(width, self.rows.values.shape[1], largest) for width in WIDTHS})
        pairs = [(width, delays) for width in widths for delays in DELAYS if delays <= self.delays]
        return sorted((pair for pair in pairs if math.prod(pair) <= largest), key=math.prod)

    def _regression(self, groups: Groups, delays: int) -> tuple[Floats, Floats, Floats]:
        now = states(self.rows.values, self.learnt, groups, delays)
        following = states(self.rows.values, self.learnt + 1, groups, 1)[..., :-1]
        return now, following, self.rows.weights[self.learnt]

    def _fitted(
        self, groups: Groups, delays: int, ridges: Sequence[float]
    ) -> Iterator[tuple[float, list[Autoregression]]]:
        """For each ridge, a model for each split."""
        now, following, weights = self._regression(groups, delays)
        moments = [Moments.of(now[:, m], following[:, m], weights[m]) for m in self.is_learnt]
        for ridge in ridges:
            yield ridge, [Autoregression.solved(groups, each, ridge) for each in moments]

    def _ahead(
        self, models: list[Autoregression], *, with_change: bool = False
    ) -> tuple[Forecasts, Forecasts]:
        found, changes = [], []
        for model, rows in zip(models, self.starts, strict=True):
            start = states(self.rows.values, rows, model.groups, model.delays)
            if with_change:
                start = np.hstack([start, start @ model.advance - start])
            ahead = model.ahead(start, len(self.weights))
            found.append(ahead[:, : len(rows)])
            changes.append(ahead[:, len(rows) :])
        return np.hstack(found), np.hstack(changes)

    def _errors(self, forecasts: Forecasts, width: int) -> Float[np.ndarray, "leads width"]:
        return np.einsum("ls,lsk->lk", self.shares, (forecasts - self.truth[..., :width]) ** 2)


def _is_unique(rows: Rows, is_tested: Mask) -> bool:
    """Whether a stretch holds motion that the rest of its records lack, as a transient's start.

    To forecast it from the rest says nothing of a model that has learnt from it.
    """
    is_rest = ~is_tested & np.isin(rows.site, rows.site[is_tested])
    if not is_rest.any():  # a whole neighbour, which is meant to differ
        return False
    leading = rows.values[:, :COMPARED_MODES]
    variances, axes = principal_axes(leading[is_rest], np.ones(np.count_nonzero(is_rest)))
    return bool(np.any(np.mean((leading[is_tested] @ axes) ** 2, axis=0) > UNLIKE * variances))
