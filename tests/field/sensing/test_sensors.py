from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import jaxsurr as js
from benchmarks import unsteady_flows as synthetic
from tests import flows

KNOWN = 500


@cache
def study(flow):
    """A model of one case, what it was fitted to, and the snapshots that followed."""
    known, true = np.split(flow(1.0, KNOWN + 300, np.random.default_rng(0)), [KNOWN])
    return js.fit_field([known], {"c": [1]}, discard=0), known, true


def read(true, taps, share=0.05):
    noise = np.random.default_rng(1).standard_normal((len(true), len(taps)))
    return true.reshape(len(true), -1)[:, taps] + share * np.nanstd(true - true.mean(0)) * noise


def error(found, true):
    return flows.relative(found - true.mean(axis=0), true - true.mean(axis=0))


def by_ridge(known, readings, taps):
    from sklearn.linear_model import RidgeCV

    return RidgeCV(np.logspace(-3, 2, 6)).fit(read(known, taps), known).predict(readings)


def coverage(found, std, true):
    return np.mean(np.abs(found - true) < 1.96 * std)


def test_three_taps_locate_a_cycle_of_six_modes_far_better_than_a_regression():
    model, known, true = study(synthetic.periodic)
    readings = read(true, taps := model.sensors(3))
    found, std = model.reconstruct(readings, taps, history=False, return_std=True)
    assert error(found, true) < 0.25 * error(by_ridge(known, readings, taps), true)
    assert 0.9 < coverage(found, std, true) < 0.99
    assert model.reconstruction_error(taps) == pytest.approx(error(found, true), rel=0.3)


@pytest.mark.parametrize("flow", [synthetic.broadband, synthetic.flat_spectrum, synthetic.bistable])
def test_broadband_flows_get_a_regressions_error_and_a_calibrated_std(flow):
    model, known, true = study(flow)
    readings = read(true, taps := model.sensors(6))
    found, std = model.reconstruct(readings, taps, return_std=True)
    assert error(found, true) < 1.01 * error(by_ridge(known, readings, taps), true)
    assert 0.92 < coverage(found, std, true) < 0.97


def test_a_history_helps_only_where_it_is_stated_or_borne_out():
    known, true = study(synthetic.convected)[1:]
    model = js.fit_field([known], {"c": [1]}, dt=0.5, discard=0)
    readings = read(true, taps := model.sensors(4))
    alone = model.reconstruct(readings, taps, history=False)
    found, std = model.reconstruct(readings, taps, return_std=True)
    assert error(found, true) < 0.85 * error(alone, true)
    assert 0.92 < coverage(found, std, true) < 0.98
    shuffled = np.random.default_rng(0).permutation(len(true))
    np.testing.assert_allclose(model.reconstruct(readings[shuffled], taps), alone[shuffled])
    for rows in (slice(None, None, -1), slice(None, None, 2)):
        np.testing.assert_allclose(model.reconstruct(readings[rows], taps), alone[rows])
    stated = model.reconstruct(readings[::2], taps, dt=1.0)
    assert error(stated, true[::2]) < 0.9 * error(alone[::2], true[::2])
    np.testing.assert_allclose(model.reconstruct(readings[7], taps), alone[7])


@pytest.mark.parametrize("share", [0.01, 0.2])
def test_noise_is_estimated_about_as_well_as_if_it_were_stated(share):
    model, _, true = study(synthetic.periodic)
    readings = read(true, taps := model.sensors(4), share)
    stated = model.reconstruct(readings, taps, noise=share * np.std(true - true.mean(axis=0)))
    found, std = model.reconstruct(readings, taps, return_std=True)
    assert error(found, true) < 1.2 * error(stated, true)
    assert 0.88 < coverage(found, std, true) < 0.995


def test_a_livelier_flow_than_the_cases_is_not_taken_for_noise():
    model, known, true = study(synthetic.broadband)
    true = 3 * true - 2 * known.mean(axis=0)
    readings = read(true, taps := model.sensors(3), 0.02)
    found = model.reconstruct(readings, taps)
    assert error(found, true) < 1.01 * error(by_ridge(known, readings, taps), true)


def test_a_failed_reading_is_as_a_tap_that_is_not_there():
    model, _, true = study(synthetic.broadband)
    readings = read(true[:5], taps := model.sensors(4))
    whole = model.reconstruct(readings, taps, noise=0.05, return_std=True)
    readings[1, 0] = readings[2] = np.nan
    found, std = model.reconstruct(readings, taps, noise=0.05, return_std=True)
    np.testing.assert_allclose(found[1], model.reconstruct(readings[1, 1:], taps[1:], noise=0.05))
    np.testing.assert_allclose(found[[0, 3]], whole[0][[0, 3]])
    np.testing.assert_allclose(found[2], model.predict(1))
    np.testing.assert_allclose(std[2], model.rms(1), rtol=0.02)
    assert std[1, taps[0]] > 3 * whole[1][1, taps[0]]


