"""The options of an export, for each command that writes one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import jaxsurr as js
from jaxsurr.cli import _options as opt
from jaxsurr.cli._console import progress

Platform = Annotated[
    list[str] | None,
    Option(help="Of an FMU's binaries: win64, linux64 and others; or source, for none."),
]
Fmi = Annotated[str | None, Option(help="An FMU's standard: 2, by default, or 3.")]
Precision = Annotated[str | None, Option(help="Of C: float64, by default, or float32.")]

type OptionsByFile = dict[Path, dict[str, Any]]


def shared_out(
    files: list[Path], platform: list[str] | None, fmi: str | None, precision: str | None
) -> OptionsByFile:
    """Each option goes to the files of its format, of which there must be one."""
    from jaxsurr.deploy.exports import OPTION_SUFFIXES

    options = {"platform": opt.names(platform), "fmi": fmi, "precision": precision}
    by_file: OptionsByFile = {file: {} for file in files}
    for name, suffix in OPTION_SUFFIXES.items():
        suited = [file for file in files if file.suffix.lower() == suffix]
        if not suited:
            opt.refuse({name: options[name]}, f"is for a {suffix} file")
        for file in suited:
            by_file[file][name] = options[name]
    return by_file


def exported(model: Any, by_file: OptionsByFile) -> Iterator["js.Export"]:
    for path, options in by_file.items():
        with progress() as stage:
            slow = ". A first build for Windows takes minutes" if options.get("platform") else ""
            stage(f"Writing {path}{slow}")
            result = js.export(model, path, **options)
        yield result
