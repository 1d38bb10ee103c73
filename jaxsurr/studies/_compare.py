"""`compare`: fit the candidates, shortlist them, and choose one."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from jaxsurr import data
from jaxsurr._display import figure
from jaxsurr._errors import InputError
from jaxsurr._types import Progress, silent
from jaxsurr.response import (
    KrigingFamily,
    RbfFamily,
    ResponseModel,
    family_named,
    fit_problem,
    shortlist,
    validation_metrics,
)
from jaxsurr.response.fitting import Problem
from jaxsurr.studies._trends import broken_signs, expected_signs, trends

CANDIDATES = (*KrigingFamily.names, *RbfFamily.names)
HEADINGS = {
    "parameters": "params",
    "rmse": "RMSE",
    "press_rmse": "PRESS RMSE",
    "held_out_rmse": "held-out RMSE",
    "validation_rmse": "validation RMSE",
    "external_rmse": "external RMSE",
    "tolerance": "tolerance %",
    "place": "shortlist",
    "broken_signs": "wrong sign",
}


@dataclass(frozen=True, eq=False)
class Comparison:
    """The result of `compare`.

    Attributes:
        table: a row for each candidate, indexed by its name, the best first.
        models: the fitted candidates by name.
        trends: each candidate's response to each input, the others being at their means.
    """

    table: pd.DataFrame
    models: Mapping[str, ResponseModel]
    trends: pd.DataFrame

    @property
    def best(self) -> ResponseModel:
        """The candidate with the least validation RMSE among those that keep the expected signs."""
        name = self.table.index[0]
        if broken := self.table.loc[name, "broken_signs"]:
            raise InputError(
                f"Every candidate breaks an expected sign; the most accurate, {name}, does so for "
                f"{broken}. Check the signs against the trends."
            )
        return self.models[name]

    @property
    def criterion(self) -> str:
        """The heading in `overview` of the error that picks the best."""
        has_validation_rows = "validation_relative_error" in self.table
        return HEADINGS["validation_rmse" if has_validation_rows else "held_out_rmse"]

    @property
    def overview(self) -> pd.DataFrame:
        """The main columns of `table` under their headings, with the best marked."""
        table = self.table
        shown = [name for name in HEADINGS if name in table]
        if self.criterion != HEADINGS["validation_rmse"]:  # it repeats the held-out RMSE
            shown.remove("validation_rmse")
        if not table["broken_signs"].any():
            shown.remove("broken_signs")
        overview = table[shown].astype({"place": float}).rename(columns=HEADINGS)
        is_best = (table.index == table.index[0]) & (table["broken_signs"] == "")
        return overview.assign(best=is_best.map({True: "yes", False: ""})).rename_axis(None)

    def __repr__(self) -> str:
        return str(self.overview.to_string(float_format=figure, na_rep="-"))

    def _repr_html_(self) -> str:
        return str(self.overview.to_html(float_format=figure, na_rep="-"))


def compare(
    table: Any,
    *,
    response: str,
    inputs: Sequence[str] | str | None = None,
    categorical: Sequence[str] | str | None = None,
    validation: Any = None,
    external: Any = None,
    signs: Mapping[str, Any] | None = None,
    models: Sequence[str] = CANDIDATES,
    seed: int = 0,
    groups: Any = None,
    ordered: bool = False,
    exclude: Any = None,
    missing: Sequence[float] | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Fit two Kriging models and six RBF networks to a table, and judge them alike.

    Args:
        validation: a table of other rows of the same experiment, or a column that is true in
            them. Without it, `validation_rmse` is the held-out RMSE, on refitted folds.
        external: a table from elsewhere, such as a measured drive cycle. It adds three candidates
            to the shortlist.
        signs: expected trends, such as {"egr": -1}. A candidate that breaks one is disqualified.
        models: the candidates' names.

    The other arguments are those of `fit`.

    Returns:
        The candidates, their errors and trends, and the `best` of them.

    Raises:
        InputError: as `fit` does, or if a name in `models` or `signs` is unknown.

    Example:
        >>> import numpy as np
        >>> import jaxsurr as js
        >>> egr, load = np.random.default_rng(0).random((2, 60))
        >>> table = {"egr": egr, "load": load, "nox": 400 * (1 + load) * np.exp(-2 * egr)}
        >>> result = js.compare(table, response="nox", inputs="all", signs={"egr": -1})
        >>> len(result.table), round(result.best.predict([0.5, 0.5]))
        (8, 221)
    """
    names = list(dict.fromkeys([models] if isinstance(models, str) else models))
    if not names:
        raise InputError("models names no candidate.")
    families = [family_named(name, {}) for name in names]
    table, exclude = data.table_and_excluded(table, exclude)
    if isinstance(validation, str) and validation in table:
        held_out = data.flags(table, validation)
        table = table.drop(columns=validation)
        validation = table[held_out & ~exclude]
        exclude = held_out | exclude
    observed = data.observations(
        table,
        response,
        inputs,
        categorical=categorical,
        groups=groups,
        exclude=exclude,
        missing=missing,
    )
    expected = expected_signs(signs or {}, data.Schema.of(observed.inputs, (), observed.levels))
    schema = data.Schema.of([*observed.inputs, observed.response], observed.units, observed.levels)
    others = {
        role: schema.observations(other, missing)
        for role, other in (("validation", validation), ("external", external))
        if other is not None
    }
    problem = Problem(observed, ordered, seed)
    problem.warn_of_constant_inputs()
    for family in families:
        family.check_size(problem)

    fitted = {each.name: fit_problem(problem, each, True, progress or silent) for each in families}
    curves = trends(fitted, observed.x)
    least_error = min(model.metrics.held_out_rmse for model in fitted.values())
    figures = pd.DataFrame(
        [_figures(model, others) for model in fitted.values()], index=names, dtype=float
    )
    broken = pd.Series(
        {n: ", ".join(broken_signs(curves, n, expected, least_error)) for n in names}
    )
    figures["tolerance"] = shortlist(figures)["tolerance"]
    figures["place"] = shortlist(figures[broken == ""])["place"]
    figures["broken_signs"] = broken
    order = sorted(names, key=lambda name: (bool(broken[name]), figures["validation_rmse"][name]))
    problem.warn_if_useless(fitted[order[0]])
    return Comparison(figures.loc[order].rename_axis("model"), fitted, curves)


def _figures(model: ResponseModel, others: Mapping[str, data.Observations]) -> dict[str, Any]:
    figures = asdict(model.metrics)
    del figures["rows"], figures["held_out_method"]
    figures["validation_rmse"] = figures["held_out_rmse"]
    for role, other in others.items():
        errors = validation_metrics(other.y, model.predict(other.x))
        figures[f"{role}_rmse"] = errors.rmse
        figures[f"{role}_relative_error"] = errors.relative_error
        figures[f"{role}_relative_error_spread"] = errors.relative_error_spread
    return figures
