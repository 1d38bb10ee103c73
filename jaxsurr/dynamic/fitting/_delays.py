"""Each input's dead time, from the shift at which a simple model of it explains the most.

The model is linear in lagged copies of the inputs and of a bend in each. Its Gram matrix is the
same at every shift, so one cross-correlation gives its least-squares fit at all of them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.signal import fftconvolve

from jaxsurr._types import Floats, Indices
from jaxsurr.dynamic.model._memory import filtered

TIME_CONSTANTS = (0, 1, 3, 10, 30, 100)  # in samples
LONGEST_DELAY = 2000
LONGEST_SHARE = 0.1  # of the longest stretch
# A shift must lower the squared error by this share, and by this many times an error's variance,
# which chance does not do in both halves of the samples.
LEAST_SHARE, LEAST_CHI_SQUARED = 0.01, 20
# Each input is judged again once the others have moved.
SWEEPS = 2
RIDGE = 1e-6


class Delays(NamedTuple):
    """In samples, for each input. They differ if it acts along a quick path and a slow one."""

    earliest: Indices
    latest: Indices


def find_delays(inputs: list[Floats], responses: list[Floats]) -> Delays:
    """From stretches of scaled inputs (samples, inputs), and of a response without empty cells."""
    longest = min(LONGEST_DELAY, int(LONGEST_SHARE * max(map(len, inputs))))
    count = inputs[0].shape[1]
    delays = np.zeros(count, int)
    responses = _without_spikes(responses)

    def whitened(signals: list[Floats], kept: float) -> Floats:
        """Stretches end to end, with enough zeros between them that no shift joins two."""
        changes = [signal[1:] - kept * signal[:-1] for signal in signals]
        mean = np.concatenate(changes).mean(axis=0)
        gap = np.zeros((longest, *mean.shape))
        return np.concatenate([part for each in changes for part in (each - mean, gap)])

    # Errors that follow each other would blur the shift, so both sides are whitened first.
    bases = [[lagged_curves(u[:, j], TIME_CONSTANTS) for u in inputs] for j in range(count)]
    errors = residual(np.hstack([whitened(b, 0) for b in bases]), whitened(responses, 0))
    kept = errors[1:] @ errors[:-1] / (errors @ errors or 1.0)
    y = whitened(responses, kept)
    blocks = [whitened(basis, kept) for basis in bases]
    is_sample = y != 0
    samples = max(int(is_sample.sum()), 1)
    least_share = max(LEAST_SHARE, LEAST_CHI_SQUARED / samples)
    halves = np.cumsum(is_sample) * 4 // (samples + 1) % 2

    def shifted(chosen: list[int]) -> Floats:
        moved = (np.roll(blocks[j], delays[j], axis=0) for j in chosen)
        return np.hstack([np.zeros((len(y), 0)), *moved]) * is_sample[:, None]

    def best_shift(block: Floats, target: Floats, present: int) -> int:
        """The best shift, if what it learns from either half of the samples holds in the other."""
        best = int(_explained(block, target, longest).argmax())
        if best == present:
            return present
        before, after = (_crossed(np.roll(block, k, 0), target, halves) for k in (present, best))
        return best if (after < (1 - least_share) * before).all() else present

    everything = list(range(count))
    # Many lags together can mimic a delay, so one lag alone has the first say.
    curves = [np.split(block, len(TIME_CONSTANTS), axis=1) for block in blocks]
    alone = (np.hstack(each) for each in zip(*curves, strict=True))
    simplest = max(alone, key=lambda block: _explained(block, y, longest).max())
    delays[:] = best_shift(np.hstack(blocks), y, best_shift(simplest, y, 0))
    starts = np.cumsum([0, *(block.shape[1] for block in blocks)])
    for _ in range(SWEEPS if count > 1 else 0):
        weights = _least_squares(design := shifted(everything), y)
        errors = y - design @ weights
        for j in everything:
            own = slice(starts[j], starts[j + 1])
            target = errors + design[:, own] @ weights[own]
            delays[j] = best_shift(blocks[j], target, delays[j])
            errors = residual(shifted([j]), target)

    errors = residual(shifted(everything), y)
    others = [best_shift(blocks[j], errors, delays[j]) for j in everything]
    return Delays(np.minimum(delays, others), np.maximum(delays, others))


def lagged_curves(u: Floats, time_constants: Sequence[float]) -> Floats:
    """Lags of u and of a bend in it, which is a square near 0 but lets no spike decide alone."""
    signals = np.column_stack([u, np.sqrt(1 + u**2)])
    rates = 1 / (1 + np.array(time_constants))
    return np.hstack([filtered(signals, rate) for rate in rates])


def _gram(design: Floats) -> Floats:
    gram = design.T @ design
    return gram + np.diag(RIDGE * gram.diagonal() + RIDGE)


def _least_squares(design: Floats, y: Floats) -> Floats:
    return np.linalg.solve(_gram(design), design.T @ y)


def residual(design: Floats, y: Floats) -> Floats:
    return y - design @ _least_squares(design, y)


def _crossed(design: Floats, y: Floats, halves: Indices) -> Floats:
    """The squared error in each half, of a fit to the other or of no fit at all."""
    errors = []
    for is_own in (halves == 0, halves == 1):
        left = y[is_own] - design[is_own] @ _least_squares(design[~is_own], y[~is_own])
        errors.append(min(left @ left, y[is_own] @ y[is_own]))
    return np.array(errors)


def _without_spikes(responses: list[Floats]) -> list[Floats]:
    """On a scale that is logarithmic far from the usual values. When a change starts is kept."""
    low, middle, high = np.quantile(np.concatenate(responses), [0.1, 0.5, 0.9])
    return [np.arcsinh((y - middle) / (high - low or 1.0)) for y in responses]


def _explained(design: Floats, y: Floats, longest: int) -> Floats:
    """The sum of squares that the design explains, delayed by 0 to `longest` samples."""
    ahead = np.pad(y, (0, longest))[:, None]
    products = fftconvolve(ahead, design[::-1], "valid", axes=0)
    whitened = solve_triangular(np.linalg.cholesky(_gram(design)), products.T, lower=True)
    return np.asarray((whitened**2).sum(axis=0))
