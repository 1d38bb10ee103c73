import numpy as np
import pytest
from scipy.signal import csd, lfilter

import jaxsurr as js
from jaxsurr.data.fields import _cases
from jaxsurr.field.modal import _cross_spectra, _tiles
from tests.flows import FREQUENCY, labelled, snapshots


def turbulence(count, cells, is_complex=False):
    white = np.random.default_rng(0).standard_normal((count, cells, 2)) @ [1, 1j]
    return lfilter([1], [1, -0.6], white if is_complex else white.real, axis=0)


def by_definition(record, areas, dt, **options):
    """The eigenvectors of SciPy's cross-spectral density between every two cells."""
    x = (record - record.mean(axis=0)).T
    is_real = not np.iscomplexobj(x)
    frequency, density = csd(
        x[None], x[:, None], 1 / dt, detrend=False, return_onesided=is_real, **options
    )
    order = np.argsort(frequency)
    weighted = np.sqrt(np.outer(areas, areas)) * np.moveaxis(density, -1, 0)[order]
    values, vectors = np.linalg.eigh(weighted)
    return frequency[order], values[:, ::-1], vectors.mT[:, ::-1] / np.sqrt(areas)


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("cells", [3, 40])
@pytest.mark.parametrize(
    ("segment", "overlap", "window"), [(32, 0.5, "hann"), (25, 0.2, "hamming")]
)
def test_equal_to_the_definition(is_complex, cells, segment, overlap, window, monkeypatch):
    monkeypatch.setattr(_tiles, "TILE_VALUES", 1)
    monkeypatch.setattr(_tiles, "LEAST_TILE", 7)
    record, areas = 5 + turbulence(150, cells, is_complex), np.linspace(0.01, 0.3, cells)
    result = js.spod(record, dt=0.2, weights=areas, segment=segment, overlap=overlap, window=window)
    frequency, energy, shapes = by_definition(
        record, areas, 0.2, window=window, nperseg=segment, noverlap=int(overlap * segment)
    )
    np.testing.assert_allclose(result.frequency, frequency, atol=1e-12)
    np.testing.assert_allclose(result.energy, energy[:, : min(cells, result.segments)], 1e-8)
    products = np.abs(result.shapes.conj() * areas @ shapes[:, :3].mT)
    np.testing.assert_allclose(products, np.broadcast_to(np.eye(3), products.shape), atol=1e-7)


def test_a_travelling_wave_has_its_frequency_shape_and_variance():
    t, x = np.ogrid[:800, :6:50j]
    result = js.spod(3 + np.cos(2 * x - 0.7 * t), dt=1, coords={"x": x[0]})
    assert result.peaks["frequency"].tolist() == pytest.approx([0.7 / (2 * np.pi)], rel=0.003)
    assert result.energy.sum() * result.bin_width == pytest.approx(6 / 2, rel=0.01)
    shape = result.at(0.111)[0]
    np.testing.assert_allclose(shape * np.exp(2j * x[0]), shape[0], atol=1e-4)
    assert abs(shape[0]) == pytest.approx(6**-0.5, rel=1e-3)
    assert not result.at(0.111)[2].any()  # the flow has rank 2


def test_a_structure_buried_in_turbulence_is_found_at_its_signed_frequency():
    record = turbulence(2000, 60, is_complex=True)
    assert js.spod(record, dt=1).peaks.empty
    shape = np.exp(1j * np.linspace(0, 9, 60))
    amplitude = lfilter([0.1], [1, -0.95 * np.exp(-0.9j)], record[::-1, 0])
    result = js.spod(record + amplitude[:, None] * shape, dt=1)
    assert result.peaks["frequency"].tolist() == pytest.approx([-0.9 / (2 * np.pi)], abs=0.01)
    assert abs(np.vdot(result.shapes[result.strongest, 0], shape)) / np.sqrt(60) > 0.95


def test_bands_hold_the_energy_of_a_dominant_mode():
    record = np.random.default_rng(0).standard_normal((8000, 11))
    result = js.spod(record[:, :1] + 0.01 * record[:, 1:], dt=1, segment=2000, confidence=0.9)
    is_held = (result.lower[:, 0] < 2 * 10) & (result.upper[:, 0] > 2 * 10)
    assert is_held.mean() == pytest.approx(0.9, abs=0.035)


