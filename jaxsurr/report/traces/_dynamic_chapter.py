"""The chapter about one response of a dynamic model."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from jaxsurr._types import Floats, Indices
from jaxsurr.dynamic import DynamicModel, step_ends, step_responses
from jaxsurr.report._figures import BLUE, GREY, describe, label, outside_note, panels, shade_outside
from jaxsurr.report._parts import Chapter, Section, Verdict

NOTABLE_SHARE = 0.05
POOR_SHARE = 0.45  # of the response's spread, which is an R² of 0.8
LEAST_GAIN = 1.1
SHOWN_STRETCHES, SHOWN_SAMPLES = 3, 1500
SHOWN_BASES = 4
STEP_SAMPLES = (20, 4000)  # the least and the most that are drawn


def dynamic_chapter(model: DynamicModel) -> Chapter:
    held_out = (
        "Each stretch is predicted from the inputs alone, by networks trained without it. "
        "The band should hold 95% of the measurements."
    )
    totals = (
        "All the held-out stretches, end to end. Shading marks inputs, or histories of them, that "
        "the rest of the data did not reach."
    )
    steps = (
        "From the steady state at a few points of the data, each input is raised or lowered by "
        "half of its standard deviation. A lowered input's curve is turned over."
    )
    sections = [
        Section("The model", facts=model.facts()),
        Section("Held-out time", held_out, plot_held_out(model)),
        Section("Totals and extrapolation", totals, plot_totals(model)),
        Section("Step responses", steps, plot_step_responses(model)),
    ]
    return Chapter(f"{model.response} in time", _verdict(model), sections)


def _verdict(model: DynamicModel) -> Verdict:
    (channel,) = model.channels
    found, held_out = channel.findings, channel.held_out
    unit = model.units.get(model.response, "-")
    error = (
        f"Running free on held-out stretches, the RMS error is {found.held_out_rmse:.3g}"
        f"{'' if unit == '-' else ' ' + unit}. A static model's is {found.gain:.1f} times that."
    )
    concerns = []
    if channel.least_measured >= 0 and held_out.measured.any():
        off = held_out.predicted.sum() / held_out.measured.sum() - 1
        error += f" Their total is {off:+.1%} off."
        if abs(off) > NOTABLE_SHARE:
            concerns.append(f"The held-out total is {off:+.1%} from the measured one.")
    if found.held_out_rmse > POOR_SHARE * found.response_std:
        explained = max(0, 1 - (found.held_out_rmse / found.response_std) ** 2)
        concerns.append(
            f"The model explains {explained:.0%} of the variance. An input may be missing."
        )
    if found.gain < LEAST_GAIN:
        concerns.append(
            "Memory gains little here: a static model does about as well. "
            "Check that it was not logged, or shifted, ahead of its inputs."
        )
    if found.settling_time is None:
        concerns.append(
            "The model settles more slowly than any record, so its steady state is a guess."
        )
    domain = (
        "For inputs that move as they did in the records. Of the held-out time, "
        f"{held_out.inside.mean():.0%} lay within the rest of the data."
    )
    return Verdict(error, domain, concerns, "Nothing: held-out stretches are predicted well.")


def _stretches(samples: Indices) -> list[Indices]:
    """Positions in the held-out samples, in runs that follow each other in time."""
    steps = np.diff(samples)
    return np.split(np.arange(len(samples)), 1 + np.flatnonzero(steps > 10 * np.median(steps)))


def _time_label(model: DynamicModel, what: str) -> str:
    return f"{what}, s" if model.clock.is_timed else what


def _shade_outside(axis: Any, time: Floats, inside: Any) -> None:
    changes = np.flatnonzero(np.diff(np.r_[True, inside, True]))
    shade_outside(axis, *np.r_[time, time[-1]][changes].reshape(-1, 2).T)


def _add_legend(figure: Figure, axis: Any) -> None:
    handles = axis.get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=4, frameon=False)


def plot_held_out(model: DynamicModel) -> Figure:
    """Measured and predicted, on stretches from the start, the middle and the end."""
    held_out = model.channels[0].held_out
    pieces = [
        piece
        for stretch in _stretches(held_out.sample)
        for piece in np.array_split(stretch, 1 + len(stretch) // SHOWN_SAMPLES)
    ]
    picked = np.unique(np.linspace(0, len(pieces) - 1, SHOWN_STRETCHES).round().astype(int))
    figure, axes = panels(len(picked), 1, 2.3)
    for axis, shown in zip(axes, (pieces[k] for k in picked), strict=True):
        time = model.dt * held_out.sample[shown]
        y, reach = held_out.predicted[shown], 1.96 * held_out.std[shown]
        axis.fill_between(time, y - reach, y + reach, color=BLUE, alpha=0.2, lw=0, label="95% band")
        lines = axis.plot(time, held_out.measured[shown], color=GREY, lw=0.9, label="measured")
        lines += axis.plot(time, y, color=BLUE, lw=1.1, label="predicted")
        found = {
            _time_label(model, "time"): time,
            "measured": held_out.measured[shown],
            "predicted": y,
        }
        inputs = pd.DataFrame(held_out.x[shown], columns=list(map(model.label, model.inputs)))
        notes = [pd.DataFrame(found), outside_note(held_out.inside[shown]), inputs]
        describe(lines, pd.concat(notes, axis=1))
        _shade_outside(axis, time, held_out.inside[shown])
        axis.set(ylabel=label(model.label(model.response), 24))
        axis.margins(x=0)
    axes[-1].set(xlabel=_time_label(model, "time through all the records"))
    _add_legend(figure, axes[0])
    return figure


def plot_totals(model: DynamicModel) -> Figure:
    """The running integrals of the measurement and of the prediction, and the gap between them."""
    held_out = model.channels[0].held_out
    step = model.dt * np.median(np.diff(held_out.sample))
    time = step * np.arange(len(held_out.sample))
    measured, predicted = step * np.cumsum([held_out.measured, held_out.predicted], axis=1)
    figure, (total, gap) = panels(2, 1, 2.3, sharex=True)
    total.plot(time, measured, color=GREY, lw=2.2, label="measured")
    total.plot(time, predicted, color=BLUE, lw=1.1, label="predicted")
    total.set(ylabel="integral over time")
    gap.plot(time, predicted - measured, color=BLUE, lw=1.1)
    gap.set(ylabel="gap between the integrals", xlabel=_time_label(model, "held-out time"))
    for axis in (total, gap):
        _shade_outside(axis, time, held_out.inside)
        axis.margins(x=0)
    _add_legend(figure, total)
    return figure


def plot_step_responses(model: DynamicModel) -> Figure:
    """For each input, the response to a step in it."""
    (channel,) = model.channels
    bases = np.random.default_rng(0).choice(channel.held_out.x, SHOWN_BASES)
    settling = np.inf if model.settling_time is None else model.settling_time / model.dt
    samples = int(np.clip(1.3 * settling, *STEP_SAMPLES) + model.delay / model.dt)
    moves = step_responses(channel.dynamics, bases, samples)
    signs = np.sign(step_ends(channel.dynamics, bases) - bases[:, None]).sum(axis=-1)
    moves = np.pad(moves * signs[..., None], [(0, 0), (0, 0), (1, 0)])
    time = model.dt * np.arange(-1, samples)

    figure, axes = panels(len(model.inputs), 3, 2.6, sharey=True)
    for axis, name, curves in zip(axes, model.inputs, moves.swapaxes(0, 1), strict=True):
        axis.axhline(0, color=GREY, lw=0.5)
        axis.plot(time, curves.T, color=BLUE, lw=1, alpha=0.8)
        axis.set(title=label(model.label(name)), xlabel=_time_label(model, "time after the step"))
        if samples > 30 * (1 + model.delay / model.dt):  # or the delay would not show
            axis.set_xscale("symlog", linthresh=10 * model.dt)
    axes[0].set(ylabel=label(f"change in {model.label(model.response)}", 24))
    return figure
