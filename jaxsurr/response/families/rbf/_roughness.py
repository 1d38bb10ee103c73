"""A network's penalty: the roughness wᵀKw, where K holds the kernel between its centres.

The multiquadric and the thin plate are only conditionally positive definite (Wendland 2005,
"Scattered Data Approximation", chapter 8). A multiquadric's roughness is positive if Σ w = 0, and a
thin plate's if also Σ w c = 0. To meet these side conditions a few centres are made anchors, whose
weights are tied to those of the other, free centres: w = Tv, where T ignores the anchors' own v.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.linalg import qr, solve_triangular

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr.response.fitting._learner import Sample

# Added to K's diagonal, times a bound on its eigenvalues, to keep rounding out of the roughness.
JITTER = 1e-9
# The least ridge, over the trace of the kernels' Gram matrix, whose rounding it must exceed.
LEAST_RIDGE = 1e-12
# Centres nearer than this to a plane, in scaled inputs, are in it, and need one anchor fewer.
COPLANAR = 1e-7
# Anchors fit nothing themselves, so they may take only a third of the centres.
CENTRES_PER_ANCHOR = 3

type Matrix = Float[AnyArray, "m k"]


def side_conditions(kernel: str, inputs: int) -> int:
    """How many of 1, c₁, c₂, … the weights must be orthogonal to."""
    return {"gaussian": 0, "multiquadric": 1, "thinplate": 1 + inputs}[kernel]


class Centres(NamedTuple):
    """Centres, with the anchors first."""

    points: Float[np.ndarray, "m d"]
    ties: Float[np.ndarray, "anchors m"]  # the anchors' rows of T - I; its other rows are zero
    is_plain: bool  # without room for anchors there are none, and the roughness is Σ w²

    def tied(self, kernels: Matrix) -> Matrix:
        """KT: each free centre's column takes its share of the anchors', which become zero."""
        return kernels + kernels[:, : len(self.ties)] @ self.ties if len(self.ties) else kernels

    def untied(self, free: Matrix, xp: Namespace) -> Matrix:
        """Tv, for each column v of free weights."""
        anchors = len(self.ties)
        return xp.concatenate(
            [free[:anchors] + self.ties @ free[: len(self.points)], free[anchors:]]
        )

    def roughness(self, tied_among: Matrix, xp: Namespace) -> Matrix:
        """TᵀKT, given KT."""
        identity = xp.eye(len(tied_among))
        jitter = JITTER * len(identity) * xp.abs(tied_among).max()
        return identity if self.is_plain else self.tied(tied_among.T) + jitter * identity


def take_centres(kernel: str, sample: Sample, count: int, most: int) -> tuple[Centres, Sample]:
    """The first `count` distinct rows as centres, and the sample with those rows first.

    Pivoting picks the anchors, if a network of at `most` so many centres has room for them.
    """
    rows = sample.distinct()[:count]
    conditions = side_conditions(kernel, sample.u.shape[1])
    is_plain = CENTRES_PER_ANCHOR * conditions > most
    ties = np.empty((0, len(rows)))
    if conditions and not is_plain:
        moments = np.c_[np.ones(len(rows)), sample.u[rows]][:, :conditions]
        triangle, order = qr(moments.T, mode="r", pivoting=True)
        rank = np.count_nonzero(np.abs(triangle.diagonal()) > COPLANAR)
        ties = -solve_triangular(triangle[:rank, :rank], triangle[:rank])
        rows = rows[order]
    others = np.delete(np.arange(len(sample)), rows)
    return Centres(sample.u[rows], ties, is_plain), sample[np.concatenate([rows, others])]


def penalty_matrix(gram: Matrix, roughness: Matrix, on_terms: AnyArray, xp: Namespace) -> Matrix:
    """S: `roughness` on the centres' weights and a ridge on each term's, plus the least ridge."""
    m = len(roughness)
    least = LEAST_RIDGE * gram.diagonal()[:m].sum()
    corner = xp.zeros((m, len(on_terms)))
    top = xp.concatenate([roughness + least * xp.eye(m), corner], axis=1)
    return xp.concatenate([top, xp.concatenate([corner.T, xp.diag(on_terms + least)], axis=1)])
