"""`fit_field`: from snapshots at a few conditions to a field surrogate."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Floats, Progress
from jaxsurr.field._conditions import Conditions
from jaxsurr.field._errors import METHODS, left_out_errors, uncertainty
from jaxsurr.field._model import FieldModel
from jaxsurr.field._options import Options, refuse_unused
from jaxsurr.field._start_up import checked_discards, settled
from jaxsurr.field._statistics import channel_moments, statistics
from jaxsurr.field.mean import fit_blend
from jaxsurr.field.unsteady._fit import Flow, by_image_vae, by_modal_vae, by_pod
from jaxsurr.field.unsteady._fluctuation import Fluctuation
from jaxsurr.field.unsteady._line import LatentLine


def fit_field(
    cases: Any,
    conditions: Any,
    *,
    model: str = "pod",
    latents: int | None = None,
    seed: int = 0,
    steady: bool = False,
    coords: Any = None,
    weights: Any = None,
    channels: Sequence[str] | None = None,
    times: Any = None,
    dt: Any = None,
    discard: int | Sequence[int] | None = None,
    follow_motion: bool | None = None,
    preset: str | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    kl_weight: float | None = None,
    patience: int | None = None,
    precision: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> FieldModel:
    """Fit snapshot = mean(condition) + fluctuation(latents, condition).

    Args:
        cases: for each condition, an array, DataArray, Dataset or file (time, *space). NaN masks.
        conditions: a value for each case by name, such as {"yaw": [2.5, 5, 10]}; or a DataFrame.
        model: of the fluctuation, "pod" or "vae".
        latents: how many numbers describe a snapshot's fluctuation. By default 2 for a VAE, and
            for POD those that keep 99% of the variance, up to 64.
        seed: decides a VAE's first weights and its batches.
        steady: each case is one field (*space).
        coords: an array for each axis, by name; or the positions (n, d) of scattered points.
        weights: the cells' areas or volumes. By default they follow from the coordinates.
        channels: the names of the fields along a last axis, such as ["u", "v"].
        times: of the snapshots, once or for each case.
        dt: the time step, once or for each case, in place of `times`.
        discard: how many snapshots to drop from the start, once or for each case. By default a
            start is dropped only if no stationary or bistable flow could look like it. A
            `DataWarning` tells of that, and of an unusual start that is kept.
        follow_motion: whether to interpolate along the motion of features. By default only if
            the cases left out bear it out; True says that they move.
        preset: "paper" trains a convolutional VAE on whole snapshots, and predicts the mean by
            decoding a line through the encoded means.
        epochs: the most passes over the snapshots. From here to `checkpoint`, only for a VAE.
        batch_size: snapshots in a training step; 32 by default.
        learning_rate: Adam's, before it decays.
        kl_weight: of the KL divergence, beside a squared error that is 1 for the mean alone;
            0.001 by default.
        patience: epochs without a better validation loss before training stops; at least 10.
        precision: of training: "float32" by default, "bfloat16", or the "fastest" on this device.
        checkpoint: a folder in which training is saved as it goes. The same call resumes from it.
        progress: called with a few words as each stage or epoch starts.

    Returns:
        A `FieldModel`.

    Raises:
        InputError: if the cases do not agree, or an option is wrong or would have no effect.

    Example:
        >>> import numpy as np
        >>> import jaxsurr as js
        >>> t, x = np.ogrid[:100, :6:0.1]
        >>> cases = [yaw**2 + np.sin(x - np.pi * t / 10) for yaw in (2.5, 5, 10)]
        >>> field = js.fit_field(cases, {"yaw": [2.5, 5, 10]})
        >>> field.predict({"yaw": 7.5})[:2].round(2), field.latents
        (array([56.25, 56.25]), 2)
    """
    options = Options(
        model=model,
        preset=preset,
        latents=latents,
        seed=seed,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        kl_weight=kl_weight,
        patience=patience,
        precision=precision,
        checkpoint=checkpoint,
    )
    if follow_motion not in (None, True, False):
        raise InputError(f"follow_motion is True, False or None, not {follow_motion!r}.")
    if steady:
        unused = {"latents": latents, "times": times, "dt": dt, "discard": discard or None}
        reason = "steady cases have no snapshots. Drop that, or steady (--steady)."
        refuse_unused(reason, model=None if model == "pod" else model, **unused)
    report = progress or (lambda stage: None)
    cases = data.split_cases(cases, conditions)
    at = Conditions(*data.as_conditions(conditions, len(cases)))
    labels = [f"The case at {label}" for label in at.labels()]
    grid, found = data.on_one_grid(
        cases,
        labels,
        steady=steady,
        times=times,
        dt=dt,
        coords=coords,
        weights=weights,
        channels=channels,
    )

    report("averaging the cases")
    counts = checked_discards(discard, [len(case.values) for case in found])
    records, each = [], []
    for case, count, who in zip(found, counts, labels, strict=True):
        record = settled(grid.cells(case.values), case.times, grid, count, who)
        records.append(record.cells)
        each.append(statistics(*record))
    means, rms, mean_errors = map(np.array, zip(*each, strict=True))
    root = _root(grid, means, rms)
    flow = Flow(grid, records, means, rms, at.scaled(at.values), root)
    _check_fit(flow, options)

    report("regressing the means over the conditions")
    floor = np.mean((mean_errors[:, None] * rms) ** 2, axis=0)
    noise = float(np.sqrt(floor @ root**2))
    blend, left_out = fit_blend(at.u, at.pooled(means), grid, root, follow_motion, noise)
    fluctuation, line = None, None
    if rms.any():
        method = by_image_vae if preset else by_modal_vae if model == "vae" else by_pod
        coder, z, explained, history = method(flow, options, report)
        rms_blend = fit_blend(at.u, at.pooled(rms), grid, root, follow_motion, noise)[0]
        fluctuation = Fluctuation(rms_blend, coder, z, flow.case, explained, history)
        if preset:
            pooled = blend.recipe.values
            line = LatentLine(coder, at.u, coder.encode(pooled, pooled[0], at.u[0]))
            floor += np.mean((np.array([line.at(point) for point in at.u]) - pooled) ** 2, axis=0)
            left_out = left_out and left_out._replace(blend=line.left_out())

    errors = left_out_errors(blend, left_out, root) if left_out else np.empty((0, 1 + len(METHODS)))
    doubt = uncertainty(blend, left_out, floor, grid)
    told = tuple(sorted({count for count in counts if count is not None}))
    return FieldModel(model, grid, at, root, blend, line, doubt, errors, fluctuation, told)


def _root(grid: data.Grid, means: Floats, rms: Floats) -> Floats:
    """Cells count by their area, and channels equally whatever their units."""
    weights = np.maximum(grid.cell_areas / grid.cell_areas.mean(), 1e-12)
    if len(grid.channels) > 1:
        variance = channel_moments(grid, means, rms)[1]
        square = grid.channel_means(np.mean(means**2, axis=0))
        weights /= np.where(variance > 1e-24 * square, variance, np.where(square > 0, square, 1.0))
    return np.asarray(np.sqrt(weights))


def _check_fit(flow: Flow, options: Options) -> None:
    lengths, cells = list(map(len, flow.records)), len(flow.root)
    if options.preset and len(flow.grid.space) != 2:
        raise InputError(
            f"preset='paper' needs a 2-D grid, not one of shape {flow.grid.space}. Name the "
            "channels if the last axis holds them, resample scattered points (--grid), or drop the "
            "preset."
        )
    if options.preset and (min(lengths) < 3 or not flow.rms.any()):
        raise InputError("preset='paper' needs unsteady cases of 3 snapshots or more.")
    wanted = options.least_latents
    if flow.rms.any() and wanted > min(sum(lengths), cells):
        raise InputError(
            f"{wanted} latents are too many for {sum(lengths)} snapshots of {cells} cells."
        )
