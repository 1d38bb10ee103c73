"""The commands for response models: fit, compare and info."""

from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import jaxsurr as js
from jaxsurr.cli import _options as opt
from jaxsurr.cli._console import progress, tell
from jaxsurr.response import family_options, model_names

if TYPE_CHECKING:
    import pandas as pd


def _with_family_options(command: Any) -> Any:
    """Typer reads a signature. In this one, each family's options stand in for `**options`."""
    *parameters, _ = signature(command).parameters.values()
    for name, (field, meaning) in family_options().items():
        kind = (str if field.type is Any else field.type) | None  # type: ignore[operator]
        annotation = Annotated[kind, Option(f"--{name.replace('_', '-')}", help=meaning)]  # type: ignore[valid-type]
        parameters.append(
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )
    command.__signature__ = Signature(parameters)
    return command


@_with_family_options
def fit(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="TABLE",
            help="Text, a workbook, Parquet, MATLAB or MDF. With --dynamic, any number of them.",
        ),
    ],
    response: Annotated[list[str], Option(help="The column to predict, or several: NOx,soot.")],
    out: Annotated[Path, Option(help="Where to save the model.")],
    inputs: opt.Inputs = None,
    model: Annotated[str, Option(help=f"{', '.join(model_names())}.")] = "auto",
    categorical: opt.Categorical = None,
    prior: Annotated[
        Path | None, Option(help="A saved model of a sibling engine, or of a coarser simulation.")
    ] = None,
    groups: opt.Groups = None,
    ordered: opt.Ordered = False,
    exclude: opt.Exclude = None,
    missing: opt.Missing = None,
    sheet: opt.Sheet = None,
    decimal: opt.Decimal = None,
    names: opt.Names = None,
    seed: opt.Seed = 0,
    report: opt.Report = None,
    dynamic: Annotated[
        bool, Option("--dynamic", help="Fit a model with memory to records in time.")
    ] = False,
    time: opt.Time = None,
    dt: Annotated[
        float | None, Option(help="A dynamic model's step. The records' by default.")
    ] = None,
    max_step: opt.Gap = None,
    units: opt.Units = None,
    time_format: opt.TimeFormat = None,
    **options: Any,
) -> None:
    """Fit a model to a table and save it."""
    in_time: dict[str, Any] = {
        "time": time,
        "dt": dt,
        "max_step": max_step,
        "time_format": time_format,
    }
    static = {"categorical": categorical, "groups": groups, "exclude": exclude, "prior": prior}
    if dynamic:
        in_time["keep_outliers"] = bool(options.pop("keep_outliers"))
        opt.refuse(
            static | options | {"model": None if model == "auto" else model},
            "does not go with --dynamic",
        )
    else:
        opt.refuse(in_time | {"units": units}, "needs --dynamic")
        if len(paths) > 1:
            raise js.InputError(f"fit takes one table, not {len(paths)}, unless it is --dynamic.")

    tables = [opt.read(path, sheet, decimal, names) for path in paths]
    table = tables[0]
    # A column's own name may have a comma in it.
    responses = [
        n for text in response for n in ([text] if text in table else opt.names(text) or [])
    ]
    shared: dict[str, Any] = {
        "response": responses if len(responses) > 1 else "".join(responses),
        "inputs": opt.input_names(inputs),
        "seed": seed,
        "missing": opt.missing_values(missing),
    }
    fitted: Any
    with progress() as stage:
        if dynamic:
            shared |= in_time | {"units": opt.pairs("--units", units)}
            fitted = js.fit_dynamic(tables, progress=stage, **shared)
        else:
            shared |= {
                name: opt.number_or_name(v) if isinstance(v, str) else v
                for name, v in options.items()
            }
            fitted = js.fit(
                table,
                model=model,
                categorical=opt.names(categorical),
                prior=prior and opt.load(prior, "response"),
                groups=opt.names(groups),
                ordered=ordered,
                exclude=opt.excluded(exclude, table),
                progress=stage,
                **shared,
            )
    js.save(fitted, out)
    print(fitted)
    tell(f"Saved {out}")
    opt.write_report(fitted, report)


def compare(
    path: opt.TablePath,
    response: opt.Response,
    inputs: opt.Inputs = None,
    categorical: opt.Categorical = None,
    validation: Annotated[
        str | None,
        Option(help="Other rows of the experiment: a file, or a column that marks them."),
    ] = None,
    external: Annotated[
        Path | None, Option(help="A table from elsewhere, such as a cycle.")
    ] = None,
    signs: Annotated[list[str] | None, Option(help="Expected trends: egr=-,load=+.")] = None,
    out: Annotated[Path | None, Option(help="Where to save the best model.")] = None,
    groups: opt.Groups = None,
    ordered: opt.Ordered = False,
    exclude: opt.Exclude = None,
    missing: opt.Missing = None,
    sheet: opt.Sheet = None,
    decimal: opt.Decimal = None,
    names: opt.Names = None,
    seed: opt.Seed = 0,
    report: opt.Report = None,
) -> None:
    """Fit eight candidates, shortlist them, and name the best."""
    table = opt.read(path, sheet, decimal, names)
    is_file = validation is not None and validation not in table
    held_out = _other_table(Path(str(validation)), decimal, names) if is_file else validation
    with progress() as stage:
        result = js.compare(
            table,
            response=response,
            inputs=opt.input_names(inputs),
            categorical=opt.names(categorical),
            validation=held_out,
            external=external and _other_table(external, decimal, names),
            signs=opt.pairs("--signs", signs),
            seed=seed,
            groups=opt.names(groups),
            ordered=ordered,
            exclude=opt.excluded(exclude, table),
            missing=opt.missing_values(missing),
            progress=stage,
        )
    print(result)
    opt.write_report(result, report)
    print(f"\nBest: {result.best.name}")
    if out:
        js.save(result.best, out)
        tell(f"Saved {out}")


def _other_table(path: Path, decimal: str | None, names: opt.Words) -> "pd.DataFrame":
    """By its own header, which may order the columns otherwise. Without one, by --names."""
    try:
        return opt.read(path, None, decimal)
    except js.InputError:
        if not names:
            raise
    return opt.read(path, None, decimal, names)


def info(model_path: opt.ModelPath, report: opt.Report = None) -> None:
    """Describe a saved model."""
    print(model := js.load(model_path))
    opt.write_report(model, report)
