"""Choosing runs from a list of candidates, by exchanging one at a time."""

from collections.abc import Callable

import numpy as np

from jaxsurr._types import Floats, Indices

MOST_PASSES = 8  # later ones change little
MOST_WORK = 2**27  # runs times candidates, over all passes: a few seconds


def exchanged(
    cost: Floats,
    pair_cost: Callable[[int], Floats],
    choices: list[slice],
    start: Indices | None = None,
) -> Indices:
    """A different candidate for each run, such that the total cost is a local minimum.

    Args:
        cost: of each candidate by itself.
        pair_cost: of each candidate beside the given one, if both are chosen.
        choices: for each run, the candidates that it may take.
        start: a choice to improve on. By default the runs are first added one by one.
    """
    cost = np.array(cost, dtype=float)
    is_free = np.ones(len(cost), dtype=bool)
    chosen = np.full(len(choices), -1) if start is None else start.copy()
    for candidate in chosen[chosen >= 0]:
        cost += pair_cost(candidate)
        is_free[candidate] = False
    for _ in range(np.clip(MOST_WORK // max(len(choices) * len(cost), 1), 1, MOST_PASSES)):
        before = chosen.copy()
        for run, among in enumerate(choices):
            if (old := chosen[run]) >= 0:
                cost -= pair_cost(old)
                is_free[old] = True
            new = chosen[run] = among.start + np.where(is_free[among], cost[among], np.inf).argmin()
            cost += pair_cost(new)
            is_free[new] = False
        if np.array_equal(chosen, before):
            break
    return chosen
