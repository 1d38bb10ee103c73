import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import jaxsurr as js
from jaxsurr import plants
from tests.flows import YAW, labelled, mean

COARSE = {"cells": 6, "reynolds": 30, "settling": 25, "snapshots": 2}


def test_a_cylinder_sheds_at_its_known_strouhal_number():
    """Experiments at Re 100 give 0.164, and a drag coefficient near 1.35."""
    flow = plants.wake(
        [0], body=plants.cylinder, reynolds=100, cells=12, margin=12, settling=70, snapshots=120
    ).sel(yaw=0)
    peak = js.spectra(flow, signals={"cs": flow["cs"]}).peaks.query("signal == 'cs'").iloc[0]
    assert peak["strouhal"] == pytest.approx(0.164, rel=0.03)
    assert peak["dmd"] == pytest.approx(0.164, rel=0.03)
    assert float(flow["cd"].mean()) == pytest.approx(1.35, rel=0.1)


def test_opposite_angles_mirror_each_other_and_a_batch_changes_nothing():
    flow = plants.wake([-8, 8], **COARSE).isel(time=-1)
    np.testing.assert_allclose(flow["cp"][0], flow["cp"][1, :, ::-1], atol=0.01)
    assert float(flow["cs"][1]) == pytest.approx(-float(flow["cs"][0]), rel=0.02)
    assert flow["cs"][1] > 0.1
    np.testing.assert_allclose(plants.wake([8], **COARSE)["cp"][0, -1], flow["cp"][1], atol=1e-3)


@pytest.mark.slow
def test_the_study_takes_a_users_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for yaw in YAW:
        labelled(yaw).to_netcdf(f"{yaw}.nc")
    np.save("truth.npy", mean(7.5))
    arguments = ["study", "2.5.nc", "5.nc", "10.nc", "--truth", "truth.npy", "--epochs", "4"]
    monkeypatch.setattr(sys, "argv", arguments)
    runpy.run_path(
        str(Path(__file__).parents[2] / "experiments" / "yawed_wake.py"), run_name="__main__"
    )
    lines = capsys.readouterr().out.splitlines()
    assert next(line for line in lines if line.startswith("POD")).split()[1] == "0.000"
    assert len(list(tmp_path.glob("results/*.png"))) == 4
    assert "test case is 0.00% off" in (tmp_path / "results/yawed_wake.html").read_text("utf-8")
