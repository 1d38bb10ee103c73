"""`jaxsurr cycle` on a bench's files, and what its page says."""

import numpy as np
import pytest
from typer.testing import CliRunner

import jaxsurr as js
from jaxsurr.cli import app
from tests.cycle.test_replay import line, ramp


@pytest.fixture
def cycle(tmp_path, monkeypatch):
    """Runs the command on a model of 100 ppm of dry NOx for each bar."""
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{p},{100 * p}\n" for p in np.linspace(1, 2, 9))
    (tmp_path / "bench.csv").write_text(f"p,NOx_dry\nbar,ppm\n{rows}")
    js.save(js.fit("bench.csv", response="NOx_dry", inputs="p", model="polynomial"), "m")
    return lambda words: CliRunner().invoke(app, f"cycle m {words}", catch_exceptions=False)


def test_a_paused_log_in_other_units(cycle, tmp_path):
    seconds = [*range(11), *range(40, 51)]
    rows = "".join(f"00:{second:02},150,100\n" for second in seconds)
    (tmp_path / "log.csv").write_text(f"time,p [kPa],exhaust [g/s]\n{rows}")
    words = "log.csv"
    for option, value in {"--time-format": "%M:%S", "--max-step": 2, "--dry-to-wet": 0.9}.items():
        refused = cycle(words)
        assert refused.exit_code == 2
        assert option in refused.stderr
        words += f" {option} {value}"
    grams = 0.9 * 150e-6 * 100 * 20 * 46.0055 / 28.96
    assert f"{grams:.4g} g" in cycle(words).stdout


def test_repeated_options_add_up(cycle, tmp_path):
    (tmp_path / "log.csv").write_text("time,boost,exhaust\n0,150,100\n20,150,100\n")
    stated = "--units time=s --units boost=kPa --units exhaust=g/s"
    result = cycle(f"log.csv {stated} --inputs p=boost --dry-to-wet 1")
    assert f"{150e-6 * 100 * 20 * 46.0055 / 28.96:.4g} g" in result.stdout


def test_the_steady_error_is_called_an_rms(tmp_path):
    run = js.replay(line("fuel_g_s"), ramp())
    page = js.write_report(run, tmp_path / "r.html").read_text("utf-8")
    assert f"RMS error is {run.steady_rmse:.3g} g/s" in page
