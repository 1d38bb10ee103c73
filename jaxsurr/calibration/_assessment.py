"""What a set of maps achieves, found from the models' own `predict`, `std` and `inside`."""

from contextlib import suppress
from functools import cache

import numpy as np
import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Mask
from jaxsurr.calibration._assembly import Term
from jaxsurr.calibration._calibrator import Calibrator, Optimum
from jaxsurr.calibration.reading._cycles import TOTALS
from jaxsurr.calibration.reading._duty import Measure
from jaxsurr.calibration.reading._limits import UPPER, Limit
from jaxsurr.calibration.reading._task import Task

BINDING, SLACK, UNMET = "binding", "slack", "not met"
ON_CYCLE, OFF_CYCLE = "on the cycle", "off the cycle"
OUTSIDE, BEYOND = "outside the data", "beyond a limit"
# Shares of what the maps can change: a limit is broken past the first, and binds within the second.
BROKEN, REACHED = 1e-5, 1e-3
# Points at the very edge of the data leave next to no choice, and a map may be unable to serve them
# all. To miss by less than this, in halves of a range, counts only in the share that is outside.
AT_THE_EDGE = 0.02


class Assessment:
    """Of the cells' `values` (cells, maps), in the models' units."""

    def __init__(self, calibrator: Calibrator, values: Floats) -> None:
        self._calibrator = calibrator
        self._task = task = calibrator.task
        self._points = slice(len(task.duty))
        self.values = values
        self._x = calibrator.sites.inputs.copy()
        self._x[:, task.roles.mapped] = calibrator.assembly.interpolation @ values
        self.inside: Mask = task.models.inside(self._x)
        self.predicted = cache(self._predicted)

    @property
    def outside_share(self) -> float:
        """Of the operating points' weight."""
        return float(self._task.duty.weights @ ~self.inside[self._points])

    def of(self, measure: Measure, caution: float = 0.0) -> float:
        values = self.predicted(Term(measure.response, caution))[self._points]
        return float(measure.weights @ values)

    def means(self) -> pd.Series:
        task = self._task
        measures = (task.duty.measure(name, None, "")[0] for name in task.models)
        return pd.Series({measure.name: self.of(measure) for measure in measures})

    def by_cycle(self) -> pd.DataFrame:
        """Each response's mean over each cycle, and such totals as it has there."""
        duty = self._task.duty
        figures: dict[str, dict[str, float]] = {cycle: {} for cycle in duty.cycles}
        for cycle, row in figures.items():
            for name in self._task.models:
                row[name] = self.of(duty.measure(name, cycle, "")[0])
                for unit in TOTALS:
                    with suppress(InputError):
                        total = duty.total(name, unit, cycle)
                        row[total.name] = self.of(total)
        return pd.DataFrame(figures).T.rename_axis("cycle")

    def reached(self, limit: Limit) -> float:
        """The value that a limit is about, where it is worst."""
        task, calibrator = self._task, self._calibrator
        if limit.measure is not None:
            return self.of(limit.measure, limit.sign * task.margin)
        if limit.kind in ("point", "data"):
            applies = np.r_[task.duty.fired, calibrator.assembly.has_data[calibrator.cells]]
            applies[calibrator.cells] &= task.every_cell
            applies &= calibrator.assembly.has_data | (limit.kind == "point")
            values = self._at_sites(limit)[applies]
        else:
            values = self.values[:, task.maps.index(limit.name)]
        if limit.kind == "step":
            values = np.abs(np.concatenate([task.axes.grid.steps(a) @ values for a in limit.axes]))
        return float(limit.sign * (limit.sign * values).max()) if len(values) else np.nan

    def limits(self, task: Task, optimum: Optimum) -> pd.DataFrame:
        """A row for each of a task's limits."""
        reached = np.array([self.reached(limit) for limit in task.limits])
        signs, bounds = np.reshape([(limit.sign, limit.bound) for limit in task.limits], (-1, 2)).T
        excess = signs * (reached - bounds) / optimum.scales
        tolerances = [AT_THE_EDGE if limit.kind == "data" else BROKEN for limit in task.limits]
        status = np.select([excess > tolerances, excess > -REACHED], [UNMET, BINDING], SLACK)
        prices = np.where(status == BINDING, optimum.prices, 0.0)
        # Where limits conflict, the multipliers measure their penalties and not the objective.
        is_of_cycle = np.array([limit.kind == "cycle" for limit in task.limits], bool)
        has_conflict = np.where(is_of_cycle, UNMET in status[is_of_cycle], any(excess > BROKEN))
        prices[has_conflict & (status != SLACK)] = np.nan
        columns = {
            "side": ["at most" if sign == UPPER else "at least" for sign in signs],
            # The search aims at the data's very edge, but this is what it is judged by.
            "bound": bounds + [AT_THE_EDGE * (limit.kind == "data") for limit in task.limits],
            "reached": reached,
            "unit": [limit.unit for limit in task.limits],
            "status": status,
            "price": prices,
        }
        return pd.DataFrame(columns, pd.Index([limit.title for limit in task.limits], name="limit"))

    def status(self, task: Task, optimum: Optimum) -> np.ndarray:
        """A word for each cell, about its own node."""
        calibrator, cells = self._calibrator, self._calibrator.cells
        is_beyond = np.zeros(len(self.values), bool)
        for limit, scale in zip(task.limits, optimum.scales, strict=True):
            if limit.kind == "point":
                is_beyond |= (
                    limit.sign * (self._at_sites(limit)[cells] - limit.bound) > BROKEN * scale
                )
        conditions = [~self.inside[cells], is_beyond, calibrator.on_cycle]
        return np.select(conditions, [OUTSIDE, BEYOND, ON_CYCLE], OFF_CYCLE)

    def _at_sites(self, limit: Limit) -> Floats:
        if limit.kind == "data":
            calibrator = self._calibrator
            u = calibrator.scaled(self._x[:, self._task.roles.mapped])
            return calibrator.assembly.region.distance(calibrator.sites, u)[0]
        return self.predicted(Term(limit.name, limit.sign * self._task.margin))

    def _predicted(self, term: Term) -> Floats:
        model = self._task.models[term.response]
        values = model.predict(self._x)
        if term.caution:
            values = values + term.caution * model.std(self._x)
        return np.asarray(values.clip(0) if self._task.duty.is_floored(term.response) else values)
