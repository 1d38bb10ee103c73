"""Units and names of the tables that commands read."""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxsurr as js

RAD_S = np.pi / 30


def csv(text):
    return pd.read_csv(io.StringIO(text))


@pytest.fixture(scope="module")
def engine():
    """Its least fuel is at p = speed / 2000 bar."""
    rows = js.design({"speed": (1000, 3000), "p": (0.2, 2)}, 30, method="sobol")
    rows = rows.eval("fuel = 1 + (p - speed / 2000) ** 2")
    rows.attrs["units"] = {"speed": "rpm", "p": "bar", "fuel": "g/s"}
    return js.fit(rows, response="fuel", inputs="all", model="polynomial", degree=2)


@pytest.mark.parametrize("header", ["speed,p\nrad/s,kPa", "speed [rad/s],p [kPa]"])
def test_predict_converts_and_states_the_tables_units(run, engine, header):
    js.save(engine, "m")
    Path("new.csv").write_text(f"{header}\n{2000 * RAD_S},150\n{2000 * RAD_S},-999\n")
    result = csv(run("predict m new.csv --missing=-999").stdout)
    assert result["fuel"].tolist() == pytest.approx([1.25, np.nan], nan_ok=True)
    assert result["p [kPa]"].tolist() == pytest.approx([150, np.nan], nan_ok=True)


def test_a_predicted_file_keeps_the_units_and_can_be_predicted_again(run, engine):
    js.save(engine, "m")
    Path("new.csv").write_text("speed,p\nrpm,kPa\n2000,150\n")
    run("predict m new.csv --out first.csv")
    assert list(pd.read_csv("first.csv"))[:3] == ["speed [rpm]", "p [kPa]", "fuel"]
    assert csv(run("predict m first.csv").stdout)["fuel"][0] == pytest.approx(1.25)


@pytest.mark.parametrize("line", ["predict m new.csv", "optimize m --minimize fuel --at new.csv"])
def test_a_unit_of_another_kind_is_refused(run, engine, line):
    js.save(engine, "m")
    Path("new.csv").write_text("speed,p\nkg/h,bar\n2000,1\n")
    message = run(line, status=2).stderr
    assert "kg/h" in message
    assert "rpm" in message


@pytest.mark.parametrize("at", ["at.csv", f"'speed [rad/s]={2400 * RAD_S}'"])
def test_optimize_converts_its_operating_points(run, engine, at):
    js.save(engine, "m")
    Path("at.csv").write_text(f"speed\nrad/s\n{2400 * RAD_S}\n")
    best = csv(run(f"optimize m --minimize fuel --at {at}").stdout)
    assert js.data.column(best, "p")[0] == pytest.approx(1.2, abs=1e-3)


def test_a_calibration_table_takes_axes_in_other_units(run):
    rows = js.design({"a [bar]": (0, 1), "b": (0, 1), "c": (0, 1)}, 64, method="sobol")
    rows["y"] = (rows["c"] - rows["a [bar]"]) ** 2
    js.save(js.fit(rows, response="y", inputs="all", model="polynomial", degree=2), "m")
    written = run("optimize m --minimize y --at 'a [kPa]=40,60' --at b=0.5 --table c").stdout
    assert csv(written)["0.5"].tolist() == pytest.approx([0.4, 0.6], abs=1e-3)


def test_units_pass_from_operating_points_through_plan_and_runs_to_the_model(run, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("doubling.py").write_text("def f(row): return {'y': row['maf'] + row.get('maf', 0)}")
    Path("points.csv").write_text("maf,speed\nkg/h,rpm\n60,1500\n")
    run("design maf=+-10% --runs 8 --method sobol --around points.csv --out plan.xlsx")
    for options in ("--out runs.csv", "--vectorize --out more.csv"):
        run(f"evaluate plan.xlsx --function doubling:f {options}")
    assert js.read_table("runs.csv").equals(js.read_table("more.csv"))
    run("fit runs.csv --response y --inputs maf --model polynomial --out m")
    assert js.load("m").predict({"maf [g/s]": 60 / 3.6}) == pytest.approx(120)


def test_a_limit_curve_and_earlier_runs_are_converted(run):
    Path("top.csv").write_text("speed,p\nrpm,kPa\n1000,100\n3000,100\n")
    limits = "speed=1000,3000 'p [bar]=0,2' --runs 8 --method sobol"
    plan = csv(run(f"design {limits} --below top.csv").stdout)
    assert 0.8 < plan["p [bar]"].max() <= 1
    first = csv(run(f"design {limits}").stdout)
    pd.DataFrame({"speed": first["speed"], "p [kPa]": 100 * first["p [bar]"]}).to_csv("old.csv")
    more = csv(run(f"design {limits} --extend old.csv").stdout)
    assert not set(more["speed"]) & set(first["speed"])


def test_a_study_starts_from_runs_in_another_unit():
    start = {"p [kPa]": np.linspace(0, 100, 8), "y": np.linspace(0, 1, 8)}
    limits = {"p [bar]": (0, 1)}
    options = {"response": "y", "target": 1, "budget": 8, "model": "polynomial"}
    study = js.refine(dict, limits, start=start, **options)
    assert study.model.predict({"p [bar]": 0.5}) == pytest.approx(0.5)


def test_names_read_a_table_without_a_header(run):
    rows = pd.read_csv("t.csv")
    rows.to_csv("bare.csv", index=False, header=False)
    rows[["x0"]][:2].to_csv("x0.csv", index=False, header=False)
    assert "--names" in run("fit bare.csv --response y --inputs all --out m", status=2).stderr
    run("fit bare.csv --names x0,x1 --names y --response y --inputs all --model polynomial --out m")
    assert js.load("m").metrics.rows == len(rows)
    assert run("predict m bare.csv --names x0,x1,y").stdout == run("predict m t.csv").stdout
    for line in (
        "optimize m --minimize y --at x0.csv --names x0",
        "design x1=0,1 --runs 1 --method sobol --around x0.csv --names x0",
        "evaluate x0.csv --names x0 -- echo z = {x0}",
    ):
        assert csv(run(line).stdout)["x0"].tolist() == pytest.approx(rows["x0"][:2].tolist())


def test_cycle_reads_a_trace_without_a_header(run, engine):
    js.save(engine, "m")
    Path("trace.csv").write_text("0,2000,1\n10,2000,1\n")
    assert "Total          10 g" in run("cycle m trace.csv --names time_s,speed,p").stdout


@pytest.mark.filterwarnings("ignore::jaxsurr.DataWarning")
def test_info_shows_the_digits_of_a_narrow_range(run):
    rows = {"p": np.linspace(101_300, 101_340, 9), "fixed": 5.0, "y": np.arange(9)}
    js.save(js.fit(rows, response="y", inputs="all", model="polynomial"), "m")
    assert "p, 101300 to 101340\n" in run("info m").stdout
    assert "fixed, 5 to 5\n" in run("info m").stdout
