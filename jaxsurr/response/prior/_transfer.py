"""Deciding whether a prior helps, and blending its corrections with the new rows alone."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from jaxsurr._types import Floats, Progress
from jaxsurr.response.fitting._enclosure import varying
from jaxsurr.response.fitting._level_faces import boundary_with_levels
from jaxsurr.response.fitting._problem import Problem
from jaxsurr.response.fitting._quasi_newton import Optimum
from jaxsurr.response.fitting._validation import Tuned, blas_threads, refitted
from jaxsurr.response.model._batches import mean_in_parts
from jaxsurr.response.model._metrics import Residuals, fit_metrics, root_mean_square
from jaxsurr.response.model._model import ResponseModel
from jaxsurr.response.prior._correction import Correction
from jaxsurr.response.prior._formula import Link
from jaxsurr.response.prior._matching import Translation, supported
from jaxsurr.response.prior._model import PREDICTION, Mixing, TransferModel, known_points

MOST_ROWS = 2_000  # each correction has a centre at every row
# What the prior must add to the log evidence, or it is left out: odds of 20 to 1.
LEAST_EVIDENCE = 3.0
# Evidence is overconfident, since no candidate is the truth. So its logarithm is divided by this.
TEMPERATURE = 3.0
MOST_CORRECTIONS = 3
LEAST_WEIGHT = 0.05  # of a part that is worth its time in every prediction
# The odds of the corrections against the rows alone are the ratio of their errors to this power,
# raised by up to this much in the logarithm as the evidence grows to 1 a row.
ERROR_POWER, FAVOUR = 5, 2.0
HEAD_START = 3.0


class Structure(NamedTuple):
    """One way in which the new system may be related to the old."""

    kernel: str
    # How far the logarithm's pole is below the lowest value, in ranges. None for no logarithm.
    clearance: float | None
    is_tied: bool = False  # whether it starts from "the two are the same", or only from "related"
    is_rigid: bool = False  # whether they differ by a gain and an offset at most

    @property
    def head_start(self) -> float:
        """In log evidence, for what it does not leave to be chosen."""
        return HEAD_START * (self.is_tied + self.is_rigid)


STRUCTURES = (
    Structure("matern52", None, is_tied=True, is_rigid=True),
    Structure("matern52", None, is_tied=True),
    Structure("matern52", None),
    Structure("gaussian", None),
    Structure("matern52", 0.5),
    Structure("matern32", 0.5),
    Structure("matern52", 0.05, is_tied=True),
    Structure("matern52", 0.05),
)


@dataclass(frozen=True)
class Candidate:
    """A correction whose settings have been searched."""

    problem: Problem
    link: Link
    learner: Correction
    optimum: Optimum
    cost: float  # by which it is ranked

    def fitted(self, progress: Progress) -> ResponseModel:
        sample = self.problem.sample
        # With rows to spare beyond the search's, the settings cannot flatter the errors.
        is_short = len(sample) <= self.learner.search_rows
        held_out = refitted(self.learner, sample, self.optimum) if is_short else None
        solved = Tuned(self.learner, self.optimum, held_out).solved(sample, progress)
        return self.problem.model("correction", solved)


def check_size(problem: Problem) -> None:
    """Refuse too many rows or too few, before any long fit."""
    problem.limit_rows(MOST_ROWS, "prior")
    inputs = int(varying(problem.observed.x).sum())
    problem.require_rows(inputs + 3, f"a model of {inputs} input(s) and a prior")


def transferred(
    problem: Problem, alone: ResponseModel, prior: Any, way: Translation, seed: int, say: Progress
) -> TransferModel:
    """The prior carried to the rows, as far as they bear it out. `alone` is their own model."""
    whole = problem.observed
    is_outlier = np.zeros(len(whole.y), dtype=bool)
    if (outliers := alone.outlier_rows) is not None:  # a table's index may repeat a row's number
        is_outlier = np.isin(whole.rows, outliers.row) & np.isin(whole.y, outliers.observed)
        problem = problem.without(is_outlier)
    x, y = problem.observed.x, problem.observed.y
    translated: Any = way.of(prior.formula, alone.schema, prior.schema)
    f = mean_in_parts(translated, x)
    of_prior = abs(way.gain) * prior.std(translated.arguments(x, np))
    figures = root_mean_square(of_prior), alone.metrics.held_out_rmse, root_mean_square(y - f)

    share = 0.0
    if not problem.is_constant and np.isfinite(f).all() and varying(f[:, None])[0]:
        say("comparing the rows with the prior")
        old = np.concatenate([f, way.gain * prior.rows.observed + way.offset])
        with blas_threads(0):
            candidates = list(_candidates(problem, f, old, seed))
            evidence = _yardstick(problem) - min(each.optimum.cost for each in candidates)
            if evidence >= LEAST_EVIDENCE:
                kept, weights = _best(candidates)
                corrections = [candidate.fitted(say) for candidate in kept]
                share = _share(_blended(corrections, weights), alone.rows, evidence)
    if not share:
        summary = replace(alone.summary, description=f"{alone.description}; the prior was no help")
        own = ResponseModel(summary, alone.formula, lambda: alone.details)
        return TransferModel(own, Mixing(way, (), (1.0,), *figures), ())

    weights = np.r_[share * weights, 1 - share]
    links = tuple(candidate.link for candidate in kept)
    mixing = Mixing(way, links, tuple(weights.tolist()), *figures)
    members = (prior, *corrections)
    own = _described(alone, [*corrections, alone], weights)
    points = supported(x, alone.schema, known_points(prior), prior.schema, way)
    points = np.random.default_rng(seed).permutation(points)
    details = own.details._replace(boundary=boundary_with_levels(points, alone.schema.discrete))
    if outliers is not None:
        formula: Any = TransferModel(own, mixing, members).formula
        errors = outliers.observed - mean_in_parts(formula, whole.x[is_outlier])
        details = details._replace(
            outliers=replace(outliers, residual=errors, press=errors, held_out=errors)
        )
    return TransferModel(ResponseModel(own.summary, own.formula, lambda: details), mixing, members)


def _structures(problem: Problem) -> Iterator[Structure]:
    """Known noise is in the response's own units, so it bars a logarithm."""
    noise = problem.observed.noise
    return (each for each in STRUCTURES if each.clearance is None or noise is None)


