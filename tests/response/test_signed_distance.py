import chex
import jax
import numpy as np
import pytest
from scipy.optimize import minimize

import jaxsurr as js
from jaxsurr.response import Form
from tests.tables import fit, frame, points, table, truth


def triangle():
    x = np.array([[0, 0], [1, 0], [0, 1], [0.2, 0.2], [0.1, 0.5], [0.5, 0.1]])
    return fit(frame(x, x.sum(axis=1)), "polynomial")


@pytest.mark.parametrize("inputs", [2, 4, 7])
def test_its_sign_is_inside(inputs):
    model = fit(table(200, inputs=inputs), "polynomial")
    x = np.vstack([1.2 * points(2000, inputs) - 0.1, model.points])
    distances = jax.jit(lambda model, x: model.signed_distance(x))(model, x)
    assert 0.1 < model.inside(x).mean() < 0.9
    np.testing.assert_array_equal(distances <= 0, model.inside(x))


def test_it_is_the_distance_from_the_nearest_face_in_half_ranges():
    model, x = triangle(), np.array([[0.8, 0.8], [0.1, 0.4], [-0.2, 0.5]])
    np.testing.assert_allclose(model.signed_distance(x), [0.6 * 2**0.5, -0.2, 0.4], atol=1e-5)
    slopes = jax.vmap(jax.grad(model.signed_distance))(x)
    np.testing.assert_allclose(slopes, [[2**0.5] * 2, [-2, 0], [-2, 0]], atol=1e-5)
    assert np.isnan(model.signed_distance([np.nan, 0.5]))


def test_an_input_that_was_constant_must_stay_so():
    with pytest.warns(js.DataWarning, match="constant"):
        model = fit(table().assign(p=1013.0), "polynomial")
    near, far = model.signed_distance([[0.5, 0.5, 1013], [0.5, 0.5, 1100]])
    assert near <= 0 < far


def test_it_keeps_another_optimiser_inside_the_data():
    x = points(300, 5)
    x = x[x[:, 0] + x[:, 1] < 1.2]
    model = fit(frame(x, truth(x)), "polynomial")
    with jax.enable_x64(True):
        inside = {
            "type": "ineq",
            "fun": lambda x: -model.signed_distance(x) - 1e-5,
            "jac": jax.grad(lambda x: -model.signed_distance(x)),
        }
        by_gradient = minimize(lambda x: -x[0] - x[1], model.typical, constraints=inside).x
    del inside["jac"]
    by_differences = minimize(lambda x: -x[0] - x[1], model.typical, constraints=inside).x
    for best in (by_gradient, by_differences):
        assert model.inside(best)
        assert 1.1 < best[0] + best[1] < 1.2


def test_a_table_is_read_by_its_names_and_units():
    rows = table().rename(columns={"x0": "p [bar]"})
    model = fit(rows, "polynomial")
    other = rows[["x1"]].assign(**{"p [kPa]": 100 * rows["p [bar]"]})
    np.testing.assert_allclose(model(other), model.predict(rows), rtol=1e-6)
    np.testing.assert_allclose(model(other.iloc[0]), model.predict(rows)[0], rtol=1e-6)
    np.testing.assert_allclose(model.signed_distance(other), model.signed_distance(rows), atol=1e-9)


def test_new_points_and_a_model_of_the_same_size_compile_nothing(monkeypatch):
    first, second = (fit(table(37, seed=seed), "polynomial", degree=5) for seed in (0, 1))
    chex.clear_trace_counter()
    monkeypatch.setattr(Form, "mean", chex.assert_max_traces(Form.mean, n=2))
    for model, rows in ((first, 5), (first, 7000), (second, 300)):
        model.predict(points(rows))  # one program
        model(points(8))  # and another
    with pytest.raises(AssertionError, match="traced > 2"):
        first(points(9))
