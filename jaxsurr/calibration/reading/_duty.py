"""All the cycles as one list of operating points, and means and totals as weights on them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Mask
from jaxsurr.calibration.reading._cycles import TOTALS, Cycle
from jaxsurr.calibration.reading._roles import Roles
from jaxsurr.response import ResponseModels

MOST_POINTS = 100_000


@dataclass(frozen=True, eq=False)
class Measure:
    """A mean or a total of one response: its values at the operating points, times `weights`."""

    response: str
    unit: str
    is_total: bool
    cycle: str | None  # None for all of them together
    weights: Floats

    @property
    def name(self) -> str:
        if not self.is_total:
            return self.response
        return f"{data.split_unit(self.response)[0] or self.response} [{self.unit}]"


class Duty:
    """The distinct operating points of every cycle.

    Attributes:
        inputs: (points, inputs), with 0 where a map supplies the value.
        weights: each point's share of the time or the weight in which the engine is fired.
        fired: where it is, and so where limits at each point apply.
    """

    def __init__(
        self,
        cycles: Mapping[str, Cycle],
        models: ResponseModels,
        roles: Roles,
        cycle_weights: Mapping[str, float] | None,
    ) -> None:
        self.cycles = cycles
        self._models = models
        self._shares = _shares(cycles, cycle_weights)
        self._rows = {
            name: cycle.fired | np.any([cycle.shares(m) for m in models.values()], axis=0)
            for name, cycle in cycles.items()
        }
        stacked = np.concatenate([cycle.x[self._rows[name]] for name, cycle in cycles.items()])
        distinct, point = np.unique(stacked, axis=0, return_inverse=True)
        if len(distinct) > MOST_POINTS:
            raise InputError(
                f"There are {len(distinct):,} different operating points; the limit is "
                f"{MOST_POINTS:,}. Resample the traces, or round their speed and load."
            )
        ends = np.cumsum([rows.sum() for rows in self._rows.values()])
        self._points = dict(zip(cycles, np.split(point, ends[:-1]), strict=True))
        self.inputs = np.zeros((len(distinct), len(models.inputs)))
        self.inputs[:, roles.given] = distinct
        self.inputs[:, list(roles.held)] = list(roles.held.values())

        self.fired: Mask = np.zeros(len(self), bool)
        self.weights: Floats = np.zeros(len(self))
        for name, cycle in cycles.items():
            self.fired |= self._on_points(name, cycle.fired) > 0
            self.weights += self._on_points(name, cycle.fired * cycle.spans / cycle.spans.sum())
        if not self.weights.any():
            raise InputError("The engine is stopped or gets no fuel at every operating point.")
        self.weights /= self.weights.sum()

    def __len__(self) -> int:
        return len(self.inputs)

    def is_floored(self, response: str) -> bool:
        """Whether a negative prediction counts as zero, as an emission does in `replay`."""
        model = self._models[response]
        cycles = self.cycles.values()
        is_emitted = any(c.is_trace and c.emission(model).totals_to_mass for c in cycles)
        return is_emitted and bool(model.rows.observed.min() >= 0)

    def measure(self, key: str, cycle: str | None, where: str) -> tuple[Measure, data.Conversion]:
        """The measure that a name such as `nox` or `nox [g/km]` stands for.

        The conversion is from the unit of that name to the unit of the measure.
        """
        model = self._models[self._response_named(key, where)]
        unit = data.stated_unit(key)
        own_unit = next(iter(self.cycles.values())).emission(model).unit
        is_own = not unit or bool(own_unit and data.conversion(unit, own_unit))
        if not is_own and any(data.conversion(base, unit) for base in TOTALS):
            return self.total(model.response, unit, cycle), data.Conversion()
        weights = self._weights(cycle, lambda each: each.shares(model))
        convert = data.Schema((model.response,), (own_unit,)).conversion(0, key, unit, where)
        return Measure(model.response, own_unit, False, cycle, weights), convert

    def total(self, response: str, unit: str, cycle: str | None) -> Measure:
        """In a unit like one of `TOTALS`."""
        ((base, convert),) = ((b, found) for b in TOTALS if (found := data.conversion(b, unit)))
        weights = self._weights(cycle, lambda each: each.totals(self._models[response], base))
        return Measure(response, unit, True, cycle, convert.gain * weights)

    def _weights(self, cycle: str | None, of_rows: Callable[[Cycle], Floats]) -> Floats:
        weights = np.zeros(len(self))
        for name, share in (self._shares if cycle is None else {cycle: 1.0}).items():
            if share:
                weights += share * self._on_points(name, of_rows(self.cycles[name]))
        return weights

    def _response_named(self, key: str, where: str) -> str:
        """Whatever its unit, which for a total is not the response's own."""
        stem = data.split_unit(key)[0]
        names = self._models.responses
        (found,) = data.namesakes([key], names)
        return str(found[0] if len(found) == 1 else data.match([stem], names, where, "response")[0])

    def _on_points(self, cycle: str, values: np.ndarray) -> Floats:
        """A cycle's values by row, summed for each point."""
        return np.bincount(self._points[cycle], values[self._rows[cycle]], len(self)).astype(float)


def _shares(cycles: Mapping[str, Cycle], given: Mapping[str, float] | None) -> dict[str, float]:
    """Each cycle's share of the objective."""
    if given is None:
        return dict.fromkeys(cycles, 1 / len(cycles))
    names = data.match(list(given), cycles, "cycle_weights: ", "cycle")
    for name, weight in given.items():
        data.check_range(f"The weight of {name!r}", weight, Real, 0, 1e300)
    if not (total := sum(given.values())):
        raise InputError("cycle_weights gives no cycle any weight.")
    return {str(name): weight / total for name, weight in zip(names, given.values(), strict=True)}
