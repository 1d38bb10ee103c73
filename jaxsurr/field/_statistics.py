"""The cases' time means and RMS fluctuations, and their start-up transients."""

from typing import NamedTuple

import numpy as np

from jaxsurr._types import Array, Floats
from jaxsurr.data import Grid, runs
from jaxsurr.field._products import bands

PROBES = 400
FEWEST_TO_JUDGE = 40
BLOCKS = 40


class Statistics(NamedTuple):
    mean: Floats
    rms: Floats
    mean_error: float  # the mean's standard error, as a share of the RMS


def statistics(cells: Array, times: Floats | None) -> Statistics:
    """Each snapshot counts for the time that it stands for.

    A record that ends in mid-period biases a plain mean, which a Hann window cures. On a broadband
    signal the window only wastes data. So it is used where it makes the means of parts of the
    record agree at least twice as well.
    """
    durations = np.ones(len(cells)) if times is None or len(times) < 2 else np.gradient(times)
    is_tapered, mean_error = False, 0.0
    if len(cells) >= 8:
        probes = _probes(cells)
        plain, tapered = (_scatter(probes, durations, taper) for taper in (False, True))
        is_tapered = 2 * tapered < plain and len(cells) >= FEWEST_TO_JUDGE
        # Of white noise, the windows' variance is two thirds of that of the whole record's mean.
        error = np.sqrt(1.5) * (tapered if is_tapered else plain)
        mean_error = error / (np.linalg.norm(probes.std(axis=0)) or 1.0)

    weights = _weights(durations, is_tapered).astype(cells.dtype)
    # Differences from a snapshot keep float32's digits under a large offset.
    origin, (shift, square) = cells[len(cells) // 2], np.zeros((2, cells.shape[1]))
    for rows in runs(cells):
        part = np.asarray(cells[rows])
        for band in bands(16 * len(part), cells.shape[1]):
            offsets = part[:, band] - origin[band]
            shift[band] += weights[rows] @ offsets
            square[band] += weights[rows] @ np.square(offsets, out=offsets)
    rms = np.sqrt(np.maximum(square - shift**2, 0.0))
    return Statistics(origin + shift, rms, float(mean_error))


def channel_moments(grid: Grid, means: Floats, rms: Floats) -> tuple[Floats, Floats]:
    """For each cell, its channel's mean and variance over space, time and the cases."""
    middle = grid.channel_means(means.mean(axis=0))
    return middle, grid.channel_means(np.mean((means - middle) ** 2 + rms**2, axis=0))


def transient_length(cells: Array) -> int:
    """How many snapshots pass before the flow behaves as it does in the record's second half.

    Its distance from the late mean is followed, which is too large while the mean drifts and too
    small while an oscillation grows.
    """
    if len(cells) < FEWEST_TO_JUDGE:
        return 0
    probes = _probes(cells)
    energy = np.sum((probes - probes[len(probes) // 2 :].mean(axis=0)) ** 2, axis=1)
    blocks = np.array_split(energy, BLOCKS)
    levels = np.array([block.mean() for block in blocks])
    late = levels[BLOCKS // 2 :]
    excess = np.maximum(levels - late.max(), late.min() - levels)
    # Turbulence makes excursions too; a start-up is far larger, and is there from the start.
    if excess[:2].max() <= max(2 * np.ptp(late), 0.25 * late.mean()):
        return 0
    settled = 1 + np.flatnonzero(excess > max(np.ptp(late) / 2, 0.02 * late.mean()))[-1]
    return sum(map(len, blocks[: min(settled + 1, BLOCKS // 2)]))


def _probes(cells: Array) -> Floats:
    chosen = np.random.default_rng(0).choice(cells.shape[1], min(PROBES, cells.shape[1]), False)
    return np.asarray(cells[:, np.sort(chosen)], dtype=float)


def _weights(durations: Floats, is_tapered: bool) -> Floats:
    middles = (np.cumsum(durations) - durations / 2) / durations.sum()
    weights = durations * np.sin(np.pi * middles) ** 2 if is_tapered else durations
    return np.asarray(weights / weights.sum())


def _scatter(probes: Floats, durations: Floats, is_tapered: bool) -> float:
    """Among the means of windows of half the record's length."""
    half = len(probes) // 2
    starts = np.linspace(0, len(probes) - half, 12).astype(int)
    means = [_weights(durations[s : s + half], is_tapered) @ probes[s : s + half] for s in starts]
    return float(np.linalg.norm(np.std(means, axis=0)))
