"""Errors on rows that a model did not see, and the scale that they give its `std`."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, runtime_checkable

import chex
import numpy as np
from scipy.special import ndtri

from jaxsurr._blas import serial_blas
from jaxsurr._types import Floats, Indices, Progress
from jaxsurr.response.fitting._learner import Learner, Sample, Solution
from jaxsurr.response.model._form import NoiseProfile

# Quantiles about the 95th: their mean is steadier than that one alone.
LEVELS = np.linspace(0.90, 0.97, 8)
# Every fold helped to pick the model, which on a short table costs a few points of coverage.
# So `std` is widened by this many parts in the number of rows, and more for a noise profile.
CAUTION = 6
CAUTION_PER_KNOT = 2
LEAST_STD = 1e-100  # keeps an exact fit's scores finite
# A fold needs this many distinct rows for its settings to be searched again.
LEAST_FOLD_ROWS = 4
# On smaller matrices BLAS's idle threads, which spin, cost XLA more than they save.
SERIAL_ROWS = 1200
# A log is thinned by this factor at a time, judged on this many rows. Each thinning gives up
# detail, and a few blocks are a noisy judge, so it must lower the error by the third factor.
THINNING = 3
THINNING_ROWS = 1500
THINNING_HANDICAP = 1.05


@dataclass(frozen=True)
class HeldOut:
    """The errors of cross-validation, for each row of a sample."""

    errors: Floats  # observed less predicted
    stds: Floats  # that the model expected of them
    refitted: bool
    # Where these errors chose the model among others: errors of a choice made without each fold.
    nested_errors: Floats | None = None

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


class Tuned(NamedTuple):
    """A learner with its settings, and their errors if those came from refitted folds."""

    learner: Any
    settings: Any
    held_out: HeldOut | None

    def solved(self, sample: Sample, progress: Progress) -> Fitted:
        if len(sample) > SERIAL_ROWS:
            progress(f"solving for all {len(sample):,} rows")
        with blas_threads(len(sample)):
            solution = self.learner.solve(sample, self.settings)
            held_out = self.held_out or closed_form(solution, sample, sample.group)
        # A learner's slip would otherwise broadcast into a wrong error, or a wrong std.
        chex.assert_shape([solution.target, solution.residuals, held_out.errors], (len(sample),))
        form = solution.form
        columns = sample.u.shape[1] + (0 if form.latent is None else form.latent.shape[1])
        chex.assert_shape(form.centres, (form.centre_count, columns))
        return Fitted(sample, self.learner, self.settings, solution, held_out)


def blas_threads(rows: int) -> AbstractContextManager[None]:
    """As many as help matrices of this size."""
    return serial_blas(rows <= SERIAL_ROWS)


def closed_form(
    solution: Solution, sample: Sample, labels: Indices, rows: Indices | None = None
) -> HeldOut:
    """Weights fitted without the rows of each label in turn; the settings stay as they are."""
    rows = np.arange(len(sample)) if rows is None else rows
    errors, variances = solution.left_out(labels, rows)
    predicted = solution.form.untransformed(solution.target[rows] - errors, np)
    stds = solution.form.slope(predicted) * np.sqrt(variances)
    return HeldOut(sample.y[rows] - predicted, np.maximum(stds, LEAST_STD), refitted=False)


class Folds[Settings](NamedTuple):
    """A sample to be refitted, from the settings that were found on the `searched` part of it."""

    sample: Sample
    searched: Sample
    start: Settings
    trainings: list[Sample]  # that part without each fold
    rows: list[Indices]  # of the sample, in each fold

    @classmethod
    def of(cls, sample: Sample, search_rows: int, start: Settings) -> "Folds[Settings]":
        searched = sample.for_search(search_rows)
        labels = np.unique(sample.fold)
        trainings = [searched[searched.fold != fold] for fold in labels]
        rows = [np.flatnonzero(sample.fold == fold) for fold in labels]
        return cls(sample, searched, start, trainings, rows)

    @property
    def can_be_searched(self) -> bool:
        return all(len(training.distinct()) >= LEAST_FOLD_ROWS for training in self.trainings)

    def held_out(self, learner: Learner[Settings], settings: Settings, fold: int) -> HeldOut:
        """Of one fold's rows, with the settings that were found without them."""
        solution = learner.solve(self.sample, settings)
        return closed_form(solution, self.sample, self.sample.group, self.rows[fold])


@runtime_checkable
class RefitsTogether[Settings](Protocol):
    """A learner that is faster with all the folds of some samples at once."""

    def refit(self, each: Sequence[Folds[Settings]]) -> Iterable[Iterable[HeldOut]]:
        """For each sample, the errors of each of its folds."""


def refitted[Settings](learner: Learner[Settings], sample: Sample, settings: Settings) -> HeldOut:
    """Each row predicted by settings chosen without its fold, and weights without its group."""
    return each_refitted(learner, [sample], [settings])[0]


def each_refitted[Settings](
    learner: Learner[Settings], samples: Sequence[Sample], settings: Sequence[Settings]
) -> list[HeldOut]:
    """`refitted`, for samples with the same columns."""
    pairs = zip(samples, settings, strict=True)
    each = [Folds.of(sample, learner.search_rows, start) for sample, start in pairs]
    searchable = [folds for folds in each if folds.can_be_searched]
    if searchable and isinstance(learner, RefitsTogether):
        found = iter(learner.refit(searchable))
    else:
        found = (_one_fold_at_a_time(learner, folds) for folds in searchable)

    def joined(folds: Folds[Settings]) -> HeldOut:
        sample = folds.sample
        if not folds.can_be_searched:
            return closed_form(learner.solve(sample, folds.start), sample, sample.group)
        errors, stds = np.empty((2, len(sample)))
        for rows, part in zip(folds.rows, next(found), strict=True):
            errors[rows], stds[rows] = part.errors, part.stds
        return HeldOut(errors, stds, refitted=True)

    return list(map(joined, each))


def _one_fold_at_a_time[Settings](
    learner: Learner[Settings], folds: Folds[Settings]
) -> Iterable[HeldOut]:
    for fold, training in enumerate(folds.trainings):
        yield folds.held_out(learner, learner.search(training, folds.start), fold)


def thinned(learner: Learner[Any], sample: Sample) -> Sample:
    """The sample with `independent_rows` set to the count that does best on held-out blocks.

    Neighbouring rows of a log share their errors. A search over all of them takes that drift for
    detail of the response, and fits it.
    """
    trial = sample[:THINNING_ROWS]
    fewest = 30 + 5 * sample.u.shape[1]  # enough to search a length scale for each input
    counts = [n for step in range(5) if (n := len(trial) // THINNING**step) >= fewest]

    def error(count: int) -> float:
        thin = replace(trial, independent_rows=count)
        settings = learner.search(thin.for_search(learner.search_rows))
        return refitted(learner, thin, settings).rmse * THINNING_HANDICAP ** counts.index(count)

    return replace(sample, independent_rows=min(counts, key=error)) if counts else sample
