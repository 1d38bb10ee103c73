"""The commands for response models: fit, predict, compare and info."""

from pathlib import Path
from typing import Annotated

from typer import Option

import jaxsurr as js
from jaxsurr import data
from jaxsurr.cli import _options as opt
from jaxsurr.cli._console import progress, tell


def fit(
    path: opt.TablePath,
    response: Annotated[str, Option(help="The column to predict, or several: NOx,soot.")],
    out: Annotated[Path, Option(help="Where to save the model.")],
    inputs: opt.Inputs = None,
    model: Annotated[
        str,
        Option(
            help="auto, matern32, matern52, polynomial, or rbf- or hrbf- followed by "
            "gaussian, multiquadric or thinplate."
        ),
    ] = "auto",
    groups: opt.Groups = None,
    ordered: opt.Ordered = None,
    exclude: opt.Exclude = None,
    missing: opt.Missing = None,
    noise: Annotated[
        str | None, Option(help="Kriging: known std, as a number or a column.")
    ] = None,
    trend: Annotated[str | None, Option(help="Kriging: constant, linear or quadratic.")] = None,
    shared_scale: Annotated[
        bool, Option("--shared-scale", help="Kriging: one length scale.")
    ] = False,
    centres: Annotated[int | None, Option(help="The most centres, or inducing points.")] = None,
    width: Annotated[float | None, Option(help="RBF: as a share of each input's range.")] = None,
    interpolate: Annotated[bool, Option("--interpolate", help="RBF: meet every row.")] = False,
    degree: Annotated[int | None, Option(help="Of the polynomial.")] = None,
    sheet: opt.Sheet = None,
    decimal: opt.Decimal = None,
    seed: opt.Seed = 0,
    report: opt.Report = None,
) -> None:
    """Fit a model to a table and save it."""
    table = opt.read(path, sheet, decimal)
    opt.check_outputs(out, report)
    several = [] if response in table else opt.names(response) or []
    with progress() as stage:
        fitted = js.fit(
            table,
            response=several if len(several) > 1 else response,
            inputs=opt.input_names(inputs),
            model=model,
            seed=seed,
            groups=opt.names(groups),
            ordered=ordered,
            exclude=opt.excluded(exclude, table),
            missing=opt.missing_values(missing),
            noise=opt.number_or_name(noise),
            trend=trend,
            shared_scale=shared_scale,
            centres=centres,
            width=width,
            interpolate=interpolate,
            degree=degree,
            progress=stage,
        )
    js.save(fitted, out)
    print(fitted)
    tell(f"Saved {out}")
    opt.write_report(fitted, report)


def predict(
    model_path: opt.ModelPath,
    path: opt.TablePath,
    missing: opt.Missing = None,
    sheet: opt.Sheet = None,
    decimal: opt.Decimal = None,
    out: opt.Out = None,
    std: Annotated[bool, Option(help="It takes most of the time on a long table.")] = True,
) -> None:
    """Write CSV: the inputs, the predicted response, its std, and whether it is inside the data."""
    import numpy as np
    import pandas as pd

    model = js.ResponseModels.of(opt.load(model_path, "response"))
    opt.check_not_replaced(out, path)
    rows = blank = outside = 0
    with data.writing(out) as stream:
        for part, table in enumerate(data.read_runs(path, sheet=sheet or 0, decimal=decimal)):
            x = data.numbers(table, model.inputs)
            x[np.isin(x, opt.missing_values(missing) or [])] = np.nan
            empty, inside = np.isnan(x).any(axis=1), model.inside(x)
            columns = list(zip(model.inputs, x.T, strict=True))
            for name, each in model.items():
                columns.append((name, each.predict(x)))
                columns += [(f"{name}_std", each.std(x))] if std else []
            header, cells = zip(
                *columns, ("inside", pd.arrays.BooleanArray(inside, empty)), strict=True
            )
            results = pd.DataFrame(dict(enumerate(cells))).set_axis(list(header), axis=1)
            data.write_rows(results, stream, header=not part)
            rows, blank, outside = (
                rows + len(x),
                blank + empty.sum(),
                outside + np.sum(~inside & ~empty),
            )
    if blank:
        tell(f"Warning: {blank} of {rows} rows have an empty input, and so no result.")
    if outside:
        tell(f"Warning: {outside} of {rows} rows are outside the model's data.")


def compare(
    path: opt.TablePath,
    response: opt.Response,
    inputs: opt.Inputs = None,
    validation: Annotated[
        str | None,
        Option(help="Other rows of the experiment: a file, or a column that marks them."),
    ] = None,
    external: Annotated[
        Path | None, Option(help="A table from elsewhere, such as a cycle.")
    ] = None,
    signs: Annotated[str | None, Option(help="Expected trends: egr=-,load=+.")] = None,
    out: Annotated[Path | None, Option(help="Where to save the best model.")] = None,
    groups: opt.Groups = None,
    ordered: opt.Ordered = None,
    exclude: opt.Exclude = None,
    missing: opt.Missing = None,
    sheet: opt.Sheet = None,
    decimal: opt.Decimal = None,
    seed: opt.Seed = 0,
    report: opt.Report = None,
) -> None:
    """Fit eight candidates, shortlist them, and name the best."""
    table = opt.read(path, sheet, decimal)
    is_file = validation is not None and validation not in table
    held_out = opt.read(Path(str(validation)), None, decimal) if is_file else validation
    opt.check_outputs(out, report)
    with progress() as stage:
        result = js.compare(
            table,
            response=response,
            inputs=opt.input_names(inputs),
            validation=held_out,
            external=external and opt.read(external, None, decimal),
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


def info(model_path: opt.ModelPath, report: opt.Report = None) -> None:
    """Describe a saved model."""
    print(model := js.load(model_path))
    opt.write_report(model, report)
