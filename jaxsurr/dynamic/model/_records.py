"""Reading a record for a fitted model to run along."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import jax
import numpy as np

from jaxsurr import data
from jaxsurr._errors import DataWarning, InputError
from jaxsurr.dynamic._resampling import Recording, usual_step

# Steps this close to the model's show that an unstated unit of time is the model's own.
SAME_STEP = 0.2
ONE_SAMPLE = "For one sample use start and step, and for a steady point, model.steady."


@dataclass(frozen=True)
class Clock:
    column: str
    dt: float
    is_timed: bool  # whether `dt` is known to be in seconds

    def check(self, trace: "data.Trace") -> None:
        """Warn where only one side states its unit of time, and the steps cast doubt on it."""
        step = usual_step([trace.time])
        if trace.is_timed != self.is_timed and abs(step / self.dt - 1) > SAME_STEP:
            unstated = "the model's time" if trace.is_timed else repr(str(trace.clock))
            warnings.warn(
                f"{trace.where}{unstated} states no unit, and is taken as seconds: steps of "
                f"{step:g} here, against {self.dt:g} in the model. State it with units= (--units).",
                DataWarning,
                stacklevel=5,
            )


def read_record(
    record: Any,
    schema: "data.Schema",
    clock: Clock,
    *,
    time: str | None = None,
    max_step: float | None = None,
    units: Mapping[str, str] | None = None,
    missing: Sequence[float] | None = None,
    time_format: str | None = None,
) -> Recording:
    """The times and the inputs of a table, or of an array with a row every `clock.dt`."""
    data.check_range("max_step", max_step, Real, 0, np.inf)
    refuse_lists_of_tables(record)
    if isinstance(record, np.ndarray | jax.Array | list | tuple):
        x = data.as_points(record, schema)
        if x.ndim != 2 or not len(x):
            raise InputError(f"A record is (n, {len(schema.names)}), not {x.shape}. {ONE_SAMPLE}")
        return Recording(clock.dt * np.arange(len(x)), x, x[:, :0], max_step)
    if isinstance(record, Mapping) and not any(map(np.ndim, record.values())):
        raise InputError(f"A dynamic model runs along a record. {ONE_SAMPLE}")

    table = data.as_table(record)
    if time is None and clock.column in table:
        time = clock.column
    trace = data.Trace(table, time, units, (), missing, time_format)
    clock.check(trace)
    x = schema.read(trace.table, missing)
    return Recording(trace.time, x, x[:, :0], max_step, trace.where)


def refuse_lists_of_tables(record: Any) -> None:
    first = next(iter(record), None) if isinstance(record, list | tuple) else None
    if isinstance(first, str | os.PathLike) or hasattr(first, "columns"):
        raise InputError("This takes one record at a time, not a list of them.")
