"""`auto` on a short table: one Kriging model that stands for the average of all structures."""

import numpy as np
import pandas as pd

import jaxsurr as js
from jaxsurr import data
from jaxsurr._types import silent
from jaxsurr.response.families.auto._average import toward_average
from jaxsurr.response.families.auto._choice import choose
from jaxsurr.response.fitting._problem import Problem


def rows(noise, sign=1):
    random = np.random.default_rng(1)
    x = random.random((40, 2))
    y = np.exp(2 * x[:, 0]) * (1 + np.abs(x[:, 1] - 0.4)) * random.normal(1, noise, 40)
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": sign * y})


def test_the_shift_closes_most_of_the_gap_to_the_average():
    for sign in (1, -1):  # a logarithm either way up
        sample = Problem(data.observations(rows(0.1, sign), "y", "all"), False, 0).sample
        fitted = choose(sample, silent).solved(sample, silent)
        probes, average = fitted.learner.probes, fitted.learner.average
        before, after = (
            np.linalg.norm(each.solution.form.mean(probes, np) - average)
            for each in (fitted, toward_average(fitted))
        )
        assert after < 0.6 * before


def test_its_stated_residuals_are_those_of_its_predictions():
    table = rows(0.1)
    model = js.fit(table, response="y", inputs="all")
    rmse = np.sqrt(np.mean((model.predict(table) - table.y) ** 2))
    np.testing.assert_allclose(model.metrics.rmse_paper, rmse, rtol=1e-6)


def test_exact_data_are_still_interpolated():
    table = rows(0)
    model = js.fit(table, response="y", inputs="all", noise=0)
    np.testing.assert_allclose(model.predict(table), table.y, rtol=2e-4)  # what the nugget leaves
