from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jaxsurr as js
from benchmarks import unsteady_flows as synthetic
from tests import flows
from tests.field.sensing.test_sensors import coverage, read, study

TAPS = np.array([10, 30, 45, 100, 170])


@cache
def pressure():
    """A turbulent flow whose mean is far from zero, and its readings."""
    known, true = (each - 10 for each in study(synthetic.broadband)[1:])
    return js.fit_field([known], {"c": [1]}, discard=0), true, read(true, TAPS)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda r: r / 1e3, "multiplied by 1000"),
        (lambda r: r[:1] / 1e3, "multiplied by 1000"),
        (lambda r: 0 * r, "sensors may have been off"),
        (lambda r: r[:, ::-1], "reversed"),
        (lambda r: r[:, [0, 3, 2, 1, 4]], "taps 30 and 100 swapped"),
    ],
)
def test_impossible_readings_get_their_cause_and_a_std_that_covers_the_error(mistake, cause):
    model, true, readings = pressure()
    with pytest.warns(js.DataWarning, match=cause):
        found, std = model.reconstruct(
            mistake(readings), TAPS, noise=0.05, history=False, return_std=True
        )
    assert coverage(found, std, true[: len(found)]) > 0.9


@pytest.mark.parametrize("start", [0, 200])
def test_a_stuck_tap_is_as_a_failed_one(start):
    model, _, readings = pressure()
    stuck, failed = readings.copy(), readings.copy()
    stuck[start:, 1], failed[start:, 1] = 0, np.nan
    with pytest.warns(js.DataWarning, match=r"Tap\(s\) 30 seem dead"):
        found = model.reconstruct(stuck, TAPS, noise=0.05, history=False)
    np.testing.assert_allclose(found, model.reconstruct(failed, TAPS, noise=0.05, history=False))


def test_a_tap_that_reads_only_noise_is_dead_and_a_spike_widens_only_its_row():
    model, _, readings = pressure()
    silent, spiked = readings.copy(), readings.copy()
    silent[:, 1] = np.random.default_rng(0).normal(0, 0.02, len(silent))
    with pytest.warns(js.DataWarning, match=r"Tap\(s\) 30 seem dead"):
        model.reconstruct(silent, TAPS, noise=0.05, history=False)
    spiked[7, 2] = -999
    with pytest.warns(js.DataWarning, match=r"1 row\(s\)"):
        std = model.reconstruct(spiked, TAPS, noise=0.05, history=False, return_std=True)[1]
    assert np.flatnonzero(std.mean(axis=1) > 2 * std[0].mean()).tolist() == [7]


def test_another_conditions_level_is_seen_through_the_swings():
    model, known, true = study(synthetic.periodic)
    readings = read(true, [60, 100]) + 3 * known[:, [60, 100]].std(axis=0)
    with pytest.warns(js.DataWarning, match="reads about"):
        model.reconstruct(readings, [60, 100], noise=0.05, history=False)


@pytest.mark.parametrize("flow", [synthetic.periodic, synthetic.bistable, synthetic.broadband])
def test_good_readings_of_any_length_and_a_coarse_converter_raise_no_alarm(flow):
    model, _, true = study(flow)
    readings = read(true, TAPS)
    for rows in (readings[:1], readings[:15], readings[100:160], readings, readings.round(1)):
        found, std = model.reconstruct(rows, TAPS, noise=0.05, history=False, return_std=True)
        assert std.mean() < model.rms(1).mean() < np.ptp(found)


def test_columns_are_matched_by_name(tmp_path):
    model, _, readings = pressure()
    readings = readings[:4]
    right = model.reconstruct(readings, TAPS, noise=0.05)
    table = pd.DataFrame(readings, columns=TAPS).iloc[:, ::-1]
    table.to_csv(tmp_path / "bare.csv", index=False)
    table.rename_axis("time [ms]").to_csv(tmp_path / "timed.csv", sep=";", decimal=",")
    named = table.add_prefix("tap_").assign(tap_7=0.0)
    labelled = xr.DataArray(table.values, {"tap": TAPS[::-1]}, ["time", "tap"])
    for each in (table, named, labelled, tmp_path / "bare.csv", tmp_path / "timed.csv"):
        found = model.reconstruct(each, model.tap_positions(TAPS), noise=0.05)
        np.testing.assert_allclose(found, right)
    np.testing.assert_allclose(model.reconstruct(table.iloc[0], TAPS, noise=0.05), right[0])
    with pytest.raises(js.InputError, match=r"not exactly one for '?10"):
        model.reconstruct(table.rename(columns={10: 11}), TAPS)


def test_a_history_of_another_flow_is_told_of():
    with pytest.warns(js.DataWarning, match="unlike the model's flow"):
        flows.fitted("pod").forecast(3.6 * flows.snapshots(5), 3, 5)
