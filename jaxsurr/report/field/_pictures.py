"""Fields as pictures, with a row for each channel."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jaxsurr import data
from jaxsurr._types import Floats
from jaxsurr.field import FieldModel
from jaxsurr.report._figures import WIDTH, label, panels
from jaxsurr.report.field._views import View, view_of

# Three components of a velocity and a pressure fill a page.
MOST_CHANNELS = 4
# A row's height in inches for its titles, and the share of a panel's width that is left to draw in.
TITLE_HEIGHT = 0.9
DRAWN_WIDTH = 0.8
TITLE_CHARACTERS = 20


def plot_means(
    model: FieldModel, truth: Any, predictions: Mapping[str, Any], at: Any = None
) -> Figure:
    """A true field and predictions of it by name, with their errors.

    A shape that changes is drawn as at the condition `at`, or else as the reference mesh.
    """
    grid = model.grid
    true, *others = (
        grid.fields(grid.cells(data.as_fields(field, grid, who)[0][0]))
        for who, field in [("The true field", truth), *predictions.items()]
    )
    shaped = grid if at is None else model.grid_at(at)
    return plot_errors(shaped, true, dict(zip(predictions, others, strict=True)))


def plot_errors(grid: data.Grid, truth: Floats, predictions: Mapping[str, Floats]) -> Figure:
    """As `plot_means`, for arrays of the grid's shape."""
    view, count = view_of(grid), len(predictions)
    true, *others = (field.reshape(*grid.space, -1) for field in (truth, *predictions.values()))
    channels = _channel_labels(grid)
    # One prediction has its error beside it; several have theirs below.
    columns, slots = (3, 3) if count == 1 else (count + 1, 2 * count + 2)
    figure, axes = _panels(view, slots * len(channels), columns)
    for channel, name in enumerate(channels):
        own = axes[slots * channel : slots * (channel + 1)]
        exact, *fields = (field[..., channel] for field in (true, *others))
        colours = {"vmin": np.nanmin(exact), "vmax": np.nanmax(exact), "cmap": "viridis"}
        for axis, title, field in zip(own, ["truth", *predictions], [exact, *fields], strict=False):
            drawn = _draw(view, axis, field, title, **colours)
        _scale(figure, drawn, own[: count + 1], name)
        limit = np.median([np.nanmax(np.abs(field - exact)) for field in fields]) or 1.0
        for axis, field in zip(own[-count:], fields, strict=True):
            drawn = _draw(view, axis, field - exact, "error", **_about_zero(limit))
        _scale(figure, drawn, own[-count:], "predicted - true")
        if count > 1:
            own[count + 1].remove()
    return figure


def plot_fields(grid: data.Grid, fields: Mapping[str, Floats], *, signed: bool = False) -> Figure:
    """Arrays of the grid's shape by title, side by side, each on a scale of its own.

    `signed` centres the colours on zero, as for modes.
    """
    view = view_of(grid)
    channels = _channel_labels(grid)
    figure, axes = _panels(view, len(fields) * len(channels), len(fields))
    for channel, name in enumerate(channels):
        for axis, (title, field) in zip(
            axes[channel * len(fields) :], fields.items(), strict=False
        ):
            values = field.reshape(*grid.space, -1)[..., channel]
            colours = _about_zero(np.nanmax(np.abs(values)) or 1.0) if signed else {}
            _scale(figure, _draw(view, axis, values, title, **colours), [axis], name)
    return figure


def _channel_labels(grid: data.Grid) -> list[str]:
    units = {name: grid.unit(name) for name in (grid.channels or (grid.name,))[:MOST_CHANNELS]}
    return [f"{n} [{unit}]" if unit and not data.stated_unit(n) else n for n, unit in units.items()]


def _panels(view: View, count: int, columns: int) -> tuple[Figure, list[Any]]:
    height = TITLE_HEIGHT + DRAWN_WIDTH * WIDTH / max(columns, 2) * view.aspect
    return panels(count, columns, height, sharex=True, sharey=not view.is_line)


def _about_zero(limit: Any) -> dict[str, Any]:
    return {"vmin": -limit, "vmax": limit, "cmap": "RdBu_r"}


def _draw(view: View, axis: Any, values: Floats, title: str, **colours: Any) -> Any:
    axis.set_title(label(title, TITLE_CHARACTERS))
    return view.draw(axis, values, **colours)


def _scale(figure: Figure, drawn: Any, axes: list[Any], name: str) -> None:
    """A colour bar; or for lines, the label of their axis."""
    if drawn is None:
        axes[0].set_ylabel(label(name))
    else:
        figure.colorbar(drawn, ax=axes, label=label(name), shrink=0.85)
