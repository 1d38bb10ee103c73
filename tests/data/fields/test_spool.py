"""Snapshots that stay on disk give what those in memory give."""

import numpy as np
import pytest
import xarray as xr

import jaxsurr as js
from jaxsurr.data import Spool, on_one_grid
from jaxsurr.data.fields import _cases, _files, _spool

YAW = {"yaw": [2, 5, 9]}


def flow(yaw):
    t, x, y = (
        xr.DataArray(a, {n: a})
        for n, a in (
            ("time", np.arange(60) / 2),
            ("x", np.arange(20) / 3),
            ("y", np.arange(12) / 9),
        )
    )
    u = (yaw * y + np.sin(x - 1.3 * t) * y + 0.2 * np.cos(2 * x - 2.6 * t)).where(
        (x > 1) | (y > 0.3)
    )
    return xr.Dataset({"u": u, "v": u**2}).transpose("time", "x", "y")


@pytest.fixture
def files(tmp_path, monkeypatch):
    for module, name in ((_cases, "MOST_LOADED_BYTES"), (_files, "LOADED_BYTES")):
        monkeypatch.setattr(module, name, 1000)
    monkeypatch.setattr(_spool, "RUN_VALUES", 3000)
    flow(2).to_netcdf(tmp_path / "a.nc")
    flow(5).transpose("y", "x", "time").to_netcdf(tmp_path / "b.nc")
    flow(9).isel(x=slice(None, None, -1)).to_netcdf(tmp_path / "c.nc")
    return sorted(tmp_path.iterdir())


@pytest.mark.parametrize("options", [{}, {"model": "vae", "epochs": 30}])
def test_a_fit(files, options):
    assert all(isinstance(case.values, Spool) for case in on_one_grid(files, "abc")[1])
    ours, expected = (
        js.fit_field(c, YAW, latents=2, discard=3, **options)
        for c in (files, list(map(flow, YAW["yaw"])))
    )
    for call in ("predict", "rms"):
        np.testing.assert_allclose(getattr(ours, call)(4), getattr(expected, call)(4), atol=1e-9)
    np.testing.assert_allclose(ours.encode(files[1], 5), expected.encode(flow(5), 5), atol=1e-4)


def test_dmd_spectra_and_a_mapped_array(files, tmp_path):
    expected = js.dmd(flow(2).u, rank=5)
    np.save(tmp_path / "u.npy", flow(2).u.values)
    for case in (
        js.read_field(files[0], "u"),
        tmp_path / "u.npy",
        np.load(tmp_path / "u.npy", "r"),
    ):
        assert isinstance(on_one_grid([case], "a")[1][0].values, Spool)
        modes = js.dmd(case, dt=0.5, rank=5)
        np.testing.assert_allclose(modes.frequency, expected.frequency, atol=1e-9)
    assert js.spectra(files[0]).peaks["dmd"][0] == pytest.approx(1.3 / (2 * np.pi), rel=1e-3)


def test_a_grid_past_the_limit_is_refused_unread(tmp_path):
    huge = np.lib.format.open_memmap(tmp_path / "huge.npy", "w+", np.uint8, (2, 8000, 8000))
    with pytest.raises(js.InputError, match="64,000,000 values in a snapshot"):
        js.dmd(huge, dt=1)
