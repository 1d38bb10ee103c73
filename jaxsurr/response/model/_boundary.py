"""Where a model has data: half-spaces and, in many dimensions, a distance to the nearest row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats, Mask
from jaxsurr.data import Levels
from jaxsurr.response.model._encoding import LevelFaces
from jaxsurr.response.model._form import Formula
from jaxsurr.response.model._kernels import TINY

# Faces are tested in float32, and again in float64 for a point that is this close to one.
CLOSE = 1e-4
# Points times faces that are tested at a time, which stay in cache.
BLOCK_VALUES = 2**18
# The first search for an anchor may find one up to 1 + this times further than the nearest.
ROUGH_SEARCH = 3.0
SAMPLE_SIZE = 4000


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Boundary:
    """In terms of t = (x - middle) × stretch, in which the data span [-1, 1].

    A point is inside if it is within the box, behind every face, and, if there are anchors, within
    `radius` of one of them. If any input has levels, it must be behind their faces too.
    """

    low: Float[np.ndarray, " d"]  # the box around the data, in the inputs' own units
    high: Float[np.ndarray, " d"]
    middle: Float[np.ndarray, " d"]
    stretch: Float[np.ndarray, " d"]  # 0 for an input that is constant, or a category
    normals: Float[np.ndarray, "faces d"]  # behind a face is normals @ t <= limits
    limits: Float[np.ndarray, " faces"]
    # Distances are between t @ whitening (d, rank) and the anchors (rows, rank); or all are None.
    whitening: Any = None
    anchors: Any = None
    radius: Any = None
    by_level: LevelFaces | None = None

    def contains(self, x: Floats) -> Any:
        """For points (..., inputs). One point gives a Python bool."""
        if x.ndim == 1:
            return self._contains_one(x)
        if x.size == x.shape[-1]:
            return np.array(self._contains_one(x.ravel()), ndmin=x.ndim - 1)
        return self._contains_many(x.reshape(-1, x.shape[-1])).reshape(x.shape[:-1])

    def _contains_many(self, x: Floats) -> Mask:
        inside: Mask = ((x >= self.low) & (x <= self.high)).all(axis=1)
        step = max(1, BLOCK_VALUES // max(len(self.limits), x.shape[1]))
        for start in range(0, len(x), step):
            (rows,) = inside[start : start + step].nonzero()
            t = (x[start + rows] - self.middle) * self.stretch
            within = self._behind_faces(t)
            if self.anchors is not None:
                within &= self._near_anchors(t)
            if self.by_level is not None:
                within &= (self.by_level.excess(x[start + rows], t, np) <= 0).all(axis=1)
            inside[start + rows] = within
        return inside

    def _contains_one(self, x: Floats) -> bool:
        if not ((x >= self.low) & (x <= self.high)).all():
            return False
        t = (x - self.middle) * self.stretch
        if self.by_level is not None and (self.by_level.excess(x, t, np) > 0).any():
            return False
        is_behind = bool((t.dot(self._faces) <= self.limits).all())
        return is_behind and (self.anchors is None or bool(self.anchor_margin(x)[0] >= 0))

    def _behind_faces(self, t: Floats) -> Mask:
        lifted = np.ones((t.shape[1] + 1, len(t)), np.float32)
        lifted[:-1] = t.T
        excess = (self._rough_faces @ lifted).max(axis=0, initial=-1)
        within = excess < 0
        close = np.abs(excess) < CLOSE
        within[close] = (t[close] @ self._faces <= self.limits).all(axis=1)
        return np.asarray(within)

    def _near_anchors(self, t: Floats) -> Mask:
        """An approximate search settles most points; only the rest need the exact one."""
        white = t @ self.whitening
        radius = float(self.radius)
        far = self._tree.query(white, eps=ROUGH_SEARCH)[0] > radius
        far[far] = np.isinf(self._tree.query(white[far], distance_upper_bound=radius)[0])
        return np.asarray(~far)

    def anchor_margin(self, x: Floats) -> tuple[float, Floats]:
        """1 - (distance to the nearest anchor / radius)² at one point, and its gradient."""
        white = (x - self.middle) * self.stretch @ self.whitening
        across, halved_squares = self._expanded
        gap = (white - self.anchors[(white.dot(across) - halved_squares).argmax()]) / self.radius
        return 1 - gap @ gap, -2 * self.stretch * (self.whitening @ gap) / self.radius

    def ranges(self) -> list[tuple[float, float]]:
        """Each input's lowest and highest value, to six digits of its span."""
        ends = np.where(self.stretch > 0, [self.low, self.high], self.middle)
        ends[np.abs(ends) < 1e-6 * (ends[1] - ends[0])] = 0.0  # or the box's slack would show
        return list(zip(*ends.tolist(), strict=True))

    def converted(self, gain: Floats, offset: Floats, discrete: dict[int, Levels]) -> "Boundary":
        """For inputs in other units, in which x becomes gain × x + offset and has these levels."""
        low, high, middle = np.array([self.low, self.high, self.middle]) * gain + offset
        moved = replace(self, low=low, high=high, middle=middle, stretch=self.stretch / gain)
        return moved.with_levels(self.by_level.restated(discrete)) if self.by_level else moved

    def with_levels(self, faces: LevelFaces) -> "Boundary":
        """With those faces, and a box that just holds the levels."""
        low, high = self.low.copy(), self.high.copy()
        for j in np.unique(faces.inputs):
            low[j] = np.min((faces.values - faces.tolerances)[faces.inputs == j])
            high[j] = np.max((faces.values + faces.tolerances)[faces.inputs == j])
        return replace(self, low=low, high=high, by_level=faces)

    def sample(self) -> Floats:
        """Up to a few thousand points inside."""
        if self.anchors is None:
            x = np.random.default_rng(0).uniform(self.low, self.high, (SAMPLE_SIZE, len(self.low)))
        else:
            t = self.anchors @ np.linalg.pinv(self.whitening)
            x = self.middle + t / np.where(self.stretch > 0, self.stretch, np.inf)
        inside = self.contains(x)
        return np.asarray(x[inside] if inside.any() else x)

    @cached_property
    def _faces(self) -> Floats:
        return np.ascontiguousarray(self.normals.T)

    @cached_property
    def _rough_faces(self) -> Any:
        return np.c_[self.normals, -self.limits].astype(np.float32)

    @cached_property
    def _expanded(self) -> tuple[Floats, Floats]:
        """For one point, a product with every anchor is quicker than a search of the tree."""
        return np.ascontiguousarray(self.anchors.T), np.vecdot(self.anchors, self.anchors) / 2

    @cached_property
    def _tree(self) -> Any:
        from jaxsurr._neighbours import neighbour_tree

        return neighbour_tree(self.anchors)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class SignedDistance(Formula):
    """The largest of a point's distances past the box, past each face and from the nearest anchor.

    Each is in units of t and negative on its inner side, so it is zero on the boundary. Beyond a
    corner it is less than the true distance, and its gradient still points away from the data.
    """

    boundary: Boundary

    def mean(self, x: Float[AnyArray, "*points inputs"], xp: Namespace) -> Any:
        b = self.boundary
        t = (x - b.middle) * b.stretch
        # A constant input has no range, so its distance is relative to its own size.
        per_unit = xp.where(b.stretch > 0, b.stretch, 1 / xp.maximum(xp.abs(b.middle), 1.0))
        lengths = xp.linalg.norm(b.normals, axis=1)
        distances = [
            (b.low - x) * per_unit,
            (x - b.high) * per_unit,
            (t @ b.normals.T - b.limits) / lengths,
        ]
        if b.by_level is not None:
            # An outer level is no edge of the data, and the levels' own faces hold the rest.
            has_levels = (b.by_level.inputs[:, None] == xp.arange(x.shape[-1])).any(axis=0)
            distances[:2] = (xp.where(has_levels, -xp.inf, each) for each in distances[:2])
            distances.append(b.by_level.excess(x, t, xp))
        if b.anchors is not None:
            white = t @ b.whitening
            closest = (2 * white @ b.anchors.T - xp.vecdot(b.anchors, b.anchors)).max(axis=-1)
            beyond = xp.sqrt(xp.maximum(xp.vecdot(white, white) - closest, TINY)) - b.radius
            # The columns of `whitening` are orthogonal, so the longest is its greatest stretch.
            distances.append(beyond[..., None] / xp.linalg.norm(b.whitening, axis=0).max())
        return xp.concatenate(distances, axis=-1).max(axis=-1)