def test_placement_is_close_to_the_best_of_all():
    model, known, _ = study(synthetic.broadband)
    covariance = np.cov(known.T)

    def left(taps):
        signals = covariance[np.ix_(taps, taps)] + 0.05**2 * covariance.trace() / 200 * np.eye(3)
        return covariance.trace() - np.sum(
            covariance[taps] * np.linalg.solve(signals, covariance[taps])
        )

    allowed = np.arange(0, 200, 12)
    best = min(left(list(taps)) for taps in combinations(allowed, 3))
    assert set(taps := model.sensors(3, allowed=allowed)) <= set(allowed)
    assert left(taps) < 1.03 * best


@pytest.mark.parametrize("kind", ["pod", pytest.param("vae", marks=pytest.mark.slow)])
@pytest.mark.parametrize(("yaw", "limit"), [(5, 0.05), (7.5, 0.1)])
def test_few_latents_and_new_conditions(kind, yaw, limit):
    model = flows.fitted(kind)
    true = flows.snapshots(yaw, np.random.default_rng(0).uniform(0, 5, 60))
    readings = read(true, taps := model.sensors(4))
    found, std = model.reconstruct(readings, taps, {"yaw": yaw}, return_std=True)
    assert found.shape == true.shape
    assert error(found, true) < limit
    assert coverage(found, std, true) > 0.88


def test_masks_channels_and_allowed_places():
    first = flows.snapshots(5, 0.23 * np.arange(150))
    case = np.stack([first, 1e4 * first**2], axis=-1)
    case[:, :4] = np.nan
    coords = {"x": flows.X, "y": flows.Y}
    model = js.fit_field([case[:120]], {"yaw": [5]}, channels=["u", "p"], coords=coords)
    taps = model.sensors(4, allowed=np.broadcast_to(flows.Y > 0, first.shape[1:]), channel="p")
    places = model.tap_positions(taps)
    assert (places["y"] > 0).all()
    assert (places["x"] >= flows.X[4]).all()
    assert set(places["channel"]) == {"p"}
    found = model.reconstruct(case[120:].reshape(30, -1)[:, taps], taps)
    np.testing.assert_allclose(found / [1, 1e4], case[120:] / [1, 1e4], atol=0.05)
    with pytest.raises(js.InputError, match="masked"):
        model.reconstruct([1.0], [0])


def test_a_table_of_readings_is_converted_and_its_time_passed_over():
    case = flows.labelled(5).assign_attrs(units="Pa")
    model = js.fit_field([case], {"yaw": [5]})
    readings = read(case.values[:9], taps := model.sensors(2))
    table = pd.DataFrame({"time": range(9), "a [kPa]": readings[:, 0] / 1e3, "b": readings[:, 1]})
    np.testing.assert_allclose(model.reconstruct(table, taps), model.reconstruct(readings, taps))
    with pytest.raises(js.InputError, match="does not convert"):
        model.reconstruct(xr.DataArray(readings, attrs={"units": "m/s"}), taps)
    with pytest.warns(js.DataWarning, match="Check the condition, their unit"):
        model.reconstruct(1e3 * readings, taps)


def test_steady_cases():
    def bump(at):
        return np.exp(-(((synthetic.X - at[..., None]) / 0.15) ** 2))

    places = np.linspace(0.2, 0.8, 30)
    model = js.fit_field(list(bump(places)), {"at": places}, steady=True)
    true = bump(np.linspace(0.23, 0.77, 11))
    taps = model.sensors(6)
    found, std = model.reconstruct(true[:, taps], taps, return_std=True)
    assert error(found, true) < 0.05
    assert coverage(found, std, true) > 0.85
    assert flows.relative(model.reconstruct(true[5, taps], taps, {"at": 0.5}), true[5]) < 1e-3


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1.0], [240], 5), {}, "from 0 to 239"),
        (([1.0], [-1], 5), {}, "from 0 to 239"),
        (([1.0], [1.5], 5), {}, "whole numbers"),
        ((np.ones((4, 3)), [1, 2], 5), {}, r"not \(time, 2\)"),
        (([np.inf], [1], 5), {}, "infinity"),
        ((["a"], [1], 5), {}, "numbers"),
        (([1.0], [1]), {}, "Give the condition"),
        (([1.0], [1], 5), {"noise": -1}, "noise"),
        (([1.0], [1], 5), {"dt": 0}, "dt"),
        (([1.0], [1], 5), {"dt": 1, "history": False}, "no effect"),
    ],
)
def test_bad_readings_are_named(arguments, options, message):
    with pytest.raises(js.InputError, match=message):
        flows.fitted("pod").reconstruct(*arguments, **options)


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (0, {}, "count"),
        (3, {"allowed": [1, 2]}, "do not fit"),
        (3, {"allowed": np.ones(5, bool)}, "mask of shape"),
        (3, {"channel": "p"}, "no channels"),
    ],
)
def test_bad_placements_are_named(count, options, message):
    with pytest.raises(js.InputError, match=message):
        flows.fitted("pod").sensors(count, **options)


def test_the_simulated_wake(data):
    cp = xr.load_dataset(data / "openfoam-yaw-wake/yaw_5.nc")["cp"].values
    model = js.fit_field([cp[:530]], {"yaw": [5]})
    taps = model.sensors(3)
    assert error(model.reconstruct(read(cp[530:], taps), taps, history=False), cp[530:]) < 0.05
