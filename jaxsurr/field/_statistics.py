"""The cases' time means and RMS fluctuations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats
from jaxsurr.data import Grid, runs
from jaxsurr.field._products import CACHE_DIVISOR, Snapshots, bands

# So many cells, drawn at random, stand for the field where a record's course in time is judged.
PROBES = 400
# Half-records need a few snapshots to show any scatter, and a taper needs many more.
FEWEST_FOR_ERROR = 8
FEWEST_TO_TAPER = 40
# The half-records whose means are compared, evenly spaced so that they end at different phases.
WINDOWS = 12
# A taper must shrink their scatter by this factor, and may move the whole record's mean by no more
# than this factor times a typical half-record's.
TAPER_FACTOR = 2.0
# Of white noise, the windows' variance is two thirds of that of the whole record's mean.
WINDOW_VARIANCE = 2 / 3

# A field for each case. A list of them saves a copy.
type Rows = Float[np.ndarray, "cases cells"] | Sequence[Floats]
type Probes = Float[np.ndarray, "time probes"]


class Statistics(NamedTuple):
    mean: Float[np.ndarray, " cells"]
    rms: Float[np.ndarray, " cells"]
    mean_error: float  # the mean's standard error, as a share of the RMS


def statistics(cells: Snapshots, probes: Probes, times: Floats | None) -> Statistics:
    """A record's mean and RMS, each snapshot counting for the time that it stands for.

    A record that ends in mid-period biases a plain mean, which a Hann window cures. On a broadband
    signal the window only wastes data. So it is used where it makes the means of parts of the
    record agree at least twice as well, and hides nothing that happens at the record's ends.
    """
    durations = np.ones(len(cells)) if times is None or len(times) < 2 else np.gradient(times)
    is_tapered = False
    mean_error = 0.0
    if len(cells) >= FEWEST_FOR_ERROR:
        windows = [_window_weights(durations, taper) for taper in (False, True)]
        plain, tapered = (np.linalg.norm(np.std(each @ probes, axis=0)) for each in windows)
        if TAPER_FACTOR * tapered < plain and len(cells) >= FEWEST_TO_TAPER:
            whole = _weights(durations, True) - _weights(durations, False)
            is_tapered = all(
                _only_trims_a_period(moment, whole, windows[1] - windows[0])
                for moment in (probes, probes**2)
            )
        error = (tapered if is_tapered else plain) / np.sqrt(WINDOW_VARIANCE)
        mean_error = float(error / (np.linalg.norm(probes.std(axis=0)) or 1.0))

    weights = _weights(durations, is_tapered).astype(cells.dtype)
    # Differences from a snapshot keep float32's digits under a large offset.
    origin = cells[len(cells) // 2]
    shift, square = np.zeros((2, cells.shape[1]))
    for rows in runs(cells):
        part = np.asarray(cells[rows])
        for band in bands(CACHE_DIVISOR * len(part), cells.shape[1]):
            offsets = part[:, band] - origin[band]
            shift[band] += weights[rows] @ offsets
            square[band] += weights[rows] @ np.square(offsets, out=offsets)
    return Statistics(origin + shift, np.sqrt(np.maximum(square - shift**2, 0.0)), mean_error)


def channel_moments(grid: Grid, means: Rows, rms: Rows) -> tuple[Floats, Floats]:
    """For each cell, its channel's mean and variance over space, time and the cases."""
    middle = grid.channel_means(sum(means, np.zeros(len(means[0]))) / len(means))
    squares = ((mean - middle) ** 2 + spread**2 for mean, spread in zip(means, rms, strict=True))
    return middle, grid.channel_means(sum(squares, np.zeros_like(middle)) / len(means))


def probe(cells: Snapshots, grid: Grid) -> Probes:
    """The history of a few cells drawn at random, about its mean. Channels have equal variance."""
    count = cells.shape[1]
    chosen = np.sort(np.random.default_rng(0).choice(count, min(PROBES, count), replace=False))
    probes = np.array(cells[:, chosen], dtype=float)
    probes -= probes[len(probes) // 2].copy()  # so that a constant cell is exactly zero
    probes -= probes.mean(axis=0)
    if len(grid.channels) > 1:
        channel = np.flatnonzero(grid.valid)[chosen] % len(grid.channels)
        size = np.sqrt(np.bincount(channel, np.mean(probes**2, axis=0)))[channel]
        probes /= np.where(size > 0, size, 1.0)
    return probes


def _weights(durations: Floats, is_tapered: bool) -> Floats:
    """Each snapshot's share of a mean, with or without a Hann window."""
    middles = (np.cumsum(durations) - durations / 2) / durations.sum()
    weights = durations * np.sin(np.pi * middles) ** 2 if is_tapered else durations
    return np.asarray(weights / weights.sum())


def _window_weights(durations: Floats, is_tapered: bool) -> Floats:
    """(windows, snapshots), for the means of windows of half the record's length."""
    half = len(durations) // 2
    weights = np.zeros((WINDOWS, len(durations)))
    starts = np.linspace(0, len(durations) - half, WINDOWS).astype(int)
    for row, start in zip(weights, starts, strict=True):
        row[start : start + half] = _weights(durations[start : start + half], is_tapered)
    return weights


def _only_trims_a_period(signals: Floats, whole: Floats, windows: Floats) -> bool:
    """Whether the taper moves the record's mean no more than it moves that of a typical window.

    An unfinished period is in every window. An event near either end, such as a change of state,
    is in few, and the taper would hide it. `whole` and `windows` are tapered less plain weights.
    """
    typical = np.median(np.linalg.norm(windows @ signals, axis=1))
    one_snapshot = np.linalg.norm(signals.std(axis=0)) / len(signals)
    return bool(np.linalg.norm(whole @ signals) <= TAPER_FACTOR * (typical + one_snapshot))
