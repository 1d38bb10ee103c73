import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jaxsurr as js
from tests.flows import FREQUENCY, labelled, snapshots


@pytest.fixture(autouse=True)
def record(run):
    labelled(5, 100 + 0.25 * np.arange(240)).to_netcdf("wake.nc")


def csv(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_dmd_writes_its_modes_shapes_and_predictions(run):
    table = csv(run("field dmd wake.nc --out modes.nc --report r.html"))
    np.testing.assert_allclose(table["frequency"], FREQUENCY * np.arange(3), atol=1e-8)
    with xr.open_dataset("modes.nc") as file:
        shapes = file["cp_real"] + 1j * file["cp_imag"]
        np.testing.assert_allclose(shapes, js.dmd("wake.nc").shapes[table["mode"]])
    assert "<h2>Eigenvalues</h2>" in Path("r.html").read_text("utf-8")
    run("field dmd wake.nc --predict 90 --predict 200:200.3:0.1 --out later.nc")
    expected = snapshots(5, np.array([90, 200, 200.1, 200.2, 200.3]))
    np.testing.assert_allclose(js.read_field("later.nc")["cp"], expected, atol=1e-6)


def test_an_untrusted_prediction_is_said_to_be(run):
    np.save("noise.npy", np.random.default_rng(0).random((40, 6)))
    result = run("field dmd noise.npy --dt 1 --predict 50 --out later.npy")
    assert "prediction is not to be trusted" in result.stderr


@pytest.mark.parametrize("command", ["dmd", "spod"])
def test_complex_files(run, command):
    t, x = np.ogrid[:64, :5]
    wave = np.exp(1j * (x - np.pi / 4 * t))
    np.save("q.npy", wave)
    xr.Dataset({"im": (("time", "x"), wave.imag), "re": (("time", "x"), wave.real)}).to_netcdf(
        "q.nc"
    )
    for source in ("q.npy", "q.nc --variable re --imaginary im"):
        found = csv(run(f"field {command} {source} --dt 1"))["frequency"]
        assert found.tolist() == pytest.approx([-0.125], abs=1e-3)


def test_spod_writes_its_peaks_energies_and_shapes(run):
    peaks = csv(run("field spod wake.nc --segment 80 --out modes.nc --report r.html"))
    np.testing.assert_allclose(peaks["frequency"], [FREQUENCY, 2 * FREQUENCY], atol=1e-4)
    with xr.open_dataset("modes.nc") as file:
        shapes = (file["cp_real"] + 1j * file["cp_imag"]).sel(frequency=0.4, method="nearest")
        np.testing.assert_allclose(shapes, js.spod("wake.nc", segment=80).at(0.4))
    assert "<h2>Mode shapes</h2>" in Path("r.html").read_text("utf-8")
    energies = csv(run("field spod wake.nc --energies --modes 1 --frequency 0.2 --out modes.npz"))
    assert list(energies) == ["frequency", "total", "energy_1", "lower_1", "upper_1"]


def test_spectra_with_bands(run):
    result = run("field spectra wake.nc --bands --segment 80 --report r.html")
    assert csv(result).eval("z1_lower <= z1 <= z1_upper").all()
    assert "5 of 80 snapshots" in result.stderr
    assert "<h2>Peaks</h2>" in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dmd wake.nc --predict 5", "needs --out"),
        ("dmd wake.nc --predict 5:1:1 --out a.nc", "first:last:step"),
        ("dmd wake.nc --predict 1:5:0 --out a.nc", "first:last:step"),
        ("dmd wake.nc --imaginary cp", "needs --variable"),
        ("dmd wake.nc --out a.npy", "Use .npz"),
        ("spod wake.nc --frequency 9 --out a.nc", "The frequencies are from"),
        ("spod absent.npy", "Cannot read"),
    ],
)
def test_mistakes_are_one_message(run, line, message):
    assert message in run(f"field {line}", status=2).stderr
