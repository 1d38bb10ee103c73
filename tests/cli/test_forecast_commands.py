import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jaxsurr as js
from jaxsurr.data import as_pyvista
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


def test_channels_keep_their_names_and_units_and_vtk_names_are_round(run):
    u = flows.labelled(5, 0.1 * np.arange(80)).assign_attrs(units="m/s")
    case = xr.Dataset({"u": u, "v": (u**2).assign_attrs(units="m/s")})
    js.save(js.fit_field([case], {"yaw": [5]}), "m")
    case.isel(time=slice(12)).to_netcdf("h.nc")
    run("field forecast m h.nc --steps 3 --out next.nc")
    found = xr.load_dataset("next.nc")
    assert {n: v.units for n, v in found.items()} == dict.fromkeys(
        ["u", "v", "u_std", "v_std"], "m/s"
    )
    xr.testing.assert_allclose(found["v"], case["v"][12:15], atol=0.02)
    pytest.importorskip("pyvista")
    names = as_pyvista(found[["u"]], ("x", "y")).point_data.keys()
    assert names == ["u_1.2", "u_1.3", "u_1.4"]


def test_the_commands_follow_a_mesh_that_changes_shape(run):
    pyvista = pytest.importorskip("pyvista")
    meshes = [pyvista.Plane(i_size=size, i_resolution=6, j_resolution=2) for size in (1, 2)]
    t, cell = np.ogrid[:40, :12]
    case = np.sin(cell - 0.7 * t)
    js.save(js.fit_field([case, case], {"size": [1, 2]}, mesh=meshes), "m")
    np.save("h.npy", case[:20])
    run("field forecast m h.npy --at size=1.5 --steps 2 --out next.vtp")
    run("field sensors m --count 2 --at size=2 --within x=0.6, --out taps.csv")
    places = pd.read_csv("taps.csv")
    np.testing.assert_allclose(places["x"], meshes[1].cell_centers().points[places["tap"], 0], 1e-6)
    pd.DataFrame(case[:3, places["tap"]], columns=places["tap"]).to_csv("r.csv", index=False)
    run("field reconstruct m r.csv --taps taps.csv --at size=1.5 --out found.vtp")
    for name, true in (("next.vtp", case[20]), ("found.vtp", case[0])):
        mesh = pyvista.read(name)
        assert mesh.bounds[1] == pytest.approx(0.75)
        np.testing.assert_allclose(mesh["field_0"], true, atol=0.1)
