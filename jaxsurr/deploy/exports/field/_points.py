"""The conditions at which a field's export is checked, measured or fitted."""

import numpy as np

from jaxsurr._types import Floats
from jaxsurr.field import FieldModel

# Of the box around the cases, of which the boundary may hold a small part.
CANDIDATES = 20_000
BEYOND = 0.05


def checked_points(model: FieldModel, count: int) -> Floats:
    """Cases, points between them, and points up to a little beyond their box, in equal shares."""
    random = np.random.default_rng(0)
    values = model.cases.values
    low, high = values.min(axis=0), values.max(axis=0)
    shape = (count // 3, len(low))
    scattered = low + (high - low) * random.uniform(-BEYOND, 1 + BEYOND, shape)
    past_corner = high + (high - low) * BEYOND * random.uniform(0.5, 1, len(low))
    cases = random.permutation(values)[: count // 3]
    return np.vstack([cases, _between(values, count // 3, random), scattered, past_corner])


def inner_points(model: FieldModel, count: int, seed: int) -> Floats:
    """Spread over where the model does not extrapolate, in random order."""
    random = np.random.default_rng(seed)
    values = model.cases.values
    anywhere = random.uniform(values.min(axis=0), values.max(axis=0), (CANDIDATES, values.shape[1]))
    inside = anywhere[model.inside(anywhere)][: count // 2]
    return random.permutation(np.vstack([inside, _between(values, count - len(inside), random)]))


def _between(values: Floats, count: int, random: np.random.Generator) -> Floats:
    one, other = random.choice(values, (2, count))
    return one + random.random((count, 1)) * (other - one)
