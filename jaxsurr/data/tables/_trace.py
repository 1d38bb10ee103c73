"""A table whose rows follow each other in time."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data._names import listed, match, namesakes, only
from jaxsurr.data.tables._clocks import clock_seconds
from jaxsurr.data.tables._columns import cell_error, column, numbers, where
from jaxsurr.data.tables._missing import is_code, readings
from jaxsurr.data.tables._read import as_table
from jaxsurr.data.units._conversion import Conversion, conversion
from jaxsurr.data.units._dataframe import with_units
from jaxsurr.data.units._spellings import is_unit, kind_of
from jaxsurr.data.units._stated import column_unit, split_unit, stated_unit

CLOCK = re.compile(r"zeit|elapsed([ _]?time)?|(date[ _]?)?time([ _]?stamp)?", re.IGNORECASE)


class Trace:
    """A table and its times.

    Attributes:
        time: in seconds if `is_timed`, and otherwise in its column's unstated unit.
        given: the units that the user stated, by the column or the other name that they are of.
    """

    def __init__(
        self,
        table: Any,
        time: str | None,
        units: Mapping[str, str] | None,
        others: Sequence[str] = (),
        missing: Sequence[float] | None = None,
        time_format: str | None = None,
    ) -> None:
        """`units` may also be about the names in `others`. `replay` documents the rest.

        Raises:
            InputError: there is no one column of times, or a time is missing or runs backwards.
        """
        table = as_table(table)
        self.where = where(table)
        self.missing = missing
        if len(table) < 2:
            raise InputError(f"{self.where}a trace needs at least 2 rows, not {len(table)}.")
        self.given = _given(units or {}, list(dict.fromkeys([*table.columns, *others])))
        self.table = with_units(table, {n: u for n, u in self.given.items() if n in table})
        self.clock = self._clock() if time is None else column(table, time).name
        self.time, self.is_timed = self._times(time_format)

    def seconds(self) -> Floats:
        """The times in seconds. Raises an InputError if their unit is not stated."""
        if not self.is_timed:
            raise self.unit_error(self.clock, self.unit(self.clock), "s")
        return self.time

    def unit(self, name: Hashable) -> str:
        """A column's unit: as the user states it, or else its file, or else its name."""
        return stated_unit(name, self.table.attrs.get("units", {}).get(name))

    def values(self, name: Hashable, unit: str | None = None) -> Floats:
        """A column as numbers, converted to `unit` if one is given.

        Raises:
            InputError: the column is absent or not numbers, or states no unit that converts.
        """
        name = column(self.table, name).name
        values = readings(self.table, [name], self.missing)[:, 0]
        return values if unit is None else np.asarray(self._conversion(name, unit)(values))

    def held(self) -> dict[Hashable, Floats]:
        """Every column of numbers, in which an empty cell keeps the last value."""
        numeric = self.table.select_dtypes(["number", "bool"], "timedelta").astype(float)
        codes = [] if self.missing is None else np.ravel(self.missing).tolist()
        filled = numeric.mask(is_code(numeric.to_numpy(), codes)).ffill().bfill()
        return {name: cells.to_numpy() for name, cells in filled.items()}

    def find(self, kind: str) -> list[Hashable]:
        """The columns whose units are of a kind, such as "mass/time"."""
        return [name for name in self.table.columns if kind_of(self.unit(name)) == kind]

    def optional(self, name: str) -> Hashable | None:
        """The column of this name, whatever its unit, if there is one."""
        columns = list(self.table.columns)
        (found,) = namesakes([name], columns)
        return only(name, found, columns, self.where, "column") if found else None

    def unit_error(self, name: Hashable, unit: str, wanted: str) -> InputError:
        """An error saying that `name` must be stated in a unit like `wanted`."""
        found = f"is in {unit}, which is not like {wanted}" if unit else "has no stated unit"
        stem = split_unit(name)[0] or name
        return InputError(
            f"{self.where}{str(name)!r} {found}. State it in the name, as in '{stem} [{wanted}]', "
            f"or pass units={{{str(name)!r}: {wanted!r}}} (--units {name}={wanted})."
        )

    def _conversion(self, name: Hashable, wanted: str) -> Conversion:
        unit = self.unit(name)
        if not unit or (found := conversion(unit, wanted)) is None:
            raise self.unit_error(name, unit, wanted)
        return found

    def _clock(self) -> Hashable:
        clocks = time_columns(self.table)
        if len(clocks) != 1:
            raise InputError(
                f"{self.where}name the column of times (time=, or --time). "
                f"The columns are {listed(self.table.columns)}."
            )
        return clocks[0]

    def _times(self, time_format: str | None) -> tuple[Floats, bool]:
        cells = self.table[self.clock]
        unit = self.unit(self.clock)
        try:
            time = clock_seconds(cells, f"{self.clock} {unit}", time_format)
        except InputError as error:
            raise InputError(f"{self.where}column {str(self.clock)!r} {error}") from None
        is_timed = time is not None or (is_unit(unit) and kind_of(unit) != "")
        remedy = "Correct the cell."
        if time is None:
            time = numbers(self.table, [self.clock])[:, 0]
            time = self._conversion(self.clock, "s")(time) if is_timed else time
        else:
            remedy = "Correct the cell, or give its spelling: time_format= (--time-format)."
        if np.isnan(time).any():
            raise cell_error(self.table, cells, np.isnan(time), "no time", remedy)
        if (back := np.diff(time, prepend=time[0]) < 0).any():
            remedy = (
                "If the clock was set back or a new recording starts there, give each part on "
                "its own. Sort the rows only if they are one recording out of order."
            )
            raise cell_error(self.table, cells, back, "an earlier time than the row before", remedy)
        if time[-1] == time[0]:
            raise InputError(f"{self.where}column {str(self.clock)!r} never advances.")
        return time, is_timed


def time_columns(table: pd.DataFrame) -> list[Hashable]:
    """The columns whose type or name is that of a time."""
    return [
        name
        for name, dtype in table.dtypes.items()
        if dtype.kind in "Mm" or _is_clock(split_unit(name)[0], kind_of(column_unit(table, name)))
    ]


def _given(units: Mapping[str, str], names: list[Hashable]) -> dict[Hashable, str]:
    for name, unit in units.items():
        if not is_unit(str(unit)):
            raise InputError(
                f"{unit!r}, given for {name!r}, is not a known unit such as 's', 'km/h' or 'ppm'."
            )
    return dict(zip(match(list(units), names, "units: "), units.values(), strict=True))


def _is_clock(stem: str, kind: str) -> bool:
    """Whether a name is that of a time. A capital T needs a unit of time to be one."""
    if stem in ("t", "T"):
        return kind == "time" or (stem == "t" and not kind)
    return CLOCK.fullmatch(stem) is not None
