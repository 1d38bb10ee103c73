from dataclasses import dataclass
from functools import cache

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxsurr as js


@cache
def line(response):
    """100 + 50 × load, for loads from 0 to 2."""
    load = np.linspace(0, 2, 9)
    table = {"load": load, response: 100 + 50 * load}
    return js.fit(table, response=response, inputs="all", model="polynomial", degree=1)


def ramp(**more):
    time = 10 * np.linspace(0, 1, 41) ** 2
    return pd.DataFrame({"time_s": time, "load": time / 10, **more})


def test_uneven_steps_integrate_to_the_closed_form():
    run = js.replay(line("fuel_g_s"), ramp(speed_kmh=36.0))
    assert (run.total, run.distance, run.per_km) == pytest.approx((1250, 0.1, 12_500))
    assert np.allclose(run.trace.cumulative, 100 * run.time + 2.5 * run.time**2)
    assert js.replay(line("fuel [kg/h]"), ramp()).total == pytest.approx(1250 / 3.6)


def test_ppm_become_grams_as_the_regulation_has_it():
    run = js.replay(line("NOx_ppm"), ramp(exhaust_kg_h=360.0))
    assert run.total == pytest.approx(0.001587 * 1250 * 0.1, rel=2e-3)
    stated = js.replay(line("NOx"), ramp(m=100.0), units={"nox": "ppm", "m": "g/s"}, exhaust="m")
    assert stated.total == pytest.approx(run.total)


@pytest.mark.parametrize(
    ("response", "trace", "message"),
    [
        ("NOx_ppm", ramp(), "needs the exhaust flow"),
        ("gas_ppm", ramp(exhaust_kg_h=1.0), "which gas"),
        ("fuel_g_s", ramp().rename(columns={"time_s": "time"}), "no stated unit"),
        ("fuel_g_s", ramp()[::-1], "earlier time"),
        ("fuel_g_s", ramp().drop(columns="load"), "no column 'load'"),
    ],
)
def test_nothing_is_guessed(response, trace, message):
    with pytest.raises(js.InputError, match=message):
        js.replay(line(response), trace)


def test_clock_times_and_other_units_give_the_same_total():
    trace = ramp()
    stamps = pd.Timestamp("2020-02-29 23:59:55") + pd.to_timedelta(trace.time_s, "s")
    for clock in ({"time [ms]": 1e3 * trace.time_s}, {"timestamp": stamps.astype(str)}):
        run = js.replay(line("fuel_g_s"), {**clock, "load": trace.load})
        assert run.total == pytest.approx(1250)


def test_stops_cuts_and_extrapolation_are_shared_out():
    block = np.arange(400) // 100
    trace = {"time_s": range(400), "load": np.choose(block, [0, 9, 9, 4])}
    run = js.replay(line("fuel_g_s"), trace | {"engine_stop": block == 1, "fuel_cut": block == 2})
    assert run.total == pytest.approx(99.5 * (100 + 300))
    shares = run.stopped, run.fuel_cut, run.outside, run.outside_mass
    assert shares == pytest.approx((0.25, 0.25, 0.25, 0.75), abs=0.002)


@pytest.mark.parametrize("delay", [0.0, 1.37, -0.5])
def test_a_measurements_delay_is_found_and_removed(delay):
    def load(time):
        return 1 + 0.5 * np.sin(time) * np.cos(0.13 * time)

    random = np.random.default_rng(0)
    time = np.cumsum(random.uniform(0.05, 0.15, 2000))
    measured = 1.1 * (100 + 50 * load(time - delay)) + random.normal(0, 0.3, 2000)
    run = js.replay(line("y"), {"time_s": time, "load": load(time), "y": measured})
    assert run.errors.delay == pytest.approx(delay, abs=0.02)
    assert run.errors.total_error == pytest.approx(1 / 1.1 - 1, abs=1e-3)
    assert np.array_equal(run.trace["y_given"], measured)


def test_an_empty_input_is_bridged_and_reported():
    trace = ramp()
    trace.loc[20, "load"] = np.nan
    with pytest.warns(js.DataWarning, match="1 of 41 rows have an empty input"):
        assert js.replay(line("fuel_g_s"), trace).total == pytest.approx(1250)


@dataclass(frozen=True)
class Lag:
    longest_step: float = 1e-3

    def start(self, demand):
        return jnp.zeros(())

    def step(self, state, demand, dt):
        state += dt * (demand["pedal"] - state)
        return state, {"load": state}


def test_a_plant_and_the_model_step_together():
    run = js.replay(line("fuel_g_s"), ramp(pedal=1.0).drop(columns="load"), plant=Lag())
    assert np.allclose(run.trace["load"], 1 - np.exp(-run.time), atol=1e-3)
    assert np.allclose(run.trace["fuel_g_s"], 100 + 50 * run.trace["load"], rtol=1e-12)
