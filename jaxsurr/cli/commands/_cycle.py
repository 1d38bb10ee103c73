"""The command that replays a model over a drive cycle or a recorded trace."""

import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import jaxsurr as js
from jaxsurr import data, plants
from jaxsurr.cli import _options as opt
from jaxsurr.cli._console import tell

DRIVEN = ["speed_rpm", "torque_Nm"]


def cycle(
    model_path: opt.ModelPath,
    path: Annotated[
        Path, Argument(metavar="TRACE", help="The model's inputs or a road speed in time; or nedc.")
    ],
    response: opt.Pick = None,
    time: opt.Time = None,
    time_format: opt.TimeFormat = None,
    max_step: Annotated[
        float | None, Option(help="Longer steps are pauses and add nothing. inf bridges them all.")
    ] = None,
    inputs: Annotated[
        list[str] | None, Option(help="Where inputs come from: speed=speed_rpm,egr=0.2.")
    ] = None,
    units: opt.Units = None,
    exhaust: Annotated[str | None, Option(help="The column of exhaust mass flow.")] = None,
    molar_mass: Annotated[float | None, Option(help="Of the gas, in g/mol.")] = None,
    dry_to_wet: Annotated[
        str | None, Option(help="The factor that makes a dry concentration wet, or its column.")
    ] = None,
    engine_speed: Annotated[
        str | None, Option(help="The column that shows a stopped engine, if its name does not.")
    ] = None,
    speed: Annotated[str | None, Option(help="The column of road speed.")] = None,
    power: Annotated[
        str | None, Option(help="The column of power or torque, if its name does not say so.")
    ] = None,
    measured: Annotated[str | None, Option(help="A column to compare with.")] = None,
    delay: Annotated[float | None, Option(help="Of the measurement. Found by default.")] = None,
    vehicle: Annotated[
        list[str] | None, Option(help="A TOML file, or a line of one: mass_kg=1400. Repeatable.")
    ] = None,
    step: Annotated[float | None, Option(help="Resample a driven cycle, in seconds.")] = None,
    air_path: Annotated[
        bool, Option("--air-path", help="Co-simulate the reference engine's air path.")
    ] = False,
    missing: opt.Missing = None,
    sheet: opt.Sheet = None,
    decimal: opt.Decimal = None,
    names: opt.Names = None,
    out: Annotated[
        Path | None, Option(help="The whole trace: .csv, .tsv, .xlsx or .parquet.")
    ] = None,
    report: opt.Report = None,
) -> None:
    """Replay a model, and print its total. A vehicle drives a trace that is only a road speed."""
    model = opt.load_one(model_path, response, "dynamic")
    stated = opt.pairs("--units", ",".join(units or []))
    sources: dict[str, Any] = opt.pairs("--inputs", ",".join(inputs or []))
    sources = {name: opt.number_or_name(source) for name, source in sources.items()}
    is_nedc = str(path).lower() == "nedc"
    trace = "nedc" if is_nedc else opt.read(path, sheet, decimal, names)
    rows = None if is_nedc else data.Trace(trace, time, stated, [model.response], None, time_format)
    if rows is None or vehicle or step or _is_road(rows, model, sources, air_path):
        of_response = data.namesakes([model.response], list(stated))[0]
        own = {name: unit for name, unit in stated.items() if name not in of_response}
        road = js.drive_cycle(
            trace, step=step, time=time, speed=speed, units=own, time_format=time_format
        )
        car = _vehicle(vehicle or [])
        trace = car.drive(road)
        time = speed = time_format = None
        stated = {name: unit for name, unit in stated.items() if name not in own}
        tell(f"Driven by {'your' if vehicle else 'the default'} vehicle, of {car.mass_kg:g} kg.")
    run = js.replay(
        model,
        trace,
        time=time,
        inputs=sources,
        units=stated,
        exhaust=exhaust,
        molar_mass=molar_mass,
        speed=speed,
        measured=measured,
        delay=delay,
        missing=opt.missing_values(missing),
        plant=plants.AirPath() if air_path else None,
        time_format=time_format,
        max_step=max_step,
        engine_speed=engine_speed,
        power=power,
        dry_to_wet=opt.number_or_name(dry_to_wet),
    )
    print(run)
    if out:
        data.write_table(run.trace, out)
        tell(f"Saved {out}")
    opt.write_report(run, report)


def _is_road(trace: "data.Trace", model: Any, sources: dict[str, Any], air_path: bool) -> bool:
    """Whether the table has a road speed, and none of the columns that are needed."""
    roads = trace.find("length/time")
    needed = DRIVEN if air_path else [str(sources.get(name, name)) for name in model.inputs]
    # The `speed_kmh` of a drive cycle is not the `speed` of an engine.
    takes_road = not air_path and "length/time" in map(data.kind_of, model.schema.units)
    columns = [c for c in trace.table.columns if c not in roads or c in needed or takes_road]
    return bool(roads) and not any(data.namesakes(needed, columns))


def _vehicle(options: list[str]) -> "js.Vehicle":
    """The vehicle that --vehicle describes, in TOML files or lines."""
    settings: dict[str, Any] = {}
    for option in options:
        try:
            settings |= tomllib.loads(option if "=" in option else Path(option).read_text("utf-8"))
        except (OSError, ValueError) as error:
            raise js.InputError(f"--vehicle {option}: {error}.") from None
    known = [field.name for field in fields(js.Vehicle)]
    names = data.match(list(settings), known, "--vehicle: ", "setting")
    for given, name in zip(settings, names, strict=True):
        if data.split_unit(name)[1] and not data.split_unit(given)[1]:
            raise js.InputError(f"--vehicle: write {given!r} with its unit, as {name}.")
    return js.Vehicle(**dict(zip(map(str, names), settings.values(), strict=True)))
