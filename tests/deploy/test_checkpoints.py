import json
from pathlib import Path

import numpy as np
import pytest

import jaxsurr as js
from tests.tables import MODELS, fit, fitted, points, table
from tests.test_package import run

# Written once by the release that introduced their format, and never again.
KEPT = sorted(Path(__file__).parent.glob("checkpoints/*/*.model"))


def test_a_fresh_process_predicts_bit_for_bit(tmp_path):
    models = {name: fitted(name) for name in MODELS}
    models["interpolant"] = fit(table(noise=0), "rbf-thinplate", interpolate=True)
    for name, model in models.items():
        js.save(model, tmp_path / name)
    results = "[m.predict(x[0]), m.std(x[0]), *m.predict(x), *m.std(x), *m.inside(x) * 1.0]"
    code = f"""
import json, sys, numpy as np, jaxsurr as js
x = np.array({points(20).tolist()})
print(json.dumps([{results} for m in map(js.load, {list(models)})]))
assert not {{"gpjax", "flax", "pandas", "orbax.checkpoint"}} & set(sys.modules)
"""
    expected = [eval(results, {"m": model, "x": points(20)}) for model in models.values()]
    assert json.loads(run(code, cwd=tmp_path)) == expected


def test_everything_survives_and_can_be_saved_over_itself(tmp_path, model):
    js.save(model, tmp_path / "m")
    js.save(js.load(tmp_path / "m"), tmp_path / "m")
    loaded = js.load(str(tmp_path / "m"))
    assert loaded.summary == model.summary
    assert loaded.residuals.equals(model.residuals)


def test_a_checkpoint_does_not_say_where_it_was_written(tmp_path):
    js.save(fitted("polynomial"), tmp_path / "private-folder" / "m")
    contents = [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()]
    assert b"private-folder" not in b"".join(contents)


def test_a_loaded_model_outlives_its_replacement(tmp_path):
    js.save(fitted("matern52"), tmp_path / "m")
    loaded = js.load(tmp_path / "m")
    js.save(fitted("polynomial"), tmp_path / "m")
    assert loaded.std([0.5, 0.5]) == fitted("matern52").std([0.5, 0.5])


@pytest.mark.parametrize("part", ["mean", "details"])
@pytest.mark.parametrize("damage", ["cut", "flipped"])
def test_damage_is_refused_by_name(tmp_path, part, damage):
    js.save(fitted("matern52"), tmp_path / "nox.model")
    files = [file for file in tmp_path.glob(f"*/*/{part}/**/d/*") if file.is_file()]
    for file in files:
        content = bytearray(file.read_bytes())
        content[len(content) // 2] ^= 1
        file.write_bytes(content[:20] if damage == "cut" else content)
    with pytest.raises(js.InputError, match=r"nox\.model is damaged"):
        js.load(tmp_path / "nox.model").std([0.5, 0.5])


def test_other_things_are_not_loaded_or_saved(tmp_path):
    with pytest.raises(js.InputError, match="no model at"):
        js.load(tmp_path / "absent")
    with pytest.raises(js.InputError, match="not a jaxsurr model"):
        js.load(__file__)
    with pytest.raises(js.InputError, match="fitted model and then a path"):
        js.save("nox.model", fitted("polynomial"))


def test_each_kind_has_a_kept_checkpoint():
    assert {js.load(path).name.split("-")[0] for path in KEPT} == {
        *("auto", "matern32", "matern52", "rbf", "hrbf", "polynomial")
    }


@pytest.mark.parametrize("path", KEPT, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_kept_checkpoints_open_whole(path):
    model, expected = js.load(path), json.loads(path.with_suffix(".json").read_text("utf-8"))
    np.testing.assert_allclose(model.predict(expected["x"]), expected["mean"], rtol=1e-8)
    np.testing.assert_allclose(model.std(expected["x"]), expected["std"], rtol=1e-5)
    assert model.inside(expected["x"]).tolist() == expected["inside"]
    assert model.description == expected["description"]
    assert model.metrics.held_out_rmse == expected["held_out_rmse"]
    assert list(model.outliers) == expected.get("outliers", [])
    assert len(model.residuals) == model.metrics.rows + len(model.outliers)
    assert model.units == expected.get("units", {})
    assert model.levels == expected.get("levels", {})
    assert model.inside(model.typical)


def test_a_kept_checkpoint_of_several_responses_opens_whole():
    path = Path(__file__).parent / "checkpoints/format-2/several.models"
    models, expected = js.load(path), json.loads(path.with_suffix(".json").read_text("utf-8"))
    assert models.responses == expected["responses"]
    np.testing.assert_allclose(models.predict(expected["x"]), expected["mean"], rtol=1e-8)
    np.testing.assert_allclose(models.std(expected["x"]), expected["std"], rtol=1e-5)
