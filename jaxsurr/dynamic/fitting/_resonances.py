"""Oscillations, which no first-order lag can follow, as filters with a complex rate."""

from itertools import product

import numpy as np
from scipy.linalg import orth
from scipy.optimize import minimize

from jaxsurr._types import Floats
from jaxsurr.dynamic.model._memory import filtered

MOST_RESONANCES = 2
# A resonance is tried further only if it removes this share of the squared error.
LEAST_SHARE = 0.25
FREQUENCIES = np.geomspace(0.01, 2.8, 18)  # in radians a sample
DAMPING_RATIOS = (0.05, 0.3)
LEAST_DAMPING, MOST_DAMPING = 0.002, 0.9
REFINING_CALLS = 40


def find_resonances(features: Floats, delayed: Floats, y: Floats) -> list[complex]:
    """The rates of filters of `delayed` that explain much of what the features leave of `y`."""
    known = orth(np.column_stack([np.ones(len(y)), features]))
    found: list[complex] = []

    def new_columns(logs: Floats) -> Floats:
        z = filtered(delayed - delayed[0], _rate(logs))
        columns = np.hstack([z.real, z.imag])
        return columns - known @ (known.T @ columns)

    def share_left(logs: Floats) -> float:
        columns = new_columns(logs)
        left = y - columns @ np.linalg.lstsq(columns.T @ columns, columns.T @ y)[0]
        return float(left @ left / (y @ y or 1.0))

    while len(found) < MOST_RESONANCES:
        y = y - known @ (known.T @ y)
        start = min(np.log(list(product(FREQUENCIES, DAMPING_RATIOS))), key=share_left)
        if share_left(start) > 1 - LEAST_SHARE:
            break
        simplex = start + 0.2 * np.array([[0, 0], [1, 0], [0, 3]])
        options = {"maxfev": REFINING_CALLS, "initial_simplex": simplex}
        best = minimize(share_left, start, method="Nelder-Mead", options=options).x
        found.append(_rate(best))
        known = np.hstack([known, orth(new_columns(best))])
    return found


def _rate(logs: Floats) -> complex:
    """One less the pole, from the logarithms of the frequency and of the damping ratio."""
    frequency = np.clip(np.exp(logs[0]), FREQUENCIES[0] / 2, 3.1)
    damping = np.clip(np.exp(logs[1]), LEAST_DAMPING, MOST_DAMPING)
    return complex(1 - np.exp(frequency * (-damping + 1j)))
