"""One set of weighted operating points, or one trace, and what each row adds to a mean or total."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Mask
from jaxsurr.cycle import _inputs
from jaxsurr.cycle._drive_cycles import road_speed, road_speeds
from jaxsurr.cycle._emissions import Emission
from jaxsurr.cycle._engine_off import engine_off
from jaxsurr.cycle._pauses import likely_pauses, pauses
from jaxsurr.cycle._work import engine_power
from jaxsurr.data.tables._trace import _is_clock
from jaxsurr.response import ResponseModels, ResponseSurrogate

ONLY_CYCLE = "cycle"  # the name of a cycle that is given none
TOTALS = ("g", "g/km", "g/kWh")
ROW = "row of the operating points"  # stands in for the time where there is none
FUEL = Emission("fuel", "g/s", is_declared=False)


class Reading(TypedDict, total=False):
    """How a table of operating points is read. All but `pause` are as in `replay`."""

    time: str | None
    time_format: str | None
    pause: float | None
    inputs: Mapping[str, str | float] | None
    units: Mapping[str, str] | None
    missing: Sequence[float] | None
    speed: str | None
    exhaust: str | None
    molar_mass: float | None
    dry_to_wet: str | float | None


def tables_in(over: Any) -> dict[str, pd.DataFrame]:
    """Each cycle's table by name. A mapping of columns is one table."""
    of_tables = pd.DataFrame | str | os.PathLike
    if isinstance(over, list | tuple) and over and all(isinstance(t, of_tables) for t in over):
        over = {f"{ONLY_CYCLE} {number}": table for number, table in enumerate(over, 1)}
    named = over if isinstance(over, Mapping) else {}
    if named and all(isinstance(table, of_tables | Mapping) for table in named.values()):
        return {str(name): data.as_table(table) for name, table in named.items()}
    return {ONLY_CYCLE: data.as_table(over)}


def inputs_in(table: pd.DataFrame, schema: data.Schema, reading: Reading) -> set[int]:
    """The positions of the inputs that a table has a column for."""
    stated = schema.place(list(reading.get("inputs") or {}), {}, "inputs: ", "model input")
    found = data.namesakes(schema.names, list(table.columns))
    return {j for j, _ in stated} | {j for j, columns in enumerate(found) if columns}


