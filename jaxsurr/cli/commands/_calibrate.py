"""The commands that make an ECU's maps: calibrate, trade-off and maps."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import jaxsurr as js
from jaxsurr import data
from jaxsurr.cli import _options as opt
from jaxsurr.cli._console import progress, tell
from jaxsurr.cli.commands._design import _limits
from jaxsurr.cli.commands._questions import Continuous, Limits, _axis

type Repeated = list[str] | None

Models = Annotated[list[Path], Argument(metavar="MODELS", help="Of the same inputs.")]
# Help is read as Rich's markup, in which an unescaped [g/km] would be a style.
Minimize = Annotated[str | None, Option(help=r"A response, or a total: 'fuel \[g/km]'.")]
Maximize = Annotated[str | None, Option(help="The same, to raise.")]
MapFiles = Annotated[
    list[Path] | None, Option("--out", help="maps.dcm, maps.xlsx or maps.csv. Repeatable.")
]


def _repeatable(name: str, text: str) -> Any:
    return Option(name, help=f"{text} Repeatable.")


Axes = Annotated[
    list[str] | None,
    _repeatable(
        "--axis", "speed=1000,2000,3000; speed=1000:4000:250; speed=12 for a count; speed to keep."
    ),
]
Over = Annotated[
    list[str] | None, _repeatable("--over", "Operating points or a trace: FILE, or NAME=FILE.")
]
MeanLimits = Annotated[
    list[str] | None,
    _repeatable("--mean-limit", r"NOx=,120; 'NOx \[g/km]=,0.08'; or on one cycle, NOx@wltc=,120."),
]
MaxSteps = Annotated[
    list[str] | None, _repeatable("--max-step", "egr=0.05; or along one axis, egr@speed=0.05.")
]
Locks = Annotated[
    list[str] | None, _repeatable("--lock", "A map, egr; or its cells, egr@speed=,900@load=0,20.")
]
Labels = Annotated[list[str] | None, _repeatable("--label", "A map's name in the ECU: egr=KF_AGR.")]
Start = Annotated[Path | None, Option(help="Existing maps: .dcm, .xlsx or .csv.")]
Mapped = Annotated[list[str] | None, Option("--maps", help="The inputs to calibrate: A,B.")]
CycleWeights = Annotated[list[str] | None, Option(help="Shares of the objective: wltc=2,rde=1.")]
Margin = Annotated[float, Option(help="Limits hold for the mean plus this many std.")]
Smoothness = Annotated[float, Option(help="The weight of curvature; try 100.")]
EveryCell = Annotated[bool, Option("--every-cell", help="--limit holds at each cell's node too.")]
Boundary = Annotated[bool, Option(help="Keep the operating points within the data.")]
Sources = Annotated[list[str] | None, Option(help="An input's column or value: speed=n_engine.")]
Units = Annotated[list[str] | None, Option(help="Where names do not state them: NOx=g/h.")]
Time = Annotated[str | None, Option(help="A trace's column of times.")]
TimeFormat = Annotated[str | None, Option(help="Their spelling, such as %M:%S.")]
Pause = Annotated[float | None, Option(help="A longer step in time is a pause.")]
RoadSpeed = Annotated[str | None, Option(help="The column of road speed.")]
Exhaust = Annotated[str | None, Option(help="The column of exhaust flow, for a concentration.")]
MolarMass = Annotated[float | None, Option(help="Of the gas, in g/mol.")]
DryToWet = Annotated[str | None, Option(help="A factor or a column, for a dry concentration.")]


def calibrate(
    paths: Models,
    axes: Axes,
    over: Over,
    minimize: Minimize = None,
    maximize: Maximize = None,
    mean_limits: MeanLimits = None,
    limits: Limits = None,
    max_steps: MaxSteps = None,
    margin: Margin = 0.0,
    start: Start = None,
    locks: Locks = None,
    labels: Labels = None,
    mapped: Mapped = None,
    cycle_weights: CycleWeights = None,
    smoothness: Smoothness = 1.0,
    every_cell: EveryCell = False,
    boundary: Boundary = True,
    continuous: Continuous = None,
    inputs: Sources = None,
    units: Units = None,
    time: Time = None,
    time_format: TimeFormat = None,
    pause: Pause = None,
    speed: RoadSpeed = None,
    exhaust: Exhaust = None,
    molar_mass: MolarMass = None,
    dry_to_wet: DryToWet = None,
    missing: opt.Missing = None,
    sheet: opt.Sheet = None,
    decimal: opt.Decimal = None,
    front: Annotated[Path | None, Option(help="Also write the trade-off front: FILE.csv.")] = None,
    against: Annotated[str | None, Option(help="Its other response; the first limited.")] = None,
    points: Annotated[int, Option(min=2, help="Along that front.")] = 9,
    out: MapFiles = None,
    report: opt.Report = None,
) -> None:
    """Optimise lookup tables over a cycle. The exit status is 1 if a limit cannot be met."""
    if against and not front:
        raise js.InputError("--against is about the front, so give --front a file to write.")
    data.check_table_path(front)
    regions: dict[str, list[Any]] = defaultdict(list)
    for name, *region in (lock.split("@") for lock in locks or []):
        regions[name].append(opt.limits(region))
    with progress() as stage:
        result = js.calibrate(
            _models(paths),
            minimize=minimize,
            maximize=maximize,
            axes=_axes(axes or []),
            over={name: opt.read(path, sheet, decimal) for name, path in _cycles(over or [])},
            mean_limits=_nested(mean_limits),
            limits=_limits(limits or []),
            max_step=_nested(max_steps),
            margin=margin,
            start=start and js.read_maps(start, decimal=decimal),
            locked=regions,
            labels=opt.pairs("--label", labels),
            maps=opt.names(mapped),
            cycle_weights=_numbers("--cycle-weights", cycle_weights) or None,
            smoothness=smoothness,
            every_cell=every_cell,
            boundary=boundary,
            continuous=opt.names(continuous) or (),
            progress=stage,
            inputs=_numbers("--inputs", inputs),
            units=opt.pairs("--units", units),
            time=time,
            time_format=time_format,
            pause=pause,
            speed=speed,
            exhaust=exhaust,
            molar_mass=molar_mass,
            dry_to_wet=opt.number_or_name(dry_to_wet),
            missing=opt.missing_values(missing),
        )
    print(result)
    _write(result, result.maps, out)
    if front:
        with progress() as stage:
            data.write_table(result.front(against, points=points, progress=stage).table, front)
        tell(f"Saved {front}")
    if report:
        tell("Calibrating again for the report, to find the front and what each limit costs.")
    opt.write_report(result, report)
    if len(result.unmet):
        raise Exit(1)


def trade_off(
    paths: Models,
    against: Annotated[str, Option(help="The other response, of which less is better.")],
    minimize: Annotated[str | None, Option(help="The response to lower.")] = None,
    maximize: Maximize = None,
    at: Annotated[list[str] | None, Option(help="The operating point: speed=2000,load=80.")] = None,
    limits: Limits = None,
    continuous: Continuous = None,
    points: Annotated[int, Option(min=2, help="Along the front.")] = 9,
    out: opt.Out = None,
    report: opt.Report = None,
) -> None:
    """Write the front between two responses at one point. Over a cycle, use calibrate --front."""
    with progress() as stage:
        front = js.trade_off(
            _models(paths),
            against=against,
            minimize=minimize,
            maximize=maximize,
            at=_numbers("--at", at),
            limits=_limits(limits or []),
            continuous=opt.names(continuous) or (),
            points=points,
            progress=stage,
        )
    data.write_table(front.table, out)
    opt.write_report(front, report)


def maps(
    path: Annotated[Path, Argument(metavar="FILE", help="Maps in DCM, a workbook or text.")],
    only: Annotated[list[str] | None, Option(help="Some of the maps: A,B.")] = None,
    decimal: opt.Decimal = None,
    out: MapFiles = None,
) -> None:
    """Show the lookup tables in a file, or write them in another format."""
    found = js.read_maps(path, decimal=decimal)
    names = data.match(opt.names(only) or list(found), found, f"{path.name}: ", "map")
    chosen = js.Maps({str(name): found[str(name)] for name in names})
    _write(chosen, chosen, out)


def _write(subject: Any, tables: Any, paths: list[Path] | None) -> None:
    for path in paths or []:
        js.export(subject, path)
        tell(f"Saved {path}")
    if not paths:
        print(tables)


def _models(paths: list[Path]) -> Any:
    loaded = (js.ResponseModels.of(opt.load(path, "response")) for path in paths)
    return js.ResponseModels(model for each in loaded for model in each.values())


def _axes(words: list[str]) -> Any:
    if not any("=" in word for word in words):
        return opt.names(words)
    axes = {}
    for word in words:
        try:
            name, values = _axis(word, data.Schema((), ()))
        except js.InputError as error:
            raise js.InputError(str(error).replace("--at", "--axis", 1)) from None
        axes[name] = int(values[0]) if word.rpartition("=")[2].isdecimal() else values
    return axes


def _cycles(words: list[str]) -> list[tuple[str, Path]]:
    """A cycle that is given no name has its file's."""
    cycles = []
    for word in words:
        name, _, path = ("", "", word) if os.path.exists(word) else word.partition("=")
        cycles.append((name if path and name else Path(word).stem, Path(path or word)))
    if len(dict(cycles)) < len(cycles):
        raise js.InputError("--over has two cycles of one name. Give each its own, as NAME=FILE.")
    return cycles


def _nested(words: Repeated) -> dict[str, Any]:
    """Limits by name, in which a@b=1 stands for {"a": {"b": 1}}."""
    found: dict[str, Any] = {}
    for key, ends in opt.limits(words or []).items():
        name, _, part = key.partition("@")
        if name in found and not (part and isinstance(found[name], dict)):
            raise js.InputError(f"{name!r} is given both with and without @. Give it one way.")
        found[name] = found.get(name, {}) | {part: ends} if part else ends
    return found


def _numbers(option: str, words: Repeated) -> dict[str, Any]:
    """The values by name: numbers where they can be, and otherwise text."""
    return {name: opt.number_or_name(text) for name, text in opt.pairs(option, words).items()}
