"""The command that predicts a table of any length, a run of rows at a time."""

import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import jaxsurr as js
from jaxsurr import data
from jaxsurr.cli import _options as opt
from jaxsurr.cli._console import tell

if TYPE_CHECKING:
    import pandas as pd

    from jaxsurr._types import Floats


def predict(
    model_path: opt.ModelPath,
    path: opt.TablePath,
    missing: opt.Missing = None,
    sheet: opt.Sheet = None,
    decimal: opt.Decimal = None,
    names: opt.Names = None,
    out: opt.Out = None,
    std: Annotated[bool, Option(help="It takes most of the time on a long table.")] = True,
    steady: opt.Steady = False,
    settled: Annotated[
        bool | None, Option("--settled", help="Start a dynamic model at rest.")
    ] = None,
    time: opt.Time = None,
    max_step: opt.Gap = None,
    units: opt.Units = None,
    time_format: opt.TimeFormat = None,
) -> None:
    """Write the inputs, the predicted response, its std, and whether it is inside the data."""
    import numpy as np
    import pandas as pd

    loaded = opt.load(model_path, "response", *(() if steady else ("dynamic",)))
    in_time: dict[str, Any] = {
        "settled": settled,
        "time": time,
        "max_step": max_step,
        "units": units,
        "time_format": time_format,
    }
    if loaded.kind == "dynamic":
        in_time |= {"units": opt.pairs("--units", units), "missing": opt.missing_values(missing)}
        _run_free(loaded, opt.read(path, sheet, decimal, names), in_time, std, out)
        return
    opt.refuse(in_time, "is for a dynamic model's run along a record")

    model = js.ResponseModels.of(loaded)
    codes = opt.missing_values(missing) or []
    counts: Counter[str] = Counter()

    def results() -> Iterator[pd.DataFrame]:
        for table in data.read_runs(path, **opt.reading(sheet, decimal, names)):
            x = model.schema.read(table, codes)
            empty = np.isnan(x).any(axis=1)
            inside = model.inside(x)
            outside = ~inside & ~empty
            counts.update(rows=len(x), empty=int(empty.sum()), outside=int(outside.sum()))
            columns, units = _inputs(model.schema, table, x, every_unit=out is not None)
            for name, each in model.items():
                columns.append((name, each.predict(x)))
                columns += [(f"{name}_std", each.std(x))] if std else []
            columns.append(("inside", pd.arrays.BooleanArray(inside, empty)))
            header, cells = zip(*columns, strict=True)
            result = pd.DataFrame(dict(enumerate(cells))).set_axis(list(header), axis=1)
            yield data.with_units(result, units)

    data.write_runs(results(), out)
    _warn(counts)


def _run_free(
    model: "js.DynamicModel",
    table: "pd.DataFrame",
    options: dict[str, Any],
    std: bool,
    out: Path | None,
) -> None:
    """The whole record at once, since each row depends on those before it."""
    import numpy as np

    inside = model.inside(table, **options)
    columns = {}
    with warnings.catch_warnings(action="ignore", category=js.DataWarning):  # given just above
        for name in model.responses:
            columns[name] = model[name].predict(table, **options)
            if std:
                columns[f"{name}_std"] = model[name].std(table, **options)
    empty = np.isnan(columns[model.responses[0]])
    result = data.joined(table, columns | {"inside": inside}, "_measured")
    stated = dict(zip(model.responses, model.response_schema.units, strict=True))
    units = {name: unit for name, unit in stated.items() if unit != data.stated_unit(name)}
    data.write_runs(iter([data.with_units(result, units)]), out)
    _warn(Counter(rows=len(table), empty=int(empty.sum()), outside=int((~inside & ~empty).sum())))


def _warn(counts: Counter[str]) -> None:
    of_all = f"of {counts['rows']} rows"
    if counts["empty"]:
        tell(f"Warning: {counts['empty']} {of_all} have an empty input, and so no result.")
    if counts["outside"]:
        tell(f"Warning: {counts['outside']} {of_all} are outside the model's data.")


def _inputs(
    schema: "data.Schema", table: "pd.DataFrame", x: "Floats", every_unit: bool
) -> tuple[list[tuple[str, Any]], dict[str, str]]:
    """The input columns as the table has them, and the units to state for them.

    A unit that differs from the model's is always stated. So is every other one in a file, which
    is read long after, by someone who may not have the model.
    """
    import numpy as np

    stated = data.units_of(table)
    found = schema.locate(table.columns, stated, data.where(table))
    columns = []
    units = {}
    for (name, cells), (key, convert) in zip(schema.table(x).items(), found, strict=True):
        values = cells.array
        is_converted = (convert.gain, convert.offset) != (1, 0)
        if is_converted:
            name = str(key)
            values = np.where(cells.isna(), np.nan, data.numbers(table, [key])[:, 0])
        columns.append((str(name), values))
        if is_converted or every_unit:
            units[str(name)] = data.stated_unit(key, stated.get(key))
    return columns, units
