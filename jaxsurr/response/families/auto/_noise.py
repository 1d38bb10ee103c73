"""Noise that varies with the inputs, learned from the errors on held-out rows.

Its logarithm is a sum of piecewise linear functions, of the inputs that the errors vary with.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtri

from jaxsurr._types import Floats, Indices, Progress
from jaxsurr.response.fitting._learner import Sample, Solution
from jaxsurr.response.fitting._validation import Fitted, closed_form, refitted
from jaxsurr.response.model._form import NoiseProfile

KNOTS = 6
MOST_INPUTS = 4
LEAST_ROWS = 30
MOST_ROWS = 20_000  # that the profile is fitted to
# The chance that even noise is taken further than the first test.
SIGNIFICANCE = 0.01
# Below this share of a held-out error's variance, noise is not what sets its size.
LEAST_NOISE_SHARE = 0.25
# Errors are taken as Student's t, so that a few large ones do not shape the profile.
DEGREES_OF_FREEDOM = 8
# Prior standard deviations of the log variance's steps between knots, and of their changes.
STEP = 2.0
BEND = 1.25
# And of the values themselves, which only settles which input's function carries the constant.
LEVEL = 10.0
LARGEST_LOG = 30  # keeps exp finite during the search
# Weighting the rows must lower the held-out errors, each over its noise, by this factor. The plain
# RMSE is mostly the noisiest rows' own noise, and may rise by the other, which is within chance.
LEAST_GAIN = 0.995
MOST_LOSS = 1.01


def with_varying_noise(fitted: Fitted, x: Floats, progress: Progress) -> Fitted:
    """The fit with a noise profile over the unscaled inputs `x`, if one predicts errors better."""
    sample, learner = fitted.sample, fitted.learner
    errors, noise, of_mean = _held_out(fitted.solution, sample)
    if len(sample) < LEAST_ROWS or np.median(noise / (noise + of_mean)) < LEAST_NOISE_SHARE:
        return fitted
    if not len(inputs := _suspected(x[:MOST_ROWS], np.abs(errors) / np.sqrt(noise + of_mean))):
        return fitted

    progress("learning how the noise varies")
    knots = np.array([_knots(x[:, j]) for j in inputs])
    hats = _hats(x[:MOST_ROWS, inputs], knots)
    # So far the variance of the mean assumes even noise, so it is scaled along with the noise.
    total = noise + of_mean
    if not _predicts_other_folds(hats, sample.fold[:MOST_ROWS], errors, total):
        return fitted

    if learner.takes_weights:
        rough = NoiseProfile(inputs, knots, _log_variances(hats, errors, total)).at(x)
        weighted = replace(sample, relative_noise=rough / rough.mean())
        settings = learner.search(weighted.for_search(learner.search_rows), fitted.settings)
        solution = learner.solve(weighted, settings)
        before, after = (closed_form(s, sample, sample.group) for s in (fitted.solution, solution))
        gain = np.sqrt(np.sum(after.errors**2 / rough) / np.sum(before.errors**2 / rough))
        if gain < LEAST_GAIN and after.rmse < MOST_LOSS * before.rmse:
            held_out = refitted(learner, weighted, settings) if fitted.held_out.refitted else after
            fitted = Fitted(weighted, learner, settings, solution, held_out)
            errors, noise, of_mean = _held_out(solution, sample)

    profile = NoiseProfile(inputs, knots, _log_variances(hats, errors, noise, of_mean))
    return replace(fitted, noise_profile=profile)


def _held_out(solution: Solution, sample: Sample) -> tuple[Floats, float, Floats]:
    """Errors before g⁻¹, the even noise in their variance, and the rest of that variance."""
    errors, variances = solution.left_out(sample.group, np.arange(min(len(sample), MOST_ROWS)))
    noise = float(solution.variance.level * solution.variance.noise)
    return errors, noise, np.maximum(variances - noise, 0.0)


def _knots(values: Floats) -> Floats:
    return np.quantile(np.unique(values), np.linspace(0, 1, KNOTS))


def _hats(x: Floats, knots: Floats) -> Floats:
    """(rows, inputs, knots): the hat functions, which interpolate linearly between the knots."""
    pairs = zip(x.T, knots, strict=True)
    hats = [[np.interp(column, own, unit) for unit in np.eye(KNOTS)] for column, own in pairs]
    return np.moveaxis(np.array(hats), 2, 0)


def _suspected(x: Floats, sizes: Floats) -> Indices:
    """Inputs along which the errors' ranks trend or bend: Breusch and Pagan's test, on ranks."""
    ranks = _ranks(sizes.round(9))
    ranks = (ranks - ranks.mean()) / (ranks.std() or 1.0)
    excess = np.zeros(x.shape[1])
    for j in np.flatnonzero(np.ptp(x, axis=0)):
        places = _ranks(x[:, j])
        for degree in (1, 3):
            powers = np.vander(places, degree + 1)
            explained = np.sum((powers @ np.linalg.lstsq(powers, ranks)[0]) ** 2)
            excess[j] = max(excess[j], explained / chdtri(degree, SIGNIFICANCE / x.shape[1] / 2))
    strongest = np.argsort(-excess)[:MOST_INPUTS]
    return np.sort(strongest[excess[strongest] > 1])


def _ranks(values: Floats) -> Floats:
    """From -1 to 1, and equal for ties."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / len(values) - 1


