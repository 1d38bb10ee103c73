"""How many rows of a log are worth having as independent observations."""

from dataclasses import replace
from typing import Any

from jaxsurr.response.fitting._learner import Learner, Sample
from jaxsurr.response.fitting._validation import refitted

TRIAL_ROWS = 1500
# Each thinning gives up detail, and a few blocks are a noisy judge: it must gain this much.
HANDICAP = 1.05


def thinned(learner: Learner[Any], sample: Sample) -> Sample:
    """The sample with `independent_rows` set to the count that does best on held-out blocks.

    Neighbouring rows of a log share their errors. A search over all of them takes that drift for
    detail of the response, and fits it.
    """
    trial = sample[:TRIAL_ROWS]
    fewest = 30 + 5 * sample.u.shape[1]
    counts = [len(trial) // 3**step for step in range(5) if len(trial) // 3**step >= fewest]

    def error(count: int) -> float:
        thin = replace(trial, independent_rows=count)
        settings = learner.search(thin.for_search(learner.search_rows))
        return refitted(learner, thin, settings).rmse * HANDICAP ** counts.index(count)

    return replace(sample, independent_rows=min(counts, key=error)) if counts else sample
