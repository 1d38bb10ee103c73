"""Where in a trace each of a model's inputs comes from, and the measurement of its response."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.cycle._gases import basis
from jaxsurr.cycle._models import Replayable


class Feed(NamedTuple):
    """An input as a column and its conversion to the model's unit, or as a constant."""

    column: Hashable | None
    convert: "data.Conversion"
    constant: float = np.nan

    def value(self, read: Callable[[Any], Any]) -> Any:
        return self.constant if self.column is None else self.convert(read(self.column))


def sources(schema: "data.Schema", given: Mapping[str, Any]) -> tuple[Any, ...]:
    """For each of the model's inputs: the name of its column, or a constant in its unit.

    Text that is one of the input's levels is a constant.
    """
    found: list[Any] = list(schema.names)
    places = schema.place(list(given), {}, "inputs: ", "model input")
    for (name, source), (position, convert) in zip(given.items(), places, strict=True):
        levels = schema.levels[position]
        if levels and levels.is_text and (source in levels.labels or not isinstance(source, str)):
            found[position] = data.as_points({name: source}, schema.only([position])).item()
            continue
        if not isinstance(source, str):
            data.check_range(f"The constant for {name!r}", source, Real, -1e300, 1e300)
        found[position] = source if isinstance(source, str) else convert(source)
    return tuple(found)


def feeds(
    schema: "data.Schema",
    sources: Sequence[Any],
    units: Mapping[Any, str],
    outputs: Sequence[str],
    where: str = "",
) -> list[Feed]:
    """Find each input among a plant's `outputs` and the columns, which are the keys of `units`.

    An output comes before a column that is named like it.
    """
    units = {name: unit for name, unit in units.items() if name not in outputs}
    found = []
    for position, (name, source) in enumerate(zip(schema.names, sources, strict=True)):
        if not isinstance(source, str):
            found.append(Feed(None, data.Conversion(), source))
            continue
        if data.namesakes([source], outputs)[0] and (source == name or source not in units):
            columns = list(outputs)
        else:  # `speed_rpm` is not to be had from the `speed` that another input asks for
            columns = [*outputs, *(c for c in units if c == source or c not in sources)]
        try:
            (column,) = data.Schema((source,), (schema.units[position],)).find(
                columns, units, where
            )
        except InputError as error:
            raise InputError(
                f"{error} Say where the input comes from, a column or a constant: "
                f"inputs={{{name!r}: ...}} (--inputs {name}=...)."
            ) from None
        unit = data.stated_unit(column, units.get(column))
        found.append(Feed(column, schema.conversion(position, column, unit, where)))
    return found


def read_inputs(
    trace: "data.Trace", schema: "data.Schema", sources: Sequence[Any], outputs: Sequence[str]
) -> tuple[Floats, list[Feed]]:
    """The inputs in each row, in the model's units, and where they came from."""
    units = {name: trace.unit(name) for name in trace.table.columns}
    found = feeds(schema, sources, units, outputs, trace.where)
    x = np.empty((len(trace.time), len(found)))
    for j, feed in enumerate(found):
        if schema.levels[j] and feed.column is not None:
            x[:, j] = schema.read_column(j, trace.table, feed.column, feed.convert, trace.missing)
        else:
            x[:, j] = feed.value(trace.values)
    return x, found


def measurement(
    trace: "data.Trace", model: Replayable, named: str | None, used: Sequence[Hashable]
) -> tuple[str, Hashable | None]:
    """The response's unit, and the column that measures it if there is one."""
    name, (unit,) = model.response, model.response_schema.units
    if name in trace.given and not (data.is_unit(unit) and name in trace.table):
        unit = trace.given[name]
    if named is not None:
        return unit, data.column(trace.table, named).name

    # The same gas in g/s is no measurement of a model in ppm, but another column of the trace.
    alike = [
        column
        for column in data.namesakes([name], [c for c in trace.table if c not in used])[0]
        if column == name or _converts(trace.unit(column), unit)
    ]
    if not alike:
        return unit, None
    try:
        (column,) = data.Schema((name,), (unit,)).find(alike, data.units_of(trace.table))
    except InputError as error:
        raise InputError(f"{trace.where}{error} Choose with measured= (--measured).") from None
    is_empty = np.isnan(trace.values(column)).all()
    return unit or trace.unit(column), None if is_empty else column


def measured_values(trace: "data.Trace", column: Hashable, response: str, unit: str) -> Floats:
    """The measured column in the response's `unit`."""
    stated = trace.unit(column)
    if {basis(str(column), stated), basis(response, unit)} == {"dry", "wet"}:
        raise InputError(
            f"{trace.where}of {response!r} and its measurement {str(column)!r}, one is dry and the "
            "other wet. Correct the measurement to the model's basis."
        )
    convert = data.Schema((response,), (unit,)).conversion(0, column, stated, trace.where)
    return np.asarray(convert(trace.values(column)))


def _converts(unit: str, wanted: str) -> bool:
    """False only if both units are known and measure different things.

    An unknown one is tried, so that the error names both.
    """
    is_known = all(data.is_unit(each) for each in (unit, wanted))
    return not is_known or data.conversion(unit, wanted) is not None
