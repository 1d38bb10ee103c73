"""The command field spectra."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import jaxsurr as js
from jaxsurr import data
from jaxsurr._display import span
from jaxsurr.cli import _options as opt
from jaxsurr.cli._console import tell
from jaxsurr.cli.commands.field._conditions import resolved, stated

RecordPath = Annotated[Path, Argument(metavar="FILE", help="The snapshots of one case.")]
Segment = Annotated[
    int | None, Option(help="Snapshots in a segment. More give finer bins, and wider bands.")
]
Overlap = Annotated[float, Option(help="The share of a segment that the next one repeats.")]
Confidence = Annotated[float, Option(help="Of the bands.")]


def _with_forces(file: Any, table: Any, names: list[str]) -> Any:
    """The file with some of the table's columns added, interpolated at its snapshots' times."""
    import numpy as np

    time, *columns = data.numbers(table, [table.columns[0], *names]).T
    wanted = file["time"].values if "time" in file.coords else np.array([np.nan])
    if not (time[0] <= wanted[0] and wanted[-1] <= time[-1] and (np.diff(time) > 0).all()):
        raise js.InputError(
            f"{data.where(table)}its times, {span(time[0], time[-1])}, must rise and cover "
            "those of the snapshots."
        )
    pairs = zip(names, columns, strict=True)
    return file.assign({name: ("time", np.interp(wanted, time, column)) for name, column in pairs})


def spectra(
    path: RecordPath,
    model: Annotated[Path | None, Option(help="Encodes them. By default two POD modes do.")] = None,
    at: Annotated[list[str] | None, Option(help="yaw=5, if the file does not say.")] = None,
    signal: Annotated[str | None, Option(help="Other series in the file: cd,cs.")] = None,
    forces: Annotated[
        Path | None, Option(help="Or in this table, whose first column is time.")
    ] = None,
    sheet: opt.Sheet = None,
    decimal: opt.Decimal = None,
    names: opt.Names = None,
    variable: opt.Variable = None,
    dims: opt.Dims = None,
    blocks: opt.Blocks = None,
    dt: opt.Step = None,
    length: Annotated[float | None, Option(help="Of the Strouhal number.")] = None,
    speed: Annotated[float | None, Option(help="Likewise; per second if time has a unit.")] = None,
    rank: Annotated[int | None, Option(help="Of the DMD.")] = None,
    power: Annotated[bool, Option("--power", help="Write the spectra, not their peaks.")] = False,
    bands: Annotated[bool, Option("--bands", help="Write the spectra with their bands.")] = False,
    segment: Segment = None,
    overlap: Overlap = 0.5,
    confidence: Confidence = 0.95,
    report: opt.Report = None,
) -> None:
    """Write CSV: the peaks of the latents' and signals' spectra, each beside DMD's."""
    if at and not model:
        raise js.InputError("--at is the condition at which --model encodes. Give both or neither.")
    if forces and not signal:
        raise js.InputError("--forces needs --signal, to name its columns: --signal Cd,Cs.")
    file = opt.read_field(path, variable, dims, blocks)
    fitted = opt.load(model, "field") if model else None
    given = stated(at or (fitted.conditions if fitted else []))
    if forces:
        file = _with_forces(file, opt.read(forces, sheet, decimal, names), opt.names(signal) or [])
    series = [name for name, item in file.items() if item.ndim == 1]
    signals = data.match(opt.names(signal) or [], series, f"{path.name}: ", noun="signal")
    result = js.spectra(
        file,
        model=fitted,
        condition=resolved(given, [path], [file]),
        signals={str(name): file[name] for name in signals},
        dt=dt,
        length=length,
        speed=speed,
        rank=rank,
        segment=segment,
        overlap=overlap,
        confidence=confidence,
    )
    ends = [result.lower.add_suffix("_lower"), result.upper.add_suffix("_upper")]
    table = result.power.join(ends) if bands else result.power
    data.write_table(table.reset_index() if power or bands else result.peaks)
    if result.peaks.empty:
        tell("No peak stands out of the broadband level.")
    for label, text in result.averaging():
        tell(f"{label}: {text}.")
    opt.write_report(result, report)
