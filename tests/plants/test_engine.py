import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxsurr as js
from jaxsurr.plants import AirPath, Reactor, operating_points
from jaxsurr.plants.engine import _air_path, _build, _reactor
from jaxsurr.plants.engine._nitric_oxide import advance_no

INPUTS = ["speed_rpm", "brake_torque_Nm", "p_ivc_bar", "t_ivc_K", "egr"]


@cache
def steady():
    return js.evaluate(AirPath(), operating_points(), vectorize=True)


@cache
def burnt(**settings):
    return js.evaluate(Reactor(**settings), steady()[INPUTS], vectorize=True)


def test_the_geometry_is_that_of_a_two_litre_diesel():
    top, bottom = _build.volume(np.array([0.0, 180.0]))
    assert bottom / top == pytest.approx(15.5)
    assert 4 * (bottom - top) == pytest.approx(1.999e-3, rel=1e-3)


def test_the_controllers_reach_their_set_points():
    runs = steady()
    assert np.allclose(runs.brake_torque_Nm, runs.torque_Nm, atol=0.1)
    assert np.allclose(runs.air_kg_h, runs.maf_kg_h, rtol=0.01)
    assert np.allclose(runs.manifold_bar, runs.boost_bar, rtol=0.01)


def test_the_air_path_closes_mass_and_energy():
    runs = steady()
    assert np.allclose(runs.exhaust_kg_h, runs.air_kg_h + runs.fuel_kg_h, rtol=1e-4)
    rpm, supplied = runs.speed_rpm, runs.fuel_kg_h / 3600 * _build.HEATING_VALUE
    shaft = (runs.brake_torque_Nm + _build.friction(rpm) * _build.SWEPT / np.pi) * rpm * np.pi / 30
    tailpipe = runs.exhaust_kg_h / 3600 * _air_path.HEAT_CAPACITY * (runs.t_tailpipe_K - 298)
    spent = shaft + tailpipe + 1e3 * runs.coolers_kW + _air_path.COOLANT_SHARE * supplied
    assert np.allclose(spent, supplied, rtol=2e-3)


def test_boost_lags_a_torque_step_and_converges_in_time():
    def response(dt):
        plant, demand = AirPath(), {"speed_rpm": 1750.0, "torque_Nm": 220.0}
        state = plant.start(demand | {"torque_Nm": 30.0})
        _, outputs = jax.lax.scan(
            lambda s, _: plant.step(s, demand, dt), state, length=round(10 / dt)
        )
        return np.asarray(outputs["manifold_bar"])[round(0.1 / dt) - 1 :: round(0.1 / dt)]

    with jax.enable_x64(True):
        default, finer, fine = map(response, (0.01, 0.0025, 0.0002))
    risen = (fine - fine[0]) / (fine[-1] - fine[0])
    assert 0.5 < 0.1 * np.argmax(risen > 0.9) < 5
    assert 3 * np.abs(finer - fine).max() < np.abs(default - fine).max() < 0.08


def test_the_reactor_closes_mass_and_energy():
    runs = burnt()
    released = _build.fuel_for(runs.brake_torque_Nm.values, runs.speed_rpm.values) * 42.6e6
    assert runs.mass_error.abs().max() < 1e-12
    assert (runs.energy_error_J.abs() < 0.01 * np.asarray(released)).all()
    assert runs.burnt_share.min() > 0.97


@pytest.mark.parametrize(
    ("coarse", "fine", "tolerance"),
    [({"step": 0.8}, {"step": 0.05}, 0.06), ({"particles": 13}, {"particles": 610}, 0.03)],
)
def test_the_reactor_converges(coarse, fine, tolerance):
    rough, default = (np.abs(burnt(**s).nox_ppm / burnt(**fine).nox_ppm - 1) for s in (coarse, {}))
    assert default.max() < tolerance
    assert default.mean() < rough.mean() / 2


def test_nox_has_the_trends_and_the_level_of_a_diesel():
    def nox(**changes):
        return js.evaluate(Reactor(), steady()[INPUTS].assign(**changes), vectorize=True).nox_ppm

    base = steady()
    assert (nox(egr=base.egr + 0.03) < burnt().nox_ppm).all()
    assert (nox(t_ivc_K=base.t_ivc_K + 20) > burnt().nox_ppm).all()
    assert burnt().groupby("speed_rpm").nox_ppm.is_monotonic_increasing.all()
    assert (nox(egr=0.0, brake_torque_Nm=base.torque_Nm / 2 - 10) < nox(egr=0.0)).all()
    assert 100 < burnt().nox_ppm.mean() < 600


def test_a_cycle_emits_grams_and_a_surrogate_agrees():
    plan = js.design({"maf_kg_h": "±10%", "boost_bar": "±0.05"}, 8, around=operating_points())
    cylinder = js.evaluate(AirPath(), plan, vectorize=True)[INPUTS]
    model = js.fit(
        js.evaluate(Reactor(), cylinder, vectorize=True), response="nox_ppm", model="matern52"
    )
    run = js.replay(model, js.Vehicle().drive("nedc"), plant=AirPath())
    firing = run.trace[~run.trace.fuel_cut]
    direct = js.evaluate(Reactor(), firing[INPUTS], vectorize=True).nox_ppm
    assert 1 < run.total < 10
    assert run.total == pytest.approx(
        (direct * firing.exhaust_kg_h).sum() * 1.588e-3 / 3600, rel=0.04
    )


@pytest.mark.parametrize("richness", [0.7, 0.9])
def test_flames_and_their_no_agree_with_detailed_chemistry(richness):
    cantera = pytest.importorskip("cantera")
    flame = cantera.Solution("nDodecane_Reitz.yaml", "nDodecane_IG")
    flame.set_equivalence_ratio(richness, "c12h26", "o2:1, n2:3.76")
    flame.TP = 850, 70e5
    flame.equilibrate("HP")
    fuel = richness / (14.5 + richness)
    enthalpy = _reactor._enthalpy(850.0, 0.0) * (1 - fuel) + fuel * _build.HEATING_VALUE
    ours = _reactor._temperature(_reactor.Particles(1.0, 0.0, 15.5 * fuel, enthalpy, 0.0))
    assert ours == pytest.approx(flame.T, abs=90)

    gas = cantera.Solution("gri30.yaml")
    gas.TPX = (
        flame.T,
        flame.P,
        {
            n: flame.X[flame.species_index(n.lower())]
            for n in ("N2", "O2", "H2O", "CO2", "CO", "OH", "O", "H", "H2")
        },
    )
    at_first = gas.net_production_rates[gas.species_index("N")] * 2 / gas.density_mole
    gas.equilibrate("TP")
    with jax.enable_x64(True):
        state = (flame.T, flame.P, 1 - 15.5 * fuel, 15.5 * fuel)
        assert advance_no(0.0, *state, 1e3) == pytest.approx(
            gas.X[gas.species_index("NO")], rel=0.3
        )
        assert 0.5 < advance_no(0.0, *state, 1e-9) / 1e-9 / at_first < 2


@pytest.mark.slow
def test_the_engine_study_meets_its_targets(tmp_path):
    study = Path(__file__).parents[2] / "experiments" / "engine_nox.py"
    printed = subprocess.check_output([sys.executable, study, "--out", tmp_path], text=True)
    assert float(re.search(r"validation NRMSE of ([\d.]+)%", printed)[1]) < 0.5
    assert abs(float(re.search(r"predicted is (\S+)% off", printed)[1])) < 2
