"""Inputs that break other surrogate tools, tried on every model."""

import tracemalloc

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from tests.tables import KRIGING, NETWORKS, error, fit, fitted, frame, points, rmse, table, truth


@pytest.mark.parametrize("apart", [0, 1e-12])
def test_replicates_inform_the_noise_and_share_a_fold(name, apart):
    x = np.tile(points(40), (3, 1)) + apart * points(120)
    random = np.random.default_rng(0)
    model = fit(frame(x, truth(x) + 0.05 * random.standard_normal(120)), name)
    assert error(model) < 0.045
    assert 0.04 < np.median(model.std(x)) < 0.08
    # One prediction serves all the replicates of a point only if they are left out together.
    predicted = (model.residuals["observed"] - model.residuals["held_out"]).to_numpy()
    np.testing.assert_allclose(predicted[:40], predicted[40:80], atol=1e-6)


def test_a_table_pasted_twice_is_not_taken_for_noise_free(name):
    model = fit(pd.concat([table(), table()], ignore_index=True), name)
    assert error(model) < 0.025
    assert model.metrics.held_out_rmse > 0.017
    assert np.median(model.std(points(50))) > 0.016


def test_800_noise_free_points(name):
    model = fit(table(800, noise=0), name)
    assert error(model) < (1e-4 if name in ("auto", *KRIGING) else 3e-3)
    assert np.isfinite(model.std(points(100))).all()


def test_a_constant_input_is_ignored_and_reported(name):
    with pytest.warns(js.DataWarning, match="'rail'.*constant"):
        model = fit(table().assign(rail=0.1), name, inputs=["x0", "rail", "x1"])
    assert "rail" in model.description
    at = {"x0": 0.5, "rail": [0.1, np.float32(0.1), 0.1001], "x1": 0.5}
    np.testing.assert_allclose(model.predict(at), fitted(name).predict([0.5, 0.5]), rtol=1e-7)
    assert model.inside(at).tolist() == [True, True, False]


def test_a_constant_response(name):
    model = fit(table().assign(y=7.1), name)
    assert model.predict(points(3) * 5).tolist() == [7.1] * 3
    assert model.std(points(3) * 5).tolist() == [0] * 3


@pytest.mark.parametrize(
    ("scale", "offset", "unit"), [([1e6, 1e-6], 0, 1), (1, 1e6, 1), (1, 0, 1e6), (1, 0, 1e-6)]
)
def test_units_do_not_matter(name, scale, offset, unit):
    plain, rows, x = fitted(name), table(), points(50)
    other = fit(frame(rows[["x0", "x1"]].to_numpy() * scale + offset, rows["y"] * unit), name)
    moved = x * scale + offset
    np.testing.assert_allclose(other.predict(moved) / unit, plain.predict(x), rtol=1e-6)
    np.testing.assert_allclose(other.std(moved) / unit, plain.std(x), rtol=1e-3)
    assert np.array_equal(other.inside(moved), plain.inside(x))


def test_the_order_of_rows_does_not_matter(name):
    for rows in (table().sample(frac=1, random_state=0), table().sort_values("x0")):
        assert np.array_equal(fit(rows, name).predict(points(9)), fitted(name).predict(points(9)))


def test_three_active_inputs_among_thirty(name):
    def few(x):
        return np.sin(5 * x[:, 3]) + 2 * x[:, 11] * x[:, 27]

    model = fit(table(1000, noise=0.05, inputs=30, function=few), name)
    limit = {"polynomial": 0.45, **dict.fromkeys(NETWORKS, 0.06)}.get(name, 0.025)
    assert error(model, few) < limit
    if name != "polynomial":
        assert set(np.argsort(model.formula.scale)[-3:]) == {3, 11, 27}


@pytest.mark.parametrize(
    ("file", "inputs", "response"),
    [
        ("bosch-engine-steady/engine1.csv", slice(1, 5), "HC"),
        ("uci/airfoil_self_noise.csv", slice(5), "spl_dB"),
    ],
)
def test_no_collapse_to_the_mean_on_hard_tables(data, name, file, inputs, response):
    rows = js.read_table(data / file)
    test = rows.sample(frac=0.2, random_state=0)
    train, names = rows.drop(test.index), list(rows.columns[inputs])
    model = js.fit(train, response=response, inputs=names, model=name)
    assert model.validate(test).rmse < 0.65 * test[response].std()


@pytest.mark.parametrize("name", ["auto", *KRIGING])
def test_detail_that_a_subset_cannot_resolve_is_found(name):
    def ripples(x):
        return np.sin(45 * x[:, 0]) * np.sin(45 * x[:, 1])

    assert error(fit(table(1200, function=ripples), name), ripples) < 0.2


