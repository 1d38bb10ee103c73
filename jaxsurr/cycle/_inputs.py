"""Where in a trace each of a model's inputs comes from."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats


def sources(inputs: list[str], given: Mapping[str, Any]) -> dict[str, Any]:
    """A column's name or a constant for each input."""
    names = data.match(list(given), inputs, "inputs: ", "model input")
    for name, source in given.items():
        if not isinstance(source, str):
            data.check_range(f"The constant for {name!r}", source, Real, -1e300, 1e300)
    return {name: name for name in inputs} | dict(zip(map(str, names), given.values(), strict=True))


def gathered(trace: "data.Trace", sources: Mapping[str, Any]) -> tuple[Floats, list[Any]]:
    """The inputs in each row, converted where both sides state a unit, and the columns used."""
    x, used = np.empty((len(trace.time), len(sources))), []
    for target, (name, source) in zip(x.T, sources.items(), strict=True):
        if not isinstance(source, str):
            target[:] = source
            continue
        try:
            used.append(data.column(trace.table, source).name)
        except InputError as error:
            raise InputError(
                f"{error} Say where the input comes from, a column or a constant: "
                f"inputs={{{name!r}: ...}} (--inputs {name}=...)."
            ) from None
        target[:] = converted(trace, used[-1], name)
    return x, used


def converted(trace: "data.Trace", column: Any, like: str) -> Floats:
    """A column in the unit that the name `like` states, if both have one."""
    wanted = data.split_unit(like)[1] if like == column else trace.units.of(like)
    if wanted is None or trace.units.of(column) is None:
        return trace.values(column)
    return trace.values(column) * (trace.units.size(column, wanted.kind) / wanted.size)
