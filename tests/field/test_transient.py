"""`transient=True`: whole histories at new conditions."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jaxsurr as js
from jaxsurr.cli import app
from tests.flows import relative

X = np.linspace(0, np.pi, 15)
TIMES = np.linspace(0, 2, 21)
RATES = [0.5, 0.7, 0.9, 1.1, 1.3, 1.5]


def cooling(rate, times=TIMES):
    """A solution of the heat equation."""
    return 1 + np.exp(-rate * np.asarray(times))[:, None] * np.sin(X)


def labelled(rate, times=TIMES, unit="s", per_second=1):
    coords = {"time": ("time", per_second * times, {"units": unit}), "x": X}
    return xr.DataArray(cooling(rate, times), coords, ("time", "x"), name="temperature")


def fit(cases, **options):
    return js.fit_field(cases, {"rate": RATES}, transient=True, **options)


@cache
def fitted():
    return fit(list(map(labelled, RATES)))


def test_a_history_is_predicted_with_its_uncertainty():
    field = fitted()
    np.testing.assert_array_equal(field.times, TIMES)
    np.testing.assert_allclose(field.predict({"rate": 1}), cooling(1), atol=1e-4)
    assert field.predict({"rate": [1, 1.2]}).shape == (2, 21, 15)
    assert field.std(1)[0].max() < field.std(1)[-1].max() < 1e-2
    assert field.labelled(field.predict(1)).dims == ("time", "x")


def test_an_integral_is_over_space_alone():
    np.testing.assert_allclose(fitted().integral(1), np.pi + 2 * np.exp(-TIMES), rtol=0.01)
    cases = [np.stack([cooling(r), 2 * cooling(r)], axis=-1) for r in RATES]
    pair = fit(cases, coords={"x": X}, channels=["a", "b"]).integral([[1], [1.2]])
    np.testing.assert_allclose(pair[0], np.outer(fitted().integral(1), [1, 2]), rtol=1e-4)


def test_the_users_own_times():
    field, times = fitted(), np.array([1.234, 0.05, 2])
    np.testing.assert_allclose(field.predict(1, times=times), cooling(1, times), atol=1e-4)
    assert field.std([[1], [1.2]], times=0.3).shape == (2, 15)
    in_ms = xr.DataArray(1000 * times, attrs={"units": "ms"})
    np.testing.assert_allclose(field.predict(1, times=in_ms), cooling(1, times), atol=1e-4)
    for wrong, message in ((2.1, "from 0 to 2"), ("soon", "a number"), ([np.nan], "NaN")):
        with pytest.raises(js.InputError, match=message):
            field.predict(1, times=wrong)
    with pytest.raises(js.InputError, match="transient=True"):
        js.fit_field([X, 2 * X], {"a": [0, 1]}, steady=True).predict(0.5, times=1)


def test_cases_with_other_steps_and_units_are_put_on_common_times():
    cases = [labelled(r, np.linspace(0, 2, 15 + 3 * i)) for i, r in enumerate(RATES)]
    cases[2] = labelled(RATES[2], unit="ms", per_second=1000)
    field = fit(cases)
    np.testing.assert_allclose(field.predict(1), cooling(1, field.times), atol=1e-3)
    test_case = labelled(1, np.linspace(0, 3, 50))
    assert field.error(field.predict(1), test_case).relative_l2 < 1e-3


def test_a_shorter_case_cuts_the_history_with_a_warning():
    cases = [cooling(r)[: 16 if r == 0.9 else None] for r in RATES]
    with pytest.warns(js.DataWarning, match=r"rate = 0\.9 runs from 0 to 1\.5"):
        assert fit(cases, dt=0.1).predict(1).shape == (16, 15)


def undersampled():
    clocks = [np.linspace(0, 2, 12 + i) for i in range(6)]
    return [np.sin(15 * t)[:, None] * X for t in clocks], {"times": clocks}


@pytest.mark.parametrize(
    ("cases", "options", "message"),
    [
        ([cooling(r)[: 21 - i] for i, r in enumerate(RATES)], {}, "need their times"),
        ([cooling(r)[: 5 if r == 0.9 else None] for r in RATES], {"dt": 0.1}, "too little time"),
        ([cooling(r)[:1] for r in RATES], {}, "no history"),
        ([labelled(0.5), *map(cooling, RATES[1:])], {}, "has no times"),
        (*undersampled(), "too seldom"),
        (list(map(cooling, RATES)), {"latents": 2}, "no effect"),
        (list(map(cooling, RATES)), {"steady": True}, "no effect"),
    ],
)
def test_what_would_be_a_guess_is_refused(cases, options, message):
    with pytest.raises(js.InputError, match=message):
        fit(cases, **options)


def test_masked_cells_stay_masked_at_any_time():
    cases = [np.where(X < 0.3, np.nan, cooling(r)) for r in RATES]
    predicted = fit(cases, times=TIMES).predict(1, times=[0.15])
    np.testing.assert_allclose(predicted, np.where(X < 0.3, np.nan, cooling(1, [0.15])), atol=1e-4)


def test_the_commands_write_a_history_and_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for rate in [*RATES, 1]:
        labelled(rate).to_netcdf(f"rate_{rate}.nc")
    files = " ".join(f"rate_{rate}.nc" for rate in RATES)
    test = "--report r.html --truth rate_1.nc --at rate=1"
    for command in (
        f"field fit {files} --condition rate --transient --out m {test}",
        "field predict m --at rate=1 --out history.nc",
    ):
        app(command.split(), standalone_mode=False)
    written = xr.load_dataset("history.nc")
    np.testing.assert_allclose(written["temperature"], cooling(1), atol=1e-4)
    np.testing.assert_array_equal(written["time"], TIMES)
    assert "Error against time" in (tmp_path / "r.html").read_text()


def test_unsteady_heat(data):
    saved = np.load(data / "smithers" / "unsteady_heat.npz")
    u, at = saved["u"], saved["params"]
    field = js.fit_field(u[:40], pd.DataFrame(at[:40]), transient=True, coords=saved["points"])
    ezyrb = 0.0046
    assert np.mean(list(map(relative, field.predict(at[40:]), u[40:]))) < ezyrb / 2


def test_labelled_takes_the_times_of_a_prediction():
    t, x = np.linspace(0, 2, 9), np.linspace(0, 1, 5)
    cases = [a * t[:, None] * x for a in (1, 2)]
    model = js.fit_field(cases, {"a": [1, 2]}, transient=True, times=t, coords={"x": x})
    for times in ([0.5, 1], 0.5):
        for at in (1.5, {"a": [1.5, 2]}):
            found = model.labelled(model.predict(at, times=times), times=times)
            np.testing.assert_allclose(found["time"], times)
            np.testing.assert_allclose((found / found["time"]).sel(x=1).min(), 1.5)
    with pytest.raises(js.InputError, match="pass them as times"):
        model.labelled(model.predict(1.5, times=[0.5, 1]))
    with pytest.raises(js.InputError, match="transient=True has no"):
        model.forecast(cases[0], 3, 1)
