import numpy as np
import pytest
from pydmd import DMD, HankelDMD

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


@pytest.mark.filterwarnings("ignore:Input data condition")
@pytest.mark.parametrize("cells", [10, 500])
def test_equal_to_pydmd(cells):
    noisy = record(cells, noise=0.2)
    ours, theirs = (
        js.dmd(noisy, dt=0.1, rank=4, delays=1),
        DMD(4, exact=True, opt=True).fit(noisy.T),
    )
    a, b = np.argsort(ours.frequency), np.argsort(theirs.frequency)
    np.testing.assert_allclose(ours.frequency[a], theirs.frequency[b] / 0.1)
    np.testing.assert_allclose(np.exp(0.1 * ours.growth[a]), np.abs(theirs.eigs[b]))
    terms = (theirs.amplitudes * theirs.modes).T[b]
    assert relative((ours.amplitude[:, None] * ours.shapes)[a], terms) < 0.01
    assert ours.error == pytest.approx(
        np.linalg.norm(rebuilt(ours, 0.1 * np.arange(120)) - noisy)
        / np.linalg.norm(noisy - noisy.mean(0))
    )
    delayed = HankelDMD(4, exact=True, opt=True, d=3).fit(noisy.T)
    np.testing.assert_allclose(
        np.sort(js.dmd(noisy, dt=1, rank=4, delays=3).frequency), np.sort(delayed.frequency)
    )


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
