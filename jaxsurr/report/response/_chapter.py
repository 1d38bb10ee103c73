"""The chapter about a response model."""

import warnings

import numpy as np

from jaxsurr._display import figure
from jaxsurr._errors import DataWarning
from jaxsurr.report._parts import Chapter, Section
from jaxsurr.report.response._quality_plots import (
    plot_candidates,
    plot_coverage,
    plot_residuals,
)
from jaxsurr.report.response._shape_plots import (
    plot_levels,
    plot_sensitivity,
    plot_surface,
    plot_trends,
)
from jaxsurr.report.response._sliders import sliders
from jaxsurr.report.response._verdict import verdict, why_it_won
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
            "the dotted lines a row is suspect. Point at a dot for its row, and drag to zoom."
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
            "Try it",
            "Drag a slider, or type a value. Each curve passes through the point that you set, and "
            "the interval holds 95% of new observations there.",
            sliders=sliders(model),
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
