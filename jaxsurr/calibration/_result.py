"""The result of `calibrate`."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral, Real
from pathlib import Path

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._display import Described, Facts, figure, listing
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats, Progress, silent
from jaxsurr.calibration._assessment import BINDING, UNMET, Assessment
from jaxsurr.calibration._calibrator import Calibrator, Optimum
from jaxsurr.calibration._front import END_ROOM, MOST_POINTS, POINTS, Front, efficient
from jaxsurr.calibration.formats._files import Maps, write_maps
from jaxsurr.calibration.formats._grids import STATUS
from jaxsurr.calibration.formats._map import Map, on_axes
from jaxsurr.calibration.reading._duty import Measure
from jaxsurr.calibration.reading._limits import LOWER, UPPER, Limit, over_cycle
from jaxsurr.calibration.reading._task import Task
from jaxsurr.response import ResponseModels

NOTABLE_SHARE = 0.05  # of the operating points' weight, outside the data


class Calibration(Described):
    """Lookup tables, and what they achieve. `export` writes them, and `write_report` shows them.

    Attributes:
        maps: a DataFrame for each input, in the models' units. The first axis is its index.
        means: each response's weighted mean, with the maps interpolated bilinearly. Over several
            cycles, it is the weighted mean of their means.
        objective: the mean or the total that was minimised or maximised.
        limits: a row for each limit: its `bound`, the worst value `reached`, and its `status`,
            which is "binding", "slack" or "not met". Its `price` is how much the objective would
            gain for each unit that it were eased.
        status: for each cell, "on the cycle", "off the cycle", "outside the data", or "beyond a
            limit" where its own node breaks a limit that the operating points keep.
        outside: the share of the operating points' weight at which the models extrapolate.
    """

    def __init__(self, calibrator: Calibrator, task: Task, optimum: Optimum) -> None:
        self._calibrator = calibrator
        self._task = task
        self._optimum = optimum
        self._after = after = Assessment(calibrator, calibrator.values(optimum.z))
        self.maps = self._as_maps(after.values)
        self.means = after.means()
        self.objective = after.of(task.goal)
        self.limits = after.limits(task, optimum)
        self.status = on_axes(after.status(task, optimum), task.axes.stated)
        self.outside = after.outside_share

    @property
    def models(self) -> ResponseModels:
        return self._task.models

    @property
    def goal(self) -> str:
        """What `objective` is, with its unit."""
        goal = self._task.goal
        return str(data.labelled(goal.name, goal.unit))

    @property
    def unmet(self) -> pd.DataFrame:
        """The rows of `limits` that could not be met."""
        return self.limits[self.limits["status"] == UNMET]

    @cached_property
    def cycles(self) -> pd.DataFrame:
        """A row for each cycle: each response's mean, and any total in g, g/km or g/kWh."""
        return self._after.by_cycle()

    @property
    def before(self) -> Maps:
        """The maps that it started from, on the new axes."""
        return self._as_maps(self._task.start)

    @cached_property
    def cycles_before(self) -> pd.DataFrame | None:
        """`cycles` for the maps that it started from, if every map had one."""
        start = self._task.start
        return None if np.isnan(start).any() else Assessment(self._calibrator, start).by_cycle()

    @property
    def locked(self) -> dict[str, pd.DataFrame]:
        """For each map, which cells were kept as they were."""
        columns = zip(self._task.maps, self._task.locked.T, strict=True)
        return {name: on_axes(cells, self._task.axes.stated) for name, cells in columns}

    @property
    def weights(self) -> pd.DataFrame:
        """Each cell's share of the operating points' weight."""
        return on_axes(self._calibrator.cell_weights, self._task.axes.stated)

    @cached_property
    def costs(self) -> pd.Series:
        """For each row of `limits`, how much better the objective would be without that limit.

        It calibrates again for each one that is not slack. The data's boundary has no figure,
        since nothing is known beyond it.
        """
        task = self._task
        costs = []
        for limit, status in zip(task.limits, self.limits["status"], strict=True):
            if status not in (BINDING, UNMET):
                costs.append(0.0)
            elif limit.kind == "data":
                costs.append(np.nan)
            else:
                costs.append(task.sign * (self.objective - self._without(limit).objective))
        return pd.Series(costs, self.limits.index, float, name="cost")

    @property
    def has_front(self) -> bool:
        """Whether `front` needs no name, since another response's mean or total has a limit."""
        return bool(self._limited())

    def _limited(self) -> list[Measure]:
        measures = (limit.measure for limit in self._task.limits if limit.measure)
        return [each for each in measures if each.response != self._task.goal.response]

    def front(
        self, against: str | None = None, *, points: int = POINTS, progress: Progress | None = None
    ) -> Front:
        """The best objective for each value of another mean or total, within the other limits.

        Args:
            against: a name as in `mean_limits`; by default the first there, on its cycle. Less of
                it is taken as better, unless its only limit is from below.
            points: how many calibrations to make along the front.

        Returns:
            A `Front`, with the calibration at each of its points.

        Raises:
            InputError: `against` is unknown, is the objective, or is left out with no mean limit.
        """
        data.check_range("points", points, Integral, 2, MOST_POINTS)
        task = self._task
        limited = self._limited()
        if against is None and not limited:
            raise InputError("Name the response to trade against, since no mean has a limit.")
        measure = (
            limited[0] if against is None else task.duty.measure(against, None, "against: ")[0]
        )
        if measure.response == task.goal.response:
            raise InputError(
                f"A trade-off is between two responses, not {measure.response!r} alone."
            )
        own = [
            limit
            for limit in task.limits
            if limit.measure
            and limit.name == measure.response
            and measure.cycle in (None, limit.measure.cycle)
        ]
        sign = LOWER if own and all(limit.sign == LOWER for limit in own) else UPPER
        others = [limit for limit in task.limits if limit not in own]
        caution = sign * task.margin

        def reach(each: Calibration) -> float:
            return each._after.of(measure, caution)

        def best_within(limits: list[Limit], known: list[Calibration]) -> Calibration:
            """No worse than the `known` maps, which keep those limits."""
            start = _best(known, own) if known else least
            found = start._searches(replace(task, limits=limits), self._calibrator)
            return _best([*found, *known], own)

        free = best_within(others, [self]) if own else self
        least = self._again(limits=others, goal=measure, sign=sign)
        bounds = np.linspace(reach(least), reach(free), points)
        bounds[0] += END_ROOM * (bounds[-1] - bounds[0])
        # From the tightest bound on, so that each point's maps keep the next one's limits too.
        found: list[Calibration] = []
        for number, bound in enumerate(bounds[:-1], 1):
            (progress or silent)(f"point {number} of {points} on the front")
            limit = over_cycle(measure, sign, bound, is_named=False)
            known = [each for each in (self, *found) if sign * (reach(each) - bound) <= 0]
            found.append(best_within([limit, *others], known))
        if _best([free, *found], own) is not free:
            free = best_within(others, found)
        found.append(free)

        name = str(data.labelled(measure.name, measure.unit))
        table = pd.DataFrame(
            {
                name: [each._after.of(measure) for each in found],
                self.goal: [each.objective for each in found],
                "price": [each._price_outside(others) for each in found],
                "status": ["limits not met" if each._misses(own) else "optimal" for each in found],
            }
        )
        kept = efficient(sign * table[name].to_numpy(), task.sign * table[self.goal].to_numpy())
        here = self._after.of(measure), self.objective
        return Front(table.iloc[kept].reset_index(drop=True), tuple(found[k] for k in kept), here)

    def concerns(self) -> list[str]:
        """What should be looked at before the maps are used."""
        concerns = [f"Not met: {text}." for text in _sentences(self.unmet)]
        if self.outside > NOTABLE_SHARE:
            concerns.append(
                f"{self.outside:.0%} of the operating points' weight is outside the data, where "
                "the models extrapolate."
            )
        if not self._optimum.solution.has_settled:
            concerns.append("The search ran out of steps, so slightly better maps may exist.")
        return concerns

    def facts(self) -> Facts:
        task = self._task
        shape = " × ".join(f"{len(a.values)} {a.name}" for a in task.axes.stated)
        verb = "Minimised" if task.sign > 0 else "Maximised"
        counts = self.status.stack().value_counts()
        schema = task.models.schema
        held = schema.table(task.duty.inputs[:1]).astype(object).iloc[0, list(task.roles.held)]
        is_stated = np.array([limit.kind != "data" for limit in task.limits], bool)
        limits = self.limits[is_stated | (self.limits["status"] == UNMET)]
        return [
            ("Maps", f"{', '.join(self.maps)}, over {shape}"),
            *listing("Held", [f"{name} at {_plain(value)}" for name, value in held.items()]),
            *listing("Not in start", task.not_in_start),
            *listing("From points", [schema.names[j] for j in task.roles.given[2:]]),
            (verb, f"{self.goal} to {figure(self.objective, digits=5)}"),
            *listing("Means", [f"{n} {figure(mean, digits=5)}" for n, mean in self.means.items()]),
            *listing("Limits", _sentences(limits)),
            *listing(
                "Margin", [f"{task.margin:g} std on each response's limits"] * bool(task.margin)
            ),
            ("Cells", ", ".join(f"{count} {word}" for word, count in counts.items())),
            ("Extrapolated", f"{self.outside:.1%} of the operating points' weight"),
        ]

    __repr__ = Described.__str__

    def write_maps(self, path: Path) -> None:
        """What `export` calls. Each map takes the name and the units of the one it started from."""
        task, schema = self._task, self.models.schema
        maps = []
        for j, (name, table) in zip(task.roles.mapped, self.maps.items(), strict=True):
            form = task.in_ecu[name]
            gain, offset = schema.conversion(int(j), form.name, form.unit)
            values = Map.of(name, table).values
            if (gain, offset) != (1, 0):  # without the last digit, which converting twice spoils
                values = np.char.mod("%.14g", (values - offset) / gain).astype(float)
            each = replace(form, values=values)
            is_transposed = task.is_transposed[name] and path.suffix.lower() == ".dcm"
            maps.append(each.transposed() if is_transposed else each)
        status = Map(STATUS, "", task.in_ecu[task.maps[0]].axes, self.status.to_numpy())
        write_maps(maps, path, status, [*self.concerns(), *str(self).splitlines()])

    def warn(self) -> None:
        if concerns := self.concerns():
            warnings.warn(" ".join(concerns), DataWarning, stacklevel=3)

    def _as_maps(self, values: Floats) -> Maps:
        task = self._task
        units = [self.models.schema.units[j] for j in task.roles.mapped]
        tables = {
            name: Map(name, unit, task.axes.stated, cells).frame()
            for name, unit, cells in zip(task.maps, units, values.T, strict=True)
            if not np.isnan(cells).any()
        }
        return Maps(tables)

    def _again(self, **changes: object) -> "Calibration":
        task = replace(self._task, **changes)  # type: ignore[arg-type]
        return Calibration(self._calibrator, task, self._calibrator.solve(task, self._optimum.z))

    def _searches(self, task: Task, calibrator: Calibrator) -> list["Calibration"]:
        """Another task's optimum from these maps, and as `calibrate` itself would find it."""
        starts = self._optimum.z, None
        return [Calibration(calibrator, task, calibrator.solve(task, near)) for near in starts]

    def _without(self, limit: Limit) -> "Calibration":
        """The best maps that are found without a limit. These ones are among the candidates."""
        task = replace(self._task, limits=[k for k in self._task.limits if k is not limit])
        calibrator = self._calibrator
        if limit.kind == "range":
            end, column = int(limit.sign == UPPER), task.maps.index(limit.name)
            bounds = task.roles.bounds.copy()
            bounds[end, column] = task.roles.box[end, column]
            task = replace(task, roles=replace(task.roles, bounds=bounds))
            calibrator = Calibrator(task)
        return _best([*self._searches(task, calibrator), self], [limit])

    def _misses(self, lifted: Sequence[Limit]) -> int:
        """How many limits are not met, other than the `lifted` ones."""
        pairs = zip(self._task.limits, self.limits["status"], strict=True)
        return sum(status == UNMET and limit not in lifted for limit, status in pairs)

    def _price_outside(self, others: Sequence[Limit]) -> float:
        """The price of the limits that are not among `others`."""
        pairs = zip(self._task.limits, self.limits["price"], strict=True)
        return float(sum(price for limit, price in pairs if limit not in others))


def _best(candidates: Sequence[Calibration], lifted: Sequence[Limit]) -> Calibration:
    """Of those that miss the fewest limits, the one with the best objective.

    The search's own merit cannot judge this, since it also counts smoothness and slight misses.
    """
    return min(candidates, key=lambda c: (c._misses(lifted), c._task.sign * c.objective))


def _plain(level: object) -> str:
    return (
        f"{level:.12g}" if isinstance(level, Real) and not isinstance(level, bool) else str(level)
    )


def _sentences(limits: pd.DataFrame) -> list[str]:
    sentences = []
    for title, side, bound, reached, unit, status, price in limits.itertuples():
        gap = abs(reached - bound) * (status == UNMET)
        unit = f" {unit}" if unit not in ("", "-") else ""
        text = f"{title} {side} {figure(bound, gap)}{unit}"
        if status == BINDING:
            sentences.append(f"{text}, binding" + f" at a price of {price:.3g}" * bool(price >= 0))
        else:
            outcome = "the closest is" if status == UNMET else "slack at"
            sentences.append(f"{text}, {outcome} {figure(reached, gap)}")
    return sentences
