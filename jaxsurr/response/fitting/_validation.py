"""Errors on rows that a model did not see, and the scale that they give its `std`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from jaxsurr._types import Floats, Indices
from jaxsurr.response.fitting._learner import Learner, Sample, Settings, Solution
from jaxsurr.response.model._form import NoiseProfile

# Quantiles about the 95th: their mean is steadier than that one alone.
LEVELS = np.linspace(0.90, 0.97, 8)
# Every fold helped to pick the model, which on a short table costs a few points of coverage.
CAUTION, CAUTION_PER_KNOT = 6, 2


@dataclass(frozen=True)
class HeldOut:
    errors: Floats  # observed less predicted
    stds: Floats  # that the model expected of them
    refitted: bool
    # Where these errors chose the model among others: errors of a choice made without each fold.
    honest_errors: Floats | None = None

    @property
    def scores(self) -> Floats:
        return self.errors / self.stds

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean(self.errors**2)))

    def std_factor(self, knots: int = 0) -> float:
        """What `std` is multiplied by, so that ±1.96 std holds 95% of new observations.

        `knots` is the size of a noise profile that was fitted to these same errors.
        """
        # The Weibull position counts the new observation as one more among the scores.
        observed = np.quantile(np.abs(self.scores), LEVELS, method="weibull")
        caution = 1 + (CAUTION + CAUTION_PER_KNOT * knots) / len(self.scores)
        return float(observed.sum() / ndtri((1 + LEVELS) / 2).sum() * caution)


@dataclass(frozen=True)
class Fitted:
    """A learner's work on a sample, before it is turned into a model."""

    sample: Sample
    learner: Any
    settings: Any
    solution: Solution
    held_out: HeldOut
    noise_profile: NoiseProfile | None = None


def closed_form(
    solution: Solution, sample: Sample, labels: Indices, rows: Indices | None = None
) -> HeldOut:
    """Weights fitted without the rows of each label in turn; the settings stay as they are."""
    rows = np.arange(len(sample)) if rows is None else rows
    errors, variances = solution.left_out(labels, rows)
    predicted = solution.form.untransformed(solution.target[rows] - errors, np)
    stds = solution.form.slope(predicted) * np.sqrt(variances)
    return HeldOut(sample.y[rows] - predicted, np.maximum(stds, 1e-100), refitted=False)


def refitted(learner: Learner[Settings], sample: Sample, settings: Settings) -> HeldOut:
    """Each row predicted by settings chosen without its fold, and weights without its group."""
    searched = sample.for_search(learner.search_rows)
    trainings = {fold: searched[searched.fold != fold] for fold in np.unique(sample.fold)}
    if any(len(training.distinct()) < 4 for training in trainings.values()):
        return closed_form(learner.solve(sample, settings), sample, sample.group)
    errors, stds = np.empty((2, len(sample)))
    for fold, training in trainings.items():
        rows = np.flatnonzero(sample.fold == fold)
        solution = learner.solve(sample, learner.search(training, settings))
        part = closed_form(solution, sample, sample.group, rows)
        errors[rows], stds[rows] = part.errors, part.stds
    return HeldOut(errors, stds, refitted=True)
