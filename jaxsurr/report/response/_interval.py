"""A model's `std` for interval.js: its own arithmetic if a page can hold that, or a fit to it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from jaxsurr._types import Floats
from jaxsurr.deploy.exports import JAVASCRIPT, routine
from jaxsurr.report.browser._arrays import packed
from jaxsurr.response import Form, Formula, ResponseModel, ResponseSurrogate, Variance

# Of the variance's factor, which grows as the square of the centres: 1,000 to 1,400 of them.
MOST_BYTES = 4 * 2**20
# The factor is kept in single precision if that moves no variance by more than this share.
ROUNDING = 2e-3
TRIED_POINTS = 200
# A fit to `std` has these centres, is fitted at these points, and is judged at further ones.
CENTRES, FITTED, JUDGED = 300, 900, 300
RIDGE = 1e-8
LEAST_STD = 1e-12  # of the greatest, so that it has a logarithm

type Interval = tuple[dict[str, Any], dict[str, list[str]]]


class Script(NamedTuple):
    lines: list[str]
    table: list[dict[str, str]]


def script(formula: Formula, inputs: int, is_array: bool = False) -> Script:
    code = routine(formula, inputs, JAVASCRIPT, is_array)
    return Script(code.lines, [packed(row, np.float64) for row in code.table])


def interval(model: ResponseSurrogate) -> Interval:
    """The data, and the functions' statements by name."""
    return (isinstance(model, ResponseModel) and _exact(model)) or _fitted(model)


@dataclass(frozen=True)
class _Part(Formula):
    """Some function of a form, to be written as statements."""

    form: Form
    function: Callable[[Form, Any, Any], Any]

    def mean(self, x: Any, xp: Any) -> Any:
        return self.function(self.form, x, xp)

    def for_export(self, one_for_all: Any) -> "_Part":
        return replace(self, form=self.form.for_export(one_for_all))


def _kernels(form: Form, x: Any, xp: Any) -> Any:
    return form.kernels(form.coordinates(x, xp), xp).dot(form.weights)


def _terms(form: Form, x: Any, xp: Any) -> Any:
    without_centres = replace(form, centres=form.centres[:0], weights=form.weights[:0], share=None)
    return without_centres.basis(x, xp)


def _slope(form: Form, latent: Any, xp: Any) -> Any:
    return form.slope(form.untransformed(latent, xp))


def _exact(model: ResponseModel) -> Interval | None:
    """`std_from_basis`, with each function of x written out by the exporter."""
    details = model.details
    form, variance = details.original or model.formula, details.variance
    rows = [np.trim_zeros(row, "b") for row in variance.factor]  # it is usually triangular
    count = sum(map(len, rows))
    if 4 * count > MOST_BYTES:
        return None
    is_single = _survives_rounding(variance, form.basis(_inside(model, TRIED_POINTS), np))
    if not is_single and 8 * count > MOST_BYTES:
        return None
    inputs = len(model.inputs)
    # A sum over one centre is its kernel. The page runs that on each column of the whole table.
    every = replace(form, weights=np.ones(form.centre_count))
    first = replace(every, centres=every.centres[:1], weights=every.weights[:1])
    noise = details.noise
    data = {
        "centres": script(_Part(every, _kernels), inputs).table,
        "weights": packed(np.r_[form.weights, form.coefficients], np.float64),
        "factor": packed(np.concatenate([[], *rows]), np.float32 if is_single else np.float64),
        "lengths": list(map(len, rows)),
        "signs": packed(variance.signs, np.float64),
        "prior": float(variance.prior),
        "noise": float(variance.noise),
        "level": float(variance.level),
        "profile": noise and {name: each.tolist() for name, each in vars(noise).items()},
        "lost": model.summary.compression_error,
    }
    functions = {
        "kernel": script(_Part(first, _kernels), inputs).lines,
        "terms": script(_Part(form, _terms), inputs, is_array=True).lines,
        "slope": script(_Part(form, _slope), 1).lines,
    }
    return data, functions


def _survives_rounding(variance: Variance, basis: Floats) -> bool:
    rounded = replace(variance, factor=variance.factor.astype(np.float32).astype(float))
    return bool(np.allclose(rounded.at(basis), variance.at(basis), rtol=ROUNDING, atol=0))


def _fitted(model: ResponseSurrogate) -> Interval:
    """Kernels and a plane, fitted to log `std` within the data. The page states their `error`."""
    x = _inside(model, FITTED + JUDGED)
    stds = model.std(x)
    logarithms = np.log(np.maximum(stds, LEAST_STD * stds.max() or np.finfo(float).tiny))
    low, spans = x.min(axis=0), np.ptp(x, axis=0)
    stretch = np.divide(2.0, spans, out=np.zeros_like(spans), where=spans > 0)
    inputs = x.shape[1]
    centres = (x[:CENTRES] - low) * stretch
    plane = np.arange(inputs + 1)[:, None]
    form = Form.unfitted("matern32", np.full(inputs, 2 / np.sqrt(inputs)), centres, plane)
    form = replace(form, middle=low, stretch=stretch, exponential=True)
    basis = form.basis(x[:FITTED], np)
    gram = basis.T @ basis + RIDGE * len(basis) * np.eye(form.basis_size)
    weights = np.linalg.solve(gram, basis.T @ logarithms[:FITTED])
    form = replace(form, weights=weights[:CENTRES], coefficients=weights[CENTRES:])
    ratios = form.mean(x[FITTED:], np) / np.exp(logarithms[FITTED:])
    code = script(form, inputs)
    error = float(np.quantile(np.abs(ratios - 1), 0.95))
    return {"table": code.table, "error": error}, {"std": code.lines}


def _inside(model: ResponseSurrogate, count: int) -> Floats:
    """Points between pairs of rows, on the first row's levels; or that row, where outside."""
    random = np.random.default_rng(0)
    first, second = random.choice(model.points, (2, count))
    second[:, list(model.schema.discrete)] = first[:, list(model.schema.discrete)]
    between = first + random.uniform(0, 0.5, (count, 1)) * (second - first)
    return np.where(model.inside(between)[:, None], between, first)
