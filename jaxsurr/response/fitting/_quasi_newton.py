"""The search for hyperparameters that Kriging and RBF networks share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from jaxsurr._types import Floats

FAILED = 1e12  # the cost where a matrix cannot be factorised
# With this many rows for each, a few hyperparameters flatter the held-out error by under 2%.
ROWS_PER_HYPERPARAMETER = 50


@dataclass(frozen=True)
class Optimum:
    vector: Floats
    cost: float  # -log of likelihood × prior
    rows: int
    # BFGS's inverse Hessian. Passed on, it makes a search on similar rows a few Newton steps.
    curvature: Floats | None = None


def descend(
    cost_and_gradient: Callable[[Floats], tuple[float, Floats]],
    start: Optimum,
    free: Floats,
    guess: Floats,
    rows: int,
) -> Optimum:
    """BFGS along the columns of `free`. `guess` is the inverse Hessian where `start` has none."""
    curvature = guess.copy()
    if start.curvature is not None:
        known = np.ix_(*[start.curvature.diagonal() > 0] * 2)
        curvature[known] = start.curvature[known] * start.rows / rows
    sizes, axes = np.linalg.eigh(free.T @ curvature @ free)
    steps = free @ axes * np.sqrt(np.clip(sizes, 1e-8, 4.0))
    costs: list[float] = []

    def whitened(position: Floats) -> tuple[float, Floats]:
        value, gradient = cost_and_gradient(start.vector + steps @ position)
        return value, gradient @ steps

    def stop_when_level(intermediate_result: OptimizeResult) -> None:
        costs.append(intermediate_result.fun)
        if len(costs) > 2 and costs[-3] - costs[-1] < 0.02 + 2e-4 * rows:
            raise StopIteration

    found = minimize(
        whitened,
        np.zeros(steps.shape[1]),
        jac=True,
        method="BFGS",
        callback=stop_when_level,
        options={"gtol": 0.1, "norm": 2, "maxiter": 60 + 2 * len(sizes)},
    )
    curvature = steps @ found.hess_inv @ steps.T
    return Optimum(start.vector + steps @ found.x, found.fun, rows, curvature)
