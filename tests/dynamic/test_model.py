from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jaxsurr as js
from jaxsurr import plants
from jaxsurr.data import Schema
from tests.lagging import DELAY, DT, INPUTS, LAG, RESPONSES, fitted, record, settled_nox


@pytest.fixture(scope="module")
def both():
    return fitted()


@pytest.fixture(scope="module")
def nox(both):
    return both["nox_g_s"]


@pytest.fixture(scope="module")
def new():
    return record(7)


def test_it_finds_the_system(both, new):
    found = both.findings
    assert found["nox_g_s"].delay == pytest.approx(DELAY * DT, abs=DT)
    assert found["wall_K"].delay == 0
    assert found["nox_g_s"].settling_time == pytest.approx((DELAY + 3 * LAG) * DT, rel=0.25)
    assert found["wall_K"].settling_time == pytest.approx(3 * 15 * DT, rel=0.15)
    assert found["nox_g_s"].samples == 1100
    assert min(each.gain for each in found.values()) > 8

    errors = both.predict(new.drop(columns=RESPONSES)) - new[RESPONSES].to_numpy()
    assert (np.sqrt(np.mean(errors**2, axis=0)) < 0.07 * new[RESPONSES].std()).all()
    assert 0.9 < np.mean(np.abs(errors) < 1.96 * both.std(new)) < 0.995


def test_inside_takes_ordinary_records_and_remembers_an_excursion(nox, new):
    assert nox.inside(new).mean() > 0.9
    x = np.tile([2000.0, 100.0], (60, 1))
    x[20] = 2000, 900
    inside = nox.inside(x)
    assert inside[:20].all()
    assert not inside[20]
    assert not inside[20 + DELAY]


def test_it_is_causal_and_bounded(both, new):
    x = new[INPUTS].to_numpy()
    changed = np.r_[x[:500], 1e6 * np.sign(np.random.default_rng(0).normal(size=(20_000, 2)))]
    y = both.predict(changed)
    assert_array_equal(y[:500], both.predict(x)[:500])
    assert np.abs(y[10_000:]).max() < 2 * np.abs(y[:10_000]).max()


def test_steps_equal_the_free_run(both, nox, new):
    x = new[INPUTS].to_numpy()
    y = both.predict(new)
    assert_allclose(jax.jit(both)(x), y, rtol=1e-5, atol=1e-4)
    with jax.enable_x64(True):
        assert_allclose(jax.jit(lambda model, x: model(x))(both, x), y, rtol=1e-5, atol=1e-4)
    state = nox.start(x[0])
    for k in range(20):
        state, now = nox.step(state, dict(zip(INPUTS, x[k], strict=True)))
    assert now.shape == ()
    assert_allclose(now, y[19, 0], atol=1e-4)


def test_gradients_equal_finite_differences(nox, new):
    x = new[INPUTS].to_numpy()[:40]
    slopes = jax.grad(lambda x: nox(x)[-1])(jnp.asarray(x))
    nudge = np.zeros_like(x)
    nudge[-DELAY - 2, 1] = 2.0
    expected = (nox.predict(x + nudge) - nox.predict(x - nudge))[-1] / 4
    assert slopes[-DELAY - 2, 1] == pytest.approx(expected, rel=0.02)
    assert not slopes[-2:].any()


def test_the_steady_state_is_a_response_model(nox, tmp_path):
    steady = nox.steady
    x = np.random.default_rng(0).uniform([1200, 20], [2800, 180], (200, 2))
    assert np.abs(steady.predict(x) - settled_nox(*x.T)).max() < 0.12
    assert_allclose(nox.predict(np.tile(x[0], (5000, 1)))[-1], steady.predict(x[0]), atol=1e-3)
    assert_allclose(nox.step(nox.start(x[0], settled=True), x[0])[1], steady(x[0]), atol=1e-5)
    assert js.sensitivity(steady)["total"].idxmax() == "torque_Nm"
    assert steady.std(x[0]) == pytest.approx(steady.std(x)[0])
    js.save(steady, tmp_path / "steady")
    assert_array_equal(js.load(tmp_path / "steady").predict(x), steady.predict(x))


def test_a_saved_model_is_whole(both, new, tmp_path):
    js.save(both, tmp_path / "model")
    loaded = js.load(tmp_path / "model")
    assert str(loaded) == str(both)
    for call in ("predict", "std", "inside"):
        assert_array_equal(getattr(loaded, call)(new), getattr(both, call)(new))