def _link(values: Floats, clearance: float | None) -> Link:
    if clearance is None:
        return Link()
    gap = float(clearance * np.ptp(values))
    return Link(float(values.min() - gap), gap / 4)


def _searched(problem: Problem, learner: Correction) -> Optimum:
    return learner.search(problem.sample.for_search(learner.search_rows))


def _scaled(problem: Problem, values: Any) -> Any:
    """Values of the response as the sample has them, where the rows span [-1, 1]."""
    y = problem.observed.y
    return 2 * (values - y.min()) / np.ptp(y) - 1


def _yardstick(problem: Problem) -> float:
    """The least cost of the same structures without the prior."""
    costs = []
    for kernel, clearance, is_tied, _ in _structures(problem):
        if not is_tied:
            pole = _link(problem.sample.y, clearance).pole
            learner = Correction(kernel, pole, has_prior=False)
            costs.append(_searched(problem, learner).cost)
    return min(costs)


def _candidates(problem: Problem, f: Floats, old: Floats, seed: int) -> Iterator[Candidate]:
    """`f` is the prior at the rows, and `old` all the values that it is known to take."""
    rows = problem.observed
    units = (*rows.units[:-1], "", *rows.units[-1:])
    for structure in _structures(problem):
        kernel, clearance, is_tied, is_rigid = structure
        link = _link(np.concatenate([old, rows.y]) if is_tied else old, clearance)
        of_response = link if is_tied else _link(rows.y, clearance)
        extended = replace(
            rows,
            inputs=(*rows.inputs, PREDICTION),
            x=link.appended(rows.x, f, np),
            units=units,
            levels=rows.levels and (*rows.levels, None),
        )
        own = Problem(extended, problem.is_log, seed)
        pole = None if of_response.pole is None else _scaled(problem, of_response.pole)
        expected = None
        if is_tied:
            sample = own.sample
            z = own.in_table_order(sample.u[:, -1 - sum(sample.categories)])
            unchanged = Link(pole).of(_scaled(problem, f), np)
            slope, intercept = np.polyfit(z, unchanged, 1)
            expected = (float(intercept), float(slope))
        learner = Correction(kernel, pole, expected, is_rigid)
        optimum = _searched(own, learner)
        yield Candidate(own, link, learner, optimum, optimum.cost - structure.head_start)


def _best(candidates: list[Candidate]) -> tuple[list[Candidate], Floats]:
    """The likeliest few, with their weights."""
    ranked = sorted(candidates, key=lambda each: each.cost)[:MOST_CORRECTIONS]
    scores = -np.array([each.cost for each in ranked]) / TEMPERATURE
    count = np.sum(softmax(scores) >= LEAST_WEIGHT)
    return ranked[:count], softmax(scores[:count])


def _share(with_prior: Residuals, alone: Residuals, evidence: float) -> float:
    """The corrections' weight, from each side's held-out errors and the prior's log evidence.

    The errors' mean size is compared, since one row can decide their mean square.
    """

    def size(errors: Floats) -> float:
        return max(float(np.abs(errors).mean()), sys.float_info.min)

    log_ratio = math.log(size(alone.held_out)) - math.log(size(with_prior.held_out))
    # Noise is in both sides' errors, and makes them look more alike than the models are.
    noise_share = min(size(with_prior.residual) / size(with_prior.press), 1.0)
    favour = FAVOUR * min(evidence / len(alone.row), 1.0) * math.sqrt(noise_share)
    share = float(expit(ERROR_POWER * log_ratio + favour))
    return share if LEAST_WEIGHT <= share <= 1 - LEAST_WEIGHT else float(round(share))


def _blended(models: list[ResponseModel], weights: Floats) -> Residuals:
    """The errors of the weighted sum of some models of the same rows."""

    def summed(name: str) -> Floats:
        return np.asarray(weights @ [getattr(model.rows, name) for model in models])

    errors = {name: summed(name) for name in ("residual", "press", "held_out", "studentized")}
    return replace(models[0].rows, **errors)


def _described(alone: ResponseModel, parts: list[ResponseModel], weights: Floats) -> ResponseModel:
    """The model of the rows alone, with the summary and the errors of the whole blend."""
    rows = _blended(parts, weights)

    def bounded(errors: Floats) -> Floats:
        predicted = rows.observed - errors
        return np.asarray(errors + (predicted - alone.formula.bounded(predicted, np)))

    rows = replace(
        rows, **{n: bounded(getattr(rows, n)) for n in ("residual", "press", "held_out")}
    )
    parameters = weights @ [part.metrics.parameters for part in parts]
    metrics = fit_metrics(rows, parameters, parts[0].metrics.held_out_method)
    between = [part.metrics.between_levels_rmse or part.metrics.held_out_rmse for part in parts]
    if alone.metrics.between_levels_rmse is not None:
        metrics = replace(metrics, between_levels_rmse=float(weights @ between))
    description = "the prior, corrected by Kriging"
    if rest := weights[-1]:
        description = f"{1 - rest:.0%} {description}, and {rest:.0%} {alone.description}"
    summary = replace(alone.summary, description=description, metrics=metrics)
    return ResponseModel(summary, alone.formula, lambda: alone.details._replace(residuals=rows))
