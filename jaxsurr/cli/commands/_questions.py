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
from jaxsurr.cli.commands._design import _limits

Limits = Annotated[
    list[str] | None,
    Option("--limit", help="egr=0,0.3; NOx=,200 for an open end; injector=A,B. Repeatable."),
]
Continuous = Annotated[
    list[str] | None, Option(help="Inputs of a few whole numbers that may lie between them.")
]
MOST_STEPS = 10_000
USABLE = ("optimal", "best supported")


def sensitivity(
    model_path: opt.ModelPath,
    limits: Limits = None,
    over: Annotated[
        Path | None,
        Option(
            help="A trace, or weighted operating points, whose rows give the inputs' distribution."
        ),
    ] = None,
    continuous: Continuous = None,
    sheet: opt.Sheet = None,
    decimal: opt.Decimal = None,
    names: opt.Names = None,
    out: opt.Out = None,
) -> None:
    """Write each input's share of the variance, alone and in total (Sobol indices)."""
    indices = js.sensitivity(
        opt.load(model_path, "response"),
        _limits(limits or []),
        over=over and opt.read(over, sheet, decimal, names),
        continuous=opt.names(continuous) or (),
    )
    data.write_table(indices.reset_index(), out)


def optimize(
    paths: Annotated[list[Path], Argument(metavar="MODELS", help="Of the same inputs.")],
    minimize: Annotated[str | None, Option(help="The response to lower.")] = None,
    maximize: Annotated[str | None, Option(help="The response to raise.")] = None,
    limits: Limits = None,
    at: Annotated[
        list[str] | None,
        Option(
            help="A grid's axis: speed=1000,2000, speed=1000:4000:250 or injector=A,B. "
            "Repeatable. Or a file."
        ),
    ] = None,
    continuous: Continuous = None,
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
        points = dict(_axis(option, models.schema) for option in at or [])
    units = _axes(models.schema, points)
    if table and len(units) != 2:
        raise js.InputError(
            "--table needs operating points in two inputs, such as speed and load. "
            "Hold any other input with --limit, as in --limit boost=1.5."
        )
    with progress() as stage:
        best = js.optimize(
            models,
            minimize=minimize,
            maximize=maximize,
            limits=_limits(limits or []),
            at=points,
            continuous=opt.names(continuous) or (),
            progress=stage,
        )
    best.attrs["units"] = units
    if table:
        down, across, name = data.match([*units, table], best.columns)
        best = best.drop_duplicates([down, across])
        cells = best[name].astype(object).where(best["status"].isin(USABLE), best["status"])
        best = best.assign(cell=cells).pivot(index=down, columns=across, values="cell")
        corner = " \\ ".join(data.labelled(axis, units[str(axis)]) for axis in (down, across))
        best = best.rename_axis(corner).reset_index()
    data.write_table(best, out)


def _axes(schema: "data.Schema", points: Any) -> dict[str, str]:
    """The models' names for the inputs that are given, with their units if the points state any."""
    keys, stated, units = list(points), data.units_of(points), {}
    for key, (position, _) in zip(keys, schema.place(keys, stated, "--at: ", "input"), strict=True):
        unit = data.stated_unit(key, stated.get(key))
        units[schema.names[position]] = unit and (schema.units[position] or unit)
    return units


def _axis(option: str, schema: "data.Schema") -> tuple[str, Any]:
    name, _, text = option.rpartition("=")
    of_text = [schema.names[j] for j, levels in schema.discrete.items() if levels.is_text]
    if set(data.namesakes([name], schema.names)[0]) & set(of_text):
        return name, opt.names(text)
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
