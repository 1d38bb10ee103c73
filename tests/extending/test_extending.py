"""A family and a kind of model, each added in one short file, get all that the others have."""

import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxsurr as js
from jaxsurr._surrogate import KINDS
from tests.extending.additive import AdditiveFamily
from tests.extending.power_law import PowerLaw, Powers
from tests.tables import error, fit, points, table
from tests.test_package import ROOT, run

X = 1 + points(60)
NOISE = np.random.default_rng(0).normal(1, 0.001, 60)
MODEL = PowerLaw(["a", "b"], "y", X, 3 * X[:, 0] ** 2 / X[:, 1] * NOISE)


@pytest.mark.parametrize("file", ["additive.py", "power_law.py"])
def test_each_takes_under_60_lines(file):
    assert len(Path(__file__).with_name(file).read_text("utf-8").splitlines()) < 60


def test_a_new_family_is_fitted_compared_and_saved(tmp_path):
    def separable(x):
        return x[:, 0] ** 3 - x[:, 1] ** 2

    (name,) = AdditiveFamily.names
    model = fit(table(function=separable, noise=0.001), name, highest_power=3)
    assert model.description == "Powers up to 3 of each input"
    assert error(model, separable) < 0.001
    result = js.compare(table(), response="y", inputs="all", models=[name, "polynomial"])
    assert set(result.table.index) == {name, "polynomial"}
    js.save(model, tmp_path / "m")
    assert js.load(tmp_path / "m").std([0.5, 0.5]) == model.std([0.5, 0.5])
    with pytest.raises(js.InputError, match="highest_power is a whole number"):
        fit(table(), name, highest_power=50)
    with pytest.raises(js.InputError, match="highest_power does not apply to matern52"):
        fit(table(), highest_power=5)


def test_a_new_familys_options_reach_the_command_line(tmp_path):
    table().to_csv(tmp_path / "t.csv", index=False)
    words = f"fit {tmp_path}/t.csv --response y --inputs all --out {tmp_path}/m --model additive"
    code = f"""
import tests.extending.additive
from jaxsurr.cli import app
app({[*words.split(), "--highest-power", "2"]})
"""
    assert "Powers up to 2 of each" in run(code, cwd=ROOT)


def test_a_new_kind_is_a_jax_function_and_answers_questions():
    np.testing.assert_allclose(jax.grad(MODEL)(np.array([1.5, 1.5])), [6, -3], rtol=0.01)
    (best,) = js.optimize(MODEL, minimize="y", at={"a": 1.5}).to_dict("records")
    assert best["b"] > 1.9
    assert best["y"] == pytest.approx(6.75 / best["b"], rel=0.01)
    assert js.sensitivity(MODEL)["total"].idxmax() == "a"
    trace = {"time": [0.0, 1, 2], "a": [1.5] * 3, "b": [1.5] * 3}
    assert js.replay(MODEL, trace).total == pytest.approx(9, rel=0.01)
    assert len(js.latency(MODEL, samples=5, cold_start=False).times) == 5


def test_a_new_kind_is_saved_alone_or_with_others_and_reported(tmp_path, monkeypatch):
    other = js.fit(
        {"a": X[:, 0], "b": X[:, 1], "z": X.sum(1)}, response="z", inputs="all", model="polynomial"
    )
    for model in (js.ResponseModels([MODEL, other]), MODEL):
        js.save(model, tmp_path / "m")
        np.testing.assert_array_equal(js.load(tmp_path / "m").predict(X), model.predict(X))
    page = js.write_report(MODEL, tmp_path / "m.html").read_text("utf-8")
    assert "A product of powers" in page
    assert "Math.log(x[0])" in page
    monkeypatch.delitem(KINDS, "power law")
    with pytest.raises(js.InputError, match="of kind 'power law'"):
        js.load(tmp_path / "m")


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
@pytest.mark.parametrize("suffix", ["c", "fmu", "onnx"])
def test_a_new_kind_is_exported(suffix, tmp_path):
    assert js.export(MODEL, tmp_path / f"y.{suffix}").error < 1e-12


@pytest.mark.parametrize(
    "mean",
    [
        lambda self, x, xp: xp.sum(x**-2 + abs(x - 1.5) + x**0.5, axis=-1),
        lambda self, x, xp: xp.tanh(x[..., 0]) * x[..., 1] ** 3,
    ],
)
def test_formulas_export_their_powers_and_functions(mean, tmp_path, monkeypatch):
    monkeypatch.setattr(Powers, "mean", mean)
    assert js.export(MODEL, tmp_path / "y.onnx").error < 1e-12
    monkeypatch.setattr(Powers, "mean", lambda self, x, xp: xp.sin(x[..., 0]))
    with pytest.raises(js.InputError, match="uses sin cannot be exported"):
        js.export(MODEL, tmp_path / "y.onnx")
