"""`fit`: from a table to a response model."""

import textwrap
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, overload

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Progress, silent
from jaxsurr.response.families._family import Family
from jaxsurr.response.families._registry import family_named, family_options
from jaxsurr.response.families.polynomial._family import PolynomialFamily
from jaxsurr.response.fitting._problem import Problem
from jaxsurr.response.model._model import ResponseModel
from jaxsurr.response.model._several import ResponseModels

type Names = Sequence[str] | str | None


@overload
def fit(
    table: Any, *, response: str, inputs: Names = None, model: str = "auto", **options: Any
) -> ResponseModel: ...
@overload
def fit(
    table: Any,
    *,
    response: Sequence[str],
    inputs: Names = None,
    model: str = "auto",
    **options: Any,
) -> ResponseModels: ...
def fit(
    table: Any,
    *,
    response: str | Sequence[str],
    inputs: Names = None,
    model: str = "auto",
    categorical: Names = None,
    seed: int = 0,
    groups: Any = None,
    ordered: bool = False,
    exclude: Any = None,
    missing: Sequence[float] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> ResponseModel | ResponseModels:
    """Fit y = g⁻¹( p(u)·β + Σ wᵢ k(u, cᵢ) ) to a table.

    Rows with an empty cell in a column that is used are left out, with a `DataWarning`.

    Args:
        table: a DataFrame, a mapping of columns, or a file for `read_table`.
        response: the column to predict, or a list of them.
        inputs: the columns to predict it from, or "all" for every other one. For a table from
            `evaluate` they are by default the columns that its plan varied.
        model: "auto", "matern32", "matern52", "polynomial", or "rbf-" or "hrbf-" followed by
            "gaussian", "multiquadric" or "thinplate".
        categorical: the inputs whose numbers are only codes for levels, such as a fuel's batch.
            A column of text, or of pandas' categorical type, needs no mention.
        seed: decides the folds and the subsets that searches start on.
        groups: a column, several columns or a label for each row. A group, such as an operating
            point, is held out as a whole.
        ordered: whether the rows are a log in time order, to be held out in blocks. Otherwise
            their order changes nothing.
        exclude: rows to leave out, as a Boolean mask or as labels of the table's index.
        missing: values that mean "no value", such as [-999]. By default a likely one is an error.
        progress: called with a few words as each stage starts.
        {options}

    Returns:
        A `ResponseModel`; or, for a list of responses, `ResponseModels`.

    Raises:
        InputError: if a column is missing or holds text, the rows are too few or too many, or an
            option does not apply to the model.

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
    family = family_named(model, options)
    table = data.as_table(table)
    is_several = isinstance(response, Iterable) and not isinstance(response, str)
    responses: list[Any] = list(response) if is_several else [response]
    noise = family.known_noise
    if len(responses) > 1 and noise is not None and np.any(noise):
        raise InputError("noise is in one response's units. Fit the responses one at a time.")
    checks = {"groups": groups, "noise": noise, "exclude": exclude, "missing": missing}
    problems = []
    for name in responses:  # every column is checked before the first long fit
        observed = data.observations(
            table, name, inputs, others=responses, categorical=categorical, **checks
        )
        problems.append(Problem(observed, ordered, seed))
        problems[-1].warn_of_constant_inputs()
        family.check_size(problems[-1])

    fitted = []
    for problem in problems:
        prefix = f"{problem.observed.response}: " if is_several else ""
        report = partial(_prefixed, progress or silent, prefix)
        fitted.append(fit_problem(problem, family, family.needs_refitting(problem), report))
        problem.warn_if_useless(fitted[-1])
    return ResponseModels(fitted) if is_several else fitted[0]


def _prefixed(progress: Progress, prefix: str, stage: str) -> None:
    progress(prefix + stage)


def fit_problem(problem: Problem, family: Family, refit: bool, progress: Progress) -> ResponseModel:
    if problem.is_constant:  # no family's search has anything to find
        return PolynomialFamily(family.name, degree=0).fit(problem, False, progress)
    return family.fit(problem, refit, progress)


# Each family declares its own options, and `help(fit)` lists them with the rest.
fit.__doc__ = (fit.__doc__ or "").replace(
    "{options}",
    "\n    ".join(
        textwrap.fill(f"{name}: for {meaning}", 92, subsequent_indent=" " * 8)
        for name, (_, meaning) in family_options().items()
    ),
)
