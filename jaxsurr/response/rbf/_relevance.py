"""How much each input matters to a network: its share of the distance, and of the polynomial."""

from itertools import combinations_with_replacement

import numpy as np

from jaxsurr._types import Floats, Indices
from jaxsurr.response._form import Form
from jaxsurr.response._learner import Sample


def main_effects(sample: Sample) -> Floats:
    """The spread of the response's mean across bins of each input, less what chance would give."""
    y, bins = sample.y - sample.y.mean(), int(np.clip(len(sample) // 12, 2, 10))
    explained = []
    for column in sample.u.T:
        label = np.minimum(((column + 1) / 2 * bins).astype(int), bins - 1)
        explained.append(np.sum(np.bincount(label, y) ** 2 / np.maximum(np.bincount(label), 1)))
    return _floored(np.sqrt(np.maximum(np.array(explained) - (bins - 1) * y.var(), 0.0)))


def steepness(form: Form, sample: Sample) -> Floats:
    """The root mean square change of a fitted network over a short step in each input."""
    points = sample.u[:96]
    here = form.mean(points, np)
    steps = 0.05 * np.eye(points.shape[1])
    return _floored(np.array([np.linalg.norm(form.mean(points + s, np) - here) for s in steps]))


def _floored(relevance: Floats) -> Floats:
    """No input quite vanishes, so that a later round can bring it back."""
    return np.maximum(relevance / (relevance.max() + 1e-300), 0.01)


def likely_terms(relevance: Floats, count: int) -> Indices:
    """The `count` terms up to cubic whose inputs matter most, the constant first."""
    inputs = len(relevance)
    leading = np.argsort(-relevance, kind="stable")[: 12 if count > 1 else 0]
    terms = [*combinations_with_replacement([inputs, *leading], 3)]
    terms += [(inputs, inputs, j) for j in range(inputs) if j not in leading]
    promise = np.append(0.5 * np.sqrt(relevance), 1.0)[np.array(terms)].prod(axis=1)
    return np.array(terms, dtype=np.intp)[np.argsort(-promise, kind="stable")[:count]]
