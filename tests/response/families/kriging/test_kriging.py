import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

import jaxsurr as js
from jaxsurr.response.families.kriging import Kriging, Structure
from jaxsurr.response.families.kriging._search import Optimum
from tests.response.families.kriging.test_likelihood import THETA, sample
from tests.tables import error, fit, frame, points, rmse, table, truth


@pytest.mark.parametrize("degree", [0, 1])
@pytest.mark.parametrize(
    ("kernel", "nu"), [("matern32", 1.5), ("matern52", 2.5), ("gaussian", np.inf)]
)
def test_mean_and_variance_equal_scikit_learn(kernel, nu, degree):
    rows, u = sample(), 3 * points(40, seed=3) - 1.5
    solution = Kriging(Structure(kernel, trend_degree=degree)).solve(
        rows, Optimum(THETA.vector(), 0, 0)
    )
    trend = 1e5 * (kernels.DotProduct() if degree else kernels.ConstantKernel())
    covariance = kernels.Matern(np.exp(-THETA.log_scale), nu=nu) + kernels.WhiteKernel(np.exp(-4))
    peer = GaussianProcessRegressor(covariance + trend, optimizer=None).fit(rows.u, rows.y)
    mean, std = peer.predict(u, return_std=True)
    variance = solution.variance.at(solution.form.basis(u, np)) / solution.variance.level
    np.testing.assert_allclose(solution.form.mean(u, np), mean, atol=1e-4)
    np.testing.assert_allclose(np.sqrt(variance), std, atol=1e-4)


@pytest.mark.parametrize("size", [1, 7])
def test_closed_form_equals_leaving_rows_out(size):
    rows, settings = sample(42), Optimum(THETA.vector(), 0, 0)
    learner = Kriging(Structure("matern52", product=True, warped=True))
    labels = np.arange(42) // size
    errors, _ = learner.solve(rows, settings).left_out(labels, np.arange(42))
    for label in range(3):
        out = labels == label
        predicted = learner.solve(rows[~out], settings).form.mean(rows.u[out], np)
        np.testing.assert_allclose(errors[out], rows.y[out] - predicted, atol=1e-9)


def test_as_accurate_as_scikit_learn():
    rows, x = table(200), 0.05 + 0.9 * points(500)
    covariance = 1.0 * kernels.Matern([1.0, 1.0], nu=2.5) + kernels.WhiteKernel(1e-2)
    peer = GaussianProcessRegressor(covariance, normalize_y=True).fit(
        rows[["x0", "x1"]].to_numpy(), rows["y"]
    )
    assert error(fit(rows)) < 1.05 * rmse(peer.predict(x) - truth(x))


@pytest.mark.parametrize(("trend", "power"), [("linear", 1), ("quadratic", 2)])
def test_a_trend_carries_beyond_the_data(trend, power):
    model = fit(table(noise=0, function=lambda x: x[:, 0] ** power - x[:, 1]), trend=trend)
    assert model.predict([30, 5]) == pytest.approx(30**power - 5, rel=1e-5)


def test_length_scales_are_separate_unless_shared():
    rows = table(function=lambda x: np.sin(6 * x[:, 0]))
    separate, shared = fit(rows).formula.scale, fit(rows, shared_scale=True).formula.scale
    assert separate[0] > 10 * separate[1]
    assert shared[0] == pytest.approx(shared[1])


@pytest.mark.parametrize("name", ["matern52", "auto"])
def test_known_noise_weights_the_rows(name):
    x, std = points(150), np.where(np.arange(150) % 2, 0.002, 0.5)
    rows = frame(x, truth(x) + std * np.random.default_rng(0).standard_normal(150))
    weighted = fit(rows.assign(sigma=std), name, noise="sigma")
    assert weighted.inputs == ["x0", "x1"]
    assert error(weighted) < 0.005 < 0.03 < error(fit(rows))
    assert fit(rows, name, noise=std).metrics == weighted.metrics


def test_no_noise_interpolates():
    rows = table(40)
    np.testing.assert_allclose(fit(rows, noise=0).predict(rows), rows["y"], atol=1e-4)


def test_rows_beyond_the_search_are_still_used():
    model = fit(table(2000, noise=0.1))
    assert len(model.formula.centres) == 2000
    assert error(model) < 0.012


def test_auto_warps_a_logarithmic_input():
    x = points(80)
    wide = np.column_stack([10 ** (3 * x[:, 0]), x[:, 1]])
    rows, new = frame(wide[:60], truth(x[:60])), frame(wide[60:], truth(x[60:]))
    model = fit(rows, "auto")
    assert "warped x0" in model.description
    assert model.validate(new).rmse < 0.3 * fit(rows).validate(new).rmse


@pytest.mark.parametrize("sign", [1, -1])
def test_auto_takes_a_logarithm_and_still_predicts_the_mean(sign):
    x, new = points(600), points(2000, seed=2)
    y = sign * np.exp(4 * x[:, 0] + x[:, 1] + 0.6 * np.random.default_rng(0).standard_normal(600))
    model = fit(frame(x, y), "auto")
    assert "fitted to log(" in model.description
    # The median would be 16% too small.
    mean = sign * np.exp(4 * new[:, 0] + new[:, 1] + 0.6**2 / 2)
    assert model.predict(new).sum() == pytest.approx(mean.sum(), rel=0.07)
    assert model.std([0.9, 0.5]) > 5 * model.std([0.1, 0.5])


def test_the_main_job(data):
    rows = js.read_table(data / "bosch-engine-steady/engine1.csv")
    test = rows.sample(frac=0.2, random_state=1)
    model = js.fit(rows.drop(test.index), response="NOx", inputs=list(rows.columns[1:5]))
    assert model.validate(test).rmse < 0.2
    assert 0.9 < np.mean(np.abs(model.predict(test) - test["NOx"]) < 1.96 * model.std(test)) < 0.99
