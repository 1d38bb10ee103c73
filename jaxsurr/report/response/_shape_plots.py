"""How a response model moves with its inputs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.report._figures import BLUE, DOTS, ORANGE, describe, label, panels
from jaxsurr.report.response._notes import curve_notes, grid_notes, point_notes, telling_rows
from jaxsurr.response import ResponseSurrogate
from jaxsurr.studies import sweeps

SWEEP_STEPS = 60
SURFACE_STEPS = 90
TICK_CHARACTERS = 16
MOST_TRENDS = 12
MOST_LEVEL_PLOTS = 4
MOST_CURVES = 10  # as many as have a colour of their own
# Labels are turned once they have this many characters between them.
LEVEL_CHARACTERS = 28


def by_influence(model: ResponseSurrogate) -> Indices:
    """The inputs, by how far each moves the response from the typical point."""
    discrete = model.schema.discrete
    steps = max([9, *map(len, discrete.values())])
    curves = model.predict(sweeps(model.points, model.typical, steps, discrete))
    return np.argsort(-np.ptp(curves, axis=1), kind="stable")


def plot_trends(model: ResponseSurrogate, at: Mapping[str, Any] | None = None) -> Figure:
    """The response to each input with its 95% interval, dashed where it extrapolates.

    The other inputs are at `at`, or else at `model.typical`.
    """
    shown = sorted(by_influence(model)[:MOST_TRENDS])
    figure, axes = panels(len(shown), height=2.9, sharey=True)
    point = _point(model, at)
    within = []
    swept = sweeps(model.points, point, SWEEP_STEPS)[shown]
    for axis, j, x in zip(axes, shown, swept, strict=True):
        if levels := model.schema.levels[j]:
            x = _on_each_level(point, j, levels)
        mean = model.predict(x)
        half_width = 1.96 * model.std(x)
        inside = model.inside(x)
        notes = curve_notes(model, x, mean, inside, half_width)
        within += [*(mean - half_width)[inside], *(mean + half_width)[inside]]
        axis.set(xlabel=label(model.label(model.inputs[j]), 26))
        if levels:
            for place, colour in enumerate(np.where(inside, BLUE, ORANGE)):
                face = colour if levels.values[place] == point[j] else "white"
                style = {"color": colour, "markerfacecolor": face, "capsize": 3}
                dot, caps, _ = axis.errorbar(
                    place, mean[place], half_width[place], fmt="o", **style
                )
                describe([dot, *caps], notes, np.array([place]))
            name_levels(axis.xaxis, levels)
            continue
        axis.fill_between(
            x[:, j], mean - half_width, mean + half_width, color=BLUE, alpha=0.15, linewidth=0
        )
        lines = axis.plot(x[:, j], mean, "--", color=ORANGE, linewidth=1.2)
        lines += axis.plot(x[:, j], np.where(inside, mean, np.nan), color=BLUE, linewidth=2)
        describe(lines, notes)
        axis.plot(point[j], model.predict(point), "o", color=BLUE)
    if within and (margin := 0.15 * np.ptp(within)):
        axes[0].set_ylim(min(within) - margin, max(within) + margin)
    figure.supylabel(label(model.label(model.response)), size="medium")
    return figure


def plot_levels(model: ResponseSurrogate) -> Figure:
    """For each input with levels, a curve for each of them along the strongest other input."""
    discrete = model.schema.discrete
    order = by_influence(model).tolist()
    along = next(j for j in order if j not in discrete)
    shown = sorted([j for j in order if j in discrete][:MOST_LEVEL_PLOTS])
    figure, axes = panels(len(shown), 2, 3.4, sharey=True)
    for axis, j in zip(axes, shown, strict=True):
        levels = discrete[j]
        rows = np.bincount(levels.positions(model.points[:, j]), minlength=len(levels))
        points = _on_each_level(model.typical, j, levels)
        curves: dict[Any, str] = {}
        for place in sorted(np.argsort(-rows, stable=True)[:MOST_CURVES]):
            x = sweeps(model.points, points[place], SWEEP_STEPS)[along]
            mean = model.predict(x)
            colour = f"C{len(curves)}"
            inside = model.inside(x)
            (dashed,) = axis.plot(x[:, along], mean, "--", color=colour, linewidth=1)
            (line,) = axis.plot(x[:, along], np.where(inside, mean, np.nan), color=colour)
            describe([dashed, line], curve_notes(model, x, mean, inside))
            curves[line] = label(str(levels.labels[place]), 20)
        title = label(model.label(model.inputs[j]), 20)
        title += f", {len(curves)} of {len(levels)}" * (len(curves) < len(levels))
        beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        axis.legend(curves, curves.values(), title=title, **beside)
        axis.set(xlabel=label(model.label(model.inputs[along]), 26))
    figure.supylabel(label(model.label(model.response)), size="medium")
    return figure


def name_levels(axis: Any, levels: data.Levels) -> None:
    """Label the places 0, 1, ... of an x or a y axis."""
    names = [label(str(name), 14) for name in levels.labels]
    is_crowded = axis.axis_name == "x" and sum(map(len, names)) + len(names) > LEVEL_CHARACTERS
    axis.set_ticks(range(len(levels)), names, rotation=90 * is_crowded)
    axis.axes.set(**{f"{axis.axis_name}lim": (-0.5, len(levels) - 0.5)})


def _on_each_level(point: Floats, position: int, levels: data.Levels) -> Floats:
    return np.where(np.arange(len(point)) == position, np.array(levels.values)[:, None], point)


def plot_surface(
    model: ResponseSurrogate,
    inputs: Sequence[str] | None = None,
    at: Mapping[str, Any] | None = None,
) -> Figure:
    """The response and its `std` over two inputs, by default the most influential.

    The line is the boundary of the data in this slice, and what lies beyond it is veiled.
    """
    names = data.match(inputs or [], model.inputs, noun="input")
    discrete = model.schema.discrete
    pair = [model.inputs.index(str(name)) for name in names]
    pair = pair or sorted([j for j in by_influence(model) if j not in discrete][:2])
    rows = model.points[:, pair]
    if len(set(pair)) != 2 or not np.ptp(rows, axis=0).all() or set(pair) & set(discrete):
        raise InputError("A surface takes two inputs that vary, and have no levels.")
    grid = np.meshgrid(*np.linspace(rows.min(axis=0), rows.max(axis=0), SURFACE_STEPS).T)
    x = np.tile(_point(model, at), (SURFACE_STEPS, SURFACE_STEPS, 1))
    x[..., pair] = np.stack(grid, axis=-1)
    outside = ~model.inside(x)
    coarse = np.ix_(*[np.linspace(0, SURFACE_STEPS - 1, 24, dtype=int)] * 2)
    figure, (mean, spread) = panels(2, height=4.0, sharey=True)
    titles = [model.label(model.inputs[j]) for j in pair]
    _fill(mean, [*titles, model.label(model.response)], grid, model.predict(x), outside, "viridis")
    titles.append("standard deviation")
    _fill(
        spread, titles, [g[coarse] for g in grid], model.std(x[coarse]), outside[coarse], "magma_r"
    )
    shown = telling_rows(model)
    dots = spread.plot(*rows[shown].T, color=BLUE, **DOTS | {"markersize": 2})
    describe(dots, point_notes(model), shown)
    for axis in (mean, spread):
        axis.contourf(*grid, outside, [0.5, 1.5], colors="white", alpha=0.55)
        if outside.any() and not outside.all():
            axis.contour(*grid, outside, [0.5], colors="black", linewidths=1)
        axis.set(xlabel=label(model.label(model.inputs[pair[0]])))
    mean.set(ylabel=label(model.label(model.inputs[pair[1]])))
    return figure


def _fill(
    axis: Any, names: list[str], grid: Sequence[Floats], values: Floats, outside: Mask, colours: str
) -> None:
    """The colours are spent on what is inside. `names` are the two inputs', and the values'."""
    within = values if outside.all() else values[~outside]
    levels = MaxNLocator(14).tick_values(within.min(), within.max())
    filled = axis.contourf(*grid, values, np.unique(levels), cmap=colours, extend="both")
    axis.figure.colorbar(filled, label=label(names[-1]))
    describe([filled], grid_notes(names, grid, values, outside))


def plot_sensitivity(indices: pd.DataFrame) -> Figure:
    """One response's result of `sensitivity`."""
    largest = indices.nlargest(MOST_TRENDS, "total")[::-1]
    # A page wraps long names more narrowly than `label` does.
    lines = min(max(len(str(name)) for name in largest.index) // TICK_CHARACTERS + 1, 4)
    figure, (axis,) = panels(height=1.1 + (0.14 + 0.18 * lines) * len(largest))
    places = np.arange(len(largest))
    alone = largest["first"]
    axis.barh(places, alone, color=BLUE, label="alone")
    axis.barh(places, largest["total"] - alone, left=alone, color=ORANGE, label="with other inputs")
    axis.set_yticks(places, list(map(label, largest.index)))
    axis.set(xlabel="share of the response's variance")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def _point(model: ResponseSurrogate, at: Mapping[str, Any] | None) -> Floats:
    if not at:
        return model.typical
    (given,) = model.schema.read_some({name: [value] for name, value in at.items()}, "at: ")
    return np.where(np.isnan(given), model.typical, given)
