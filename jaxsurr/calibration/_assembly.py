"""From a task's limits, in their own units, to the solver's scaled program."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse

from jaxsurr._types import Floats, Mask
from jaxsurr.calibration.reading._limits import Limit
from jaxsurr.calibration.reading._task import Task
from jaxsurr.calibration.solver._descent import MARGIN
from jaxsurr.calibration.solver._probes import Probes, Rows
from jaxsurr.calibration.solver._program import Fence, MeanLimit, PointLimit, Program
from jaxsurr.calibration.solver._quantities import Mean, Prediction, Quantity, Sites
from jaxsurr.calibration.solver._region import Region

# What breaking a limit costs, in the scaled objective. In a conflict, the cheaper gives way.
PENALTIES = {"cycle": 1e3, "point": 1e5, "data": 1e6, "step": 1e6}
# A point that no settings bring within the data may go this much further out than it must, in
# halves of a range, and at this share of the penalty.
LEEWAY, LENIENCY = 0.1, 1e-2
TENSION = 10.0  # beyond the last cell that holds it, a map levels off over 1/√this of an axis


class Term(NamedTuple):
    """A response, plus `caution` times its `std`."""

    response: str
    caution: float = 0.0


@dataclass(frozen=True, eq=False)
class Assembly:
    """The parts of a program that stay the same whatever its objective and its limits.

    Attributes:
        interpolation: (sites, cells).
        least: the least distance beyond the data that any settings give each site.
        strictness: each site's factor on the penalties. With 0, no limit applies there.
        most_penalty: at each site, for limits that need hold there only if that is cheap.
    """

    task: Task
    region: Region
    sites: Sites
    interpolation: sparse.csr_array
    least: Floats
    strictness: Floats
    most_penalty: Floats | float = np.inf
    _means: dict[str, Mean] = field(default_factory=dict)

    def mean(self, response: str) -> Mean:
        if response not in self._means:
            self._means[response] = Mean(self.task.models[response], self.sites)
        return self._means[response]

    def prediction(self, term: Term) -> Prediction:
        is_floored = self.task.duty.is_floored(term.response)
        return Prediction(self.mean(term.response), term.caution, is_floored)

    def term(self, limit: Limit) -> Term:
        return Term(limit.name, limit.sign * self.task.margin)

    def program(
        self,
        objective: Mapping[Term, Floats],
        limits: Sequence[Limit],
        scales: Sequence[float],
        bounds: tuple[Floats, Floats],
        smoothness: float,
    ) -> Program:
        """The rows of each limit have its position in `limits` as their owner.

        A limit is divided by its scale. Over a cycle, its weights are those of the first sites.
        """
        grid, sites = self.task.axes.grid, self.sites
        steps = [grid.steps(0), grid.steps(1)]
        roughness = grid.roughness(TENSION)
        weights = sparse.csr_array(sparse.vstack([self.interpolation, *steps, roughness]))
        ends = np.cumsum([len(sites), *(each.shape[0] for each in steps)])
        stiffness = np.r_[np.zeros(ends[-1]), np.full(roughness.shape[0], 2 * smoothness)]

        of_responses = [self.term(limit) for limit in limits if limit.kind in ("cycle", "point")]
        terms = list(dict.fromkeys([*objective, *of_responses]))
        quantities: list[Quantity] = list(map(self.prediction, terms))
        means, at_points, rows, fence = [], [], Rows.none(len(sites.mapped)), None
        for owner, (limit, scale) in enumerate(zip(limits, scales, strict=True)):
            factor = limit.sign / scale
            # Two limits that hold something to one value can leave no margin between them.
            is_held = sum(_is_opposite(limit, other) for other in limits) > 0
            constant = -factor * limit.bound + (0.0 if is_held else MARGIN)
            if limit.measure is not None:
                on_sites = factor * self.padded(limit.measure.weights)
                quantity = terms.index(self.term(limit))
                means.append(MeanLimit(quantity, on_sites, constant, PENALTIES["cycle"], owner))
            elif limit.kind == "point":
                quantity = terms.index(self.term(limit))
                penalty = self._penalties("point")
                at_points.append(_at_points(quantity, factor, constant, penalty, owner))
            elif limit.kind == "step":
                pairs = np.concatenate([np.arange(*ends[axis : axis + 2]) for axis in limit.axes])
                rows += self._steps(limit, pairs, owner)
            elif limit.kind == "data":
                fence = self.fence(owner)
                for nearness in self.region.nearnesses(sites):
                    part = len(quantities), 1.0, -fence.allowance, fence.penalty, owner
                    at_points.append(_at_points(*part))
                    quantities.append(nearness)

        of_quantities = np.zeros((len(quantities), len(sites)))
        of_quantities[: len(objective)] = list(map(self.padded, objective.values()))
        low, high = bounds
        probes = Probes(weights, low < high)
        return Program(
            probes,
            sites,
            quantities,
            of_quantities,
            stiffness,
            means,
            at_points,
            rows,
            fence,
            low,
            high,
        )

    def padded(self, of_first_sites: Floats) -> Floats:
        return np.pad(of_first_sites, (0, len(self.sites) - len(of_first_sites)))

    @property
    def has_data(self) -> Mask:
        return self.least <= 0

    def fence(self, owner: int) -> Fence:
        allowance = np.where(
            self.has_data, np.maximum(self.least / 2, -MARGIN), self.least + LEEWAY
        )
        penalty = self._penalties("data") * np.where(self.has_data, 1.0, LENIENCY)
        return Fence(self.region.faces, allowance, penalty, owner)

    def _penalties(self, kind: str) -> Floats:
        return np.minimum(PENALTIES[kind] * self.strictness, self.most_penalty)

    def _steps(self, limit: Limit, pairs: np.ndarray, owner: int) -> Rows:
        """A row for a rise and a row for a fall, at each pair of neighbours."""
        column = self.task.maps.index(limit.name)
        normal = np.eye(len(self.sites.mapped))[column]
        most = limit.bound / self.sites.span[column]
        count = 2 * len(pairs)
        return Rows(
            np.tile(pairs, 2),
            np.repeat([normal, -normal], len(pairs), axis=0),
            np.full(count, -most + MARGIN * min(most, 1e-2)),
            np.full(count, PENALTIES["step"]),
            np.full(count, owner),
        )


def _at_points(
    quantity: int, factor: float, constant: Floats | float, penalty: Floats, owner: int
) -> PointLimit:
    (points,) = np.nonzero(penalty)
    constants = np.broadcast_to(constant, penalty.shape)[points]
    return PointLimit(quantity, points, factor, constants, penalty[points], owner)


def _is_opposite(one: Limit, other: Limit) -> bool:
    return (one.title, one.bound, one.sign) == (other.title, other.bound, -other.sign)
