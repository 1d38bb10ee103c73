"""`auto`: screen many Kriging structures by their evidence, then cross-validate the finalists."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np

from jaxsurr._types import Progress
from jaxsurr.response.families.kriging._covariance import compile_ahead
from jaxsurr.response.families.kriging._kriging import KERNEL_NAMES, Kriging
from jaxsurr.response.families.kriging._latent import Columns
from jaxsurr.response.families.kriging._parameters import Structure
from jaxsurr.response.families.kriging._search import PILOT_ROWS, Posterior, search
from jaxsurr.response.fitting._folds import FOLDS
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.fitting._quasi_newton import Optimum
from jaxsurr.response.fitting._validation import Tuned, refitted

# A product kernel costs an exponential per input, in fitting and in every prediction.
MOST_PRODUCT_INPUTS = 12
PRODUCT_HANDICAP = 1.01
# On few rows the evidence ranks structures less surely, and cross-validation costs less.
FINALISTS = 3
FINALISTS_OF_FEW_ROWS = 5
# What each further hyperparameter must add to the log posterior: its Occam factor.
PRICE_OF_FREEDOM = 1.5


def choose(sample: Sample, progress: Progress) -> Tuned:
    """The structure with the least error on refitted folds, its hyperparameters, and that error.

    A long table is searched on a subset, whose error is not the final model's and is left out.
    """
    is_subset = len(sample) > Kriging.search_rows
    sample = sample[: Kriging.search_rows]
    searched = sample.for_search(Kriging.search_rows)
    screened = _screen(searched, progress)
    ranked = list(screened)
    finalists = ranked[: FINALISTS if len(sample) > PILOT_ROWS else FINALISTS_OF_FEW_ROWS]
    if all(structure.transformed for structure in finalists):
        # The likelihood rewards a transform for fitting small values; errors count in real units.
        finalists[-1] = next(structure for structure in ranked if not structure.transformed)

    results = []
    for place, structure in enumerate(finalists, 1):
        progress(f"cross-validating finalist {place} of {len(finalists)}")
        learner = Kriging(structure)
        optimum = learner.search(searched, screened[structure])
        results.append((learner, optimum, refitted(learner, sample, optimum)))

    errors = np.array([held_out.errors for *_, held_out in results])
    losses = (errors.T * [PRODUCT_HANDICAP**structure.product for structure in finalists]) ** 2
    learner, optimum, held_out = results[losses.sum(axis=0).argmin()]
    # The winner's own error is flattered by having won: each fold takes the others' winner.
    winners = np.array([losses[sample.fold != fold].sum(axis=0).argmin() for fold in range(FOLDS)])
    nested = winners[sample.fold], np.arange(len(sample))
    # `std` is the winner's, so its scale comes from the winner's own scores.
    honest = replace(held_out, nested_errors=errors[nested])
    return Tuned(learner, optimum, None if is_subset else honest)


def _screen(sample: Sample, progress: Progress) -> dict[Structure, Optimum]:
    """Each structure fitted to a few hundred rows, best first by its evidence on all of them."""
    pilot = sample[:PILOT_ROWS]
    columns = Columns.of(sample)
    shapes = (False, True) if 1 < columns.inputs <= MOST_PRODUCT_INPUTS else (False,)
    # (warped, transformed). Known noise is in the response's own units, so it bars a transform.
    freedoms = [(False, False), (False, True), (True, True)]
    if sample.noise is not None and sample.noise.any():
        freedoms = [(False, False), (True, False)]

    kernels = list(product(shapes, KERNEL_NAMES))
    optima = {}
    costs = {}
    with ThreadPoolExecutor(1) as spare_core:
        compiled = [
            spare_core.submit(compile_ahead, k, p, columns, len(pilot)) for p, k in kernels[1:]
        ]
        for index, (is_product, kernel) in enumerate(kernels):
            progress(f"screening {KERNEL_NAMES[kernel]}, {'product' if is_product else 'radial'}")
            if index:
                compiled[index - 1].result()
            optimum = None
            for warped, transformed in freedoms:
                structure = Structure(kernel, is_product, warped, transformed)
                optima[structure] = optimum = search(structure, pilot, optimum)
                posterior = Posterior(structure, sample)
                freedom = posterior.freedom
                costs[structure] = posterior.cost(optimum.vector) + PRICE_OF_FREEDOM * freedom
    return {structure: optima[structure] for structure in sorted(costs, key=costs.__getitem__)}
