"""Kriging as a learner: hyperparameters by search, then the fitted form."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices
from jaxsurr.response.families.kriging._coordinates import Coordinates
from jaxsurr.response.families.kriging._evaluator import Evaluator, solved
from jaxsurr.response.families.kriging._latent import Columns
from jaxsurr.response.families.kriging._likelihood import NUGGET, Likelihood, Rows
from jaxsurr.response.families.kriging._parameters import Parameters, Structure
from jaxsurr.response.families.kriging._search import search, search_afresh, search_folds
from jaxsurr.response.families.kriging.equations._accelerated import (
    AcceleratedSystem,
    accelerator_for_rows,
)
from jaxsurr.response.families.kriging.equations._covariance import TILE, TiledSystem
from jaxsurr.response.fitting._learner import Sample, Solution
from jaxsurr.response.fitting._left_out import KernelSmoother
from jaxsurr.response.fitting._quasi_newton import Optimum
from jaxsurr.response.fitting._validation import Folds, HeldOut
from jaxsurr.response.model._form import Form, Variance
from jaxsurr.response.model._kernels import DISTANCE_FACTORS
from jaxsurr.response.model._monomials import terms_up_to

KERNEL_NAMES = {"matern32": "Matérn 3/2", "matern52": "Matérn 5/2", "gaussian": "Gaussian"}
TRENDS = ("constant", "linear", "quadratic")
# A transform with less bend is a straight line to 1%, which exp would only round.
LEAST_RESPONSE_BEND = 0.01
# Tried in turn until K can be factorised, before a last resort of one.
NUGGETS = NUGGET * 10.0 ** np.arange(10)


@dataclass(frozen=True)
class Kriging:
    """Exact Kriging, with a centre at every row."""

    structure: Structure
    search_rows: int = 1500
    takes_weights = True

    def search(self, sample: Sample, start: Optimum | None = None) -> Optimum:
        return search(self.structure, sample, start)

    def search_each(self, samples: Sequence[Sample]) -> list[Optimum]:
        """Of short samples with the same columns."""
        return search_afresh(self.structure, samples)

    def refit(self, each: Sequence[Folds[Optimum]]) -> Iterator[list[HeldOut]]:
        optima = iter(search_folds(self.structure, each))
        for folds in each:
            yield list(self._held_out(folds, [next(optima) for _ in folds.rows]))

    def _held_out(self, folds: Folds[Optimum], optima: list[Optimum]) -> Iterator[HeldOut]:
        """A short sample's equations are solved in one batch, and no form is made of them."""
        sample = folds.sample
        if len(sample) > TILE or self.structure.transformed:
            yield from (folds.held_out(self, own, fold) for fold, own in enumerate(optima))
            return
        evaluate = Evaluator(self.structure, [sample], Rows.to_solve)
        answers = evaluate(solved, [0] * len(optima), [own.vector for own in optima])
        for fold, (own, answer) in enumerate(zip(optima, answers, strict=True)):
            equations = _Smoothed(sample, Parameters.of(own.vector, sample), *answer)
            if np.isfinite(equations.variance.level):
                errors, variances = equations.left_out(sample.group, folds.rows[fold])
                yield HeldOut(errors, np.sqrt(variances), refitted=False)
            else:  # K needs a larger nugget
                yield folds.held_out(self, own, fold)

    def solve(self, sample: Sample, settings: Optimum) -> Solution:
        theta = Parameters.of(settings.vector, sample)
        structure = straightened(self.structure, theta)
        terms = terms_up_to(structure.trend_degree, sample.u)
        at = _evaluate_surely(structure, theta, sample, terms)
        equations = _Smoothed(sample, theta, *solved(at))
        smoother = equations.smoother
        weights = Weights(
            centres=at.u,
            share=at.share,
            weights=smoother.weights,
            terms=terms,
            coefficients=at.system.coefficients,
            variance=equations.variance,
            z=at.z,
            residuals=at.noise * smoother.weights,
            parameters=len(sample) - float(at.noise @ smoother.diagonal),
            left_out=equations.left_out,
            noise_share=min(1.0, equations.variance.noise * np.median(smoother.diagonal)),
        )
        return solution(structure, theta, sample, weights)


class _Smoothed:
    """What follows from a sample's `solved` equations: its variance and its left-out errors."""

    def __init__(self, sample: Sample, theta: Parameters, *answer: Any) -> None:
        weights, factor, noise, level = answer
        signs = np.where(np.arange(len(factor)) < len(sample), -1.0, 1.0)
        new_noise = NUGGET + np.exp(theta.log_noise) if sample.noise is None else noise.mean()
        self.smoother = KernelSmoother(weights, factor, signs)
        self.variance = Variance(factor, signs, prior=1.0, noise=new_noise, level=float(level))
        # The variance wanted is that of a new observation, not of a row with its own noise.
        self._surplus = (noise - new_noise) * (sample.noise is None)

    def left_out(self, labels: Indices, rows: Indices) -> tuple[Floats, Floats]:
        errors, variances = self.smoother.left_out(labels, rows)
        return errors, self.variance.level * np.maximum(variances - self._surplus[rows], NUGGET)


