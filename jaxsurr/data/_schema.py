"""The names, units and levels that a model takes, and reading what users bring in those terms.

Points pass through here on their way to `predict`, so pandas is imported only for a table.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data._levels import Levels, on_levels
from jaxsurr.data._names import listed, namesakes, only
from jaxsurr.data.units._conversion import UNCHANGED, Conversion, column_conversion, conversion
from jaxsurr.data.units._spellings import is_same_unit
from jaxsurr.data.units._stated import stated_unit, units_of

if TYPE_CHECKING:
    import pandas as pd

    from jaxsurr.data.tables._observations import Observations


@dataclass(frozen=True)
class Schema:
    """Names, each with its unit or "", and its levels or None. Two schemas add up to one.

    A value is converted if both sides state a unit, refused if those cannot be converted, and
    otherwise taken as it is. Tables and mappings hold a level's label, and arrays its value.
    """

    names: tuple[str, ...]
    units: tuple[str, ...]
    levels: tuple[Levels | None, ...] = ()

    def __post_init__(self) -> None:
        unstated = (None,) * (len(self.names) - len(self.levels))
        object.__setattr__(self, "levels", (*self.levels, *unstated))

    @classmethod
    def of(
        cls, names: Sequence[str], units: Sequence[str] = (), levels: Sequence[Levels | None] = ()
    ) -> "Schema":
        """A schema in which a name without an entry in `units` has the unit that it states."""
        pairs = zip_longest(names, units[: len(names)], fillvalue="")
        return cls(tuple(names), tuple(stated_unit(name, unit) for name, unit in pairs), (*levels,))

    def __add__(self, other: "Schema") -> "Schema":
        return Schema(
            self.names + other.names, self.units + other.units, self.levels + other.levels
        )

    @cached_property
    def discrete(self) -> dict[int, Levels]:
        """The levels of the names that have any, by position."""
        return {position: levels for position, levels in enumerate(self.levels) if levels}

    def only(self, positions: Sequence[int]) -> "Schema":
        """The schema of some of the names."""
        fields: list[Any] = [self.names, self.units, self.levels]
        names, units, levels = (tuple(each[j] for j in positions) for each in fields)
        return Schema(names, units, levels)

    def on_levels(self, x: Floats) -> Floats:
        """Points (..., names) moved to the nearest levels."""
        return on_levels(x, self.discrete)

    def table(self, x: Floats) -> "pd.DataFrame":
        """The reverse of `read`: values (rows, names) as a table, with levels by their labels."""
        import pandas as pd

        columns = zip(self.names, self.levels, x.T, strict=True)
        return pd.DataFrame({n: each.labelled(v) if each else v for n, each, v in columns})

    def read(self, table: Any, missing: Sequence[float] | None = ()) -> Floats:
        """The table's values (rows, names) in the schema's units.

        Empty cells and the `missing` codes become NaN. With `missing=None`, a likely code is
        refused.

        Raises:
            InputError: a column is absent, holds text or an unseen level, or is in a unit that
                does not convert.
        """
        from jaxsurr.data.tables._columns import where
        from jaxsurr.data.tables._read import as_table

        table = as_table(table)
        found = self.locate(table.columns, units_of(table), where(table))
        values = np.empty((len(table), len(found)))
        for position, (key, convert) in enumerate(found):
            values[:, position] = self.read_column(position, table, key, convert, missing)
        return values

    def read_column(
        self,
        position: int,
        table: "pd.DataFrame",
        key: Hashable,
        convert: Conversion,
        missing: Sequence[float] | None = (),
    ) -> Floats:
        """`read` for the name at one position, from the column `key`."""
        from jaxsurr.data.tables._categories import label_values, refuse_unseen
        from jaxsurr.data.tables._columns import numbers
        from jaxsurr.data.tables._missing import readings

        levels = self.levels[position]
        if levels and levels.is_text:
            return label_values(table, key, levels)
        has_codes = missing is None or np.size(missing)
        values = (readings(table, [key], missing) if has_codes else numbers(table, [key]))[:, 0]
        if convert != UNCHANGED:
            values = convert(values)
        if not levels:
            return values
        refuse_unseen(table, key, levels, levels.is_unseen(values))
        return levels.nearest(values)

    def read_some(self, table: Any, where: str = "") -> Floats:
        """Values (rows, names) from a table of only some of the names. The rest are NaN."""
        from jaxsurr.data.tables._columns import refuse_empty
        from jaxsurr.data.tables._read import as_table

        table = as_table(table)
        places = self.place(list(table.columns), units_of(table), where, "input")
        points = np.full((len(table), len(self.names)), np.nan)
        for key, (position, convert) in zip(table.columns, places, strict=True):
            points[:, position] = self.read_column(position, table, key, convert)
            refuse_empty(table, key, points[:, position])
        return points

    def observations(self, table: Any, missing: Sequence[float] | None = None) -> "Observations":
        """A table's complete rows in the schema's units. The last name is the response."""
        from jaxsurr.data.tables._columns import where
        from jaxsurr.data.tables._observations import observations
        from jaxsurr.data.tables._read import as_table

        table = as_table(table)
        found = self.locate(table.columns, units_of(table), where(table))
        *inputs, response = (str(key) for key, _ in found)
        *conversions, of_response = (convert for _, convert in found)
        table = table.copy(deep=False)
        for position in self.discrete:
            key, convert = found[position]
            table[key] = self.read_column(position, table, key, convert, missing)
            conversions[position] = UNCHANGED
        rows = observations(table, response, inputs, missing=missing, with_levels=False)
        return replace(
            rows,
            inputs=self.names[:-1],
            response=self.names[-1],
            x=_converted(rows.x, conversions),
            y=of_response(rows.y),
            units=self.units,
            levels=self.levels[:-1],
        )

    def find(
        self, keys: Collection[Hashable], stated: Mapping[Hashable, str], where: str = ""
    ) -> list[Hashable]:
        """The key that stands for each name. `stated` has the units that keys do not spell out.

        Raises:
            InputError: a name has no key, or several, or shares one with another name.
        """
        return _paired(self.names, self.units, list(keys), stated, where, "column")

    def locate(
        self, keys: Collection[Hashable], stated: Mapping[Hashable, str], where: str = ""
    ) -> list[tuple[Hashable, Conversion]]:
        """`find`, with each key's conversion to the schema's unit."""
        pairs = zip(self.names, self.units, strict=True)
        if all(name in keys and stated.get(name, unit) == unit for name, unit in pairs):
            return [(name, UNCHANGED) for name in self.names]
        return [
            (key, self.conversion(position, key, stated_unit(key, stated.get(key)), where))
            for position, key in enumerate(self.find(keys, stated, where))
        ]

    def place(
        self, keys: Sequence[Hashable], stated: Mapping[Hashable, str], where: str, noun: str
    ) -> list[tuple[int, Conversion]]:
        """`locate` the other way round: each key's position here, and its conversion."""
        units = [stated_unit(key, stated.get(key)) for key in keys]
        ours: dict[Hashable, str] = dict(zip(self.names, self.units, strict=True))
        positions = map(self.names.index, _paired(keys, units, self.names, ours, where, noun))
        return [
            (position, self.conversion(position, key, unit, where))
            for position, key, unit in zip(positions, keys, units, strict=True)
        ]

    def conversion(self, position: int, key: Hashable, unit: str, where: str = "") -> Conversion:
        """The conversion of values called `key`, in `unit`, to the name at `position`."""
        return column_conversion(key, unit, self.names[position], self.units[position], where)

    def is_named_like(self, other: "Schema") -> bool:
        """Whether both have the same names in the same order, but for their units."""
        if len(self.names) != len(other.names):
            return False
        pairs = zip(other.names, namesakes(self.names, other.names), strict=True)
        return all(name in alike for name, alike in pairs)


