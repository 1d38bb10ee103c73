from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import xarray as xr

import jaxsurr as js
from benchmarks import unsteady_flows as synthetic
from tests import flows

CONDITIONS = [0.5, 1, 1.5]
VAE = pytest.param("vae", marks=pytest.mark.slow)


@cache
def fitted(flow):
    random = np.random.default_rng(0)
    return js.fit_field([flow(c, 300, random) for c in CONDITIONS], {"c": CONDITIONS}, discard=0)


def record(flow, c, known, steps, seed=1):
    return np.split(flow(c, known + steps, np.random.default_rng(seed)), [known])


def error(found, true, mean):
    return flows.relative(found - mean, true - mean)


def wake(times, yaw=5):
    return flows.snapshots(yaw, np.asarray(times))


def wake_error(found, times, yaw=5):
    return error(found, wake(times, yaw), flows.mean(yaw))


@pytest.mark.parametrize("flow", [synthetic.periodic, synthetic.quasi_periodic, synthetic.decaying])
@pytest.mark.parametrize(("c", "known"), [(1, 1), (1, 100), (1.2, 100)])
def test_a_regular_flow_is_followed_for_a_hundred_periods(flow, c, known):
    history, true = record(flow, c, known, 2300)
    found = fitted(flow).forecast(history, 2300, {"c": c})
    assert found.shape == true.shape
    assert error(found, true, true.mean(axis=0)) < 1e-3


def test_a_relaxation_goes_on_to_its_steady_state_and_not_to_its_mean():
    decay = np.exp(-np.outer(np.arange(500), np.arange(1, 6) ** 2) / 150)
    case = decay @ np.random.default_rng(0).standard_normal((5, 30))
    model = js.fit_field([case[:300]], {"c": [1]}, discard=0)
    assert error(model.forecast(case[297:300], 200), case[300:], model.predict(1)) < 0.01


def test_a_standing_wave_needs_two_snapshots():
    case = np.outer(np.cos(0.31 * np.arange(150)), np.sin(9 * synthetic.X))
    model = js.fit_field([case[:100]], {"c": [1]})
    assert error(model.forecast(case[100:102], 48), case[102:], 0) < 1e-6
    with pytest.warns(js.DataWarning, match="horizon"):
        model.forecast(case[106], 48)


def test_a_noisy_cycle_is_taken_up_at_the_phase_of_one_snapshot():
    history, _ = record(synthetic.noisy, 1, 1, 1000)
    _, true = record(synthetic.periodic, 1, 1, 1000)
    assert error(fitted(synthetic.noisy).forecast(history, 1000, 1), true, true.mean(axis=0)) < 0.1


@pytest.mark.slow
def test_noise_does_not_damp_a_cycle():
    history, _ = record(synthetic.noisy, 1.2, 300, 2300)
    _, true = record(synthetic.periodic, 1.2, 300, 2300)
    found = fitted(synthetic.noisy).forecast(history, 2300, 1.2)
    assert error(found[-200:], true[-200:], true.mean(axis=0)) < 0.1


@pytest.mark.parametrize("known", [1, 5])
def test_a_few_snapshots_at_a_new_condition_go_on_at_its_frequency(known):
    model = fitted(synthetic.periodic)
    history, true = record(synthetic.periodic, 1.25, known, 100)
    found, std = model.forecast(history, 100, 1.25, return_std=True)
    assert error(found, true, true.mean(axis=0)) < 0.15
    assert np.mean(np.abs(found - true) < 2 * std) > 0.9


@pytest.mark.parametrize("flow", [synthetic.drifting, synthetic.broadband, synthetic.bistable])
def test_what_cannot_be_predicted_fades_to_the_mean_with_a_warning(flow):
    model = fitted(flow)
    history, true = record(flow, 1.2, 30, 2000)
    horizon = model.predictability(history, 2000, 1.2).horizon
    with pytest.warns(js.DataWarning, match=f"horizon of {horizon} step"):
        found, std = model.forecast(history, 2000, 1.2, return_std=True)
    mean = model.predict(1.2)
    assert horizon < 200
    assert error(found, true, mean) < 1.05
    assert error(found[0], true[0], mean) < 0.8
    assert np.std(found[-200:] - mean) < 0.25 * np.std(true - mean)
    assert 0.88 < np.mean(np.abs(found - true) < 1.96 * std) <= 1


def test_the_expected_error_of_red_noise_is_the_closed_form():
    from scipy.signal import lfilter

    noise = np.random.default_rng(0).standard_normal((2000, 6))
    model = js.fit_field([lfilter([1], [1, -0.95], noise, axis=0)], {"c": [1]}, discard=0)
    outlook = model.predictability(None, 64)
    np.testing.assert_allclose(outlook.error, np.sqrt(1 - 0.95 ** (2 * np.arange(1, 65))), 0.12)
    assert outlook.horizon == 2
    assert outlook.dt is None


def test_a_history_in_one_state_of_two_is_not_taken_for_steady():
    model = fitted(synthetic.bistable)
    random = np.random.default_rng(3)
    history = 0.25 * synthetic.broadband(1.2, 150, random) + np.tanh(8 * synthetic.X - 4)
    with pytest.warns(js.DataWarning):
        found = model.forecast(history, 1500, 1.2)
    assert np.std(found[-1] - model.predict(1.2)) < 0.3 * np.std(history[-1] - model.predict(1.2))


