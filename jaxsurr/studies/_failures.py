"""Where a simulator fails, learned from the runs that did and did not.

Success is a response of 1 or 0, and Kriging of it finds the inputs that failure depends on. Runs
that fail at random rule out no region.
"""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from jaxsurr._errors import DataWarning
from jaxsurr._types import Floats
from jaxsurr.response import ResponseSurrogate, fit

# A point is not worth trying if its chance is under this share of a usual successful run's.
LEAST_CHANCE = 0.75
# From there its worth grows with this power, since a model is least sure just where runs fail.
CAUTION = 2
# Ranks the points that are not worth trying, in case there are no others.
LAST_RESORT = 1e-12
# If so many failures do not predict each other, they are random. Fewer may be a region's first.
ENOUGH_FAILURES = 5


def worth_trying(model: ResponseSurrogate, failed: Floats, x: Floats, seed: int) -> Floats:
    """For each point: 1 if a run is as likely to succeed as the model's were, down to about 0."""
    names = tuple(f"x{j}" for j in range(x.shape[1]))
    table = replace(model.schema, names=names).table(np.vstack([model.points, failed]))
    table["success"] = np.arange(len(table)) < len(model.points)
    coded = [names[j] for j, levels in model.schema.discrete.items() if not levels.is_ordered]
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # of random failures
        options: dict[str, Any] = {
            "model": "matern32",
            "categorical": coded,
            "missing": [],
            "seed": seed,
        }
        success = fit(table, response="success", inputs=names, **options)
    is_useless = success.metrics.held_out_rmse >= success.rows.observed.std()
    if is_useless and len(failed) >= ENOUGH_FAILURES:
        return np.ones(len(x))
    usual = np.median(success.predict(table[table["success"]]))
    chance = success.predict(replace(model.schema, names=names).table(x)) / usual
    margin = np.clip((chance - LEAST_CHANCE) / (1 - LEAST_CHANCE), 0, 1)
    return np.asarray(margin**CAUTION + LAST_RESORT * np.exp(chance))
