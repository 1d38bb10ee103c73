"""The cells of a map, and the weighted sums of them that interpolate and differentiate it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float
from scipy import sparse

from jaxsurr._types import Floats


@dataclass(frozen=True, eq=False)
class Grid:
    """Two rising axes. Cells are numbered along the second axis first."""

    first: Floats
    second: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.first), len(self.second)

    @cached_property
    def nodes(self) -> Float[np.ndarray, "cells 2"]:
        """Where each cell is."""
        return np.stack(np.meshgrid(self.first, self.second, indexing="ij"), -1).reshape(-1, 2)

    def interpolation(self, at: Float[np.ndarray, "points 2"]) -> sparse.csr_array:
        """(points, cells): bilinear weights. Beyond an axis the last cell holds, as in an ECU."""
        down, down_shares = _brackets(self.first, at[:, 0])
        across, across_shares = _brackets(self.second, at[:, 1])
        cells = down[:, :, None] * len(self.second) + across[:, None, :]
        shares = down_shares[:, :, None] * across_shares[:, None, :]
        places = np.arange(len(at)).repeat(4), cells.ravel()
        weights = sparse.csr_array((shares.ravel(), places), (len(at), len(self.nodes)))
        weights.eliminate_zeros()
        return weights

    def steps(self, axis: int) -> sparse.csr_array:
        """(pairs, cells): the difference between each two neighbours along an axis."""
        factors = [sparse.eye_array(size) for size in self.shape]
        factors[axis] = _differences(self.shape[axis])
        return sparse.csr_array(sparse.kron(*factors))

    def roughness(self, tension: float) -> sparse.csr_array:
        """R such that |Rz|² approximates ∬ z_xx² + 2 z_xy² + z_yy² + tension |∇z|².

        That is the energy of a thin plate in tension, over the axes scaled to the unit square.
        Without tension it would go on rising past the last cell that holds it.
        """
        level, slope, bend = zip(_quadratures(self.first), _quadratures(self.second), strict=True)
        terms = [
            sparse.kron(bend[0], level[1]),
            sparse.kron(level[0], bend[1]),
            np.sqrt(2) * sparse.kron(slope[0], slope[1]),
            np.sqrt(tension) * sparse.kron(slope[0], level[1]),
            np.sqrt(tension) * sparse.kron(level[0], slope[1]),
        ]
        return sparse.csr_array(sparse.vstack(terms))


def _brackets(axis: Floats, values: Floats) -> tuple[np.ndarray, Floats]:
    """The breakpoints on either side of each value, and the share of each."""
    position = np.interp(values, axis, np.arange(len(axis)))
    below = np.minimum(position.astype(np.intp), len(axis) - 2)
    share = position - below
    return np.c_[below, below + 1], np.c_[1 - share, share]


def _differences(size: int) -> sparse.csr_array:
    return sparse.csr_array(np.diff(np.eye(size), axis=0))


def _quadratures(axis: Floats) -> tuple[sparse.csr_array, ...]:
    """A curve's values, slopes and curvatures, each times the root of the length it stands for."""
    gaps = np.diff(axis) / np.ptp(axis)
    lengths = (np.r_[0.0, gaps] + np.r_[gaps, 0.0]) / 2
    slopes = np.diff(np.eye(len(axis)), axis=0) / gaps[:, None]
    bends = np.diff(slopes, axis=0) / np.sqrt(lengths[1:-1, None])
    terms = np.diag(np.sqrt(lengths)), slopes * np.sqrt(gaps[:, None]), bends
    return tuple(map(sparse.csr_array, terms))
