"""Where a model has data: half-spaces and, in many dimensions, a distance to the nearest row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np

from jaxsurr._types import Array, Floats, Mask

# Faces are tested in float32, and again in float64 for a point that is this close to one.
CLOSE = 1e-4


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Boundary:
    """In terms of t = (x - middle) × stretch, in which the data span [-1, 1]."""

    low: Array  # the box around the data, in the inputs' own units
    high: Array
    middle: Array
    stretch: Array  # 0 for an input that is constant
    normals: Array  # (faces, inputs): inside is normals @ t <= limits
    limits: Array
    whitening: Array = None  # (inputs, rank): distances are between t @ whitening and the anchors
    anchors: Array = None
    radius: Array = None

    def contains(self, x: Floats) -> Any:
        """For points (..., inputs). One point gives a Python bool."""
        if x.ndim == 1:
            return self._contains_one(x)
        if x.size == x.shape[-1]:
            return np.array(self._contains_one(x.ravel()), ndmin=x.ndim - 1)
        return self._contains_many(x.reshape(-1, x.shape[-1])).reshape(x.shape[:-1])

    def _contains_many(self, x: Floats) -> Mask:
        inside: Mask = ((x >= self.low) & (x <= self.high)).all(axis=1)
        step = max(1, 2**18 // max(len(self.limits), x.shape[1]))
        for start in range(0, len(x), step):
            (rows,) = inside[start : start + step].nonzero()
            t = (x[start + rows] - self.middle) * self.stretch
            within = self._behind_faces(t)
            if self.anchors is not None:
                within &= self._near_anchors(t)
            inside[start + rows] = within
        return inside

    def _contains_one(self, x: Floats) -> bool:
        if not ((x >= self.low) & (x <= self.high)).all():
            return False
        t = (x - self.middle) * self.stretch
        is_behind = bool((t.dot(self._faces) <= self.limits).all())
        return is_behind and (self.anchors is None or bool(self.reach(x)[0] >= 0))

    def _behind_faces(self, t: Floats) -> Mask:
        lifted = np.ones((t.shape[1] + 1, len(t)), np.float32)
        lifted[:-1] = t.T
        excess = (self._rough_faces @ lifted).max(axis=0, initial=-1)
        within, close = excess < 0, np.abs(excess) < CLOSE
        within[close] = (t[close] @ self._faces <= self.limits).all(axis=1)
        return np.asarray(within)

    def _near_anchors(self, t: Floats) -> Mask:
        """An approximate search settles most points; only the rest need the exact one."""
        white, reach = t @ self.whitening, float(self.radius)
        far = self._tree.query(white, eps=3.0)[0] > reach
        far[far] = np.isinf(self._tree.query(white[far], distance_upper_bound=reach)[0])
        return np.asarray(~far)

    def reach(self, x: Floats) -> tuple[float, Floats]:
        """1 - (distance to the nearest anchor / radius)² at one point, and its gradient."""
        white = (x - self.middle) * self.stretch @ self.whitening
        across, halved_squares = self._expanded
        gap = (white - self.anchors[(white.dot(across) - halved_squares).argmax()]) / self.radius
        return 1 - gap @ gap, -2 * self.stretch * (self.whitening @ gap) / self.radius

    def sample(self) -> Floats:
        """Up to a few thousand points inside."""
        if self.anchors is None:
            x = np.random.default_rng(0).uniform(self.low, self.high, (4000, len(self.low)))
        else:
            t = self.anchors @ np.linalg.pinv(self.whitening)
            x = self.middle + t / np.where(self.stretch > 0, self.stretch, np.inf)
        inside = self.contains(x)
        return np.asarray(x[inside] if inside.any() else x)

    @cached_property
    def _faces(self) -> Floats:
        return np.ascontiguousarray(self.normals.T)

    @cached_property
    def _rough_faces(self) -> Array:
        return np.c_[self.normals, -self.limits].astype(np.float32)

    @cached_property
    def _expanded(self) -> tuple[Floats, Floats]:
        """For one point, a product with every anchor is quicker than a search of the tree."""
        return np.ascontiguousarray(self.anchors.T), np.vecdot(self.anchors, self.anchors) / 2

    @cached_property
    def _tree(self) -> Any:
        from jaxsurr._neighbours import neighbour_tree

        return neighbour_tree(self.anchors)
