"""Maps as surfaces, where the cycle reads them, and trade-off fronts."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jaxsurr import data
from jaxsurr.calibration import OUTSIDE, Calibration, Front
from jaxsurr.report._figures import BLUE, GREY, ORANGE, RED, WIDTH, Plot, label, panels

CORNERS = (-130, 130, -50, 50)  # the azimuths from which each corner of a map is the nearest


def with_unit(table: pd.DataFrame, name: Any) -> str:
    return str(data.labelled(name, data.units_of(table).get(name, "")))


def plot_map(calibration: Calibration, name: str) -> Figure:
    """A map as a surface, beside the one that it started from. Dots mark cells outside the data."""
    after = calibration.maps[name]
    tables = {"after": after}
    if name in calibration.before:
        tables = {"before": calibration.before[name], "after": after}
    low, high = np.min(list(tables.values())), np.max(list(tables.values()))
    down, across = np.meshgrid(after.index, after.columns, indexing="ij")
    outside = calibration.status.to_numpy() == OUTSIDE
    # Seen from its lowest corner, a surface hides the least of itself.
    azimuth = CORNERS[after.to_numpy()[[0, 0, -1, -1], [0, -1, 0, -1]].argmin()]
    figure = Plot((WIDTH, 4.6), layout="constrained")
    for number, (title, table) in enumerate(tables.items(), 1):
        axis: Any = figure.add_subplot(
            1, len(tables), number, projection="3d", computed_zorder=False
        )
        cells = table.to_numpy()
        shading = {"cmap": "viridis", "vmin": low, "vmax": high, "edgecolor": "white", "lw": 0.3}
        axis.plot_surface(down, across, cells, rcount=len(cells), ccount=cells.shape[1], **shading)
        if table is after:
            axis.plot(down[outside], across[outside], cells[outside], ".", color=RED, ms=2.5)
        axis.set(title=title if len(tables) > 1 else "", zlabel=label(with_unit(after, name)))
        axis.set(xlabel=label(with_unit(after, after.index.name)))
        axis.set(ylabel=label(with_unit(after, after.columns.name)))
        if high > low:
            axis.set_zlim(low, high)
        for each in (axis.xaxis, axis.yaxis, axis.zaxis):
            each.set_major_locator(MaxNLocator(5))
        axis.set_box_aspect((4, 4, 2.6), zoom=0.95)
        axis.view_init(elev=32, azim=azimuth)
    return figure


def plot_weights(calibration: Calibration) -> Figure:
    """Each cell's share of the operating points' weight, and the cells outside the data."""
    weights = calibration.weights
    table = next(iter(calibration.maps.values()))
    figure, (axis,) = panels(height=3.8)
    shares = np.ma.masked_equal(100 * weights.to_numpy().T, 0.0)
    mesh = axis.pcolormesh(
        weights.index, weights.columns, shares, cmap="Blues", norm=PowerNorm(0.4, 0)
    )
    down, across = np.nonzero(calibration.status.to_numpy() == OUTSIDE)
    axis.plot(weights.index[down], weights.columns[across], "x", color=RED, ms=4, label=OUTSIDE)
    axis.set(xlabel=label(with_unit(table, table.index.name)))
    axis.set(ylabel=label(with_unit(table, table.columns.name)))
    figure.colorbar(mesh, label="share of the weight, %")
    if len(down):
        figure.legend(loc="outside upper center", frameon=False)
    return figure


def plot_front(front: Front) -> Figure:
    """The objective against the other response, with the calibration that was chosen."""
    table = front.table
    other, goal = table.columns[:2]
    figure, (axis,) = panels(height=3.6)
    points = table[[other, goal]].to_numpy()
    line = np.vstack([points, *([front.chosen] if front.chosen else [])])
    axis.plot(*line[np.argsort(line[:, 0])].T, color=BLUE)
    axis.plot(*points.T, "o", color=BLUE, label="the front")
    unmet = table[table["status"] == "limits not met"]
    if len(unmet):
        axis.plot(unmet[other], unmet[goal], "o", color=GREY, label="other limits not met")
    if front.chosen:
        axis.plot(*front.chosen, "*", color=ORANGE, ms=15, label="these maps")
    axis.set(xlabel=label(with_unit(table, other)), ylabel=label(with_unit(table, goal)))
    axis.legend(frameon=False)
    return figure
