import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import (
    CubicSpline,
    LinearNDInterpolator,
    PchipInterpolator,
    RBFInterpolator,
    make_interp_spline,
)
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import jaxsurr as js
from jaxsurr.field.mean._curves import Monotone, Spline
from jaxsurr.field.mean._interpolators import Linear
from jaxsurr.field.mean._kriging import Kriging, ThinPlate
from tests.flows import relative

X, Y = np.meshgrid(np.linspace(0, 1, 40), np.linspace(-1, 1, 30), indexing="ij")


def sample(cases, d, seed=0):
    random = np.random.default_rng(seed)
    u = random.uniform(-1, 1, (cases, d))
    return np.sort(u, axis=0) if d == 1 else u, random.standard_normal((cases, 3))


def steady(function, conditions, **options):
    conditions = np.reshape(conditions, (len(conditions), -1))
    cases = [function(*c) for c in conditions]
    return js.fit_field(cases, pd.DataFrame(conditions), steady=True, **options)


@pytest.mark.parametrize(
    ("ours", "scipys", "d"),
    [
        (Spline, lambda u, v: CubicSpline(u[:, 0], v), 1),
        (Monotone, lambda u, v: PchipInterpolator(u[:, 0], v), 1),
        (Linear, LinearNDInterpolator, 2),
        (ThinPlate, RBFInterpolator, 3),
    ],
)
def test_interpolators_and_their_folds_equal_scipys(ours, scipys, d):
    u, values = sample(70, d)
    method, point = ours(u, values), np.full(d, 0.1)
    np.testing.assert_allclose(method.at(point), scipys(u, values)(point[None]).ravel(), atol=1e-6)
    refits = np.array(
        [scipys(np.delete(u, i, 0), np.delete(values, i, 0))(u[[i]]).ravel() for i in range(70)]
    )
    known = np.isfinite(refits)
    np.testing.assert_allclose(method.left_out(slice(None))[known], refits[known], atol=1e-5)


def test_kriging_equals_scikit_learns():
    u, values = sample(30, 2)
    ours = Kriging(u, values, "matern52", np.r_[np.log([2, 3]), 0, 0, np.log(0.01)])
    kernel = kernels.Matern(np.sqrt(5) / [2, 3], nu=2.5) + 1e7
    theirs = GaussianProcessRegressor(kernel, alpha=0.01, optimizer=None).fit(u, values)
    mean, std = theirs.predict([[0.1, 0.2]], return_std=True)
    np.testing.assert_allclose(ours.at(np.array([0.1, 0.2])), mean[0], atol=1e-5)
    assert ours.variance(np.array([0.1, 0.2])) == pytest.approx(std[0, 0] ** 2 + 0.01, rel=1e-4)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("cases", [2, 3, 6])
def test_a_feature_that_moves_is_followed(cases, masked):
    def jet(angle):
        field = (1 + angle) * np.exp(-(((Y - 0.4 * angle * X) / 0.2) ** 2))
        return np.where(masked & (np.hypot(X - 0.2, Y + 0.5) < 0.1), np.nan, field)

    angles = np.linspace(0, 1, cases) * max(1, cases / 4)
    field, known = steady(jet, angles, follow_motion=cases == 2 or None), np.isfinite(jet(0))
    spline = CubicSpline(angles, [jet(a)[known] for a in angles])(0.2)
    true = jet(0.2)[known]
    assert relative(field.predict(0.2)[known], true) < 0.3 * relative(spline, true)
    assert relative(field.predict(0)[known], jet(0)[known]) < 1e-3


@pytest.mark.parametrize("seed", range(12))
def test_unrelated_patterns_are_not_taken_for_motion(seed):
    k = np.random.default_rng(seed).uniform(1, 7, (3, 4))

    def field(s):
        return sum(s**p * np.sin(a * X + b) * np.cos(c * Y + d) for p, (a, b, c, d) in enumerate(k))

    np.testing.assert_allclose(steady(field, [0, 0.4, 1]).predict(0.7), field(0.7), atol=1e-10)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("at", [[0, 1], [0, 0.4, 1], [0, 0.3, 0.7, 1]])
def test_a_polynomial_that_looks_like_motion_is_exact(at, seed):
    wave, slope, bend = np.random.default_rng(seed).uniform([2, 0.3, 0.1], [7, 1.5, 0.5])

    def field(s):
        shifted = (np.sin(wave * X) + slope * s * np.cos(wave * X)) * np.cos(Y)
        return shifted + (len(at) > 2) * bend * s**2 * X * Y

    np.testing.assert_allclose(steady(field, at).predict(0.6), field(0.6), atol=1e-10)


CLOSE = [[0, 5, 5.1, 10], [0, 5, 5.1], [0, 1, 10], [0, 0.1, 9.9, 10], [0, 2.5, 5, 5.05, 10]]


