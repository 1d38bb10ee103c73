"""Clocks, pauses and an analyser's delay."""

import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr.cycle._delay import find_delay
from tests.cycle.test_replay import line


def replayed(times, name="time", **options):
    return js.replay(line("fuel_g_s"), {name: times, "load": 0.0}, **options)


@pytest.mark.parametrize(
    "times",
    [
        "23:59:59|00:00:00|00:00:02",
        "23:59:59,0|0:00:00,0|0:00:02,0",
        "09:59:59:000|10:00:00:000|10:00:02:000",
        "47:59:59|48:00:00|48:00:02",
        "00:58.0|00:59.0|01:01.0",
        "59:59.0|00:00.0|00:02.0",
        "11:59:59 AM|12:00:00 PM|12:00:02 PM",
        "12:59:59 pm|1:00:00 pm|1:00:02 pm",
        "11:59:59 PM|12:00:00 AM|12:00:02 AM",
        "05.03.2024 10:00:00|05.03.2024 10:00:01|05.03.2024 10:00:03",
        "05.03.2024 23:59:59|06.03.2024|06.03.2024 00:00:02",
        "31.12.23 23:59:59.5|01.01.24 00:00:00.5|01.01.24 00:00:02.5",
        "03/05/2024 10:00:00|03/05/2024 10:00:01|03/05/2024 10:00:03",
        "3/12/2024 11:59:59 PM|3/13/2024 12:00:00 AM|3/13/2024 12:00:02 AM",
        "29-Feb-2024 23:59:59|01-Mar-2024 00:00:00|01-Mar-2024 00:00:02",
        "2024/03/05 23:59:59|2024/03/06 00:00:00|2024/03/06 00:00:02",
        "2024-03-05 11:59:59 AM|2024-03-05 12:00:00 PM|2024-03-05 12:00:02 PM",
        "2024-03-31T01:59:59+01:00|2024-03-31T03:00:00+02:00|2024-03-31T03:00:02+02:00",
        "0 days 23:59:59|1 days 00:00:00|1 days 00:00:02",
    ],
)
def test_clocks_are_read_as_loggers_write_them(times):
    assert replayed(times.split("|")).time.tolist() == [0, 1, 3]


@pytest.mark.parametrize(
    ("times", "time_format", "seconds"),
    [
        (["03/05/2024 23:59:59", "03/06/2024 00:00:00"], "%m/%d/%Y %H:%M:%S", 1),
        (["23:59", "00:01"], "%H:%M", 120),
        (["59:59", "00:01"], "%M:%S", 2),
    ],
)
def test_an_ambiguous_clock_is_named_as_such(times, time_format, seconds):
    with pytest.raises(js.InputError, match=r"ambiguous.*time_format=.*--time-format"):
        replayed(times)
    assert replayed(times, time_format=time_format).duration == seconds


def test_a_header_may_say_what_the_clock_counts():
    assert replayed(["10:00", "10:30"], "Time [mm:ss]").duration == 30
    assert replayed(["10:00", "10:30"], "Time (hh:mm)").duration == 1800


def test_a_clock_that_is_set_back_or_damaged_is_refused():
    with pytest.raises(js.InputError, match="earlier time"):
        replayed(["02:59:59", "02:00:00"])
    with pytest.raises(js.InputError, match="no time in row 1"):
        replayed(["05.03.2024 10:00:00", "35.03.2024 10:00:01"])


def test_a_temperature_is_no_clock():
    trace = {"time_s": [0, 1], "T": [20, 21], "t [°C]": [20, 21], "load": 0.0}
    assert js.replay(line("fuel_g_s"), trace).total == pytest.approx(100)


@pytest.mark.parametrize(("rate", "pause"), [(1, 45), (1, 4), (10, 2), (0.1, 3600)])
def test_pauses_are_asked_about_and_then_left_out(rate, pause):
    part = np.arange(11) / rate
    times = (part + (part[-1] + pause) * np.arange(60)[:, None]).ravel()
    with pytest.raises(js.InputError, match=r"jumps in 59 place.*max_step=.*--max-step"):
        replayed(times, "time_s")
    trace = {"time_s": times, "load": 0.0, "speed_kmh": 36.0}
    run = js.replay(line("fuel_g_s"), trace, max_step=1 / rate)
    assert (run.total, run.duration, run.distance) == pytest.approx(np.r_[60_000, 600, 6] / rate)
    assert replayed(times, "time_s", max_step=np.inf).total == pytest.approx(100 * times[-1])


