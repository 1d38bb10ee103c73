from functools import cache

import numpy as np
import pandas as pd
import pytest

import jaxsurr as js


@cache
def linear():
    """y = a + b, to which c adds nothing."""
    plan = js.design(dict.fromkeys("abc", (-6, 6)), 64, method="sobol").eval("y = a + b")
    return js.fit(plan, response="y", inputs="all", model="polynomial")


def normal(correlations, rows=4000):
    """With exactly these correlations, which a plain sample would miss by a few hundredths."""
    white = np.linalg.qr(np.random.default_rng(0).standard_normal((rows, 3)))[0] * np.sqrt(rows)
    x = white @ np.linalg.cholesky(correlations).T
    return pd.DataFrame(x, columns=list("abc"))


@pytest.mark.parametrize("rho", [0, 0.8, -0.5])
def test_correlated_normal_inputs_give_the_closed_form(rho):
    found = js.sensitivity(linear(), over=normal([[1, rho, 0], [rho, 1, 0], [0, 0, 1]]))
    first, total = (1 + rho) / 2, (1 - rho) / 2
    np.testing.assert_allclose(found, [[first, total], [first, total], [0, 0]], atol=0.04)


def test_an_idle_input_that_moves_with_another_has_a_first_index_and_no_total():
    found = js.sensitivity(linear(), over=normal([[1, 0, 0.9], [0, 1, 0], [0.9, 0, 1]]))
    np.testing.assert_allclose(found.loc["c"], [0.81 / 2, 0], atol=0.04)


def test_weights_times_and_a_stopped_engine_count():
    points = pd.DataFrame({"a": [0.0, 1, 2], "weight": [3, 1, 0]})
    trace = pd.DataFrame({"a": [0.0, 0, 1, 5], "time_s": [0, 2, 3, 4], "engine_stop": [0, 0, 0, 1]})
    for over, of_a in ((points, 3 / 16), (trace, 2 / 7 * 5 / 7)):
        found = js.sensitivity(linear(), {"b": (0, 1), "c": 0}, over=over)
        np.testing.assert_allclose(found.loc["a"], of_a / (of_a + 1 / 12), atol=0.02)


def test_what_is_missing_or_wrong_is_named():
    with pytest.warns(js.DataWarning, match="no column 'b' or 'c'"):
        js.sensitivity(linear(), over={"a": [0, 1]}, samples=64)
    with pytest.raises(js.InputError, match="no column is one of the inputs"):
        js.sensitivity(linear(), over={"speed": [0, 1]})
    with pytest.raises(js.InputError, match="negative weight in row 1"):
        js.sensitivity(linear(), {"b": 0, "c": 0}, over={"a": [0, 1], "weight": [1, -1]})