def test_other_units_and_steps_give_the_same_run(nox, new):
    restated = new.assign(**{"t [ms]": 1000 * new["time_s"], "speed [rad/s]": new["speed_rpm"]})
    restated["speed [rad/s]"] *= np.pi / 30
    restated = restated.drop(columns=["time_s", "speed_rpm"])
    assert_allclose(nox.predict(restated), nox.predict(new), atol=1e-5)

    smooth = new.assign(**new[INPUTS].rolling(9, min_periods=1).mean())
    thinned = smooth[np.random.default_rng(0).random(len(smooth)) > 0.3]
    gaps = nox.predict(thinned) - nox.predict(smooth)[thinned.index]
    assert gaps.std() < 0.02 * new["nox_g_s"].std()


def test_a_gap_starts_the_model_afresh(nox, new):
    paused = new.assign(time_s=new["time_s"] + 600 * (new.index >= 400))
    with pytest.warns(js.DataWarning, match="1 gap"):
        y = nox.predict(paused)
    assert_allclose(y, np.r_[nox.predict(new[:400]), nox.predict(new[400:])], atol=1e-5)


def test_replay_runs_free(nox, new):
    run = js.replay(nox, new)
    assert_allclose(run.trace["nox_g_s"], np.maximum(nox.predict(new), 0))
    assert run.errors.delay == 0
    assert abs(run.errors.total_error) < 0.02
    kwh = np.trapezoid(new["speed_rpm"] * np.pi / 30 * new["torque_Nm"], dx=DT) / 3.6e6
    assert run.per_kwh == pytest.approx(run.total / kwh)


def test_a_plant_feeds_it(nox, new):
    sources = {"torque_Nm": "brake_torque_Nm"}
    run = js.replay(nox, new[:60], plant=plants.AirPath(), inputs=sources)
    x = run.trace[["speed_rpm", "brake_torque_Nm"]].to_numpy()
    assert np.abs(x[:, 1] - new["torque_Nm"][:60]).max() > 1
    assert_allclose(run.trace["nox_g_s"], np.maximum(nox.predict(x), 0))


def test_a_wrong_call_says_what_to_do(both, new):
    for call, words in [
        (lambda: both.predict([2000, 100]), "model.steady"),
        (lambda: both.predict(dict.fromkeys(INPUTS, 1.0)), "model.steady"),
        (lambda: both.predict([new, new]), "one record at a time"),
        (lambda: js.sensitivity(both), "model.steady"),
        (lambda: both.predict(new[INPUTS]), "column of times"),
        (lambda: both.step(np.zeros(3), [2000, 100]), "start or step"),
        (lambda: both.start(np.zeros((4, 2))), "one sample"),
        (lambda: js.replay(both, new), "Take one response"),
    ]:
        with pytest.raises(js.InputError, match=words):
            call()


def test_a_call_matches_names_and_units(nox, new):
    table = new[:50].assign(**{"torque [kNm]": new["torque_Nm"] / 1000})[
        ["torque [kNm]", INPUTS[0]]
    ]
    expected = nox.predict(new[:50])
    assert_allclose(nox(table), expected, atol=1e-4)
    assert_allclose(nox({name: jnp.asarray(table[name]) for name in table}), expected, atol=1e-4)


def test_a_record_can_start_settled(nox):
    x = np.array([[2500.0, 30.0]])
    assert_allclose(nox.predict(x, settled=True), nox.steady.predict(x), atol=1e-5)


def test_a_time_in_doubt_is_named(nox, new):
    unstated = new.rename(columns={"time_s": "time"})
    assert_array_equal(nox.predict(unstated), nox.predict(new))
    with pytest.warns(js.DataWarning, match="'time' states no unit"):
        nox.predict(unstated.eval("time = time / 60"))


def test_a_concentration_meets_the_flow_that_carried_it(nox):
    """The load comes in the last seconds, and most of what it causes is shown after the end."""
    ppm = replace(nox, response_schema=Schema.of(["nox_ppm"]))
    x = np.tile([2000.0, 20.0], (70, 1))
    x[50:, 1] = 180
    trace = pd.DataFrame(x[:60], columns=INPUTS).assign(time_s=DT * np.arange(60))
    trace["exhaust_kg_h"] = trace["torque_Nm"]
    later = nox.predict(x)[round(nox.delay / DT) :][:60]
    grams = 1e-6 * later * trace["exhaust_kg_h"] / 3.6 * 46.006 / 28.96
    assert js.replay(ppm, trace).total == pytest.approx(np.trapezoid(grams, dx=DT), rel=1e-3)
