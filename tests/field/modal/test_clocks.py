import numpy as np
import pytest
import xarray as xr
from scipy.signal import welch

import jaxsurr as js
from jaxsurr.field.ensemble._records import usual_step
from jaxsurr.field.ensemble._rounding import evened
from jaxsurr.field.modal._spectra import spectra_of_case

X = np.linspace(0, 6, 12)
TIMES = 0.002 * np.arange(300)


def wave(times):
    return np.sin(X - 2 * np.pi * 26 * times[:, None])


def test_a_stated_unit_of_time_gives_hertz_and_the_true_strouhal_number():
    clock = xr.DataArray(1e3 * TIMES, dims="time", attrs={"units": "ms"})
    record = xr.DataArray(wave(TIMES), {"time": clock, "x": X})
    result = js.spectra(record, length=0.1, speed=13)
    np.testing.assert_allclose(result.peaks[["strouhal", "dmd"]], 0.2, rtol=1e-3)
    assert result.quantity == "Strouhal number"
    assert js.spectra(record).quantity == "frequency [Hz]"
    assert js.spod(record).peaks["frequency"].iloc[0] == pytest.approx(26, rel=0.01)
    modes = js.dmd(record.values, times=clock)
    assert modes.frequency[0] == pytest.approx(26)
    np.testing.assert_allclose(modes.predict([701.0]), wave(np.array([0.701])), atol=1e-5)


def test_a_model_lends_its_step_to_frames():
    model = js.fit_field([wave(TIMES)], {"c": [1]}, dt=0.002)
    frames = xr.DataArray(wave(TIMES), {"time": np.arange(300)}, ["time", "x"])
    results = [js.spectra(each, model=model, condition=1) for each in (frames, frames.values)]
    for result in (*results, spectra_of_case(model, 0)):
        np.testing.assert_allclose(result.peaks[["strouhal", "dmd"]], 26, rtol=1e-3)
    with pytest.raises(js.InputError, match="may only count frames"):
        js.spectra(frames.assign_coords(time=5 * frames.time), model=model, condition=1)


def test_no_segment_spans_a_gap():
    times = np.r_[TIMES[:100], 0.1234 + TIMES[100:]]
    force = np.random.default_rng(0).standard_normal(300)
    result = js.spectra(wave(times), times=times, signals={"force": force}, segment=50)
    parts = np.split(force - force.mean(), [100])
    each = [welch(part, 500, nperseg=50, nfft=800, detrend=False)[1] for part in parts]
    np.testing.assert_allclose(result.power["force"], np.average(each, 0, [3, 7]))
    assert (result.gaps, result.segments) == (1, 10)
    whole = js.dmd(wave(TIMES), times=TIMES).amplitude[0]
    assert js.spectra(wave(times), times=times).peaks["dmd_amplitude"][0] == pytest.approx(whole)


def test_dropped_frames_cost_a_tone_little_and_many_gaps_are_told_of():
    times = np.delete(TIMES, [40, 170, 171])
    found, whole = (js.spectra(wave(t), times=t, segment=100).peaks for t in (times, TIMES))
    assert found["power"][0] == pytest.approx(whole["power"][0], rel=0.01)
    times = TIMES + np.maximum(np.arange(300) // 20, 4)
    with pytest.warns(js.DataWarning, match="Only 100 of 300"):
        js.spectra(wave(times), times=times, segment=50)


@pytest.mark.parametrize(
    "rounded",
    [
        lambda t: t.round(5),
        lambda t: t.round(4),
        lambda t: np.array([float(f"{each:.4g}") for each in t + 0.05]),
        lambda t: np.float32(t + 300).astype(float),
    ],
)
def test_a_rounded_clock_is_even_unless_a_frame_is_dropped(rounded):
    times = np.arange(300) / 3000
    assert js.dmd(wave(times), times=rounded(times)).frequency[0] == pytest.approx(26, rel=1e-4)
    assert usual_step(rounded(times)) == pytest.approx(1 / 3000, rel=1e-4)
    with pytest.raises(js.InputError, match="dt="):
        js.dmd(wave(times[1:]), times=np.delete(rounded(times), 100))


def test_frame_numbers_with_one_missing_are_not_rounding():
    frames = np.delete(np.arange(50.0), 20)
    np.testing.assert_array_equal(evened(frames), frames)


def test_dropouts_are_filled_once_for_a_model():
    record = xr.DataArray(wave(TIMES), {"time": TIMES, "x": X})
    model = js.fit_field([record], {"c": [1]})
    record[7, 3] = np.nan
    with pytest.warns(js.DataWarning, match="dropout") as told:
        result = js.spectra(record[:, ::-1], model=model, condition=1)
    assert len(told) == 1
    np.testing.assert_allclose(result.peaks["strouhal"], 26, rtol=1e-3)
