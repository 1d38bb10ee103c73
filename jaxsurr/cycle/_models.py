"""What `replay` asks of a model, with or without memory."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxsurr import data, dynamic
from jaxsurr._errors import InputError
from jaxsurr._surrogate import Surrogate
from jaxsurr._types import Floats, Mask
from jaxsurr.response import ResponseSurrogate

type Replayable = "ResponseSurrogate | dynamic.DynamicModel"


class Prediction(NamedTuple):
    values: Floats
    inside: Mask
    least_measured: float
    held_out_rmse: float
    is_dynamic: bool = False
    delay: float = 0.0  # by which the values follow what caused them


def check_replayable(model: Any) -> None:
    if isinstance(model, Surrogate) and isinstance(model, Mapping):
        raise InputError(f"replay takes one of the models, such as model[{next(iter(model))!r}].")
    if not isinstance(model, ResponseSurrogate) and not isinstance(model, dynamic.DynamicModel):
        raise InputError(
            f"replay takes a response model and then a trace, not a {type(model).__name__}."
        )


def prediction(
    model: Replayable,
    trace: "data.Trace",
    x: Floats,
    max_step: float | None,
    simulated: Floats | None,
) -> Prediction:
    """At the trace's rows. `simulated` is the response, if a co-simulation has found it already."""
    if isinstance(model, ResponseSurrogate):
        values = model.predict(x) if simulated is None else simulated
        least = float(model.rows.observed.min())
        return Prediction(values, model.inside(x), least, model.metrics.held_out_rmse)

    if max_step is None:  # `pauses` has found none, so every step is bridged
        max_step = max(dynamic.longest_step(trace.time, None), np.diff(trace.time).max())
    recording = dynamic.Recording(trace.time, x, x[:, :0], max_step, trace.where)
    (channel,) = model.channels
    values, inside = model.along(recording, dynamic.Channel.predict, dynamic.Channel.inside)
    rmse = channel.findings.held_out_rmse
    return Prediction(
        values[:, 0], inside[:, 0] == 1, channel.least_measured, rmse, True, model.delay
    )
