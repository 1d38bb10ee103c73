"""Features that move across scattered points, or that come earlier and later in a transient."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree
from scipy.stats import qmc

import jaxsurr as js
from jaxsurr.field.mean.motion._cloud import Cloud
from jaxsurr.field.mean.motion._timeline import Timeline
from tests.flows import relative

RANDOM = np.random.default_rng(0)
PLANE = qmc.Halton(2, rng=0).random(700)
X, Y = PLANE.T
ANGLE = RANDOM.permutation(np.linspace(0, 2 * np.pi, 200, endpoint=False))
OUTLINE = np.c_[np.cos(ANGLE), 0.1 * np.sin(ANGLE)]
SPHERE = RANDOM.standard_normal((1500, 3))
SPHERE /= np.linalg.norm(SPHERE, axis=1, keepdims=True)
T, Z = np.ogrid[:1:60j, :1:7j]


def shocks(s):
    """On the two close sides of a thin body, moving in opposite directions."""
    upper = OUTLINE[:, 1] > 0
    place = np.where(upper, -0.4 + 0.7 * s, 0.4 - 0.5 * s)
    return np.tanh(30 * (OUTLINE[:, 0] - place)) + s * np.sin(ANGLE)


def vortex(a, b=0.5):
    return (1 + a) * np.exp(-((X - 0.2 - 0.6 * a) ** 2 + (Y - 0.25 - 0.5 * b) ** 2) / 0.01)


def masked(s):
    front = np.where(np.hypot(X - 0.5, Y) < 0.2, np.nan, np.tanh(25 * (X - 0.2 - 0.6 * s)))
    return np.c_[front, 1e5 * (2 + front**2)]


def cap(s):
    return np.tanh(12 * (SPHERE @ [np.cos(1.5 * s), np.sin(1.5 * s), 0] - 0.6))


def ringing(s):
    return np.exp(-T) * np.sin(2 * np.pi * (4 + 2 * s) * T) * (1 + Z)


def arrival(speed, delay):
    return 1 + np.tanh(25 * ((1 + speed) * (T - 0.2 * delay) - Z))


def line(count):
    return np.linspace(0, 1, count)[:, None]


def on(points, **options):
    return {"steady": True, "coords": points, **options}


FLOWS = {
    "outline": (shocks, line(7), on(OUTLINE)),
    "vortex": (vortex, line(4), on(PLANE)),
    "masked": (masked, line(5), on(PLANE, channels=["u", "p"])),
    "ringing": (ringing, line(4), {"transient": True}),
    "arrival": (arrival, qmc.Halton(2, rng=1).random(14), {"transient": True}),
    "sphere": (cap, line(5), on(SPHERE)),
    "two conditions": (vortex, qmc.Halton(2, rng=1).random(16), on(PLANE)),
}
SLOW = [pytest.param(name, marks=pytest.mark.slow) for name in list(FLOWS)[5:]]


def fit(function, conditions, options):
    cases = [function(*c) for c in conditions]
    return js.fit_field(cases, pd.DataFrame(conditions), **options)


@cache
def fitted(name):
    return fit(*FLOWS[name])


@pytest.mark.parametrize("name", [*list(FLOWS)[:5], *SLOW])
def test_following_halves_the_error_and_keeps_the_cases(name):
    function, conditions, options = FLOWS[name]
    in_place = fit(function, conditions, options | {"follow_motion": False})
    new = np.random.default_rng(1).uniform(0.15, 0.85, (6, conditions.shape[1]))
    true = np.array([function(*c) for c in new])
    known = np.isfinite(true)
    errors = [relative(m.predict(new)[known], true[known]) for m in (fitted(name), in_place)]
    assert errors[0] < errors[1] / 2
    case = fitted(name).predict(conditions[2])
    assert relative(case[known[0]], function(*conditions[2])[known[0]]) < 0.01


@pytest.mark.parametrize("name", ["outline", "arrival"])
def test_jax_and_a_restored_model_agree_with_numpy(name, tmp_path):
    field = fitted(name)
    at = np.full(len(field.conditions), 0.375)
    js.save(field, tmp_path / "model")
    np.testing.assert_array_equal(js.load(tmp_path / "model").predict(at), field.predict(at))
    value, slope = jax.jvp(field, (jnp.asarray(at),), (jnp.ones(len(at)),))
    np.testing.assert_allclose(value, field.predict(at), atol=1e-6)
    assert relative(slope, (field.predict(at + 1e-7) - field.predict(at - 1e-7)) / 2e-7) < 1e-4


@pytest.mark.parametrize("name", ["outline", "vortex"])
def test_the_fields_left_out_are_those_behind_the_errors(name):
    true, predicted = fitted(name).left_out_means()
    np.testing.assert_allclose(list(map(relative, predicted, true)), fitted(name).errors["model"])


def test_the_points_order_and_unit_do_not_matter():
    order = RANDOM.permutation(len(OUTLINE))
    other = fit(lambda s: shocks(s)[order], line(7), on(1000 * OUTLINE[order] + 5))
    assert relative(other.predict(0.4), fitted("outline").predict(0.4)[order]) < 0.01


def test_points_that_coincide_keep_their_own_values():
    def baffle(s):
        return np.r_[shocks(s), shocks(s)[:5] + 0.2]

    field = fit(baffle, line(7), on(np.r_[OUTLINE, OUTLINE[:5]]))
    assert "moving points" in field.description
    assert relative(field.predict(0.5), baffle(0.5)) < 1e-3


@pytest.mark.parametrize("cases", [3, 8])
def test_a_pattern_that_only_grows_is_not_moved(cases):
    def growing(s):
        return vortex(0.5) * s**2 + np.sin(4 * X + 3 * Y) * np.abs(s - 0.4)

    field = fit(growing, line(cases), on(PLANE))
    assert "moving" not in field.description


def test_a_cloud_finds_nearest_points_and_reads_a_plane_exactly():
    cloud = Cloud(PLANE.T)
    shifts = RANDOM.uniform(0.1, 0.9, PLANE.T.shape) - cloud.points
    targets = cloud.points + shifts
    assert np.mean(cloud.nearest(targets) == KDTree(cloud.points.T).query(targets.T)[1]) > 0.99
    values = cloud.points.T @ [[2.0], [-3.0]]
    read, inside = cloud.read(values, cloud.slopes(values), np.arange(len(PLANE)), shifts)
    np.testing.assert_allclose(read, targets.T @ [[2.0], [-3.0]], atol=1e-3)
    assert inside.min() > 0.8
    assert (
        cloud.read(values, cloud.slopes(values), np.arange(len(PLANE)), shifts + 2)[1].max() < 0.01
    )


def test_a_timeline_reads_scipys_spline():
    times = np.r_[0, np.sort(RANDOM.random(20)), 1]
    timeline, values = Timeline(times[None]), RANDOM.standard_normal((22, 3))
    shifts = np.full((1, 22), 0.13)
    read, inside = timeline.read(values, timeline.slopes(values), np.arange(22), shifts)
    within = times + 0.13 <= 1
    np.testing.assert_allclose(read[within], CubicSpline(times, values)(times + 0.13)[within])
    np.testing.assert_array_equal(inside == 1, within)


def test_the_airfoils_shock(data):
    saved = np.load(data / "smithers" / "airfoil_surface.npz")
    at, p = saved["params"], saved["p"]
    train = np.linspace(0, 99, 12).round().astype(int)
    field = js.fit_field(p[train], {"at": at[train]}, steady=True, coords=saved["points"])
    rest = np.setdiff1d(np.arange(100), train)
    ezyrb = 0.0114
    assert np.mean(list(map(relative, field.predict(at[rest]), p[rest]))) < 0.6 * ezyrb
