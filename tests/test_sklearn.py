import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import jaxsurr as js
from jaxsurr.response.families._registry import family_options
from jaxsurr.sklearn import Regressor
from tests.tables import table


@pytest.mark.filterwarnings("ignore::jaxsurr.DataWarning")  # many checks fit noise
@pytest.mark.parametrize("model", ["polynomial", pytest.param("auto", marks=pytest.mark.slow)])
def test_scikit_learns_own_checks(model):
    results = check_estimator(Regressor(model), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_every_option_of_a_family_is_a_parameter():
    assert set(family_options()) - {"highest_power"} <= set(Regressor().get_params())


def test_it_is_the_model_that_fit_gives():
    rows = table().assign(kind=lambda t: np.where(t.x0 > t.x0.median(), "a", "b"))
    X = rows.drop(columns="y")
    regressor = Regressor("polynomial").fit(X.set_axis(X.index[::-1]), rows.y)
    model = js.fit(rows, response="y", inputs="all", model="polynomial")
    mean, std = regressor.predict(X, return_std=True)
    np.testing.assert_array_equal(mean, model.predict(rows))
    np.testing.assert_array_equal(std, model.std(rows))
    assert regressor.model_.inputs == model.inputs


def test_a_search_over_a_pipeline_finds_the_degree():
    X = np.random.default_rng(0).random((40, 2))
    pipeline = make_pipeline(StandardScaler(), Regressor("polynomial"))
    search = GridSearchCV(pipeline, {"regressor__degree": [1, 2]}, cv=2, error_score="raise")
    search.fit(X, X[:, 0] * X[:, 1])
    assert search.best_params_ == {"regressor__degree": 2}
    np.testing.assert_allclose(search.predict([[0.5, 0.2]]), [0.1], atol=1e-6)


def test_an_input_named_like_the_response_and_a_category_by_position():
    X = pd.DataFrame({"y": np.linspace(0, 1, 12), "batch": [3, 7, 5] * 4})
    target = (X.y + (X.batch == 5)).rename("y")
    regressor = Regressor("polynomial", categorical=[1]).fit(X, target)
    np.testing.assert_allclose(regressor.predict(X), target, atol=1e-6)


def test_a_code_for_no_value_is_not_predicted_as_a_value():
    rows = table()
    x = rows.drop(columns="y")
    regressor = Regressor("polynomial", missing=[-999]).fit(x, rows.y)
    x.iloc[1, 0] = -999
    assert np.isnan(regressor.predict(x[:3], return_std=True)).tolist() == [[0, 1, 0]] * 2
    assert x.iloc[1, 0] == -999
