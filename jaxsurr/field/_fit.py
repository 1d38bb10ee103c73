"""`fit_field`: from snapshots at a few conditions to a field surrogate."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._errors import InputError
from jaxsurr._types import Progress, silent
from jaxsurr.field._averages import averaged
from jaxsurr.field._conditions import Conditions, split_units
from jaxsurr.field._errors import assess
from jaxsurr.field._options import Options, refuse_unused
from jaxsurr.field._shape import fit_shape, mapping_errors
from jaxsurr.field._start_up import checked_discards, settled
from jaxsurr.field.mean import fit_blend
from jaxsurr.field.model._model import FieldModel
from jaxsurr.field.unsteady._coders import ImageCoder
from jaxsurr.field.unsteady._fit import Flow, check_flow, fit_unsteady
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
    transient: bool = False,
    coords: Any = None,
    mesh: Any = None,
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
        cases: for each condition, an array, DataArray, Dataset or file (time, *space). A cell that
            is NaN in most of a case's snapshots is masked; other NaN are filled from its modes.
        conditions: a value for each case by name, such as {"yaw": [2.5, 5, 10]}; or a DataFrame.
            The model keeps any units that they state.
        model: of the fluctuation: "pod"; "vae", a dense VAE of POD coefficients; or
            "convolutional", a VAE for structures that travel over a 2-D grid.
        latents: how many numbers describe a snapshot's fluctuation. By default 2 for a VAE, and
            for POD those that keep 99% of the variance, up to 64.
        seed: decides a VAE's first weights and its batches.
        steady: each case is one field (*space).
        transient: each case is a history from a common start, and the model predicts a whole
            history (time, *space). Cases that were saved at different times are put on common ones.
        coords: an array for each axis, by name; or the positions (n, d) of scattered points.
        mesh: for plain arrays, (points, faces), a PyVista dataset or its file; or a list with one
            for each case. Mesh files bring their own, which may differ in shape or cells.
        weights: the cells' areas or volumes. By default they follow from the coordinates.
        channels: the names of the fields along a last axis, such as ["u", "v"].
        times: of the snapshots, once or for each case.
        dt: the time step, once or for each case, in place of `times`.
        discard: how many snapshots to drop from the start, once or for each case. By default a
            start is dropped only if no stationary or bistable flow could look like it. A
            `DataWarning` tells of that, and of an unusual start that is kept.
        follow_motion: whether to interpolate along the motion of features. By default only if
            the cases left out bear it out; True says that they move.
        preset: "paper" trains the paper's own VAE on whole snapshots, and predicts the mean by
            decoding a line through the encoded means.
        epochs: the most passes over the snapshots. From here to `checkpoint`, only for a VAE.
        batch_size: snapshots in a training step; 32 by default, or 16 if convolutional.
        learning_rate: Adam's, before it decays.
        kl_weight: of the KL divergence, beside a squared error that is 1 for the mean alone;
            0.001 by default, and less for a convolutional model of over two latents.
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
    if transient:
        unused = {"latents": latents, "steady": steady or None, "discard": discard or None}
        reason = "a transient is predicted whole. Drop that, or transient (--transient)."
        refuse_unused(reason, model=None if model == "pod" else model, **unused)
    report = progress or silent
    conditions, units = split_units(conditions)
    cases = data.split_cases(cases, conditions)
    names, values = data.as_conditions(conditions, len(cases))
    at = Conditions(data.Schema.of(names, units), values)
    labels = [f"The case at {label}" for label in at.labels()]
    grid, found = data.on_one_grid(
        cases,
        labels,
        steady=steady,
        times=times,
        dt=dt,
        coords=coords,
        mesh=mesh,
        weights=weights,
        channels=channels,
    )
    if transient:
        grid, found = data.as_histories(grid, found, labels)

    report("averaging the cases")
    counts = checked_discards(discard, [len(case.values) for case in found])
    records = [
        settled(grid.cells(case.values), case.times, grid, count, who)
        for case, count, who in zip(found, counts, labels, strict=True)
    ]
    lost = [case.lost_variance for case in found]
    means, rms, sites, floor, sqrt_weights = averaged(records, at.sites[1], grid, lost)
    flow = Flow(grid, [each.cells for each in records], means, rms, at.scaled(values), sqrt_weights)
    check_flow(flow, options)

    report("regressing the means over the conditions")
    noise = float(np.sqrt(floor @ sqrt_weights**2))
    blend, left_out = fit_blend(at.u, sites.means, grid, sqrt_weights, follow_motion, noise)
    fluctuation = line = None
    if rms.any():
        unsteady = fit_unsteady(flow, options, report)
        rms_blend, _ = fit_blend(at.u, sites.rms, grid, sqrt_weights, follow_motion, noise)
        clocks = [each.times for each in records if each.times is not None]
        clock = np.concatenate(clocks) if len(clocks) == len(records) else None
        fluctuation = Fluctuation(rms_blend, flow.case, clock, found[0].time_unit, *unsteady)
        if isinstance(coder := unsteady.coder, ImageCoder):
            line = LatentLine(coder, at.u, coder.encode(blend.values, None, at.u[0]))
            floor += np.mean((np.array(list(map(line.at, at.u))) - blend.values) ** 2, axis=0)
            left_out = left_out and left_out._replace(blend=line.left_out())

    errors, uncertainty = assess(blend, left_out, sqrt_weights, floor)
    discarded = tuple(sorted({count for count in counts if count is not None}))
    return FieldModel(
        name=model,
        grid=grid,
        cases=at,
        sqrt_weights=sqrt_weights,
        blend=blend,
        line=line,
        uncertainty=uncertainty,
        left_out=errors,
        fluctuation=fluctuation,
        discard=discarded,
        shape=fit_shape(grid, found, at),
        mapping=mapping_errors(found),
    )