def test_a_few_switches_are_not_taken_for_a_cycle():
    def switching(*dwells):
        side = np.repeat((-1) ** np.arange(len(dwells)), dwells)
        turbulence = synthetic.broadband(1, len(side), np.random.default_rng(dwells[0]))
        return 0.1 * turbulence + np.outer(side, np.tanh(8 * synthetic.X - 4))

    model = js.fit_field([switching(70, 120, 90)], {"c": [1]}, discard=0)
    with pytest.warns(js.DataWarning, match="horizon"):
        model.forecast(switching(40, 70, 60), 300)


def test_a_longer_forecast_starts_as_a_shorter_one():
    history, _ = record(synthetic.noisy, 1, 10, 0)
    short, long = (fitted(synthetic.noisy).forecast(history, steps, 1) for steps in (5, 50))
    np.testing.assert_allclose(short, long[:5], atol=1e-12)


@pytest.mark.parametrize("kind", ["pod", VAE, pytest.param("paper", marks=pytest.mark.slow)])
def test_few_latents_do_not_limit_a_model_or_its_restored_copy(kind, tmp_path):
    model = flows.fitted(kind)
    js.save(model, tmp_path / "m")
    times = 0.1 + flows.DT * np.arange(43)
    found = model.forecast(wake(times[:3]), 40, {"yaw": 5})
    assert wake_error(found, times[3:]) < 1e-3
    np.testing.assert_array_equal(js.load(tmp_path / "m").forecast(wake(times[:3]), 40, 5), found)


@pytest.mark.parametrize("kind", ["pod", VAE])
def test_a_model_saved_without_a_tail_takes_the_rest_from_the_history(kind):
    model = flows.fitted(kind)
    old = replace(model, fluctuation=replace(model.fluctuation, tail=None, times=None))
    times = flows.DT * np.arange(100)
    assert wake_error(old.forecast(wake(times[:60]), 40, 5), times[60:]) < 1e-3


@pytest.mark.parametrize("step", [0.1, 0.6])
def test_the_history_sets_the_time_step(step):
    model, times = flows.fitted("pod"), step * np.arange(23)
    stated = model.forecast(wake(times[:3]), 20, 5, dt=step)
    assert wake_error(stated, times[3:]) < 0.02
    np.testing.assert_allclose(model.forecast(flows.labelled(5, times[:3]), 20, 5), stated)


def test_uneven_steps_gaps_and_other_units():
    random = np.random.default_rng(0)
    uneven = np.cumsum(random.uniform(0.1, 0.3, 150)) + 7.3 * (np.arange(150) > 60)
    cases = [flows.labelled(yaw, uneven) for yaw in flows.YAW]
    for case in cases:
        case.time.attrs["units"] = "s"
    model = flows.fit(cases, discard=0)
    known = np.array([0, 0.2, 0.3, 0.5, 0.8, 1.0])
    history = flows.labelled(5, known).assign_coords(time=("time", 1000 * known, {"units": "ms"}))
    assert wake_error(model.forecast(history, 30, 5), 1 + 0.2 * np.arange(1, 31)) < 0.05


def test_cases_with_different_steps_need_the_historys():
    steps = [0.2, 0.25, 0.3]
    cases = [wake(step * np.arange(80), yaw) for step, yaw in zip(steps, flows.YAW, strict=True)]
    model = flows.fit(cases, dt=steps)
    assert wake_error(model.forecast(wake([0]), 9, 5), 0.25 * np.arange(1, 10)) < 1e-3
    with pytest.raises(js.InputError, match="different time steps"):
        model.forecast(wake([0], 7), 9, 7)
    assert wake_error(model.forecast(wake([0], 7), 9, 7, dt=0.25), 0.25 * np.arange(1, 10), 7) < 0.1


def test_a_history_at_an_unstated_other_step_is_not_trusted_to_the_cases():
    times = 0.4 * np.arange(80)
    assert wake_error(flows.fitted("pod").forecast(wake(times[:50]), 30, 5), times[50:]) < 1e-3


def test_masks_channels_and_float32():
    first = wake(flows.DT * np.arange(90))
    case = np.stack([first, 1e4 * first**2], axis=-1).astype(np.float32)
    case[:, 3, 4] = np.nan
    model = js.fit_field([case[:80]], {"yaw": [5]}, channels=["u", "p"])
    found, std = model.forecast(case[76:80], 10, return_std=True)
    assert found.dtype == np.float32
    np.testing.assert_array_equal(np.isnan(std), np.isnan(case[80:]))
    np.testing.assert_allclose(found / [1, 1e4], case[80:] / [1, 1e4], atol=0.01)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((wake([0]), 0, 5), {}, "steps"),
        ((wake([0]), 2.5, 5), {}, "steps"),
        ((wake([0]), 3), {}, "Give the condition"),
        ((wake([0])[:, 1:], 3, 5), {}, "shape"),
        ((None, 3, 5), {}, "needs a history"),
        ((wake([0]), 3, 5), {"dt": -1}, "dt"),
        ((wake([0]), 3, 5), {"dt": 1e3}, "too few snapshots"),
    ],
)
def test_bad_arguments_are_named(arguments, options, message):
    with pytest.raises(js.InputError, match=message):
        flows.fitted("pod").forecast(*arguments, **options)


def test_steady_cases_have_no_forecast():
    model = js.fit_field([flows.mean(yaw) for yaw in flows.YAW], {"yaw": flows.YAW}, steady=True)
    with pytest.raises(js.InputError, match="steady"):
        model.forecast(flows.mean(5), 3, 5)


def test_the_simulated_wake(data):
    cp = xr.load_dataset(data / "openfoam-yaw-wake/yaw_5.nc")["cp"]
    model = js.fit_field([cp[:530]], {"yaw": [5]})
    assert error(model.forecast(cp[:530], 130), cp.values[530:], model.predict(5)) < 0.002
