import numpy as np
import pandas as pd
import pytest

import jaxsurr as js

ENGINE = {"speed": (800, 4000), "load": (0, 200)}


def holds(plan):
    """Each set point that is held, with the seconds that it is held for."""
    inputs = plan.drop(columns="time")
    stays = inputs.ne(inputs.shift()).any(axis=1).cumsum()
    held = inputs.groupby(stays).first().assign(seconds=plan.time.groupby(stays).agg(np.ptp))
    return held[held.seconds > 0]


def rates(plan, name):
    return np.abs(np.diff(plan[name]) / np.diff(plan.time))


def test_the_steady_designs_runs_are_held_for_short_and_long_times():
    plan = js.design(ENGINE, 50, duration=600, dt=0.1, max_rate={"speed": 500})
    assert list(plan) == ["time", "speed", "load"]
    assert plan.time.tolist() == [k / 10 for k in range(6001)]
    assert plan.attrs["units"] == {"time": "s"}
    held = holds(plan)
    assert np.array_equal(
        *(each.sort_values("speed")[list(ENGINE)] for each in (held, js.design(ENGINE, 50)))
    )
    assert held.seconds.max() > 15 * held.seconds.min()
    assert 499 < rates(plan, "speed").max() <= 500
    assert np.abs(np.diff(plan.load)).max() > 100  # a step, since it has no limit on its rate


@pytest.mark.parametrize("seed", range(8))
def test_limits_on_range_and_rate_always_hold(seed):
    random = np.random.default_rng(seed)
    limits = {f"x{j}": (-j, 10.0**j) for j in range(1 + seed % 4)}
    most = {name: (high - low) * random.uniform(0.1, 3) for name, (low, high) in limits.items()}
    points = int(random.integers(1, 60))
    options = {"duration": 400, "dt": (0.1, 0.25, 1 / 3)[seed % 3], "ramps": random.random()}
    plan = js.design(limits, points, max_rate=most, min_hold=1, seed=seed, **options)
    assert plan.time.iloc[-1] == pytest.approx(400)
    assert len(holds(plan)) == points
    assert holds(plan).seconds.min() > 1 - 1e-9
    for name, (low, high) in limits.items():
        assert plan[name].between(low, high).all()
        assert rates(plan, name).max() <= most[name]


def test_ramps_are_a_share_of_the_moves():
    for share, steps in ((0, 40), (0.25, 30), (1, 0)):
        x = js.design({"x": (0, 1)}, 41, duration=1000, dt=0.1, ramps=share).x.to_numpy()
        moves = np.diff(x) != 0
        assert np.sum(moves[1:-1] & ~moves[:-2] & ~moves[2:]) == steps


def test_slow_inputs_visit_near_set_points_in_turn():
    # In random order, the moves alone would take about 900 s.
    plan = js.design(ENGINE, 60, duration=600, dt=0.5, max_rate={"speed": 100, "load": 6})
    assert len(holds(plan)) == 60
    assert rates(plan, "load").max() <= 6


def test_moves_go_round_what_is_not_allowed():
    def allows(runs):
        return ((runs.a - 0.5).abs() > 0.2) | (runs.b > 0.8)

    square = {"a": (0, 1), "b": (0, 1)}
    plan = js.design(
        square, 20, duration=300, dt=0.1, max_rate={"a": 0.5, "b": 1}, constraint=allows
    )
    assert allows(plan).all()
    assert len(holds(plan)) == 20
    assert rates(plan, "a").max() <= 0.5
    assert rates(plan, "b").max() <= 1


def test_levels_switch_and_never_lie_between():
    def allows(runs):
        return (runs["mode"] == "rich") | (runs.load < 100)

    limits = ENGINE | {"mode": {"lean", "rich"}, "gear": {1, 3}}
    plan = js.design(limits, 16, duration=200, dt=0.1, max_rate={"load": 50}, constraint=allows)
    assert allows(plan).all()
    assert set(plan.gear) == {1, 3}
    assert isinstance(plan["mode"].dtype, pd.CategoricalDtype)
    assert holds(plan).value_counts(["mode", "gear"]).tolist() == [4] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dt": None}, "both duration and dt"),
        ({"dt": 0}, "dt is a number"),
        ({"duration": 1e12}, "duration is a number"),
        ({"duration": 1}, "10 set points need at least 1.9 s"),
        ({"max_rate": {"speed": 1e-6}}, "need at least"),
        ({"max_rate": {"speed": -5}}, "positive"),
        ({"max_rate": {"torque": 5}}, "torque"),
        ({"max_rate": 5}, "mapping"),
        ({"ramps": 2}, "ramps"),
        ({"validation": 5}, "another seed"),
        ({"max_rate": {"load": 50}, "constraint": lambda r: abs(r.load - 100) > 50}, "No way"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(js.InputError, match=message):
        js.design(ENGINE, 10, **{"duration": 100, "dt": 0.1} | options)
