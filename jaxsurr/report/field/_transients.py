"""The sections about a transient: its histories, their error in time, and the worst moment."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jaxsurr import data
from jaxsurr._types import Floats
from jaxsurr.field import FieldModel
from jaxsurr.report._figures import BLUE, GREY, label, panels
from jaxsurr.report._parts import Section
from jaxsurr.report.field._pictures import plot_errors, plot_fields

# The histories are drawn in so many cells, and a lone case at so many moments.
PROBES = 3
MOMENTS = 3
# The normal distribution's 95% interval, in standard deviations.
INTERVAL = 1.96


def history_sections(
    model: FieldModel, true: Floats, predicted: Floats, at: Any, text: str, *, is_test: bool
) -> list[Section]:
    """A true history at the condition `at`, beside its prediction.

    Only a test case has the model's `std`. A case left out was predicted without that case.
    """
    grid = model.grid
    true_cells, cells = (_by_time(grid, each) for each in (true, predicted))
    weights = model.sqrt_weights.reshape(cells.shape)
    errors = np.linalg.norm((cells - true_cells) * weights, axis=1)
    typical = np.linalg.norm(true_cells * weights) / np.sqrt(len(cells))
    worst = int(errors.argmax())
    std = _by_time(grid, model.std(at)) if is_test else None
    probes = "These cells' histories vary most, and are least like each other."
    band = " The band is the 95% interval." if is_test else ""
    return [
        Section("Histories", f"{text} {probes}{band}", _plot_probes(model, true_cells, cells, std)),
        Section(
            "Error against time",
            "Each snapshot's L2 error, over the norm of a typical snapshot of that history.",
            _plot_error(grid, errors / (typical or 1.0)),
        ),
        Section(
            "The worst moment",
            f"At {_moment(grid, worst)}.",
            plot_errors(data.instant(model.grid_at(at)), true[worst], {"model": predicted[worst]}),
        ),
    ]


def moments_section(model: FieldModel, at: Any, text: str) -> Section:
    """A few snapshots, for a model that has no case to be judged on."""
    history = model.predict(at)
    rows = np.linspace(0, len(history) - 1, MOMENTS).round().astype(int)
    fields = {_moment(model.grid, row): history[row] for row in rows}
    return Section("The history", text, plot_fields(data.instant(model.grid_at(at)), fields))


def _plot_probes(model: FieldModel, true: Floats, predicted: Floats, std: Floats | None) -> Figure:
    grid = model.grid
    times, name = _clock(grid)
    changes = (true - true.mean(axis=0)) * model.sqrt_weights.reshape(true.shape)
    figure, axes = panels(PROBES, PROBES, sharex=True)
    for axis in axes:
        cell = int(np.sum(changes**2, axis=0).argmax())
        # The next cell is chosen by what this one's history does not explain.
        own = changes[:, cell] / (np.linalg.norm(changes[:, cell]) or 1.0)
        changes -= np.outer(own, own @ changes)
        axis.plot(times, true[:, cell], ".", color=GREY, label="truth")
        axis.plot(times, predicted[:, cell], color=BLUE, label="model")
        if std is not None:
            low, high = predicted[:, cell] + np.outer([-INTERVAL, INTERVAL], std[:, cell])
            axis.fill_between(times, low, high, color=BLUE, alpha=0.2, linewidth=0)
        index = np.argwhere(grid.valid[0])[cell].tolist()
        quantity = grid.channels[index.pop()] if grid.channels else grid.name
        where = ", ".join(map(str, index))
        axis.set(title=f"cell {where}", xlabel=label(name), ylabel=label(quantity))
    entries = axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=2, frameon=False)
    return figure


def _plot_error(grid: data.Grid, errors: Floats) -> Figure:
    times, name = _clock(grid)
    figure, (axis,) = panels(height=2.4)
    axis.plot(times, 100 * errors, color=BLUE)
    axis.set(xlabel=label(name), ylabel="error, %", ylim=(0, None))
    return figure


def _by_time(grid: data.Grid, history: Floats) -> Floats:
    """(time, unmasked cells)."""
    return grid.cells(history).reshape(grid.shape[0], -1)


def _clock(grid: data.Grid) -> tuple[Floats, str]:
    """The times, and their name with any unit."""
    name = grid.dims[0]
    return grid.coords[name][1], f"{name} [{grid.unit(name)}]" if grid.unit(name) else name


def _moment(grid: data.Grid, row: int) -> str:
    name = grid.dims[0]
    return f"{name} {grid.coords[name][1][row]:.4g} {grid.unit(name)}".strip()
