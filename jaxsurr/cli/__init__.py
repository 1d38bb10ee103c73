"""The command line: results on stdout, progress and warnings on stderr."""

import sys

import typer

from jaxsurr.cli import (
    _cycle,
    _demo,
    _deploy,
    _experiments,
    _field,
    _field_spectra,
    _questions,
    _response,
)
from jaxsurr.cli._console import reporting
from jaxsurr.cli._process import tune

app = typer.Typer(
    help="Real-time surrogates of expensive simulations and test-bench data.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for command in (
    _experiments.design,
    _experiments.evaluate,
    _response.fit,
    _response.compare,
    _response.predict,
    _cycle.cycle,
    _questions.sensitivity,
    _questions.optimize,
    _deploy.export,
    _deploy.latency,
    _response.info,
    _demo.demo,
):
    app.command()(reporting(command))

field = typer.Typer(help="Surrogates of flow fields.", no_args_is_help=True)
for field_command in (_field.fit, _field.predict, _field_spectra.spectra):
    field.command()(reporting(field_command))
app.add_typer(field, name="field")


def main() -> None:
    tune("".join(sys.argv[1:2]))
    app(prog_name="jaxsurr")