def _predicts_other_folds(hats: Floats, fold: Indices, errors: Floats, variances: Floats) -> bool:
    """Whether a profile beats a constant on rows that it was not fitted to."""
    gain = 0.0
    for held in (fold == k for k in np.unique(fold)):
        for sign, basis in ((-1, hats), (1, np.full_like(hats[:, :1], 1 / KNOTS))):
            values = _log_variances(basis[~held], errors[~held], variances[~held])
            predicted = variances[held] * np.exp(np.tensordot(basis[held], values))
            gain += sign * _negative_log_density(errors[held], predicted).sum()
    return gain > 0


def _log_variances(
    hats: Floats, errors: Floats, noise: Floats | float, of_mean: Floats | float = 0.0
) -> Floats:
    """(inputs, knots): the most probable f, if the variances are of_mean + noise × exp(hats·f)."""
    steps, bends = (np.diff(np.eye(KNOTS), order, axis=0) for order in (1, 2))
    penalty = steps.T @ steps / STEP**2 + bends.T @ bends / BEND**2 + np.eye(KNOTS) / LEVEL**2
    penalty = np.asarray(np.kron(np.eye(hats.shape[1]), penalty), float)
    basis = hats.reshape(len(hats), -1)
    # Scaled so that a unit variance is the t distribution's.
    squares = errors**2 / (DEGREES_OF_FREEDOM - 2)

    def cost(values: Floats) -> tuple[float, Floats]:
        local = noise * np.exp(np.clip(basis @ values, -LARGEST_LOG, LARGEST_LOG))
        variances = of_mean + local
        by_log_variance = (1 - (DEGREES_OF_FREEDOM + 1) * squares / (variances + squares)) / 2
        gradient = (by_log_variance * local / variances) @ basis + penalty @ values
        misfit = _negative_log_density(errors, variances).sum()
        return misfit + values @ penalty @ values / 2, gradient

    found = minimize(cost, np.zeros(basis.shape[1]), jac=True, method="L-BFGS-B")
    return np.asarray(found.x).reshape(hats.shape[1:])


def _negative_log_density(errors: Floats, variances: Floats) -> Floats:
    """-log of the t density with these variances, up to a constant."""
    tails = np.log1p(errors**2 / (DEGREES_OF_FREEDOM - 2) / variances)
    return np.asarray(np.log(variances) + (DEGREES_OF_FREEDOM + 1) * tails) / 2
