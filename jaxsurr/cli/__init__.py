"""The command line: results on stdout, progress and warnings on stderr."""

import typer

from jaxsurr.cli import _demo, _response
from jaxsurr.cli._console import reporting

app = typer.Typer(
    help="Real-time surrogates of expensive simulations and test-bench data.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for command in (_response.fit, _response.predict, _response.compare, _response.info, _demo.demo):
    app.command()(reporting(command))


def main() -> None:
    app(prog_name="jaxsurr")
