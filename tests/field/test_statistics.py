import jax
import numpy as np
import pytest
from scipy.signal import lfilter

import jaxsurr as js
from jaxsurr.field._start_up import never_settles, unusual_start
from tests.flows import DT, YAW, fit, labelled, mean, relative, snapshots


def mean_of(record, **options):
    return js.fit_field([record], {"yaw": [5]}, **options).predict(5)


def test_a_record_that_ends_in_mid_period_has_no_bias():
    record = snapshots(5, DT * np.arange(211))
    assert relative(mean_of(record), mean(5)) < 0.05 * relative(record.mean(axis=0), mean(5))


@pytest.mark.parametrize("memory", [0, 0.8, 0.95])
@pytest.mark.parametrize("seed", range(4))
def test_broadband_flow_gets_the_plain_mean_and_keeps_its_start(memory, seed):
    random = np.random.default_rng(seed)
    signals = lfilter([1], [1, -memory], random.standard_normal((900, 8)), axis=0)[300:]
    record = signals @ random.standard_normal((8, 50))
    field = js.fit_field([record], {"yaw": [5]})
    np.testing.assert_allclose(field.predict(5), record.mean(axis=0), atol=1e-12)
    assert 0.4 < np.linalg.norm(field.std(5)) / np.linalg.norm(record.mean(axis=0)) < 2.5


def test_uneven_steps_are_weighted_by_time():
    even = np.linspace(0, 20, 600, endpoint=False)
    times = even + 0.6 * np.sin(2 * np.pi * even / 5)
    assert relative(snapshots(5, times).mean(axis=0), mean(5)) > 0.05
    assert relative(mean_of(labelled(5, times)), mean(5)) < 1e-3
    field = js.fit_field([labelled(5)], {"yaw": [5]})
    assert relative(field.mean_of(labelled(5, times)), mean(5)) < 1e-3
    np.testing.assert_allclose(
        mean_of(snapshots(5, times), times=times), mean_of(labelled(5, times))
    )


@pytest.mark.parametrize("start", ["drifting", "growing"])
def test_a_transient_is_dropped_aloud(start):
    t = DT * np.arange(400)[:, None, None]
    record = snapshots(5, t.ravel())
    if start == "drifting":
        record = record + 3 * np.exp(-t / 5)
    else:
        record = mean(5) + (record - mean(5)) / (1 + np.exp(10 - t / 2))
    with pytest.warns(js.DataWarning, match=r"yaw = 5 starts with a transient.* of its 400"):
        field = js.fit_field([record], {"yaw": [5]})
    assert relative(field.predict(5), mean(5)) < 0.005
    assert relative(field.rms(5), snapshots(5).std(axis=0)) < 0.01
    whole = js.fit_field([record], {"yaw": [5]}, discard=0)
    assert relative(whole.rms(5), field.rms(5)) > 0.005


def bistable(share, switch=1, count=400):
    """A side force of +1 for a share of the record, which then relaxes to -1."""
    since = np.maximum(np.arange(count) - share * count, 0)[:, None]
    return 2 * np.exp(-since / switch) - 1 + np.random.default_rng(0).normal(0, 0.1, (count, 30))


@pytest.mark.parametrize(("share", "switch"), [(0.35, 1), (0.35, 10), (0.1, 10), (0.03, 1)])
def test_a_bistable_flow_is_kept_and_told_of(share, switch):
    record = bistable(share, switch)
    with pytest.warns(js.DataWarning, match=r"all are kept.* discard=\d+"):
        field = js.fit_field([record], {"yaw": [5]})
    with pytest.warns(js.DataWarning, match="all are kept"):
        np.testing.assert_allclose(field.mean_of(record), record.mean(axis=0))
    np.testing.assert_allclose(field.predict(5), record.mean(axis=0))
    np.testing.assert_allclose(field.rms(5), record.std(axis=0))


def test_the_taper_does_not_hide_a_change_of_state_at_the_end():
    record = snapshots(5, DT * np.arange(411))
    record[-25:] += 3
    np.testing.assert_allclose(mean_of(record), record.mean(axis=0))


@pytest.mark.parametrize("signals", [1, 8])
@pytest.mark.parametrize("memory", [0.8, 0.95, 0.99])
def test_stationary_turbulence_is_never_cut(memory, signals):
    random, unusual = np.random.default_rng(0), 0
    for count in np.repeat([100, 300, 1000], 30):
        noise = random.standard_normal((500 + count, signals))
        record = lfilter([1], [1, -memory], noise, axis=0)[500:]
        start = unusual_start(record)
        assert not start.is_start_up
        unusual += start.length > 0 or never_settles(record)
    assert unusual <= 4


def test_mean_of_obeys_discard():
    record = bistable(0, switch=20)
    for told, asked, start in [(0, None, 0), (30, None, 30), (30, 0, 0), (None, 7, 7)]:
        field = js.fit_field([record[200:]], {"yaw": [5]}, discard=told)
        field = jax.tree.map(np.copy, field)  # as it is saved and loaded
        np.testing.assert_allclose(
            field.mean_of(record, discard=asked), record[start:].mean(axis=0)
        )
        np.testing.assert_array_equal(field.mean_of(record[0]), record[0])
    with pytest.warns(js.DataWarning, match="The case starts with a transient"):
        np.testing.assert_allclose(field.mean_of(record), -1, atol=0.05)


def test_discard_for_each_case():
    cases = [np.vstack([np.full((n, 20, 12), 9.0), snapshots(y)]) for n, y in enumerate(YAW)]
    np.testing.assert_allclose(fit(cases, discard=[0, 1, 2]).predict(7.5), mean(7.5))


def test_float32_under_a_large_offset():
    record = (1e5 + snapshots(5)).astype(np.float32)
    field = js.fit_field([record], {"yaw": [5]})
    np.testing.assert_allclose(
        field.predict(5), record.mean(axis=0, dtype=float), atol=1e-3, rtol=0
    )
    assert field.explained == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("kind", ["warm-up", "front", "ring-down"])
def test_a_record_that_never_settles_is_pointed_to_transient(kind):
    t, x = np.linspace(0.02, 2, 60)[:, None], np.linspace(0, 1, 40)
    record = {
        "warm-up": np.exp(-(x**2) / (0.2 * t)),
        "front": np.tanh((x - 0.1 - 0.3 * t) / 0.03),
        "ring-down": np.exp(-t) * np.sin(19 * t) * np.sin(np.pi * x),
    }[kind] + np.random.default_rng(0).normal(0, 0.002, (60, 40))
    with pytest.warns(js.DataWarning, match="transient=True"):
        mean_of(record)
    mean_of(record, discard=0)
