import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jaxsurr as js
from jaxsurr.report.field._forecasts import forecast_sections
from tests import flows


@pytest.fixture
def model(run):
    js.save(flows.fitted("pod"), "m")
    return flows.fitted("pod")


def test_forecast_goes_on_with_the_historys_clock(run, model):
    times = 3 + flows.DT * np.arange(12)
    flows.labelled(5, times[:4]).to_netcdf("yaw_5.nc")
    run("field forecast m yaw_5.nc --steps 8 --out next.nc")
    found = xr.load_dataset("next.nc")
    xr.testing.assert_allclose(found["cp"], flows.labelled(5, times[4:]), atol=1e-3)
    assert found["cp_std"].max() < 1e-2


def test_taps_are_placed_and_their_readings_become_fields(run, model):
    run("field sensors m --count 3 --within x=1,3 --within y=,0 --out taps.csv")
    places = pd.read_csv("taps.csv")
    assert places["x"].between(1, 3).all()
    assert (places["y"] <= 0).all()
    readings = flows.snapshots(5)[:5].reshape(5, -1)[:, places["tap"]]
    pd.DataFrame(readings, columns=list("abc")).assign(time=range(5)).to_csv("r.csv", index=False)
    run("field reconstruct m r.csv --taps taps.csv --at yaw=5 --out fields.nc")
    found = xr.load_dataset("fields.nc")
    np.testing.assert_allclose(found["cp"], model.reconstruct(readings, places["tap"], 5))
    np.testing.assert_array_equal(found["time"], range(5))
    assert "2 taps" in run("field reconstruct m r.csv --taps 1,2 --at yaw=5 --out f.nc", 2).stderr
    assert "two ends" in run("field sensors m --count 3 --within x=1", 2).stderr


def test_the_report_gives_the_horizon_and_the_taps(model):
    predictability, taps = forecast_sections(model)
    assert "stays under half" in predictability.text
    np.testing.assert_array_equal(taps.table.index, model.sensors(6, 5))
    errors = taps.figure.axes[1].lines[0].get_ydata()
    assert errors[0] > 10 * errors[-1]
