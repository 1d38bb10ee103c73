"""Vector autoregression: some modes' next coefficients, from their last few and a constant.

Modes come in groups of one width that know nothing of each other, along each array's first axis.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int
from scipy.linalg import schur

from jaxsurr._types import Floats, Indices
from jaxsurr.field.ensemble._records import Coefficients

type Groups = Int[np.ndarray, "groups width"]
type States = Float[np.ndarray, "groups rows state"]
type Matrices = Float[np.ndarray, "groups state state"]


def states(values: Coefficients, rows: Indices, groups: Groups, delays: int) -> States:
    """At each row: its coefficients, those of the rows before it, and 1."""
    found = np.ones((len(groups), len(rows), delays * groups.shape[1] + 1))
    grouped = values[:, groups].transpose(1, 0, 2)
    for delay, part in enumerate(np.split(found[..., :-1], delays, axis=-1)):
        part[:] = grouped[:, rows - delay]
    return found


class Moments(NamedTuple):
    """The normal equations of a regression of the next coefficients on the state."""

    gram: Matrices
    cross: Float[np.ndarray, "groups state width"]

    @classmethod
    def of(cls, now: States, following: Float[np.ndarray, "groups rows width"], w: Floats) -> Self:
        weighted = now.mT * (w / w.sum())
        return cls(weighted @ now, weighted @ following)


@dataclass(frozen=True, eq=False)
class Autoregression:
    groups: Groups
    advance: Matrices  # next state = state @ advance: the companion matrix, transposed

    @classmethod
    def solved(cls, groups: Groups, moments: Moments, ridge: float) -> Self:
        """`ridge` is in units of the mean variance of a group's modes."""
        size = moments.gram.shape[-1]
        width = groups.shape[1]
        variance = moments.gram.diagonal(axis1=1, axis2=2)[:, :-1].mean(axis=1)
        penalty = np.diag(np.r_[np.ones(size - 1), 0])
        gram = moments.gram + np.multiply.outer(ridge * np.where(variance, variance, 1), penalty)
        advance = np.tile(np.eye(size, k=width), (len(groups), 1, 1))
        advance[..., -1] = np.eye(size)[-1]
        advance[..., :width] = np.linalg.solve(gram, moments.cross)
        return cls(groups, advance)

    @property
    def delays(self) -> int:
        return (self.advance.shape[-1] - 1) // self.groups.shape[1]

    def stable(self) -> Self:
        """With every eigenvalue outside the unit circle moved onto it.

        In the real Schur form that scales a block of the diagonal, and needs no eigenvectors,
        which delays make nearly parallel.
        """
        advance = self.advance.copy()
        linear = advance[:, :-1, :-1]
        for group in np.flatnonzero(np.abs(np.linalg.eigvals(linear)).max(axis=1, initial=0) > 1):
            triangle, vectors = schur(linear[group])
            starts = np.flatnonzero(np.r_[True, triangle.diagonal(-1) == 0, True])
            for block in map(slice, starts[:-1], starts[1:]):
                own = triangle[block, block]
                own /= max(abs(np.linalg.det(own)) ** (1 / len(own)), 1)
            linear[group] = vectors @ triangle @ vectors.T
        return replace(self, advance=advance)

    def doubling(self, count: int) -> Iterator[Matrices]:
        """What advances a state by 1, 2, 4 and so on steps."""
        power = self.advance
        for _ in range(count):
            yield power
            power = power @ power

    def ahead(self, start: States, count: int) -> Float[np.ndarray, "leads rows modes"]:
        """The coefficients 1, 2, 4 and so on steps after each state."""
        width = self.groups.shape[1]
        found = np.array([start @ power[..., :width] for power in self.doubling(count)])
        return found.transpose(0, 2, 1, 3).reshape(count, start.shape[1], self.groups.size)

    def run(self, values: Coefficients, steps: int) -> Coefficients:
        """The groups' coefficients at each step after the last row of `values`."""
        state = states(values, np.array([len(values) - 1]), self.groups, self.delays)
        found = np.empty((steps, *self.groups.shape))
        for row in found:
            state = state @ self.advance
            row[:] = state[:, 0, : self.groups.shape[1]]
        return found.reshape(steps, self.groups.size)

    def error_growth(self, residuals: States, count: int) -> Float[np.ndarray, "leads modes"]:
        """The variance after 1, 2, 4 and so on steps that each add noise like the `residuals`."""
        width = self.groups.shape[1]
        covariance = np.zeros_like(self.advance)
        covariance[:, :width, :width] = residuals.mT @ residuals / residuals.shape[1]
        found = []
        for power in self.doubling(count):
            found.append(covariance.diagonal(axis1=1, axis2=2)[:, :width].ravel())
            covariance = covariance + power.mT @ covariance @ power
        return np.array(found)
