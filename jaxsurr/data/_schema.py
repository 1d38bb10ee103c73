"""The names and units that a model takes, and reading what users bring in those terms.

Points pass through here on their way to `predict`, so pandas is imported only for a table.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.data._names import listed, namesakes, only
from jaxsurr.data.units._conversion import UNCHANGED, Conversion, column_conversion, conversion
from jaxsurr.data.units._spellings import is_same_unit
from jaxsurr.data.units._stated import stated_unit, units_of

if TYPE_CHECKING:
    from jaxsurr.data.tables._observations import Observations


@dataclass(frozen=True)
class Schema:
    """Names, each with its unit or "". Two schemas add up to one.

    A value is converted if both sides state a unit, refused if those cannot be converted, and
    otherwise taken as it is.
    """

    names: tuple[str, ...]
    units: tuple[str, ...]

    @classmethod
    def of(cls, names: Sequence[str], units: Sequence[str] = ()) -> "Schema":
        """A schema in which a name without an entry in `units` has the unit that it states."""
        pairs = zip_longest(names, units[: len(names)], fillvalue="")
        return cls(tuple(names), tuple(stated_unit(name, unit) for name, unit in pairs))

    def __add__(self, other: "Schema") -> "Schema":
        return Schema(self.names + other.names, self.units + other.units)

    def read(self, table: Any, missing: Sequence[float] | None = ()) -> Floats:
        """The table's values (rows, names) in the schema's units.

        Empty cells and the `missing` codes become NaN. With `missing=None`, a likely code is
        refused.

        Raises:
            InputError: a column is absent, holds text, or is in a unit that does not convert.
        """
        from jaxsurr.data.tables._columns import numbers, where
        from jaxsurr.data.tables._missing import readings
        from jaxsurr.data.tables._read import as_table

        table = as_table(table)
        found = self.locate(table.columns, units_of(table), where(table))
        keys, conversions = zip(*found, strict=True)
        has_codes = missing is None or np.size(missing)
        values = readings(table, keys, missing) if has_codes else numbers(table, keys)
        return _converted(values, conversions)

    def read_some(self, table: Any, where: str = "") -> Floats:
        """Values (rows, names) from a table of only some of the names. The rest are NaN."""
        from jaxsurr.data.tables._columns import full_numbers
        from jaxsurr.data.tables._read import as_table

        table = as_table(table)
        places = self.place(list(table.columns), units_of(table), where, "input")
        given = full_numbers(table, list(table.columns))
        points = np.full((len(table), len(self.names)), np.nan)
        for values, (position, convert) in zip(given.T, places, strict=True):
            points[:, position] = convert(values)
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
        rows = observations(table, response, inputs, missing=missing)
        return replace(
            rows,
            inputs=self.names[:-1],
            response=self.names[-1],
            x=_converted(rows.x, conversions),
            y=of_response(rows.y),
            units=self.units,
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