@pytest.mark.parametrize("at", [*CLOSE, [0, 10 / 7, 30 / 7, 10]])
def test_close_noisy_cases_do_not_ring(at):
    random = np.random.default_rng(0)

    def field(s):
        return 1 + np.sin(3 * X) * Y + 0.1 * s * np.cos(2 * Y) + 0.002 * s**2 * X

    cases = np.array([field(s) + random.normal(0, 0.02, X.shape) for s in at])
    model, line = js.fit_field(cases, {"s": at}, steady=True), make_interp_spline(at, cases, 1)
    for s in np.linspace(0, at[-1], 5)[1:-1] + 0.1:
        assert relative(model.predict(s), field(s)) < 2 * relative(line(s), field(s))
    errors = list(map(relative, *model.left_out_means()[::-1]))
    np.testing.assert_allclose(errors, model.errors["model"])


@pytest.mark.parametrize("at", [at for at in CLOSE if at != [0, 5, 5.1]])
def test_close_clean_cases_keep_the_spline(at):
    def field(s):
        return np.sin(3 * X) * Y + s * np.cos(2 * Y) + 0.1 * s**2 * X

    np.testing.assert_allclose(steady(field, at).predict(2), field(2), atol=1e-6)


def test_motion_can_be_switched_off():
    cases, at = [np.exp(-(((Y - 0.4 * s) / 0.2) ** 2)) for s in (0, 0.4, 1)], {"s": [0, 0.4, 1]}
    assert "moving" in js.fit_field(cases, at, steady=True).description
    field = js.fit_field(cases, at, steady=True, follow_motion=False)
    np.testing.assert_allclose(field.predict(0.7), CubicSpline(at["s"], cases)(0.7), atol=1e-12)


def test_a_shock_does_not_ring_and_smooth_cells_stay_exact():
    x = np.random.default_rng(0).random(300)

    def field(s):
        return np.r_[np.tanh(200 * (x - s)), np.sin(2 * s + 3 * x)]

    predicted = steady(field, np.linspace(0, 1, 12)).predict(0.41)
    assert np.abs(predicted[:300]).max() < 1.01
    assert relative(predicted[300:], field(0.41)[300:]) < 1e-3


@pytest.mark.parametrize(("cases", "d", "noise", "limit"), [(300, 3, 0, 1e-3), (80, 2, 0.05, 0.04)])
def test_many_cases_and_conditions(cases, d, noise, limit):
    random = np.random.default_rng(0)

    def field(*c):
        return np.sin(c[0] * X + c[1]) * np.exp(c[-1] * Y / 2)

    model = steady(
        lambda *c: field(*c) + noise * random.standard_normal(X.shape), sample(cases, d)[0]
    )
    new = 0.7 * sample(30, d, seed=1)[0]
    true = np.array([field(*c) for c in new])
    assert relative(model.predict(new), true) < limit
    assert np.mean(np.abs(model.predict(new) - true) < 1.96 * model.std(new)) > 0.9
    errors = model.errors[model.errors["interior"]].mean()
    assert errors["model"] < errors["spline"] < errors["nearest"]


@pytest.mark.parametrize(
    "design",
    [
        [[0, 0], [1, 0], [0, 1]],
        [[0, 0], [1, 0], [0.3, 0], [0.6, 0], [0.8, 0], [0, 1]],
        [[s, 2 * s] for s in np.linspace(0, 1, 7)],
        [[0, 0], [1, 1]],
    ],
)
def test_degenerate_designs_fit(design):
    field = steady(lambda a, b: 1 + a * X + b * Y, design)
    middle = np.mean(design, axis=0)
    assert relative(field.predict(middle), 1 + middle[0] * X + middle[1] * Y) < 0.01
    assert np.isfinite(field.std(middle)).all()
    assert np.isfinite(field.errors["model"]).all()


@pytest.mark.parametrize("value", [0.0, 3.0])
@pytest.mark.parametrize("cases", [3, 8])
def test_fields_that_never_change(value, cases):
    field = steady(lambda s: np.full(X.shape, value), np.arange(cases))
    np.testing.assert_allclose(field.predict(0.5), value)
    np.testing.assert_allclose(field.std(0.5), 0, atol=1e-8)


def test_std_vanishes_at_the_cases_and_grows_away_from_them():
    field = steady(lambda s: np.sin(3 * s + X), [0, 0.5, 1])
    at_case, between, beyond = field.std([[0.5], [0.75], [2]]).mean(axis=(1, 2))
    assert at_case < 1e-5 < between < beyond


@pytest.mark.parametrize(
    ("file", "cases", "ezyrb"), [("airfoil_surface", 12, 1.14), ("backstep", 8, 2.49)]
)
def test_public_steady_fields(data, file, cases, ezyrb):
    saved = np.load(data / "smithers" / f"{file}.npz")
    at, p = saved["params"], saved["p"]
    train = np.argsort(at[:, 0])[np.linspace(0, len(at) - 1, cases).round().astype(int)]
    field = js.fit_field(p[train], {"at": at[train]}, steady=True, coords=saved["points"])
    rest = np.setdiff1d(np.arange(len(at)), train)
    assert 100 * np.mean(list(map(relative, field.predict(at[rest]), p[rest]))) < ezyrb
