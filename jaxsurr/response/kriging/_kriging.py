"""Kriging as a learner: hyperparameters by search, then the fitted form."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from jaxsurr._types import Floats, Indices
from jaxsurr.response._form import Form, Variance
from jaxsurr.response._kernels import DISTANCE_FACTORS
from jaxsurr.response._learner import Sample, Solution
from jaxsurr.response._left_out import KernelSmoother
from jaxsurr.response.kriging._likelihood import NUGGET, Evaluation, Likelihood, nonzero
from jaxsurr.response.kriging._parameters import Parameters, Structure
from jaxsurr.response.kriging._search import Optimum, search

KERNEL_NAMES = {"matern32": "Matérn 3/2", "matern52": "Matérn 5/2", "gaussian": "Gaussian"}
TRENDS = ("constant", "linear", "quadratic")


@dataclass(frozen=True)
class Kriging:
    structure: Structure
    search_rows: int = 1500

    def search(self, sample: Sample, start: Optimum | None = None) -> Optimum:
        return search(self.structure, sample, start)

    def solve(self, sample: Sample, settings: Optimum) -> Solution:
        theta, structure, n = Parameters.of(settings.vector), self.structure, len(sample)
        if abs(theta.response_bend) < 0.01:  # a straight line, which exp would only round
            structure = replace(structure, transformed=False)
        likelihood = Likelihood(structure, sample)
        at = _evaluate_surely(likelihood, theta)
        weights, factor = at.system.weights, at.system.inverse_factor()
        signs = np.where(np.arange(len(factor)) < n, -1.0, 1.0)
        smoother = KernelSmoother(weights, factor, signs)

        # The likelihood saw the logarithm rescaled to [-1, 1]; the form holds the logarithm itself.
        unit, origin = (theta.response_bend / 2, 1.0) if structure.transformed else (1.0, 0.0)
        level = at.signal_variance * unit**2
        new_noise = NUGGET + np.exp(theta.log_noise) if sample.noise is None else at.noise.mean()

        def left_out(labels: Indices, rows: Indices) -> tuple[Floats, Floats]:
            errors, variances = smoother.left_out(labels, rows)
            surplus = (at.noise - new_noise)[rows] if sample.noise is None else 0.0
            return unit * errors, level * np.maximum(variances - surplus, NUGGET)

        form = Form(
            kernel=structure.kernel,
            bend=nonzero(theta.bend) if structure.warped else None,
            scale=np.exp(theta.log_scale) * DISTANCE_FACTORS[structure.kernel],
            share=at.share,
            centres=at.u,
            weights=unit * weights,
            terms=likelihood.terms,
            coefficients=unit * (at.system.coefficients + origin * np.eye(1, len(factor) - n)[0]),
        )
        solution = Solution(
            form=form,
            variance=Variance(factor, signs, prior=1.0, noise=new_noise, level=level),
            target=unit * (at.z + origin),
            residuals=unit * at.noise * weights,
            parameters=n - float(at.noise @ smoother.diagonal),
            left_out=left_out,
            description=_describe(structure),
        )
        if structure.transformed:
            noise_share = min(1.0, new_noise * np.median(smoother.diagonal))
            return _exponentiated(solution, sample, theta.response_bend, noise_share)
        return solution


def _evaluate_surely(likelihood: Likelihood, theta: Parameters) -> Evaluation:
    """Rows that the search never saw can make K singular; more noise always cures that."""
    sample = likelihood.sample
    evaluate = partial(likelihood.evaluate, theta, sample.copies() * sample.redundancy)
    for nugget in NUGGET * 10.0 ** np.arange(10):
        try:
            return evaluate(nugget)
        except np.linalg.LinAlgError:
            continue
    return evaluate(1.0)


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
