import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr import plants

# An hour at 10 kW, of which the last half is motored.
TRACE = pd.DataFrame({"time_s": np.linspace(0, 3600, 3601), "load": 0.5})
KILOWATTS = np.where(TRACE["time_s"] <= 1800, 10.0, -4.0)
RPM = 3000 / np.pi


@pytest.fixture(scope="module")
def model():
    table = {"load": np.linspace(0, 1, 9), "fuel_g_s": np.linspace(0, 1, 9)}
    return js.fit(table, response="fuel_g_s", inputs="load", model="polynomial", degree=1)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"power_kW": KILOWATTS, "coolers_kW": 3.0}, {}),
        ({"P [W]": 1000 * KILOWATTS}, {}),
        ({"speed_rpm": RPM, "torque_Nm": 10 * KILOWATTS}, {}),
        ({"speed [rad/s]": 100.0, "torque_Nm": 0.0, "brake_torque_Nm": 10 * KILOWATTS}, {}),
        ({"n [1/min]": RPM, "dyno [Nm]": 10 * KILOWATTS}, {"power": "dyno"}),
    ],
)
def test_grams_per_kwh(model, columns, options):
    run = js.replay(model, TRACE.assign(**columns), **options)
    assert run.per_kwh == pytest.approx(1800 / 5, rel=1e-3)
    assert "g/kWh" in str(run)


@pytest.mark.parametrize(
    "columns",
    [{"coolers_kW": 3.0}, {"speed_rpm": RPM, "wheel_torque_Nm": 9.0}, {"torque_Nm": 9.0}],
)
def test_other_powers_are_not_the_engines(model, columns):
    assert js.replay(model, TRACE.assign(**columns)).per_kwh is None


def test_a_plant_passes_a_column_of_labels_on():
    table = pd.DataFrame(
        {"egr": np.tile(np.linspace(0, 0.5, 6), 2), "injector": np.repeat(["a", "b"], 6)}
    )
    table["y"] = table["egr"] + (table["injector"] == "b")
    model = js.fit(table, response="y", inputs="all", model="polynomial", degree=1)
    trace = {
        "time_s": [0, 1],
        "speed_rpm": [1500] * 2,
        "torque_Nm": [50] * 2,
        "injector": ["a", "b"],
    }
    run = js.replay(model, trace, plant=plants.AirPath())
    np.testing.assert_allclose(run.trace["y"], run.trace["egr"] + [0, 1], atol=1e-6)
