import io
from pathlib import Path

import pandas as pd
import pytest

import jaxsurr as js
from tests.deploy.test_forces import body
from tests.tables import fitted, table


def test_from_a_table_to_a_calibration_and_an_export(run):
    header, *lines = table().eval("nox = 2 - x1").to_csv(index=False).splitlines()
    Path("t.csv").write_text("\n".join([header, "rpm,-,g/s,kg/h", *lines]))
    run("fit t.csv --response y,nox --inputs all --model polynomial --out m --report r.html")
    assert "nox [kg/h]" in Path("r.html").read_text("utf-8")
    assert run("predict m t.csv").stdout.startswith("x0,x1,y,y_std,nox,nox_std,inside\n")
    indices = pd.read_csv(io.StringIO(run("sensitivity m").stdout), index_col=[0, 1])
    assert indices["total"]["nox", "x1"] > 0.99

    run("optimize m --minimize y --limit nox=,1.3 --at x0=0.2:0.8:0.2 --out best.csv")
    best = pd.read_csv("best.csv")
    assert best["x0"].tolist() == [0.2, 0.4, 0.6, 0.8]
    assert best["x1"].tolist() == pytest.approx([0.7] * 4, abs=1e-5)
    assert "agrees with Python" in run("export m m.onnx --response nox").stdout

    pd.DataFrame({"time_s": [0, 36], "x0": 0.5, "x1": 0.5}).to_csv("trace.csv", index=False)
    assert "--response" in run("cycle m trace.csv", status=2).stderr
    assert "Total          15 g" in run("cycle m trace.csv --response nox --report c.html").stdout
    assert "comes to 15 g" in Path("c.html").read_text("utf-8")


def test_a_calibration_table_over_two_axes(run):
    rows = js.design(dict.fromkeys("abc", (0, 1)), 100).eval("y = (c - a * b)**2")
    js.save(js.fit(rows, response="y", inputs="all", model="polynomial"), "m")
    written = run("optimize m --minimize y --at a=0.5,0.8,3 --at b=0.5,0.6 --table c").stdout
    header, first, _, last = (line.split(",") for line in written.splitlines())
    assert header == ["a \\ b", "0.5", "0.6"]
    assert list(map(float, first)) == pytest.approx([0.5, 0.25, 0.3], abs=1e-3)
    assert last[1] == "outside the data"


def test_export_compresses(run):
    js.save(fitted("matern52"), "m")
    assert "100 to 8 centres" in run("export m small.onnx --centres 8").stdout


def test_each_option_of_export_goes_to_the_files_that_it_suits(run):
    js.save(fitted("polynomial"), "m")
    printed = run("export m m.c m.fmu --precision float32 --platform source --fmi 3").stdout
    assert "float m_predict(const float *x);" in Path("m.h").read_text()
    assert "FMI            3.0\nBinaries       none" in printed


def test_a_field_goes_to_onnx_and_its_forces_to_c(run):
    js.save(body("three cases"), "m")
    printed = run("export m car.onnx car.c").stdout
    assert "car.onnx: x to y, the mean field" in printed
    assert "from p and wallShearStress, summed exactly" in printed
    assert "by up to" in run("field force m --at a=0 --export f.c --precision float32").stderr
    assert "not for a field model" in run("export m car.c --centres 5", status=2).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("export m t.csv", ".c, .fmu, .onnx"),
        ("export m m.c --platform win64", "--platform is for a .fmu file"),
        ("fit t.csv --response y --inputs all --out n --report t.csv", ".html"),
        ("optimize m --minimize y --at x0=1:0:1", "first:last:step"),
        ("optimize m --minimize y --at x0=0.5 --table x1", "two inputs"),
    ],
)
def test_mistakes_are_one_message(run, line, message):
    js.save(fitted("polynomial"), "m")
    assert message in run(line, status=2).stderr
