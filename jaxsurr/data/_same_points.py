"""Whether two sets of positions are the same, perhaps in another order."""

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Array, Floats, Indices


def same(theirs: Array, ours: Array) -> bool:
    """To the digits that a text file keeps."""
    return theirs.shape == ours.shape and np.allclose(theirs, ours, 1e-6, 1e-4 * np.ptp(ours), True)


def point_order(theirs: Floats, ours: Floats, who: str) -> Indices:
    """For each of our points (n, axes), its place among theirs."""
    from scipy.spatial import KDTree

    if np.array_equal(theirs, ours):
        return np.arange(len(ours))
    if theirs.shape == ours.shape and np.isfinite(theirs + ours).all():
        gaps, order = KDTree(theirs).query(ours)
        # Points that coincide, as on a baffle, can be told apart only by their order.
        if (np.linalg.norm(theirs - ours, axis=1) <= gaps).all():
            order = np.arange(len(ours))
        if same(theirs[order], ours) and len(np.unique(order)) == len(order):
            return np.asarray(order)
    raise InputError(
        f"{who} is on another grid: its {len(theirs):,} positions are not the {len(ours):,} "
        "expected. Put the cases on one with resample (--grid)."
    )
