"""How much each input matters to a network: its share of the distance, and of the polynomial."""

from itertools import combinations_with_replacement

import numpy as np

from jaxsurr._types import Floats, Indices
from jaxsurr.response.fitting._learner import Sample


def main_effects(sample: Sample) -> Floats:
    """The spread of the response's mean across bins of each input, less what chance would give."""
    y, bins = sample.y - sample.y.mean(), int(np.clip(len(sample) // 12, 2, 10))
    explained = []
    for column in sample.u.T:
        label = np.minimum(((column + 1) / 2 * bins).astype(int), bins - 1)
        explained.append(np.sum(np.bincount(label, y) ** 2 / np.maximum(np.bincount(label), 1)))
    spreads = np.sqrt(np.maximum(np.array(explained) - (bins - 1) * y.var(), 0.0))
    return np.asarray(spreads / (spreads.max() + 1e-300))


def softened(effects: Floats) -> Floats:
    """An input without a main effect may still matter through its interactions."""
    return np.sqrt(np.maximum(effects, 0.1))


def likely_terms(relevance: Floats, linear: int, count: int) -> Indices:
    """The first `linear` of 1, u₁, u₂, … by relevance; then the likeliest others, to `count`."""
    one = len(relevance)
    ranked = [one, *np.argsort(-relevance, kind="stable").tolist()]
    needed = [(one, one, j) for j in ranked[:linear]]
    others = [(one, one, j) for j in ranked[linear:]]
    if count > linear:
        higher = combinations_with_replacement(ranked[:13], 3)
        others += [term for term in higher if term[1] != one]
    promise = np.append(0.5 * np.sqrt(relevance), 1.0)[np.array(others, int).reshape(-1, 3)]
    best = np.argsort(-promise.prod(axis=1), kind="stable")[: max(count - linear, 0)]
    return np.array(needed + [others[index] for index in best], dtype=np.intp)
