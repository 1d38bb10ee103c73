"""The command field force, and the options that say which loads are meant."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import jaxsurr as js
from jaxsurr import data
from jaxsurr.cli import _options as opt
from jaxsurr.cli._console import tell
from jaxsurr.cli._exporting import Fmi, Platform, Precision, exported, shared_out
from jaxsurr.cli.commands.field._conditions import stated

Pressure = Annotated[str | None, Option(help="Its channel, if the names leave a choice.")]
Shear = Annotated[str | None, Option(help="The wall shear's vector, its components, or none.")]
ShearOn = Annotated[str | None, Option(help="wall if it points with the flow, else fluid.")]
About = Annotated[str | None, Option(help="Of the moments, in the mesh's units: 0,0,0.")]
Outward = Annotated[str | None, Option(help="Of an open panel: 1,0,0; or file, or reversed.")]
Ambient = Annotated[float | None, Option(help="Subtracted from the pressure.")]
Density = Annotated[float | None, Option(help="Multiplies a kinematic pressure and shear.")]
Area = Annotated[str | None, Option(help="For coefficients: 2.2; or with a unit, '2.2 m^2'.")]
DynamicPressure = Annotated[str | None, Option(help="For coefficients; likewise.")]
Length = Annotated[str | None, Option(help="The reference length of the moments; likewise.")]


def force(
    model_path: opt.ModelPath,
    at: Annotated[list[str], Option(help="yaw=7.5, or yaw=6,7,8. Repeat for more conditions.")],
    pressure: Pressure = None,
    shear: Shear = None,
    shear_on: ShearOn = None,
    about: About = None,
    outward: Outward = None,
    ambient: Ambient = None,
    density: Density = None,
    area: Area = None,
    dynamic_pressure: DynamicPressure = None,
    length: Length = None,
    gradient: Annotated[bool, Option("--gradient", help="Add slopes by each condition.")] = False,
    out: opt.Out = None,
    report: opt.Report = None,
    exports: Annotated[
        list[Path] | None, Option("--export", help="Also export these loads: .c or .fmu.")
    ] = None,
    platform: Platform = None,
    fmi: Fmi = None,
    precision: Precision = None,
) -> None:
    """The forces and moments on a surface at new conditions, with their uncertainty."""
    options_by_file = shared_out(exports or [], platform, fmi, precision)
    model = opt.load(model_path, "field")
    options: dict[str, Any] = {
        "pressure": pressure,
        "shear": False if shear == "none" else opt.names(shear) if "," in (shear or "") else shear,
        "shear_on": shear_on,
        "about": about and about.split(","),
        "outward": outward.split(",") if outward and "," in outward else outward,
        "ambient": ambient,
        "density": density,
        "area": area,
        "dynamic_pressure": dynamic_pressure,
        "length": length,
    }
    loads = model.loads(**{name: value for name, value in options.items() if value is not None})
    table = loads.table(points_of(model, model_path, at), gradient=gradient)
    tell(f"From {loads.description}.")
    if not table["inside"].all():
        tell("Warning: some conditions are outside the model's cases. See the column inside.")
    data.write_table(table, out)
    opt.write_report(loads, report)
    for result in exported(loads, options_by_file):
        tell(str(result))


def points_of(model: "js.FieldModel", model_path: Path, at: list[str]) -> Any:
    """The conditions (n, c) in --at."""
    given = stated(at)
    data.match(list(given), model.conditions, f"{model_path}: ", noun="condition")
    points = model.cases.points(given)
    if not len(points):
        raise js.InputError("--at needs values, as in --at yaw=7.5.")
    return points