def test_channels_masks_and_cells_of_no_weight():
    record = turbulence(100, 60).reshape(100, 30, 2)
    record[:, 4] = np.nan
    areas = np.r_[0, np.ones(29)]
    result = js.spod(record, dt=1, channels=["u", "v"], weights=areas, segment=20)
    plain = js.spod(np.delete(record, [0, 4], 1), dt=1, segment=20)
    np.testing.assert_allclose(result.energy, plain.energy)
    np.testing.assert_allclose(np.abs(np.delete(result.shapes, [0, 4], 2)), np.abs(plain.shapes))
    assert np.isnan(result.shapes[:, :, 4].imag).all()
    assert 0 < np.abs(result.shapes[:, :, 0]).max() < 10


def test_float32_on_atmospheric_pressure():
    pressure = (101325 + turbulence(200, 50)).astype(np.float32)
    single, double = (js.spod(each, dt=1) for each in (pressure, pressure.astype(float) - 101325))
    np.testing.assert_allclose(single.energy, double.energy, 1e-4)
    assert single.shapes.dtype == np.complex64


@pytest.mark.parametrize("scale", [1e-24, 1e20])
def test_float32_of_any_size(scale):
    record = turbulence(100, 50).astype(np.float32)
    plain, scaled = js.spod(record, dt=1), js.spod(scale * record, dt=1)
    np.testing.assert_allclose(scaled.energy, scale**2 * plain.energy, 1e-4)
    np.testing.assert_allclose(np.abs(scaled.shapes), np.abs(plain.shapes), atol=1e-3)


@pytest.mark.parametrize("is_complex", [False, True])
def test_snapshots_and_modes_on_disk(is_complex, tmp_path, monkeypatch):
    record = turbulence(100, 400, is_complex)
    record[:, 7] = np.nan
    expected = js.spod(record, dt=1)
    np.save(tmp_path / "q.npy", record)
    monkeypatch.setattr(_cases, "MOST_LOADED_BYTES", 0)
    monkeypatch.setattr(_tiles, "MOST_KEPT_BYTES", 0)
    monkeypatch.setattr(_cross_spectra, "MOST_MODE_BYTES", 0)
    result = js.spod(np.load(tmp_path / "q.npy", "r"), dt=1)
    assert isinstance(result.shapes, np.memmap)
    np.testing.assert_allclose(result.energy, expected.energy)
    np.testing.assert_allclose(np.abs(result.shapes), np.abs(expected.shapes))


def test_energies_alone():
    result = js.spod(labelled(5), modes=0)
    assert result.shapes.shape[1] == 0
    assert result.peaks["frequency"].iloc[0] == pytest.approx(FREQUENCY, rel=0.01)


def test_refusals():
    with pytest.raises(js.InputError, match="Pass dt"):
        js.spod(snapshots(5))
    with pytest.raises(js.InputError, match="SPOD needs even time steps"):
        js.spod(snapshots(5), times=np.arange(80) ** 1.2)
    with pytest.raises(js.InputError, match="steady"):
        js.spod(np.full((40, 30), 0.1), dt=1)
    with pytest.raises(js.InputError, match="at least 8"):
        js.spod(snapshots(5)[:7], dt=1)
    with pytest.raises(js.InputError, match="window is"):
        js.spod(snapshots(5), dt=1, window="kaiser")
    with pytest.raises(js.InputError, match="too many"):
        js.spod(np.ones((4000, 2000), np.float32), dt=1, segment=8, overlap=0.9)
    with pytest.raises(js.InputError, match=r"from 0 to 0\.5, not 0\.7"):
        js.spod(snapshots(5), dt=1).at(0.7)


@pytest.mark.parametrize(
    ("file", "strouhal"),
    [("cylinder-re100/cylinder.npz", 0.164), ("openfoam-yaw-wake/yaw_10.nc", 0.152)],
)
def test_the_shedding_of_simulated_wakes(data, file, strouhal):
    assert js.spod(data / file).peaks["frequency"].iloc[0] == pytest.approx(strouhal, abs=0.002)
