"""The command line: results on stdout, progress and warnings on stderr."""

import sys
from collections.abc import Callable

import typer

from jaxsurr.cli._console import reporting
from jaxsurr.cli._guards import Command, Written, guarded
from jaxsurr.cli._process import tune
from jaxsurr.cli.commands import (
    _calibrate,
    _cycle,
    _demo,
    _deploy,
    _design,
    _evaluate,
    _predict,
    _questions,
    _response,
)
from jaxsurr.cli.commands.field import _forces, _forecasts, _models, _modes, _spectra

app = typer.Typer(
    help="Real-time surrogates of expensive simulations and test-bench data.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
field = typer.Typer(help="Surrogates of flow fields.", no_args_is_help=True)
# What --out holds, where that is not a table.
WRITTEN: dict[Callable[..., None], Written] = {
    _response.fit: "model",
    _response.compare: "model",
    _models.fit: "model",
    _models.predict: "field",
    _forecasts.forecast: "field",
    _forecasts.reconstruct: "field",
    _modes.dmd: "field",
    _modes.spod: "field",
    _calibrate.calibrate: "maps",
    _calibrate.maps: "maps",
}


def register(group: typer.Typer, command: Callable[..., None]) -> None:
    group.command(cls=Command)(reporting(guarded(command, WRITTEN.get(command, "table"))))


for command in (
    _design.design,
    _evaluate.evaluate,
    _response.fit,
    _response.compare,
    _predict.predict,
    _cycle.cycle,
    _questions.sensitivity,
    _questions.optimize,
    _calibrate.calibrate,
    _calibrate.trade_off,
    _calibrate.maps,
    _deploy.export,
    _deploy.latency,
    _response.info,
    _demo.demo,
):
    register(app, command)
for field_command in (
    _models.fit,
    _models.predict,
    _forces.force,
    _forecasts.forecast,
    _forecasts.sensors,
    _forecasts.reconstruct,
    _modes.dmd,
    _spectra.spectra,
    _modes.spod,
):
    register(field, field_command)
app.add_typer(field, name="field")


def main() -> None:
    tune("".join(sys.argv[1:2]))
    app(prog_name="jaxsurr")
