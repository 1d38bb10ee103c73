import numpy as np
import pytest
from pydmd import BOPDMD
from scipy.signal import lfilter

import jaxsurr as js
from tests.flows import DT, FREQUENCY, fitted, labelled, relative, snapshots

RATES = np.array([-0.05 + 2j * np.pi * 0.3, 0.02 + 2j * np.pi * 0.75])


def record(cells, noise=0.0, count=120):
    random = np.random.default_rng(0)
    shapes = random.standard_normal((2, cells)) + 1j * random.standard_normal((2, cells))
    clean = (np.exp(np.outer(0.1 * np.arange(count), RATES)) @ shapes).real
    return clean + noise * random.standard_normal(clean.shape)


def rebuilt(modes, times):
    rates = modes.growth + 2j * np.pi * modes.frequency
    return np.tensordot(modes.amplitude * np.exp(np.outer(times, rates)), modes.shapes, 1).real


@pytest.mark.parametrize("cells", [10, 500])
def test_known_modes(cells):
    modes = js.dmd(record(cells), dt=0.1, rank=20)
    np.testing.assert_allclose(modes.frequency, [0.75, -0.75, 0.3, -0.3])
    np.testing.assert_allclose(modes.growth, [0.02, 0.02, -0.05, -0.05])
    np.testing.assert_allclose(np.linalg.norm(modes.shapes, axis=1), 1)
    np.testing.assert_allclose(rebuilt(modes, 0.1 * np.arange(120)), record(cells), atol=1e-8)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("cells", [10, 500])
def test_equal_to_pydmds_optimized_dmd(cells):
    noisy, times = record(cells, noise=0.2), 0.1 * np.arange(120)
    ours, theirs = js.dmd(noisy, dt=0.1, rank=4), BOPDMD(4).fit(noisy.T, times)
    a, b = np.argsort(ours.frequency), np.argsort(theirs.eigs.imag)
    rates = ours.growth + 2j * np.pi * ours.frequency
    np.testing.assert_allclose(rates[a], theirs.eigs[b], atol=1e-3)
    assert relative(rebuilt(ours, times), theirs.forecast(times).real.T) < 0.01
    assert ours.error == pytest.approx(
        np.linalg.norm(rebuilt(ours, times) - noisy) / np.linalg.norm(noisy - noisy.mean(0))
    )


@pytest.mark.parametrize("rank", [4, None])
@pytest.mark.parametrize(("count", "noise", "offset"), [(200, 0.2, 0), (1500, 0.6, 50)])
def test_noise_does_not_damp_the_modes(count, noise, offset, rank):
    t, x = np.ogrid[: 0.05 * count : 0.05, :6:16j]
    waves = np.sin(x - 2 * np.pi * 0.7 * t) + 0.5 * np.sin(2 * x - 2 * np.pi * 1.9 * t)
    waves += offset + noise * waves.std() * np.random.default_rng(0).standard_normal(waves.shape)
    modes = js.dmd(waves, dt=0.05, rank=rank and rank + bool(offset))
    moving = modes.frequency > 0
    np.testing.assert_allclose(modes.frequency[moving], [0.7, 1.9], atol=0.003)
    np.testing.assert_allclose(np.exp(modes.growth[moving] * t.max()), 1, atol=0.1)
    np.testing.assert_allclose(modes.amplitude[moving], [2, 1], rtol=0.06)


def test_close_frequencies_and_a_slow_decay_are_exact():
    t, x = np.ogrid[:200, :6:30j]
    flow = np.sin(x - 0.3 * t) + np.cos(2 * x - 0.303 * t) + np.exp(-t / 400) * x + np.cos(3 * x)
    modes = js.dmd(flow, dt=1)
    np.testing.assert_allclose(np.sort(2 * np.pi * modes.frequency)[-2:], [0.3, 0.303], rtol=1e-6)
    np.testing.assert_allclose(np.sort(modes.growth), [-1 / 400, 0, 0, 0, 0, 0], atol=1e-7)


@pytest.mark.parametrize("memory", [0, 0.9, 0.99, -0.7])
@pytest.mark.parametrize("offset", [0, 5])
def test_broadband_noise_has_no_peaks(memory, offset):
    noise = np.random.default_rng(offset).standard_normal((700, 30))
    noise = offset + lfilter([1], [1, -memory], noise, axis=0)[300:]
    result = js.spectra(noise, dt=1, signals={"force": noise.sum(axis=1)})
    assert result.peaks.empty
    assert str(result).count("no peak") == 3
    assert 0.2 < result.modes.error <= 1
    # Modes that cancel each other would hold many times the energy of the record.
    assert result.modes.energy.sum() < 5 * np.mean(noise**2, axis=0).sum()


