"""Sequential quadratic programming in a trust region, with an ℓ1 penalty on broken limits.

This is Fletcher's Sℓ1QP with a second-order correction: Nocedal and Wright (2006), Numerical
Optimization, section 18.5. The Hessian is the Lagrangian's, made convex point by point.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from jaxsurr._types import Floats, Indices
from jaxsurr.calibration.solver._probes import Rows
from jaxsurr.calibration.solver._program import NEAR_FACE, LinearLimits, Program
from jaxsurr.calibration.solver._quadratic import Quadratic, Step, solve_quadratic
from jaxsurr.calibration.solver._quantities import Expansion

MOST_STEPS = 150
# The trust region: how far a cell may move in one step, as a share of its input's range.
FIRST_RADIUS, WIDEST_RADIUS, LEAST_RADIUS = 0.25, 0.5, 1e-7
# Shares of the predicted gain. A step that gains less than the first is refused, less than the
# second narrows the region, and more than the third widens it.
ACCEPTED, POOR, GOOD = 0.02, 0.25, 0.7
SETTLED = 2e-6  # a predicted gain, in the scaled objective, that is not worth another step
# Limits are aimed at from this far within, so that the answer meets them exactly.
MARGIN = 1e-6
# A limit counts in the merit by this many times its multiplier, and loses weight by this share.
OVERWEIGHT, FADING = 1.5, 0.3
SATURATED = 0.99  # a multiplier this near to its penalty belongs to a limit that cannot be met
CONFLICT = 100.0  # a multiplier that no limit has unless others oppose it
MOST_REPAIRS = 8


class Solution(NamedTuple):
    z: Floats
    objective: float
    merit: float  # the objective, plus the penalties of the limits that are broken
    owners: Indices  # of each row
    values: Floats  # of each row: zero where it binds
    multipliers: Floats
    penalties: Floats
    of_bounds: Floats
    has_settled: bool


class _Trial(NamedTuple):
    z: Floats
    readings: Floats
    objective: float
    curved: Floats  # the values of the limits on means and at points


def descend(program: Program, start: Floats) -> Solution:
    """The local optimum that is reached from `start` (cells, maps)."""
    descent = _Descent(program, start.clip(program.low, program.high))
    has_settled = not program.probes.free.any() or any(descent.advance() for _ in range(MOST_STEPS))
    solution = descent.solution(has_settled)
    if program.probes.free.any() and descent.repair():
        return descent.solution(has_settled)._replace(
            multipliers=np.pad(solution.multipliers, (0, descent.rows - len(solution.values))),
            of_bounds=solution.of_bounds,
        )
    return solution


class _Descent:
    """Rows are in this order: limits on means, limits at points, and linear limits."""

    def __init__(self, program: Program, z: Floats) -> None:
        self._program = program
        self._linear = LinearLimits(program)
        self._radius = FIRST_RADIUS
        self._gain = 1.0
        self._multipliers = self._weights = np.zeros(0)
        self._of_bounds = np.zeros(z.size)
        self._move_to(self._trial(z))

    @property
    def rows(self) -> int:
        return len(self._now.curved) + len(self._linear.rows)

    def advance(self) -> bool:
        """Try one step. Returns whether there is nothing more to gain."""
        now, model = self._now, self._model()
        gap = max(SETTLED * 1e-4, 1e-4 * min(self._gain, 1.0))
        is_exact = gap < SETTLED / 100
        has_conflict = bool(self._weights.max(initial=0.0) > CONFLICT)
        step = solve_quadratic(model, gap, has_conflict)
        penalties = np.r_[model.dense_penalties, model.rows.penalty]
        weights = np.maximum(OVERWEIGHT * step.multipliers, FADING * self._weights)
        self._weights = np.minimum(weights, penalties)
        self._multipliers, self._of_bounds = step.multipliers, step.of_bounds

        expected = _linearised(model, step.d)
        change = step.d @ (model.gradient + model.curvature(step.d) / 2)
        merit = self._merit(now)
        still_owed = self._weights @ expected.clip(0)
        self._gain = gain = merit - now.objective - change - still_owed
        if gain < 10 * gap and not is_exact:  # too little to judge by, so the next gap is smaller
            self._gain = 0.0
            return False
        trial = self._after(step)
        if merit - self._merit(trial) < POOR * gain and len(now.curved):
            corrected = self._after(
                solve_quadratic(_shifted(model, trial, expected), gap, has_conflict)
            )
            trial = min(trial, corrected, key=self._merit)
        gained = merit - self._merit(trial)

        length = np.abs(step.d).max()
        if not gained > POOR * gain:
            self._radius = min(length, self._radius) / 3
        elif gained > GOOD * gain:
            self._radius = min(max(self._radius, 2 * length), WIDEST_RADIUS)
        if gained > ACCEPTED * max(gain, 0.0):
            self._move_to(trial)
        is_slight = gain < SETTLED * (1 + still_owed) and is_exact
        return bool(self._radius < LEAST_RADIUS or (is_slight and self._is_met()))

    def repair(self) -> bool:
        """Mend what curvature has left of broken limits, by the least change. Returns if it did."""
        before = self._now
        for _ in range(MOST_REPAIRS):
            if self._is_met():
                break
            self._radius = FIRST_RADIUS
            model = self._model()
            identities = np.broadcast_to(np.eye(model.probes.maps), model.blocks.shape)
            nearest = replace(model, gradient=np.zeros(self._now.z.size), blocks=identities)
            trial = self._after(solve_quadratic(nearest, SETTLED * 1e-4))
            self._weights = self._penalties()
            if self._merit(trial) >= self._merit(self._now):
                break
            self._move_to(trial)
        return self._now is not before

    def solution(self, has_settled: bool) -> Solution:
        program, now = self._program, self._now
        owners: list[Any] = [
            [limit.owner for limit in program.means],
            *(np.full(len(limit.points), limit.owner) for limit in program.at_points),
            self._linear.rows.owner,
        ]
        owner = np.concatenate(owners).astype(np.intp)
        values = self._values(now)
        # Each descent has met other faces, so slight misses of those would drown the objective
        # when two are compared.
        is_face = owner == (program.fence.owner if program.fence else -1)
        excess = values - np.where(is_face, NEAR_FACE, MARGIN)
        return Solution(
            now.z,
            now.objective,
            now.objective + self._penalties() @ excess.clip(0),
            owner,
            values,
            self._multipliers,
            self._penalties(),
            self._of_bounds.reshape(now.z.shape),
            has_settled,
        )

    def _is_met(self) -> bool:
        """Whether every limit holds that can."""
        can_hold = self._multipliers < SATURATED * self._penalties()
        return bool(np.all(self._values(self._now)[can_hold & self._can_move] < MARGIN))

    def _move_to(self, trial: _Trial) -> None:
        self._now = trial
        self._expansions: list[Expansion] | None = None
        self._linear.extend(trial.readings)
        added = 0, self.rows - len(self._multipliers)
        self._multipliers = np.pad(self._multipliers, added)
        self._weights = np.pad(self._weights, added)
        program = self._program
        moves = abs(program.probes.weights) @ program.probes.free
        of_points = [moves[limit.points].any(axis=1) for limit in program.at_points]
        rows = self._linear.rows
        of_rows = np.vecdot(np.abs(rows.normal), moves[rows.probe]) > 0
        self._can_move = np.r_[np.ones(len(program.means), bool), *of_points, of_rows]

    def _after(self, step: Step) -> _Trial:
        z = self._now.z + step.d.reshape(self._now.z.shape)
        return self._trial(z.clip(self._program.low, self._program.high))

    def _trial(self, z: Floats) -> _Trial:
        program = self._program
        readings = program.probes.weights @ z
        u = readings[: len(program.sites)]
        values = np.array([quantity.value(u) for quantity in program.quantities])
        roughness = program.stiffness @ np.vecdot(readings, readings) / 2
        curved = [
            [limit.weights @ values[limit.quantity] + limit.constant for limit in program.means],
            *(k.factor * values[k.quantity, k.points] + k.constant for k in program.at_points),
        ]
        objective = np.vdot(program.objective, values) + roughness
        return _Trial(z, readings, float(objective), np.concatenate(curved))

    def _values(self, trial: _Trial) -> Floats:
        return np.r_[trial.curved, self._linear.rows.values(trial.readings)]

    def _penalties(self) -> Floats:
        of_means = [limit.penalty for limit in self._program.means]
        of_points = [limit.penalty for limit in self._program.at_points]
        return np.concatenate([of_means, *of_points, self._linear.rows.penalty])

    def _merit(self, trial: _Trial) -> float:
        merit = trial.objective + self._weights @ self._values(trial).clip(0)
        return float(merit) if np.isfinite(merit) else np.inf

    def _model(self) -> Quadratic:
        """The quadratic program about the present point."""
        program, now = self._program, self._now
        probes, points = program.probes, len(program.sites)
        if self._expansions is None:
            self._expansions = [q.expansion(now.readings[:points]) for q in program.quantities]
        _, gradients, hessians = map(np.array, zip(*self._expansions, strict=True))
        to_cells = probes.flat[: points * probes.maps]

        in_lagrangian = program.objective.copy()
        dense = np.empty((len(program.means), now.z.size))
        for row, mean in enumerate(program.means):
            in_lagrangian[mean.quantity] += self._multipliers[row] * mean.weights
            dense[row] = (mean.weights[:, None] * gradients[mean.quantity]).ravel() @ to_cells
        rows = Rows.none(probes.maps)
        for limit in program.at_points:
            own = len(dense) + len(rows) + np.arange(len(limit.points))
            in_lagrangian[limit.quantity, limit.points] += limit.factor * self._multipliers[own]
            normals = limit.factor * gradients[limit.quantity, limit.points]
            rows += Rows(limit.points, normals, now.curved[own], limit.penalty, own)
        rows += replace(self._linear.rows, constant=self._linear.rows.values(now.readings))

        slopes = program.stiffness[:, None] * now.readings
        slopes[:points] += np.einsum("qp,qpm->pm", program.objective, gradients)
        blocks = program.stiffness[:, None, None] * np.eye(probes.maps)
        blocks[:points] += _convex(np.einsum("qp,qpij->pij", in_lagrangian, hessians))
        return Quadratic(
            probes,
            slopes.ravel() @ probes.flat,
            blocks,
            rows,
            dense,
            now.curved[: len(dense)],
            self._penalties()[: len(dense)],
            np.maximum(program.low - now.z, -self._radius).ravel(),
            np.minimum(program.high - now.z, self._radius).ravel(),
        )


def _convex(hessians: Floats) -> Floats:
    """Without negative curvature, along which the trust region then limits the step."""
    values, vectors = np.linalg.eigh(hessians)
    return np.asarray(vectors * values.clip(0)[:, None, :] @ vectors.mT)


def _linearised(model: Quadratic, d: Floats) -> Floats:
    """Every row's value after a step, to first order."""
    readings = (model.probes.flat @ d).reshape(model.probes.count, -1)
    return np.r_[model.dense_constants + model.dense @ d, model.rows.values(readings)]


def _shifted(model: Quadratic, trial: _Trial, expected: Floats) -> Quadratic:
    """The model with each limit moved by what its linear form missed at the trial."""
    missed = np.zeros(len(expected))
    missed[: len(trial.curved)] = np.nan_to_num(trial.curved - expected[: len(trial.curved)])
    of_means, of_rows = np.split(missed, [len(model.dense)])
    rows = replace(model.rows, constant=model.rows.constant + of_rows)
    return replace(model, rows=rows, dense_constants=model.dense_constants + of_means)
