"""The chapter about a response model."""

import warnings
from typing import Any

import numpy as np

from jaxsurr._errors import DataWarning
from jaxsurr.deploy.exports import JAVASCRIPT, routine
from jaxsurr.report._parts import Chapter, Section
from jaxsurr.report._quality_plots import plot_candidates, plot_coverage, plot_residuals
from jaxsurr.report._response_verdict import verdict, why_it_won
from jaxsurr.report._shape_plots import plot_sensitivity, plot_surface, plot_trends
from jaxsurr.response import Comparison, ResponseModel, sensitivity

MOST_SUSPECTS = 30
# With this share of their box outside the data, the inputs are too far from independent.
MEANINGLESS = 0.9


def response_chapter(model: ResponseModel, comparison: Comparison | None = None) -> Chapter:
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # the page says it
        indices = sensitivity(model, samples=2048)
    sections = [Section("The model", facts=model.facts())]
    if comparison:
        figure = plot_candidates(comparison)
        sections.append(
            Section("The candidates", why_it_won(comparison), figure, comparison.overview)
        )
    sections.append(
        Section(
            "Predicted against observed",
            "Each row is predicted without itself. A studentized residual is that error over the "
            "error expected there; beyond the dotted lines a row is suspect.",
            plot_residuals(model),
        )
    )
    if suspects := list(model.suspects)[:MOST_SUSPECTS]:
        rows = model.residuals.loc[lambda all_rows: all_rows.index.isin(suspects)]
        table = rows.assign(predicted=rows["observed"] - rows["press"])
        table = table[["observed", "predicted", "studentized"]].sort_values("studentized", key=abs)
        sections.append(Section("Suspect rows", "Numbered as in the file.", table=table[::-1]))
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
    if indices["total"].gt(0).sum() > 1:
        text = (
            "Over the two strongest inputs. The line is the boundary of the data in this slice; "
            "the dots are all the rows."
        )
        sections.append(Section("Response surface", text, plot_surface(model)))
        if (outside := indices.attrs["outside"]) < MEANINGLESS:
            text = (
                "Sobol indices for inputs that vary independently over their ranges. "
                f"{outside:.0%} of such points are outside the data."
            )
            sections.append(Section("What matters", text, plot_sensitivity(indices)))
    sections.append(
        Section("Coverage", "The model knows nothing of the gaps.", plot_coverage(model))
    )
    return Chapter(model.label(model.response), verdict(model, indices), sections)


def _sliders(model: ResponseModel) -> dict[str, Any]:
    """The page runs the model itself, from the same statements as the exported C."""
    code, observed = (
        routine(model.form, len(model.inputs), JAVASCRIPT),
        model.details.residuals.observed,
    )
    boundary = {
        name: np.asarray(values).tolist()
        for name, values in vars(model.details.boundary).items()
        if not name.startswith("_")
    }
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
            "boundary": boundary,
        },
    }
