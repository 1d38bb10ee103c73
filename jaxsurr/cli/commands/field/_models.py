"""The commands for field models: field fit and field predict."""

import re
import shutil
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import jaxsurr as js
from jaxsurr.cli import _options as opt
from jaxsurr.cli._console import progress, tell
from jaxsurr.cli.commands.field._conditions import resolved, stated
from jaxsurr.cli.commands.field._forces import points_of
from jaxsurr.cli.commands.field._output import write_fields


def fit(
    paths: Annotated[
        list[Path],
        Argument(metavar="FILES", help="A file or folder for each case, or one with them all."),
    ],
    condition: Annotated[
        list[str], Option(help="yaw=2.5,5,10; or yaw, to read it from the files. Repeat for more.")
    ],
    out: Annotated[Path, Option(help="Where to save the model.")],
    variable: opt.Variable = None,
    dims: opt.Dims = None,
    blocks: opt.Blocks = None,
    channels: Annotated[str | None, Option(help="Names along an array's last axis: u,v.")] = None,
    grid: Annotated[
        str | None, Option(help="Resample onto so many cells: 128,64; or auto.")
    ] = None,
    steady: Annotated[bool, Option("--steady", help="Each case is one field.")] = False,
    transient: Annotated[
        bool, Option("--transient", help="Predict a whole history, not a time mean.")
    ] = False,
    dt: opt.Step = None,
    discard: Annotated[
        str | None, Option(help="Snapshots to drop from each start: 50; or by file, 50,0,20.")
    ] = None,
    follow_motion: Annotated[
        bool | None, Option(help="Of features. By default, if the cases bear it out.")
    ] = None,
    model: Annotated[str, Option(help="Of the fluctuation: pod, vae or convolutional.")] = "pod",
    latents: Annotated[int | None, Option(help="Numbers that describe a snapshot.")] = None,
    preset: Annotated[str | None, Option(help="paper: the literature's VAE.")] = None,
    epochs: Annotated[int | None, Option(help="VAE: the most passes.")] = None,
    batch_size: Annotated[int | None, Option(help="VAE: snapshots in a step.")] = None,
    learning_rate: Annotated[float | None, Option(help="VAE: before it decays.")] = None,
    kl_weight: Annotated[float | None, Option(help="VAE: of the KL divergence.")] = None,
    precision: Annotated[str | None, Option(help="VAE: float32, bfloat16 or fastest.")] = None,
    seed: Annotated[int, Option(help="VAE: decides the weights and the batches.")] = 0,
    report: opt.Report = None,
    truth: Annotated[Path | None, Option(help="For the report: a case to test on.")] = None,
    at: Annotated[list[str] | None, Option(help="Its condition: yaw=7.5.")] = None,
) -> None:
    """Fit a field surrogate and save it. An interrupted VAE resumes when this is repeated."""
    if (truth and not report) or (at and not truth):
        raise js.InputError("--at is the condition of --truth, which is a test case for --report.")
    counts = _counts(discard)
    files = [opt.read_field(path, variable, dims, blocks) for path in paths]
    conditions = resolved(stated(condition), paths, files)
    is_stack = len(files) == 1 and any(len(values) > 1 for values in conditions.values())
    test: dict[str, Any] = {}
    if truth:
        case = opt.read_field(
            truth, None if truth.suffix.lower() == ".npy" else variable, None, blocks
        )
        test = {"truth": case, "at": resolved(stated(at or list(conditions)), [truth], [case])}
    if grid or ((preset or model == "convolutional") and "point" in files[0].dims):
        sizes = None if grid in (None, "auto") else re.findall(r"\d+", grid or "")
        files = js.resample(files, sizes and list(map(int, sizes)))
        axes = {name: files[0][name] for name in "xyz" if name in files[0].dims}
        tell(f"Resampled onto {' × '.join(str(axis.size) for axis in axes.values())} cells.")
        if truth and "x" in test["truth"].coords:
            test["truth"] = js.resample(test["truth"], axes)
    run = out.with_name(f"{out.name}.training")
    with progress() as stage:
        fitted = js.fit_field(
            files[0] if is_stack else files,
            conditions,
            model=model,
            latents=latents,
            seed=seed,
            steady=steady,
            transient=transient,
            channels=opt.names(channels),
            dt=dt,
            discard=counts,
            follow_motion=follow_motion,
            preset=preset,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            kl_weight=kl_weight,
            precision=precision,
            checkpoint=run if model != "pod" else None,
            progress=stage,
        )
    js.save(fitted, out)
    if model != "pod" and fitted.latents:
        shutil.rmtree(run)
    print(fitted)
    tell(f"Saved {out}")
    if report:
        spectra = _spectra_of(fitted) if fitted.latents else {}
        opt.write_report(fitted, report, spectra=spectra, **test)


def _counts(discard: str | None) -> int | list[int] | None:
    """From --discard: one count for all the cases, or one for each."""
    if discard is None:
        return None
    if not re.fullmatch(r"\d+(,\d+)*", discard):
        raise js.InputError(f"--discard is a number of snapshots, or one a case; not {discard!r}.")
    counts = [int(count) for count in discard.split(",")]
    return counts if len(counts) > 1 else counts[0]


def _spectra_of(model: "js.FieldModel") -> dict[str, "js.Spectra"]:
    """The spectra of the first, the middle and the last case, by their labels."""
    from jaxsurr.field.modal._spectra import spectra_of_case

    found = {}
    count = len(model.cases.values)
    for case in sorted({0, count // 2, count - 1}):
        label = model.cases.labels()[case]
        try:
            found[label] = spectra_of_case(model, case)
        except js.InputError as error:
            tell(f"The report has no spectra for {label}. {error}")
    return found


def predict(
    model_path: opt.ModelPath,
    at: Annotated[list[str], Option(help="yaw=7.5, or yaw=6,7,8. Repeat for more conditions.")],
    out: Annotated[Path, Option(help="A netCDF, HDF5, VTK, npz or npy file.")],
    snapshots: Annotated[int, Option(min=0, help="Also draw this many snapshots.")] = 0,
    seed: Annotated[int, Option(min=0, help="Decides the snapshots.")] = 0,
) -> None:
    """Write the mean field or a transient's history, its std and the RMS at new conditions."""
    import numpy as np
    import xarray as xr

    model = opt.load(model_path, "field")
    points = points_of(model, model_path, at)
    name = model.grid.name
    where = points[0] if len(points) == 1 else points
    along = () if len(points) == 1 else ("case",)
    fields = {name: model.predict(where), f"{name}_std": model.std(where)}
    if model.latents:
        fields[f"{name}_rms"] = model.rms(where)
    result: dict[str, Any] = {
        key: model.labelled(field, "case", at=where) for key, field in fields.items()
    }
    if snapshots:
        drawn = model.sample(where, snapshots, seed=seed)
        result[f"{name}_snapshots"] = model.labelled(drawn, "snapshot", at=where)
    inside = model.inside(where)
    taken = {*model.grid.coords, *model.grid.dims, *result}
    keys = [f"{key}_condition" if key in taken else key for key in model.conditions]
    columns = zip(keys, where.T, model.schema.units, strict=True)
    coords = {key: (along, at, {"units": unit} if unit else {}) for key, at, unit in columns}
    write_fields(xr.Dataset(result | {"inside": (along, inside)}, coords), model.grid, out)
    if outside := np.size(inside) - np.count_nonzero(inside):
        tell(f"Warning: {outside} of {len(points)} condition(s) are outside the model's cases.")
    tell(f"Saved {out}")
