"""Where a model has data: half-spaces and, in many dimensions, a distance to the nearest row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np

from jaxsurr._types import Array, Floats, Mask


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

    def contains(self, x: Floats) -> Mask:
        """For points (n, inputs)."""
        inside: Mask = np.all((x >= self.low) & (x <= self.high), axis=1)
        step = max(1, 2**18 // max(len(self.limits), x.shape[1]))
        for start in range(0, len(x), step):
            rows = start + np.flatnonzero(inside[start : start + step])
            t = (x[rows] - self.middle) * self.stretch
            within = np.all(t @ self.normals.T <= self.limits, axis=1)
            if self.anchors is not None:
                # An approximate search settles most points; only the rest need the exact one.
                white, reach = t @ self.whitening, float(self.radius)
                far = self._tree.query(white, eps=3.0)[0] > reach
                far[far] = np.isinf(self._tree.query(white[far], distance_upper_bound=reach)[0])
                within &= ~far
            inside[rows] = within
        return inside

    def reach(self, x: Floats) -> tuple[float, Floats]:
        """1 - (distance to the nearest anchor / radius)² at one point, and its gradient."""
        white = (x - self.middle) * self.stretch @ self.whitening
        gap = (white - self.anchors[self._tree.query(white)[1]]) / self.radius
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
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.anchors)
