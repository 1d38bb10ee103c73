from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.interpolate import LinearNDInterpolator

from jaxsurr.field.mean._delaunay import enclosing


@pytest.mark.parametrize(("cases", "d"), [(4, 2), (30, 2), (40, 4)])
def test_scattered_cases_as_scipy_triangulates_them(cases, d):
    random = np.random.default_rng(d)
    u, points = random.uniform(-1, 1, (cases, d)), random.uniform(-0.8, 0.8, (100, d))
    expected = LinearNDInterpolator(u, np.eye(cases))(points)
    weights, is_inside = map(np.array, zip(*(enclosing(u, p) for p in points), strict=True))
    assert is_inside.tolist() == np.isfinite(expected[:, 0]).tolist()
    np.testing.assert_allclose(weights[is_inside], expected[is_inside], atol=1e-10)


@pytest.mark.parametrize("shape", [(4, 5), (3, 3, 3)])
def test_a_regular_design_is_split_in_one_way(shape):
    u = np.array(list(product(*(np.linspace(-1, 1, size) for size in shape))))
    line = np.linspace(*np.random.default_rng(0).uniform(-1, 1, (2, len(shape))), 300)
    weights = np.array([enclosing(u, point)[0] for point in line])
    assert np.abs(np.diff(weights, axis=0)).max() < 0.05
    with jax.enable_x64(True), jax.numpy_rank_promotion("allow"):
        in_jax = jax.jit(jax.vmap(lambda point: enclosing(jnp.asarray(u), point, jnp)[0]))(line)
    np.testing.assert_allclose(in_jax, weights, atol=1e-12)


def test_cases_on_a_line_enclose_only_that_line():
    u = np.linspace([-1, -1], [1, 1], 5)
    weights, is_inside = enclosing(u, np.array([0.1, 0.1]))
    assert is_inside
    np.testing.assert_allclose(weights, [0, 0, 0.8, 0.2, 0], atol=1e-12)
    assert not enclosing(u, np.array([0.1, 0.11]))[1]
