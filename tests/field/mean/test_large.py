"""A large field stays in float32 and is worked on in bands, with the results of a small one."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from jaxsurr.field import _averages, _errors, _products
from jaxsurr.field.mean import _curves, _fit, _weighing


@pytest.fixture
def all_is_large(monkeypatch):
    def lower_the_limits():
        monkeypatch.setattr(_averages, "MOST_WIDENED", 0)
        monkeypatch.setattr(_curves, "MOST_TABULATED", 0)
        monkeypatch.setattr(_weighing, "MOST_HELD", 0)
        monkeypatch.setattr(_products, "BAND_VALUES", 2**15)

    return lower_the_limits


def family(conditions, cells):
    x = np.random.default_rng(0).random(cells)
    cases = [np.c_[np.tanh(60 * (x - c[0])), 1e5 + 1e3 * np.sin(c[-1] + x)] for c in conditions]
    return np.array(cases, np.float32), pd.DataFrame(conditions)


def fit(cases, conditions):
    return js.fit_field(cases, conditions, steady=True, channels=["u", "p"], follow_motion=False)


@pytest.mark.parametrize(("cases", "d"), [(3, 1), (9, 1), (12, 2)])
def test_bands_of_float32_change_no_result(all_is_large, cases, d, tmp_path):
    given = family(np.random.default_rng(1).random((cases, d)), 1500)
    new = np.linspace(-0.1, 1.1, 7 * d).reshape(-1, d)
    whole = fit(*given)
    expected = whole.predict(new), whole.std(new), whole.errors, whole.left_out_means()[1]
    all_is_large()
    js.save(fit(*given), tmp_path / "model")
    banded = js.load(tmp_path / "model")
    assert banded.blend.values.dtype == np.float32
    found = banded.predict(new), banded.std(new), banded.errors, banded.left_out_means()[1]
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(np.array(ours, float), np.array(theirs, float), 1e-6, 1e-6)


def test_a_fit_needs_little_more_than_one_copy_of_the_cases(all_is_large, monkeypatch):
    # These samples do not grow with the field, but would be large beside this one.
    monkeypatch.setattr(_errors, "CALIBRATED_CELLS", 200)
    monkeypatch.setattr(_fit, "TREND_CELLS", 200)
    given = family(np.random.default_rng(1).random((100, 2)), 20_000)
    fit(given[0][:6, :50], given[1][:6])  # imports
    all_is_large()
    tracemalloc.start()
    fit(*given).predict([0.5, 0.5])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * given[0].nbytes
