from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from tests.calibration.engine import fitted, nox_at, points

CALIBRATE = "calibrate m --minimize fuel --axis speed=1000:3400:800 --axis torque=20,120,260"


@pytest.fixture(autouse=True)
def files(run):
    js.save(fitted(), "m")
    points().to_csv("modes.csv", index=False)


def test_from_models_to_files_and_on_from_those(run):
    limit = f"--mean-limit nox@modes=,{nox_at(0.25)} --max-step egr@speed=0.02"
    outputs = "--out a.dcm --out a.xlsx --front front.csv --points 3"
    assert (
        "binding at a price of 120" in run(f"{CALIBRATE} --over modes.csv {limit} {outputs}").stdout
    )
    np.testing.assert_allclose(js.read_maps("a.xlsx")["egr"], 0.25, atol=1e-4)
    assert len(pd.read_csv("front.csv")) == 3

    again = "calibrate m --minimize fuel --axis speed --axis torque --over all=modes.csv"
    run(f"{again} --start a.dcm --lock egr@speed=,1800 --out b.dcm")
    run("maps b.dcm --only egr --out b.csv")
    rows = pd.read_csv("b.csv")
    np.testing.assert_allclose(rows.egr[rows.speed_rpm <= 1800], 0.25, atol=1e-4)
    assert rows.egr[rows.speed_rpm > 1800].mean() < 0.12


def test_an_unmet_limit_is_written_down_and_ends_with_status_1(run):
    result = run(f"{CALIBRATE} --over modes.csv --mean-limit nox=,0 --out a.dcm", status=1)
    assert "Not met: mean nox_g_s" in result.stderr
    assert "* Not met: mean nox_g_s" in Path("a.dcm").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out a.parquet", "written as .dcm"),
        ("--out modes.csv", "would replace the input"),
        ("--front modes.csv", "would replace the input"),
        ("--against nox", "--front"),
        ("--over modes.csv", "two cycles of one name"),
    ],
)
def test_slips_are_refused_before_the_work(run, options, message):
    assert message in run(f"{CALIBRATE} --over modes.csv {options}", status=2).stderr


def test_the_front_at_a_point(run):
    at = "--at speed=2000,torque=100"
    run(f"trade-off m --minimize fuel --against nox {at} --points 4 --out f.csv")
    np.testing.assert_allclose(pd.read_csv("f.csv").egr, [0.1, 0.2, 0.3, 0.4], atol=1e-3)


def test_help_keeps_its_bracketed_units(run):
    text = run("calibrate --help").stdout
    assert text.count("[g/km]") == 2
    assert "\\[" not in text
