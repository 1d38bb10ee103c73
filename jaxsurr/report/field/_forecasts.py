"""Sections on how far a flow can be forecast, and on what a few taps tell of it."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices
from jaxsurr.field import FieldModel, Predictability
from jaxsurr.field.forecasting._forecast import PREDICTABLE
from jaxsurr.report._figures import BLUE, GREY, RED, label, panels
from jaxsurr.report._parts import Section
from jaxsurr.report.field._views import Plain, view_of

# A forecast is followed this far: about a hundred periods of a well-sampled flow.
STEPS = 3_000
# The numbers of taps that are tried. The last are drawn.
TAP_COUNTS = (1, 2, 3, 6)
# Fewer steady cases than this say too little of what taps would give.
FEWEST_STEADY = 8
# On a body seen at an angle a tap is painted on the cells within this share of the body's size.
TAP_RADIUS = 0.015
HEIGHT = 3.6
# Smaller errors are rounding.
LEAST_SHOWN = 1e-5


def forecast_sections(model: FieldModel) -> list[Section]:
    """Both are of the middle case."""
    index = model.cases.sites[0][len(model.cases.u) // 2]
    at, case = model.cases.values[index], model.cases.labels()[index]
    if model.fluctuation:
        return [_predictability(model, at, case), _taps(model, at, f"The case at {case}")]
    differ = len(model.cases.u) >= FEWEST_STEADY and np.ptp(model.blend.values, axis=0).any()
    if differ and not model.grid.transient:
        return [_taps(model, None, "A case whose condition is not known")]
    return []


def plot_predictability(outlook: Predictability) -> Figure:
    """The expected error of a forecast against its lead."""
    figure, (axis,) = panels()
    leads = np.arange(1, len(outlook.error) + 1) * (outlook.dt or 1)
    axis.loglog(leads, 100 * np.maximum(outlook.error, LEAST_SHOWN), color=BLUE, label="forecast")
    axis.axhline(100, color=GREY, label="the mean alone")
    axis.axhline(100 * PREDICTABLE, color=RED, linestyle=":", label="predictable below")
    axis.set(xlabel="lead time" if outlook.dt else "steps", ylabel="error, % of the fluctuation")
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def plot_taps(model: FieldModel, rms: Floats, taps: Indices, errors: dict[int, float]) -> Figure:
    """Taps on the RMS of the channel that most of them read, beside the error by their number."""
    grid = model.grid
    figure, (picture, curve) = panels(2, height=HEIGHT)
    view = view_of(grid)
    channel = np.bincount(taps % (len(grid.channels) or 1)).argmax()
    values = rms.reshape(*grid.space, -1)[..., channel]
    name = label(f"RMS of {(grid.channels or (grid.name,))[channel]}")
    colours: dict[str, Any] = {"vmin": 0, "vmax": np.nanmax(values), "cmap": "Blues"}
    axes = (
        [name for name, _ in view.place] if isinstance(view, Plain) else getattr(view, "names", [])
    )
    places = model.tap_positions(taps)
    if not axes:
        colours["cmap"] = matplotlib.colormaps["Blues"].with_extremes(over=RED)
        values = np.where(_near(model, taps), np.finfo(np.float32).max ** 0.5, values)
    if (drawn := view.draw(picture, values, **colours)) is not None:
        figure.colorbar(drawn, ax=picture, label=name, shrink=0.85)
    if axes:
        along = np.unravel_index(taps // (len(grid.channels) or 1), grid.space)
        columns = dict(zip(grid.dims, along, strict=True))
        columns |= {key: places[n] for n in places for key in (data.axis_of(n), n) if key}
        marks = [columns[axis] for axis in axes]
        if view.is_line:
            marks.append(values[along])
            picture.set_ylabel(name)
        picture.plot(*marks, "o", color=RED, markeredgecolor="white", markersize=8, clip_on=False)
    curve.plot(list(errors), 100 * np.array(list(errors.values())), "o-", color=BLUE)
    curve.set(xlabel="taps", ylabel="error, % of the fluctuation", xticks=list(errors))
    curve.set_ylim(bottom=0)
    return figure


def _near(model: FieldModel, taps: Indices) -> Any:
    """Which cells or points of a mesh lie at a tap."""
    grid = model.grid
    every = model.tap_positions(np.flatnonzero(grid.valid)).select_dtypes("number")
    points = every.to_numpy()
    radius = TAP_RADIUS * np.linalg.norm(np.ptp(points, axis=0))
    gaps = [np.linalg.norm(points - tap, axis=1) for tap in every.loc[taps].to_numpy()]
    is_near = np.zeros(grid.valid.size, bool)
    is_near[every.index] = np.min(gaps, axis=0) <= radius
    return is_near.reshape(*grid.space, -1).any(axis=-1)


def _predictability(model: FieldModel, at: Floats, case: str) -> Section:
    title = "Predictability"
    try:
        outlook = model.predictability(None, STEPS, at)
    except InputError as error:
        return Section(title, f"No forecast was tested at {case}. {error}")
    verdict = f"passes half the fluctuation after {outlook.horizon} step(s)"
    if outlook.horizon is None:
        verdict = f"stays under half the fluctuation for all of {STEPS:,} steps"
    text = (
        f"At {case}, the error of a forecast {verdict}. It is measured on stretches that were "
        "held out, and extrapolated beyond their length."
    )
    return Section(title, text, plot_predictability(outlook))


def _taps(model: FieldModel, at: Floats | None, subject: str) -> Section:
    counts = [count for count in TAP_COUNTS if count <= len(model.sqrt_weights)]
    placed = {count: model.sensors(count, at) for count in counts}
    errors = {count: model.reconstruction_error(taps, at) for count, taps in placed.items()}
    most = counts[-1]
    rms = model.grid.fields(model.blend.values.std(axis=0)) if at is None else model.rms(at)
    text = (
        f"{subject} is reconstructed with an error of {errors[most]:.1%} of its fluctuation from "
        f"these {most} taps with 5% noise, one row of readings at a time, on snapshots that were "
        "held out."
    )
    table = model.tap_positions(placed[most], at)
    return Section("Taps", text, plot_taps(model, rms, placed[most], errors), table)
