"""One step's convex quadratic program, by Mehrotra's predictor-corrector interior-point method.

    minimise  g·d + ½ dᵀHd + Σ penaltyᵢ max(0, cᵢ + aᵢ·d)   with   lower <= d <= upper

Limits are elastic, so there is always a solution, and one that cannot be met is come close to. See
Nocedal and Wright (2006), Numerical Optimization, sections 16.6 and 18.5.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsurr._types import Floats
from jaxsurr.calibration.solver._probes import Probes, Rows

MOST_ITERATIONS = 120
TO_BOUNDARY = 0.995  # the share of the way to zero that a positive variable may go in one step
UNBREAKABLE = 1e12  # the penalty of the bounds, which is above any force on a cell
# The first slacks are at least this share of how far each row can move within the bounds.
FIRST_SLACK = 0.3
# The residuals of the linear equations must shrink to this share of what they start as.
RESIDUAL = 1e-8
# The quick start has stalled unless they shrink by this share in every so many iterations.
STALLED, PATIENCE = 0.03, 12
ROUNDING = 1e-10  # of the penalties that are paid


@dataclass(frozen=True)
class Quadratic:
    """H is Sᵀ `blocks` S. `rows` are the limits on probes, and `dense` those on means."""

    probes: Probes
    gradient: Floats
    blocks: Float[np.ndarray, "probes maps maps"]
    rows: Rows
    dense: Float[np.ndarray, "means values"]
    dense_constants: Floats
    dense_penalties: Floats
    lower: Floats
    upper: Floats

    def curvature(self, d: Floats) -> Floats:
        """H d."""
        readings = (self.probes.flat @ d).reshape(self.probes.count, -1)
        return np.asarray(np.einsum("pij,pj->pi", self.blocks, readings).ravel() @ self.probes.flat)


class Step(NamedTuple):
    """d, and the multipliers: how much the optimum gains for each unit that a limit is eased."""

    d: Floats
    multipliers: Floats  # of the dense rows, and then of the others
    of_bounds: Floats  # positive at an upper bound, negative at a lower one


class _Point(NamedTuple):
    """slack = excess - (c + A d), and spare = penalty - multiplier. All but d stay positive."""

    d: Floats
    slack: Floats
    excess: Floats
    multiplier: Floats
    spare: Floats

    @property
    def gap(self) -> float:
        return float(self.slack @ self.multiplier + self.excess @ self.spare)

    def moved(self, direction: "_Point", share: float) -> tuple["_Point", float]:
        """A full step, or `share` of the way to the first zero; and the length of that step."""
        pairs = zip(self[1:], direction[1:], strict=True)
        steepest = max(float((-change / value).max()) for value, change in pairs)
        length = share / max(steepest, share)
        moved = (value + length * change for value, change in zip(self, direction, strict=True))
        return _Point(*moved), length


def solve_quadratic(problem: Quadratic, gap: float, has_conflict: bool = False) -> Step:
    """The solution, to within `gap` of the optimal value.

    Multipliers grow only slowly. So where limits conflict, which takes some of them up to their
    penalties, they start from there and fall. That is tried too if the quicker start stalls.
    """
    system = _System(problem)
    point = system.cautious_start() if has_conflict else system.quick_start()
    residual = 1.0
    for iteration in range(MOST_ITERATIONS):
        least_gap = max(gap, ROUNDING * system.cost_of_excess(point))
        if point.gap < least_gap and residual < RESIDUAL:
            break
        if not has_conflict and residual > max(STALLED ** (iteration // PATIENCE), RESIDUAL**0.5):
            return solve_quadratic(problem, gap, has_conflict=True)
        point, length = system.improved(point, least_gap)
        residual *= 1 - length
    return system.step(point)


class _System:
    """The rows in order: the dense ones, those on probes that could bind, and the bounds."""

    def __init__(self, problem: Quadratic) -> None:
        self._problem = problem
        probes = problem.probes
        (self._free,) = probes.free.ravel().nonzero()
        self._room = room = np.maximum(problem.upper, -problem.lower)
        matrix = probes.matrix(problem.rows)
        reach = abs(matrix) @ room
        self._kept = (reach > 0) & (problem.rows.constant + reach > 0)
        rows = problem.rows[self._kept]
        self._matrix = matrix[self._kept]
        self._transposed = self._matrix.T.tocsr()
        self._outer_products = probes.outer_products(rows)
        self._ends = np.cumsum([len(problem.dense), len(rows), len(self._free)])

        bounds = np.r_[-problem.upper[self._free], problem.lower[self._free]]
        self._constants = np.r_[problem.dense_constants, rows.constant, bounds]
        unbreakable = np.full(len(bounds), UNBREAKABLE)
        self._penalties = np.r_[problem.dense_penalties, rows.penalty, unbreakable]
        of_bounds = np.tile(room[self._free], 2)
        self._reach = np.r_[np.abs(problem.dense) @ room, reach[self._kept], of_bounds]

    def quick_start(self) -> _Point:
        """Near the central path, with a gap about as large as the gain to be had."""
        slack = np.maximum(np.abs(self._constants), FIRST_SLACK * self._reach + RESIDUAL)
        gain = np.abs(self._problem.gradient) @ self._room + self._room.max()
        product = gain / len(slack)
        multiplier = np.minimum(product / slack, self._penalties / 2)
        spare = self._penalties - multiplier
        return _Point(np.zeros(len(self._room)), slack, product / spare, multiplier, spare)

    def cautious_start(self) -> _Point:
        """Near the central path, with a gap as large as any row's penalty can come to."""
        slack = np.maximum(np.abs(self._constants), self._reach + RESIDUAL)
        stakes = (self._penalties * slack)[: self._ends[1]]
        product = stakes.max(initial=1.0)
        # The slack and the excess at which both products are as wanted, and the row is balanced.
        least = product / self._penalties
        c = self._constants
        larger = least + (np.hypot(c, 2 * least) + np.abs(c)) / 2
        smaller = least + least**2 / (larger - least)
        slack, excess = np.where(c > 0, [smaller, larger], [larger, smaller])
        return _Point(np.zeros(len(self._room)), slack, excess, product / slack, product / excess)

    def cost_of_excess(self, point: _Point) -> float:
        return float(self._penalties @ point.excess)

    def improved(self, point: _Point, least_gap: float) -> tuple[_Point, float]:
        """The point after one predictor and corrector, and the share of a full step taken."""
        problem = self._problem
        d, slack, excess, multiplier, spare = point
        weights = 1 / (slack / multiplier + excess / spare)
        of_means, of_rows, of_uppers, of_lowers = np.split(weights, self._ends)
        diagonal = np.zeros(len(d))
        diagonal[self._free] = of_uppers + of_lowers
        blocks = problem.blocks + (self._outer_products @ of_rows).reshape(problem.blocks.shape)
        solve = problem.probes.solver(blocks, diagonal)
        # The dense rows are eliminated after the band, by its Schur complement.
        through = solve(problem.dense.T) if len(of_means) else problem.dense.T
        schur = problem.dense @ through + np.diag(1 / of_means)
        inverse = np.linalg.pinv(schur, 1e-15, hermitian=True) if len(of_means) else schur
        unbalanced = problem.gradient + problem.curvature(d) + self._forces(multiplier)
        unmet = self._constants + self._changes(d) - excess + slack
        means = slice(len(of_means))

        def direction(slack_target: Floats, excess_target: Floats) -> _Point:
            shift = unmet + slack_target / multiplier - excess_target / spare
            pull = weights * shift
            pull[means] = 0.0
            change = solve(-unbalanced - self._forces(pull))
            of_dense = inverse @ (problem.dense @ change + shift[means])
            change -= through @ of_dense
            rise = weights * (self._changes(change) + shift)
            rise[means] = of_dense
            of_slack = (slack_target - slack * rise) / multiplier
            return _Point(change, of_slack, (excess_target + excess * rise) / spare, rise, -rise)

        predictor = direction(-slack * multiplier, -excess * spare)
        predicted, length = point.moved(predictor, 1.0)
        gap = max(point.gap * min(predicted.gap / point.gap, 1.0) ** 3, least_gap / 10)
        product = gap / (2 * len(slack))
        # The second-order term misleads where the predictor could go only a little of its way.
        corrector = direction(
            product - slack * multiplier - length * predictor.slack * predictor.multiplier,
            product - excess * spare - length * predictor.excess * predictor.spare,
        )
        return point.moved(corrector, TO_BOUNDARY)

    def step(self, point: _Point) -> Step:
        of_means, of_kept, of_uppers, of_lowers = np.split(point.multiplier, self._ends)
        of_rows = np.zeros(len(self._kept))
        of_rows[self._kept] = of_kept
        of_bounds = np.zeros(len(point.d))
        of_bounds[self._free] = of_uppers - of_lowers
        d = point.d.clip(self._problem.lower, self._problem.upper)
        return Step(d, np.r_[of_means, of_rows], of_bounds)

    def _changes(self, d: Floats) -> Floats:
        """A d."""
        free = d[self._free]
        return np.concatenate([self._problem.dense @ d, self._matrix @ d, free, -free])

    def _forces(self, multipliers: Floats) -> Floats:
        """Aᵀ multipliers."""
        of_means, of_rows, of_uppers, of_lowers = np.split(multipliers, self._ends)
        forces = of_means @ self._problem.dense + self._transposed @ of_rows
        forces[self._free] += of_uppers - of_lowers
        return np.asarray(forces)
