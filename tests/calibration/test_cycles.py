import numpy as np
import pytest

import jaxsurr as js
from tests.calibration.engine import FUEL, NOX, calibrated, engine, looked_up, nox_at, points


@pytest.fixture(scope="module")
def nedc():
    return js.Vehicle(stop_start=True).drive("nedc")


def test_totals_over_a_trace_are_those_of_replay(models, nedc):
    cal = calibrated(over=nedc, minimize="fuel [g/km]", mean_limits={"nox [mg/km]": (None, 300)})
    fuel, nox = (js.replay(models[name], looked_up(cal.maps, nedc)) for name in (FUEL, NOX))
    assert 0.2999 < nox.per_km <= 0.3
    assert cal.objective == pytest.approx(fuel.per_km)
    assert cal.means[NOX] == pytest.approx(nox.total / 1180)
    assert cal.cycles.loc["cycle", "nox [g]"] == pytest.approx(nox.total)
    work = np.trapezoid(nedc.speed_rpm * nedc.torque_Nm * np.pi / 30) / 3.6e6
    assert cal.cycles.loc["cycle", "nox [g/kWh]"] == pytest.approx(nox.total / work)


def test_grams_per_kilowatt_hour_over_weighted_modes():
    modes = points(13)
    run = engine(
        looked_up(calibrated(over=modes, mean_limits={"nox_g_kWh": (None, 0.6)}).maps, modes)
    )
    kilowatts = run.speed_rpm * run.torque_Nm * np.pi / 30_000
    assert 3600 * run.weight @ run[NOX] / (run.weight @ kilowatts) == pytest.approx(0.6, rel=1e-5)


def test_each_cycle_keeps_its_own_limit_and_has_its_share_of_the_objective(nedc):
    limits = {"nox [g/km]": {"nedc": (None, 0.33)}, NOX: {"modes": (None, nox_at(0.25))}}
    over = {"nedc": nedc, "modes": points()}
    cal = calibrated(over=over, mean_limits=limits, cycle_weights={"nedc": 3, "modes": 1})
    assert cal.cycles.loc["nedc", "nox [g/km]"] == pytest.approx(0.33, rel=1e-4)
    assert cal.cycles.loc["modes", NOX] == pytest.approx(nox_at(0.25), rel=1e-4)
    assert cal.objective == pytest.approx(cal.cycles[FUEL] @ [0.75, 0.25])
    both = calibrated(over=over, mean_limits={NOX: (None, nox_at(0.25))})
    assert both.limits.status[:2].tolist() == ["slack", "binding"]


def test_a_pause_in_a_trace_is_asked_about(nedc):
    paused = nedc.assign(time_s=nedc.time_s + 500 * (nedc.time_s > 600))
    with pytest.raises(js.InputError, match="pause="):
        calibrated(over=paused)
    assert calibrated(over=paused, pause=5).objective == pytest.approx(
        calibrated(over=nedc).objective, rel=0.01
    )


def test_the_front_over_a_cycle_is_the_closed_form():
    cal = calibrated(mean_limits={NOX: (None, nox_at(0.25))})
    front = cal.front(points=4)
    nox, fuel, price = front.table.iloc[:, :3].to_numpy().T
    egr = (nox_at(0) - nox) / 0.01
    np.testing.assert_allclose(egr, [0.1, 0.2, 0.3, 0.4], atol=1e-3)
    np.testing.assert_allclose(fuel - fuel[0], 4 * (egr - 0.1) ** 2, atol=1e-5)
    np.testing.assert_allclose(price, 800 * (egr - 0.1), atol=0.2)
    np.testing.assert_allclose(front.calibrations[2].maps["egr"], 0.3, atol=1e-3)
    assert front.chosen == pytest.approx((cal.means[NOX], cal.objective))


def test_the_front_at_a_point_is_the_closed_form(models):
    at = {"speed_rpm": 2000, "torque_Nm": 100}
    options = {"minimize": FUEL, "against": NOX, "limits": {"soot": (None, 1 / 3 + 1.5)}}
    table = js.trade_off(models, at=at, points=3, **options).table
    np.testing.assert_allclose(table.egr, [0.1, 0.2, 0.3], atol=1e-3)
    np.testing.assert_allclose(table[FUEL], 1.1 + 4 * (table.egr - 0.1) ** 2, atol=1e-6)
    with pytest.raises(js.InputError, match="one operating point"):
        js.trade_off(models, at=at | {"speed_rpm": [1000, 2000]}, **options)
    with pytest.raises(js.InputError, match="outside the data"):
        js.trade_off(models, at=at | {"speed_rpm": 9000}, **options)
