"""Whether two sets of positions are the same, perhaps in another order."""

import numpy as np

from jaxsurr._types import Array, Floats, Indices

# Positions may differ by float32's rounding, and by what a text file's digits lose.
OF_VALUE, OF_SPAN = 1e-6, 1e-4


def same(theirs: Array, ours: Array, span: float | None = None) -> bool:
    """To the digits that a text file keeps."""
    if span is None:
        span = np.fmax.reduce(ours, axis=None) - np.fmin.reduce(ours, axis=None)
    return theirs.shape == ours.shape and np.allclose(theirs, ours, OF_VALUE, OF_SPAN * span, True)


def point_order(theirs: Floats, ours: Floats) -> Indices | None:
    """For each of our points (n, axes), its place among theirs. None if they are other points."""
    from scipy.spatial import KDTree

    if np.array_equal(theirs, ours):
        return np.arange(len(ours))
    if theirs.shape != ours.shape or not np.isfinite(theirs + ours).all():
        return None
    gaps, order = KDTree(theirs).query(ours)
    # Points that coincide, as on a baffle, can be told apart only by their order.
    if np.allclose(np.linalg.norm(theirs - ours, axis=1), gaps, atol=0):
        order = np.arange(len(ours))
    is_same = same(theirs[order], ours, np.ptp(ours, axis=0).max())
    return np.asarray(order) if is_same and len(np.unique(order)) == len(order) else None
