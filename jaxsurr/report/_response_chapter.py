"""The chapter about a response model."""

import warnings
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from jaxsurr._display import figure
from jaxsurr._errors import DataWarning
from jaxsurr.deploy.exports import JAVASCRIPT, routine
from jaxsurr.report._parts import Chapter, Section
from jaxsurr.report._quality_plots import (
    plot_candidates,
    plot_coverage,
    plot_residuals,
)
from jaxsurr.report._response_verdict import verdict, why_it_won
from jaxsurr.report._shape_plots import plot_levels, plot_sensitivity, plot_surface, plot_trends
from jaxsurr.response import ResponseSurrogate
from jaxsurr.studies import Comparison, sensitivity

MOST_SUSPECTS = 30
# With this share of their box outside the data, the inputs are too far from independent.
MEANINGLESS = 0.9


def response_chapter(model: ResponseSurrogate, comparison: Comparison | None = None) -> Chapter:
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # the page says it
        indices = sensitivity(model, samples=2048)
    sections = [Section("The model", facts=model.facts())]
    if comparison:
        sections.append(_candidates(comparison))
    sections.append(
        Section(
            "Predicted against observed",
            "Each row is predicted while held out, as for the held-out RMSE. Its studentized "
            "residual is how far all the other rows contradict it, in standard deviations; beyond "
            "the dotted lines a row is suspect."
            + (" Crosses are the outliers, which were left out." if model.outliers else ""),
            plot_residuals(model),
        )
    )
    if model.suspects:
        sections.append(_suspects(model))
    sections += [
        Section(
            "Trends",
            "Each input is swept with the others at the dots. The band holds 95% of new "
            "observations, and a dashed line is extrapolation.",
            plot_trends(model),
        ),
        Section(
            "Try it", "Each curve passes through the point that you set.", sliders=_sliders(model)
        ),
    ]
    matters = indices["total"].gt(0)
    if model.levels and matters.drop(list(model.levels)).any():
        text = "Each level's curve along the strongest numeric input, dashed outside its data."
        sections.append(Section("Levels", text, plot_levels(model)))
    if matters.drop(list(model.levels)).sum() > 1:
        text = (
            f"Over the two strongest{' numeric' * bool(model.levels)} inputs. The line is the "
            "boundary of the data in this slice; the dots are all the rows."
        )
        sections.append(Section("Response surface", text, plot_surface(model)))
    if matters.sum() > 1 and (outside := indices.attrs["outside"]) < MEANINGLESS:
        text = (
            "Sobol indices for inputs that vary independently over their ranges. "
            f"{outside:.0%} of such points are outside the data."
        )
        sections.append(Section("What matters", text, plot_sensitivity(indices)))
    sections.append(
        Section("Coverage", "The model knows nothing of the gaps.", plot_coverage(model))
    )
    return Chapter(model.label(model.response), verdict(model, indices), sections)


def comparison_chapter(comparison: Comparison) -> Chapter:
    return response_chapter(comparison.models[comparison.table.index[0]], comparison)


def _candidates(comparison: Comparison) -> Section:
    table = comparison.overview
    best = table.index[0] if table["best"].iloc[0] else None
    text = why_it_won(comparison)
    return Section("The candidates", text, plot_candidates(comparison), table, marked=best)


def _suspects(model: ResponseSurrogate) -> Section:
    count = min(len(model.suspects), MOST_SUSPECTS)
    rows = model.residuals
    rows["predicted"] = rows["observed"] - rows["held_out"]
    worst = rows.sort_values("studentized", key=abs, ascending=False)[:count]
    spread = np.ptp(rows["observed"][~rows["left_out"]])
    table = worst[["observed", "predicted"]].map(lambda value: figure(value, spread))
    table["studentized"] = worst["studentized"].to_numpy()
    if model.outliers:
        table["in the fit"] = np.where(worst["left_out"], "left out", "kept")
    text = "Numbered as in the file, and predicted as in the plots above."
    if count < len(model.suspects):
        text += f" These are the worst {count} of {len(model.suspects)}."
    return Section("Suspect rows", text, table=table)


def _as_lists(part: Any) -> Any:
    """An array, or a dataclass of them, for JSON."""
    if is_dataclass(part):
        return {each.name: _as_lists(getattr(part, each.name)) for each in fields(part)}
    return np.asarray(part).tolist()


def _sliders(model: ResponseSurrogate) -> dict[str, Any]:
    """The page runs the model itself, from the same statements as the exported C."""
    code = routine(model.formula, len(model.inputs), JAVASCRIPT)
    observed = model.rows.observed
    levels = [own and {"labels": own.labels, "values": own.values} for own in model.schema.levels]
    return {
        "lines": code.lines,
        "model": {
            "table": [row.tolist() for row in code.table],
            "inputs": list(map(model.label, model.inputs)),
            "response": model.label(model.response),
            "low": model.points.min(axis=0).tolist(),
            "high": model.points.max(axis=0).tolist(),
            "start": model.typical.tolist(),
            "observed": [observed.min(), observed.max()],
            "levels": levels,
            "boundary": _as_lists(model.boundary),
        },
    }
