"""Filling a record's dropouts: from its own modes, or from those of a model."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.data.fields._spool import RUN_VALUES, Fields, Source, Spool, runs
from jaxsurr.data.fields.gaps._gappy_pod import EXACT, Modes, gappy_modes, regress

# The modes' course in time is learnt from a sample of the cells, of about this many values.
SAMPLE_VALUES = 2**20
FEWEST_SAMPLED, MOST_SAMPLED = 1_000, 4_000


class Filled(NamedTuple):
    values: Fields | Spool
    rank: int
    error: float  # on values held out, as a share of the RMS fluctuation
    # Of each cell: the variance that its filled values lack, as they hold only what modes explain.
    lost_variance: Float[np.ndarray, " *shape"] | None = None


def from_own_modes(values: Fields | Spool, used: Mask, gappy: Mask, channels: int) -> Filled:
    """A copy with the NaN in the `gappy` cells filled. The modes are those of the `used` cells."""
    modes, error = _modes(values, used, channels)
    cells = np.flatnonzero(gappy)
    shapes = np.empty((1 + modes.rank, len(cells)), values.dtype)
    means = np.empty(len(cells))
    lost = np.zeros(gappy.size)
    width = max(1, RUN_VALUES // len(values))
    for band in (slice(start, start + width) for start in range(0, len(cells), width)):
        part = _columns(values, cells[band])
        known = ~np.isnan(part)
        means[band] = np.mean(part, axis=0, where=known)
        part -= means[band]
        shapes[:, band] = found = modes.shapes_of(part, known)
        # What the modes miss of the known values' variance, they miss of the others' too.
        missed = np.mean(part**2 - (modes.coefficients @ found) ** 2, axis=0, where=known)
        lost[cells[band]] = np.maximum(missed, 0.0) * (1 - known.mean(axis=0))
    filled = _with_estimates(values, cells, means, modes.coefficients, shapes)
    return Filled(filled, modes.rank, error, lost.reshape(gappy.shape))


def from_examples(values: Fields | Spool, used: Mask, examples: Fields, channels: int) -> Filled:
    """A copy with the NaN in the `used` cells filled, from the modes of whole snapshots like it."""
    cells = np.flatnonzero(used)
    whole = _columns(examples, cells)
    mean = whole.mean(axis=0)
    whole -= mean
    scale = _channel_scales(whole, cells % channels)
    whole /= scale * np.sqrt(len(whole))
    variances, directions = np.linalg.eigh(whole @ whole.T)
    shapes = directions[:, variances >= EXACT * variances[-1]].T @ whole
    coefficients = np.empty((len(values), len(shapes)))
    missed = total = 0.0
    for rows in runs(values):
        part = (_columns(values[rows], cells) - mean) / scale
        known = ~np.isnan(part)
        coefficients[rows] = _projected(part, known, shapes)
        # The gaps, moved by half the cells, are held out.
        held = np.roll(~known, len(cells) // 2, axis=1) & known
        held &= (2 * held.sum(axis=1) <= known.sum(axis=1))[:, None]
        missed += np.sum((part - _projected(part, known & ~held, shapes) @ shapes) ** 2, where=held)
        total += np.sum(part**2, where=held)
    filled = _with_estimates(values, cells, mean, coefficients, shapes * scale)
    return Filled(filled, len(shapes), float(np.sqrt(missed / total)) if total else np.nan)


def _projected(part: Floats, known: Mask, shapes: Floats) -> Floats:
    """Each snapshot's coefficients. The first residual tells how far to shrink them."""
    noise = EXACT
    for _ in range(2):
        found = regress(shapes.T, part.T, known.T, np.full(len(shapes), noise)).T
        noise = EXACT + np.mean((part - found @ shapes) ** 2, where=known)
    return found


def _modes(values: Fields | Spool, used: Mask, channels: int) -> tuple[Modes, float]:
    cells = np.flatnonzero(used)
    count = np.clip(SAMPLE_VALUES // len(values), FEWEST_SAMPLED, MOST_SAMPLED)
    if count < len(cells):
        cells = np.sort(np.random.default_rng(0).choice(cells, count, replace=False))
    sample = _columns(values, cells)
    known = ~np.isnan(sample)
    sample -= np.fmax.reduce(sample, axis=0)  # so that a constant cell is exactly zero
    sample = np.where(known, sample - np.mean(sample, axis=0, where=known), 0.0)
    return gappy_modes(sample / _channel_scales(sample, cells % channels), known)


def _channel_scales(fluctuation: Floats, channel: Indices) -> Floats:
    """For each cell its channel's RMS, so that channels count equally whatever their units."""
    squares = np.bincount(channel, np.mean(fluctuation**2, axis=0))[channel]
    return np.where(squares > 0, np.sqrt(squares / np.bincount(channel)[channel]), 1.0)


def _columns(values: Fields | Spool, cells: Indices) -> Floats:
    """A copy (time, cells) of some cells, which are given by rising flat indices."""
    if isinstance(values, Spool):
        return np.asarray(values[:, cells], float)
    places = np.unravel_index(cells, values.shape[1:])
    at_all_times: tuple[slice | Indices, ...] = (slice(None), *places)
    return np.ascontiguousarray(values[at_all_times], np.float64)


def _with_estimates(
    values: Fields | Spool, cells: Indices, means: Floats, coefficients: Floats, shapes: Floats
) -> Fields | Spool:
    """A copy in which the cells' NaN are means + coefficients @ shapes. A spool gives a spool."""

    def read(rows: slice) -> Fields:
        part = np.array(values[rows], order="C")
        flat = part.reshape(len(part), -1)
        own = flat[:, cells]
        estimates = means + coefficients[rows].astype(shapes.dtype) @ shapes
        flat[:, cells] = np.where(np.isnan(own), estimates, own)
        return part

    shape = values.shape
    if isinstance(values, Spool):
        order = np.arange(np.prod(shape[1:])).reshape(shape[1:])
        return Spool(Source(shape, values.dtype, read), order)
    filled = np.empty(shape, values.dtype)
    for rows in runs(values):
        filled[rows] = read(rows)
    return filled
