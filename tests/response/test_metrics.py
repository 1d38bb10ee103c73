import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.preprocessing import PolynomialFeatures

from tests.tables import NETWORKS, error, fit, fitted, frame, points, rmse, table


def quadratic_terms(rows):
    return PolynomialFeatures(2).fit_transform(rows[["x0", "x1"]])


def test_every_figure_equals_the_textbook_regression():
    rows, n, p = table(50), 50, 6
    model, terms, y = fit(rows, "polynomial", degree=2), quadratic_terms(rows), rows["y"]
    hat = terms @ np.linalg.pinv(terms)
    residuals = y - hat @ y
    press = y - cross_val_predict(LinearRegression(), terms, y, cv=n)
    sigma = np.sqrt(np.sum(residuals**2) / (n - p))
    expected = {
        "rows": n,
        "parameters": p,
        "rmse": sigma,
        "rmse_paper": rmse(residuals),
        "press_rmse": rmse(press),
        "press_rmse_paper": np.sqrt(np.sum(press**2) / (n - p - 1)),
        "held_out_rmse": rmse(press),
        "nrmse": sigma / np.ptp(y),
        "cvrmse": sigma / y.mean(),
    }
    assert {key: getattr(model.metrics, key) for key in expected} == pytest.approx(expected)
    studentized = residuals / (sigma * np.sqrt(1 - hat.diagonal()))
    np.testing.assert_allclose(model.residuals["studentized"], studentized, atol=1e-8)


@pytest.mark.parametrize("size", [3, 20])
def test_groups_are_left_out_one_at_a_time(size):
    rows, groups = table(120), np.arange(120) // size
    expected = cross_val_predict(
        LinearRegression(), quadratic_terms(rows), rows["y"], groups=groups, cv=LeaveOneGroupOut()
    )
    held_out = fit(rows, "polynomial", degree=2, groups=groups).residuals["held_out"]
    np.testing.assert_allclose(held_out, rows["y"] - expected, atol=1e-9)


def test_residuals_are_those_of_predict(model):
    rows = table()
    np.testing.assert_allclose(
        model.residuals["residual"], rows["y"] - model.predict(rows), atol=1e-7
    )
    # A plain thin plate is the roughest of the models, and needs the most.
    assert 3 < model.metrics.parameters < (55 if model.name == "rbf-thinplate" else 50)


def test_an_outlier_stands_out(name):
    rows = table().set_axis(range(200, 300))
    rows.loc[241, "y"] += 0.3
    residuals = fit(rows, name).residuals
    # A network can spend a centre on the outlier, which only the refitted folds then reveal.
    column, least = ("held_out", 0.2) if name in NETWORKS else ("studentized", 4)
    assert residuals[column].abs().idxmax() == 241
    assert residuals[column][241] > least


def test_validation_figures():
    model, new = fitted("matern52"), table(30, seed=9)
    errors = new["y"] - model.predict(new)
    figures, relative = model.validate(new), errors / new["y"]
    assert figures.rmse == pytest.approx(rmse(errors))
    assert figures.nrmse == pytest.approx(rmse(errors) / np.ptp(new["y"]))
    assert figures.cvrmse == pytest.approx(rmse(errors) / new["y"].mean())
    assert figures.relative_error == pytest.approx(relative.mean())
    assert figures.relative_error_spread == pytest.approx(relative.std(ddof=1))
    assert model.validate(new.assign(y=0.0)).relative_error is None


def test_a_polynomial_finds_its_degree():
    def cubic(x):
        return x[:, 0] ** 3 - x[:, 0] * x[:, 1]

    model = fit(table(noise=0, function=cubic), "polynomial")
    assert "degree 3" in model.description
    assert error(model, cubic) < 1e-10


def test_a_polynomial_drops_terms_that_the_design_cannot_tell_apart():
    x = np.column_stack([points(30)[:, 0], np.arange(30) % 2])
    model = fit(frame(x, x[:, 0] ** 2 + x[:, 1]), "polynomial", degree=2)
    assert len(model.formula.terms) == 5
    assert model.predict([0.5, 0.5]) == pytest.approx(0.75)