class Cycle:
    """A table with a column `weight` is of weighted points. One with a time instead is a trace.

    Attributes:
        x: (rows, given inputs), in the models' units.
        spans: each row's weight, or the time that it stands for.
        fired: where the engine runs and gets fuel.
    """

    def __init__(
        self, table: pd.DataFrame, models: ResponseModels, given: list[int], reading: Reading
    ) -> None:
        if table.empty:
            raise InputError(f"{data.where(table)}there are no operating points.")
        self._reading = reading
        has_weights = any(data.namesakes(["weight", "weights"], list(table.columns)))
        self.is_trace = not has_weights and bool(reading.get("time") or _has_clock(table))
        # A table of points is read as a trace too, which takes two rows or more.
        rows = table if self.is_trace or len(table) > 1 else table.iloc[[0, 0]]
        self._trace = trace = data.Trace(
            rows if self.is_trace else rows.assign(**{ROW: np.arange(len(rows))}),
            reading.get("time") if self.is_trace else ROW,
            reading.get("units"),
            models.responses,
            reading.get("missing"),
            reading.get("time_format"),
        )
        self._is_timed = self.is_trace and trace.is_timed
        self.spans = self._durations() if self.is_trace else self._weights()
        self.spans[len(table) :] = 0.0

        sources = _inputs.sources(models.schema, reading.get("inputs") or {})
        self._schema = models.schema.only(given)
        try:
            self.x, feeds = _inputs.read_inputs(
                trace, self._schema, [sources[j] for j in given], []
            )
        except InputError as error:
            if set(given[:2]) <= inputs_in(table, models.schema, reading) or not road_speeds(trace):
                raise
            raise InputError(
                f"{error} If the trace has only the road speed, js.Vehicle().drive(trace) "
                "adds the engine's speed and torque."
            ) from error
        self._columns = [feed.column for feed in feeds]
        for column, is_empty in zip(self._columns, np.isnan(self.x).T, strict=True):
            if is_empty.any():
                cells, remedy = trace.table[column], "Fill it in or delete the row."
                raise data.cell_error(trace.table, cells, is_empty, "no value", remedy)
        self.fired = self._is_running(FUEL)

    def emission(self, model: ResponseSurrogate) -> Emission:
        (unit,) = model.response_schema.units
        return Emission(model.response, unit or self._trace.given.get(model.response, ""), False)

    def shares(self, model: ResponseSurrogate) -> Floats:
        """Each row's share of the mean. As in `replay`, an engine without fuel emits nothing."""
        return np.asarray(self.spans / self.spans.sum() * self._is_running(self.emission(model)))

    def totals(self, model: ResponseSurrogate, unit: str) -> Floats:
        """What one unit of the response in each row adds to a total in one of `TOTALS`."""
        trace, reading, emission = self._trace, self._reading, self.emission(model)
        if not emission.totals_to_mass and reading.get("exhaust") is None:
            raise InputError(
                f"{model.response!r} has no total in {unit}, since it is not stated to be a mass "
                f"flow or a concentration. If it is, pass units={{{model.response!r}: 'g/s'}} "
                "(--units), with its own unit."
            )
        options = reading.get("exhaust"), reading.get("molar_mass"), reading.get("dry_to_wet")
        rate = emission.grams_per_second(trace, *options, is_needed=True)
        assert rate is not None
        grams = np.where(self._is_running(emission), rate * self.spans, 0.0)
        divisor = 1.0 if unit == "g" else self._per_second(unit) @ self.spans
        # A ratio does not depend on the unit of the weights.
        if unit == "g" and not self._is_timed:
            raise InputError(
                f"{trace.where}a total in g needs a time, or weights with a unit of time, as in "
                "'weight [s]'."
            )
        if not (np.isfinite(grams).all() and divisor > 0):
            raise InputError(
                f"{trace.where}there is no total in {unit}: a column that it needs has empty "
                "cells, or adds up to nothing."
            )
        return np.asarray(grams / divisor)

    def _per_second(self, unit: str) -> Floats:
        """The kilometres or the kilowatt hours in each row's second."""
        trace = self._trace
        if unit == "g/kWh":
            if (power := engine_power(trace)) is None:
                raise InputError(
                    f"{trace.where}g/kWh needs one column of torque and one of engine speed, or "
                    "one of power, named so and with their units: torque_Nm and speed_rpm."
                )
            return power / 3600
        if (speed := road_speed(trace, self._reading.get("speed"))) is None:
            raise InputError(
                f"{trace.where}g/km needs the road speed: a column such as speed_kmh or 'v [mph]'."
            )
        return np.abs(speed) / 3600

    def _is_running(self, emission: Emission) -> Mask:
        stopped, cut = engine_off(self._trace, emission, self._schema, self.x, self._columns, None)
        return ~(stopped | cut)

    def _durations(self) -> Floats:
        trace, pause = self._trace, self._reading.get("pause")
        if pause is None and (jumps := likely_pauses(trace)).any():
            raise InputError(
                f"{trace.where}the time jumps at row "
                f"{data.row_numbers(trace.table)[np.argmax(jumps) + 1]}. Say which steps are "
                "pauses in the recording: those longer than pause= (--pause), or inf for none."
            )
        steps = np.diff(trace.time) * ~pauses(trace, np.inf if pause is None else pause)
        return np.asarray((np.r_[0.0, steps] + np.r_[steps, 0.0]) / 2)

    def _weights(self) -> Floats:
        trace = self._trace
        if (column := trace.optional("weight") or trace.optional("weights")) is None:
            return np.ones(len(trace.time))
        self._is_timed = data.kind_of(trace.unit(column)) == "time"
        weights = trace.values(column, "s" if self._is_timed else None)
        if (wrong := ~(weights >= 0)).any():
            cells = trace.table[column]
            raise data.cell_error(trace.table, cells, wrong, "no weight", "Give 0 or more.")
        if not weights.any():
            raise InputError(f"{trace.where}every weight is 0.")
        return weights.copy()


def _has_clock(table: pd.DataFrame) -> bool:
    units = data.units_of(table)
    kinds = {name: data.kind_of(data.stated_unit(name, units.get(name))) for name in table}
    is_named = any(_is_clock(data.split_unit(name)[0], kind) for name, kind in kinds.items())
    return is_named or any(dtype.kind in "Mm" for dtype in table.dtypes)