@pytest.mark.parametrize("name", ["auto", *KRIGING])
def test_a_ripple_on_a_slope_is_not_taken_for_noise(name):
    def ripple(x):
        return 0.2 * np.sin(40 * x[:, 0]) - 2 * x[:, 0] + x[:, 1]

    assert error(fit(table(200, function=ripple), name), ripple) < 0.04


def test_pure_noise_is_reported(name):
    with pytest.warns(js.DataWarning, match="no better than its mean"):
        fit(table(noise=1, function=lambda x: 0), name)


@pytest.mark.parametrize("interpolate", [False, True])
def test_the_gradient_at_a_training_point(name, interpolate):
    if interpolate and name not in NETWORKS:
        pytest.skip("only RBF models have the option")
    model = fit(table(30, noise=0), name, interpolate=True) if interpolate else fitted(name)
    x, step = table()[["x0", "x1"]].to_numpy(), 1e-4 * np.eye(2)
    differences = [(model.predict(x + h) - model.predict(x - h)) / 2e-4 for h in step]
    with jax.enable_x64(True):
        np.testing.assert_allclose(jax.vmap(jax.grad(model))(x).T, differences, atol=2e-3)


def test_a_positive_response_with_zeros(name):
    def soot(x):
        return np.maximum(np.exp(3 * x[:, 0] * x[:, 1]) - 1.4, 0)

    rows = table(200, noise=0, function=soot)
    assert (rows["y"] == 0).mean() > 0.25
    assert error(fit(rows, name), soot) < 0.05 * rows["y"].std()


def test_a_value_does_not_depend_on_its_batch(model):
    x = points(30_000)
    whole = model.predict(x)
    for rows in (slice(2), slice(7, 1030), slice(-3, None)):
        assert np.array_equal(model.predict(x[rows]), whole[rows])
    assert model.predict(x[11]) == pytest.approx(whole[11], rel=1e-8)


def test_ten_million_points_in_bounded_memory():
    model, x = fitted("matern52"), points(10_000_000)
    tracemalloc.start()
    predicted = model.predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * predicted.nbytes
    assert rmse((predicted - truth(x))[::1000]) < 0.02


def test_std_at_and_far_from_the_data(model):
    x = np.vstack([table()[["x0", "x1"]], [[5, 5], [-1e6, 1e6], [1e12, 0.5]]])
    assert np.all(np.isfinite(model.std(x)) & (model.std(x) > 0))


def test_columns_are_matched_by_name(model):
    rows = table(5)
    shuffled = rows[["y", "x1", "x0"]].assign(note="text").rename(columns={"x1": "X1"})
    assert np.array_equal(model.predict(shuffled), model.predict(rows[["x0", "x1"]].to_numpy()))
    for lacking in (rows[["x0", "y"]], {"x0": 1.0}):
        with pytest.raises(js.InputError, match="no column 'x1'"):
            model.predict(lacking)


def test_integer_float32_list_and_jax_inputs(model):
    x = [[0, 1], [1, 0]]
    for given in (x, np.array(x), np.array(x, np.float32), jnp.array(x)):
        assert np.array_equal(model.predict(given), model.predict(np.array(x, float)))


def test_integer_and_float32_tables(name):
    rows = (table() * 100).round()
    expected = fit(rows, name).predict([50, 50])
    assert (
        fit(rows.astype({"x0": int, "x1": "Int64", "y": "float32"}), name).predict([50, 50])
        == expected
    )


def test_too_few_rows_and_infinities_are_named(name):
    with pytest.raises(js.InputError, match="at least 4 distinct rows, and there are 3"):
        fit(table(3), name)
    rows = table()
    rows.loc[41, "x1"] = np.inf
    with pytest.raises(js.InputError, match="'x1' has an infinite value in row 41"):
        fit(rows, name)


@pytest.mark.filterwarnings("ignore::jaxsurr.DataWarning")
@pytest.mark.parametrize("rows", [4, 5, 6, 9])
def test_the_fewest_rows_give_a_finite_model(name, rows):
    model = fit(table(rows), name)
    assert np.isfinite([model.predict(points(9)), model.std(points(9))]).all()


def test_seeds(name):
    same, other, x = fit(table(), name, seed=0), fit(table(), name, seed=1), points(9)
    assert np.array_equal(same.predict(x), fitted(name).predict(x))
    assert same.metrics == fitted(name).metrics
    if name != "polynomial":  # whose folds all choose the same degree
        assert other.metrics.held_out_rmse != same.metrics.held_out_rmse
