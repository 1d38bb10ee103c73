"""How well a response model meets its rows, and how well they cover the inputs."""

from itertools import combinations

import numpy as np
from matplotlib.figure import Figure

from jaxsurr.report._figures import BLUE, DOTS, GREY, ORANGE, RED, describe, label, panels, some
from jaxsurr.report.response._notes import (
    error_notes,
    held_out_predictions,
    point_notes,
    row_notes,
    telling_rows,
)
from jaxsurr.report.response._shape_plots import by_influence, name_levels
from jaxsurr.response import SUSPECT, ResponseSurrogate
from jaxsurr.studies import Comparison

MOST_NAMED_ROWS = 8
MOST_PAIRED_INPUTS = 5
LEVEL_SCATTER = 0.2  # of the step between levels, so that their rows do not hide each other


def plot_residuals(model: ResponseSurrogate) -> Figure:
    """Held-out predictions against observations, and the studentized residuals."""
    figure, (against, by_value, by_row) = panels(3, height=3.4)
    rows = model.rows
    name = model.label(model.response)
    predicted = held_out_predictions(model)
    notes = row_notes(model)
    shown = np.union1d(
        some(len(rows.row)), np.flatnonzero(np.isin(rows.row, list(model.unconfirmed)))
    )
    suspects = np.argsort(-np.abs(rows.studentized))[: len(model.suspects) - len(model.outliers)]
    for axis, x, y in (
        (against, rows.observed, predicted),
        (by_value, predicted, rows.studentized),
        (by_row, rows.row, rows.studentized),
    ):
        describe(axis.plot(x[shown], y[shown], color=BLUE, **DOTS), notes, shown)
        marked = axis.plot(
            x[suspects], y[suspects], color=RED, **DOTS | {"alpha": 1, "markersize": 5}
        )
        describe(marked, notes, suspects)
    for i in suspects[:MOST_NAMED_ROWS]:
        place = predicted[i], rows.studentized[i]
        by_value.annotate(rows.row[i], place, (3, 2), textcoords="offset points", color=RED, size=8)
    if model.outliers:  # only here, since their residuals would flatten all the others'
        gone = error_notes(model.outlier_rows).assign(**{"left out": "yes"})
        describe(against.plot(gone["observed"], gone["predicted"], "x", color=RED), gone)
    against.axline((rows.observed[0],) * 2, slope=1, color=GREY, linewidth=1)
    against.set(xlabel=label(f"observed {name}"), ylabel="predicted, held out")
    by_value.set(xlabel=label(f"predicted {name}"), ylabel="studentized residual")
    by_row.set(xlabel="row")
    for axis in (by_value, by_row):
        for level, style in ((0, "-"), (-SUSPECT, ":"), (SUSPECT, ":")):
            axis.axhline(level, color=GREY, linewidth=1, linestyle=style)
    return figure


def plot_coverage(model: ResponseSurrogate) -> Figure:
    """The rows in each pair of the most influential inputs."""
    shown = telling_rows(model)
    notes = point_notes(model)
    x = model.points[shown]
    discrete = model.schema.discrete
    for j, levels in discrete.items():
        scatter = np.random.default_rng(j).uniform(-LEVEL_SCATTER, LEVEL_SCATTER, len(x))
        x[:, j] = levels.positions(x[:, j]) + scatter
    names = [label(model.label(n), 24) for n in model.inputs]
    pairs = list(combinations(sorted(by_influence(model)[:MOST_PAIRED_INPUTS]), 2))
    figure, axes = panels(
        len(pairs) or 1, 3 if len(pairs) < 7 else 4, 2.5 if len(pairs) > 1 else 3.5
    )
    for axis, (i, j) in zip(axes, pairs, strict=False):
        dots = axis.plot(x[:, i], x[:, j], color=BLUE, **DOTS | {"markersize": 2.5})
        describe(dots, notes, shown)
        axis.set(xlabel=names[i], ylabel=names[j])
        for own, k in ((axis.xaxis, i), (axis.yaxis, j)):
            if k in discrete:
                name_levels(own, discrete[k])
    if not pairs:
        axes[0].hist(x[:, 0], 30, color=BLUE)
        axes[0].set(xlabel=names[0], ylabel="rows")
        if discrete:
            name_levels(axes[0].xaxis, discrete[0])
    return figure


def plot_candidates(comparison: Comparison) -> Figure:
    """Each candidate's errors, the best at the top."""
    table = comparison.overview
    model = next(iter(comparison.models.values()))
    figure, (axis,) = panels(height=1 + 0.42 * len(table))
    colours = {
        "RMSE": "#b9c3d0",
        "PRESS RMSE": GREY,
        comparison.criterion: BLUE,
        "external RMSE": ORANGE,
    }
    bars = {name: colour for name, colour in colours.items() if name in table}
    places = np.arange(len(table))
    thickness = 0.8 / len(bars)
    for position, (name, colour) in enumerate(bars.items()):
        axis.barh(places + position * thickness, table[name], thickness, color=colour, label=name)
    names = [f"{name} (best)" if mark else name for name, mark in table["best"].items()]
    axis.set_yticks(places + (0.8 - thickness) / 2, names)
    axis.invert_yaxis()
    axis.set(xlabel=label(f"error in {model.label(model.response)}", 80))
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure
