import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jaxsurr as js
from tests import tables
from tests.flows import YAW, X, labelled, mean, snapshots

FILES = "yaw_10.nc yaw_2.5.nc yaw_5.nc"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for yaw in YAW:
        case = labelled(yaw)
        case.to_dataset().assign(lift=case[:, 3, 6].drop_vars(["x", "y"])).to_netcdf(
            f"yaw_{yaw}.nc"
        )


@pytest.mark.parametrize("suffix", ["nc", "h5", "npz", "npy"])
def test_fit_and_predict(run, suffix):
    described = run(f"field fit {FILES} --condition yaw --out m").stdout
    assert "interior" in described
    assert run("info m").stdout == described
    run(f"field predict m --at yaw=7.5 --snapshots 3 --out mean.{suffix}")
    written = js.read_field(f"mean.{suffix}", None if suffix == "npy" else "cp")
    np.testing.assert_allclose(next(iter(written.values())), mean(7.5))
    if suffix != "npy":
        np.testing.assert_array_equal(written["x"], X)
        assert written["yaw"] == 7.5


@pytest.mark.parametrize("condition", ["yaw", "yaw=2.5,5,10"])
def test_a_condition_keeps_the_unit_that_its_files_state(run, tmp_path, condition):
    for name, yaw in zip("abc", YAW, strict=True):
        labelled(yaw).assign_coords(yaw=((), yaw, {"units": "deg"})).to_netcdf(f"{name}.nc")
    labelled(7.5).assign_coords(yaw=((), np.radians(7.5), {"units": "rad"})).to_netcdf("d.nc")
    result = run(f"field fit a.nc b.nc c.nc --condition {condition} --out m")
    assert "yaw [deg]" in result.stdout
    run(f"field predict m --at yaw[rad]={np.radians(7.5)} --out mean.nc")
    written = xr.load_dataset("mean.nc")
    np.testing.assert_allclose(written["cp"], mean(7.5))
    assert written["yaw"].attrs == {"units": "deg"}
    if condition == "yaw":
        run("field fit a.nc b.nc c.nc --condition yaw --out m --report r.html --truth d.nc")
        assert "test case is 0.00% off" in (tmp_path / "r.html").read_text("utf-8")


def test_discard_for_each_file(run):
    for count, yaw in enumerate(YAW):
        np.save(f"{count}.npy", np.vstack([np.zeros((count, 20, 12)), snapshots(yaw)]))
    run("field fit 0.npy 1.npy 2.npy --condition yaw=2.5,5,10 --discard 0,1,2 --out m")
    np.testing.assert_allclose(js.load("m").predict(7.5), mean(7.5))


def test_several_conditions_at_once(run):
    run(f"field fit {FILES} --condition yaw=10,2.5,5 --model vae --epochs 2 --out m")
    result = run("field predict m --at yaw=7.5,12 --out mean.nc")
    assert "1 of 2 condition(s) are outside" in result.stderr
    written = xr.load_dataset("mean.nc")
    assert list(written) == ["cp", "cp_std", "cp_rms", "inside"]
    assert written["cp"].attrs == {"units": "1"}
    assert written["inside"].values.tolist() == [True, False]


def test_a_report_on_a_test_case_and_a_file_for_paraview(run, tmp_path):
    np.save("true.npy", mean(7.5))
    run(f"field fit {FILES} --condition yaw --out m --report r.html --truth true.npy --at yaw=7.5")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "test case is 0.00% off" in page
    assert "<h2>Spectra</h2>" in page
    run("field predict m --at yaw=7.5 --out mean.vtu")
    written = js.read_field("mean.vtu", "cp")["cp"]
    np.testing.assert_allclose(np.sort(written), np.sort(mean(7.5), axis=None))


def test_folders_of_scattered_points_with_forces(run, tmp_path):
    x, y = np.random.default_rng(0).random((2, 100))
    for yaw in (2.5, 10):
        for time in range(16):
            (folder := tmp_path / f"yaw_{yaw}" / "surfaces" / str(time)).mkdir(parents=True)
            p = yaw * y + np.sin(3 * x - np.pi * time / 2)
            pd.DataFrame({"x": x, "y": y, "p": p}).to_csv(folder / "plane.csv", index=False)
    fitted = run("field fit yaw_10/surfaces yaw_2.5/surfaces --condition yaw --grid 9,8 --out m")
    assert "p on 9 x, 8 y" in fitted.stdout
    assert "yaw 2.5 to 10" in fitted.stdout
    time = np.arange(-1, 17, 0.5)
    pd.DataFrame({"Time": time, "Cs": np.sin(np.pi * time / 2)}).to_csv("f.csv", index=False)
    peaks = pd.read_csv(io.StringIO(run("field spectra yaw_10 --forces f.csv --signal Cs").stdout))
    assert peaks.set_index("signal")["strouhal"]["Cs"] == pytest.approx(0.25, abs=0.005)


def test_one_file_of_steady_cases(run):
    at = np.random.default_rng(0).uniform(2, 10, (30, 2))
    np.savez("all.npz", p=[mean(a) + b for a, b in at], params=at)
    run("field fit all.npz --steady --condition params --out m")
    run("field predict m --at params_1=6,params_2=5 --out p.npy")
    np.testing.assert_allclose(np.load("p.npy"), mean(6) + 5, atol=1e-3)


def test_a_condition_in_a_name_is_read_whole(run):
    np.save("re_1.5e6.npy", snapshots(5))
    run("field fit re_1.5e6.npy --condition re --out m")
    assert js.load("m").cases.values.tolist() == [[1.5e6]]


def test_spectra(run, tmp_path):
    run(f"field fit {FILES} --condition yaw --latents 2 --out m")
    peaks = pd.read_csv(io.StringIO(run("field spectra yaw_5.nc --model m --signal lift").stdout))
    assert peaks["signal"].unique().tolist() == ["z1", "z2", "lift"]
    np.testing.assert_allclose(peaks[peaks["height"] == 1][["strouhal", "dmd"]], 0.2, atol=0.004)
    np.save("bare.npy", snapshots(5))
    power = pd.read_csv(io.StringIO(run("field spectra bare.npy --dt 0.5 --power").stdout))
    assert power.set_index("strouhal")["z1"].idxmax() == pytest.approx(0.1, abs=0.002)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"field fit {FILES} --condition yaw=2.5,5,10 --out new", "not in the order of the files"),
        (f"field fit {FILES} --condition pitch --out new", "yaw_10.nc has no 'pitch'"),
        (f"field fit {FILES} --condition yaw=a --out new", "written as"),
        (f"field fit {FILES} --condition yaw --out yaw_5.nc", "Not replacing"),
        (f"field fit {FILES} --condition yaw --epochs 5 --out new", "--model vae"),
        (f"field fit {FILES} --condition yaw --discard 1,x --out new", "number of snapshots"),
        (f"field fit {FILES} --condition yaw --truth yaw_5.nc --out new", "--report"),
        ("field spectra yaw_5.nc --at yaw=5", "--model"),
        ("field spectra yaw_5.nc --forces f.csv", "needs --signal"),
        ("field predict m --at yaw=5 --out mean.txt", "is written as"),
        ("field predict m --at yaw=5 --out t.csv/mean.nc", "Cannot write"),
        ("field predict m --at yaw=5,speed=30 --out mean.nc", "no condition 'speed'"),
        ("field predict m --at yaw --out mean.nc", "needs values"),
        ("field predict response --at yaw=5 --out mean.nc", "is a response model"),
        ("predict m table.csv", "is a field model"),
        ("field spectra yaw_5.nc --signal drag", "The signals are 'lift'"),
    ],
)
def test_mistakes_are_one_message(run, line, message):
    run(f"field fit {FILES} --condition yaw --out m")
    js.save(tables.fitted("polynomial"), "response")
    assert message in run(line, status=2).stderr
