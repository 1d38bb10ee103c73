"""The commands field dmd and field spod."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import jaxsurr as js
from jaxsurr import data
from jaxsurr.cli import _options as opt
from jaxsurr.cli._console import tell
from jaxsurr.cli.commands.field._output import write_fields
from jaxsurr.cli.commands.field._spectra import Confidence, Overlap, RecordPath, Segment

Imaginary = Annotated[
    str | None, Option(help="For complex data: the imaginary part of each --variable.")
]
# A prediction of more snapshots is taken for a mistake in its range.
MOST_TIMES = 100_000


def dmd(
    path: RecordPath,
    variable: opt.Variable = None,
    imaginary: Imaginary = None,
    dims: opt.Dims = None,
    blocks: opt.Blocks = None,
    dt: opt.Step = None,
    rank: Annotated[int | None, Option(help="The most modes; 20 by default.")] = None,
    delays: Annotated[int | None, Option(help="Consecutive snapshots to stack.")] = None,
    predict: Annotated[
        list[str] | None, Option(help="Times for --out: 12,12.5 or first:last:step.")
    ] = None,
    out: Annotated[Path | None, Option(help="A field file: the shapes, or the prediction.")] = None,
    report: opt.Report = None,
) -> None:
    """Write CSV: the frequency, growth and amplitude of each dynamic mode."""
    if predict and not out:
        raise js.InputError("--predict needs --out, a file for the snapshots.")
    times = _numbers("--predict", predict)
    modes = js.dmd(_read(path, variable, imaginary, dims, blocks), dt=dt, rank=rank, delays=delays)
    data.write_table(modes.table.reset_index())
    for label, text in modes.facts()[:2]:
        tell(f"{label}: {text}.")
    if out and times:
        about = {"expected_error": ("time", modes.expected_error(times))}
        _write(out, modes.grid, modes.predict(times), {"time": times}, about)
    elif out:
        about = {str(name): ("mode", column.to_numpy()) for name, column in modes.table.items()}
        _write(out, modes.grid, modes.shapes[modes.distinct], {"mode": modes.distinct}, about)
    opt.write_report(modes, report)


def spod(
    path: RecordPath,
    variable: opt.Variable = None,
    imaginary: Imaginary = None,
    dims: opt.Dims = None,
    blocks: opt.Blocks = None,
    dt: opt.Step = None,
    modes: Annotated[int, Option(min=1, help="How many to write at each frequency.")] = 3,
    segment: Segment = None,
    overlap: Overlap = 0.5,
    window: Annotated[str, Option(help="hann or hamming.")] = "hann",
    confidence: Confidence = 0.95,
    energies: Annotated[
        bool, Option("--energies", help="Write the energies and their bands, not the peaks.")
    ] = False,
    frequency: Annotated[
        list[str] | None, Option(help="For --out: 0.2,0.4. By default, those of the peaks.")
    ] = None,
    out: Annotated[Path | None, Option(help="A field file for the shapes.")] = None,
    report: opt.Report = None,
) -> None:
    """Write CSV: the peaks of the spectral POD's leading energy."""
    import numpy as np

    if frequency and not out:
        raise js.InputError("--frequency needs --out, a file for the shapes.")
    wanted = _numbers("--frequency", frequency)
    result = js.spod(
        _read(path, variable, imaginary, dims, blocks),
        dt=dt,
        modes=modes if out or report else 0,
        segment=segment,
        overlap=overlap,
        window=window,
        confidence=confidence,
    )
    bins = list(map(result.nearest, wanted)) or list(result.peaks.index) or [result.strongest]
    data.write_table(result.table(modes).reset_index() if energies else result.peaks)
    if result.peaks.empty:
        tell("No peak stands out of the broadband level.")
    for label, text in result.averaging():
        tell(f"{label}: {text}.")
    if out:
        bins = sorted(set(bins))
        count = result.shapes.shape[1]
        along = {"frequency": result.frequency[bins], "mode": np.arange(1, count + 1)}
        about = {"energy": (tuple(along), result.energy[bins, :count])}
        _write(out, result.grid, result.shapes[bins], along, about)
    opt.write_report(result, report)


def _read(
    path: Path, variable: str | None, imaginary: str | None, dims: str | None, blocks: opt.Words
) -> Any:
    from jaxsurr.field.modal._record import opened

    if imaginary and not variable:
        raise js.InputError("--imaginary needs --variable, to name the real part.")
    real = opened(path, opt.names(variable), dims=opt.names(dims), blocks=opt.names(blocks))
    if not imaginary:
        return real
    other = opt.read_field(path, imaginary, dims, blocks)
    names, others = _channels(real, variable), _channels(other, imaginary)
    if [real[name].shape for name in names] != [other[name].shape for name in others]:
        raise js.InputError("--imaginary needs a field of the same shape for each --variable.")
    pairs = zip(names, others, strict=True)
    return real.assign({name: real[name] + 1j * other[part].values for name, part in pairs})


def _channels(file: Any, asked: str | None) -> list[str]:
    """The file's fields, in the order in which they were asked for."""
    most = max(each.ndim for each in file.values())
    order = {name: place for place, name in enumerate(opt.names(asked) or [])}
    fields = [name for name, each in file.items() if each.ndim == most]
    return sorted(fields, key=lambda name: order.get(name, len(order)))


def _numbers(option: str, words: list[str] | None) -> list[float]:
    """From numbers and ranges, such as 1,2,5:6:0.25."""
    import numpy as np

    found: list[float] = []
    for word in opt.names(words) or []:
        try:
            first, *rest = map(float, word.split(":"))
            last, step = rest or (first, 1.0)
            count = int(round((last - first) / step, 6) // 1) + 1
        except (ValueError, ArithmeticError):
            count = 0
        if not 0 < count <= MOST_TIMES:
            raise js.InputError(
                f"{option} takes up to {MOST_TIMES:,} numbers, as 1,2 or first:last:step; "
                f"not {word!r}."
            )
        found += list(first + step * np.arange(count))
    return found


def _write(out: Path, grid: Any, fields: Any, along: dict[str, Any], about: dict[str, Any]) -> None:
    """Fields with leading axes `along`, and figures `about` them. Files hold no complex numbers."""
    import numpy as np
    import xarray as xr

    parts = {grid.name: fields}
    if np.iscomplexobj(fields):
        if out.suffix.lower() == ".npy":
            raise js.InputError(f"{out} can hold one real array, and these are complex. Use .npz.")
        parts = {f"{grid.name}_real": fields.real, f"{grid.name}_imag": fields.imag}
    blank = grid.labelled(np.zeros(grid.shape))
    arrays = {name: ((*along, *blank.dims), part, blank.attrs) for name, part in parts.items()}
    write_fields(xr.Dataset(arrays | about, blank.coords).assign_coords(along), grid, out)
    tell(f"Saved {out}")
