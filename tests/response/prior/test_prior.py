import pickle
from functools import cache

import jax
import numpy as np
import pandas as pd
import pytest

import jaxsurr as js

INPUTS = ["speed [rpm]", "p [bar]"]
RESPONSE = "nox [g/h]"
QUICK = {"model": "matern52"}


def runs(count, seed, sibling=True, noise=0.0):
    random = np.random.default_rng(seed)
    a, b = random.random((2, count))
    y = 5 + np.sin(9 * a) * np.cos(7 * b) + 2 * b
    y = 1.2 * y + a**2 if sibling else y
    y += noise * random.normal(size=count)
    return pd.DataFrame(dict(zip([*INPUTS, RESPONSE], [1000 + 2000 * a, 1 + b, y], strict=True)))


NEW, TEST = runs(20, 1, noise=0.03), runs(400, 2, noise=0.03)


def fit(table, **options):
    return js.fit(table, **{"response": RESPONSE, "inputs": INPUTS} | QUICK | options)


@cache
def old():
    return fit(runs(120, 0, sibling=False))


@cache
def transferred():
    return fit(NEW, prior=old())


def error(model, table=TEST):
    return model.validate(table).rmse


def test_it_beats_both_the_old_model_and_the_rows_alone():
    model = transferred()
    assert error(model) < 0.3 * min(error(old()), error(fit(NEW)))
    assert model.prior_weight == 1
    assert "100% of the weight" in str(model)


def test_std_and_the_held_out_error_are_honest():
    model = transferred()
    scores = (TEST[RESPONSE] - model.predict(TEST)) / model.std(TEST)
    assert np.mean(np.abs(scores) < 1.96) > 0.9
    assert scores.std() > 0.4
    assert 0.5 < model.metrics.held_out_rmse / error(model) < 2
    assert model.std([5000, 3.0]) > 10 * model.std([2000, 1.5])
    assert np.isnan(model.std([[np.nan, 1.5], [2000, 1.5]])).tolist() == [True, False]


def test_inside_takes_the_priors_region_as_far_as_the_new_rows_reach():
    assert transferred().inside(TEST).mean() > 0.85 > fit(NEW).inside(TEST).mean()
    slow = runs(60, 3).query("`speed [rpm]` < 1700")
    assert fit(slow, prior=old()).inside([[1400, 1.5], [2500, 1.5]]).tolist() == [True, False]


@pytest.mark.parametrize("useless", ["noise", "constant"])
def test_a_useless_prior_is_left_out(useless, tmp_path):
    y = np.random.default_rng(5).normal(size=120) * (useless == "noise")
    with pytest.warns(js.DataWarning) if useless == "noise" else np.errstate():
        prior = fit(runs(120, 0).assign(**{RESPONSE: y}), noise=0)
    js.save(fit(NEW, prior=prior), tmp_path / "m")
    model = js.load(tmp_path / "m")
    assert model.prior_weight == 0
    assert "no help" in model.description
    assert np.array_equal(model.predict(TEST), fit(NEW).predict(TEST))
    assert np.array_equal(model.std(TEST), fit(NEW).std(TEST))


def test_units_and_the_order_of_inputs_and_rows_change_nothing():
    def restated(table):
        speed, p, nox = table.to_numpy().T
        return pd.DataFrame({"p [kPa]": 100 * p, "speed [rpm]": speed, "NOx [kg/h]": nox / 1000})

    model = fit(restated(NEW)[::-1], response="NOx", inputs="all", prior=old())
    assert np.allclose(1000 * model.predict(TEST), transferred().predict(TEST), atol=0.01)
    in_order = fit(restated(NEW), response="NOx", inputs=None, prior=old())
    both = js.ResponseModels([transferred(), in_order])  # which restates the second in bar
    assert np.allclose(both.predict(TEST) @ [1, -1000], 0, atol=1e-4)
    assert np.allclose(both.std(TEST) @ [1, -1000], 0, atol=1e-4)


@cache
def grandchild():
    """With one more input than its prior, which has a prior itself."""
    return fit(with_egr(runs(25, 4)), inputs=["egr", *INPUTS], prior=transferred())


def with_egr(table):
    egr = np.random.default_rng(len(table)).random(len(table))
    return table.assign(egr=egr, **{RESPONSE: table[RESPONSE] - 2 * egr})


def test_a_prior_may_lack_an_input_and_have_a_prior():
    assert error(grandchild(), with_egr(TEST)) < 0.1
    assert grandchild().inside(with_egr(TEST)).mean() > 0.6


def test_it_is_saved_and_pickled_whole(tmp_path):
    points = with_egr(TEST)
    js.save(grandchild(), tmp_path / "m")
    for copy in (js.load(tmp_path / "m"), pickle.loads(pickle.dumps(grandchild()))):
        assert str(copy) == str(grandchild())
        for call in ("predict", "std", "inside"):
            assert np.array_equal(getattr(copy, call)(points), getattr(grandchild(), call)(points))


def test_it_is_a_pytree_with_gradients():
    model, x = transferred(), np.array([2000.0, 1.5])
    value, slope = jax.jit(lambda m, x: jax.value_and_grad(m)(x))(model, x)
    assert value == pytest.approx(model.predict(x), rel=1e-6)
    rise = model.predict([2000, 1.501]) - model.predict([2000, 1.499])
    assert slope[1] == pytest.approx(rise / 2e-3, rel=1e-3)


