"""`fit`: from a table to a response model."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._blas import serial_blas
from jaxsurr._errors import InputError
from jaxsurr._types import Progress
from jaxsurr.response.families import _registry
from jaxsurr.response.families._polynomial import Polynomial
from jaxsurr.response.fitting._learner import Sample
from jaxsurr.response.fitting._problem import Problem
from jaxsurr.response.fitting._quasi_newton import ROWS_PER_HYPERPARAMETER
from jaxsurr.response.fitting._thinning import thinned
from jaxsurr.response.fitting._validation import Fitted, HeldOut, closed_form, refitted
from jaxsurr.response.model._model import ResponseModel
from jaxsurr.response.model._several import ResponseModels

# On smaller matrices BLAS's idle threads, which spin, cost XLA more than they save.
SERIAL_ROWS = 1200


def fit(
    table: Any,
    *,
    response: str | Sequence[str],
    inputs: Sequence[str] | str | None = None,
    model: str = "auto",
    seed: int = 0,
    groups: Any = None,
    ordered: bool = False,
    exclude: Any = None,
    missing: Sequence[float] | None = None,
    keep_outliers: bool = False,
    noise: Any = None,
    trend: str | None = None,
    shared_scale: bool = False,
    centres: int | None = None,
    width: float | None = None,
    interpolate: bool = False,
    degree: int | None = None,
    progress: Progress | None = None,
) -> Any:
    """Fit y = g⁻¹( p(u)·β + Σ wᵢ k(u, cᵢ) ) to a table.

    Rows with an empty cell in a column that is used are left out, with a `DataWarning`.

    Args:
        table: a DataFrame, a mapping of columns, or a file for `read_table`.
        response: the column to predict, for a `ResponseModel`; or a list, for `ResponseModels`.
        inputs: the columns to predict it from, or "all" for every other one. For a table from
            `evaluate` they are by default the columns that its plan varied.
        model: "auto", "matern32", "matern52", "polynomial", or "rbf-" or "hrbf-" followed by
            "gaussian", "multiquadric" or "thinplate".
        seed: decides the folds and the subsets that searches start on.
        groups: a column, several columns or a label for each row. A group, such as an operating
            point, is held out as a whole.
        ordered: whether the rows are a log in time order, to be held out in blocks. Otherwise
            their order changes nothing.
        exclude: rows to leave out, as a Boolean mask or as labels of the table's index.
        missing: values that mean "no value", such as [-999]. By default a likely one is an error.
        keep_outliers: auto. Fit every row. By default gross outliers are left out and named.
        noise: Kriging and auto. The known standard deviation of the response: a number, a column,
            or one for each row. 0 interpolates. By default it is estimated.
        trend: Kriging. "constant" (the default), "linear" or "quadratic".
        shared_scale: Kriging. One length scale for all the inputs, each scaled to its range.
        centres: of an RBF network, with its polynomial terms: 100 by default. Kriging has one at
            every row up to 4,000 rows, and then 2,000 inducing points.
        width: RBF. The kernel's width as a share of each input's range; by default it is tuned.
        interpolate: RBF. Pass through every row, in place of a regression network.
        degree: of the polynomial model, or of an interpolant's polynomial.
        progress: called with a few words as each stage starts.

    Example:
        >>> import numpy as np
        >>> import jaxsurr as js
        >>> speed, load = np.random.default_rng(0).random((2, 40))
        >>> table = {"speed": speed, "load": load, "nox": 100 * load**2 + 20 * np.sin(3 * speed)}
        >>> model = js.fit(table, response="nox", inputs=["speed", "load"], model="matern52")
        >>> round(model.predict({"speed": 0.5, "load": 0.5}))
        45
        >>> model.inside([0.5, 2.0])
        False
    """
    given = {
        "keep_outliers": keep_outliers or None,
        "noise": noise,
        "trend": trend,
        "shared_scale": shared_scale or None,
        "centres": centres,
        "width": width,
        "interpolate": interpolate or None,
        "degree": degree,
    }
    options = {name: value for name, value in given.items() if value is not None}
    _registry.check_options(model, options)
    table = data.as_table(table)
    is_several = isinstance(response, Iterable) and not isinstance(response, str)
    responses: list[Any] = list(response) if is_several else [response]
    if len(responses) > 1 and noise is not None and np.any(noise):
        raise InputError("noise is in one response's units. Fit the responses one at a time.")
    checks = {"groups": groups, "noise": noise, "exclude": exclude, "missing": missing}
    problems = []
    for name in responses:  # every column is checked before the first long fit
        observed = data.observations(table, name, inputs, others=responses, **checks)
        problems.append(Problem(observed, ordered, seed))
        problems[-1].warn_of_constant_inputs()
        _registry.check_size(model, options, problems[-1])

    fitted = []
    for problem in problems:
        points = len(np.unique(problem.sample.group))
        if problem.observed.groups is not None:
            points = len(problem.sample)
        few_rows = points < ROWS_PER_HYPERPARAMETER * (problem.sample.u.shape[1] + 1)
        refit = not interpolate if model in _registry.NETWORKS else few_rows
        prefix = f"{problem.observed.response}: " * is_several
        report = partial(_prefixed, progress or silent, prefix)
        fitted.append(fit_problem(problem, model, options, refit, report))
        problem.warn_if_useless(fitted[-1])
    return ResponseModels(fitted) if is_several else fitted[0]


def _prefixed(progress: Progress, prefix: str, stage: str) -> None:
    progress(prefix + stage)


def fit_problem(
    problem: Problem, name: str, options: Mapping[str, Any], refit: bool, progress: Progress
) -> ResponseModel:
    fit_rows = partial(_fitted, name=name, options=options, refit=refit, progress=progress)
    if name != "auto" or problem.is_constant:
        return problem.model(name, fit_rows(problem))
    from jaxsurr.response.families.auto import as_measured  # GPJax is slow to import

    with serial_blas(len(problem.sample) <= SERIAL_ROWS):
        return as_measured(problem, fit_rows, options, progress)


def _fitted(
    problem: Problem, name: str, options: Mapping[str, Any], refit: bool, progress: Progress
) -> Fitted:
    sample = problem.sample
    inducing = _registry.inducing_points(name, options, len(sample))
    learner: Any
    if problem.is_constant:
        return _solved(Polynomial(), sample, 0, None)

    with serial_blas(len(sample) <= SERIAL_ROWS or not options.get("interpolate")):
        # A polynomial's degree is chosen on blocks already, and known noise is taken at its word.
        if problem.is_log and name != "polynomial" and not {"noise", "interpolate"} & set(options):
            progress("finding how closely the rows of the log repeat each other")
            sample = thinned(_registry.learner(name.replace("auto", "matern52"), options), sample)
        if name == "auto":
            from jaxsurr.response.families.kriging import choose

            learner, settings, held_out = choose(sample, progress)
        else:
            learner = _registry.learner(name, options)
            progress(f"fitting {name}")
            settings, held_out = learner.search(sample.for_search(learner.search_rows)), None
            if refit and not inducing:
                progress(f"cross-validating {name}")
                held_out = refitted(learner, sample, settings)
        if inducing:
            from jaxsurr.response.families.kriging import SparseKriging

            progress("refining the length scales on neighbouring rows")
            learner, held_out = SparseKriging(learner.structure, inducing), None
            settings = learner.search(sample.for_search(learner.search_rows), settings)

    with serial_blas(len(sample) <= SERIAL_ROWS):
        if len(sample) > SERIAL_ROWS:
            progress(f"solving for all {len(sample):,} rows")
        return _solved(learner, sample, settings, held_out)


def _solved(learner: Any, sample: Sample, settings: Any, held_out: HeldOut | None) -> Fitted:
    """Without `held_out` from refitted folds, the closed form stands in for it."""
    solution = learner.solve(sample, settings)
    held_out = held_out or closed_form(solution, sample, sample.group)
    return Fitted(sample, learner, settings, solution, held_out)


def silent(message: str) -> None:
    """Report no progress."""
