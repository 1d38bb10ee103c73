"""How much each input matters to a network: its share of the distance, and of the polynomial."""

from itertools import combinations_with_replacement

import numpy as np
from jaxtyping import Float, Int

from jaxsurr.response.fitting._learner import Sample

# Main effects are measured on bins of about this many rows, which steadies each bin's mean.
ROWS_PER_BIN = 12
MOST_BINS = 10
# An input without a main effect may still matter through its interactions.
LEAST_EFFECT = 0.1
# From this many inputs on, most may be idle, so a second search starts with them nearly left out.
MANY_INPUTS = 10
IDLE_RELEVANCE = 0.05  # over √d, so that the idle inputs together add little to a distance
# Products are formed among the twelve most relevant inputs, so that few need ranking.
MULTIPLIED_INPUTS = 12
# Each further factor makes a term at most half as likely to matter.
DECAY_PER_DEGREE = 0.5


def starting_relevances(sample: Sample) -> list[Float[np.ndarray, " d"]]:
    """Inputs that count nearly alike; then, among many, only the few that have main effects."""
    effects = _main_effects(sample)
    even = np.sqrt(np.maximum(effects, LEAST_EFFECT))
    sparse = np.maximum(effects**2, IDLE_RELEVANCE / np.sqrt(len(effects)))
    return [even, sparse] if len(effects) >= MANY_INPUTS else [even]


def _main_effects(sample: Sample) -> Float[np.ndarray, " d"]:
    """The spread of the response's mean across bins of each input, less what chance would give."""
    y = sample.y - sample.y.mean()
    bins = int(np.clip(len(sample) // ROWS_PER_BIN, 2, MOST_BINS))
    labels = np.minimum(((sample.u.T + 1) / 2 * bins).astype(int), bins - 1)
    explained = [np.sum(np.bincount(k, y) ** 2 / np.maximum(np.bincount(k), 1)) for k in labels]
    spreads = np.sqrt(np.maximum(np.array(explained) - (bins - 1) * y.var(), 0.0))
    return np.asarray(spreads / (spreads.max() or 1.0))


def likely_terms(
    relevance: Float[np.ndarray, " d"], linear: int, count: int
) -> Int[np.ndarray, "p 3"]:
    """The first `linear` of 1, u₁, u₂, … by relevance; then the likeliest others, to `count`."""
    one = len(relevance)  # the index of the factor 1
    ranked = [one, *np.argsort(-relevance, kind="stable").tolist()]
    needed = [(one, one, j) for j in ranked[:linear]]
    others = [(one, one, j) for j in ranked[linear:]]
    if count > linear:
        higher = combinations_with_replacement(ranked[: 1 + MULTIPLIED_INPUTS], 3)
        others += [term for term in higher if term[1] != one]
    of_factors = np.append(DECAY_PER_DEGREE * np.sqrt(relevance), 1.0)
    promise = of_factors[np.array(others, int).reshape(-1, 3)].prod(axis=1)
    best = np.argsort(-promise, kind="stable")[: max(count - linear, 0)]
    return np.array(needed + [others[index] for index in best], dtype=np.intp)
