"""Where in a trace each of a model's inputs comes from."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats
from jaxsurr.response import ResponseModel


def sources(inputs: list[str], given: Mapping[str, Any]) -> dict[str, Any]:
    """A column's name or a constant for each input."""
    names = data.match(list(given), inputs, "inputs: ", "model input")
    for name, source in given.items():
        if not isinstance(source, str):
            data.check_range(f"The constant for {name!r}", source, Real, -1e300, 1e300)
    return {name: name for name in inputs} | dict(zip(map(str, names), given.values(), strict=True))


def gathered(
    trace: "data.Trace", sources: Mapping[str, Any], labels: Mapping[str, str]
) -> tuple[Floats, list[Any], bool]:
    """The inputs in each row, the columns used, and whether any was in another unit."""
    is_converted = False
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
        gain = conversion(trace, used[-1], labels[name])
        target[:], is_converted = gain * trace.values(used[-1]), is_converted or gain != 1
    return x, used, is_converted


def conversion(trace: "data.Trace", column: Any, like: str) -> float:
    """The factor from a column's unit to that which the name `like` states, if both have one."""
    wanted = data.split_unit(like)[1] if like == column else trace.units.of(like)
    if wanted is None or trace.units.of(column) is None:
        return 1.0
    return trace.units.size(column, wanted.kind) / wanted.size


def labels(model: ResponseModel) -> dict[str, str]:
    """Each of a model's names, with the unit that its table stated if that is a known one."""
    known = {name for name, unit in model.units.items() if data.unit_of(unit)}
    return {n: model.label(n) if n in known else n for n in [*model.inputs, model.response]}
