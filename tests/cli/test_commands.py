import io
import re

import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr.cli import _console
from tests.tables import fitted, table

FIT = "fit t.csv --response y --inputs x0,x1 --out m"


def csv(text):
    return pd.read_csv(io.StringIO(text))


def test_fit_info_and_predict(run):
    report = run(FIT).stdout
    assert fitted("auto").description in report
    assert run("info m").stdout == report
    predicted = csv(run("predict m t.csv").stdout)
    assert list(predicted) == ["x0", "x1", "y", "y_std", "inside"]
    assert np.array_equal(predicted["y"], fitted("auto").predict(table()))
    assert np.array_equal(predicted["y_std"], fitted("auto").std(table()))
    assert predicted["inside"].all()


def test_incomplete_rows_keep_their_place_in_predict(run, tmp_path):
    js.save(fitted("polynomial"), "m")
    (tmp_path / "new.csv").write_text("X1;x0;note\n0,5;0,5;a\n;;\n;0,25;b\n-999;0,5;c\n9;9;d\n")
    result = run("predict m new.csv --missing=-999")
    lines = result.stdout.splitlines()
    assert lines[2:4] == ["0.25,,,,", "0.5,,,,"]
    assert [line.split(",")[-1] for line in lines] == ["inside", "True", "", "", "False"]
    assert "2 of 4 rows have an empty input" in result.stderr
    assert "1 of 4 rows are outside" in result.stderr


@pytest.mark.parametrize("path", ["new.parquet", "new.csv"])
def test_predict_finds_a_code_that_was_stored_as_float32(run, path):
    js.save(fitted("polynomial"), "m")
    rows = table()[:3].astype("float32")
    rows.loc[1, "x0"] = -999.9
    rows.to_parquet("new.parquet")
    rows.astype(float).to_csv("new.csv", index=False)  # as -999.9000244140625
    result = run(f"predict m {path} --missing=-999.9")
    assert csv(result.stdout)["y"].isna().tolist() == [False, True, False]
    assert "1 of 3 rows have an empty input" in result.stderr


def test_rows_are_counted_named_and_excluded_as_the_file_numbers_them(run):
    rows = table()
    rows.loc[5, "x0"], rows.loc[39, "y"] = np.nan, -999
    rows.loc[60, "y"] += 0.5
    rows.to_csv("t.csv", index=False)
    assert "in row 41" in run(FIT, status=2).stderr
    result = run(f"{FIT} --model matern52 --exclude 41,90-99")
    assert "Warning: t.csv: left out 1 of 89 rows" in result.stderr
    assert re.search(r"Suspect rows +62 ", result.stdout)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--model matern32 --trend linear --shared-scale --noise 0.02", "one length scale, linear"),
        (
            "--model rbf-gaussian --interpolate --width 0.05 --degree 1",
            "width 0.05, polynomial of degree 1",
        ),
        ("--model hrbf-thinplate --centres 9 --ordered", "in blocks"),
        ("--model polynomial --groups x0", "one group at a time"),
    ],
)
def test_options_reach_the_fit(run, options, expected):
    assert expected in run(f"{FIT} {options}").stdout


def test_compare(run):
    table(30, seed=1).to_csv("v.csv", index=False)
    text = run(
        "compare t.csv --response y --inputs all --validation v.csv --external v.csv --out m"
    ).stdout
    assert len(text.splitlines()) == 11
    assert f"Best: {js.load('m').name}" in text
    assert (
        "Every candidate" in run("compare t.csv --response y --inputs all --signs x1=-", 2).stderr
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit t.csv --response y --out m", "'x0', 'x1'"),
        ("fit absent.csv --response y --inputs x0 --out m", "absent.csv"),
        ("fit t.csv --response y --inputs x0 --out t.csv", "Not replacing t.csv"),
        (f"{FIT} --model cubic", "no model 'cubic'"),
        (f"{FIT} --exclude 1", "no data in row 1"),
        (f"{FIT} --exclude seven", "row numbers"),
        (f"{FIT} --missing lots", "takes numbers"),
        ("predict t.csv t.csv", "not a jaxsurr model"),
        ("compare t.csv --response y --inputs all --signs x0", "name=value"),
    ],
)
def test_an_input_error_is_one_line_and_status_2(run, line, message):
    result = run(line, status=2)
    assert message in result.stderr
    assert (result.stdout, len(result.stderr.splitlines())) == ("", 1)


def test_long_work_reports_progress(run, monkeypatch):
    monkeypatch.setattr(_console, "QUIET_SECONDS", 0)
    assert "averaging the structures" in run(FIT).stderr


def test_demo(run):
    error, spread = re.search(r"RMSE ([\d.]+), where .* is ([\d.]+)", run("demo").stdout).groups()
    assert float(error) < 0.03 * float(spread)
