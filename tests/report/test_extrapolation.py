"""When and why a replay left the model's data."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from tests.lagging import record

DYNAMIC = Path(__file__).parents[1] / "deploy/checkpoints/format-4/lagging.dynamic"
TIME = np.arange(100.0)


def model_of(rows):
    return js.fit(
        rows.assign(y=1 + rows.iloc[:, 0]), response="y", inputs="all", model="polynomial"
    )


def under_a_full_load_curve(others):
    """Points of a unit box, but for the corner where b > a + 0.4."""
    x = np.random.default_rng(0).random((600, 2 + others))
    x[:5, :2] = [[0, 0], [1, 0], [1, 1], [0.6, 1], [0, 0.4]]
    return pd.DataFrame(x, columns=list("abcdef")[: 2 + others]).query("b <= a + 0.4001")


def trace_of(rows):
    return pd.DataFrame(0.5, range(len(TIME)), rows.columns).assign(time=TIME)


@pytest.mark.parametrize("others", [0, 1, 4])
def test_each_stretch_has_its_times_its_cause_and_its_share(others):
    rows = under_a_full_load_curve(others)
    trace = trace_of(rows)
    trace.loc[10:19, "a"] = 2.0
    trace.loc[50:54, ["a", "b"]] = 0.2, 0.9
    trace.loc[70, ["a", "b"]] = -0.5, 1.5
    run = js.replay(model_of(rows), trace)
    found = run.extrapolation.stretches
    assert found[["start", "end"]].to_numpy().tolist() == [[10, 19], [50, 54], [70, 70]]
    assert found["cause"].tolist() == ["a above 1", "low a with high b", "a below 0 and b above 1"]
    total = np.trapezoid(1 + trace["a"])
    np.testing.assert_allclose(found["total"], np.array([30, 6, 0.5]) / total, rtol=1e-6)
    assert run.extrapolation.causes["time"].sum() == pytest.approx(run.outside)
    assert f"a above 1: {30 / total:.1%} of the total" in str(run)


def test_a_pause_ends_a_stretch_and_a_trace_inside_has_none():
    rows = under_a_full_load_curve(0)
    model, trace = model_of(rows), trace_of(rows)
    assert js.replay(model, trace).extrapolation.stretches.empty
    paused = trace.assign(a=2.0, time=TIME + 500 * (TIME >= 40))
    found = js.replay(model, paused, max_step=2).extrapolation.stretches
    assert found[["start", "end"]].to_numpy().tolist() == [[0, 39], [540, 599]]


def test_a_level_that_was_run_in_a_part_of_the_range():
    a = np.linspace(0, 1, 80)
    rows = pd.DataFrame({"a": np.r_[a, 0.3 * a], "fuel": ["A"] * 80 + ["B"] * 80})
    run = js.replay(model_of(rows), {"time": TIME, "a": 0.9, "fuel": "B"})
    assert run.extrapolation.causes.index.tolist() == ["high a with this level of fuel"]


def test_a_gap_among_the_rows():
    x = np.random.default_rng(0).random((500, 6))
    x[:, 3] = x[:, 2] + x[:, 4] - x[:, 5] + 0.05 * x[:, 3]
    rows = pd.DataFrame(x, columns=list("abcdef"))
    (cause,) = js.replay(model_of(rows), trace_of(rows).assign(d=1.0)).extrapolation.causes.index
    assert "high d" in cause
    assert cause.endswith("far from any row")
    assert " a" not in cause.removesuffix("far from any row")


def test_a_dynamic_model_stays_outside_while_it_remembers():
    model = js.load(DYNAMIC)["nox_g_s"]
    trace = record(7, 140)
    trace[["speed_rpm", "torque_Nm"]] = 2000.0, 100.0
    trace.loc[100:120, "speed_rpm"] = 9000
    found = js.replay(model, trace).extrapolation.rows["cause"]
    assert found.loc[100:120].tolist() == ["speed_rpm above 2994"] * 21
    assert found[123] == "the recent past of speed_rpm"
