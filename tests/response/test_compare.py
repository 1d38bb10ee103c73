import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr.response import shortlist
from jaxsurr.studies._trends import broken_signs
from tests.tables import KRIGING, NETWORKS, rmse, table

# Tables 5 and 6 of "Validation of a multi-physics simulation platform for engine emissions
# modelling", in ppm.
PUBLISHED = pd.DataFrame.from_dict(
    {
        "HRBF-Thinplate": (8.09, 6.488, 25.476, 53.296),
        "RBF-Thinplate": (7.334, 6.753, 17.179, 45.526),
        "HRBF-Multiquadratic": (10.205, 6.983, 15.293, 55.366),
        "RBF-Multiquadratic": (11.489, 7.302, 17.363, 43.763),
        "RBF-Gaussian": (12.118, 10.79, 18.302, 46.277),
        "Matern52": (14.515, 11.025, 16.211, 49.03),
        "Matern32": (14.987, 11.504, 17.016, 48.685),
        "HRBF-Gaussian": (12.561, 11.717, 18.829, 56.624),
    },
    orient="index",
    columns=["press_rmse", "rmse", "validation_rmse", "external_rmse"],
)


def compare(rows=None, **options):
    return js.compare(table() if rows is None else rows, response="y", inputs="all", **options)


def test_the_rule_gives_the_published_shortlist():
    chosen = shortlist(PUBLISHED).dropna().sort_values("place")
    assert list(chosen.index) == [
        *("Matern52", "Matern32", "HRBF-Multiquadratic"),
        *("RBF-Multiquadratic", "RBF-Thinplate", "RBF-Gaussian"),
    ]
    assert chosen["tolerance"].tolist()[:3] == [35, 35, 50]
    assert shortlist(PUBLISHED.drop(columns="external_rmse"))["place"].count() == 3


def test_the_tolerance_starts_at_twenty_percent():
    errors = pd.DataFrame(
        {"rmse": 10.0, "press_rmse": [10, 12, 12.01], "validation_rmse": [12, 11, 9]}
    )
    assert shortlist(errors).to_dict("list") == {"tolerance": [20, 20, 25], "place": [2, 1, 3]}


def test_without_validation_the_best_rests_on_refitted_folds():
    result = compare()
    assert sorted(result.table.index) == sorted([*KRIGING, *NETWORKS])
    assert result.best is result.models[result.table["held_out_rmse"].idxmin()]
    assert all("refitted" in model.metrics.held_out_method for model in result.models.values())


def test_validation_and_external_tables():
    validation, external = table(40, seed=1), table(40, noise=0.1, seed=2)
    result = compare(validation=validation, external=external)
    assert result.best.name == result.table["validation_rmse"].idxmin()
    assert sorted(result.table["place"].dropna()) == [1, 2, 3, 4, 5, 6]
    for name, model in result.models.items():
        expected = [rmse(model.predict(rows) - rows["y"]) for rows in (validation, external)]
        assert result.table.loc[
            name, ["validation_rmse", "external_rmse"]
        ].tolist() == pytest.approx(expected)


def test_trends_pass_through_the_mean_point():
    result = compare(models=["matern52"])
    trend = result.trends.loc["x1", "matern52"]
    expected = result.best.predict({"x0": table()["x0"].mean(), "x1": trend.index.to_numpy()})
    np.testing.assert_allclose(trend, expected)


def test_a_wrong_sign_disqualifies_the_most_accurate_model():
    rows = table(200, function=lambda x: 0.2 * np.sin(40 * x[:, 0]) - 2 * x[:, 0] + x[:, 1])
    models = ["matern52", "polynomial"]
    assert compare(rows, models=models).best.name == "matern52"
    result = compare(rows, models=models, signs={"X0": "-", "x1": +1})
    assert result.best.name == "polynomial"
    assert result.table.loc["matern52", "broken_signs"] == "x0"
    assert pd.isna(result.table.loc["matern52", "place"])
    with pytest.raises(js.InputError, match=r"Every candidate breaks.*x1"):
        _ = compare(rows, models=models, signs={"x1": -1}).best


def test_a_sign_is_judged_only_within_the_data():
    index = pd.MultiIndex.from_product([["egr"], range(4)], names=["input", "value"])
    curves = pd.DataFrame({"m": [3, 2, 1, 9], "inside": [True, True, True, False]}, index=index)
    assert broken_signs(curves, "m", {"egr": -1}, 0.1) == []
    assert broken_signs(curves.assign(inside=True), "m", {"egr": -1}, 0.1) == ["egr"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"signs": {"egr": -1}}, "no column 'egr'"),
        ({"signs": {"x0": 2}}, "sign for 'x0'"),
        ({"validation": table().drop(columns="y")}, "no column 'y'"),
        ({"models": []}, "no candidate"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(js.InputError, match=message):
        compare(**options)
