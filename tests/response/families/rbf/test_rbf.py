import chex
import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RBFInterpolator

from jaxsurr._compiled import jit
from jaxsurr.response.families.rbf import Network, _basis, _interpolation, _ridge, _selection
from jaxsurr.response.families.rbf._selection import forward_selection
from jaxsurr.response.fitting._learner import Sample
from tests.tables import KERNELS, NETWORKS, error, fit, frame, points, table, truth


@pytest.mark.parametrize("name", NETWORKS)
def test_interpolation_equals_scipy(name):
    family, kernel = name.replace("thinplate", "thin_plate_spline").split("-")
    x = points(60) * [4000, 2] + [800, 1]
    y, new = (
        np.random.default_rng(0).random(60) + x[:, 1] * 9,
        points(99, seed=2) * [4000, 2] + [800, 1],
    )
    model = fit(frame(x, y), name, interpolate=True, width=0.1)
    degree = {"degree": 2} if family == "hrbf" else {}
    peer = RBFInterpolator(x / np.ptp(x, axis=0), y, kernel=kernel, epsilon=1 / 0.1, **degree)
    np.testing.assert_allclose(model.predict(new), peer(new / np.ptp(x, axis=0)), atol=1e-7)
    np.testing.assert_allclose(model.predict(x), y, atol=1e-7)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("rows", [60, 800])
def test_interpolation_finds_a_width(kernel, rows):
    exact = table(rows, noise=0)
    model = fit(exact, f"rbf-{kernel}", interpolate=True)
    np.testing.assert_allclose(model.predict(exact), exact["y"], atol=1e-6)
    assert error(model) < 0.01
    assert model.std(exact).max() < 0.1 * model.std([3, 3])


@pytest.mark.parametrize("kernel", KERNELS)
def test_interpolation_meets_replicates_at_their_mean(kernel):
    exact = table(40, noise=0)
    rows = pd.concat([exact.assign(y=exact["y"] + shift) for shift in (-0.01, 0.01)])
    model = fit(rows, f"rbf-{kernel}", interpolate=True)
    np.testing.assert_allclose(model.predict(exact), exact["y"], atol=1e-5)
    assert model.std(exact).min() > 0.005


def test_interpolation_press_equals_scipy_without_the_row():
    rows = table(25, noise=0)
    x, y = rows[["x0", "x1"]].to_numpy(), rows["y"].to_numpy()
    x = x / np.ptp(x, axis=0)
    left_out = [RBFInterpolator(np.delete(x, i, 0), np.delete(y, i))(x[[i]])[0] for i in range(25)]
    press = fit(rows, "rbf-thinplate", interpolate=True).residuals["press"]
    np.testing.assert_allclose(press, y - left_out, atol=1e-9)


def test_forward_selection_equals_brute_force():
    random = np.random.default_rng(0)
    columns, ridge = random.standard_normal((200, 30)) + 1, 0.5
    y = columns[:, [0, 4, 9, 17]] @ [1, 3, -2, 1] + 0.1 * random.standard_normal(200)

    def cost(chosen):
        part = columns[:, chosen]
        return -y @ part @ np.linalg.solve(part.T @ part + ridge * np.eye(len(chosen)), part.T @ y)

    expected = [0]
    for _ in range(7):
        expected.append(min(set(range(30)) - set(expected), key=lambda j: cost([*expected, j])))
    both, allowed = np.c_[columns, y], np.ones(30, bool)
    gram = both.T @ both + np.diag(np.r_[np.full(30, ridge), 0])
    order, count, misfit = forward_selection(gram, allowed, 0, 0.05, 8, 8)
    assert order.tolist() == expected
    assert set(expected[: int(count)]) == {0, 4, 9, 17}
    assert float(misfit) == pytest.approx(y @ y + cost([0, 4, 9, 17]))


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_has_tens_of_centres_among_the_rows(name):
    def bumps(x):
        return np.sin(7 * x[:, 0]) * np.cos(6 * x[:, 1])

    rows = table(600, function=bumps)
    model = fit(rows, name)
    assert 10 <= len(model.formula.centres) <= 100
    assert error(model, bumps) < 0.03
    assert model.metrics.held_out_rmse > model.metrics.press_rmse
    assert len(fit(rows, name, centres=15).formula.centres) < 15


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_hybrid_uses_polynomial_terms_where_they_serve(kernel):
    def quadratic(x):
        return 1 + 3 * x[..., 0] - 2 * x[..., 1] ** 2

    model = fit(table(noise=0, function=quadratic), f"hrbf-{kernel}")
    assert len(model.formula.terms) >= 3
    assert error(model, quadratic) < 1e-4


