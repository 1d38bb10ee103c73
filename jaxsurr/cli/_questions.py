"""The commands that ask a model design questions: sensitivity and optimize."""

import math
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
    """Write CSV: each input's share of the variance, alone and in total (Sobol indices)."""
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
    out: opt.Out = None,
) -> None:
    """Write CSV: the best settings within the data, for each operating point."""
    models = [
        m for path in paths for m in js.ResponseModels.of(opt.load(path, "response")).values()
    ]
    is_file = at is not None and len(at) == 1 and "=" not in at[0]
    points = js.read_table(at[0]) if at and is_file else dict(map(_axis, at or []))
    if table and len(list(points)) != 2:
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
    if table:
        down, across, name = data.match([*points, table], best.columns)
        best = best.drop_duplicates([down, across])
        cells = best[name].where(best["status"] == "optimal", best["status"])
        best = best.assign(cell=cells).pivot(index=down, columns=across, values="cell")
        best = best.rename_axis(f"{down} \\ {across}").reset_index()
    data.write_table(best, out)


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
