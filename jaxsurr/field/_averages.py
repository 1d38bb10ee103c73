"""What is regressed over the conditions: the cases' means and RMS, and each cell's weight."""

from collections.abc import Sequence
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices
from jaxsurr.data import Grid
from jaxsurr.field._start_up import Record
from jaxsurr.field._statistics import Rows, channel_moments, statistics

# A cell of no area keeps this weight beside the average cell's, since POD divides by it.
LEAST_WEIGHT = 1e-12
# A channel whose variance is under this share of its mean square is constant, but for rounding.
CONSTANT = 1e-24
# Past so many values, 256 MB in float64, steady cases in float32 stay in it. That loses no digit.
MOST_WIDENED = 2**25


class Pooled(NamedTuple):
    """Statistics for each distinct condition, of its repeated cases taken as one record."""

    means: Float[np.ndarray, "sites cells"]
    rms: Float[np.ndarray, "sites cells"]
    variance: Float[np.ndarray, " cells"] | float  # of a typical mean, as repeated cases show it


class Averages(NamedTuple):
    means: Any  # (cases, cells); or if the cases are steady, a list of them, which is no copy
    rms: Float[np.ndarray, "cases cells"]
    sites: Pooled
    floor: Float[np.ndarray, " cells"]  # the variance of a mean's known sampling error
    sqrt_weights: Float[np.ndarray, " cells"]


def averaged(
    records: Sequence[Record], site: Indices, grid: Grid, lost: Sequence[Floats | None]
) -> Averages:
    """Each record's statistics, and those of each `site`: a case's place among the conditions.

    `lost` is, for each record with filled dropouts, the variance (*shape) that they lack.
    """
    means: Rows
    if all(len(record.cells) == 1 for record in records):
        means = [np.asarray(record.cells[0]) for record in records]
        rms = np.broadcast_to(0.0, (len(means), len(means[0])))
        sites = _pooled_steady(site, means)
        sampling = np.zeros(rms.shape[1])
    else:
        means, rms, mean_errors = map(np.array, zip(*starmap(statistics, records), strict=True))
        for own, variance in zip(rms, lost, strict=True):
            if variance is not None:
                own[:] = np.sqrt(own**2 + grid.cells(variance))
        sites = _pooled(site, records, means, rms)
        sampling = np.mean((mean_errors[:, None] * rms) ** 2, axis=0)
    floor = np.maximum(sampling, sites.variance)
    return Averages(means, rms, sites, floor, _sqrt_weights(grid, means, rms))


def _pooled(site: Indices, records: Sequence[Record], means: Floats, rms: Floats) -> Pooled:
    """A case counts for its duration, and differences between their means are fluctuation."""
    if site.max() + 1 == len(site):
        return Pooled(means[np.argsort(site)], rms[np.argsort(site)], 0.0)
    clocks = [each.times for each in records if each.times is not None and len(each.times) > 1]
    if len(clocks) == len(records):
        durations = np.array([np.gradient(times).sum() for times in clocks])
    else:
        durations = np.array([len(record.cells) for record in records])
    shares = (site == np.unique(site)[:, None]) * durations
    shares = shares / shares.sum(axis=1, keepdims=True)
    site_means = shares @ means
    between = shares @ (means - site_means[site]) ** 2
    variance = _variance_of_a_mean(between.sum(axis=0), np.sum(shares**2, axis=1))
    return Pooled(site_means, np.sqrt(shares @ rms**2 + between), variance)


def _pooled_steady(site: Indices, fields: Sequence[Floats]) -> Pooled:
    """A site at a time, so that only the result is as large as the cases."""
    counts = np.bincount(site)
    shape = len(counts), len(fields[0])
    is_large = shape[0] * shape[1] > MOST_WIDENED
    means = np.empty(shape, np.result_type(*fields) if is_large else float)
    between = np.zeros(shape[1])
    for place in range(len(counts)):
        runs = np.array([fields[case] for case in np.flatnonzero(site == place).tolist()], float)
        means[place] = runs.mean(axis=0)
        if len(runs) > 1:
            between += runs.var(axis=0)
    variance = _variance_of_a_mean(between, 1 / counts) if counts.max() > 1 else 0.0
    return Pooled(means, np.broadcast_to(0.0, shape), variance)


def _variance_of_a_mean(between: Floats, squared_shares: Floats) -> Floats:
    """The unbiased variance between runs, then what is left of it in a weighted mean of them."""
    return np.asarray(between / np.sum(1 - squared_shares) * squared_shares.mean())


def _sqrt_weights(grid: Grid, means: Rows, rms: Rows) -> Floats:
    """Cells count by their area, and channels equally whatever their units."""
    weights = np.maximum(grid.cell_areas / grid.cell_areas.mean(), LEAST_WEIGHT)
    if len(grid.channels) > 1:
        middle, variance = channel_moments(grid, means, rms)
        square = middle**2 + variance
        weights /= np.select([variance > CONSTANT * square, square > 0], [variance, square], 1.0)
    return np.sqrt(weights)
