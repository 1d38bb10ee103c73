"""The tree in which nearest neighbours are searched."""

from scipy.spatial import KDTree

from jaxsurr._types import Floats


def neighbour_tree(points: Floats) -> KDTree:
    """Split at midpoints, not at medians.

    SciPy steps past a median of zero by the smallest float. In a process that has loaded a library
    linked with -ffast-math, that step is zero, and it recurses until Python crashes.
    """
    return KDTree(points, balanced_tree=False)
