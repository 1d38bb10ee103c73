"""Which rows are held out together: replicates, the user's groups, or blocks of a log."""

import numpy as np

from jaxsurr._types import Floats, Indices

FOLDS = 5
BLOCKS = 10


def sites(u: Floats) -> Indices:
    """A label shared by rows with the same inputs, to 1e-9 of their range.

    Labels follow the sorted order of the inputs, so they do not depend on the order of rows.
    """
    levels = np.empty(u.shape, dtype=np.intp)
    for column, level in zip(u.T, levels.T, strict=True):
        order = np.argsort(column)
        level[order] = np.cumsum(np.diff(column[order], prepend=-np.inf) > 2e-9)
    return np.unique(levels, axis=0, return_inverse=True)[1]


def looks_like_a_log(u: Floats, has_clock: bool) -> bool:
    """Whether most of the inputs that move from row to row drift, instead of jumping.

    A sorted table or a grid is told apart by its inputs that only rise, or that mostly stand
    still: these leave it at most one drifting input. With a clock column, one is enough.
    """
    steps = np.diff(u, axis=0)
    one_way = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
    moving = (np.mean(steps != 0, axis=0) > 0.5) & (has_clock | ~one_way)
    # Independent rows give a mean square step of twice the variance.
    drifting = np.count_nonzero(moving & (np.mean(steps**2, axis=0) < 0.6 * u.var(axis=0)))
    needed = 1 if has_clock else min(2, u.shape[1])
    return bool(len(u) >= 5 * BLOCKS and drifting >= needed and 2 * drifting >= moving.sum())


def blocks(site: Indices) -> Indices:
    """Consecutive stretches of rows. A replicate joins the block where its inputs first occur."""
    first = np.unique(site, return_index=True)[1]
    return (np.argsort(np.argsort(first)) * BLOCKS // len(first))[site]


def evenly_spread(rows: int, random: np.random.Generator) -> Indices:
    """An order of a log's rows in which the first few, however many, are spread evenly in time."""
    golden_ratio = (1 + np.sqrt(5)) / 2
    return np.argsort((random.random() + golden_ratio * np.arange(rows)) % 1)


def folds(group: Indices, random: np.random.Generator) -> Indices:
    """Whole groups, dealt at random into folds."""
    return (random.permutation(group.max() + 1) % FOLDS)[group]
