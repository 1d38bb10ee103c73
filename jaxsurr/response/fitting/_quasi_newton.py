"""The search for hyperparameters that Kriging and RBF networks share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from scipy.optimize import OptimizeResult, minimize

from jaxsurr._types import Floats

FAILED = 1e12  # the cost where a matrix cannot be factorised
# With this many rows for each, a few hyperparameters flatter the held-out error by under 2%.
ROWS_PER_HYPERPARAMETER = 50
# Bounds on the first step's variance along any axis, so that none is frozen and none leaps.
STEP_VARIANCES = (1e-8, 4.0)
# The search ends when two steps gain less than this plus so much a row, which no error would show.
LEAST_GAIN = 0.02
LEAST_GAIN_PER_ROW = 2e-4
# Or when the optimum is a tenth of a posterior standard deviation away.
CLOSE_ENOUGH = 0.1
MOST_STEPS = 60  # and two more for each hyperparameter


@dataclass(frozen=True)
class Optimum:
    """Hyperparameters that a search found on so many rows, or that one starts from."""

    vector: Floats
    cost: float  # -log of likelihood × prior
    rows: int
    # BFGS's inverse Hessian. Passed on, it makes a search on similar rows a few Newton steps.
    curvature: Float[np.ndarray, "k k"] | None = None


def descend(
    cost_and_gradient: Callable[[Floats], tuple[float, Floats]],
    start: Optimum,
    free: Float[np.ndarray, "k free"],
    guess: Float[np.ndarray, "k k"],
    rows: int,
) -> Optimum:
    """Minimise by BFGS along the columns of `free`, for a sample of so many `rows`.

    The search runs in coordinates where the inverse Hessian is the identity. That of `start` is
    used where it has one, and `guess` elsewhere.
    """
    curvature = guess.copy()
    if start.curvature is not None:
        known = np.ix_(*[start.curvature.diagonal() > 0] * 2)
        curvature[known] = start.curvature[known] * start.rows / rows
    variances, axes = np.linalg.eigh(free.T @ curvature @ free)
    steps = free @ axes * np.sqrt(np.clip(variances, *STEP_VARIANCES))
    costs: list[float] = []

    def whitened(position: Floats) -> tuple[float, Floats]:
        value, gradient = cost_and_gradient(start.vector + steps @ position)
        return value, gradient @ steps

    def stop_when_level(intermediate_result: OptimizeResult) -> None:
        costs.append(intermediate_result.fun)
        if len(costs) > 2 and costs[-3] - costs[-1] < LEAST_GAIN + LEAST_GAIN_PER_ROW * rows:
            raise StopIteration

    found = minimize(
        whitened,
        np.zeros(steps.shape[1]),
        jac=True,
        method="BFGS",
        callback=stop_when_level,
        options={"gtol": CLOSE_ENOUGH, "norm": 2, "maxiter": MOST_STEPS + 2 * len(variances)},
    )
    curvature = steps @ found.hess_inv @ steps.T
    return Optimum(start.vector + steps @ found.x, found.fun, rows, curvature)
