"""Masses from concentrations, against moles counted by hand, and the rows that emit nothing."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import jaxsurr as js

MOLES = 100 * 10 / 28.96  # of exhaust: 100 g/s for 10 s


@cache
def level(response, value=2.0, input_name="load"):
    """A response that is the same for inputs from 0 to 3,000."""
    table = {input_name: np.linspace(0, 3000, 9), response: value}
    return js.fit(table, response=response, inputs="all", model="polynomial")


def steady(**more):
    return pd.DataFrame({"time_s": np.arange(11), "load": 1.0, "exhaust_kg_h": 360.0, **more})


@pytest.mark.parametrize(
    ("response", "fraction", "molar_mass"),
    [
        ("CO₂ [ppm]", 1e-6, 44.01),
        ("CO_2_ppm", 1e-6, 44.01),
        ("CO_ppm", 1e-6, 28.01),
        ("CO_1 (ppm)", 1e-6, 28.01),
        ("NOₓ [ppm]", 1e-6, 46.01),
        ("NO_x_wet_ppm", 1e-6, 46.01),
        ("NO₂ [ppb]", 1e-9, 46.01),
        ("NO_2 [PPM]", 1e-6, 46.01),
        ("EngineOutNO [ppm]", 1e-6, 30.01),
        ("N_2O [ppm]", 1e-6, 44.01),
        ("NH₃ slip [ppm]", 1e-6, 17.03),
        ("CO2 [%]", 1e-2, 44.01),
        ("co2_tailpipe_pct", 1e-2, 44.01),
        ("O2 [Vol.-%]", 1e-2, 32.0),
        ("THC [ppmC1]", 1e-6, 13.876),
        ("FID [ppm C]", 1e-6, 13.876),
        ("HC_ppmC3", 3e-6, 13.876),
        ("CH4 [ppmC1]", 1e-6, 16.04),
        ("CO2 [wt%]", 1e-2, 28.96),
    ],
)
def test_each_gas_has_its_own_molar_mass(response, fraction, molar_mass):
    run = js.replay(level(response), steady())
    assert run.unit == "g"
    assert run.total == pytest.approx(2 * fraction * MOLES * molar_mass, rel=3e-4)


@pytest.mark.parametrize("response", ["efficiency [%]", "NOx conversion [%]", "O2_intake [%]"])
def test_a_share_of_something_else_has_no_mass(response):
    run = js.replay(level(response), steady())
    assert (run.unit, run.total) == (None, pytest.approx(20))


@pytest.mark.parametrize("response", ["NO_y [ppm]", "HC as propane [ppm]", "CO+CO2 [ppm]"])
def test_a_gas_in_doubt_is_asked_for(response):
    with pytest.raises(js.InputError, match="which gas"):
        js.replay(level(response), steady())


@pytest.mark.parametrize("response", ["NOx_dry [ppm]", "NOx [ppmvd]", "NOx_ppm_dry", "NOxDry_ppm"])
def test_a_dry_concentration_is_corrected_or_refused(response):
    model, wet = level(response), 2e-6 * MOLES * 46.0055
    with pytest.raises(js.InputError, match=r"is dry.*dry_to_wet=.*--dry-to-wet"):
        js.replay(model, steady(**{"H2O_intake [%]": 1.0}))
    assert js.replay(model, steady(**{"H₂O [%]": 8.0})).total == pytest.approx(0.92 * wet)
    assert js.replay(model, steady(), dry_to_wet=0.9).total == pytest.approx(0.9 * wet)
    assert js.replay(model, steady(kw=0.9), dry_to_wet="kw").total == pytest.approx(0.9 * wet)
    for dry_flow in ("exhaust_dry_kg_h", "exhaust [kg/h dry]"):
        trace = steady().rename(columns={"exhaust_kg_h": dry_flow})
        assert js.replay(model, trace).total == pytest.approx(wet)
    with pytest.raises(js.InputError, match="unlikely value"):
        js.replay(model, steady(kw=90.0), dry_to_wet="kw")


def test_a_part_of_the_exhaust_is_not_its_flow():
    trace = steady().rename(columns={"exhaust_kg_h": "exhaust_co2_kg_h"})
    with pytest.raises(js.InputError, match="needs the exhaust flow"):
        js.replay(level("CO_ppm"), trace)


@pytest.mark.parametrize(
    ("name", "grams"),
    [
        ("fan_rpm", 20),
        ("turbo speed [rpm]", 20),
        ("n_pump [1/min]", 20),
        ("speed_rpm", 0),
        ("rpm", 0),
        ("n_engine [1/min]", 0),
        ("EngineSpeed [rad/s]", 0),
    ],
)
def test_only_the_engines_speed_shows_that_it_is_stopped(name, grams):
    model, trace = level("fuel_g_s", input_name=name), steady(**{name: 0.0})
    assert js.replay(model, trace).total == pytest.approx(grams)
    assert js.replay(model, trace, engine_speed=name).total == 0


@pytest.mark.parametrize(
    ("response", "value"),
    [("T_exhaust [°C]", 2), ("boost_bar", 2), ("O2 [%]", 2), ("air_kg_h", 2), ("CO2 [%]", 0)],
)
def test_a_fuel_cut_silences_only_what_comes_from_fuel(response, value):
    run = js.replay(level(response), steady(fuel_cut=True))
    assert np.allclose(run.trace[response], value)
