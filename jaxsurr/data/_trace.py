"""A table whose rows follow each other in time."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data._columns import as_table, cell_error, column, numbers, where
from jaxsurr.data._missing import readings
from jaxsurr.data._names import listed, match
from jaxsurr.data._observations import CLOCK
from jaxsurr.data._units import Units, split_unit


class Trace:
    """`time` is in seconds if `is_timed`, and otherwise in its column's unstated unit."""

    def __init__(
        self,
        table: Any,
        time: str | None,
        units: Mapping[str, str] | None,
        others: Sequence[str] = (),
        missing: Sequence[float] | None = None,
    ) -> None:
        """`units` may also be about the names in `others`."""
        self.table = table = as_table(table)
        self.where, self._missing = where(table), missing
        if len(table) < 2:
            raise InputError(f"{self.where}a trace needs at least 2 rows, not {len(table)}.")
        names = match(list(units or {}), dict.fromkeys([*table.columns, *others]), "units: ")
        given = dict(zip(names, (units or {}).values(), strict=True))
        self.units = Units(given, table.attrs.get("units", {}))
        self.clock = self._clock() if time is None else column(table, time).name
        self.time, self.is_timed = self._times()

    def seconds(self) -> Floats:
        if not self.is_timed:
            self.units.size(self.clock, "time")
        return self.time

    def values(self, name: Hashable, kind: str | None = None) -> Floats:
        """A column; given a kind, in that kind's first unit."""
        name = column(self.table, name).name
        return readings(self.table, [name], self._missing)[:, 0] * (
            self.units.size(name, kind) if kind else 1.0
        )

    def find(self, kind: str, stem: str = "") -> list[Hashable]:
        """The columns stated to be of a kind, and whose names have the pattern `stem` in them."""
        units = ((name, self.units.of(name)) for name in self.table.columns)
        return [n for n, u in units if u and u.kind == kind and re.search(stem, str(n).lower())]

    def optional(self, name: str) -> Hashable | None:
        try:
            return match([name], self.table.columns)[0]
        except InputError:
            return None

    def _clock(self) -> Hashable:
        clocks = [
            name
            for name, cells in self.table.items()
            if cells.dtype.kind in "Mm" or CLOCK.fullmatch(split_unit(name)[0])
        ]
        if len(clocks) != 1:
            raise InputError(
                f"{self.where}name the column of times (time=, or --time). "
                f"The columns are {listed(self.table.columns)}."
            )
        return clocks[0]

    def _times(self) -> tuple[Floats, bool]:
        cells = self.table[self.clock]
        moments = _moments(cells)
        if moments is not None:
            time, is_timed = (moments - moments.min()).dt.total_seconds().to_numpy(), True
        else:
            is_timed = self.units.of(self.clock) is not None
            time = numbers(self.table, [self.clock])[:, 0]
            time *= self.units.size(self.clock, "time") if is_timed else 1.0
        if np.isnan(time).any():
            raise cell_error(
                self.table, cells, np.isnan(time), "no time", "Correct or delete the row."
            )
        if (back := np.diff(time, prepend=time[0]) < 0).any():
            remedy = "Sort the rows, or split the recordings."
            raise cell_error(self.table, cells, back, "an earlier time than the row before", remedy)
        if time[-1] == time[0]:
            raise InputError(f"{self.where}column {str(self.clock)!r} never advances.")
        return time, is_timed


def _moments(cells: pd.Series) -> pd.Series | None:
    """Dates or times of day, where the column holds those. Only unambiguous spellings are read."""
    if cells.dtype.kind in "Mm":
        return cells
    if cells.dtype.kind != "O":
        return None
    text = cells.astype("str").str.replace(",", ".")
    if text.str.fullmatch(r"\d+:\d\d:\d\d(\.\d*)?").any():
        return pd.to_timedelta(text, errors="coerce")
    if text.str.match(r"\d{4}-\d\d-\d\d").any():
        return pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    return None
