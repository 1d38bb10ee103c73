"""Transients: each case's whole history as one field, whose first axis is time."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float
from scipy.interpolate import CubicSpline, PchipInterpolator

from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats
from jaxsurr.data.fields._alignment import on_grid
from jaxsurr.data.fields._grid import Grid
from jaxsurr.data.fields._roles import to_unit
from jaxsurr.data.fields._snapshots import Snapshots

TIME = "time"
# Times within this share of a step are the same: files keep few of their digits.
SAME_TIME = 1e-3
# The times that all cases cover must be this share of a typical case, or one has stopped early.
LEAST_OVERLAP = 0.5
# Every other snapshot predicts the rest. If it misses this share of their variation, as it does a
# sine with about five snapshots a period, then what happens between snapshots is not known.
MOST_MISSED = 0.5
# That test needs two snapshots to predict and three to predict them from, and about so many cells.
FEWEST_TO_TEST = 5
TESTED_CELLS = 1_000

type History = Float[np.ndarray, " time *shape"]


def as_histories(
    grid: Grid, cases: Sequence[Snapshots], labels: Sequence[str]
) -> tuple[Grid, list[Snapshots]]:
    """The grid with time as its first axis, and each case as one steady field on it.

    Raises:
        InputError: the cases share too few times, or cannot be put on common ones without a guess.
    """
    if TIME in (*grid.dims, *grid.coords):
        raise InputError(f"An axis of space is named {TIME!r}. Give coords for space only.")
    times = _common_times(cases, labels)
    histories = [
        replace(case, values=_on_times(case, times, who)[None], times=None)
        for case, who in zip(cases, labels, strict=True)
    ]

    def repeated(values: np.ndarray) -> np.ndarray:
        return np.repeat(values[None], len(times), axis=0)

    extended = replace(
        grid,
        dims=(TIME, *grid.dims),
        coords={TIME: ((TIME,), times), **grid.coords},
        areas=None if grid.areas is None else repeated(grid.areas),
        valid=repeated(grid.valid),
        stated=grid.stated | ({TIME: cases[0].time_unit} if cases[0].time_unit else {}),
        transient=True,
    )
    return extended, histories


def instant(grid: Grid) -> Grid:
    """The grid of one snapshot. That of a field which is not transient is its own."""
    if not grid.transient:
        return grid
    return replace(
        grid,
        dims=grid.dims[1:],
        coords={name: along for name, along in grid.coords.items() if name != TIME},
        areas=None if grid.areas is None else grid.areas[0],
        valid=grid.valid[0],
        transient=False,
    )


def history_on(case: Snapshots, grid: Grid, who: str) -> History:
    """A case on the points and at the times of a transient's grid."""
    times = to_unit(case.time_unit, grid.unit(TIME), who, TIME)(case.times)
    case = replace(case, values=on_grid(case, instant(grid), who, spooled=False), times=times)
    return _on_times(case, grid.coords[TIME][1], who)


def at_times(history: History, times: Floats, wanted: Floats, who: str) -> History:
    """A history at other times within its own, by the cubic that better predicts its snapshots.

    Raises:
        InputError: a wanted time lies outside the history.
    """
    slack = SAME_TIME * np.diff(times).min()
    if wanted.min() < times[0] - slack or wanted.max() > times[-1] + slack:
        raise InputError(
            f"{who} covers the times from {times[0]:g} to {times[-1]:g}, but those from "
            f"{wanted.min():g} to {wanted.max():g} are needed."
        )
    curve = _best_curve(history, times)[0]
    values = curve(times, np.nan_to_num(history))(wanted).astype(history.dtype)
    return np.where(np.isnan(history).any(axis=0), np.nan, values)


def _best_curve(history: History, times: Floats) -> tuple[type, float]:
    """A spline, or PCHIP where that rings; and the share of the variation that it misses."""
    if len(times) < FEWEST_TO_TEST:
        return PchipInterpolator, np.inf
    cells = history.reshape(len(history), -1)
    probes = np.nan_to_num(cells[:, :: 1 + cells.shape[1] // TESTED_CELLS]).astype(float)
    missed = {
        curve: np.linalg.norm(curve(times[::2], probes[::2])(times[1:-1:2]) - probes[1:-1:2])
        for curve in (CubicSpline, PchipInterpolator)
    }
    best = min(missed, key=missed.__getitem__)
    variation = np.linalg.norm((probes - probes.mean(axis=0))[1:-1:2])
    return best, float(missed[best] / variation) if np.ptp(probes, axis=0).any() else 0.0


def _on_times(case: Snapshots, times: Floats, who: str) -> History:
    values = np.asarray(case.values)
    if case.times is None or len(values) == 1:
        if len(values) != len(times):
            raise InputError(
                f"{who} has {len(values)} snapshot(s), not {len(times)}. Histories of different "
                "lengths need their times: pass times or dt (--dt)."
            )
        return values
    rows = np.interp(times, case.times, np.arange(len(values)), np.nan, np.nan)
    slack = SAME_TIME * np.diff(case.times).min()
    rows[np.abs(times - case.times[0]) < slack] = 0
    rows[np.abs(times - case.times[-1]) < slack] = len(values) - 1
    if (np.abs(rows - rows.round()) < SAME_TIME).all():
        return values if len(rows) == len(values) else values[rows.round().astype(int)]
    resampled = at_times(values, case.times, times, who)
    if _best_curve(values, case.times)[1] > MOST_MISSED:
        raise InputError(
            f"{who} was saved at other times than the rest, and too seldom to tell what happens "
            "between its snapshots. Save it more often, or at the same times."
        )
    return resampled


def _common_times(cases: Sequence[Snapshots], labels: Sequence[str]) -> Floats:
    """Those of a typical case, within the span that all cover; or a count, if none has times."""
    for case, who in zip(cases, labels, strict=True):
        if len(case.values) < 2:
            raise InputError(f"{who} has one snapshot, which is no history. Pass steady=True.")
    clocks = [case.times for case in cases if case.times is not None]
    if not clocks:
        return np.arange(len(cases[0].values), dtype=float)
    if len(clocks) < len(cases):
        who = labels[[case.times is None for case in cases].index(True)]
        raise InputError(f"{who} has no times, unlike others. Pass times or dt (--dt) for all.")

    starts, ends = np.array([clock[[0, -1]] for clock in clocks]).T
    slack = SAME_TIME * min(np.diff(clock).min() for clock in clocks)
    within = [t[(t > starts.max() - slack) & (t < ends.min() + slack)] for t in clocks]
    # Ties are broken by the times themselves, so that the order of the cases does not matter.
    times = sorted(within, key=lambda t: (len(t), t.tolist()))[len(within) // 2]
    span = f"from {starts.max():g} to {ends.min():g}"
    is_late = starts.max() - np.median(starts) > np.median(ends) - ends.min()
    odd = starts.argmax() if is_late else ends.argmin()
    cause = f"{labels[odd]} runs from {starts[odd]:g} to {ends[odd]:g}"
    if len(times) < 2 or ends.min() - starts.max() < LEAST_OVERLAP * np.median(ends - starts):
        raise InputError(
            f"{cause}, and shares too little time with the others. Leave it out, cut the others "
            "to its span, or pass times that count from a common start."
        )
    # Cases with different steps seldom end together, so only more than a step is worth a word.
    step = max(np.diff(clock).max() for clock in clocks)
    if max(np.ptp(starts), np.ptp(ends)) > step + slack:
        message = f"{cause}, so the model covers only the times {span}, which all cases share."
        warnings.warn(message, DataWarning, stacklevel=4)
    return times
