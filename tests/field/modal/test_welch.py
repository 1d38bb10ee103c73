"""Welch's spectra, their bands and their peaks."""

import numpy as np
import pytest
from scipy.signal import lfilter, welch

import jaxsurr as js
from jaxsurr.field.modal._default_segment import default_segment
from jaxsurr.field.modal._peaks import significant_peaks
from jaxsurr.field.modal._welch import band_factors, segments_of
from tests.flows import snapshots


def noise(memory, *shape, seed=0):
    white = np.random.default_rng(seed).standard_normal((shape[0] + 300, *shape[1:]))
    return lfilter([1], [1, -memory], white, axis=0)[300:]


def peaks_of(signal):
    """Cycles per step, as `spectra` finds them, without the cost of its POD and DMD."""
    segments = segments_of(len(signal), default_segment(signal[:, None]))
    peaks = significant_peaks(segments.density(signal[:, None], 16)[:, 0], segments, 16)
    return [peak.bin / segments.length for peak in peaks]


@pytest.mark.parametrize(("segment", "overlap"), [(None, 0.5), (33, 0.75), (50, 0), (200, 0.5)])
def test_equal_to_scipys_welch(segment, overlap):
    force = 40 + noise(0.7, 200)
    options = {"segment": segment, "overlap": overlap, "length": 2, "speed": 8}
    result = js.spectra(noise(0, 200, 3), dt=0.1, signals={"force": force}, **options)
    size = result.segment
    strouhal, density = welch(
        force - force.mean(), 2.5, "hann", size, int(overlap * size), 16 * size, detrend=False
    )
    np.testing.assert_allclose(result.power.index, strouhal)
    np.testing.assert_allclose(result.power["force"], density)
    assert result.bin_width == pytest.approx(2.5 / size)
    assert ((result.lower < result.power) & (result.power < result.upper)).all(axis=None)


def test_half_overlapping_hann_segments_have_their_known_freedom():
    count = 9  # neighbours correlate by 1/6
    expected = 2 * count / (1 + 2 * (1 - 1 / count) / 36)
    assert segments_of(640, 128).freedom()[20] == pytest.approx(expected)
    assert segments_of(640, 128, 0).freedom()[[0, 20, -1]] == pytest.approx([5, 10, 5])


@pytest.mark.parametrize("overlap", [0, 0.5, 0.875])
@pytest.mark.parametrize("length", [64, 384])
def test_bands_hold_the_true_spectrum_as_often_as_they_say(overlap, length):
    segments = segments_of(384, length, overlap)
    true = segments.sides() / np.abs(1 - 0.6 * np.exp(2j * np.pi * segments.bins() / length)) ** 2
    ratio = true[:, None] / segments.density(noise(0.6, 384, 600))
    lower, upper = band_factors(segments.freedom(), 0.9)
    is_held = (lower[:, None] < ratio) & (ratio < upper[:, None])
    assert is_held[2:].mean() == pytest.approx(0.9, abs=0.012)
    assert is_held[-1].mean() == pytest.approx(0.9, abs=0.04)  # at the Nyquist frequency
    # The mean over neighbouring bins, which the test of a broad peak relies on
    means = (1 / ratio[2:29]).reshape(3, 9, -1).mean(axis=1)
    assert 2 / means.var() == pytest.approx(segments.freedom_of_means()[9], rel=0.15)


@pytest.mark.parametrize("draws", [25, pytest.param(400, marks=pytest.mark.slow)])
def test_few_signals_of_noise_show_a_peak(draws):
    kinds = [(0, 100), (0, 1500), (0.6, 400), (0.98, 400), (-0.8, 200)]
    signals = [each for memory, count in kinds for each in noise(memory, count, draws).T]
    assert np.mean([bool(peaks_of(signal)) for signal in signals]) <= 0.01


@pytest.mark.parametrize("seed", range(3))
def test_weak_tones_and_humps_are_found(seed):
    t = np.arange(4000)
    # A twentieth of the variance of white noise; and 5,000 times under red noise's highest power.
    tone = np.sin(2 * np.pi * 0.31 * t)
    assert peaks_of(0.32 * tone + noise(0, 4000, seed=seed)) == pytest.approx([0.31], abs=1e-3)
    assert peaks_of(0.2 * tone + noise(0.99, 4000, seed=seed)) == pytest.approx([0.31], abs=1e-3)
    shedding = lfilter([1, 0, -1], [1, -1.9 * np.cos(0.6), 0.95**2], noise(0, 4000, seed=9 + seed))
    hump = peaks_of(0.4 * shedding + noise(0.8, 4000, seed=seed))
    assert hump == pytest.approx([0.6 / (2 * np.pi)], abs=0.01)


@pytest.mark.parametrize("periods", [2.3, 3.3, 5, 16, 60])
def test_the_default_segment_suits_the_record(periods):
    signal = np.sin(2 * np.pi * periods * np.arange(600) / 600 + 1)
    assert peaks_of(signal) == pytest.approx([periods / 600], rel=0.01)
    assert (default_segment(signal[:, None]) == 600) == (periods < 9)


def test_close_tones_are_kept_apart():
    t = np.arange(2000)
    signal = np.sin(0.6 * t) + 0.7 * np.sin(0.62 * t) + 0.1 * noise(0, 2000)
    assert 2 * np.pi * np.array(peaks_of(signal)) == pytest.approx([0.6, 0.62], abs=1e-3)


def test_a_peak_stands_out_of_its_band_and_a_constant_has_none():
    result = js.spectra(snapshots(5), dt=0.25, signals={"idle": np.ones(80, int)})
    assert set(result.peaks["signal"]) == {"z1", "z2"}
    assert result.peaks.eval("power > lower > background").all()


@pytest.mark.parametrize("function", ["spectra", "spod"])
@pytest.mark.parametrize(
    ("option", "value"),
    [("segment", 81), ("segment", 4), ("segment", 20.5), ("overlap", 50), ("confidence", 95)],
)
def test_a_bad_option_is_named(function, option, value):
    with pytest.raises(js.InputError, match=option):
        getattr(js, function)(snapshots(5), dt=1, **{option: value})
