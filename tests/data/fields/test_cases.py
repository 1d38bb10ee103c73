import numpy as np
import pytest
import xarray as xr

import jaxsurr as js
from tests.flows import YAW, X, Y, fit, labelled, mean, snapshots


def with_middle(case):
    return fit([labelled(2.5), case, labelled(10)])


@pytest.mark.parametrize(
    "change",
    [
        lambda case: case.transpose("y", "x", "time"),
        lambda case: case.isel(y=slice(None, None, -1)),
        lambda case: case.assign_coords(x=case["x"].astype(np.float32)),
        lambda case: case.rename(time="t"),
        lambda case: case.assign_coords(time=np.datetime64("2020") + np.arange(80).astype("m8[s]")),
        lambda case: case.to_dataset().assign(drag=case.mean(["x", "y"])),
        lambda case: case.values.tolist(),
    ],
)
def test_cases_are_aligned(change):
    np.testing.assert_allclose(with_middle(change(labelled(5))).predict(7.5), mean(7.5))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda case: case.assign_coords(x=X + 0.1), "yaw = 5, by 'x', is on another grid"),
        (lambda case: case[:, 1:], r"shape \(19, 12\), not \(20, 12\)"),
        (lambda case: case.rename(y="z"), "lies along 'x', 'z'"),
        (lambda case: case[0], "no time among"),
        (lambda case: case[[0, 1, 1, 2]], "time goes from 0.25 to 0.25 at snapshot 2"),
        (lambda case: case.where(case["time"] != 2), "240 of them in snapshot 8"),
        (lambda case: case.where(case["time"] != 2, np.inf), "inf in snapshot 8"),
        (lambda case: case.where(case["x"] > 0, 9.97e36), r"9.97e\+36 in snapshot 0"),
        (lambda case: case * 1j, "not an array of real numbers"),
        (lambda case: case[:0], r"has shape \(0, 20, 12\)"),
    ],
)
def test_cases_that_do_not_fit_are_named(change, message):
    with pytest.raises(js.InputError, match=message):
        with_middle(change(labelled(5)))


def test_a_cell_masked_in_one_case_is_masked_in_all():
    case = np.ma.masked_array(snapshots(5))
    case[:, 2, 3] = np.ma.masked
    with pytest.warns(js.DataWarning, match="1 cell"):
        field = with_middle(case)
    assert np.argwhere(np.isnan(field.predict(2.5))).tolist() == [[2, 3]]


def test_channels_are_matched_by_name():
    cases = [xr.Dataset({"u": labelled(yaw), "v": -labelled(yaw)}) for yaw in YAW]
    field = fit([cases[0], cases[1][["v", "u"]], cases[2]])
    np.testing.assert_allclose(field.labelled(field.predict(7.5)).sel(channel="v"), -mean(7.5))
    assert field.encode(cases[1], 5).shape == (80, 4)
    assert field.encode(cases[1].isel(time=0), 5).shape == (4,)


def test_every_source_of_areas():
    def area(case, **options):
        return js.fit_field([case], {"yaw": [0]}, steady=True, **options).integral(0)

    ones, radius, angle = np.ones((20, 12)), *np.meshgrid(1 + X / 4, Y / 2, indexing="ij")
    sector = {"x": radius * np.cos(angle), "y": radius * np.sin(angle)}
    weights = xr.DataArray(np.arange(12.0), dims="y")
    assert area(ones, coords={"x": X**2, "y": Y[::-1]}) == pytest.approx(32)
    assert area(ones, coords=[X, Y]) == pytest.approx(8)
    assert area(ones, coords=sector) == pytest.approx(1.5, rel=0.005)
    assert area(ones, weights=0.5) == 120
    assert area(xr.DataArray(ones.T, dims=["y", "x"]), weights=weights) == 20 * 66
    assert area(xr.DataArray(ones, {"cell_area": weights}, ["x", "y"])) == 20 * 66
    with pytest.raises(js.InputError, match="coords have shapes"):
        area(ones, coords={"x": Y, "y": X})
    with pytest.raises(js.InputError, match="not negative"):
        area(ones, weights=-ones)
