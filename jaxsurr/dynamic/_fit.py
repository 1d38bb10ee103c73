"""`fit_dynamic`: from records in time to a model with memory."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._blas import serial_blas
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Progress, prefixed, silent
from jaxsurr.dynamic._glitches import without_glitches
from jaxsurr.dynamic._resampling import Recording, Stretch, check_size, stretches, usual_step
from jaxsurr.dynamic.fitting._response import fit_response
from jaxsurr.dynamic.model._model import DynamicModel
from jaxsurr.dynamic.model._records import Clock
from jaxsurr.response import varying

LEAST_SAMPLES = 200
MOST_INPUTS = 50
# A held-out error above this share of the response's own spread explains next to nothing.
USELESS_SHARE = 0.9


def fit_dynamic(
    records: Any,
    *,
    response: str | Sequence[str],
    inputs: Sequence[str] | str | None = None,
    time: str | None = None,
    seed: int = 0,
    dt: float | None = None,
    max_step: float | None = None,
    units: Mapping[str, str] | None = None,
    missing: Sequence[float] | None = None,
    time_format: str | None = None,
    keep_outliers: bool = False,
    progress: Progress | None = None,
) -> DynamicModel:
    """Fit a response that depends on the past of its inputs.

    Dead times, time constants and the structure are found for each response. The model runs
    free: it never reads the measured response. Empty cells of a response are skipped.

    Args:
        records: a table or a file, or a list of them. None is ever joined to the next.
        response: the column to predict, or a list of them.
        inputs: the columns to predict it from, or "all" for every other one but the time.
        time: the column of times, if it is not the only one with such a name.
        seed: decides the networks' first weights and the order of their training.
        dt: the model's time step. By default it is the records' usual one.
        max_step: a longer step in time is a gap, which splits a record. By default it is ten of
            the record's usual steps.
        units: of columns whose names do not state them: {"time": "s", "NOx": "ppm"}.
        missing: values that mean "no value", such as [-999]. By default a likely one is an error.
        time_format: of the times, such as "%M:%S", where they could be read in two ways.
        keep_outliers: fit a lone reading that is far beyond all the others. By default it is
            left out, with a warning.
        progress: called with a few words as the work goes on.

    Returns:
        A `DynamicModel`.

    Raises:
        InputError: if a column is missing or holds text, the time runs backwards, or the samples
            are too few or too many.

    Example:
        >>> import numpy as np, pandas as pd
        >>> import jaxsurr as js
        >>> load = np.repeat(np.random.default_rng(0).random(60), 15)
        >>> record = pd.DataFrame({"time_s": np.arange(900), "load": load})
        >>> record["nox"] = (100 * record["load"] ** 2).ewm(alpha=0.3).mean().shift(6)
        >>> model = js.fit_dynamic(record, response="nox", inputs=["load"])
        >>> model.delay
        6.0
        >>> round(model.steady.predict({"load": 0.5}), -1) in (20, 30)
        True
    """
    data.check_range("seed", seed, Integral, 0, 2**63)
    data.check_range("dt", dt, Real, 1e-12, 1e12)
    data.check_range("max_step", max_step, Real, 0, np.inf)
    is_several = isinstance(response, Iterable) and not isinstance(response, str)
    tables = records if isinstance(records, list | tuple) else [records]
    if not tables:
        raise InputError("There are no records.")
    traces = [data.Trace(table, time, units, (), missing, time_format) for table in tables]
    if len({trace.is_timed for trace in traces}) > 1:
        next(trace for trace in traces if not trace.is_timed).seconds()  # asks for its unit
    schema, responses = _schemas(traces, list(response) if is_several else [response], inputs)

    recordings = [
        Recording(
            trace.time,
            schema.read(trace.table, missing),
            responses.read(trace.table, missing),
            max_step,
            trace.where or f"Record {number}: " * (len(traces) > 1),
        )
        for number, trace in enumerate(traces, 1)
    ]
    if not keep_outliers:
        recordings = without_glitches(recordings, responses.names)
    dt = float(dt or usual_step([trace.time for trace in traces]))
    parts = [part for recording in recordings for part in stretches(recording, dt)]
    _check_samples(parts, schema, responses, dt)

    channels = []
    xs = [part.x for part in parts]
    for k, name in enumerate(responses.names):
        report = prefixed(progress or silent, f"{name}: " * is_several)
        with serial_blas():
            channels.append(fit_response(xs, [part.y[:, k] for part in parts], dt, seed, report))
        found = channels[-1].findings
        if found.held_out_rmse > USELESS_SHARE * found.response_std > 0:
            message = f"On held-out stretches the model of {name!r} is little better than its mean."
            warnings.warn(
                f"{message} An input may be missing, or logged late.", DataWarning, stacklevel=2
            )
    clock = Clock(str(traces[0].clock), dt, traces[0].is_timed)
    return DynamicModel(schema, responses, clock, tuple(channels), is_several)


def _schemas(
    traces: list["data.Trace"], responses: list[Any], inputs: Sequence[str] | str | None
) -> tuple["data.Schema", "data.Schema"]:
    """The first record's names, each in the first unit that a record states for it."""
    first = traces[0]
    targets = data.match(responses, first.table.columns, first.where)
    if not targets or len(set(targets)) < len(targets):
        raise InputError(f"Name each response once, not {responses}.")
    sources = data.input_names(first.table, targets, inputs, not_inputs=[first.clock])
    if len(sources) > MOST_INPUTS:
        raise InputError(f"A dynamic model takes at most {MOST_INPUTS} inputs, not {len(sources)}.")

    named = data.Schema.of([str(name) for name in (*sources, *targets)])
    stated = [
        map(trace.unit, named.find(trace.table.columns, data.units_of(trace.table), trace.where))
        for trace in traces
    ]
    units = [next(filter(None, each), "") for each in zip(*stated, strict=True)]
    count = len(sources)
    return (
        data.Schema.of(named.names[:count], units[:count]),
        data.Schema.of(named.names[count:], units[count:]),
    )


def _check_samples(
    parts: list[Stretch], schema: "data.Schema", responses: "data.Schema", dt: float
) -> None:
    check_size(sum(len(part.x) for part in parts), dt)
    counts = sum(np.isfinite(part.y).sum(axis=0) for part in parts)
    for name, count in zip(responses.names, np.atleast_1d(counts), strict=True):
        if count < LEAST_SAMPLES:
            raise InputError(
                f"{name!r} has {count} samples that were measured, and a dynamic model needs "
                f"{LEAST_SAMPLES}. For steady points use fit."
            )
    varies = varying(np.concatenate([part.x for part in parts]))
    if not varies.any():
        raise InputError("Every input is constant, so there is nothing to predict from.")
    if constant := [name for name, moves in zip(schema.names, varies, strict=True) if not moves]:
        message = f"Constant, and so ignored: {data.listed(constant)}."
        warnings.warn(message, DataWarning, stacklevel=3)
