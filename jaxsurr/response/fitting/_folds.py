"""Which rows are held out together: replicates, the user's groups, or blocks of a log."""

import numpy as np

from jaxsurr._types import Floats, Indices

FOLDS = 5
BLOCKS = 10
# Scaled inputs, which span 2, that differ by less than this are the same.
ROUNDING = 2e-9


def sites(u: Floats) -> Indices:
    """A label shared by rows with the same inputs, to 1e-9 of their range.

    Labels follow the sorted order of the inputs, so they do not depend on the order of rows.
    """
    levels = np.empty(u.shape, dtype=np.intp)
    for column, level in zip(u.T, levels.T, strict=True):
        order = np.argsort(column)
        level[order] = np.cumsum(np.diff(column[order], prepend=-np.inf) > ROUNDING)
    return np.unique(levels, axis=0, return_inverse=True)[1]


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
