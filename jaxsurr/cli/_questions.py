"""The commands that ask a model design questions: sensitivity and optimize."""

import math
import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import jaxsurr as js
from jaxsurr import data
from jaxsurr.cli import _options as opt
from jaxsurr.cli._console import progress

Limits = Annotated[
    list[str] | None, Option("--limit", help="egr=0,0.3; or NOx=,200 for an open end. Repeatable.")
]
MOST_STEPS = 10_000


def sensitivity(model_path: opt.ModelPath, limits: Limits = None, out: opt.Out = None) -> None:
    """Write each input's share of the variance, alone and in total (Sobol indices)."""
    indices = js.sensitivity(opt.load(model_path, "response"), opt.limits(limits or []))
    data.write_table(indices.reset_index(), out)


def optimize(
    paths: Annotated[list[Path], Argument(metavar="MODELS", help="Of the same inputs.")],
    minimize: Annotated[str | None, Option(help="The response to lower.")] = None,
    maximize: Annotated[str | None, Option(help="The response to raise.")] = None,
    limits: Limits = None,
    at: Annotated[
        list[str] | None,
        Option(
            help="A grid's axis: speed=1000,2000 or speed=1000:4000:250. Repeatable. Or a file."
        ),
    ] = None,
    table: Annotated[str | None, Option(help="Write only this column, over the two axes.")] = None,
    sheet: opt.Sheet = None,
    decimal: opt.Decimal = None,
    names: opt.Names = None,
    out: opt.Out = None,
) -> None:
    """Write the best settings within the data, for each operating point."""
    loaded = (js.ResponseModels.of(opt.load(path, "response")) for path in paths)
    models = js.ResponseModels(model for each in loaded for model in each.values())
    if at and len(at) == 1 and ("=" not in at[0] or os.path.isfile(at[0])):
        points = opt.read(Path(at[0]), sheet, decimal, names)
    else:
        points = dict(map(_axis, at or []))
    points, units = _in_terms_of(models.schema, points)
    if table and len(units) != 2:
        raise js.InputError("--table needs operating points in two inputs, such as speed and load.")
    with progress() as stage:
        best = js.optimize(
            models,
            minimize=minimize,
            maximize=maximize,
            limits=opt.limits(limits or []),
            at=points,
            progress=stage,
        )
    best.attrs["units"] = units
    if table:
        down, across, name = data.match([*units, table], best.columns)
        best = best.drop_duplicates([down, across])
        cells = best[name].where(best["status"] == "optimal", best["status"])
        best = best.assign(cell=cells).pivot(index=down, columns=across, values="cell")
        corner = " \\ ".join(data.labelled(axis, units[str(axis)]) for axis in (down, across))
        best = best.rename_axis(corner).reset_index()
    data.write_table(best, out)


def _in_terms_of(schema: "data.Schema", points: Any) -> tuple[Any, dict[str, str]]:
    """A table or a grid under the models' names and in their units, which the result has too.

    Also each of those names, with its unit if the points stated one.
    """
    import pandas as pd

    keys, stated = list(points), data.units_of(points)
    is_grid = isinstance(points, dict)
    columns = points.values() if is_grid else data.full_numbers(points, keys).T
    places = schema.place(keys, stated, "--at: ", "input")
    converted, units = {}, {}
    for key, values, (position, convert) in zip(keys, columns, places, strict=True):
        name, unit = schema.names[position], data.stated_unit(key, stated.get(key))
        converted[name] = [convert(value) for value in values]
        units[name] = unit and (schema.units[position] or unit)
    return converted if is_grid else pd.DataFrame(converted), units


def _axis(option: str) -> tuple[str, Any]:
    name, _, text = option.rpartition("=")
    try:
        if ":" not in text:
            return name, [float(value) for value in text.split(",")]
        first, last, step = map(float, text.split(":"))
        if 0 <= (steps := math.floor((last - first) / step + 1e-9)) <= MOST_STEPS:
            return name, [float(f"{first + step * count:.12g}") for count in range(steps + 1)]
    except (ValueError, ArithmeticError):
        pass
    raise js.InputError(
        f"--at is name=1,2,3, or first:last:step ({MOST_STEPS:,} steps at most); not {option!r}."
    )
