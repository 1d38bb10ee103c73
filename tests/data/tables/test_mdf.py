"""ASAM MDF recordings: what was measured, and nothing that was not."""

import sys

import numpy as np
import pytest
from asammdf import MDF, Signal
from numpy.testing import assert_allclose, assert_array_equal

import jaxsurr as js

FAST, SLOW = np.arange(100) / 10, np.arange(10.0)
SPEED = Signal(1000 + FAST, FAST, "rpm", "speed")
OFF_ON = {"val_0": 0, "text_0": b"off", "val_1": 1, "text_1": b"on"}


@pytest.fixture
def read(tmp_path):
    def write_and_read(*groups, version="4.10", name="t.mf4", **options):
        with MDF(version=version) as recording:
            for group in groups:
                recording.append(group if isinstance(group, list) else [group])
            recording.save(tmp_path / "saved", overwrite=True).replace(tmp_path / name)
        return js.read_table(tmp_path / name, **options)

    return write_and_read


@pytest.mark.parametrize(("version", "name"), [("4.10", "t.mf4"), ("3.30", "t.dat")])
def test_real_values_are_interpolated_and_states_are_held(read, version, name):
    flag, gear = (SLOW % 2).astype("u1"), (2 * (SLOW % 4)).astype("u1")
    slow = [
        Signal(4 * SLOW, SLOW, "ppm", "NOx"),
        Signal(flag, SLOW, "", "flag", conversion=OFF_ON),
        Signal(flag.astype(float), SLOW, "", "switch", conversion=OFF_ON),
        Signal(gear, SLOW, "", "gear", conversion={"a": 0.5, "b": 1}),
    ]
    rows = read(SPEED, slow, version=version, name=name)
    assert_allclose(rows[["time_s", "speed"]], np.c_[FAST, 1000 + FAST])
    assert_allclose(rows["NOx"], np.where(FAST <= 9, 4 * FAST, np.nan))
    assert_array_equal(rows[["flag", "switch"]].T, [flag.repeat(10)] * 2)
    assert_array_equal(rows["gear"], (1 + SLOW % 4).repeat(10))
    assert rows.attrs["units"] == {"speed": "rpm", "NOx": "ppm"}


@pytest.mark.parametrize("dtype", ["f8", "i2"])
def test_invalid_samples_are_empty(read, dtype):
    invalid = SLOW == 4
    broken = Signal(
        np.where(invalid, 999, 7).astype(dtype), SLOW, "", "y", invalidation_bits=invalid
    )
    assert_array_equal(read(broken)["y"], np.where(invalid, np.nan, 7))
    y = read(SPEED, broken)["y"][:91]
    assert set(y.dropna()) == {7}
    assert np.flatnonzero(y.isna()).tolist() == list(range(31 if dtype == "f8" else 40, 50))


@pytest.mark.parametrize("dtype", ["f8", "i2"])
def test_a_channel_is_empty_where_it_was_not_recorded(read, dtype):
    recorded = np.r_[20:40, 70:80]
    rows = read(SPEED, Signal(recorded.astype(dtype), FAST[recorded], "", "y"))
    assert_array_equal(rows["y"].dropna().index, recorded)
    assert_array_equal(rows["y"].dropna(), recorded)


def test_text_among_scaled_numbers_is_empty(read):
    not_available = {"val_0": 255, "text_0": b"SNA", "default_addr": {"a": 0.5, "b": -40}}
    rows = read(
        Signal(np.array([100, 255, 120], "u1"), SLOW[:3], "", "T", conversion=not_available)
    )
    assert_array_equal(rows["T"], [10, np.nan, 20])


def test_crank_angles_are_not_times(read):
    angle = np.arange(0.0, 721, 10)
    pressure = Signal(np.cos(angle), angle, "bar", "p", master_metadata=("crank", 2))
    with pytest.warns(js.DataWarning, match="left out 'p'"):
        assert_array_equal(read(SPEED, pressure)["time_s"], FAST)
    for rows in (read(SPEED, pressure, sheet="p"), read(pressure)):
        assert rows.to_dict("list") == {"crank": angle.tolist(), "p": np.cos(angle).tolist()}


def test_channels_of_one_name_keep_their_own_units(read):
    rows = read(Signal(SLOW * 0 + 36, SLOW, "km/h", "v"), Signal(SLOW * 0 + 10, SLOW, "m/s", "v"))
    assert rows.iloc[0].to_dict() == {"time_s": 0, "v": 36, "v_0": 10}
    assert rows.attrs["units"] == {"v": "km/h", "v_0": "m/s"}


@pytest.mark.parametrize("seed", range(5))
def test_every_sample_is_in_the_table(read, seed):
    random = np.random.default_rng(seed)
    clocks = [np.sort(random.integers(0, 30, size)) / 4 for size in (1, 12, 40)]  # with repeats
    signals = [Signal(random.random(len(t)), t, "", f"y{len(t)}") for t in clocks]
    rows = read(*signals)
    for signal in signals:
        found = set(zip(rows["time_s"], rows[signal.name], strict=True))
        assert found >= set(zip(signal.timestamps, signal.samples, strict=True))


def test_text_and_array_channels(read):
    mode = Signal(np.array([b"idle", b"full"]), SLOW[:2], "", "mode", encoding="utf-8")
    knock = np.rec.fromarrays([[[1.0, 2.0], [3.0, 4.0]]], dtype=[("knock", "f8", (2,))])
    rows = read([mode, Signal(knock, SLOW[:2], "", "knock")], Signal([1.0], [0.5], "", "y"))
    assert rows["mode"].tolist() == ["idle", "idle", "full"]
    assert rows["knock[1]"].tolist() == [2, 3, 4]


def test_without_the_extra(read, tmp_path, monkeypatch):
    read(SPEED)
    monkeypatch.setitem(sys.modules, "asammdf", None)
    with pytest.raises(js.InputError, match=r"pip install '.\[mdf\]'"):
        js.read_table(tmp_path / "t.mf4")
