"""Gappy POD: the modes of snapshots that lack some values, and those values from the modes.

Snapshots are modelled as mean + coefficients @ shapes + noise. Least squares over the known values
finds the coefficients and the shapes in turn. Modes are added while that lessens the error on
values that were held out.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from jaxsurr._types import Floats

type Values = Float[np.ndarray, "time cells"]
type Entries = Bool[np.ndarray, "time cells"]

RANKS = (1, 2, 4, 6, 8, 12, 16, 24, 32, 48)
# More modes must lessen the held-out mean square by this share, within so many tries. The first
# few modes of turbulence gain little each, so ranks up to the last number are always tried.
LEAST_GAIN, PATIENCE, ALWAYS_TRIED = 0.02, 2, 8
# What the modes leave is alike in neighbouring cells, so about this many count as one measurement.
CORRELATED_CELLS = 8
# The sweeps at one rank end when one lessens the residual's mean square by less than this share.
SETTLED, MOST_SWEEPS = 0.03, 12
# A mean square that is this share of the variance is rounding, and is the least noise assumed.
EXACT = 1e-10
# Between these, as many values are held out as are missing.
FEWEST_HELD, MOST_HELD_SHARE = 500, 0.05
POWER_STEPS = 3  # towards the residual's leading modes, which the sweeps then refine
GRAM_VALUES = 2**22  # in the normal equations that are held at once


class Modes(NamedTuple):
    """In time. Any cell's values follow from these by `shapes_of`."""

    coefficients: Float[np.ndarray, "time 1+rank"]  # ones, then orthogonal series of variance 1
    ridge: Float[np.ndarray, " 1+rank"]  # the noise's variance over each mode's; 0 for the mean

    @property
    def rank(self) -> int:
        return len(self.ridge) - 1

    def shapes_of(self, values: Values, known: Entries) -> Float[np.ndarray, "1+rank cells"]:
        return regress(self.coefficients, values, known, self.ridge)


class _Fit(NamedTuple):
    modes: Modes
    shapes: Float[np.ndarray, "1+rank cells"]

    @property
    def values(self) -> Values:
        return self.modes.coefficients @ self.shapes


def regress(
    basis: Float[np.ndarray, "rows k"], values: Floats, known: Entries, ridge: Floats
) -> Float[np.ndarray, "k columns"]:
    """Ridge regression of each column of `values` on the basis, over its `known` rows alone."""
    size = basis.shape[1]
    first, second = np.triu_indices(size)
    pair = np.empty((size, size), np.intp)
    pair[first, second] = pair[second, first] = np.arange(len(first))
    products = basis[:, first] * basis[:, second]
    moments = np.where(known, values, 0.0).T @ basis
    for part in _parts(len(moments), GRAM_VALUES // size**2):
        grams = (known[:, part].T.astype(float) @ products)[:, pair] + np.diag(ridge)
        moments[part] = np.linalg.solve(grams, moments[part, :, None])[..., 0]
    return np.asarray(moments.T)


def gappy_modes(values: Values, known: Entries) -> tuple[Modes, float]:
    """The modes, and their RMS error on held-out values as a share of the mean's.

    Every cell needs a known value. The cells should be in like units, and near zero on average.
    """
    random = np.random.default_rng(0)
    held = _held_out(known, random)
    training = known & ~held
    mean = Modes(np.ones((len(values), 1)), np.zeros(1))
    best = fit = _Fit(mean, mean.shapes_of(values, training))
    least = variance = _mean_square(values - fit.values, held)
    tries = 0
    for rank in RANKS:
        if 2 * rank > min(values.shape) or tries == PATIENCE or least <= EXACT * variance:
            break
        fit = _refined(_grown(fit, rank, values, training, random), values, training)
        error = _mean_square(values - fit.values, held)
        tries += rank > ALWAYS_TRIED
        if error < (1 - LEAST_GAIN) * least:
            best, least, tries = fit, error, 0
    if not best.modes.rank:
        return mean, float(variance > 0 or not held.any())
    return _refined(best, values, known).modes, float(np.sqrt(least / variance))


def _held_out(known: Entries, random: np.random.Generator) -> Entries:
    """Known values to test on, shaped as other snapshots' gaps, since a patch is hard to fill."""
    held = np.roll(~known, len(known) // 2, axis=0) & known
    most = MOST_HELD_SHARE * known.size
    held[random.random(len(known)) * held.sum() > most] = False
    if (lacking := min(FEWEST_HELD, most) - held.sum()) > 0:
        held |= known & (random.random(known.shape) < lacking / known.size)
    # No cell or snapshot gives up most of what it has.
    held &= 2 * held.sum(axis=0) <= known.sum(axis=0)
    held &= (2 * held.sum(axis=1) <= known.sum(axis=1))[:, None]
    return np.asarray(held)


def _grown(
    fit: _Fit, rank: int, values: Values, known: Entries, random: np.random.Generator
) -> _Fit:
    """With the residual's leading modes added."""
    residual = np.where(known, values - fit.values, 0.0)
    series = random.standard_normal((len(values), rank - fit.modes.rank))
    for _ in range(POWER_STEPS):
        series = np.linalg.qr(residual @ (residual.T @ series)).Q
    coefficients = np.column_stack([fit.modes.coefficients, series])
    return _Fit(
        Modes(coefficients, np.zeros(1 + rank)), np.vstack([fit.shapes, series.T @ residual])
    )


def _refined(fit: _Fit, values: Values, known: Entries) -> _Fit:
    """Alternating least squares, each step shrunk as the noise and the modes' variances ask."""
    floor = EXACT * _mean_square(values, known)
    rank = fit.modes.rank
    # The residual understates the noise by the share of the values that the modes could match.
    freedom = max(1 - (1 + rank) * sum(values.shape) / known.sum(), MOST_HELD_SHARE)
    noise = max(_mean_square(values - fit.values, known) / freedom, floor)
    for _ in range(MOST_SWEEPS):
        shapes = _orthogonal(fit.modes.coefficients[:, 1:], fit.shapes[1:])[1]
        ridge = np.full(rank, CORRELATED_CELLS * noise)
        series = regress(shapes.T, (values - fit.shapes[0]).T, known.T, ridge).T
        series, shapes = _orthogonal(series, shapes)
        ridge = noise / np.maximum(np.mean(shapes**2, axis=1), EXACT * noise)
        modes = Modes(np.column_stack([np.ones(len(series)), series]), np.r_[0.0, ridge])
        fit = _Fit(modes, modes.shapes_of(values, known))
        before, noise = noise, max(_mean_square(values - fit.values, known) / freedom, floor)
        if noise > (1 - SETTLED) * before:
            break
    return fit


def _orthogonal(series: Floats, shapes: Floats) -> tuple[Floats, Floats]:
    """The same fluctuation as POD modes: series of mean 0 and variance 1, and orthogonal shapes."""
    basis, mixing = np.linalg.qr(series - series.mean(axis=0))
    shapes = mixing @ shapes
    rotation = np.linalg.eigh(shapes @ shapes.T).eigenvectors
    scale = np.sqrt(len(series))
    return scale * basis @ rotation, rotation.T @ shapes / scale


def _mean_square(values: Values, entries: Entries) -> float:
    return float(np.einsum("ij,ij,ij->", values, values, entries) / max(entries.sum(), 1))


def _parts(count: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))
