"""A network's roughness wᵀKw, where K holds the kernel between each pair of centres.

For a multiquadric it is positive only if Σ w = 0, and for a thin plate if also Σ w c = 0. So a few
centres are anchors, whose weights follow from the others'.
"""

import numpy as np
from scipy.linalg import qr, solve_triangular

from jaxsurr._types import Array, Floats

# Over a bound on K's eigenvalues. It keeps rounding out of the roughness and its determinant.
JITTER = 1e-9


def conditions(kernel: str, inputs: int) -> int:
    """How many of 1, c₁, c₂, … the weights must be orthogonal to."""
    return {"gaussian": 0, "multiquadric": 1, "thinplate": 1 + inputs}[kernel]


class Centres:
    """The anchors come first, and their weights are `ties` @ the others'.

    Where `most` leaves too little room for anchors, there are none, and the roughness is Σ w².
    """

    def __init__(self, kernel: str, points: Floats, most: int) -> None:
        count = conditions(kernel, points.shape[1])
        self.is_plain = 3 * count > most
        self.points, self.ties = points, np.empty((0, len(points)))
        if count and not self.is_plain:
            moments = np.c_[np.ones(len(points)), points][:, :count]
            triangle, order = qr(moments.T, mode="r", pivoting=True)
            rank = np.count_nonzero(np.abs(triangle.diagonal()) > 1e-7)
            self.points = points[order]
            self.ties = -solve_triangular(triangle[:rank, :rank], triangle[:rank, rank:])

    @property
    def anchors(self) -> int:
        return len(self.ties)

    def tied(self, kernels: Array) -> Array:
        """Columns for every centre, as columns for the free weights."""
        if not self.anchors:
            return kernels
        return kernels[:, self.anchors :] + kernels[:, : self.anchors] @ self.ties

    def untied(self, free: Floats) -> Floats:
        """Rows for the free weights, as rows for every centre."""
        return np.concatenate([self.ties @ free, free])

    def roughness(self, among: Floats) -> Floats:
        """As a quadratic form in the free weights, given K."""
        size = self.ties.shape[1]
        if self.is_plain:
            return np.eye(size)
        jitter = JITTER * len(among) * np.abs(among).max()
        return np.asarray(self.tied(self.tied(among).T) + jitter * np.eye(size))
