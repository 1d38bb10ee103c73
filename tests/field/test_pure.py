"""`field(c)` and `decode` under JAX's transforms, with the global float64 flag off."""

import pickle
from functools import cache, partial

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from tests.flows import KINDS, YAW, fit, fitted, mean, snapshots

X, Y = np.meshgrid(np.linspace(0, 1, 16), np.linspace(-1, 1, 12), indexing="ij")
HOLE = np.hypot(X - 0.3, Y + 0.6) < 0.15


def jet(s):
    """Two channels with a hole, which swing with s."""
    speed = np.where(HOLE, np.nan, (1 + s) * np.exp(-(((Y - 0.4 * s * X) / 0.3) ** 2)))
    return np.stack([speed, speed**2], axis=-1)


def shock(s):
    x = np.random.default_rng(0).random(60)
    return np.r_[np.tanh(200 * (x - s)), np.sin(2 * s + 3 * x)]


def noisy(s):
    return shock(s) + np.random.default_rng(int(1000 * s)).normal(0, 0.05, 120)


def surface(a, b):
    return np.r_[np.sin(a * X[:, 0] + b), np.abs(a - X[:, 0]) + np.abs(b - X[:, 0])]


# For each: a field, its cases' conditions, options, and a method that it must come to use.
STEADY = {
    "one case": (shock, [0.5], {}, "nearest"),
    "two cases": (shock, [0, 1], {}, "spline"),
    "kriging": (shock, np.linspace(0, 1, 12), {}, "gaussian"),
    "monotone": (shock, np.linspace(0, 1, 7), {}, "monotone"),
    "thinned": (noisy, [0, 0.25, 0.5, 0.505, 1], {}, "thinned monotone"),
    "thinned spline": (noisy, [0, 0.5, 0.505], {}, "thinned spline"),
    "moving": (jet, [0, 0.5, 1], {"channels": ["u", "p"]}, "moving spline"),
    "linear": (surface, [(0, 0), (1, 0), (0, 1)], {}, "linear"),
    "square": (surface, [(0, 0), (0, 1), (1, 0), (1, 1)], {}, "linear"),
    "thin plate": (surface, np.random.default_rng(0).random((14, 2)), {}, "spline"),
}


@cache
def steady(name):
    function, conditions, options, method = STEADY[name]
    conditions = np.reshape(conditions, (len(conditions), -1))
    cases = [function(*c) for c in conditions]
    field = js.fit_field(cases, pd.DataFrame(conditions), steady=True, **options)
    assert method in field.blend.shares
    return field


@cache
def masked():
    cases = [snapshots(yaw).astype(np.float32) for yaw in YAW]
    for case in cases:
        case[:, 3:6, 4:8] = np.nan
    return fit(cases, latents=2)


def unsteady(kind):
    return masked() if kind == "masked" else fitted(kind)


def differences(function, x, step):
    """Central differences, with the axis of x last."""
    steps = step * np.eye(len(x))
    return np.stack([function(x + s) - function(x - s) for s in steps], axis=-1) / (2 * step)


def assert_close(actual, expected, tolerance):
    scale = np.nanmax(np.abs(expected))
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale + 1e-12)


def energy(fields):
    """A masked cell's cotangent is NaN here, and must go no further."""
    return jnp.nansum(fields**2)


@pytest.mark.parametrize("name", STEADY)
def test_every_interpolator_has_the_value_and_the_gradient_of_predict(name):
    field = steady(name)
    points = np.float32([[0.37, 0.22], [0.83, 0.11], [-0.2, 1.13]])[:, : len(field.conditions)]

    def both(field, c):
        return field(c), jax.grad(lambda c: energy(field(c)))(c)

    values, gradients = jax.jit(jax.vmap(both, (None, 0)))(field, points)
    assert values.dtype == np.float32
    for point, value, gradient in zip(points.astype(float), values, gradients, strict=True):
        assert_close(value, field.predict(point), 1e-5)
        expected = differences(lambda c: np.nansum(field.predict(c) ** 2), point, 1e-5)
        assert_close(gradient, expected, 1e-4)


def test_motion_is_followed_among_more_cases_than_are_moved_at_once():
    def front(s):
        return np.tanh(15 * (np.linspace(-1, 1, 200) - 1.2 * s + 0.6))

    at = np.linspace(0, 1, 16)
    field = js.fit_field(list(map(front, at)), {"s": at}, steady=True)
    assert "moving spline" in field.blend.shares
    points = np.float32([[0.02], [0.5], [0.97]])
    assert_close(field(points), field.predict(points), 1e-6)
    assert_close(field(points), front(points), 2e-3)


