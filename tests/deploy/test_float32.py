"""C in float32, whose error is measured and stated."""

import ctypes
import re
import shutil
import subprocess

import numpy as np
import pytest

import jaxsurr as js
from tests.deploy.test_export import STRICT, called, library
from tests.dynamic.test_handover import KEPT
from tests.lagging import INPUTS, record
from tests.tables import fit, fitted, points, table

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
NO_DOUBLES = ["-Wdouble-promotion", "-Wfloat-conversion"]


def stated(header, name):
    return float(re.search(rf"(\S+) in {name}\n", header.read_text())[1])


def test_the_stated_error_holds_at_other_points(tmp_path):
    model = fitted("matern32")
    result = js.export(model, tmp_path / "m.c", precision="float32")
    assert "double" not in (tmp_path / "m.c").read_text() + (tmp_path / "m.h").read_text()
    built = library(tmp_path / "m.c", *NO_DOUBLES)
    x = points(5000)
    x = x[model.inside(x)]
    off = np.abs(called(built.m_predict, x.astype("f"), ctypes.c_float) - model.predict(x)).max()
    assert off < result.differences["y"] < 10 * off
    assert stated(tmp_path / "m.h", "y") == pytest.approx(result.differences["y"], rel=0.06)
    assert "Off by up to" in str(result)


def test_weights_that_cancel_are_refused_until_they_are_compressed(tmp_path):
    model = fit(table(150, 0), "matern52")
    with pytest.raises(js.InputError, match=r"not small beside.*compress"):
        js.export(model, tmp_path / "m.c", precision="float32")
    assert not any(tmp_path.iterdir())
    small = js.compress(model, centres=16).model
    result = js.export(small, tmp_path / "m.c", precision="float32")
    assert result.differences["y"] < 0.4 * small.metrics.held_out_rmse


def test_rows_stay_inside_and_levels_are_found(tmp_path):
    rows = table().assign(
        x0=lambda t: 101_325 + 900 * t.x0, gap=lambda t: 0.1 + 0.2 * (t.index % 3)
    )
    model = js.fit(rows, response="y", inputs="all", categorical=["gap"], model="polynomial")
    js.export(model, tmp_path / "m.c", precision="float32")
    built = library(tmp_path / "m.c", *NO_DOUBLES)
    x = model.points.astype("f")
    assert called(built.m_inside, x, ctypes.c_int).all()
    found = called(built.m_predict, x, ctypes.c_float)
    np.testing.assert_allclose(found, model.predict(model.points), atol=1e-3)
    unknown = np.array([[*x[0, :2], 0.2], [np.nan, *x[0, 1:]]], "f")
    assert not called(built.m_in_range, unknown, ctypes.c_int).any()
    assert np.isnan(called(built.m_predict, unknown, ctypes.c_float)).all()


@pytest.mark.slow
def test_a_dynamic_model(tmp_path):
    model = js.load(KEPT)["wall_K"]
    result = js.export(model, tmp_path / "m.c", precision="float32")
    command = ["cc", *STRICT, *NO_DOUBLES, "-shared", "-fPIC", "m.c", "-o", "m.so", "-lm"]
    subprocess.run(command, cwd=tmp_path, check=True)
    built = ctypes.CDLL(tmp_path / "m.so")
    x = record(7, 200)[INPUTS].to_numpy()
    rounded, y = np.ascontiguousarray(x, "f"), np.empty((len(x), 1), "f")
    state = np.empty(2 * model.state_size + 16, "f")
    built.m_start(state.ctypes, rounded[0].ctypes)
    for sample, row in zip(rounded, y, strict=True):
        built.m_step(state.ctypes, sample.ctypes, row.ctypes)
    assert 0 < np.abs(y[:, 0] - model.predict(x)).max() < result.differences["wall_K"]


def test_a_steady_state_is_one_loop_over_its_networks(tmp_path):
    assert js.export(js.load(KEPT).steady["wall_K"], tmp_path / "m.c").error < 1e-12
    assert (tmp_path / "m.c").read_text().count("sqrt(") < 30  # 24 a network, of which there are 15


def test_the_stated_error_holds_where_a_response_spans_decades(tmp_path):
    random = np.random.default_rng(2)
    x = random.random((100, 6))
    y = np.exp(x @ [4, 3, 2, 2, 1, 0] + random.normal(0, 0.05, 100))
    model = js.fit({**dict(enumerate(x.T)), "y": y}, response="y", inputs="all")
    model = js.compress(model, centres=25).model
    result = js.export(model, tmp_path / "m.c", precision="float32")
    new = random.uniform(x.min(axis=0), x.max(axis=0), (30_000, 6)).astype("f")
    new = new[model.inside(new)]
    found = called(library(tmp_path / "m.c").m_predict, new, ctypes.c_float)
    assert np.abs(found - model.predict(new.astype(float))).max() < result.differences["y"]


def test_a_large_offset_excuses_no_error(tmp_path):
    a, b, c, noise = np.random.default_rng(0).random((4, 100))
    y = 101_325 + 0.5 * (np.sin(3 * a) + b * c) + 0.005 * noise
    model = js.fit({"a": a, "b": b, "c": c, "y": y}, response="y", inputs="all", model="matern52")
    with pytest.raises(js.InputError, match="not small beside"):
        js.export(model, tmp_path / "m.c", precision="float32")


def test_levels_that_float32_cannot_tell_apart_are_named(tmp_path):
    rows = table().assign(batch=lambda t: 20_240_103 + t.index % 3)
    model = js.fit(rows, response="y", inputs="all", categorical="batch", model="polynomial")
    with pytest.raises(js.InputError, match="levels of 'batch' are the same"):
        js.export(model, tmp_path / "m.c", precision="float32")
