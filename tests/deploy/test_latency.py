import numpy as np
import pytest

import jaxsurr as js
from jaxsurr.deploy._latency import question
from tests.tables import fitted


def test_the_figures_follow_from_the_times():
    timing = js.Latency(np.random.default_rng(0).permutation(2000) + 1.0, 1500, None)
    assert (timing.p50, timing.p99, timing.p999, timing.maximum) == (1000, 1980, 1998, 2000)
    assert timing.missed == 500
    assert timing.real_time_factor == pytest.approx(1500 / 1000.5)


def test_every_call_is_counted_against_the_deadline():
    model = fitted("polynomial")
    assert js.latency(model, deadline=1e-9, samples=50, cold_start=False).missed == 50
    timing = js.latency(model, deadline=100, samples=50, call="std")
    assert timing.missed == 0
    assert timing.cold_start > timing.p50 > 0


def test_the_points_change_and_are_the_models_own():
    model = fitted("auto")
    points = np.array([question(model, "predict")(index).args[0] for index in range(100)])
    assert model.inside(points).mean() > 0.9
    assert np.ptp(points, axis=0).min() > 0.7


@pytest.mark.parametrize("call", ["predict", "decode"])
def test_a_field_model_too(call):
    cases = np.random.default_rng(0).random((3, 12, 4, 5))
    field = js.fit_field(list(cases), {"yaw": [1, 2, 3]}, latents=2)
    assert question(field, call)(0)().shape == (4, 5)
    assert len(js.latency(field, call=call, samples=5, cold_start=False).times) == 5
