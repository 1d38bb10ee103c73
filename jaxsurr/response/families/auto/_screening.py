"""Every structure that `auto` considers, fitted to a few hundred rows and ranked by evidence."""

from dataclasses import replace
from itertools import product

from jaxsurr._types import Progress
from jaxsurr.response.families.kriging._kriging import KERNEL_NAMES
from jaxsurr.response.families.kriging._latent import Columns
from jaxsurr.response.families.kriging._parameters import Structure
from jaxsurr.response.families.kriging._search import PILOT_ROWS, Posterior, freedom, search
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.fitting._quasi_newton import Optimum

# A product kernel costs an exponential per input, in fitting and in every prediction.
MOST_PRODUCT_INPUTS = 12
# What each further hyperparameter must add to the log posterior: its Occam factor.
PRICE_OF_FREEDOM = 1.5
# The middle one in smoothness comes first, since its optimum is near those of both the others.
KERNELS = ("matern52", "matern32", "gaussian")
# So many of the best on the pilot's rows are ranked again on all the rows.
RANKED_AGAIN = 8


def screened(sample: Sample, progress: Progress) -> dict[Structure, Optimum]:
    """Each structure's optimum on the first `PILOT_ROWS`, best first by its evidence."""
    optima = _optima(sample[:PILOT_ROWS], progress)
    columns = Columns.of(sample)
    price = {each: PRICE_OF_FREEDOM * freedom(each, columns) for each in optima}
    ranked = sorted(optima, key=lambda each: optima[each].cost + price[each])

    def on_all_rows(structure: Structure) -> float:
        cost = Posterior(structure, sample).costs([optima[structure].vector])[0]
        return float(cost + price[structure])

    if len(sample) > PILOT_ROWS:
        ranked[:RANKED_AGAIN] = sorted(ranked[:RANKED_AGAIN], key=on_all_rows)
    return {structure: optima[structure] for structure in ranked}


def _optima(pilot: Sample, progress: Progress) -> dict[Structure, Optimum]:
    """Each search starts from the optimum of a similar structure, if there is one."""
    shapes = (False, True) if 1 < Columns.of(pilot).inputs <= MOST_PRODUCT_INPUTS else (False,)
    # (warped, transformed). Known noise is in the response's own units, so it bars a transform.
    freedoms = [(False, False), (False, True), (True, True)]
    if pilot.noise is not None and pilot.noise.any():
        freedoms = [(False, False), (True, False)]

    optima: dict[Structure, Optimum] = {}
    for is_product, kernel in product(shapes, KERNELS):
        progress(f"screening {KERNEL_NAMES[kernel]}, {'product' if is_product else 'radial'}")
        optimum = None
        for warped, transformed in freedoms:
            structure = Structure(kernel, is_product, warped, transformed)
            start = optima.get(replace(structure, kernel=KERNELS[0]), optimum)
            optima[structure] = optimum = search(structure, pilot, start)
    return optima
