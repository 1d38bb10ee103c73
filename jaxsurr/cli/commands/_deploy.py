"""The commands that get a saved model to where it runs."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import jaxsurr as js
from jaxsurr._display import duration
from jaxsurr.cli import _options as opt
from jaxsurr.cli._console import progress, tell
from jaxsurr.cli._exporting import Fmi, Platform, Precision, exported, shared_out

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9}


def export(
    model_path: opt.ModelPath,
    exports: Annotated[list[Path], Argument(metavar="FILES", help="nox.c, nox.fmu or nox.onnx.")],
    response: opt.Pick = None,
    centres: Annotated[int | None, Option(help="Compress to this many centres first.")] = None,
    error: Annotated[float | None, Option(help="Or until the error grows by this share.")] = None,
    steady: opt.Steady = False,
    platform: Platform = None,
    fmi: Fmi = None,
    precision: Precision = None,
) -> None:
    """Write a model as C, an FMU or ONNX, having checked it against Python.

    A field model's mean and decoder go to ONNX, and its forces to C or an FMU. To say which forces,
    use `jaxsurr field force --export`.
    """
    options_by_file = shared_out(exports, platform, fmi, precision)
    others = () if steady else ("dynamic",)
    if response:
        model = opt.load_one(model_path, response, *others)
    else:
        model = opt.load(model_path, "response", "field", *others)
    if model.kind == "field":
        given = {"centres": centres, "error": error, "steady": steady or None}
        opt.refuse(given, "is not for a field model")
    if centres is not None or error is not None:
        with progress() as stage:
            compression = js.compress(model, centres=centres, error=error, progress=stage)
        print(compression)
        model = compression.model
    for result in exported(model, options_by_file):
        print(result)


def latency(
    model_path: opt.ModelPath,
    deadline: Annotated[str, Option(help="With its unit: 10ms, 100us.")] = "1ms",
    percentile: Annotated[float, Option(min=0, max=100, help="That must meet it.")] = 99.9,
    call: Annotated[
        str | None, Option(help="predict (the default), std, or for a field also decode.")
    ] = None,
    samples: Annotated[int | None, Option(help="How many calls.")] = None,
    paced: Annotated[bool, Option("--paced", help="Start one call in each deadline.")] = False,
    cold_start: Annotated[bool, Option(help="Also time a fresh process.")] = True,
) -> None:
    """Time single calls. The exit status is 1 if the percentile misses the deadline."""
    spelled = re.fullmatch(r"(\d*\.?\d+(?:e-?\d+)?) ?(\D+)", deadline.strip().lower())
    if not spelled or spelled[2] not in SECONDS:
        raise js.InputError(f"--deadline is a time such as 1ms, 100us or 0.5s, not {deadline!r}.")
    timing = js.latency(
        model_path,
        deadline=float(spelled[1]) * SECONDS[spelled[2]],
        call=call,
        samples=samples,
        paced=paced,
        cold_start=cold_start,
    )
    print(timing)
    if (took := timing.percentile(percentile)) > timing.deadline:
        tell(f"p{percentile:g} is {duration(took)}, which misses {duration(timing.deadline)}.")
        raise Exit(1)
