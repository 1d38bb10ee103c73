"""The parts of a dynamic fit, each against an independent truth."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from sklearn.linear_model import Ridge

from jaxsurr import DataWarning, InputError
from jaxsurr.dynamic._glitches import without_glitches
from jaxsurr.dynamic._resampling import Recording, stretches, usual_step
from jaxsurr.dynamic.fitting import _ridge
from jaxsurr.dynamic.fitting._front_end import front_end
from jaxsurr.dynamic.fitting._structures import blend
from jaxsurr.dynamic.model import _sequences
from tests.lagging import lagged


def steps(random, samples):
    return np.repeat(random.normal(size=samples), random.integers(3, 30, samples))[:samples]


def delayed(signal, samples):
    return np.pad(signal, (samples, 0), "edge")[: len(signal)]


def memory_for(x, y, random, noise=0.05):
    y = (y - y.mean()) / y.std()
    return front_end([x], [y + noise * random.normal(size=len(y))])


@pytest.mark.parametrize("seed", range(4))
def test_each_input_gets_its_own_dead_time(seed):
    random = np.random.default_rng(seed)
    x = np.column_stack([steps(random, 3000) for _ in range(3)])
    truth = random.integers(0, 120, 2)
    y = lagged(delayed(x[:, 0], truth[0]) + np.abs(delayed(x[:, 1], truth[1])), 5)
    lags = memory_for(x, y, random).lags
    assert (np.abs(lags[:, :2] - truth).min(axis=0) <= 1).all()
    assert (lags[0, :2] <= truth + 1).all()


def test_a_quick_path_survives_beside_a_slow_one():
    random = np.random.default_rng(0)
    x = steps(random, 3000)
    lags = memory_for(x[:, None], 0.5 * x + delayed(x, 80), random).lags
    assert {0, 80} <= set(lags.ravel())


def test_a_resonance_is_found_and_steps_as_it_filters():
    random = np.random.default_rng(0)
    x = random.normal(size=(2000, 1))
    pole = 0.97 * np.exp(0.4j)
    memory = memory_for(x, lfilter([1], np.poly([pole, pole.conj()]).real, x[:, 0]), random)
    found = 1 - (memory.rates + 1j * memory.turns)
    assert np.abs(found - pole).min() < 0.01

    history, filters = np.zeros(memory.history_shape), np.zeros(memory.filters_shape)
    for k, u in enumerate(memory.scaled(x[:50] - memory.middle)):
        history, filters, features = memory.step(history, filters, u, min(k, 1), np)
    assert_allclose(features[0], memory.features(x[:50])[-1], atol=1e-6)


def test_the_recurrence_in_each_direction():
    method = _sequences._recurrence
    inflow = np.random.default_rng(0).normal(size=(16, 2)).astype(np.float32)
    rate = np.full_like(inflow, 0.3)
    both = jax.jit(lambda: [method(rate, inflow, False), method(rate, inflow[::-1], True)[::-1]])
    for found in both():
        assert_allclose(found, lfilter([1], [1, -0.7], inflow, axis=0), atol=1e-5)


def test_the_adjoint_of_the_lags_equals_automatic_differentiation():
    rate, target, weights = np.random.default_rng(0).random((3, 12, 2), np.float32)

    def gradients(lag):
        return jax.jit(jax.grad(lambda r, t: jnp.vdot(weights, lag(r, t)), (0, 1)))(rate, target)

    plain = gradients(lambda r, t: _sequences._recurrence(r, r * t, False))
    assert_allclose(gradients(_sequences.lagged), plain, atol=1e-5)


def test_ridge_equals_scikit_learn(monkeypatch):
    monkeypatch.setattr(_ridge, "PENALTIES", np.array([0.1]))
    random = np.random.default_rng(0)
    x, y = random.normal(size=(90, 4)), 3 + random.normal(size=90)
    parts = np.arange(90) % 3
    ours = _ridge.ridge(_ridge.moments(x, y, parts), 1)
    theirs = Ridge(0.1 * 60).fit(x[parts > 0], y[parts > 0])
    assert_allclose(ours.output(x)[:, 0], theirs.predict(x))
    assert_allclose(ours.held_out_error, np.mean((theirs.predict(x) - y)[parts == 0] ** 2))


def test_slow_structures_must_gain_clearly():
    errors = np.random.default_rng(0).normal(size=1000)
    is_slow = np.array([False, True])
    assert_array_equal(blend(np.array([errors, 0.97 * errors]), is_slow), [1, 0])
    assert_array_equal(blend(np.array([errors, 0.5 * errors]), is_slow), [0, 1])


def recording(time, x, y=None):
    return Recording(np.array(time, float), np.c_[x].astype(float), np.c_[x if y is None else y])


def test_rounded_times_are_even():
    time = (0.08 * np.arange(25_000)).astype(np.float32).astype(float)
    assert usual_step([time]) == 0.08
    (stretch,) = stretches(recording(time, np.sin(time)), 0.08)
    assert_array_equal(stretch.x[:, 0], np.sin(time))


def test_coarse_rows_are_interpolated_but_no_measurement_is_made_up():
    (stretch,) = stretches(recording([0, 2, 4], [0.0, 4, 0]), 1.0)
    assert_array_equal(stretch.x[:, 0], [0, 2, 4, 2, 0])
    assert_array_equal(stretch.y[:, 0], [0, np.nan, 4, np.nan, 0])


def test_fine_rows_are_averaged_and_not_aliased():
    time = np.arange(1000) / 10
    (stretch,) = stretches(recording(time, np.cos(2 * np.pi * time)), 1.0)
    assert np.abs(stretch.x[1:-1]).max() < 0.15


def test_an_empty_input_is_held_but_not_for_long():
    x = np.arange(100.0)
    x[[5, *range(40, 70)]] = np.nan
    with pytest.warns(DataWarning, match=r"1 gap.* 20 row"):
        first, second = stretches(recording(np.arange(100), x), 1.0)
    assert first.x[5, 0] == 4
    assert second.rows[0] == 70


def test_a_clock_with_too_few_digits_is_refused():
    with pytest.raises(InputError, match="same time"):
        stretches(recording(np.arange(100) // 10, np.arange(100)), 1.0)


def test_a_glitch_is_left_out_but_a_spiky_response_is_kept():
    y = np.sin(np.arange(1000) / 20)
    y[300] = 40
    with pytest.warns(DataWarning, match="40 at time 300"):
        (cleaned,) = without_glitches([recording(np.arange(1000), y)], ["y"])
    assert np.flatnonzero(np.isnan(cleaned.y)).tolist() == [300]
    y[::100] = 40
    assert_array_equal(without_glitches([recording(np.arange(1000), y)], ["y"])[0].y[:, 0], y)
