"""Taps that are plainly dead: stuck at one value, or reading nothing but their own noise."""

import numpy as np

from jaxsurr._types import Mask
from jaxsurr.field.sensing._expected import FEWEST_SWINGS, Expected, swings
from jaxsurr.field.sensing._mixture import Signals

# So many equal readings in a row are no chance, if the flow moves meanwhile: by this share of its
# usual scatter, at the other taps. A coarse converter's steps must be finer than that too.
SHORTEST_STUCK = 12
MOVING = 0.3
# A silent tap has under this share of the scatter that the others imply.
SILENT = 0.15
# So has one with under that share of their own scatter, so many deviations from its mean.
FAR_OFF = 4.0
# It takes two taps that agree to outvote one.
FEWEST_TO_OUTVOTE = 3


def dead_readings(signals: Signals, expected: Expected) -> Mask:
    """Which of the readings (rows, taps) say nothing of the flow."""
    is_dead = np.zeros(signals.shape, bool)
    if len(signals) < SHORTEST_STUCK or not expected.is_unsteady:
        return is_dead
    for tap in np.flatnonzero(expected.is_lively).tolist():
        is_dead[:, tap] = _stuck(signals, tap, expected)
    is_live = ~is_dead.any(axis=0) & np.isfinite(signals).any(axis=0)
    is_dead[:, is_live] = _silent(signals[:, is_live], expected.only(is_live))
    return is_dead & np.isfinite(signals)


def _stuck(signals: Signals, tap: int, expected: Expected) -> Mask:
    is_stuck = np.zeros(len(signals), bool)
    rows = np.flatnonzero(np.isfinite(signals[:, tap]))
    values = signals[rows, tap]
    ends = np.flatnonzero(np.r_[True, np.diff(values) != 0, True])
    steps = np.diff(np.unique(values))
    if len(steps) and steps.min() > MOVING * expected.scatter[tap]:
        return is_stuck
    is_other = expected.is_lively & (np.arange(signals.shape[1]) != tap)
    for run in np.flatnonzero(np.diff(ends) >= SHORTEST_STUCK):
        own = rows[ends[run] : ends[run + 1]]
        others = np.ma.masked_invalid(signals[own][:, is_other] / expected.scatter[is_other])
        moves = others.std(axis=0).compressed()
        is_stuck[own] = len(moves) and np.quantile(moves, 0.75) > MOVING
    return is_stuck


def _silent(signals: Signals, expected: Expected) -> Mask:
    signals = signals[np.isfinite(signals).all(axis=1)]
    if len(signals) < SHORTEST_STUCK or signals.shape[1] < FEWEST_TO_OUTVOTE:
        return np.zeros(signals.shape[1], bool)
    level = signals.mean(axis=0)
    signals = signals - level
    implied = signals - signals @ expected.precision / expected.precision.diagonal()
    scatter = np.minimum(implied.std(axis=0), expected.scatter)
    is_implied = (swings(implied) >= FEWEST_SWINGS) & (scatter > MOVING * expected.scatter)
    is_silent = is_implied & (signals.std(axis=0) < SILENT * scatter)
    gain = min(expected.gain(signals), 1)
    is_far = level**2 > FAR_OFF**2 * (expected.scatter**2 + expected.slack)
    if gain > MOVING and 2 * is_far.sum() < len(is_far):
        is_silent |= is_far & (signals.std(axis=0) < SILENT * gain * expected.scatter)
    return np.asarray(expected.is_lively & is_silent)
