"""Why points are outside a model's data, in terms of its inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from jaxsurr import data, dynamic
from jaxsurr._display import figure
from jaxsurr._neighbours import neighbour_tree
from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.response import Boundary

type ByInput = Bool[np.ndarray, "rows inputs"]

# An input is named if it has this share of the largest part of the way out of the data.
NAMED_SHARE = 0.35
MOST_NAMED = 3
# Rows times faces that are tested at a time.
BLOCK_VALUES = 2**20
# The kinds of cause, in the order in which they are looked for.
RANGE, COMBINATION, GAP, HISTORY = range(1, 5)
ON_LEVEL = 2  # an input's code where its level is the cause; 1 is high, and -1 low


@dataclass(frozen=True)
class Domain:
    """Where a model has data."""

    schema: data.Schema
    boundary: Boundary
    ranges: Float[np.ndarray, "2 inputs"]
    # For a dynamic model: at each row, the inputs whose past is unlike any in the data.
    new_histories: Callable[[], ByInput] | None = None

    @classmethod
    def in_time(cls, model: "dynamic.DynamicModel", recording: "dynamic.Recording") -> "Domain":
        (channel,) = model.channels
        histories = partial(_new_histories, model, recording)
        return cls(model.schema, channel.envelope.boundary, channel.ranges, histories)

    def causes(self, x: Floats, rows: Indices) -> np.ndarray:
        """For some rows of a trace's inputs, the first of the boundary's tests that each fails.

        It is "" for a row that fails none.
        """
        x = x[rows]
        boundary = self.boundary
        t = (x - boundary.middle) * boundary.stretch
        signs = (x > boundary.high).astype(int) - (x < boundary.low)
        kinds = np.where(signs.any(axis=1), RANGE, 0)
        tests = [(COMBINATION, self._past_faces), (COMBINATION, self._past_levels)]
        for kind, test in [*tests, (GAP, self._from_anchors)]:
            (waiting,) = np.nonzero(kinds == 0)
            blocks = 1 + len(waiting) * len(boundary.limits) // BLOCK_VALUES
            for part in np.array_split(waiting, blocks):
                signs[part] = test(x[part], t[part])
            kinds[waiting] = kind * signs[waiting].any(axis=1)
        if self.new_histories and not kinds.all():
            waiting = np.flatnonzero(kinds == 0)
            signs[waiting] = self.new_histories()[rows[waiting]]
            kinds[waiting] = HISTORY * signs[waiting].any(axis=1)
        codes, which = np.unique(np.c_[kinds, signs], axis=0, return_inverse=True)
        return np.array([self._worded(code[0], code[1:]) for code in codes], object)[which]

    def _past_faces(self, x: Floats, t: Floats) -> Indices:
        normals, limits = self.boundary.normals, self.boundary.limits
        if not len(limits):
            return np.zeros(x.shape, int)
        past = (t @ normals.T - limits) / np.linalg.norm(normals, axis=1)
        return _leading(normals[past.argmax(axis=1)]) * (past.max(axis=1, keepdims=True) > 0)

    def _past_levels(self, x: Floats, t: Floats) -> Indices:
        if (faces := self.boundary.by_level) is None:
            return np.zeros(x.shape, int)
        past = faces.excess(x, t, np)
        worst = past.argmax(axis=1)
        of_input = faces.inputs[:, None] == np.arange(x.shape[1])
        signs = np.where((faces.shifts[worst] != 0) @ of_input, ON_LEVEL, 0)
        signs = np.where(signs, signs, _leading(faces.normals[worst], least=1))
        return signs * (past.max(axis=1, keepdims=True) > 0)

    def _from_anchors(self, x: Floats, t: Floats) -> Indices:
        boundary = self.boundary
        if boundary.anchors is None:
            return np.zeros(x.shape, int)
        white = t @ boundary.whitening
        distances, nearest = neighbour_tree(boundary.anchors).query(white)
        away = (white - boundary.anchors[nearest]) @ boundary.whitening.T
        return _leading(away) * (distances > boundary.radius)[:, None]

    def _worded(self, kind: int, signs: Indices) -> str:
        named = [(self.schema.names[j], j, signs[j]) for j in np.flatnonzero(signs).tolist()]
        if kind == RANGE:
            return " and ".join(f"{name} {self._past_end(j, sign)}" for name, j, sign in named)
        if kind == HISTORY:
            return "the recent past of " + " and ".join(name for name, _, _ in named)
        words = {-1: "low", 1: "high", ON_LEVEL: "this level of"}
        together = " with ".join(f"{words[sign]} {name}" for name, _, sign in named)
        return together + ", far from any row" * bool(kind == GAP)

    def _past_end(self, position: int, sign: int) -> str:
        low, high = self.ranges[:, position]
        word, end = ("above", high) if sign > 0 else ("below", low)
        return f"{word} {figure(end, high - low)}"


def _leading(directions: Float[np.ndarray, "rows inputs"], least: int = 2) -> Indices:
    """The signs of each direction's main parts. Within the ranges, it takes two inputs to leave."""
    sizes = np.abs(directions)
    ranks = (-sizes).argsort(axis=1).argsort(axis=1)
    is_large = sizes >= NAMED_SHARE * sizes.max(axis=1, keepdims=True)
    is_named = (is_large | (ranks < least)) & (ranks < MOST_NAMED)
    return np.asarray(np.sign(directions.round(6)) * is_named, int)


def _new_histories(model: "dynamic.DynamicModel", recording: "dynamic.Recording") -> ByInput:
    count = len(model.inputs)

    def is_new(position: int, channel: "dynamic.Channel", layout: Any) -> Mask:
        own = slice(position, None, count)  # the features are a table, with a column for each input
        features = layout.features(channel.dynamics.memory)[layout.places][:, own]
        low, high = channel.envelope.low[own], channel.envelope.high[own]
        return np.asarray(((features < low) | (features > high)).any(axis=1))

    questions = [partial(is_new, position) for position in range(count)]
    return np.asarray(model.along(recording, *questions)[..., 0].T > 0)
