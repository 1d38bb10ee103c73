import numpy as np
import pandas as pd
import pytest

import jaxsurr as js
from tests.levels.engine import INPUTS, LIMITS, bench, fit, fitted, fresh, nox
from tests.tables import rmse


def test_optimize_finds_the_best_levels():
    best = js.optimize(fitted(), minimize="nox", at={"load": [0.5]}).iloc[0]
    assert (best.injector, best.pilots, best.status) == ("A", 3, "optimal")
    assert best.egr == pytest.approx(0.2, abs=0.05)
    limits = {"injector": {"B", "D"}, "pilots": (3.5, None), "load": 0.5}
    best = js.optimize(fitted(), minimize="nox", limits=limits).iloc[0]
    assert best.injector in "BD"
    assert best.pilots == 4
    each = js.optimize(fitted(), minimize="nox", at={"injector": {"B", "A"}, "load": 0.5})
    assert each.injector.tolist() == ["A", "B"]
    np.testing.assert_allclose(each.egr, [0.2, 0.6], atol=0.05)


def test_a_count_stays_whole_without_its_plan_and_a_set_confines_any_input():
    rows = bench()
    rows.attrs = {}
    model = fit(rows, "polynomial")
    options = {"minimize": "nox", "at": {"load": [0.5]}}
    assert js.optimize(model, **options).pilots.item() == 3
    between = js.optimize(model, continuous="pilots", **options).pilots.item()
    assert between == pytest.approx(3.4, abs=0.1)
    assert js.optimize(model, limits={"egr": {0.25, 0.9}}, **options).egr.item() == 0.25


def test_optimize_keeps_a_level_to_where_it_was_run():
    rows = fresh(300).query("injector != 'A' or load > 0.6")
    model = fit(rows.assign(nox=nox(rows)), "polynomial")
    best = js.optimize(model, minimize="nox", limits={"injector": "A"})
    assert best.load.item() == pytest.approx(rows.query("injector == 'A'").load.min(), abs=1e-3)
    assert js.optimize(model, minimize="nox", at={"load": 0.2}).injector.item() == "C"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limits": {"injector": {"A", "E"}}}, "'injector' has no level 'E'"),
        ({"limits": {"pilots": (2.2, 2.8)}}, "hold none of 2, 3, 4"),
        ({"at": {"injector": "E"}}, "unseen level"),
        ({"continuous": "injector"}, "only at 'A', 'B'"),
    ],
)
def test_optimize_refuses(options, message):
    with pytest.raises(js.InputError, match=message):
        js.optimize(fitted(), minimize="nox", **options)


def test_sensitivity_takes_each_level_equally_often():
    rows = js.design({"a": (0, 1), "fuel": {"x", "y", "z"}}, 30, method="sobol")
    rows["y"] = rows.a + rows.fuel.astype(str).map({"x": 0, "y": 1, "z": 0})
    model = js.fit(rows, response="y", inputs="all", model="polynomial")
    of_a = np.ptp(rows.a) ** 2 / 12
    for limits, of_fuel in (({}, 2 / 9), ({"fuel": {"x", "y"}}, 1 / 4), ({"fuel": "y"}, 0)):
        expected = np.array([of_a, of_fuel]) / (of_a + of_fuel)
        np.testing.assert_allclose(js.sensitivity(model, limits).T, [expected] * 2, atol=0.01)


def test_next_runs_are_on_levels_and_go_to_the_least_known():
    rows = bench()
    model = fit(rows.drop(rows.query("pilots == 4").index[2:]))
    plan = js.next_runs(model, {"egr": (0, 1), "load": (0, 1), "pilots": (2, 4)}, 8)
    assert set(plan.pilots) <= {2, 3, 4}
    assert (plan.pilots == 4).sum() >= 4
    assert set(js.next_runs(model, LIMITS | {"injector": {"C"}}, 3).injector) == {"C"}
    with pytest.raises(js.InputError, match="no level 'E'"):
        js.next_runs(model, LIMITS | {"injector": {"A", "E"}}, 3)


@pytest.mark.slow
def test_refine_keeps_to_the_levels_and_gives_up_one_that_always_fails():
    def simulator(row):
        if row["injector"] == "D":
            raise RuntimeError("no such part")
        return {"nox": nox(pd.DataFrame([dict(row)])).item()}

    with pytest.warns(js.DataWarning):
        study = js.refine(simulator, LIMITS, response="nox", target=0, budget=60, model="matern52")
    assert study.model.levels == {"injector": ["A", "B", "C"], "pilots": [2, 3, 4]}
    assert study.table["nox"][40:].notna().all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["auto", "matern52", "rbf-gaussian"])
def test_compress(name):
    small, new = js.compress(fitted(name), centres=24), fresh()
    assert small.model.levels == fitted(name).levels
    assert rmse(small.model.predict(new) - fitted(name).predict(new)) < 0.05 * nox(new).std()


def test_replay_reads_a_column_of_labels_or_a_constant():
    trace = fresh(50).assign(time_s=np.arange(50.0))
    expected = fitted().predict(trace)
    np.testing.assert_allclose(js.replay(fitted(), trace).trace["nox"], expected)
    constant = js.replay(
        fitted(), trace[["time_s", "egr", "load"]], inputs={"injector": "C", "pilots": 2}
    )
    expected = fitted().predict(trace[INPUTS].assign(injector="C", pilots=2))
    np.testing.assert_allclose(constant.trace["nox"], expected)
    with pytest.raises(js.InputError, match=r"unseen level in row 0 \('E'\)"):
        js.replay(fitted(), trace.assign(injector="E"))