def test_uneven_steps_and_changes_of_rate_are_no_pauses():
    steps = [
        np.random.default_rng(0).exponential(1, 300),
        np.repeat([0.01, 5, 0.1], [500, 20, 100]),
        np.tile([10, 0.01], 9),
        np.diff(js.drive_cycle("nedc").query("speed_kmh.diff().diff().abs() > 1e-9").time_s),
    ]
    for each in steps:
        assert replayed(np.r_[0, each.cumsum()], "time_s").total == pytest.approx(100 * each.sum())


def test_a_short_dropout_is_bridged_and_reported():
    with pytest.warns(js.DataWarning, match="jumps in 1 place"):
        assert replayed(np.r_[:500, 505:1001], "time_s").total == pytest.approx(100_000)


def wander(seed):
    """A smooth random load over time."""
    random = np.random.default_rng(seed)
    rates, phases = random.uniform(0.1, 1.2, 8), random.uniform(0, 7, 8)
    return lambda time: 1 + np.sin(np.outer(time, rates) + phases).sum(axis=1) / 8


def delay_of(time, predicted, measured):
    return find_delay(time, predicted, measured, np.zeros(len(time) - 1, bool))


@pytest.mark.parametrize(("delay", "duration"), [(8, 60), (15, 60), (2.5, 30), (35, 600), (-3, 60)])
@pytest.mark.parametrize("step", [1, 0.1])
def test_a_long_delay_is_found_in_a_short_trace(delay, duration, step):
    time = np.arange(0, duration + step / 2, step)
    for seed in range(10):
        noise = np.random.default_rng(seed).normal(0, 0.02, len(time))
        found = delay_of(time, wander(seed)(time), wander(seed)(time - delay) + noise)
        assert found == pytest.approx(delay, abs=0.15)


@pytest.mark.parametrize("noise_of_input", [0, 0.02])
def test_a_ramp_or_an_unrelated_measurement_shows_no_delay(noise_of_input):
    time = np.arange(0, 100, 0.25)
    for seed in range(30):
        ours, theirs = np.random.default_rng(seed).normal(size=(2, len(time)))
        assert delay_of(time, time / 100 + noise_of_input * ours, time / 100 + 0.05 * theirs) == 0
        assert delay_of(time, wander(seed)(time), theirs) == 0


def test_one_edge_is_enough_and_a_periodic_trace_takes_its_first_peak():
    time = np.arange(0, 200, 0.5)
    noise = np.random.default_rng(0).normal(0, 0.05, len(time))
    assert delay_of(time, 1.0 * (time > 20), (time > 28) + noise) == pytest.approx(8, abs=0.1)
    assert delay_of(time, np.sin(time), np.sin(time - 2) + noise) == pytest.approx(2, abs=0.1)


def test_a_concentration_is_compared_without_an_exhaust_flow():
    time, load = np.arange(0, 60, 0.1), wander(0)
    slow = np.where(np.arange(len(time)) % 5, np.nan, 100 + 50 * load(time - 8))
    trace = pd.DataFrame({"time_s": time, "load": load(time), "NOx [%]": slow / 1e4})
    run = js.replay(line("NOx [ppm]"), trace)
    assert run.errors.delay == pytest.approx(8, abs=0.02)
    assert run.errors.nrmse < 0.005  # from joining its readings with straight lines
    assert run.unit is None
    assert "no exhaust flow" in str(run)


def test_a_delay_is_found_across_pauses():
    time, load = np.r_[:40, 5000:5040, 9000:9040] * 1.0, wander(1)
    trace = {"time_s": time, "load": load(time), "y": 100 + 50 * load(time - 3)}
    errors = js.replay(line("y"), trace, max_step=1).errors
    assert (errors.delay, errors.rmse) == pytest.approx((3, 0), abs=1e-9)
