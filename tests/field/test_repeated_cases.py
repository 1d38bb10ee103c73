"""Cases at one condition are one record."""

import numpy as np

import jaxsurr as js

SHAPE = np.sin(np.linspace(0.2, 3, 12))


def record(states, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.01, (len(states), 12))
    return 2 + np.outer(states, SHAPE) + noise


def test_runs_in_opposite_states_show_in_the_rms_and_the_std():
    up, down = np.ones(60), -np.ones(60)
    cases = [record(states, seed) for seed, states in enumerate([up, up, down, down])]
    field = js.fit_field(cases, {"yaw": [-5, 0, 0, 5]}, latents=2)
    np.testing.assert_allclose(field.rms(0), np.vstack(cases[1:3]).std(axis=0), rtol=0.02)
    assert (field.std(0) > 0.7 * SHAPE).all()
    steady = js.fit_field([case[0] for case in cases], {"yaw": [-5, 0, 0, 5]}, steady=True)
    assert (steady.std(0) > 0.7 * SHAPE).all()


def test_a_short_run_counts_for_little_beside_a_long_one():
    long, short = record(np.resize([1.0, -1], 1000)), record(np.ones(10))
    field = js.fit_field([long, long, short, long], {"yaw": [-5, 0, 0, 5]}, latents=1)
    both = np.vstack([long, short])
    np.testing.assert_allclose(field.predict(0), both.mean(axis=0), atol=2e-3)
    np.testing.assert_allclose(field.rms(0), both.std(axis=0), atol=2e-3)
