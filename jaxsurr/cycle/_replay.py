"""`replay`: a response model over a trace."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats
from jaxsurr.cycle import _alignment, _emissions, _inputs
from jaxsurr.cycle._cosimulation import Plant, cosimulate
from jaxsurr.cycle._cycles import road_speed
from jaxsurr.cycle._result import Replay
from jaxsurr.response import ResponseModel, ResponseModels


def replay(
    model: ResponseModel,
    trace: Any,
    *,
    time: str | None = None,
    inputs: Mapping[str, str | float] | None = None,
    units: Mapping[str, str] | None = None,
    exhaust: str | None = None,
    molar_mass: float | None = None,
    speed: str | None = None,
    measured: str | None = None,
    delay: float | None = None,
    missing: Sequence[float] | None = None,
    plant: Plant | None = None,
) -> Replay:
    """Predict each row of a trace, and add the rate up over time.

    Rows where a column `engine_stop` or `fuel_cut` is true emit nothing. Steps may be uneven.

    Args:
        trace: a table or a file of times and the model's inputs, such as `Vehicle.drive` gives.
        time: the column of times, if it is not the only one with such a name.
        inputs: for a model input, the column that holds it or a constant.
        units: of columns, or of the response, whose names do not state them: {"NOx": "ppm"}.
        exhaust: for a concentration, the column of exhaust mass flow, such as `exhaust_kg_h`.
        molar_mass: of the gas in g/mol, if the response's name does not say which it is.
        speed: the column of road speed, if more than one has such a unit.
        measured: a column to compare with. By default it is the one named as the response is.
        delay: how much later the measurement is. By default it is found by cross-correlation.
        missing: values that mean "no value". By default a likely one is an error.
        plant: a dynamic simulator, such as `plants.AirPath()`. The trace is its demand, and its
            outputs join the columns.

    Example:
        >>> import jaxsurr as js
        >>> plan = js.design({"speed_rpm": (700, 3000), "torque_Nm": (0, 200)}, 20)
        >>> table = plan.assign(fuel_g_s=0.1 + 6.5e-6 * plan.speed_rpm * plan.torque_Nm)
        >>> model = js.fit(table, response="fuel_g_s", inputs="all", model="polynomial")
        >>> round(js.replay(model, js.Vehicle().drive("nedc")).per_km)
        45
    """
    if isinstance(model, ResponseModels):
        raise InputError(f"replay takes one of the models, such as model[{model.responses[0]!r}].")
    if not isinstance(model, ResponseModel):
        raise InputError(
            f"replay takes a response model and then a trace, not a {type(model).__name__}."
        )
    data.check_range("delay", delay, Real, -1e9, 1e9)
    name, sources = model.response, _inputs.sources(model.inputs, inputs or {})
    rows = data.Trace(trace, time, units, [name], missing)
    if plant is not None:
        outputs, predicted = cosimulate(plant, model, rows, sources)
        rows.table = data.joined(rows.table, outputs, "_demand")
    labels = _inputs.labels(model)
    x, used, is_converted = _inputs.gathered(rows, sources, labels)
    if plant is None or is_converted:
        predicted = model.predict(x)

    gain = _emissions.grams_per_second(rows, labels[name], exhaust, molar_mass)
    is_emission = gain is not None
    moments = rows.seconds() if is_emission else rows.time
    gain = np.ones(len(x)) if gain is None else gain
    stopped, cut = _emissions.silences(rows, used, is_emission)
    if is_emission and model.details.residuals.observed.min() >= 0:
        predicted = np.maximum(predicted, 0.0)
    predicted = np.where(stopped | cut, 0.0, predicted)
    gain = np.where(stopped, 0.0, gain)
    rate = _bridged(rows, np.where(stopped | cut, 0.0, predicted * gain), "an empty input")
    outside = ~(model.inside(x) | stopped | cut | np.isnan(predicted))

    steps, spans = np.diff(moments), data.trapezoid_weights(moments)
    cumulative = np.r_[0.0, np.cumsum(steps * (rate[1:] + rate[:-1]) / 2)]
    columns = {name: predicted, "rate": rate, "cumulative": cumulative, "inside": ~outside}
    _warn_of_gap(rows, steps)

    errors = None
    if (theirs := rows.optional(name) if measured is None else measured) is not None:
        column = data.column(rows.table, theirs).name
        values = rows.values(column) * _inputs.conversion(rows, column, labels[name])
        delay = _alignment.find_delay(moments, predicted, values) if delay is None else delay
        columns["measured"] = _alignment.advanced(moments, values, delay)
        if measured is not None or not np.isnan(values).all():
            errors = _alignment.errors(predicted, columns["measured"], spans, gain, delay)

    road = road_speed(rows, speed) if rows.is_timed else None
    distance = None if road is None else _bridged(rows, abs(road), "no road speed") @ spans / 1e3
    masses = np.abs(rate) * spans
    return Replay(
        response=name,
        trace=data.joined(rows.table, columns, "_given"),
        time=moments,
        total=float(cumulative[-1]),
        unit="g" if is_emission else None,
        distance=None if distance is None else float(distance),
        outside=float(spans[outside].sum() / spans.sum()),
        outside_mass=float(masses[outside].sum() / (masses.sum() or 1.0)),
        stopped=float(spans[stopped].sum() / spans.sum()),
        fuel_cut=float(spans[cut].sum() / spans.sum()),
        errors=errors,
        steady_rmse=model.metrics.held_out_rmse,
    )


def _bridged(rows: "data.Trace", values: Floats, cause: str) -> Floats:
    if not (empty := np.isnan(values)).any():
        return values
    if empty.all():
        raise InputError(f"{rows.where}every row has {cause}.")
    warnings.warn(
        f"{rows.where}{empty.sum()} of {len(values)} rows have {cause}, the first being row "
        f"{data.row_numbers(rows.table)[empty][0]}. Totals bridge them with straight lines.",
        DataWarning,
        stacklevel=3,
    )
    return np.where(empty, _alignment.bridged(rows.time, rows.time, values), values)


def _warn_of_gap(rows: "data.Trace", steps: Floats) -> None:
    longest = int(np.argmax(steps))
    if steps[longest] > max(50 * np.median(steps[steps > 0]), 0.02 * steps.sum()):
        warnings.warn(
            f"{rows.where}the time jumps by {steps[longest]:g} at row "
            f"{data.row_numbers(rows.table)[longest + 1]}. The total bridges the gap with a "
            "straight line; if the recording was paused, replay its parts one by one.",
            DataWarning,
            stacklevel=3,
        )
