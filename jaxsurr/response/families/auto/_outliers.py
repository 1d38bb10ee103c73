"""Gross outliers: rows far from what the other rows predict, which no neighbour bears out.

Outliers inflate the noise and so hide each other. The doubtful rows are therefore set aside
together, judged by a fit to the rest, and taken back if it explains them, until the set is
stable. These are the concentration steps of least trimmed squares (Rousseeuw and Van Driessen,
2006).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from jaxsurr._neighbours import neighbour_tree
from jaxsurr._types import Floats, Mask, Progress
from jaxsurr.response.families.kriging import Kriging, Structure
from jaxsurr.response.families.kriging._search import PILOT_ROWS
from jaxsurr.response.fitting._learner import Sample, Solution
from jaxsurr.response.fitting._left_out import tiles
from jaxsurr.response.fitting._quasi_newton import Optimum
from jaxsurr.response.fitting._validation import LEAST_STD, Fitted
from jaxsurr.response.model._batches import mean_in_parts
from jaxsurr.response.model._form import Form
from jaxsurr.response.model._metrics import SUSPECT, root_mean_square

# In robust standard deviations. Heavy-tailed noise seldom gets this far.
GROSS = 10.0
# Over the RMS of a few neighbours, which is a less certain measure.
LOCALLY_GROSS = 7.0
# A prediction in this outer share of the responses is at the end of their range.
END_OF_RANGE = 0.03
# With this many clear outliers, or that many likely ones, a table is known to have outliers.
ENOUGH_CLEAR = 2
ENOUGH_LIKELY = 4
LEAST_ROWS = 15
# The spread of a few rows' errors is itself uncertain. At this many rows, the threshold doubles.
FEW_ROWS = 20
MOST_SHARE = 0.25
STEPS = 5
# Among more rows than this, outliers bend the fit too little to hide, and each step takes seconds.
LONG_TABLE = 4000
# The first steps set aside every row past this many standard deviations.
TRIMMING_STEPS = 2
TRIMMED = 2.5
# Doubtful rows that make less than this share of the squared error cannot spoil a fit.
LEAST_INFLUENCE = 0.1
NEIGHBOURS = 12  # that set the local size of errors
NEAREST = 3  # of those, that can bear a row out
# A neighbour whose error is this many standard deviations the same way leans as the row does.
LEANING = 2.0
# Neighbours lie on both sides of a step if one gap is this share of their responses' range, with so
# many of them on each side.
STEP = 0.5
LEAST_BESIDE_STEP = 2
# A row is borne out if the other doubtful rows take away this share of its error.
BORNE_OUT = 0.6
# In a response that spans 2, smaller errors are rounding.
ROUNDING = 1e-6


class _Errors(NamedTuple):
    """Of each row, predicted without it."""

    errors: Floats
    scores: Floats  # over the expected standard deviations
    stds: Floats  # before g⁻¹


def contradicted(fitted: Fitted, found_before: int, progress: Progress) -> Floats:
    """Each gross outlier's error in standard deviations of a fit without it; 0 for other rows."""
    sample = fitted.sample
    nothing = np.zeros(len(sample))
    if len(sample.distinct()) < LEAST_ROWS:
        return nothing
    among_all = _left_out(fitted.solution, sample)
    # A lone row can bend the fit until its error looks expected, so plain errors count too.
    sizes = [np.abs(values) / _spread(values) for values in (among_all.scores, among_all.errors)]
    size = np.maximum(*sizes) * (np.abs(among_all.errors) > ROUNDING)
    doubtful = _largest(size, SUSPECT)
    if np.sum(among_all.errors[doubtful] ** 2) <= LEAST_INFLUENCE * np.sum(among_all.errors**2):
        return nothing

    progress("checking rows that the others contradict")
    structure = fitted.learner.structure
    settings = None
    is_long = len(sample) > LONG_TABLE
    judged = among_all
    scores = judged.scores / _spread(judged.scores)
    for step in range(0 if is_long else STEPS):
        # While outliers may still inflate the spread, lesser errors are set aside too.
        aside = _largest(size, TRIMMED) if step < TRIMMING_STEPS else doubtful
        if not np.ptp(sample.y[~aside]):
            return nothing
        # `auto`'s own choice is to be trusted only once the worst rows have gone.
        if settings is None and not found_before:
            structure, settings = _plain_structure(_rescaled(sample[~aside], sample.y[~aside]))
        judged, settings = _judged_without(aside, fitted, structure, settings)
        scores = judged.scores / _spread(judged.scores[~aside], judged.scores)
        size = np.abs(scores) * (np.abs(judged.errors) > ROUNDING)
        doubtful = _largest(size, SUSPECT)
        if not doubtful.any() or np.array_equal(doubtful, aside):
            break

    is_alone = among_all.errors * np.sign(judged.errors) > (1 - BORNE_OUT) * np.abs(judged.errors)
    form = fitted.solution.form
    points = form.coordinates(sample.u, np) * form.scale

    def isolated(least: float, factor: float) -> Mask:
        return _isolated(doubtful & (np.abs(scores) > least), scores, points, sample.y, factor)

    likely = is_alone & isolated(GROSS, LOCALLY_GROSS)
    gross = likely & _is_beyond_doubt(judged, scores, sample.y, ~doubtful)
    # Once a table is known to have outliers, a further one is likelier than a real extreme.
    if found_before + gross.sum() >= ENOUGH_CLEAR or likely.sum() >= ENOUGH_LIKELY:
        gross = isolated(LOCALLY_GROSS, SUSPECT)
    if is_long and np.sum(judged.errors[gross] ** 2) <= LEAST_INFLUENCE * np.sum(judged.errors**2):
        return nothing  # too little harm to be worth a second fit; they are named as suspects
    return np.where(gross, scores, 0.0)


