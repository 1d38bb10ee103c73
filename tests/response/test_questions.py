"""Several responses, sensitivity, optimisation and compression."""

from functools import cache

import jax
import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from tests.tables import error, fit, fitted, points, rmse, table, truth


@cache
def engine():
    """The least fuel under nox <= 1 is at egr = load, timing = 0.3 + speed / 4."""
    rows = js.design(dict.fromkeys(["speed", "load", "egr", "timing"], (0, 1)), 300)
    rows["fuel"] = rows.load + rows.egr**2 + (rows.timing - 0.3 - rows.speed / 4) ** 2
    rows["nox"] = 1 + rows.load - rows.egr
    return js.fit(rows, response=["fuel", "nox"], inputs="all", model="polynomial")


def test_several_responses_are_each_fitted_as_alone(tmp_path):
    rows = table().assign(z=lambda rows: rows.x0 * rows.x1)
    rows.loc[3, "z"] = np.nan
    with pytest.warns(js.DataWarning, match="1 in 'z'"):
        js.save(js.fit(rows, response=["y", "Z"], inputs="all", model="matern52"), tmp_path / "m")
    models, x = js.load(tmp_path / "m"), points(5)
    assert (models.inputs, models.responses) == (["x0", "x1"], ["y", "z"])
    assert [len(model.residuals) for model in models.values()] == [100, 99]
    assert models.predict(x)[:, 0].tolist() == fitted("matern52").predict(x).tolist()
    assert models.std(x[0])[0] == fitted("matern52").std(x[0])
    np.testing.assert_allclose(jax.jit(lambda m, x: m(x))(models, x), models.predict(x), 1e-5)
    with pytest.raises(js.InputError, match="cannot also be an input"):
        js.fit(rows, response=["y", "z"], inputs=["x0", "z"])
    with pytest.raises(js.InputError, match="same inputs"):
        js.ResponseModels([models["y"], engine()["nox"]])


def test_sobol_indices_of_the_ishigami_function():
    limits = dict.fromkeys("abc", (-np.pi, np.pi))
    rows = js.design(limits, 300).eval("y = sin(a) + 7 * sin(b)**2 + 0.1 * c**4 * sin(a)")
    alone = np.array([(1 + np.pi**4 / 50) ** 2 / 2, 49 / 8, 0])
    together = np.pi**8 / 100 * (1 / 18 - 1 / 50)
    exact = np.c_[alone, alone + together * np.array([1, 0, 1])] / (alone.sum() + together)
    np.testing.assert_allclose(js.sensitivity(fit(rows), limits), exact, atol=0.015)


def test_sensitivity_with_fixed_inputs_one_input_and_no_variance():
    indices = js.sensitivity(engine(), {"load": 0.5, "speed": (0.4, 0.6)})
    np.testing.assert_allclose(indices.loc["nox", "total"], [0, 0, 1, 0], atol=0.01)
    assert js.sensitivity(fit(table(), inputs=["x1"]))["first"].iloc[0] == pytest.approx(
        1, abs=0.01
    )
    assert not js.sensitivity(fit(table().assign(y=1.0))).any(axis=None)
    with pytest.warns(js.DataWarning, match="outside the data"):
        js.sensitivity(engine(), {"egr": (0, 9)})


def test_a_calibration_table_is_the_closed_form():
    at = {"Speed": [0.3, 0.5, 0.7], "load": [0.3, 0.6]}
    best = js.optimize(engine(), minimize="fuel", limits={"nox": (None, 1)}, at=at)
    assert best["status"].tolist() == ["optimal"] * 6
    assert (best["nox"] <= 1).all()
    np.testing.assert_allclose(
        best[["egr", "timing"]], np.c_[best.load, 0.3 + best.speed / 4], atol=1e-3
    )


def test_a_fixed_response_and_limits_on_an_input():
    limits, at = {"nox": 1.1, "timing": (0.6, None)}, pd.DataFrame({"speed": [0.5], "load": [0.5]})
    best = js.optimize(engine(), minimize="fuel", limits=limits, at=at).iloc[0]
    assert (best.egr, best.timing, best.status) == (
        pytest.approx(0.4),
        pytest.approx(0.6),
        "optimal",
    )


def test_what_cannot_be_done_is_marked():
    with pytest.warns(js.DataWarning, match="not met at 1, outside the data at 1"):
        best = js.optimize(
            engine(), minimize="fuel", limits={"nox": (None, 0)}, at={"load": [0.5, 2]}
        )
    assert best["status"].tolist() == ["limits not met", "outside the data"]
    assert best["egr"][0] > 0.98
    assert best.loc[1, ["egr", "fuel"]].isna().all()


