"""What forecasts and sensors share: the fitted snapshots, as they stand for any condition."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.field.ensemble._ensemble import (
    Ensemble,
    Expansion,
    expansion_of,
    fluctuating,
    neighbours,
)
from jaxsurr.field.ensemble._records import ON_TICK, usual_step
from jaxsurr.field.model._snapshots import SnapshotMethods


class EnsembleMethods(SnapshotMethods):
    def _point(self, condition: Any) -> Floats:
        """One scaled condition, which a model of a single condition need not be told."""
        if condition is not None:
            return self.cases.one(condition)
        if len(self.cases.u) > 1:
            raise InputError(f"Give the condition (--at): {', '.join(self.conditions)}.")
        return self.cases.u[0]

    def _nearest(self, point: Floats) -> int:
        """The case that is nearest to a scaled condition."""
        return int(np.linalg.norm(self.cases.scaled(self.cases.values) - point, axis=1).argmin())

    def _ensemble(self, point: Floats) -> Ensemble:
        return self._last_ensemble(tuple(point.tolist()))

    @cached_property
    def _last_ensemble(self) -> Callable[[tuple[float, ...]], Ensemble]:
        """Calls tend to stay at one condition, and an ensemble is as large as the modes."""
        return lru_cache(1)(lambda point: self._ensemble_at(np.array(point)))

    def _ensemble_at(self, point: Floats) -> Ensemble:
        shares, novelty = neighbours(self.cases.u, point)
        found = self._ensemble_of(shares, self._rms(point))
        leftover = found.leftover
        if novelty:
            leftover = leftover + self.uncertainty.level * self.blend.kriging.variance(point)
        mean = np.asarray(self.blend.at(point))
        return replace(found, mean=mean, leftover=leftover, novelty=novelty)

    def _ensemble_of(self, shares: Floats, rms: Floats) -> Ensemble:
        sites = self.cases.sites[1]
        return fluctuating(self._expansion, self._unsteady, sites, shares, rms, self.sqrt_weights)

    @cached_property
    def _expansion(self) -> Expansion:
        return expansion_of(self._unsteady, self.cases.scaled(self.cases.values), self.sqrt_weights)

    def _in_time_unit(self, times: Floats | None, unit: str) -> Floats | None:
        """Times in the cases' unit. If either states none, they are taken to share one."""
        wanted = self._unsteady.time_unit
        if times is None or not unit or not wanted:
            return times
        if (convert := data.conversion(unit, wanted)) is None:
            raise InputError(f"The times are in {unit!r}, which does not convert to {wanted!r}.")
        return np.asarray(convert(times))

    def _std_fields(self, cells: Floats, condition: Any) -> Floats:
        """As with `std`, one case says nothing of the error at another condition."""
        if condition is not None and len(self.cases.u) == 1 and not np.all(self.inside(condition)):
            cells[:] = np.nan
        return self.grid.fields(cells)


def check_step(dt: float | None) -> None:
    if dt is not None and not (isinstance(dt, Real) and 0 < dt < np.inf):
        raise InputError(f"dt is a positive number, not {dt!r}.")


def common_step(ensemble: Ensemble) -> float | None:
    """The time step of an ensemble's records; None if they have several."""
    clocks = [record.clock for record in ensemble.records]
    steps = [usual_step(clock) for clock in clocks if len(clock) > 1] or [1.0]
    return steps[0] if np.ptp(steps) <= ON_TICK * steps[0] else None