class Weights(NamedTuple):
    """Kriging equations solved for z, the response as the likelihood sees it."""

    centres: Float[np.ndarray, "m d"]
    share: Float[np.ndarray, " d"] | None
    weights: Float[np.ndarray, " m"]
    terms: Indices
    coefficients: Float[np.ndarray, " p"]
    variance: Variance
    z: Float[np.ndarray, " n"]
    residuals: Float[np.ndarray, " n"]
    parameters: float
    left_out: Callable[[Indices, Indices], tuple[Floats, Floats]]
    noise_share: float  # of a held-out error's variance


def straightened(structure: Structure, theta: Parameters) -> Structure:
    """The structure, without its transform if that came out a straight line."""
    return (
        replace(structure, transformed=False)
        if abs(theta.response_bend) < LEAST_RESPONSE_BEND
        else structure
    )


def solution(structure: Structure, theta: Parameters, sample: Sample, solved: Weights) -> Solution:
    """The fitted form of solved equations."""
    # The likelihood saw the logarithm rescaled to [-1, 1]; the form holds the logarithm itself.
    unit = theta.response_bend / 2 if structure.transformed else 1.0
    origin = 1.0 if structure.transformed else 0.0

    def left_out(labels: Indices, rows: Indices) -> tuple[Floats, Floats]:
        errors, variances = solved.left_out(labels, rows)
        return unit * errors, unit**2 * variances

    columns = Columns.of(sample)
    bend, latent = Coordinates.of(structure, columns).input_map(theta)
    constant = sample.u.shape[1]  # a term's index of 1, which comes after any latent coordinates
    form = Form(
        kernel=structure.kernel,
        bend=bend,
        latent=latent,
        blocks=columns.blocks,
        scale=columns.scales(theta.log_scale) * DISTANCE_FACTORS[structure.kernel],
        share=solved.share,
        centres=solved.centres,
        weights=unit * solved.weights,
        terms=np.where(solved.terms == constant, solved.centres.shape[1], solved.terms),
        coefficients=unit * (solved.coefficients + origin * np.eye(1, len(solved.terms))[0]),
    )
    plain = Solution(
        form=form,
        variance=replace(solved.variance, level=unit**2 * solved.variance.level),
        target=unit * (solved.z + origin),
        residuals=unit * solved.residuals,
        parameters=solved.parameters,
        left_out=left_out,
        description=_describe(structure)
        + ", levels on latent coordinates" * bool(np.any(theta.latent)),
    )
    if structure.transformed:
        return _exponentiated(plain, sample, theta.response_bend, solved.noise_share)
    return plain


def _evaluate_surely(
    structure: Structure, theta: Parameters, sample: Sample, terms: Indices
) -> Likelihood:
    """Rows that the search never saw can make K singular; more noise always cures that."""
    rows = Rows.to_solve(sample, terms)
    coordinates = Coordinates.of(structure, Columns.of(sample))
    device = accelerator_for_rows(len(sample))
    system = TiledSystem if device is None else partial(AcceleratedSystem, device)
    evaluate = partial(Likelihood, coordinates, rows, theta, partial(system, structure.kernel))
    for nugget in NUGGETS:
        try:
            return evaluate(nugget=nugget)
        except np.linalg.LinAlgError:
            continue
    return evaluate(nugget=1.0)


def _exponentiated(solution: Solution, sample: Sample, bend: float, noise_share: float) -> Solution:
    """Undo the logarithm so that the model gives a mean, where exp alone would give a median.

    The correction makes held-out predictions add up to the observed total. Only the share of
    their error that is noise counts, so a model of exact data still passes through them.
    """
    errors, _ = solution.left_out(sample.site, np.arange(len(sample)))
    ratio = np.exp(solution.target).sum() / np.exp(solution.target - errors).sum()
    rate = np.expm1(bend) / 2
    form = replace(
        solution.form, exponential=True, offset=-1 - 1 / rate, gain=ratio**noise_share / rate
    )
    return replace(solution, form=form)


def _describe(structure: Structure) -> str:
    shape = "product over inputs" if structure.product else "radial"
    scales = "one length scale" if structure.shared_scale else "a length scale per input"
    trend = TRENDS[structure.trend_degree]
    return f"Kriging, {KERNEL_NAMES[structure.kernel]} kernel ({shape}), {scales}, {trend} trend"
