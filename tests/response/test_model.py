import pickle

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from tests.tables import error, fit, fitted, points, rmse, table, truth


def test_every_model_learns_the_function(model):
    assert error(model) < 0.02
    assert (model.inputs, model.response) == (["x0", "x1"], "y")


def test_std_is_that_of_a_new_observation(name):
    model, new = fit(table(400), name), table(3000, seed=5)
    errors, std = model.predict(new) - new["y"], model.std(new)
    assert 0.92 < np.mean(np.abs(errors) < 1.96 * std) < 0.98
    assert 0.018 < np.median(std) < 0.025
    assert model.metrics.held_out_rmse == pytest.approx(rmse(errors), rel=0.15)


def test_one_point_gives_python_scalars(model):
    batch = np.array([[0.4, 0.6], [0.1, 0.2]])
    for point in (batch[0], [0.4, 0.6], {"x1": 0.6, "x0": 0.4}, pd.Series({"x1": 0.6, "x0": 0.4})):
        results = model.predict(point), model.std(point), model.inside(point)
        assert list(map(type, results)) == [float, float, bool]
        assert results == pytest.approx((model.predict(batch)[0], model.std(batch)[0], True), 1e-5)


@pytest.mark.parametrize("shape", [(0,), (1,), (3,), (2, 3), (1, 1)])
def test_leading_axes_are_kept(shape):
    model, x = fitted("matern52"), np.full((*shape, 2), 0.5)
    chex.assert_shape([model.predict(x), model.std(x), model.inside(x), model(x)], shape)


def test_a_number_in_a_mapping_is_held_while_the_others_vary():
    model = fitted("matern52")
    swept = model.predict({"x0": [0.1, 0.2], "x1": 0.5})
    assert np.array_equal(swept, model.predict([[0.1, 0.5], [0.2, 0.5]]))


def test_an_empty_input_keeps_its_place(model):
    x = np.array([[0.5, 0.5], [np.nan, 0.5], [0.4, 0.4]])
    assert np.isnan(model.predict(x)).tolist() == np.isnan(model.std(x)).tolist() == [0, 1, 0]
    assert model.inside(x).tolist() == [True, False, True]
    assert np.isnan(model.predict(x[1]))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (np.zeros((4, 3)), r"shape \(4, 3\).*'x0', 'x1'"),
        (0.5, "shape"),
        ([0.5, np.inf], "'x1' is infinite"),
        ({"x0": "fast", "x1": 1}, "'x0' are not"),
        ({"x0": [1, 2], "x1": [1, 2, 3]}, "differ in length"),
    ],
)
def test_bad_points_are_named(bad, message):
    with pytest.raises(js.InputError, match=message):
        fitted("polynomial").predict(bad)


def test_a_new_batch_size_compiles_nothing(caplog):
    model = fitted("matern52")
    model.predict(points(2)), model.std(points(2))
    with jax.log_compiles():
        for rows in (3, 100, 777, 20_000):
            model.predict(points(rows)), model.std(points(rows))
        assert not caplog.records
        jax.jit(lambda x: x + 1)(0)
        assert caplog.records


def test_a_model_is_immutable():
    model = fitted("matern52")
    with pytest.raises(AttributeError):
        model.response = "other"
    with pytest.raises(ValueError, match="read-only"):
        model.formula.weights[0] = 0


def test_a_model_can_be_sent_to_another_process(model):
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.predict(points(5)), model.predict(points(5)))


def test_the_jax_call_agrees_with_predict(model):
    x = points(7).astype(np.float32)
    assert model(x).dtype == jnp.float32
    np.testing.assert_allclose(jax.jit(model)(x), model.predict(x), rtol=1e-6)
    np.testing.assert_allclose(model(jnp.array([0, 1])), model.predict([0, 1]), rtol=1e-6)
    with jax.enable_x64(True):
        np.testing.assert_allclose(model(points(7)), model.predict(points(7)), rtol=1e-8)


@pytest.fixture(scope="module")
def exact():
    """Weights so large that any step in float32 ruins the sum."""
    model = fit(table(300, noise=0))
    assert np.abs(model.formula.weights).max() > 1e4
    return model


TRANSFORMS = {
    "eager": lambda f, model, x: f(model, x),
    "jit": lambda f, model, x: jax.jit(lambda x: f(model, x))(x),
    "argument": lambda f, model, x: jax.jit(f)(model, x),
    "vmap": lambda f, model, x: jax.vmap(lambda x: f(model, x))(x[None])[0],
    "jit-vmap": lambda f, model, x: jax.jit(jax.vmap(f, (None, 0)))(model, x[None])[0],
    "vmap-cond": lambda f, model, x: jax.vmap(
        lambda x: jax.lax.cond(x[0] > 0, lambda: f(model, x), lambda: -f(model, x))
    )(x[None])[0],
    "scan": lambda f, model, x: jax.lax.scan(lambda m, x: (m, f(m, x)), model, x[None])[1][0],
}


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_values_and_gradients_keep_float64_under_outer_transforms(exact, transform):
    assert not jax.config.jax_enable_x64
    apply, x = TRANSFORMS[transform], jnp.array([0.375, 0.625])
    a, b = np.asarray(x, dtype=float)
    slope = [3 * np.cos(3 * a) * np.exp(-b), 2 * b - np.sin(3 * a) * np.exp(-b)]
    assert apply(lambda m, x: m(x), exact, x) == pytest.approx(truth(np.array([a, b])), abs=2e-5)
    for gradient in (
        apply(lambda m, x: jax.grad(m)(x), exact, x),
        apply(lambda m, x: jax.grad(jax.jit(m))(x), exact, x),
        jax.grad(lambda x: apply(lambda m, x: m(x), exact, x))(x),
        jax.jacfwd(lambda x: apply(lambda m, x: m(x), exact, x))(x),
    ):
        np.testing.assert_allclose(gradient, slope, atol=5e-4)


def test_second_derivatives(exact):
    hessian = jax.jit(jax.vmap(jax.hessian(jax.jit(exact))))(jnp.array([[0.5, 0.5]]))[0]
    s, c = np.exp(-0.5) * np.array([np.sin(1.5), np.cos(1.5)])
    np.testing.assert_allclose(hessian, [[-9 * s, -3 * c], [-3 * c, 2 + s]], atol=0.03)


def test_a_model_is_a_pytree_of_float64_arrays(model):
    leaves, structure = jax.tree.flatten(model)
    assert {leaf.dtype.name for leaf in leaves} <= {"float64", "int64"}
    for again in (jax.tree.unflatten(structure, leaves), jax.jit(lambda m: m)(model)):
        assert np.array_equal(again.std(points(4)), model.std(points(4)))
