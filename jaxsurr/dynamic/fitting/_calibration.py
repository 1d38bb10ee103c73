"""`std` and `inside`, each sized by what held-out stretches needed."""

from dataclasses import replace

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.dynamic.model._channel import Envelope
from jaxsurr.dynamic.model._scatter import Scatter
from jaxsurr.response import boundary_of

COVERAGE = 0.95
REWEIGHTINGS = 8
# A squared error counts as at most this many variances, so that a few spikes set no weight.
MOST_VARIANCES = 16
# The networks' disagreement at a held-out sample is partly that sample's own error, which the other
# folds were trained on. At a new sample it does not know the error so well.
KNOWN_SHARE = 0.4
LEAST_SCALE = 0.2  # however much the networks disagree, there is noise too
HULL_POINTS = 3000
JUDGED_SAMPLES = 20_000
# The envelope is widened until it would have held this share of each block's samples, had that
# block been left out; but within these shares of each range.
ACCEPTED_SHARE = 0.98
LEAST_MARGIN, MOST_MARGIN = 0.02, 0.15
UNBOUNDED = 1e30


def fitted_scatter(blank: Scatter, terms: Floats, errors: Floats, known: Floats) -> Scatter:
    """Weights that make the errors likely, and with the `known` variances, cover 95% of them."""
    squares = errors**2
    if not (squares.any() and blank.spread):
        return replace(blank, weights=np.zeros(len(terms)))
    variances = np.full_like(squares, squares.mean())
    for _ in range(REWEIGHTINGS):
        weights = nnls((terms / variances).T, np.minimum(squares / variances, MOST_VARIANCES))[0]
        weights[0] = max(weights[0], 1e-3 * squares.mean() / terms[0, 0])  # never certain
        variances = weights @ terms
    needed = squares / ndtri((1 + COVERAGE) / 2) ** 2 - KNOWN_SHARE * known
    scale = max(np.quantile(needed / variances, COVERAGE), LEAST_SCALE)
    return replace(blank, weights=scale * weights)


def fitted_envelope(
    x: Floats, features: Floats, is_used: Mask, blocks: Indices, random: np.random.Generator
) -> Envelope:
    """From the inputs and features of the samples that were measured, and each one's block."""
    some = random.permutation(len(x))[:JUDGED_SAMPLES]
    extremes = np.r_[x.argmin(axis=0), x.argmax(axis=0)]
    points = random.permutation(np.unique(x[np.r_[extremes, some[:HULL_POINTS]]], axis=0))
    # A record is a thin path through its inputs, so the distance to its samples says little.
    hull = replace(boundary_of(points), whitening=None, anchors=None, radius=None)

    t = (x[some] - hull.middle) * hull.stretch / 2  # in which each range is 1
    lengths = np.linalg.norm(hull.normals, axis=1)
    faces = np.vstack([hull.normals / lengths[:, None], np.eye(t.shape[1]), -np.eye(t.shape[1])])
    margin = _margin(t, faces, blocks[some])
    slack = margin * (hull.high - hull.low)
    limits = hull.limits + 2 * margin * lengths
    boundary = replace(hull, low=hull.low - slack, high=hull.high + slack, limits=limits)

    low, high = features.min(axis=0).astype(float), features.max(axis=0).astype(float)
    is_used = is_used & (high > low)
    shares = features[some][:, is_used] / (high - low)[is_used]
    sides = np.vstack([np.eye(is_used.sum()), -np.eye(is_used.sum())])
    slack = np.where(is_used, max(margin, _margin(shares, sides, blocks[some])), 0) * (high - low)
    slack[~is_used] = UNBOUNDED
    return Envelope(boundary, low - slack, high + slack)


def _margin(points: Floats, faces: Floats, blocks: Indices) -> float:
    """How far the points of one block lie beyond the faces that touch the other blocks."""
    groups = [points[blocks == block] for block in np.unique(blocks)]
    tops = np.array([(group @ faces.T).max(axis=0) for group in groups])
    excess = [
        (group @ faces.T - np.delete(tops, k, axis=0).max(axis=0)).max(axis=1, initial=0)
        for k, group in enumerate(groups)
    ]
    needed = np.quantile(np.concatenate(excess), ACCEPTED_SHARE)
    return float(np.clip(needed, LEAST_MARGIN, MOST_MARGIN))
