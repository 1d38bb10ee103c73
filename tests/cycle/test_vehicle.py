import numpy as np
import pandas as pd
import pytest

import jaxsurr as js


def test_nedc_is_the_published_table(data):
    published, ours = js.drive_cycle(data / "drive-cycles/nedc.csv"), js.drive_cycle("NEDC")
    assert np.abs(ours.speed_kmh[1:].to_numpy() - published.speed_kmh).max() < 0.06


def test_nedc_has_the_regulations_length():
    nedc = js.drive_cycle("nedc", step=0.1)
    assert nedc.time_s.iloc[-1] == 1180
    assert np.trapezoid(nedc.speed_kmh, nedc.time_s) / 3600 == pytest.approx(11.01, abs=0.02)


def test_a_file_states_its_units(tmp_path):
    (tmp_path / "c.csv").write_text("My cycle\nZeit;v\nmin;mph\n0;0\n0,5;10,0\n1;20\n")
    cycle = js.drive_cycle(tmp_path / "c.csv")
    assert np.allclose(cycle, [[0, 0], [30, 16.09344], [60, 32.18688]])
    with pytest.raises(js.InputError, match="stated to be a road speed"):
        js.drive_cycle({"time_s": [0, 1], "speed": [0, 5]})


def test_cruising_and_accelerating_follow_the_road_load():
    car = js.Vehicle(mass_kg=1000, road_load=(100, 1, 0.03), accessory_Nm=0, engine_inertia_kg_m2=0)
    for gain in (0.0, 3.6):
        cycle = {"time_s": [0, 1, 2], "speed_kmh": [72 - gain, 72, 72 + gain], "gear": 3}
        row, force = car.drive(cycle).iloc[1], 100 + 72 + 0.03 * 72**2 + 1030 * gain / 3.6
        assert row.speed_rpm == pytest.approx(20 / 0.32 * 1.3 * 3.45 * 30 / np.pi)
        assert row.torque_Nm * row.speed_rpm * np.pi / 30 == pytest.approx(force * 20 / 0.93)


def test_standing_braking_and_gears():
    trace = js.Vehicle(stop_start=True).drive(js.drive_cycle("nedc").drop(columns="gear"))
    assert (trace.engine_stop == (trace.speed_kmh == 0)).all()
    assert trace.fuel_cut.any()
    assert (np.gradient(trace.speed_kmh)[trace.fuel_cut] < 0).all()
    assert trace.speed_rpm[~trace.engine_stop].between(800, 2800).all()
    assert set(trace.gear) == set(range(7))


def test_a_cycle_beyond_the_engine_is_reported():
    with pytest.warns(js.DataWarning, match="more than the full load"):
        js.Vehicle().drive(pd.DataFrame({"time_s": [0, 1, 2], "speed_kmh": [50, 100, 150]}))


@pytest.mark.parametrize("bad", [{"mass_kg": -1}, {"gears": (1, 2)}, {"full_load": (1, 2)}])
def test_an_impossible_vehicle_is_refused(bad):
    with pytest.raises(js.InputError, match=next(iter(bad))):
        js.Vehicle(**bad)


def test_a_grade_and_a_speed_are_read_in_their_units():
    road = {"time_s": [0, 1], "v [m/s]": 10, "wind [km/h]": 5, "piston [m/s]": 9}
    for grade in ({"grade [%]": 100}, {"Grade (deg)": 45}, {"grade [-]": 1}):
        assert np.allclose(js.drive_cycle(road | grade), [[0, 36, 100], [1, 36, 100]])
    with pytest.raises(js.InputError, match="'grade' has no stated unit"):
        js.drive_cycle(road | {"grade": 0.05})
