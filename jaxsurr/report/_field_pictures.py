"""Fields as pictures: on a line, on a grid, at scattered points, or sliced through a volume."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jaxsurr import data
from jaxsurr._types import Floats
from jaxsurr.field import FieldModel
from jaxsurr.report._figures import WIDTH, label, panels

MOST_CHANNELS = 4


def plot_means(model: FieldModel, truth: Any, predictions: Mapping[str, Any]) -> Figure:
    """A true field and predictions of it by name, with their errors; a row for each channel."""
    grid, count = model.grid, len(predictions)
    true, *others = (
        grid.fields(grid.cells(data.as_fields(field, grid, who)[0][0])).reshape(*grid.space, -1)
        for who, field in [("The true field", truth), *predictions.items()]
    )
    channels = (grid.channels or (grid.name,))[:MOST_CHANNELS]
    place = _positions(grid)
    ratio = np.ptp(place[-1][1]) / (np.ptp(place[0][1]) or 1.0)
    # One prediction has its error beside it; several have theirs below.
    columns, slots = (3, 3) if count == 1 else (count + 1, 2 * count + 2)
    height = 0.9 + 0.8 * WIDTH / columns * (np.clip(ratio, 0.3, 1.4) if len(place) > 1 else 0.7)
    figure, axes = panels(
        slots * len(channels), columns, height, sharex=True, sharey=len(place) > 1
    )
    for channel, name in enumerate(channels):
        own, exact = axes[slots * channel : slots * (channel + 1)], true[..., channel]
        fields = [field[..., channel] for field in others]
        low, high = np.nanmin(exact), np.nanmax(exact)
        for axis, title, field in zip(own, ["truth", *predictions], [exact, *fields], strict=False):
            drawn = _draw(axis, place, field, title, vmin=low, vmax=high, cmap="viridis")
        _scale(figure, drawn, own[: count + 1], name)
        limit = np.median([np.nanmax(np.abs(field - exact)) for field in fields]) or 1.0
        for axis, field in zip(own[-count:], fields, strict=True):
            drawn = _draw(
                axis, place, field - exact, "error", vmin=-limit, vmax=limit, cmap="RdBu_r"
            )
        _scale(figure, drawn, own[-count:], "predicted - true")
        if count > 1:
            own[count + 1].remove()
        if len(place) > 1:
            own[0].set_ylabel(label(place[1][0]))
    return figure


def _scale(figure: Figure, drawn: Any, axes: list[Any], name: str) -> None:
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
    values, positions = _sliced(field), [each for _, each in place]
    axis.set(title=label(title, 20), xlabel=label(place[0][0]))
    if len(place) == 1:
        order = positions[0].argsort(axis=None)
        axis.plot(positions[0].ravel()[order], values.ravel()[order])
        return None
    if values.ndim == 2:
        return axis.pcolormesh(*positions, values, shading="gouraud", rasterized=True, **colours)
    size = np.clip(30_000 / len(values), 1, 20)
    return axis.scatter(*positions, size, values, linewidths=0, rasterized=True, **colours)