@pytest.mark.parametrize(
    "suffix", [".c", *(pytest.param(s, marks=pytest.mark.slow) for s in (".onnx", ".fmu"))]
)
def test_exports_agree(tmp_path, suffix):
    assert js.export(grandchild(), tmp_path / f"nox{suffix}").error < 1e-7


@pytest.mark.slow
def test_the_studies_take_it(tmp_path):
    model = transferred()
    best = js.optimize(model, minimize=RESPONSE)
    assert best[RESPONSE].item() <= model.predict(TEST[model.inside(TEST)]).min()
    assert len(js.next_runs(model, model.ranges, 3).drop_duplicates()) == 3
    trace = TEST[INPUTS][:50].assign(time_s=np.arange(50.0))
    assert np.allclose(js.replay(model, trace).trace[RESPONSE], model.predict(trace))
    assert "100% of the weight" in js.write_report(model, tmp_path / "m.html").read_text()
    assert list(js.latency(model, samples=5, cold_start=False).facts())


@pytest.mark.slow
@pytest.mark.parametrize("family", ["auto", "polynomial", "rbf-thinplate", "hrbf-gaussian"])
@pytest.mark.filterwarnings("ignore:the model predicts")
def test_any_family_is_a_prior_and_takes_one(family):
    prior = fit(runs(200, 0, sibling=False), model=family)
    rivals = [prior, fit(NEW, model=family)]
    assert error(fit(NEW, prior=prior, model=family)) < 0.9 * min(map(error, rivals))


@pytest.mark.slow
def test_an_outlier_is_left_out_of_the_correction_too():
    rows = runs(80, 6, noise=0.02)
    rows.loc[7, RESPONSE] += 20
    with pytest.warns(js.DataWarning, match="outlier"):
        model = fit(rows, prior=old(), model="auto")
    assert list(model.outliers) == [7]
    assert model.residuals.loc[7, "residual"] == pytest.approx(20, abs=0.1)
    assert error(model) < 0.05


def test_compress_says_what_to_do_instead():
    with pytest.raises(js.InputError, match="Compress the prior"):
        js.compress(transferred(), centres=8)


@pytest.mark.slow
def test_known_noise_of_zero_interpolates():
    assert np.allclose(fit(NEW, prior=old(), noise=0).predict(NEW), NEW[RESPONSE], atol=1e-4)


@pytest.mark.slow
def test_several_responses_find_their_priors_by_name():
    def both(table):
        return table.assign(soot=1 / table[RESPONSE])

    soot = fit(both(runs(120, 0, sibling=False)), response="soot")
    models = fit(both(NEW), response=["soot", "nox"], prior=js.ResponseModels([old(), soot]))
    assert np.array_equal(models["nox"].predict(TEST), transferred().predict(TEST))
    assert error(models["soot"], both(TEST)) < 0.005
    with pytest.raises(js.InputError, match="no response 'soot'"):
        fit(both(NEW), response=["soot", "nox"], prior=old())


@pytest.mark.slow
def test_levels_are_matched_by_their_labels(tmp_path):
    def table(count, fuels, gain):
        plan = js.design({"x": (0, 1), "fuel": set(fuels), "pilots": {1, 2}}, count, seed=count)
        phase = plan.fuel.astype(str).map({"a": 0, "b": 1, "c": 3})
        return plan.assign(y=gain * (np.sin(8 * plan.x + phase) + plan.pilots))

    prior = js.fit(table(120, "abc", 1), response="y", inputs="all", **QUICK)
    rows = table(16, "bc", 1.5)
    rows.attrs = {}  # as from a file
    model = js.fit(rows, response="y", prior=prior, **QUICK)
    assert error(model, table(40, "bc", 1.5)) < 0.02
    assert model.levels == {"fuel": ["b", "c"], "pilots": [1, 2]}
    assert model.inside(table(40, "bc", 1.5)).mean() > 0.9
    assert js.export(model, tmp_path / "y.c").error < 1e-7
    with pytest.raises(js.InputError, match="rows have 'd'"):
        js.fit(rows.assign(fuel=["b", "d"] * 8), response="y", prior=prior)
    with pytest.raises(js.InputError, match="rows have 3"):
        js.fit(rows.assign(pilots=[1, 3] * 8), response="y", prior=prior)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (NEW, {"prior": "old.model"}, "Open a saved model"),
        (NEW, {"prior": NEW}, "fit a table first"),
        (NEW, {"inputs": INPUTS[:1]}, "each of its inputs"),
        (NEW.rename(columns={"p [bar]": "p [K]"}), {"inputs": "all"}, "cannot be converted"),
        (NEW.rename(columns={RESPONSE: "y [ppm]"}), {"response": "y"}, "cannot be converted"),
        (NEW.assign(**{"p [bar]": ["x", "y"] * 10}), {}, "is text"),
        (NEW[:4], {}, "at least 5 distinct rows"),
        (runs(2001, 0), {}, "at most 2,000 rows"),
    ],
)
def test_what_does_not_suit_is_named(table, options, message):
    with pytest.raises(js.InputError, match=message):
        fit(table, **{"prior": old()} | options)


def test_an_input_on_another_scale_with_no_unit_to_convert_by_is_named():
    rows = NEW.assign(p=1000 * NEW["p [bar]"]).drop(columns="p [bar]")
    with pytest.warns(js.DataWarning, match="it knows 'p' at 1.* If their units differ"):
        fit(rows, inputs=[INPUTS[0], "p"], prior=old())
