"""What `replay` asks of a model, with or without memory."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxsurr import data, dynamic
from jaxsurr._errors import InputError
from jaxsurr._surrogate import Surrogate
from jaxsurr._types import Floats, Mask
from jaxsurr.cycle._causes import Domain
from jaxsurr.response import ResponseSurrogate

type Replayable = "ResponseSurrogate | dynamic.DynamicModel"


class Prediction(NamedTuple):
    values: Floats
    inside: Mask
    least_measured: float
    held_out_rmse: float
    domain: Domain
    delay: float = 0.0  # by which the values follow what caused them
    undelayed: Floats | None = None  # the values that much earlier, if the model is dynamic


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
        domain = Domain(model.schema, model.boundary, np.transpose(list(model.ranges.values())))
        return Prediction(values, model.inside(x), least, model.metrics.held_out_rmse, domain)

    if max_step is None:  # `pauses` has found none, so every step is bridged
        max_step = max(dynamic.longest_step(trace.time, None), np.diff(trace.time).max())
    model.clock.check(trace)
    # The analyser has yet to show the trace's last seconds, so the run goes on, inputs held.
    tail = trace.time[-1] + model.dt * np.arange(1, round(model.delay / model.dt) + 1)
    time = np.r_[trace.time, tail]
    x = np.pad(x, [(0, len(tail)), (0, 0)], "edge")
    recording = dynamic.Recording(time, x, x[:, :0], max_step, trace.where)
    values, inside = model.along(recording, dynamic.Channel.predict, dynamic.Channel.inside)[..., 0]
    (channel,) = model.channels
    rows = slice(len(trace.time))
    return Prediction(
        values[rows],
        inside[rows] == 1,
        channel.least_measured,
        channel.findings.held_out_rmse,
        Domain.in_time(model, recording),
        model.delay,
        undelayed=np.interp(trace.time + model.delay, time, values),
    )
