"""Where a field model would place taps, and the field that it makes of their readings."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Indices
from jaxsurr.field._options import check_whole, refuse_unused
from jaxsurr.field.ensemble._ensemble import Ensemble, of_fields
from jaxsurr.field.model._ensembles import EnsembleMethods, check_step, common_step
from jaxsurr.field.sensing import _arguments as arguments
from jaxsurr.field.sensing._placement import placed
from jaxsurr.field.sensing._reconstruction import Reconstruction
from jaxsurr.field.sensing._taps import NOISE_LEVELS, Clock, Taps

if TYPE_CHECKING:
    import pandas as pd

# Taps are placed for noise of this share of the fluctuation's RMS, unless theirs is stated.
DESIGN_NOISE = 0.05
# A measurement differs from a steady case by at least this share of a left-out case's variance.
LEAST_VARIANCE = 0.01
# A channel that does not vary is given this RMS, in units of the others' in the norm.
STILL = 1e-9

type Point = tuple[float, ...] | None


class SensorMethods(EnsembleMethods):
    def sensors(
        self,
        count: int,
        condition: Any = None,
        *,
        allowed: Any = None,
        channel: str | Sequence[str] | None = None,
        noise: Any = None,
    ) -> Indices:
        """Where to place taps, so that `reconstruct` errs least.

        Args:
            count: how many.
            condition: the one to place them for. By default, for all the cases' alike.
            allowed: where they may go: a mask (*space), or flat indices. Never in a masked cell.
            channel: which they can read, such as "p"; or several. By default any.
            noise: the sensors' standard deviation in the field's unit, or one for each channel.
                By default 5% of the fluctuation's RMS.

        Returns:
            Rising flat indices (count,) into a field, with its channels: the readings of snapshots
            are `snapshots.reshape(time, -1)[:, taps]`.

        Raises:
            InputError: if there are fewer places than taps, or the model has one steady case.
        """
        check_whole("count", count, 1, arguments.MOST_TAPS)
        places = arguments.allowed_cells(self.grid, allowed, channel)
        if len(places) < count:
            raise InputError(f"{count} taps do not fit in {len(places)} allowed, unmasked cell(s).")
        point = None if condition is None else tuple(self.cases.one(condition).tolist())
        ensemble = self._sensed(point)
        sizes = self._sizes(point)
        if noise is None:
            noise = DESIGN_NOISE * sizes
        else:
            noise = arguments.as_noise(noise, len(self.grid.channels) or 1, "channel")
            noise = noise[arguments.channel_of(np.arange(len(sizes)), self.grid)]
            noise = np.maximum(noise, NOISE_LEVELS[0] * sizes)
        return np.flatnonzero(self.grid.valid)[placed(ensemble, places, noise**2, count)]

    @overload
    def reconstruct(
        self,
        readings: Any,
        taps: Any,
        condition: Any = None,
        *,
        noise: Any = None,
        dt: float | None = None,
        history: bool = True,
        return_std: Literal[False] = False,
    ) -> Floats: ...
    @overload
    def reconstruct(
        self,
        readings: Any,
        taps: Any,
        condition: Any = None,
        *,
        noise: Any = None,
        dt: float | None = None,
        history: bool = True,
        return_std: Literal[True],
    ) -> tuple[Floats, Floats]: ...
    def reconstruct(
        self,
        readings: Any,
        taps: Any,
        condition: Any = None,
        *,
        noise: Any = None,
        dt: float | None = None,
        history: bool = True,
        return_std: bool = False,
    ) -> Floats | tuple[Floats, Floats]:
        """The field to expect, given what some taps read.

        A dead tap is left out, and readings that this flow could not give get a wide `std`. A
        `DataWarning` tells of either.

        Args:
            readings: (time, taps), as an array, a table or its file; or one row (taps,). NaN
                marks a reading that failed. Columns named 83 or tap_83 are matched by name.
            taps: flat indices into a field, from `sensors` or of your own choosing; or their
                table from `tap_positions`.
            condition: the one that the readings belong to. A model of one case needs none. Nor
                does a steady model, which then takes the field to be like any of its cases.
            noise: the sensors' standard deviation in the field's unit, or one for each tap. By
                default it is estimated from the readings.
            dt: the time step of the rows, in the cases' unit. It states that they are a history.
                Without it they count as one only if they bear out the cases' own step.
            history: False keeps each row from using the readings before and after it.
            return_std: also give the standard deviation of the error in each cell.

        Returns:
            An array (time, *space), or (*space) for one row; with `return_std`, two of them.

        Raises:
            InputError: if a tap is off the grid or masked, or the readings lack a column a tap.
        """
        cells = arguments.tapped_cells(taps, self.grid)
        values = arguments.as_readings(readings, cells, self.grid)
        noise = None if noise is None else arguments.as_noise(noise, len(cells), "tap")
        sensed = self._taps(cells, condition)
        check_step(dt)
        if not history or self.fluctuation is None:
            refuse_unused("each row is taken by itself.", dt=dt)
        clock = self._clock(sensed.ensemble, dt) if history else None
        names = np.flatnonzero(self.grid.valid)[cells]
        found = Reconstruction.of(sensed, np.atleast_2d(values), noise, clock, names)
        shape = *values.shape[:-1], -1
        fields = self.grid.fields(found.cells().reshape(shape))
        if return_std:
            return fields, self._std_fields(found.std().reshape(shape), condition)
        return fields

    def reconstruction_error(self, taps: Any, condition: Any = None, *, noise: Any = None) -> float:
        """The error to expect of `reconstruct` from single rows, as on snapshots held out.

        Args:
            taps: flat indices into a field.
            condition: as for `reconstruct`.
            noise: likewise. By default 5% of the fluctuation's RMS.

        Returns:
            The relative L2 error of the fluctuation. The mean alone gives 1.

        Raises:
            InputError: as `reconstruct` does.
        """
        sensed = self._taps(arguments.tapped_cells(taps, self.grid), condition)
        count = len(sensed.cells)
        noise = DESIGN_NOISE * sensed.sizes if noise is None else noise
        error = sensed.estimator(
            arguments.as_noise(noise, count, "tap"), np.ones(count, bool)
        ).error
        leftover = sensed.ensemble.leftover_energy
        return float(np.sqrt((error + leftover) / (sensed.ensemble.variances.sum() + leftover)))

    def tap_positions(self, taps: Any, condition: Any = None) -> "pd.DataFrame":
        """Where taps are.

        Args:
            taps: flat indices into a field.
            condition: at which they are wanted, if the shape changes. By default on the mesh of
                the model's `grid`.

        Returns:
            A row a tap: its coordinates, or else its index along each axis; and any channel.

        Raises:
            InputError: if a tap is off the grid or masked.
        """
        grid = self.grid if condition is None else self.grid_at(condition)
        return arguments.positions_of(arguments.tapped_cells(taps, grid), grid)

    def _taps(self, cells: Indices, condition: Any) -> Taps:
        is_unknown = condition is None and self.fluctuation is None
        point = None if is_unknown else tuple(self._point(condition).tolist())
        return self._last_taps(point, tuple(cells.tolist()))

    def _clock(self, ensemble: Ensemble, dt: float | None) -> Clock | None:
        if self.fluctuation is None:
            return None
        if dt and self.fluctuation.times is not None:
            return Clock(dt, True)
        step = common_step(ensemble)
        return Clock(step, False) if step else None

    @cached_property
    def _last_taps(self) -> Callable[[Point, tuple[int, ...]], Taps]:
        """So that a stream of readings tunes its estimators once."""

        def taps(point: Point, cells: tuple[int, ...]) -> Taps:
            return Taps(self._sensed(point), np.array(cells), self._sizes(point)[list(cells)])

        return lru_cache(1)(taps)

    @cached_property
    def _sensed(self) -> Callable[[Point], Ensemble]:
        """What taps may meet at one condition, or at any."""

        def ensemble(point: Point) -> Ensemble:
            if self.fluctuation is None:
                return self._steady_ensemble(None if point is None else np.array(point))
            if point is None and len(self.cases.u) > 1:
                return self._ensemble_of(np.ones(len(self.cases.u)), self._typical_rms)
            return self._ensemble(self.cases.u[0] if point is None else np.array(point))

        if self.grid.transient:
            raise InputError("Taps need steady cases or snapshots. Fit without transient=True.")
        return lru_cache(1)(ensemble)

    def _steady_ensemble(self, point: Floats | None) -> Ensemble:
        """The cases about their average; or at a condition, errors like those of cases left out."""
        means = self.blend.values
        if not np.ptp(means, axis=0).any():
            raise InputError("Taps need snapshots, or steady cases that differ, to learn from.")
        if point is None:
            average = means.mean(axis=0)
            return replace(of_fields(means - average, self.sqrt_weights), mean=average)
        known = self.blend.kriging.left_out_variances
        variance = max(self.blend.kriging.variance(point), LEAST_VARIANCE * np.median(known))
        errors = (means - self.blend.left_out(self.sqrt_weights)) * np.sqrt(variance / known)[
            :, None
        ]
        return replace(of_fields(errors, self.sqrt_weights), mean=np.asarray(self._mean(point)))

    @cached_property
    def _typical_rms(self) -> Floats:
        """Over all the cases; of steady ones, that of their differences."""
        if self.fluctuation is None:
            return np.asarray(self.blend.values.std(axis=0))
        return np.sqrt(np.mean(self.fluctuation.rms.values**2, axis=0))

    def _sizes(self, point: Point) -> Floats:
        """For each cell, the RMS of the fluctuation over its channel, by which noise is judged."""
        typical = self._typical_rms
        rms = typical if point is None or self.fluctuation is None else self._rms(np.array(point))
        weights = self.sqrt_weights**2
        least = STILL**2 * np.mean(typical**2 * weights) / self.grid.channel_means(weights)
        return np.sqrt(np.maximum(self.grid.channel_means(rms**2), least))
