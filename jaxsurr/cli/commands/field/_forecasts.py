"""The commands field forecast, field sensors and field reconstruct."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import jaxsurr as js
from jaxsurr import data
from jaxsurr.cli import _options as opt
from jaxsurr.cli._console import tell
from jaxsurr.cli.commands.field._conditions import resolved, stated
from jaxsurr.cli.commands.field._output import write_fields

At = Annotated[list[str] | None, Option(help="The condition: yaw=5. Repeat for more.")]
FieldOut = Annotated[Path, Option(help="A netCDF, HDF5, VTK, npz or npy file.")]
Noise = Annotated[
    float | None, Option(help="The sensors' standard deviation, in the field's unit.")
]


def forecast(
    model_path: opt.ModelPath,
    path: Annotated[Path, Argument(metavar="HISTORY", help="The snapshots to go on from.")],
    steps: Annotated[int, Option(help="How many snapshots to forecast.")],
    out: FieldOut,
    at: Annotated[list[str] | None, Option(help="yaw=5, if the file does not say.")] = None,
    variable: opt.Variable = None,
    dims: opt.Dims = None,
    dt: opt.Step = None,
) -> None:
    """Write the snapshots that follow a history, and their std."""
    model = opt.load(model_path, "field")
    history = js.read_field(path, opt.names(variable), dims=opt.names(dims))
    condition = None
    if at or len(model.cases.u) > 1:
        condition = resolved(stated(at or model.conditions), [path], [history])
    fields, std = model.forecast(history, steps, condition, dt=dt, return_std=True)
    _write(model, fields, std, condition, _later_times(history, steps, dt), out)


def sensors(
    model_path: opt.ModelPath,
    count: Annotated[int, Option(help="How many taps to place.")],
    at: Annotated[list[str] | None, Option(help="yaw=5. By default, for all the cases.")] = None,
    within: Annotated[
        list[str] | None, Option(help="Where taps may go: x=0,0.5. Repeat for more axes.")
    ] = None,
    channel: Annotated[str | None, Option(help="What they can read: p; or u,v.")] = None,
    noise: Noise = None,
    out: opt.Out = None,
) -> None:
    """Write a table of the best places for taps."""
    model = opt.load(model_path, "field")
    condition = stated(at) if at else None
    taps = model.sensors(
        count,
        condition,
        allowed=_within(model, opt.limits(within), condition) if within else None,
        channel=opt.names(channel),
        noise=noise,
    )
    data.write_table(model.tap_positions(taps, condition).reset_index(), out)
    if out:
        tell(f"Saved {out}")


def reconstruct(
    model_path: opt.ModelPath,
    path: Annotated[
        Path, Argument(metavar="READINGS", help="A table with a column a tap, and any time.")
    ],
    taps: Annotated[str, Option(help="The table from `field sensors`, or indices: 12,340.")],
    out: FieldOut,
    at: At = None,
    noise: Noise = None,
    dt: Annotated[float | None, Option(help="States that the rows follow by this step.")] = None,
    history: Annotated[bool, Option(help="Let a row use the readings about it.")] = True,
    sheet: opt.Sheet = None,
    decimal: opt.Decimal = None,
    names: opt.Names = None,
) -> None:
    """Write the field that each row of readings gives, and its std."""
    from jaxsurr.field.sensing._columns import read_readings

    model = opt.load(model_path, "field")
    indices = model.tap_positions(_taps(taps)).index.tolist()
    table = read_readings(path, indices, **opt.reading(sheet, decimal, names))
    condition = stated(at) if at else None
    fields, std = model.reconstruct(
        table, indices, condition, noise=noise, dt=dt, history=history, return_std=True
    )
    clocks = [name for name in data.time_columns(table) if table[name].dtype.kind in "fiuM"]
    times = None
    if clocks:
        unit = data.stated_unit(clocks[0], data.units_of(table).get(clocks[0]))
        times = "time", table[clocks[0]].to_numpy(), {"units": unit} if unit else {}
    _write(model, fields, std, condition, times, out)


def _taps(text: str) -> Any:
    if re.fullmatch(r"[-\d, ]+", text):
        return [int(index) for index in re.findall(r"-?\d+", text)]
    return js.read_table(text)


def _within(model: "js.FieldModel", limits: dict[str, Any], condition: Any) -> Any:
    """The flat indices whose positions lie within the limits."""
    import numpy as np

    places = model.tap_positions(np.flatnonzero(model.grid.valid), condition)
    axes = list(places.select_dtypes("number"))
    is_within = np.zeros(model.grid.valid.size, bool)
    is_within[places.index] = True
    for name, ends in zip(
        data.match(list(limits), axes, "", noun="axis"), limits.values(), strict=True
    ):
        if not isinstance(ends, list) or len(ends) != 2 or str in map(type, ends):
            raise js.InputError(f"--within takes two ends, as {name}=0,0.5 or {name}=,0.5.")
        is_within[places.index] &= places[name] == places[name].clip(*ends)
    return is_within.reshape(model.grid.shape)


def _later_times(history: Any, steps: int, dt: float | None) -> Any:
    """The forecast's coordinate on the history's clock, if it has one."""
    import numpy as np

    from jaxsurr.field.ensemble._records import usual_step

    if "time" not in history.dims and dt is None:
        return None
    found = data.as_snapshots(history, "The history", dt=dt)
    if found.times is None or len(found.times) < 2:
        return None
    times = found.times[-1] + usual_step(found.times) * np.arange(1, steps + 1)
    return "time", times, {"units": found.time_unit} if found.time_unit else {}


def _write(
    model: "js.FieldModel", fields: Any, std: Any, condition: Any, times: Any, out: Path
) -> None:
    import numpy as np
    import xarray as xr

    at = model.cases.values.mean(axis=0) if condition is None else condition
    name = model.grid.name
    result = {name: model.labelled(fields, at=at), f"{name}_std": model.labelled(std, at=at)}
    write_fields(xr.Dataset(result, {"time": times} if times else {}), model.grid, out)
    if condition is not None and not np.all(model.inside(condition)):
        tell("Warning: the condition is outside the model's cases.")
    tell(f"Saved {out}")
