"""`replay`: a response model over a trace."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats
from jaxsurr.cycle import _comparison, _inputs
from jaxsurr.cycle._cosimulation import Plant, cosimulate
from jaxsurr.cycle._delay import find_delay
from jaxsurr.cycle._drive_cycles import road_speed
from jaxsurr.cycle._emissions import Emission
from jaxsurr.cycle._engine_off import engine_off
from jaxsurr.cycle._extrapolation import Extrapolation
from jaxsurr.cycle._models import Replayable, check_replayable, prediction
from jaxsurr.cycle._pauses import pauses
from jaxsurr.cycle._result import Replay
from jaxsurr.cycle._work import work_done


def replay(
    model: Replayable,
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
    time_format: str | None = None,
    max_step: float | None = None,
    engine_speed: str | None = None,
    dry_to_wet: str | float | None = None,
    power: str | None = None,
) -> Replay:
    """Predict each row of a trace, and add the rate up over time.

    Rows where a column `engine_stop` or `fuel_cut` is true emit nothing. Steps may be uneven.
    Columns that state other units than the model's are converted.

    A dynamic model runs free along the trace, and has learnt what a fuel cut does. It predicts
    what the analyser shows, so its concentration is paired with the exhaust flow of `model.delay`
    earlier.

    Args:
        model: a response model or a dynamic model, with one response.
        trace: a table or a file of times and the model's inputs, such as `Vehicle.drive` gives.
        time: the column of times, if it is not the only one with such a name.
        inputs: for a model input, the column that holds it or a constant.
        units: of columns, or of the response, whose names do not state them: {"NOx": "ppm"}.
        exhaust: for a concentration, the column of exhaust mass flow, such as `exhaust_kg_h`.
        molar_mass: of the gas in g/mol, if the response's name does not say which it is.
        speed: the column of road speed, if more than one has such a unit.
        measured: a column to compare with. By default it is the one named as the response is.
        delay: how much later the measurement is. By default it is found by cross-correlation,
            and is 0 unless the trace shows another. For a dynamic model it is 0 by default.
        missing: values that mean "no value". By default a likely one is an error.
        plant: a dynamic simulator, such as `plants.AirPath()`. The trace is its demand, and its
            outputs join the columns.
        time_format: of the times, such as "%M:%S", where they could be read in two ways.
        max_step: a longer step in time is a pause in the recording, and adds nothing; `inf` bridges
            every step. By default a trace that looks paused is an error.
        engine_speed: the column that shows a stopped engine, if no input's name says that it is.
        dry_to_wet: for a dry concentration, the factor that makes it wet, or a column of them. By
            default it is 1 less a column `H2O`.
        power: for a total per kWh, the column of the engine's power or of its torque, if its name
            does not say so.

    Returns:
        A `Replay`, with the total, the predicted trace, the share of it that lay outside the
        model's data, and the errors against a measurement if there is one.

    Raises:
        InputError: an input has no column, a unit is missing or does not convert, the time runs
            backwards or looks paused, or a concentration lacks what its mass needs.

    Example:
        >>> import jaxsurr as js
        >>> plan = js.design({"speed_rpm": (700, 3000), "torque_Nm": (0, 200)}, 20)
        >>> table = plan.assign(fuel_g_s=0.1 + 6.5e-6 * plan.speed_rpm * plan.torque_Nm)
        >>> model = js.fit(table, response="fuel_g_s", inputs="all", model="polynomial")
        >>> round(js.replay(model, js.Vehicle().drive("nedc")).per_km)
        45
    """
    check_replayable(model)
    data.check_range("delay", delay, Real, -1e9, 1e9)
    name = model.response
    sources = _inputs.sources(model.schema, inputs or {})
    record = data.Trace(trace, time, units, [name], missing, time_format)
    paused = pauses(record, max_step)
    outputs: dict[str, Floats] = {}
    simulated = None
    if plant is not None:
        formula = getattr(model, "formula", None)  # a dynamic model runs afterwards
        outputs, simulated = cosimulate(plant, model.schema, formula, record, sources)
        record.table = data.joined(record.table, outputs, "_demand")
    x, feeds = _inputs.read_inputs(record, model.schema, sources, list(outputs))
    run = prediction(model, record, x, max_step, simulated)

    used = [feed.column for feed in feeds]
    unit, measured_column = _inputs.measurement(record, model, measured, used)
    emission = Emission(name, unit, is_declared=exhaust is not None or molar_mass is not None)
    gain = None
    if emission.totals_to_mass:
        gain = emission.grams_per_second(
            record, exhaust, molar_mass, dry_to_wet, measured_column is None
        )
    has_mass = gain is not None
    times = record.seconds() if has_mass else record.time
    stopped, cut = engine_off(record, emission, model.schema, x, used, engine_speed)

    def as_shown(values: Any) -> Floats:
        """What the engine did, as late as a dynamic model shows it."""
        return np.interp(times - run.delay, times, values) if run.delay else values

    at_source = run.values
    stopped_shown = as_shown(stopped) > 0.5
    if run.undelayed is not None:
        cut = np.zeros_like(cut)
        delay = delay or 0.0
        if gain is not None and np.size(gain) > 1:  # a concentration meets the flow that carried it
            at_source = run.undelayed
        else:
            stopped = stopped_shown
    least = 0.0 if emission.totals_to_mass and run.least_measured >= 0 else -np.inf
    predicted: Floats = np.where(stopped_shown | cut, 0.0, np.maximum(run.values, least))
    gain = np.where(stopped, 0.0, 1.0 if gain is None else gain)
    emitted = np.where(stopped | cut, 0.0, np.maximum(at_source, least) * gain)
    rate = _bridged(record, emitted, "an empty input")
    outside = ~(run.inside | stopped | cut | np.isnan(predicted))

    steps = np.where(paused, 0.0, np.diff(times))
    # By the trapezoid rule, each row stands for half of the step on either side.
    spans = (np.r_[0.0, steps] + np.r_[steps, 0.0]) / 2
    cumulative = np.r_[0.0, np.cumsum(steps * (rate[1:] + rate[:-1]) / 2)]
    columns: dict[str, Any] = {
        name: predicted,
        "rate": rate,
        "cumulative": cumulative,
        "inside": ~outside,
    }

    errors = None
    if measured_column is not None:
        values = _inputs.measured_values(record, measured_column, name, unit)
        delay = find_delay(times, predicted, values, paused) if delay is None else delay
        columns["measured"] = _comparison.without_delay(times, values, delay, paused)
        errors = _comparison.errors(predicted, columns["measured"], spans, as_shown(gain), delay)

    road = road_speed(record, speed) if record.is_timed else None
    distance = None if road is None else _bridged(record, abs(road), "no road speed") @ spans / 3600
    masses = np.abs(rate) * spans
    table = data.joined(record.table, columns, "_given")
    return Replay(
        response=name,
        trace=data.with_units(table, {name: unit} if unit != data.stated_unit(name) else {}),
        time=times,
        total=float(cumulative[-1]),
        unit="g" if has_mass else None,
        distance=None if distance is None else float(distance),
        outside=float(spans[outside].sum() / spans.sum()),
        outside_mass=float(masses[outside].sum() / (masses.sum() or 1.0)),
        stopped=float(spans[stopped].sum() / spans.sum()),
        fuel_cut=float(spans[cut].sum() / spans.sum()),
        errors=errors,
        steady_rmse=run.held_out_rmse,
        response_unit=unit,
        is_timed=record.is_timed,
        pauses=paused,
        lacks_flow=emission.totals_to_mass and not has_mass,
        work=work_done(record, spans, power, engine_speed),
        is_dynamic=run.undelayed is not None,
        extrapolation=Extrapolation(run.domain, x, times, paused, outside, spans, masses),
    )


def _bridged(record: "data.Trace", values: Floats, cause: str) -> Floats:
    """The values with straight lines across their gaps, and a warning that names `cause`."""
    if not (empty := np.isnan(values)).any():
        return values
    if empty.all():
        raise InputError(f"{record.where}every row has {cause}.")
    warnings.warn(
        f"{record.where}{empty.sum()} of {len(values)} rows have {cause}, the first being row "
        f"{data.row_numbers(record.table)[empty][0]}. Totals bridge them with straight lines.",
        DataWarning,
        stacklevel=3,
    )
    return np.where(empty, np.interp(record.time, record.time[~empty], values[~empty]), values)