def _is_beyond_doubt(judged: _Errors, scores: Floats, y: Floats, trusted: Mask) -> Mask:
    # Where the other rows are far, a fit underrates what it does not know.
    least = GROSS * np.sqrt(np.maximum(judged.stds / np.median(judged.stds), 1.0))
    least *= 1 + FEW_ROWS / len(y)
    # It also underrates how steeply a response runs away at the end of its range.
    low, high = np.quantile(y[trusted], [END_OF_RANGE, 1 - END_OF_RANGE])
    predicted = y - judged.errors
    is_running_away = np.where(judged.errors > 0, predicted > high, predicted < low)
    is_far = np.abs(scores) > least * np.where(is_running_away, 2, 1)
    # Steps and kinks give large errors to many rows, which the robust spread does not see.
    latent = judged.scores * judged.stds
    return np.asarray(
        is_far & (np.abs(latent) > GROSS * root_mean_square(latent[np.abs(scores) <= GROSS]))
    )


def _largest(sizes: Floats, least: float) -> Mask:
    return np.asarray(sizes > max(least, np.quantile(sizes, 1 - MOST_SHARE)))


def _spread(values: Floats, among: Floats | None = None) -> float:
    """A standard deviation from the median size; or from the upper quartile's, if that is more."""
    median = np.median(np.abs(values)) / ndtri(0.75)
    quartile = 0.0 if among is None else np.quantile(np.abs(among), 0.75) / ndtri(0.875)
    return float(max(median, quartile, LEAST_STD))


def _left_out(solution: Solution, sample: Sample) -> _Errors:
    # A row that was written down twice must not bear itself out.
    labels = np.unique(np.column_stack([sample.site, sample.y]), axis=0, return_inverse=True)[1]
    errors, variances = solution.left_out(labels, np.arange(len(sample)))
    predicted = solution.form.untransformed(solution.target - errors, np)
    return _errors(solution.form, sample.y, predicted, variances)


def _errors(form: Form, y: Floats, predicted: Floats, variances: Floats) -> _Errors:
    errors = y - predicted
    stds = np.sqrt(np.maximum(variances, LEAST_STD))
    latent = errors / np.maximum(form.slope(predicted), LEAST_STD)
    if form.exponential:  # away from the logarithm's pole, errors are relative
        away = np.sign(form.gain)
        latent = np.where(away * latent > 0, np.sign(latent) * np.log1p(np.abs(latent)), latent)
    return _Errors(errors, latent / stds, stds)


