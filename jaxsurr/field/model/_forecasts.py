"""What a field model says of the snapshots to come."""

import warnings
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Literal, overload

import numpy as np

from jaxsurr import data
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats
from jaxsurr.field._options import check_whole, refuse_unused
from jaxsurr.field.ensemble._ensemble import Ensemble, neighbours
from jaxsurr.field.ensemble._records import Record, usual_step
from jaxsurr.field.forecasting._choice import forecaster
from jaxsurr.field.forecasting._forecast import Forecaster, Predictability, Relay
from jaxsurr.field.forecasting._pace import Pace, interpolated, tone
from jaxsurr.field.forecasting._strangeness import warn_if_strange
from jaxsurr.field.model._ensembles import EnsembleMethods, check_step, common_step

# These limits only catch mistakes: 16 GiB of float64.
MOST_STEPS = 1_000_000
MOST_VALUES = 2**31


class ForecastMethods(EnsembleMethods):
    @overload
    def forecast(
        self,
        snapshots: Any,
        steps: int,
        condition: Any = None,
        *,
        dt: float | None = None,
        times: Any = None,
        return_std: Literal[False] = False,
    ) -> Floats: ...
    @overload
    def forecast(
        self,
        snapshots: Any,
        steps: int,
        condition: Any = None,
        *,
        dt: float | None = None,
        times: Any = None,
        return_std: Literal[True],
    ) -> tuple[Floats, Floats]: ...
    def forecast(
        self,
        snapshots: Any,
        steps: int,
        condition: Any = None,
        *,
        dt: float | None = None,
        times: Any = None,
        return_std: bool = False,
    ) -> Floats | tuple[Floats, Floats]:
        """The snapshots that follow a history, at its time step.

        What cannot be predicted fades to the mean. If the error is expected to pass half the
        fluctuation, a `DataWarning` says after how many steps. Another tells of a history that is
        unlike the model's flow.

        Args:
            snapshots: the history (time, *space), its file, or one snapshot.
            steps: how many snapshots to forecast.
            condition: the one that the history belongs to. A model of one case needs none.
            dt: the history's time step, if it does not carry times. By default the cases'.
            times: of the history's snapshots, in place of `dt`.
            return_std: also give the standard deviation of the error in each cell.

        Returns:
            An array (steps, *space); with `return_std`, two of them.

        Raises:
            InputError: if the cases were steady, the history is on another grid, or its time step
                is not given and the cases have several.
        """
        check_whole("steps", steps, 1, min(MOST_STEPS, MOST_VALUES // self.grid.valid.size))
        if snapshots is None:
            raise InputError("A forecast needs a history of one snapshot or more.")
        found, step = self._forecaster(snapshots, condition, dt, times)
        _warn_of_horizon(Predictability(found.error(np.arange(1.0, steps + 1)), step))
        fields = self.grid.fields(found.cells(steps))
        return (fields, self._std_fields(found.std(steps), condition)) if return_std else fields

    def predictability(
        self,
        snapshots: Any,
        steps: int,
        condition: Any = None,
        *,
        dt: float | None = None,
        times: Any = None,
    ) -> Predictability:
        """How far `forecast` can be trusted, given the same arguments.

        Args:
            snapshots: the history; or None to judge by the fitted cases alone.
            steps: how far to look ahead.
            condition: as for `forecast`, and likewise `dt` and `times`.

        Returns:
            The expected `error` at each step, the `horizon` in steps, and the time step `dt`.

        Raises:
            InputError: as `forecast` does.
        """
        check_whole("steps", steps, 1, MOST_STEPS)
        found, step = self._forecaster(snapshots, condition, dt, times)
        return Predictability(found.error(np.arange(1.0, steps + 1)), step)

    def _forecaster(
        self, snapshots: Any, condition: Any, dt: float | None, times: Any
    ) -> tuple[Forecaster | Relay, float | None]:
        """With its time step, if that is known."""
        is_timed = self._unsteady.times is not None
        point = self._point(condition)
        ensemble = self._ensemble(point)
        cells, clock = self._history(snapshots, point, dt, times)
        if cells is not None:
            warn_if_strange(ensemble, cells)
        step = usual_step(clock) if clock is not None and len(clock) > 1 else dt
        if step is None and is_timed and (step := common_step(ensemble)) is None:
            raise InputError(
                "The cases near this condition have different time steps. Give the history's as "
                "dt (--dt), or snapshots that carry times."
            )
        if not is_timed and clock is not None:  # then the cases' step is taken to be the history's
            clock = clock / (step or 1.0)
        ensemble, pace = self._paced(ensemble, point)
        return forecaster(ensemble, cells, clock, step if step and is_timed else 1.0, pace), step

    def _history(
        self, snapshots: Any, point: Floats, dt: float | None, times: Any
    ) -> tuple[Any, Floats | None]:
        """Its cells, and its times in the cases' unit."""
        if snapshots is None:
            refuse_unused("there are no snapshots. Give dt instead.", times=times)
            check_step(dt)
            return None, None
        snapshots = data.opened(snapshots)
        examples = partial(self._examples, self.cases.values[self._nearest(point)])
        fields, is_lone = data.as_fields(snapshots, self.grid, "The history", examples)
        timed = np.zeros((1, 1)) if is_lone else snapshots
        found = data.as_snapshots(timed, "The history", times=times, dt=dt)
        return self.grid.cells(fields), self._in_time_unit(found.times, found.time_unit)

    def _paced(self, ensemble: Ensemble, point: Floats) -> tuple[Ensemble, Pace | None]:
        """At a new condition, with the records on clocks that give them its frequency."""
        shares, novelty = neighbours(self.cases.u, point)
        if not novelty or np.isnan(self._tones[shares > 0]).any():
            return ensemble, None
        pace = interpolated(self.grid, self.cases.u, self._tones, shares, point, novelty)
        records = [
            replace(record, times=record.clock * self._tones[record.site] / pace.frequency)
            for record in ensemble.records
        ]
        return replace(ensemble, records=records), pace

    @cached_property
    def _tones(self) -> Floats:
        """For each distinct condition, the frequency of its longest record; NaN if it has none."""
        unsteady = self._unsteady
        tones = np.full(len(self.cases.u), np.nan)
        for case in np.argsort(np.bincount(unsteady.case), kind="stable"):
            rows = unsteady.case == case
            site = self.cases.sites[1][case]
            times = None if unsteady.times is None else unsteady.times[rows]
            tones[site] = tone(Record(self._expansion.coefficients[rows], times, 1.0, site))
        return tones


def _warn_of_horizon(outlook: Predictability) -> None:
    if (horizon := outlook.horizon) is None:
        return
    time = f" (a time of {horizon * outlook.dt:.3g})" if outlook.dt and horizon else ""
    warnings.warn(
        f"The flow is not predictable beyond a horizon of {horizon} step(s){time}: the expected "
        f"error then passes half the fluctuation, and is {outlook.error[-1]:.0%} of it at step "
        f"{len(outlook.error)}. What cannot be predicted fades to the mean.",
        DataWarning,
        stacklevel=3,
    )
