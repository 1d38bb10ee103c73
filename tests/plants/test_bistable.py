from functools import cache

import numpy as np
import pytest
from scipy import signal

import jaxsurr as js
from jaxsurr import plants

DT, RESIDENCE = 0.33, 10.0


@cache
def long_records():
    return plants.bistable_base([0, 4], cells=(12, 6), snapshots=40_000)


def lateral_gradient(flow):
    return (flow["cp"] * flow["y"]).mean(["y", "z"]).to_numpy()


@pytest.mark.parametrize("yaw", [0, 4])
def test_the_time_mean_tends_to_the_closed_form(yaw):
    flow = long_records().sel(yaw=yaw)
    blocks = flow["cp"].to_numpy().reshape(40, -1, 12, 6).mean(axis=1, dtype=float)
    standard_error = blocks.std(axis=0, ddof=1) / np.sqrt(len(blocks))
    assert np.abs((blocks.mean(axis=0) - flow["cp_mean"]) / standard_error).max() < 4
    assert standard_error.max() < 0.002


def test_the_closed_form_allows_for_the_cores_motion():
    """With quick switching and long steps, the mean is sharp enough to show the widening."""
    flow = plants.bistable_base([10], cells=(12, 6), snapshots=20_000, dt=50).sel(yaw=10)
    np.testing.assert_allclose(flow["cp"].astype(float).mean("time"), flow["cp_mean"], atol=1e-3)


def test_yaw_moves_the_mean_and_raises_the_drag():
    mean = plants.bistable_base([-5, 0, 2.5, 5, 10], snapshots=1)["cp_mean"]
    np.testing.assert_allclose(mean.sel(yaw=-5), mean.sel(yaw=5)[::-1])
    rising = mean.sel(yaw=slice(0, None))
    assert (rising.mean(["y", "z"]).diff("yaw") < 0).all()
    assert ((rising * rising["y"]).mean(["y", "z"]).diff("yaw") < 0).all()


def test_the_pressure_has_two_states():
    flow = long_records().sel(yaw=0)
    gradient = lateral_gradient(flow)
    assert np.mean(np.sign(-gradient) == flow["state"]) > 0.97
    mode = np.median(np.abs(gradient))
    low, middle, high = (np.mean(np.abs(gradient - at) < mode / 5) for at in (-mode, 0, mode))
    assert middle < min(low, high) / 5


@pytest.mark.parametrize("yaw", [0, 4])
def test_residence_times_are_exponential_with_the_stated_means(yaw):
    state = long_records()["state"].sel(yaw=yaw).to_numpy()
    switches = np.flatnonzero(np.diff(state)) + 1
    positive = 1 / (1 + np.exp(-yaw / 4))
    for side, share in ((1, positive), (-1, 1 - positive)):
        stays = DT * np.diff(switches)[state[switches[:-1]] == side]
        assert stays.mean() == pytest.approx(RESIDENCE / (2 - 2 * share), rel=0.15)
        assert np.mean(stays > stays.mean()) == pytest.approx(1 / np.e, abs=0.05)


def test_two_broad_tones_stand_on_a_broadband_spectrum():
    flow = long_records().sel(yaw=0)
    gradient = lateral_gradient(flow)
    # The switching would hide the shedding, so its part is taken out.
    within = gradient - np.polyval(np.polyfit(flow["state"], gradient, 1), flow["state"].values)
    for values, tone in ((flow["cd"].to_numpy(), 0.07), (within, 0.13)):
        strouhal, power = signal.welch(values, 1 / DT, nperseg=512)
        assert strouhal[power.argmax()] == pytest.approx(tone, abs=0.007)

    strouhal, power = signal.welch(flow["cp"][:, 0, 0], 1 / DT, nperseg=512)
    assert power.max() < 0.05 * power.sum()
    assert power[strouhal > 0.3].sum() > 0.15 * power.sum()
    fluctuation = (flow["cp"] - flow["cp_mean"]).to_numpy().reshape(-1, 72)
    energies = np.linalg.eigvalsh(fluctuation.T @ fluctuation)[::-1]
    assert energies[:10].sum() < 0.97 * energies.sum()


def test_only_the_seed_and_the_angle_decide_a_record():
    def drawn(yaw, cells=(4, 3), **options):
        return plants.bistable_base(yaw, cells=cells, snapshots=20, **options)["cp"].sel(yaw=5)

    np.testing.assert_array_equal(drawn([5]), drawn([2.5, 5]))
    np.testing.assert_allclose(drawn([5]), drawn([5], (12, 9))[:, 1::3, 1::3], atol=1e-6)
    assert not np.allclose(drawn([5]), drawn([5], seed=1))


@pytest.mark.parametrize("wrong", [{"yaw": 5}, {"yaw": [np.nan]}, {"dt": 0}, {"cells": 16}])
def test_wrong_arguments_are_named(wrong):
    with pytest.raises(js.InputError, match=next(iter(wrong))):
        plants.bistable_base(**{"yaw": [5]} | wrong)
