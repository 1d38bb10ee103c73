"""A DataFrame whose units follow its columns.

pandas keeps `attrs` through slices and copies. It drops them in `concat` and `merge`, and does not
know that they are by column, so after `rename` a pressure in kPa would pass for one in bar.
"""

import warnings
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import pandas as pd

from jaxsurr._errors import DataWarning
from jaxsurr.data.units._spellings import is_same_unit
from jaxsurr.data.units._stated import split_unit, units_of

EITHER = " or "  # between the units of a column that may be in any of them, and so converts to none


def with_units(table: pd.DataFrame, units: Mapping[Any, str] | None = None) -> pd.DataFrame:
    """The table with `units` added to those that it states. "" removes a column's unit."""
    stated = {name: unit for name, unit in (units_of(table) | dict(units or {})).items() if unit}
    if not stated and "units" not in table.attrs:
        return table
    # Before pandas 3, a table that shares its cells would also share later edits.
    result = UnitTable(table, copy=pd.__version__.startswith("2."))
    result.attrs = table.attrs | {"units": stated}
    return result


class UnitTable(pd.DataFrame):
    """It keeps `attrs["units"]` true when columns are renamed or tables are joined."""

    def __init__(self, data: Any = None, *args: Any, **kwargs: Any) -> None:
        super().__init__(data, *args, **kwargs)
        if isinstance(data, dict):  # as `concat` wraps a column
            self.attrs["units"] = units_of(data)

    @property
    def _constructor(self) -> type["UnitTable"]:
        return UnitTable

    def __finalize__(self, other: Any, method: str | None = None, **kwargs: Any) -> "UnitTable":
        super().__finalize__(other, method, **kwargs)
        if method == "concat":
            self.attrs["units"] = _stacked(other.objs)
        elif method == "merge":
            self.attrs["units"] = _merged(self.columns, other.left, other.right)
        elif method == "rename":
            self.attrs["units"] = _renamed(other, other.columns, self.columns)
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        old = self.columns if name == "columns" else None
        super().__setattr__(name, value)
        if old is not None:
            self.attrs["units"] = _renamed(self, old, self.columns)


def _renamed(table: Any, old: Iterable[Hashable], new: Iterable[Hashable]) -> dict[Hashable, str]:
    """The units under the columns' new names.

    A new name that states another unit leaves it open whether the values were converted too, so the
    column gets both.
    """
    units = units_of(table)
    renamed = {}
    for before, name in zip(old, new, strict=True):
        if unit := units.get(before):
            claimed = "" if name == before else split_unit(name)[1]
            is_agreed = not claimed or is_same_unit(claimed, unit)
            renamed[name] = unit if is_agreed else unit + EITHER + claimed
    return renamed


def _of_columns(part: Any) -> dict[Hashable, str]:
    names = part.columns if part.ndim == 2 else [part.name]
    return {name: unit for name, unit in units_of(part).items() if name in names}


def _stacked(parts: Iterable[Any]) -> dict[Hashable, str]:
    """The units after `concat`, with a warning if it mixes two in one column."""
    found: dict[Hashable, list[str]] = {}
    for part in parts:
        for name, unit in _of_columns(part).items():
            if not any(is_same_unit(unit, known) for known in found.setdefault(name, [])):
                found[name].append(unit)
    if mixed := [f"{n!r} is in {' and '.join(u)}" for n, u in found.items() if len(u) > 1]:
        message = f"The tables state different units, which concat mixes: {'; '.join(mixed)}."
        warnings.warn(message, DataWarning, stacklevel=5)
    return {name: EITHER.join(units) for name, units in found.items()}


def _merged(columns: Any, left: Any, right: Any) -> dict[Hashable, str]:
    """The units after `merge`. A name on both sides is a key, or gets the default suffixes."""
    units = {}
    for suffix, side in (("_y", right), ("_x", left)):
        for name, unit in _of_columns(side).items():
            units[name if name in columns else f"{name}{suffix}"] = unit
    return {name: unit for name, unit in units.items() if name in columns}
