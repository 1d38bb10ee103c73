"""A replayed trace."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from jaxsurr import data
from jaxsurr.cycle import Replay
from jaxsurr.report._figures import BLUE, GREY, describe, label, panels, shade_outside


def plot_replay(run: Replay) -> Figure:
    """The response, its rate and its running total, shaded where the model extrapolated."""
    trace, time = run.trace, run.time
    rows = {run.response: label(run.response, 24)}
    if run.unit and not np.allclose(trace["rate"], trace[run.response], equal_nan=True):
        rows["rate"] = f"rate, {run.unit}/s"
    rows["cumulative"] = f"cumulative, {run.unit}" if run.unit else "integral over time"
    figure, axes = panels(len(rows), 1, 2.3, sharex=True)

    stretches = run.extrapolation.stretches
    measured = (
        {run.response: trace["measured"], "cumulative": run.errors.cumulative} if run.errors else {}
    )
    # Lines break where the recording was paused.
    breaks = np.flatnonzero(run.pauses) + 1

    notes = _notes(run)
    noted = np.insert(np.arange(len(time)), breaks, breaks)

    def broken(values: Any) -> Any:
        return np.insert(np.asarray(values, dtype=float), breaks, np.nan)

    for axis, (column, name) in zip(axes, rows.items(), strict=True):
        if column in measured:
            axis.plot(broken(time), broken(measured[column]), color=GREY, lw=0.9, label="measured")
        axis.plot(broken(time), broken(trace[column]), color=BLUE, lw=1.1, label="predicted")
        axis.set(ylabel=name, xlim=(time[0], time[-1]))
        describe(list(axis.lines), notes, noted)
        shade_outside(axis, stretches["start"].to_numpy(), stretches["end"].to_numpy())
    axes[-1].set(xlabel="time, s" if run.is_timed else "time")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    return figure


def _notes(run: Replay) -> pd.DataFrame:
    """Each row's number in the file, its results, why it is outside, and its inputs."""
    found = run.extrapolation
    results = [
        run.response,
        *["measured"] * bool(run.errors),
        *["rate"] * bool(run.unit),
        "cumulative",
    ]
    parts = [
        pd.DataFrame({"row": data.row_numbers(run.trace), "time": run.time}),
        run.trace[results].reset_index(drop=True),
        found.rows["cause"].rename("outside the data"),
        found.domain.schema.table(found.points),
    ]
    return pd.concat(parts, axis=1)
