"""The order of the steps: leave out gross outliers, learn the noise, then find the bounds."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from jaxsurr._types import Floats, Mask, Progress
from jaxsurr.data import Observations
from jaxsurr.response.families.auto._average import toward_average
from jaxsurr.response.families.auto._bounds import piled_up_bounds
from jaxsurr.response.families.auto._noise import with_varying_noise
from jaxsurr.response.families.auto._outliers import MOST_SHARE, contradicted
from jaxsurr.response.fitting._problem import Problem
from jaxsurr.response.fitting._validation import Fitted
from jaxsurr.response.model._batches import mean_in_parts
from jaxsurr.response.model._metrics import Residuals
from jaxsurr.response.model._model import ResponseModel

# Leaving the outliers out must lower the other rows' held-out error by at least this factor.
LEAST_GAIN = 0.98
# Lesser outliers can hide behind the greatest until those have gone.
MOST_PASSES = 3
MOST_NAMED = 30
# In a log, an outlier is beyond both its neighbours by at least this share of its error.
SPIKE = 0.5


def as_measured(
    whole: Problem, fit_rows: Callable[[Problem], Fitted], keep_outliers: bool, progress: Progress
) -> ResponseModel:
    """`auto`'s model. A known noise is taken at its word, so then only the bounds apply."""
    problem = whole
    fitted = fit_rows(problem)
    is_noise_known = whole.observed.noise is not None
    scores = np.zeros(len(whole.sample))
    outliers = np.zeros(len(whole.sample), dtype=bool)
    for _ in range(0 if keep_outliers or is_noise_known else MOST_PASSES):
        (kept,) = np.nonzero(~outliers)
        scores[kept] = problem.in_table_order(contradicted(fitted, int(outliers.sum()), progress))
        if problem.is_log and scores[kept].any():
            scores[kept] *= _is_spike(problem.observed.y, problem.left_out_errors(fitted))
        gross = scores[kept] != 0
        # What sets most of a level's rows apart is that level's own effect.
        scores[kept[problem.is_most_of_a_level(gross)]] = 0.0
        gross = scores[kept] != 0
        if not gross.any() or (outliers.sum() + gross.sum()) > MOST_SHARE * len(outliers):
            break
        cleaned = problem.without(gross)
        if cleaned.is_constant:  # the rows that stand out are all that there is to model
            break
        again = fit_rows(cleaned)
        before = np.linalg.norm(problem.left_out_errors(fitted)[~gross])
        if np.linalg.norm(cleaned.left_out_errors(again)) > LEAST_GAIN * before:
            break
        problem = cleaned
        fitted = again
        outliers[kept] = gross
    if not is_noise_known:
        fitted = with_varying_noise(fitted, problem.unscaled_inputs, progress)
    fitted = toward_average(fitted)

    bounds = piled_up_bounds(problem.observed.y, problem.in_table_order(problem.sample.site))
    model = _with_scores(problem.model("auto", fitted, bounds), scores[~outliers])
    if not outliers.any():
        return model
    whole.warn(_announcement(whole.observed, outliers))
    return _with_outliers(model, whole.observed[outliers], scores[outliers])


def _is_spike(y: Floats, errors: Floats) -> Mask:
    """Whether each sample of a log stands out from those before and after it.

    A response that lags is far from a static model after each step, but is real: it moves from one
    neighbour towards the other.
    """
    beyond_neighbours = y - median_filter(y, 3, mode="mirror")
    return np.asarray(beyond_neighbours * np.sign(errors) > SPIKE * np.abs(errors))


def _announcement(observed: Observations, outliers: Mask) -> str:
    rows = observed.rows[outliers]
    named = ", ".join(map(str, np.sort(rows)[:MOST_NAMED]))
    more = " and those in `outliers`" if len(rows) > MOST_NAMED else ""
    return (
        f"left out {len(rows)} gross outlier(s) of {observed.response!r}, which the other rows "
        f"contradict: row(s) {named}{more}. If they are real, pass keep_outliers=True "
        "(--keep-outliers)."
    )


def _with_outliers(model: ResponseModel, rows: Observations, scores: Floats) -> ResponseModel:
    errors = rows.y - mean_in_parts(model.formula, rows.x)
    outliers = Residuals(rows.rows, rows.y, errors, scores, errors, errors)
    details = model.details._replace(outliers=outliers)
    description = f"{model.description}; {len(errors)} outlier(s) left out"
    summary = replace(model.summary, description=description)
    return ResponseModel(summary, model.formula, lambda: details)


def _with_scores(model: ResponseModel, scores: Floats) -> ResponseModel:
    """An outlier that harms no other row stays in. It is judged by the fit that it did not bend."""
    rows = model.details.residuals
    is_worse = np.abs(scores) > np.abs(rows.studentized)
    rows = replace(rows, studentized=np.where(is_worse, scores, rows.studentized))
    details = model.details._replace(residuals=rows)
    return ResponseModel(model.summary, model.formula, lambda: details)
