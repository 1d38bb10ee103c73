"""`auto`: screen many Kriging structures by their evidence, then cross-validate the finalists."""

from dataclasses import replace

import numpy as np

from jaxsurr._types import Progress
from jaxsurr.response.families.auto._average import central
from jaxsurr.response.families.auto._screening import screened
from jaxsurr.response.families.kriging._kriging import Kriging
from jaxsurr.response.families.kriging._latent import Columns
from jaxsurr.response.families.kriging._search import PILOT_ROWS, freedom
from jaxsurr.response.fitting._folds import FOLDS
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.fitting._quasi_newton import Optimum
from jaxsurr.response.fitting._validation import HeldOut, Tuned, closed_form, refitted

# A product kernel costs an exponential per input in every prediction.
PRODUCT_HANDICAP = 1.01
# With more rows than this, cross-validation chooses better than the structures' average predicts.
MOST_AVERAGED_ROWS = 120
# On few rows the evidence ranks structures less surely, and cross-validation costs less.
FINALISTS = 3
FINALISTS_OF_FEW_ROWS = 5
# With this many groups for each hyperparameter, they flatter the error so little that an estimate
# of it serves to choose. Only the winner's folds are then searched again.
GROUPS_PER_HYPERPARAMETER = 20


def choose(sample: Sample, progress: Progress) -> Tuned:
    """The structure with the least held-out error, its hyperparameters, and that error.

    A short table cannot judge that, and takes the one nearest to the average of them all.
    A long table is searched on a subset, whose error is not the final model's and is left out.
    """
    is_subset = len(sample) > Kriging.search_rows
    sample = sample[: Kriging.search_rows]
    searched = sample.for_search(Kriging.search_rows)
    optima = screened(searched, progress)
    if len(sample) <= MOST_AVERAGED_ROWS:
        progress("averaging the structures")
        nearest = central(optima, sample)
        optimum = optima[nearest.structure]
        return Tuned(nearest, optimum, refitted(nearest, sample, optimum))

    ranked = list(optima)
    finalists = ranked[: FINALISTS if len(sample) > PILOT_ROWS else FINALISTS_OF_FEW_ROWS]
    if all(structure.transformed for structure in finalists):
        # The likelihood rewards a transform for fitting small values; errors count in real units.
        finalists[-1] = next(structure for structure in ranked if not structure.transformed)

    columns = Columns.of(sample)
    most = max(freedom(structure, columns) for structure in finalists) + columns.entries
    is_ample = len(np.unique(searched.group)) >= GROUPS_PER_HYPERPARAMETER * most
    judge = _with_flattery_estimated if is_ample else refitted
    results = []
    for place, structure in enumerate(finalists, 1):
        progress(f"cross-validating finalist {place} of {len(finalists)}")
        learner = Kriging(structure)
        optimum = optima[structure]
        if optimum.rows < len(searched):
            optimum = learner.search(searched, optimum)
        results.append((learner, optimum, judge(learner, sample, optimum)))

    errors = np.array([held_out.errors for *_, held_out in results])
    losses = (errors.T * [PRODUCT_HANDICAP**structure.product for structure in finalists]) ** 2
    best = losses.sum(axis=0).argmin()
    learner, optimum, held_out = results[best]
    if is_subset:
        return Tuned(learner, optimum, None)
    if is_ample:
        held_out = refitted(learner, sample, optimum)
        errors[best] = held_out.errors
    # The winner's own error is flattered by having won: each fold takes the others' winner.
    winners = np.array([losses[sample.fold != fold].sum(axis=0).argmin() for fold in range(FOLDS)])
    nested = winners[sample.fold], np.arange(len(sample))
    # `std` is the winner's, so its scale comes from the winner's own scores.
    return Tuned(learner, optimum, replace(held_out, nested_errors=errors[nested]))


def _with_flattery_estimated(learner: Kriging, sample: Sample, optimum: Optimum) -> HeldOut:
    """Fitting k hyperparameters to n groups lowers the RMSE by about k/n, as in Akaike's rule."""
    held_out = closed_form(learner.solve(sample, optimum), sample, sample.group)
    flattery = freedom(learner.structure, Columns.of(sample)) / len(np.unique(sample.group))
    return replace(held_out, errors=held_out.errors * (1 + flattery))
