"""`std` over a condition that spans decades."""

import numpy as np

import jaxsurr as js

X = np.linspace(0, 1, 60)


def layer(reynolds):
    return 1 - np.exp(-X * np.sqrt(reynolds) / 10)


def errors_and_stds(at, new):
    field = js.fit_field(list(map(layer, at)), {"re": at}, steady=True, follow_motion=False)
    return field.predict({"re": new}) - list(map(layer, new)), field.std({"re": new})


def test_four_cases_a_decade_apart_cover_the_lowest_decade():
    errors, stds = errors_and_stds([10, 100, 1000, 10_000], [20, 30, 60])
    assert np.mean(np.abs(errors) <= 1.96 * stds) > 0.9


def test_std_falls_where_the_errors_do():
    at = np.linspace(10, 10_000, 10)
    errors, stds = errors_and_stds(at, (at[1:-1] + at[2:]) / 2)
    ratios = np.linalg.norm(errors, axis=1) / np.linalg.norm(stds, axis=1)
    assert 0.03 < ratios.min() < ratios.max() < 3