def _rescaled(sample: Sample, by: Floats) -> Sample:
    """With the response in units in which `by` spans [-1, 1]."""
    return replace(sample, y=2 * (sample.y - by.min()) / np.ptp(by) - 1)


def _plain_structure(sample: Sample) -> tuple[Structure, Optimum]:
    pilot = sample.for_search(PILOT_ROWS)
    structures = (Structure(kernel, transformed=True) for kernel in ("matern52", "gaussian"))
    optima = [(structure, Kriging(structure).search(pilot)) for structure in structures]
    return min(optima, key=lambda pair: pair[1].cost)


def _judged_without(
    aside: Mask, fitted: Fitted, structure: Structure, start: Optimum | None
) -> tuple[_Errors, Optimum]:
    """Every row's error, by a fit of one structure to the rows that are not set aside."""
    sample = _rescaled(fitted.sample, fitted.sample.y[~aside])
    rest = sample[~aside]
    searcher = Kriging(structure)
    settings = searcher.search(rest.for_search(searcher.search_rows), start)
    solution = replace(fitted.learner, structure=structure).solve(rest, settings)

    form = solution.form
    u = sample.u[aside]
    parts = tiles(np.arange(len(u)), len(form.weights))
    variances = np.concatenate([solution.variance.at(form.basis(u[rows], np)) for rows in parts])
    found = np.empty((3, len(sample)))
    found[:, aside] = _errors(form, sample.y[aside], mean_in_parts(form, u), variances)
    found[:, ~aside] = _left_out(solution, rest)
    half = np.ptp(fitted.sample.y[~aside]) / 2
    return _Errors(half * found[0], found[1], found[2]), settings


def _isolated(candidates: Mask, scores: Floats, points: Floats, y: Floats, factor: float) -> Mask:
    """The candidates `factor` times further off than their neighbours, and on no real feature."""
    (rows,) = np.nonzero(candidates)
    count = min(NEIGHBOURS, len(points) // 3)
    found = neighbour_tree(points).query(points[rows], 1 + count)[1]
    # Replicates are equally near, so a row need not be the first that it finds.
    near = np.take_along_axis(found, np.argsort(found == rows[:, None], 1, stable=True), 1)[:, :-1]
    leans_alike = (scores[near] * np.sign(scores[rows, None]) > LEANING)[:, :NEAREST]

    # The top of a peak has a skirt all round, and the skirt has the top beside it.
    is_real = np.zeros(len(points), dtype=bool)
    is_real[rows] = leans_alike.all(axis=1)
    while (more := (is_real[near[:, :NEAREST]] & leans_alike).any(axis=1) & ~is_real[rows]).any():
        is_real[rows[more]] = True

    for row, others in zip(rows, near, strict=True):
        trusted = others[~candidates[others]]
        is_real[row] |= _is_on_a_step(y[row], y[trusted])

    isolated = candidates & ~is_real
    squares = np.where(isolated[near], 0.0, scores[near] ** 2)
    local = np.sqrt(squares.sum(axis=1) / np.maximum(np.sum(~isolated[near], axis=1), 1))
    isolated[rows] &= np.abs(scores[rows]) > factor * local
    return isolated


def _is_on_a_step(value: float, neighbours: Floats) -> bool:
    """Whether the neighbours' responses fall into two groups, and the value belongs to one.

    A fit puts a step in slightly the wrong place, and so is far off at the rows closest to it.
    """
    if len(neighbours) < 2 * LEAST_BESIDE_STEP:
        return False
    values = np.sort(np.append(neighbours, value))
    gaps = np.diff(values)
    lower_edge = values[gaps.argmax()]
    below = int(np.count_nonzero(neighbours <= lower_edge))
    fewest = min(below, len(neighbours) - below)
    return fewest >= LEAST_BESIDE_STEP and bool(gaps.max() > STEP * gaps.sum())
