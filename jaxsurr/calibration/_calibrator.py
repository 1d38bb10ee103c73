"""The stages of a calibration: a smooth start, descent, other valleys, then cells off the cycle."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from jaxsurr._blas import serial_blas
from jaxsurr._neighbours import neighbour_tree
from jaxsurr._types import Floats, Progress, silent
from jaxsurr.calibration._assembly import TENSION, Assembly, Term
from jaxsurr.calibration._valleys import better_valleys
from jaxsurr.calibration.reading._limits import Limit
from jaxsurr.calibration.reading._task import Task
from jaxsurr.calibration.solver._descent import SATURATED, Solution, descend
from jaxsurr.calibration.solver._probes import Probes
from jaxsurr.calibration.solver._quantities import Sites
from jaxsurr.calibration.solver._region import Region

# The weight of the maps' roughness beside the scaled objective. On the cycle it only settles what
# the objective leaves open. Off it, smoothness costs the cycle nothing.
ON_CYCLE, OFF_CYCLE, AT_THE_START = 1e-6, 3e-5, 1e-4
# The cells' own nodes are to keep the limits too, unless that costs the cycle more than a trifle:
# this is the penalty if every node breaks one by as much as the maps can change it.
AT_NODES = 0.03
# A response is scaled by how much it changes over this share of the inputs' ranges, but by at
# least the second share of its spread.
TYPICAL_MOVE, LEAST_EFFECT = 0.3, 1e-4
WITHOUT_DATA = 1e-3  # a point's say in the start, if no settings bring it within the data
AT_A_BOUND = 1e-4  # of an input's range
NO_PRICE = 1e-6  # a multiplier that is only what the solver leaves of zero
MOST_RESTARTS = 3
WORTH_A_RESTART = 3e-4  # of the scaled objective


class Optimum(NamedTuple):
    z: Floats
    solution: Solution  # over the cycles, before the other cells were set
    prices: Floats  # for each limit: the goal's gain for each unit that it is eased
    scales: list[float]


class Calibrator:
    """Its sites are the operating points, and then the nodes of the cells."""

    def __init__(self, task: Task) -> None:
        self.task = task
        roles, duty, grid = task.roles, task.duty, task.axes.grid
        low, high = roles.box
        self.cells = slice(len(duty), None)
        at_points = grid.interpolation(duty.inputs[:, task.axes.positions])
        self.cell_weights = duty.weights @ at_points
        self.on_cycle = np.ones(len(duty)) @ at_points > 0

        # An input that the cycle gives has, at a node, its value at the nearest operating point.
        self._to_unit_square = 1 / np.ptp(grid.nodes, axis=0)
        at_nodes = duty.inputs[self._nearest(duty.inputs[:, task.axes.positions])]
        at_nodes[:, task.axes.positions] = grid.nodes
        self.sites = sites = Sites(
            np.vstack([duty.inputs, at_nodes]), roles.mapped, low, high - low
        )
        region = Region(task.models.boundaries, task.models[task.goal.response].points, sites)
        self._innermost, least = region.innermost(sites, *self.scaled(roles.bounds))

        has_data = least[self.cells] <= 0
        self._of_nodes = has_data / len(has_data)
        of_points = duty.fired * (duty.weights + 1 / duty.fired.sum()) / 2
        strictness = np.r_[of_points, self._of_nodes]
        most = np.full(len(sites), np.inf)
        most[self.cells] = np.inf if task.every_cell else AT_NODES / len(has_data)
        interpolation = sparse.csr_array(
            sparse.vstack([at_points, sparse.eye_array(len(has_data))])
        )
        self.assembly = Assembly(task, region, sites, interpolation, least, strictness, most)
        start = self.scaled(task.start)
        lowest, highest = (np.where(task.locked, start, end) for end in self.scaled(roles.bounds))
        self._bounds = lowest, highest
        self._smooth = self._smooth_start()
        self._effect = cache(self._effect_on)

    def scaled(self, values: Floats) -> Floats:
        return np.asarray((values - self.sites.low) / self.sites.span)

    def values(self, z: Floats) -> Floats:
        """The cells in the models' units. Rounding moves neither a locked cell nor a bound."""
        values = (self.sites.low + self.sites.span * z).clip(*self.task.roles.bounds)
        return np.where(self.task.locked, self.task.start, values)

    def solve(self, task: Task, near: Floats | None = None, progress: Progress = silent) -> Optimum:
        """The best maps for a task that differs from this one's in only its goal and its limits.

        With `near`, the search starts from those maps.
        """
        goal, limits = task.goal, task.limits
        scale = self._scale(goal.response, goal.weights)
        scales = list(map(self._scale_of_limit, limits))
        objective = {Term(goal.response): task.sign * goal.weights / scale}
        smoothness = ON_CYCLE * task.smoothness
        program = self.assembly.program(objective, limits, scales, self._bounds, smoothness)

        with serial_blas():
            progress("optimising the maps")
            starts = [self._smooth if near is None else near]
            if near is not None and goal is not self.task.goal:  # its valleys may be elsewhere
                starts.append(self._smooth)
            if near is None and not np.isnan(task.start).all():
                starts.append(np.where(np.isnan(task.start), self._smooth, self.scaled(task.start)))
            best = min((descend(program, z) for z in starts), key=lambda found: found.merit)
            for _ in range(MOST_RESTARTS):
                worth = self._worth(objective, limits, scales, best)
                z, gains = better_valleys(self._at_nodes(), worth, limits, best.z, self._bounds)
                if gains @ self.cell_weights < WORTH_A_RESTART:
                    break
                progress("trying other valleys")
                found = descend(program, z)
                gain = best.merit - found.merit
                best = found if gain > 0 else best
                if gain < WORTH_A_RESTART:
                    break
            progress("filling the cells off the cycle")
            worth = self._worth(objective, limits, scales, best)
            z = self._filled(best.z, worth, limits, scales, task.smoothness)
        multipliers = np.array([self._multiplier(best, *pair) for pair in enumerate(limits)])
        multipliers[multipliers < NO_PRICE] = 0.0
        return Optimum(z, best, scale * np.divide(multipliers, scales), scales)

    def _multiplier(self, solution: Solution, owner: int, limit: Limit) -> float:
        if limit.kind != "range":
            rows = solution.owners == owner
            if limit.kind == "point":  # a node that breaks the limit holds nothing back
                rows &= solution.multipliers < SATURATED * solution.penalties
            return float(solution.multipliers[rows].sum())
        column = self.task.maps.index(limit.name)
        values = self.values(solution.z)[:, column]
        is_at_bound = np.abs(values - limit.bound) < AT_A_BOUND * self.sites.span[column]
        return float((limit.sign * solution.of_bounds[is_at_bound, column]).clip(0).sum())

    def _nearest(self, places: Floats) -> np.ndarray:
        """For each cell, the nearest of some places on the axes."""
        tree = neighbour_tree(places * self._to_unit_square)
        return np.asarray(tree.query(self.task.axes.grid.nodes * self._to_unit_square)[1])

    def _smooth_start(self) -> Floats:
        """The smooth maps that stay nearest to the middle of the data."""
        assembly = self.assembly
        roughness = self.task.axes.grid.roughness(TENSION)
        weights = (
            np.where(assembly.has_data, 1.0, WITHOUT_DATA)
            * np.r_[self.task.duty.weights, self._of_nodes]
        )
        stiffness = np.r_[weights, np.full(roughness.shape[0], AT_THE_START)]
        stacked = sparse.csr_array(sparse.vstack([assembly.interpolation, roughness]))
        probes = Probes(stacked, np.ones(self.task.locked.shape, bool))
        solve = probes.solver(
            stiffness[:, None, None] * np.eye(probes.maps), np.zeros(probes.free.size)
        )
        pull = assembly.interpolation.T @ (weights[:, None] * self._innermost)
        return np.asarray(solve(pull.ravel()).reshape(pull.shape).clip(*self._bounds))

    def _effect_on(self, response: str) -> Floats:
        """About how much the maps can change a response at each operating point."""
        mean = self.assembly.mean(response)
        _, gradient, hessian = mean.expansion(self.assembly.interpolation @ self._smooth)
        slope, bend = np.linalg.norm(gradient, axis=1), np.linalg.norm(hessian, axis=(1, 2))
        effect = TYPICAL_MOVE * slope + TYPICAL_MOVE**2 / 2 * bend
        least = LEAST_EFFECT * (mean.model.rows.observed.std() or 1.0)
        return np.asarray(np.maximum(effect, least)[: len(self.task.duty)])

    def _scale(self, response: str, weights: Floats) -> float:
        return float(np.abs(weights) @ self._effect(response)) or 1.0

    def _scale_of_limit(self, limit: Limit) -> float:
        if limit.kind in ("cycle", "point"):
            weights = limit.measure.weights if limit.measure else self.task.duty.weights
            return self._scale(limit.name, weights)
        return 1.0 if limit.kind == "data" else self.sites.span[self.task.maps.index(limit.name)]

    def _at_nodes(self) -> Assembly:
        cells, whole = self.cells, self.assembly
        identity = whole.interpolation[cells]
        parts = whole.sites[cells], identity, whole.least[cells], self._of_nodes
        return Assembly(self.task, whole.region, *parts)

    def _worth(
        self,
        objective: dict[Term, Floats],
        limits: Sequence[Limit],
        scales: Sequence[float],
        solution: Solution,
    ) -> dict[Term, Floats]:
        """For each cell, what a unit of each response there costs at the cycles' prices.

        A cell off the cycle takes the prices of the nearest one on it.
        """
        at_points = dict(objective)
        for owner, (limit, scale) in enumerate(zip(limits, scales, strict=True)):
            if limit.measure is not None:
                price = limit.sign * self._multiplier(solution, owner, limit) / scale
                term = self.assembly.term(limit)
                at_points[term] = at_points.get(term, 0.0) + price * limit.measure.weights
        (weighted,) = np.nonzero(self.cell_weights)
        source = weighted[self._nearest(self.task.axes.grid.nodes[weighted])]
        to_cells = self.assembly.interpolation[: self.cells.start]
        return {t: (w @ to_cells)[source] / self.cell_weights[source] for t, w in at_points.items()}

    def _filled(
        self,
        z: Floats,
        worth: dict[Term, Floats],
        limits: Sequence[Limit],
        scales: Sequence[float],
        smoothness: float,
    ) -> Floats:
        """With the cells that no operating point reads set as if the cycle went there too.

        Those outside the data have no objective, so they only continue their neighbours.
        """
        low, high = (np.where(self.on_cycle[:, None], z, end) for end in self._bounds)
        if np.array_equal(low, high):
            return z
        weights = self._of_nodes * ~self.on_cycle
        assembly = replace(self._at_nodes(), strictness=weights)
        # A limit that cannot be met has a price that would drown the smoothness.
        size = sum(
            np.abs(w) @ self.cell_weights * self._scale(term.response, self.task.duty.weights)
            for term, w in worth.items()
        )
        objective = {term: weights * w / size for term, w in worth.items()}
        kept = [k for k, limit in enumerate(limits) if limit.kind != "cycle"]
        local = [limits[k] for k in kept], [scales[k] for k in kept]
        stiffness = max(OFF_CYCLE, ON_CYCLE * smoothness)
        return descend(assembly.program(objective, *local, (low, high), stiffness), z).z
