"""The Delaunay simplex about a point, found without a triangulation.

Of all the mixtures of cases that average to the point, that simplex has the least mean squared
distance to it. That is a linear programme, which the dual simplex method solves from the nearest
case in little more than a step for each condition. A triangulation over many conditions could not
be stored.
"""

from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from jaxsurr._namespace import AnyArray, Namespace
from jaxsurr._types import Floats

# Of scaled conditions: a point this near a hull is in it, and a design this thin is flat.
TOLERANCE = 1e-6
# A weight that is negative by less than this is rounding.
ROUNDING = 1e-12
# Each cell of a regular design can be split in several ways. Distances that are longer by about
# this share along one oblique direction choose the same way for every point of the cell.
SKEW = 1e-6
# The method cannot cycle once there are no ties. This limit only guards against rounding.
STEPS_PER_CONDITION = 100


class Step(NamedTuple):
    """Each row but the last stands for a corner of the simplex, or for one still to be found."""

    # A column for each case, and a last one for the point. The last row holds the reduced costs.
    tableau: Float[AnyArray, "d+2 cases+1"]
    corners: Float[AnyArray, "d+1 cases"]  # 1 at each corner's case
    steps: AnyArray | int
    row: AnyArray  # whose weight is the furthest from being allowed
    gap: AnyArray  # how far that is
    ratios: Float[AnyArray, " cases"]  # the least is that of the case to take the row


def oblique(d: int) -> Floats:
    """A direction that no design is symmetric about, with its share of a distance."""
    return np.sqrt(SKEW / (np.pi + np.arange(d)))


def enclosing(
    u: Float[AnyArray, "cases d"], point: Float[AnyArray, " d"], xp: Namespace = np
) -> tuple[Float[AnyArray, " cases"], AnyArray]:
    """The cases' weights in the simplex about a point, and whether it is within their hull."""
    cases, d = u.shape
    rows, columns = np.arange(d + 2)[:, None], np.arange(cases)

    def chosen(tableau: AnyArray, corners: AnyArray, steps: AnyArray | int) -> Step:
        weights = tableau[:-1, -1]
        gaps = xp.where(corners.sum(axis=1) > 0, -weights, xp.abs(weights))
        row = gaps.argmax()
        entries = xp.sign(weights[row]) * tableau[row, :-1]
        ratios = tableau[-1, :-1] / xp.maximum(entries, TOLERANCE)
        ratios = xp.where(entries > TOLERANCE, ratios, np.inf)
        return Step(tableau, corners, steps, row, gaps[row], ratios)

    def goes_on(step: Step) -> AnyArray:
        can_go_on = (step.ratios.min() < np.inf) & (step.steps < STEPS_PER_CONDITION * d)
        return (step.gap > ROUNDING) & can_go_on

    def pivoted(step: Step) -> Step:
        case = step.ratios.argmin()
        scaled = step.tableau[step.row] / step.tableau[step.row, case]
        is_row = rows == step.row
        tableau = xp.where(is_row, scaled, step.tableau - step.tableau[:, case, None] * scaled)
        return chosen(tableau, xp.where(is_row[:-1], columns == case, step.corners), step.steps + 1)

    places = xp.concatenate([u, point[None]])
    costs = ((places - point) ** 2).sum(axis=1) + ((places - point) @ oblique(d)) ** 2
    nearest = costs[:-1].argmin()
    start = [xp.ones((1, cases + 1)), (places - u[nearest]).T, (costs - costs[nearest])[None]]
    step = chosen(xp.concatenate(start), 1.0 * ((rows[:-1] == 0) & (columns == nearest)), 0)
    if xp is np:
        while goes_on(step):
            step = pivoted(step)
    else:
        step = jax.lax.while_loop(goes_on, pivoted, step)
    return step.tableau[:-1, -1] @ step.corners, step.gap < TOLERANCE
