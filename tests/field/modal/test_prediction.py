"""DMD's predictions, and DMD of complex snapshots."""

import numpy as np
import pytest
import xarray as xr
from pydmd import BOPDMD
from scipy.signal import lfilter

import jaxsurr as js
from tests.flows import DT, labelled, relative, snapshots

RATES = np.array([0.02 - 2j * np.pi * 0.75, -0.05 + 2j * np.pi * 0.3, -0.1 - 2j * np.pi * 0.3])
TIMES = 0.1 * np.arange(120)

pytestmark = pytest.mark.filterwarnings("error::jaxsurr.DataWarning")


def turning(times, cells):
    shapes = np.random.default_rng(0).standard_normal((3, cells, 2)) @ [1, 1j]
    return np.exp(np.outer(times, RATES)) @ shapes


@pytest.mark.parametrize("origin", [0, -7.3, 1e6])
def test_a_prediction_is_on_the_records_own_clock(origin):
    record = labelled(5).assign_coords(time=origin + DT * np.arange(80))
    record[:, 2, 3] = np.nan
    modes = js.dmd(record)
    later = np.array([-3, 0, 4.1, 20, 500])
    expected = snapshots(5, later)
    expected[:, 2, 3] = np.nan
    np.testing.assert_allclose(modes.predict(origin + later), expected, atol=1e-5)
    assert modes.predict(origin).shape == record.shape[1:]
    assert modes.predict([]).shape == (0, *record.shape[1:])
    assert modes.predict(origin).dtype == float
    assert modes.expected_error(origin + later).max() < 1e-4


def test_a_standing_wave_with_channels_is_predicted_through_delays():
    def flow(t):
        return np.sin(2.5 * t)[:, None, None] * np.sin(np.linspace(0, 3, 40))[:, None] * [1, -2]

    modes = js.dmd(flow(TIMES), dt=0.1, delays=2, channels=["u", "v"])
    np.testing.assert_allclose(modes.predict(TIMES + 30), flow(TIMES + 30), atol=1e-6)


@pytest.mark.parametrize("cells", [6, 300])
@pytest.mark.parametrize("mean", [0, 3 - 2j, 1e5j])
def test_complex_modes_have_signed_frequencies(cells, mean):
    modes = js.dmd(mean + turning(TIMES, cells), dt=0.1)
    rates = (modes.growth + 2j * np.pi * modes.frequency)[bool(mean) :]
    np.testing.assert_allclose(rates, RATES, atol=1e-6)
    np.testing.assert_allclose(modes.predict(TIMES + 9), mean + turning(TIMES + 9, cells), 0, 1e-4)
    assert len(modes.table) == 3 + bool(mean)


def test_one_complex_probe_needs_delays():
    modes = js.dmd(turning(TIMES, 1), dt=0.1, delays=4)
    np.testing.assert_allclose(modes.predict([20]), turning([20], 1), atol=1e-5)


@pytest.mark.filterwarnings("ignore::UserWarning:pydmd")
@pytest.mark.parametrize("cells", [10, 300])
def test_noisy_complex_data_agree_with_pydmd(cells):
    noise = np.random.default_rng(1).standard_normal((120, cells, 2)) @ [0.2, 0.2j]
    noisy = turning(TIMES, cells) + noise
    ours, theirs = js.dmd(noisy, dt=0.1, rank=3), BOPDMD(3).fit(noisy.T, TIMES)
    rates = ours.growth + 2j * np.pi * ours.frequency
    np.testing.assert_allclose(np.sort(rates), np.sort(theirs.eigs), atol=1e-3)
    # PyDMD confines the shapes to the leading singular vectors.
    assert relative(ours.predict(TIMES + 3), theirs.forecast(TIMES + 3).T) < 0.01


@pytest.mark.parametrize("form", ["list", "masked", "DataArray", "Dataset", "file", "complex64"])
def test_complex_data_in_any_form(form, tmp_path):
    values = turning(TIMES, 8)
    values[:, 5] = np.nan
    array = xr.DataArray(values, {"time": TIMES, "x": np.arange(8.0)})
    np.save(tmp_path / "q.npy", values)
    given = {
        "list": list(values),
        "masked": np.ma.array(np.nan_to_num(values), mask=np.isnan(values)),
        "DataArray": array.T,
        "Dataset": xr.Dataset({"q": array, "area": ("x", np.ones(8))}),
        "file": tmp_path / "q.npy",
        "complex64": values.astype(np.complex64),
    }
    np.testing.assert_allclose(js.dmd(given[form], dt=0.1).predict(TIMES), values, atol=1e-4)


def test_the_held_out_error_is_that_of_a_fit_to_the_rest():
    noisy = turning(TIMES, 30).real + 0.1 * np.random.default_rng(1).standard_normal((120, 30))
    missed = js.dmd(noisy[:96], dt=0.1).predict(TIMES[96:]) - noisy[96:]
    expected = np.sqrt(np.mean(missed**2) / noisy.var(axis=0).mean())
    assert js.dmd(noisy, dt=0.1).held_out_error == pytest.approx(expected, rel=0.05)


def test_a_wandering_phase_fits_well_but_is_not_trusted():
    t, x = np.ogrid[:200, :6:30j]
    modes = js.dmd(np.sin(x - 0.5 * t - 4 * np.maximum(t / 50 - 3, 0) ** 2), dt=1, rank=2)
    assert modes.held_out_error > 0.5
    assert "not to be trusted" in str(modes)
    with pytest.warns(js.DataWarning, match="not to be trusted"):
        modes.predict(210)


def test_turbulence_is_not_trusted():
    noise = lfilter([1], [1, -0.9], np.random.default_rng(0).standard_normal((300, 20)), axis=0)
    with pytest.warns(js.DataWarning, match="not to be trusted at 2 of the times, first at 305"):
        js.dmd(noise, dt=1).predict([305, 1e9])


def test_the_expected_error_grows_with_the_true_one():
    t, x = np.ogrid[:100, :6:30j]
    later = np.array([120, 1e3, 1e4, 1e5])
    ratios = []
    for seed in range(20):
        noise = 0.05 * np.random.default_rng(seed).standard_normal((100, 30))
        modes = js.dmd(np.sin(x - 0.5 * t) + noise, dt=1)
        with pytest.warns(js.DataWarning):
            predicted = modes.predict(later)
        true = list(map(relative, predicted, np.sin(x - 0.5 * later[:, None])))
        expected = modes.expected_error(later)
        assert expected[0] < 0.1
        assert expected[-1] > 0.3
        ratios.append(np.minimum(true, 1) / expected)
    assert np.max(ratios) < 1.5
    assert np.median(ratios, axis=0)[2] > 0.25


def test_what_cannot_be_predicted_or_tested():
    modes = js.dmd(turning(TIMES[:3], 5), dt=0.1)
    assert "too short" in str(modes)
    assert modes.expected_error(1) == np.inf
    for times in ([np.nan], "soon", np.datetime64("2020-01-01")):
        with pytest.raises(js.InputError, match="finite numbers"):
            modes.predict(times)