@pytest.mark.parametrize("inputs", [2, 6])
def test_the_optimum_stays_inside_and_beats_a_dense_search(inputs):
    x = points(4000, inputs)
    x = x[np.linalg.norm(x - 0.5, axis=1) < 0.25 * np.sqrt(inputs)][:200]
    model = fit(pd.DataFrame(x).assign(y=x @ np.arange(1, inputs + 1)), "polynomial")
    best, dense = js.optimize(model, maximize="y"), points(100_000, inputs, seed=3)
    assert model.inside(best).all()
    assert best["y"][0] >= model.predict(dense[model.inside(dense)]).max()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minimize": None}, "either minimize or maximize"),
        ({"minimize": "feul"}, "Did you mean 'fuel'"),
        ({"limits": {"nox": (2, 1)}}, r"are \(low, high\)"),
        ({"limits": {"egr": (5, 6)}}, "outside its data"),
        ({"at": {"load": [np.nan]}}, "no value"),
        ({"at": dict.fromkeys(["speed", "load"], range(1000))}, "1,000,000 operating points"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(js.InputError, match=message):
        js.optimize(engine(), **{"minimize": "fuel"} | options)


@pytest.mark.parametrize("name", ["auto", "matern32", "hrbf-thinplate"])
def test_compression_reports_its_true_loss_and_survives_saving(name, tmp_path):
    model = fit(table(200, 0.002), name)
    result, x = js.compress(model, centres=6), points(2000)
    js.save(result.model, tmp_path / "m")
    small, lost = js.load(tmp_path / "m"), result.lost["y"]
    assert len(small.formula.weights) == lost.centres == 6
    x = x[model.inside(x)]
    assert rmse(small.predict(x) - model.predict(x)) == pytest.approx(lost.rms, rel=0.3)
    assert small.metrics.held_out_rmse > model.metrics.held_out_rmse
    observed = truth(x) + 0.002 * np.random.default_rng(0).standard_normal(len(x))
    assert np.mean(np.abs(observed - small.predict(x)) < 1.96 * small.std(x)) > 0.9


def test_compression_to_a_budget_of_error():
    result = js.compress(model := fitted("matern52"), error=0.02)
    assert result.lost["y"].centres <= 24
    assert error(result.model) < 1.2 * error(model)
    assert js.compress(model, centres=500).model is model
    with pytest.warns(js.DataWarning, match="grows by"):
        js.compress(model, centres=1, error=0.02)


def switched():
    """A switch, a count and a share. Between levels, the formula would be lower still."""
    random = np.random.default_rng(0)
    rows = {"on": random.random(120) < 0.5, "pilots": random.integers(1, 4, 120)}
    rows["egr"] = random.random(120)
    rows["y"] = 4 * (rows["on"] - 0.6) ** 2 + (rows["pilots"] - 2.4) ** 2 + (rows["egr"] - 0.3) ** 2
    return fit(rows, "polynomial", degree=2)


def test_switches_and_counts_stay_on_their_levels():
    (best,) = js.optimize(switched(), minimize="y").to_dict("records")
    assert (best["on"], best["pilots"]) == (1, 2)
    assert best["egr"] == pytest.approx(0.3, abs=1e-3)
    (best,) = js.optimize(switched(), minimize="y", continuous="pilots").to_dict("records")
    assert (best["on"], round(best["pilots"], 2)) == (1, 2.4)


def test_sensitivity_takes_each_level_equally_often():
    egr = np.linspace(0, 1, 1001)
    parts = [[1.44, 0.64], (np.arange(1, 4) - 2.4) ** 2, (egr - 0.3) ** 2]
    variances = np.array(list(map(np.var, parts)))
    found = js.sensitivity(switched())["total"]
    np.testing.assert_allclose(found, variances / variances.sum(), atol=0.01)


def test_a_narrow_limit_does_not_lose_to_a_search_of_a_grid():
    rows = table(200, 0, inputs=3, function=lambda x: x[:, 1] + (x[:, 2] - x[:, 0]) ** 2)
    rows["z"] = 0.5 + 0.4 * np.sin(7 * rows.x1 + 2 * rows.x0) * np.cos(6 * rows.x2)
    models = js.fit(rows, response=["y", "z"], inputs="all", model="matern52")
    at = {"x0": np.linspace(0.2, 0.8, 7)}
    best = js.optimize(models, minimize="y", limits={"z": (0.49, 0.51)}, at=at)
    free = np.stack(np.meshgrid(*[np.linspace(0, 1, 120)] * 2), axis=-1).reshape(-1, 2)
    for row in best.itertuples():
        x = np.column_stack([np.full(len(free), row.x0), free])
        y, z = models.predict(x).T
        assert row.y <= y[models.inside(x) & (np.abs(z - 0.5) <= 0.01)].min() + 1e-4
        assert row.y_std == pytest.approx(models["y"].std([row.x0, row.x1, row.x2]), rel=1e-3)


def test_a_strength_is_never_optimised_below_zero(data):
    model = js.fit(
        data / "uci/concrete.csv", response="strength_MPa", inputs="all", model="matern52"
    )
    with pytest.warns(js.DataWarning, match="best supported"):
        (best,) = js.optimize(model, minimize="strength_MPa").to_dict("records")
    assert best["strength_MPa"] >= 0
    assert best["strength_MPa_std"] > 1
