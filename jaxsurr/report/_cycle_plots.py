"""A replayed trace."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jaxsurr.cycle import Replay
from jaxsurr.report._figures import BLUE, GREY, ORANGE, label, panels

SHADING_STEPS = 2000


def plot_replay(run: Replay) -> Figure:
    """The response, its rate and its running total, shaded where the model extrapolated."""
    trace, time = run.trace, run.time
    rows = {run.response: label(run.response, 24)}
    if run.unit and not np.allclose(trace["rate"], trace[run.response], equal_nan=True):
        rows["rate"] = f"rate, {run.unit}/s"
    rows["cumulative"] = f"cumulative, {run.unit}" if run.unit else "integral over time"
    figure, axes = panels(len(rows), 1, 2.3, sharex=True)

    # In steps no finer than the picture's, so that one row outside still shows.
    edges = time[np.unique(np.linspace(0, len(time) - 1, SHADING_STEPS, dtype=int))]
    edges = np.r_[time[0], (edges[1:] + edges[:-1]) / 2, time[-1]]
    outside = np.histogram(time[~trace["inside"].to_numpy()], edges)[0] > 0
    measured = (
        {run.response: trace["measured"], "cumulative": run.errors.cumulative} if run.errors else {}
    )
    # Lines break where the recording was paused.
    breaks = np.flatnonzero(run.pauses) + 1

    def broken(values: Any) -> Any:
        return np.insert(np.asarray(values, dtype=float), breaks, np.nan)

    for axis, (column, name) in zip(axes, rows.items(), strict=True):
        if column in measured:
            axis.plot(broken(time), broken(measured[column]), color=GREY, lw=0.9, label="measured")
        axis.plot(broken(time), broken(trace[column]), color=BLUE, lw=1.1, label="predicted")
        axis.set(ylabel=name, xlim=(time[0], time[-1]))
        shade = {"color": ORANGE, "alpha": 0.25, "linewidth": 0, "label": "outside the data"}
        axis.stairs(outside, edges, fill=True, transform=axis.get_xaxis_transform(), **shade)
    axes[-1].set(xlabel="time, s" if run.is_timed else "time")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    return figure
