"""Fields as pictures: on a line, on a grid, at scattered points, or sliced through a volume."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jaxsurr import data
from jaxsurr._types import Floats
from jaxsurr.field import FieldModel
from jaxsurr.report._figures import WIDTH, label, panels

# Three components of a velocity and a pressure fill a page.
MOST_CHANNELS = 4
# A row's height in inches for its titles, and the share of a panel's width that is left to draw in.
TITLE_HEIGHT = 0.9
DRAWN_WIDTH = 0.8
# A picture's height over its width stays within these, and a line's is fixed.
ASPECTS = (0.3, 1.4)
LINE_ASPECT = 0.7
# In square points: what scattered markers cover together, and the limits on one.
MARKERS_AREA = 30_000
MARKER_AREAS = (1, 20)
TITLE_CHARACTERS = 20


def plot_means(model: FieldModel, truth: Any, predictions: Mapping[str, Any]) -> Figure:
    """A true field and predictions of it by name, with their errors; a row for each channel."""
    grid = model.grid
    count = len(predictions)
    true, *others = (
        grid.fields(grid.cells(data.as_fields(field, grid, who)[0][0])).reshape(*grid.space, -1)
        for who, field in [("The true field", truth), *predictions.items()]
    )
    channels = (grid.channels or (grid.name,))[:MOST_CHANNELS]
    place = _positions(grid)
    ratio = np.ptp(place[-1][1]) / (np.ptp(place[0][1]) or 1.0)
    # One prediction has its error beside it; several have theirs below.
    columns, slots = (3, 3) if count == 1 else (count + 1, 2 * count + 2)
    is_picture = len(place) > 1
    aspect = np.clip(ratio, *ASPECTS) if is_picture else LINE_ASPECT
    height = TITLE_HEIGHT + DRAWN_WIDTH * WIDTH / columns * aspect
    figure, axes = panels(slots * len(channels), columns, height, sharex=True, sharey=is_picture)
    for channel, name in enumerate(channels):
        own = axes[slots * channel : slots * (channel + 1)]
        exact, *fields = (field[..., channel] for field in (true, *others))
        colours = {"vmin": np.nanmin(exact), "vmax": np.nanmax(exact), "cmap": "viridis"}
        for axis, title, field in zip(own, ["truth", *predictions], [exact, *fields], strict=False):
            drawn = _draw(axis, place, field, title, **colours)
        _scale(figure, drawn, own[: count + 1], name)
        limit = np.median([np.nanmax(np.abs(field - exact)) for field in fields]) or 1.0
        colours = {"vmin": -limit, "vmax": limit, "cmap": "RdBu_r"}
        for axis, field in zip(own[-count:], fields, strict=True):
            drawn = _draw(axis, place, field - exact, "error", **colours)
        _scale(figure, drawn, own[-count:], "predicted - true")
        if count > 1:
            own[count + 1].remove()
        if is_picture:
            own[0].set_ylabel(label(place[1][0]))
    return figure


def _scale(figure: Figure, drawn: Any, axes: list[Any], name: str) -> None:
    """A colour bar; or for lines, the label of their axis."""
    if drawn is None:
        axes[0].set_ylabel(label(name))
    else:
        figure.colorbar(drawn, ax=axes, label=label(name), shrink=0.85)


def _positions(grid: data.Grid) -> list[tuple[str, Floats]]:
    """One or two named coordinates of every cell that is drawn."""
    blank = grid.labelled(np.zeros(grid.shape))
    blank = blank.isel(channel=0, drop=True) if grid.channels else blank
    axes = sorted(name for name in grid.coords if name.lower() in ("x", "y", "z"))
    found = {
        name: _sliced(blank[name].broadcast_like(blank).transpose(*grid.dims).values)
        for name in (axes if len(axes) >= len(grid.dims) else grid.dims)
    }
    widest = sorted(found, key=lambda name: -np.ptp(found[name]))[:2]
    return [(n, found[n]) for n in found if n in widest and (np.ptp(found[n]) or n == widest[0])]


def _sliced(values: Floats) -> Floats:
    """Through the middle of the shortest axes, until two are left."""
    while values.ndim > 2:
        values = values.take(min(values.shape) // 2, np.argmin(values.shape))
    return values


def _draw(
    axis: Any, place: list[tuple[str, Floats]], field: Floats, title: str, **colours: Any
) -> Any:
    """A line, a mesh or scattered points. Returns what a colour bar describes, if anything."""
    values = _sliced(field)
    positions = [each for _, each in place]
    axis.set(title=label(title, TITLE_CHARACTERS), xlabel=label(place[0][0]))
    if len(place) == 1:
        order = positions[0].argsort(axis=None)
        axis.plot(positions[0].ravel()[order], values.ravel()[order])
        return None
    if values.ndim == 2:
        return axis.pcolormesh(*positions, values, shading="gouraud", rasterized=True, **colours)
    size = np.clip(MARKERS_AREA / len(values), *MARKER_AREAS)
    return axis.scatter(*positions, size, values, linewidths=0, rasterized=True, **colours)