def test_the_gradient_at_a_case_is_whole():
    expected = differences(lambda c: np.nansum(jet(c[0]) ** 2), np.array([0.5]), 1e-4)[0]
    assert jax.grad(lambda s: energy(steady("moving")(s)))(0.5) == pytest.approx(expected, rel=0.02)
    corners = np.array([[0.0, 0], [1, 0], [0, 1]])
    plane = js.fit_field([a * X + b * Y for a, b in corners], pd.DataFrame(corners), steady=True)
    for slopes in jax.vmap(jax.jacfwd(plane))(corners):
        np.testing.assert_allclose(slopes, np.stack([X, Y], axis=-1), atol=1e-5)


@pytest.mark.parametrize("kind", [*KINDS, "masked"])
def test_a_loaded_model_predicts_and_decodes_as_an_argument(kind, tmp_path):
    js.save(unsteady(kind), tmp_path / "m")
    field = js.load(tmp_path / "m")
    x = np.array([0.5, -0.25, 7.5])

    def results(field, x):
        return jnp.stack([field(x[2:]), field.decode(x[:2], {"yaw": x[2]})])

    def plain(x):
        return np.stack([field.predict(x[2:]), field.decode(x[:2], x[2:])])

    def everything(field, x):
        gradient = jax.grad(lambda x: energy(results(field, x)))(x)
        return results(field, x), jax.jacfwd(results, 1)(field, x), gradient

    values, slopes, gradient = jax.jit(everything)(field, x)
    assert_close(values, plain(x), 1e-5)
    expected = np.nan_to_num(differences(plain, x, 0.02))
    assert_close(slopes, expected, 5e-3)
    assert_close(gradient, 2 * np.tensordot(np.nan_to_num(plain(x)), expected, 3), 5e-3)


@pytest.mark.parametrize("kind", ["pod", "vae"])
def test_a_model_that_is_first_used_within_a_trace(kind):
    field = pickle.loads(pickle.dumps(fitted(kind)))
    z = np.float32([[0.5, -0.25], [1, 2]])

    def results(z, yaw):
        return field.decode(z, yaw), field(yaw), field.decode(np.ones(2), 5.0)

    for _ in range(2):  # a tracer left in the model would break the second
        decoded, means, constant = jax.jit(jax.vmap(partial(results)))(z, np.float32([3, 7.5]))
    assert_close(decoded[1], fitted(kind).decode(z[1], 7.5), 1e-5)
    assert_close(means[1], mean(7.5), 1e-6)
    assert_close(constant[0], field.decode(np.ones(2), 5), 1e-6)
    assert type(field.decode(z, 5)) is np.ndarray


def test_a_scan_carries_the_model_in_float64():
    field = steady("kriging")
    points = np.float32([[0.37], [0.83]])
    carried, values = jax.lax.scan(lambda field, c: (field, field(c)), field, points)
    assert_close(values, field.predict(points), 1e-5)
    np.testing.assert_array_equal(carried.predict(0.37), field.predict(0.37))
    total = jax.grad(lambda c: jax.lax.scan(lambda f, c: (f, f(c).sum()), field, c)[1].sum())
    expected = differences(lambda c: field.predict(c).sum(), np.array([0.37]), 1e-5)
    assert_close(total(points)[0], expected, 1e-3)
    assert_close(pickle.loads(pickle.dumps(field))(points), values, 1e-6)
    assert not jax.config.jax_enable_x64


def test_second_derivatives_batches_and_the_callers_float64():
    field = fitted("pod")
    assert_close(jax.hessian(field)(7.5), mean(8.5) - 2 * mean(7.5) + mean(6.5), 1e-5)
    assert field(np.full((4, 3, 1), 7)).shape == (4, 3, 20, 12)
    assert field({"Yaw": jnp.array([3.0, 4.0])}).shape == (2, 20, 12)
    with jax.enable_x64(True):
        assert_close(field(7.5), mean(7.5), 1e-10)
        assert_close(field.decode(jnp.ones(2), 7.5), field.decode(np.ones(2), 7.5), 1e-12)


def test_models_of_one_shape_share_a_compilation():
    chex.clear_trace_counter()

    @jax.jit
    @chex.assert_max_traces(n=1)
    def snapshot(field, z, yaw):
        return field.decode(z, yaw) - field(yaw)

    field = fitted("pod")
    copy = jax.tree.map(np.copy, field)
    for each, yaw in ((field, 3.0), (field, 9.0), (copy, 6.0)):
        expected = field.decode(np.ones(2), yaw) - field.predict(yaw)
        assert_close(snapshot(each, np.ones(2), yaw), expected, 1e-4)


def test_mistakes_are_named_under_a_trace():
    field = fitted("pod")
    for call, message in (
        (lambda x: field(x), r"last axis must be \['yaw'\]"),
        (lambda x: field({"pitch": x}), "'yaw'"),
        (lambda x: field.decode(x[:1], 5), r"not \(time, 2\)"),
        (lambda x: field.decode(x, {"yaw": x}), "one condition here, not 2"),
        (lambda x: steady("two cases").decode(x, 0.5), "steady"),
    ):
        with pytest.raises(js.InputError, match=message):
            jax.jit(call)(np.ones(2))
