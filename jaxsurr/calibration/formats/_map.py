"""One lookup table, with the names and units that a file or a DataFrame gives it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats

UNNAMED = ("X", "Y")  # what axes are called where a file does not say


class Axis(NamedTuple):
    name: str
    unit: str
    values: Floats


class DcmHeader(TypedDict):
    """What a DCM file says about a map besides its numbers, to be written back with it."""

    kind: str
    entries: dict[str, str]  # by keyword
    breakpoints: list[list[float]]  # of X and Y


@dataclass(frozen=True, eq=False)
class Map:
    """`values` has a row for each breakpoint of the first axis."""

    name: str
    unit: str
    axes: tuple[Axis, Axis]
    values: Floats
    dcm: DcmHeader | None = None

    @classmethod
    def of(cls, name: str, table: pd.DataFrame) -> "Map":
        """From a DataFrame whose index and columns are the breakpoints."""
        units = data.units_of(table)
        indexes = table.index, table.columns
        names = [str(index.name or x) for index, x in zip(indexes, UNNAMED, strict=True)]
        try:
            first, second = (
                Axis(n, data.stated_unit(n, units.get(n)), np.array(index, dtype=float))
                for n, index in zip(names, indexes, strict=True)
            )
            values = table.to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"The map {name!r} and its axes must be numbers: {error}.") from None
        unit = data.stated_unit(name, units.get(name))
        return cls(name, unit, (first, second), values, table.attrs.get("dcm")).checked()

    @classmethod
    def bare(cls, name: str, values: Any) -> "Map":
        """From one number or an array of them, whose axes are left to the caller."""
        try:
            cells = np.asarray_chkfinite(values, dtype=float)
        except (TypeError, ValueError):
            raise InputError(f"The map {name!r} needs a number in every cell.") from None
        first, second = (Axis(letter, "", np.empty(0)) for letter in UNNAMED)
        return cls(name, data.stated_unit(name), (first, second), cells)

    @property
    def has_axes(self) -> bool:
        return len(self.axes[0].values) > 0

    def checked(self) -> "Map":
        """With its axes in rising order.

        Raises:
            InputError: a breakpoint repeats, or it or a cell is no finite number.
        """
        for axis in self.axes:
            if not np.isfinite(axis.values).all() or len(set(axis.values)) < len(axis.values):
                raise InputError(
                    f"The map {self.name!r} needs distinct numbers on its axis {axis.name!r}, "
                    f"not {axis.values.tolist()}."
                )
        if not self.values.size:
            raise InputError(f"The map {self.name!r} has no cells.")
        if len(empty := np.argwhere(~np.isfinite(self.values))):
            at = (f"{a.name} = {a.values[i]:g}" for a, i in zip(self.axes, empty[0], strict=True))
            raise InputError(f"The map {self.name!r} has no number at {', '.join(at)}.")
        first, second = (axis._replace(values=np.sort(axis.values)) for axis in self.axes)
        order = np.ix_(*(np.argsort(axis.values) for axis in self.axes))
        return replace(self, axes=(first, second), values=self.values[order])

    def transposed(self) -> "Map":
        return replace(self, axes=self.axes[::-1], values=self.values.T)

    def frame(self) -> pd.DataFrame:
        """As users see it, with the units in `attrs["units"]`."""
        table = on_axes(self.values, self.axes)
        units = {axis.name: axis.unit for axis in self.axes} | {self.name: self.unit}
        table.attrs["units"] = {name: unit for name, unit in units.items() if unit}
        if self.dcm:
            table.attrs["dcm"] = self.dcm
        return table


def on_axes(cells: Any, axes: tuple[Axis, Axis]) -> pd.DataFrame:
    """A DataFrame of anything that there is one of for each cell."""
    index, columns = (pd.Index(axis.values, name=axis.name) for axis in axes)
    return pd.DataFrame(np.reshape(cells, (len(index), len(columns))), index, columns, copy=True)


def named(text: str) -> tuple[str, str]:
    """A heading such as `egr [%]` as its name and its unit. `boost_bar` keeps its whole name."""
    stem, unit = data.split_unit(text)
    return stem if unit and data.bracketed_unit(text) else text, unit