def test_a_tone_and_a_broad_hump_stand_out_of_noise():
    noise, t = np.random.default_rng(0).standard_normal((3000, 4)), np.arange(3000)
    signals = {
        "tone": np.sin(0.2 * np.pi * t) + lfilter([1], [1, -0.7], noise[:, 0]),
        "hump": lfilter([1], [1, -1.9 * np.cos(0.2 * np.pi), 0.95**2], noise[:, 1]),
    }
    peaks = js.spectra(noise, dt=1, signals=signals).peaks
    assert peaks["signal"].tolist() == ["tone", "hump"]
    np.testing.assert_allclose(peaks["strouhal"], 0.1, atol=0.01)


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("delays", [None, 2])
def test_a_standing_wave(noise, delays):
    t, x = np.ogrid[:20:0.1, :3:0.01]
    wave = np.sin(2 * np.pi * 0.4 * t) * np.sin(x)
    wave += noise * np.random.default_rng(0).standard_normal(wave.shape)
    modes = js.dmd(wave, dt=0.1, rank=2, delays=delays)
    np.testing.assert_allclose(modes.frequency, [0.4, -0.4], atol=1e-3)
    assert modes.delays > 1


def test_times_a_mask_and_the_origin_of_time():
    case = labelled(5, 1000 + DT * np.arange(80))
    case[:, 2:4, 3] = np.nan
    modes = js.dmd(case)
    np.testing.assert_allclose(modes.frequency, FREQUENCY * np.array([0, 1, -1, 2, -2]), atol=1e-9)
    np.testing.assert_allclose(rebuilt(modes, DT * np.arange(80)), case, atol=1e-8)


@pytest.mark.parametrize(("dtype", "gain"), [(np.float64, 0.01), (np.float32, 10)])
def test_a_small_fluctuation_on_atmospheric_pressure(dtype, gain):
    pressure = (101325 + gain * snapshots(5)).astype(dtype)
    modes = js.dmd(pressure, dt=DT, rank=5)
    np.testing.assert_allclose(modes.frequency, FREQUENCY * np.array([0, 1, -1, 2, -2]), atol=1e-5)
    np.testing.assert_allclose(rebuilt(modes, DT * np.arange(80)), pressure, 0, 0.02 * gain)


def test_refusals():
    times = DT * np.delete(np.arange(81), 30)
    with pytest.raises(js.InputError, match="Pass dt"):
        js.dmd(snapshots(5))
    with pytest.raises(js.InputError, match=r"after snapshot 29 is 0\.5, where most are 0\.25"):
        js.dmd(labelled(5, times))
    with pytest.raises(js.InputError, match="even time steps"):
        js.dmd(snapshots(5), times=np.cumsum(np.repeat([1, 1.018], 40)))
    with pytest.raises(js.InputError, match="name of a latent"):
        js.spectra(snapshots(5), dt=1, signals={"z1": np.arange(80)})
    with pytest.raises(js.InputError, match="takes 3 to"):
        js.dmd(snapshots(5)[:2], dt=1)
    with pytest.raises(js.InputError, match="zero everywhere"):
        js.dmd(np.zeros((9, 30)), dt=1)


@pytest.mark.parametrize("kind", [None, "vae"])
@pytest.mark.parametrize("jitter", [0, 0.05])
def test_spectra_in_strouhal_numbers(kind, jitter):
    times = DT * np.arange(400) + np.random.default_rng(0).uniform(0, jitter, 400)
    force = 3 + np.sin(2 * np.pi * 2 * FREQUENCY * times) + 0.5 * np.sin(2 * np.pi * 0.9 * times)
    result = js.spectra(
        labelled(5, times),
        model=kind and fitted(kind),
        condition=5,
        signals={"drag": force},
        length=2,
        speed=4,
    )
    highest = result.peaks[result.peaks["height"] == 1].set_index("signal")
    np.testing.assert_allclose(highest.loc[["z1", "z2", "drag"], "strouhal"], [0.1, 0.1, 0.2], 0.01)
    np.testing.assert_allclose(highest["dmd"], highest["strouhal"], 0.01)
    assert result.resolution == pytest.approx(0.005, 0.01)
    assert np.trapezoid(result.power["drag"], result.power.index) == pytest.approx(force.var(), 0.1)
    assert np.isnan(result.peaks.iloc[-1]["dmd"])


def test_the_cylinder_wake(data):
    modes = js.dmd(js.read_field(data / "cylinder-re100" / "cylinder.npz"))
    assert modes.frequency[modes.frequency > 0][0] == pytest.approx(0.164, abs=0.005)
    assert modes.shapes.shape == (20, 1122, 2)
