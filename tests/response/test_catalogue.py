import pytest

import jaxsurr as js
from tests.tables import fit, table


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("kriging", {}, "no model 'kriging'.*matern52"),
        ("auto", {"trend": "linear"}, "trend does not apply to auto"),
        ("matern52", {"trend": "cubic"}, "constant, linear, quadratic"),
        ("matern52", {"interpolate": True}, "a noise of 0"),
        ("matern52", {"noise": -1}, "not negative"),
        ("matern52", {"noise": [1, 2]}, "each of the 100 rows"),
        ("rbf-gaussian", {"noise": 0}, "noise does not apply"),
        ("rbf-gaussian", {"centres": 2.5}, "whole number"),
        ("rbf-gaussian", {"width": 0}, "width is a number"),
        ("polynomial", {"degree": 13}, "at least 106 distinct rows"),
    ],
)
def test_bad_options_are_named(name, options, message):
    with pytest.raises(js.InputError, match=message):
        fit(table(), name, **options)


@pytest.mark.parametrize(
    ("rows", "inputs", "name", "options", "message"),
    [
        (15_001, 2, "auto", {"noise": 0}, "at most 15,000 rows"),
        (5_001, 2, "rbf-gaussian", {"interpolate": True}, "at most 5,000 rows"),
        (2_000_001, 2, "polynomial", {}, "limit of 2,000,000 rows"),
        (300, 201, "polynomial", {}, "200 inputs"),
        (300, 30, "polynomial", {"degree": 9}, "limit is 1,000"),
    ],
)
def test_sizes_past_the_limits_are_refused(rows, inputs, name, options, message):
    with pytest.raises(js.InputError, match=message):
        fit(table(rows, inputs=inputs), name, **options)
