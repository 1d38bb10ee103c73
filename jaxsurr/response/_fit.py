"""`fit`: from a table to a response model."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, overload

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._placement import on_cpu
from jaxsurr._surrogate import Surrogate
from jaxsurr._types import Progress, prefixed, silent
from jaxsurr.response.families._family import Family
from jaxsurr.response.families._registry import family_named, family_options
from jaxsurr.response.families.polynomial._family import PolynomialFamily
from jaxsurr.response.fitting._problem import Problem
from jaxsurr.response.fitting._recall import Recall
from jaxsurr.response.model._interface import ResponseSurrogate
from jaxsurr.response.model._model import ResponseModel
from jaxsurr.response.model._several import ResponseModels
from jaxsurr.response.prior import _transfer
from jaxsurr.response.prior._matching import inputs_of, matched, priors_for
from jaxsurr.response.prior._model import TransferModel

type Names = Sequence[str] | str | None


@overload
def fit(
    table: Any,
    *,
    response: str,
    inputs: Names = None,
    model: str = "auto",
    prior: None = None,
    **options: Any,
) -> ResponseModel: ...
@overload
def fit(table: Any, *, response: str, prior: Surrogate, **options: Any) -> TransferModel: ...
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
    prior: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> ResponseSurrogate | ResponseModels:
    """Fit y = g⁻¹( p(u)·β + Σ wᵢ k(u, cᵢ) ) to a table.

    Rows with an empty cell in a column that is used are left out, with a `DataWarning`.

    Args:
        table: a DataFrame, a mapping of columns, or a file for `read_table`.
        response: the column to predict, or a list of them.
        inputs: the columns to predict it from, or "all" for every other one. For a table from
            `evaluate` they are by default the columns that its plan varied; for any other, with a
            `prior`, they are the prior's.
        model: "auto", "matern32", "matern52", "polynomial", or "rbf-" or "hrbf-" followed by
            "gaussian", "multiquadric" or "thinplate".
        categorical: the inputs whose numbers are only codes for levels, such as a fuel's batch.
            A column of text, or of pandas' categorical type, needs no mention.
        seed: decides the folds and the subsets that searches start on.
        groups: a column, several columns or a label for each row. A group, such as an operating
            point, is held out as a whole.
        ordered: whether the rows are a log in time order, to be held out in blocks. Otherwise
            their order changes nothing.
        exclude: rows to leave out, as a mask, a model's `suspects`, or labels of the index. If the
            table is a path, numbers are the file's own rows.
        missing: values that mean "no value", such as [-999]. By default a likely one is an error.
        prior: a model of a similar system, such as a sibling engine or a coarser simulation; or
            one for each response. It is corrected to these rows, and used as far as they bear it
            out. It may have other units, and fewer inputs.
        progress: called with a few words as each stage starts.
        {options}

    Returns:
        A `ResponseModel`, or with a prior a `TransferModel`; or, for a list of responses,
        `ResponseModels`.

    Raises:
        InputError: if a column is missing or holds text, the rows are too few or too many, an
            option does not apply to the model, or the prior does not suit the rows.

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
        >>> few = {name: values[:8] for name, values in table.items()}
        >>> few["nox"] = 1.2 * few["nox"] + 5 * few["speed"]
        >>> sibling = js.fit(few, response="nox", prior=model, model="matern52")
        >>> round(sibling.predict({"speed": 0.5, "load": 0.5})), sibling.prior_weight
        (56, 1.0)
    """
    family = family_named(model, options)
    table, exclude = data.table_and_excluded(table, exclude)
    is_several = isinstance(response, Iterable) and not isinstance(response, str)
    responses: list[Any] = list(response) if is_several else [response]
    noise = family.known_noise
    if len(responses) > 1 and noise is not None and np.any(noise):
        raise InputError("noise is in one response's units. Fit the responses one at a time.")
    recall = Recall()
    checks = {"groups": groups, "noise": noise, "exclude": exclude, "missing": missing}
    priors = [] if prior is None else priors_for(prior, responses)
    if priors and inputs is None and "inputs" not in table.attrs:
        inputs = list(map(str, inputs_of(priors[0], table)))
    problems, translations = [], []
    for index, name in enumerate(responses):  # every column is checked before the first long fit
        observed = data.observations(
            table, name, inputs, others=responses, categorical=categorical, recall=recall, **checks
        )
        if priors:
            observed, translation = matched(observed, priors[index])
            translations.append(translation)
        problems.append(Problem(observed, ordered, seed, recall))
        problems[-1].warn_of_constant_inputs()
        family.check_size(problems[-1])
        if priors:
            _transfer.check_size(problems[-1])

    with on_cpu():
        together = family.fit_together(problems, progress or silent)
    fitted: list[ResponseSurrogate] = []
    for index, problem in enumerate(problems):
        prefix = f"{problem.observed.response}: " if is_several else ""
        report = prefixed(progress or silent, prefix)
        refit = family.needs_refitting(problem)
        result: Any = together.get(problem) or fit_problem(problem, family, refit, report)
        if priors:
            way = translations[index]
            result = _transfer.transferred(problem, result, priors[index], way, seed, report)
        problem.warn_if_useless(result)
        fitted.append(result)
    return ResponseModels(fitted) if is_several else fitted[0]


def fit_problem(problem: Problem, family: Family, refit: bool, progress: Progress) -> ResponseModel:
    with on_cpu():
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