def _paired(
    wanted: Sequence[Hashable],
    units: Sequence[str],
    keys: Sequence[Hashable],
    stated: Mapping[Hashable, str],
    where: str,
    noun: str,
) -> list[Hashable]:
    """A different key for each wanted name. Among keys named alike, the units decide."""
    chosen = []
    for name, unit, matches in zip(wanted, units, namesakes(wanted, keys), strict=True):
        if len(matches) > 1 and unit:
            candidates = [(key, stated_unit(key, stated.get(key))) for key in matches]
            matches = (
                [key for key, other in candidates if is_same_unit(other, unit)]
                or [key for key, other in candidates if not other or conversion(other, unit)]
                or matches
            )
        chosen.append(only(name, matches, keys, where, noun))
    if len(set(chosen)) < len(chosen):
        shared = next(key for key in chosen if chosen.count(key) > 1)
        rivals = [name for name, key in zip(wanted, chosen, strict=True) if key == shared]
        raise InputError(
            f"{where}{listed(rivals, ' and ')} would both be the {noun} {str(shared)!r}. "
            "Give each name once, with its unit."
        )
    return chosen


def _converted(values: Floats, conversions: Sequence[Conversion]) -> Floats:
    for cells, convert in zip(values.T, conversions, strict=True):
        if convert != UNCHANGED:
            cells[:] = convert(cells)
    return values
