"""The boundary of rows with levels: the numeric inputs' own, cut back for some levels.

A level has too few rows for a hull of its own, which would shut out many new points of the same
design. So it is cut back only where its rows leave more room than chance would.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import gammaln

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.data import Levels
from jaxsurr.response.fitting._enclosure import (
    FACE_SLACK,
    MOST_SLACK,
    ROUNDING,
    boundary_of,
    varying,
)
from jaxsurr.response.model._boundary import Boundary
from jaxsurr.response.model._encoding import LevelFaces, listing

# That a level which was run all over the region is cut back all the same.
CHANCE = 0.02
# With more numeric inputs than this, only cuts across one input are tried, and none across two.
MOST_PAIRED_INPUTS = 8
# Moves a face that does not apply further away than any point of the box is, in units of t.
FAR = 10.0

type Face = tuple[Floats, Floats, float]  # its normal, its shifts and its limit


def boundary_with_levels(x: Floats, discrete: dict[int, Levels]) -> Boundary:
    """The boundary of distinct points (n, inputs), given in random order."""
    if not discrete:
        return boundary_of(x)
    numeric = [j for j in range(x.shape[1]) if j not in discrete or discrete[j].is_ordered]
    boundary = _of_numeric_inputs(x, numeric)
    listed = listing(discrete)
    is_on = np.abs(x[:, listed["inputs"]] - listed["values"]) <= listed["tolerances"]
    t = (x - boundary.middle) * boundary.stretch
    nowhere = np.zeros(x.shape[1])
    faces = [(nowhere, -2 * FAR * (listed["inputs"] == j), -FAR) for j in discrete]
    is_category = ~np.isin(listed["inputs"], numeric)
    faces += _cuts(t, is_on, np.flatnonzero(is_category))
    faces += [
        (nowhere, 2 * FAR * pair, 3 * FAR) for pair in _never_together(is_on, listed["inputs"])
    ]
    normals, shifts, limits = map(np.array, zip(*faces, strict=True))
    return boundary.with_levels(LevelFaces(**listed, normals=normals, shifts=shifts, limits=limits))


def _of_numeric_inputs(x: Floats, numeric: list[int]) -> Boundary:
    """In terms of all the inputs, of which the others count for nothing."""
    spread = np.eye(x.shape[1])[numeric]
    if not varying(x[:, numeric]).any():
        slack = ROUNDING * np.abs(x[0])
        return Boundary(
            x[0] - slack, x[0] + slack, x[0], np.zeros_like(slack), spread[:0], np.empty(0)
        )
    first = np.sort(np.unique(x[:, numeric], axis=0, return_index=True)[1])
    own = boundary_of(x[first][:, numeric])
    widened = {n: getattr(own, n) @ spread for n in ("low", "high", "middle", "stretch", "normals")}
    return replace(
        own, **widened, whitening=None if own.anchors is None else spread.T @ own.whitening
    )


def _cuts(t: Floats, is_on: Mask, levels: Indices) -> Iterator[Face]:
    """For each level, the directions in which many rows lie beyond all of its own."""
    axes = np.eye(t.shape[1])[t.any(axis=0)]
    pairs = combinations(axes, 2) if len(axes) <= MOST_PAIRED_INPUTS else ()
    diagonals = [(a + sign * b) / np.sqrt(2) for a, b in pairs for sign in (-1, 1)]
    for group in (axes, diagonals):
        for normal in (sign * direction for direction in group for sign in (-1, 1)):
            heights = t @ normal
            for level in levels[is_on[:, levels].any(axis=0)]:
                own = heights[is_on[:, level]]
                limit = own.max() + MOST_SLACK + FACE_SLACK
                chance = _chance_of_missing(np.sum(heights > limit), len(own), len(t))
                if chance < CHANCE / (2 * len(group)):
                    yield normal, FAR * np.eye(is_on.shape[1])[level], limit + FAR


def _never_together(is_on: Mask, inputs: Indices) -> Iterator[Mask]:
    """Pairs of levels of different inputs that no row has, though chance would have given some."""
    counts = is_on.sum(axis=0)
    is_pair = inputs[:, None] < inputs
    together = is_on.T.astype(float) @ is_on
    for a, b in np.argwhere(is_pair & (together == 0)):
        if _chance_of_missing(counts[a], counts[b], len(is_on)) < CHANCE / is_pair.sum():
            yield np.isin(np.arange(len(inputs)), (a, b))


def _chance_of_missing(marked: int, drawn: int, rows: int) -> float:
    """That rows drawn at random include none of those marked: the hypergeometric P(0)."""
    logs = gammaln(1 + np.array([rows - marked, rows - drawn, rows, rows - marked - drawn]))
    return float(np.exp(logs[:2].sum() - logs[2:].sum()))