@pytest.mark.parametrize("name", ["rbf-thinplate", "hrbf-multiquadric"])
def test_std_allows_for_new_points_where_the_rows_are_met_exactly(name):
    x, new = points(60, 4), points(1000, 4, seed=2)
    y, expected = (np.exp(p[:, 0] * p[:, 1]) + np.sin(4 * p[:, 2]) * p[:, 3] for p in (x, new))
    model = fit(frame(x, y), name)
    scores = np.abs(model.predict(new) - expected) / model.std(new)
    assert 0.5 < np.quantile(scores, 0.9) < 1.96


@pytest.mark.parametrize("name", ["rbf-multiquadric", "hrbf-gaussian"])
def test_two_active_inputs_among_150(name):
    x = np.random.default_rng(1).random((500, 150))
    y = np.sin(3 * x[:, 0]) + x[:, -1] ** 2
    assert np.std(fit(frame(x[:300], y[:300]), name).predict(x[300:]) - y[300:]) < 0.01 * y.std()


def test_a_given_width_is_kept():
    rows = table()
    form = fit(rows, "rbf-gaussian", width=0.4).formula
    np.testing.assert_allclose(
        1 / (form.scale * form.stretch), 0.4 * np.ptp(rows[["x0", "x1"]], axis=0)
    )


def test_a_network_takes_a_long_table():
    assert error(fit(table(20_000, noise=0.2), "hrbf-multiquadric"), truth) < 0.02


def limit_compilations(monkeypatch, module, name, most, **options):
    counted = chex.assert_max_traces(getattr(module, name).__wrapped__, n=most)
    monkeypatch.setattr(module, name, jit(counted, **options))


@pytest.mark.parametrize("lengths", [(30, 47, 64), (130, 700, 2100)])
def test_folds_and_other_lengths_compile_nothing_new(lengths, monkeypatch):
    chex.clear_trace_counter()
    limit_compilations(monkeypatch, _basis, "_columns", 2)  # the candidates', and the network's
    limit_compilations(monkeypatch, _selection, "_select", 1)
    limit_compilations(monkeypatch, _ridge, "_compiled_inverse_cholesky", 1)
    for rows in lengths:
        assert error(fit(table(rows), "hrbf-thinplate")) < 0.1


def test_interpolants_of_similar_length_share_their_programs(monkeypatch):
    chex.clear_trace_counter()
    limit_compilations(monkeypatch, _interpolation, "_matrix", 1, static_argnums=0)
    limit_compilations(monkeypatch, _interpolation, "_left_out_errors", 1)
    limit_compilations(monkeypatch, _interpolation, "_solve", 1)
    for rows in (70, 95, 127):
        assert error(fit(table(rows, noise=0), "rbf-gaussian", interpolate=True)) < 0.01


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("noise", [0, 0.1])
def test_weights_and_left_out_errors_equal_a_direct_ridge_regression(kernel, noise):
    x, rows = points(300), np.arange(300)
    y = truth(x) + noise * np.random.default_rng(0).standard_normal(300)
    sample, network = Sample(2 * x - 1, y, None, rows, rows, rows), Network(kernel, hybrid=True)
    layout = network.search(sample)
    solution, chosen = network.solve(sample, layout), layout.regression
    columns = chosen.form.basis(sample.u, np) @ chosen.mixing
    values, vectors = np.linalg.eigh(chosen.penalty)
    ridges = (vectors * np.sqrt(np.abs(values))).T

    def predicted(kept):
        sides = np.pad(y[kept], (0, len(ridges)))
        return columns @ np.linalg.lstsq(np.vstack([columns[kept], ridges]), sides)[0]

    tolerance = 1e-3 * np.abs(solution.residuals).max()
    np.testing.assert_allclose(solution.form.mean(sample.u, np), predicted(rows), atol=tolerance)
    errors, _ = solution.left_out(rows // 3, rows[:3])
    np.testing.assert_allclose(errors, (y - predicted(rows[3:]))[:3], atol=tolerance)
