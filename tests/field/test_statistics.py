import numpy as np
import pytest
from scipy.signal import lfilter

import jaxsurr as js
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
